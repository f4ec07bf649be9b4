"""A campaign against its device's limits: the roofline, in words and as a figure."""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

from halfweave.core.device_profile import Profile
from halfweave.core.formats import FORMATS, HALF
from halfweave.results.kernels import Evidence, KernelShare, main_bound
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.roofline import Standing
from halfweave.transforms.vectors.parameters import VECTOR_WIDTH

from . import wording
from .axes import BLUE, FRAME, GREEN, GREY, GRID, VIOLET, Figure, Trace
from .figures import hover
from .profiles import NOTABLE, about_half

_LEAST_GAIN = 1.05  # that is worth telling of
_BOUNDS = {"memory": "memory-bound", "compute": "compute-bound", "neither": "neither memory-bound nor compute-bound"}
_DASHES = dict(zip(FORMATS, cycle(("solid", "dash", "dot", "dashdot", "longdash"))))


def verdict(results: Results) -> str | None:
    """Which limit binds the original, and what that leaves to gain."""
    roofline = results.roofline
    if roofline is None:
        return None
    reaches = f"The original reaches {_shares_of_limits(roofline.standing)}."
    kernels = results.kernels
    bound = main_bound(kernels) or roofline.standing.bound
    if len(kernels) > 1:
        limited = [kernel for kernel in kernels if kernel.bound == bound]
        names = wording.listed([kernel.name for kernel in limited], 4)
        share = wording.percent(sum(kernel.share for kernel in limited))
        return f"{_BOUNDS[bound].capitalize()} for {share} of its time, in {names}. {reaches}"
    if kernels and kernels[0].evidence and bound != roofline.standing.bound:
        return f"{_BOUNDS[bound].capitalize()}, as measured: {_as_measured(kernels[0].evidence)}. {reaches}"
    if roofline.standing.bound == "neither":
        cause = "Something else holds it back, such as scalar code, scattered accesses or small launches"
        return f"Neither memory-bound nor compute-bound. {reaches} {cause}."
    if roofline.standing.bound == "compute":
        if roofline.from_arithmetic > _LEAST_GAIN:
            gain = f"{roofline.fastest_format} can give at most {wording.times(roofline.from_arithmetic)}"
        else:
            gain = "no format that is allowed is faster"
        return (
            f"Compute-bound: on additions and multiplications, {gain}; divisions and functions may gain more. {reaches}"
        )
    if roofline.from_bytes < _LEAST_GAIN:
        return f"Memory-bound, and no buffer is allowed to be narrower. {reaches}"
    gain = wording.times(roofline.from_bytes)
    if roofline.from_caches > NOTABLE:
        gain += f", or {wording.times(roofline.from_bytes * roofline.from_caches)} as more of them fits into the caches"
    return f"Memory-bound: narrower buffers can give at most {gain}. {reaches}"


def of_kernel(kernel: KernelShare) -> str:
    """What limits one of several kernels, and how that is known."""
    if kernel.evidence:
        return f"{_BOUNDS[kernel.evidence.bound]}: {_as_measured(kernel.evidence)}"
    if kernel.standing is None:
        return wording.UNKNOWN
    return f"{_BOUNDS[kernel.standing.bound]} by its counts: {_shares_of_limits(kernel.standing)}"


def _as_measured(evidence: Evidence) -> str:
    if evidence.cause == "vectors":
        return f"scalar code holds it back, and vectors make it {evidence.speedup:.1f}× as fast on the same bytes"
    if evidence.cause == "arithmetic":
        return f"narrower arithmetic makes it {evidence.speedup:.1f}× as fast on the same bytes"
    share = wording.percent(1 / evidence.fewer_bytes)
    return f"variants that move {share} of the bytes run {evidence.speedup:.1f}× as fast"


def explanations(results: Results) -> list[str]:
    """Why the best gets no further."""
    best, profile = results.history.best, _profile_of(results)
    sentences = []
    if best and profile and best is not results.original:
        reached = Standing.of(best, results.comparable_seconds(best), profile)
        if reached:
            sentences.append(f"The best reaches {_shares_of_limits(reached)}.")
    if profile and HALF in results.offered_formats:
        sentences.append(about_half(profile))
    if results.summary.search.vectorize:
        for parameter in results.summary.space.parameters_of(VECTOR_WIDTH):
            if parameter.declined:
                sentences.append(f"{VECTOR_WIDTH.why_declined(parameter)}.")
    return sentences


def _profile_of(results: Results) -> Profile | None:
    return results.device.profile if results.device else None


def _shares_of_limits(reached: Standing) -> str:
    memory, arithmetic = wording.percent(reached.of_bandwidth), wording.percent(reached.of_arithmetic)
    text = f"{memory} of the device's bandwidth and {arithmetic} of its arithmetic rate"
    if reached.of_arithmetic > 1:
        text += " (a division or a function counts as 8 operations, however cheap)"
    return text


def figure(results: Results) -> Figure | None:
    """The roofline plot. A kernel that only moves data has none."""
    history, original, profile = results.history, results.original, _profile_of(results)
    if not (original and profile and _point_of(results, original)):
        return None
    native_front = [variant for variant in history.front if not variant.emulated]
    best = [history.best] if history.best else []
    markers = [
        _markers(results, "front", native_front, BLUE, "circle", 9),
        _markers(results, "original", [original], VIOLET, "diamond", 13),
        _markers(results, "best in the campaign's budget", best, GREEN, "star", 17),
    ]
    intensities = [intensity for trace in markers for intensity in trace["x"]]
    logarithmic = {"type": "log", "dtick": "D2", "minorloglabels": "complete", **GRID}
    layout = {
        **FRAME,
        "xaxis": {"title": {"text": "Operations for each byte"}, **logarithmic},
        "yaxis": {"title": {"text": "G operations a second"}, **logarithmic},
    }
    return {"data": [*_roofs(profile, original.buffer_bytes or 0, intensities), *markers], "layout": layout}


class _Point(NamedTuple):
    variant: Measurement
    intensity: float  # operations for each byte
    rate: float  # G operations a second


def _point_of(results: Results, variant: Measurement) -> _Point | None:
    work, seconds = variant.work, results.comparable_seconds(variant)
    if not (work and work.bytes and work.all_operations and seconds):
        return None
    return _Point(variant, work.all_operations / work.bytes, work.all_operations / seconds / 1e9)


def _markers(results: Results, name: str, variants: Iterable[Measurement], color: str, symbol: str, size: int) -> Trace:
    points = list(filter(None, (_point_of(results, variant) for variant in variants)))
    return {
        "type": "scatter",
        "name": name,
        "mode": "markers",
        "x": [point.intensity for point in points],
        "y": [point.rate for point in points],
        "hovertext": [hover(results, point.variant) for point in points],
        "hoverinfo": "text",
        "marker": {"color": color, "symbol": symbol, "size": size},
    }


def _roofs(profile: Profile, buffer_bytes: int, intensities: list[float]) -> list[Trace]:
    """A line for each format that the device computes in, wide enough for these intensities and for its own ridge."""
    bandwidth = profile.bandwidth(buffer_bytes) / 1e9
    peaks = {}
    for format_ in FORMATS:
        if peak := profile.peak(format_):
            peaks[format_] = peak / 1e9
    ridges = [peak / bandwidth for peak in peaks.values()]
    left, right = min(intensities + ridges) / 3, max(intensities + ridges) * 3
    return [
        {
            "type": "scatter",
            "name": f"limit in {format_}",
            "mode": "lines",
            "x": [left, peak / bandwidth, right],
            "y": [left * bandwidth, peak, peak],
            "hovertext": f"{wording.figure(bandwidth)} GB/s, {wording.figure(peak)} G operations/s",
            "hoverinfo": "text",
            "line": {"color": GREY, "dash": _DASHES[format_], "width": 1.5},
        }
        for format_, peak in peaks.items()
    ]
