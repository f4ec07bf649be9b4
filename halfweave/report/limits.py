"""A campaign against its device's limits: the roofline, in words and as a figure."""

from typing import Any

from halfweave.core.formats import DOUBLE, FLOAT, HALF
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.roofline import Standing
from halfweave.transforms.vectors.transformation import VECTOR_WIDTH

from . import wording
from .axes import BLUE, FRAME, GREEN, GREY, GRID, VIOLET, Figure
from .figures import hover
from .profiles import NOTABLE, about_half

_DASHES = {DOUBLE: "solid", FLOAT: "dash", HALF: "dot"}


def _shares(standing: Standing) -> str:
    memory, arithmetic = (f"{share:.0%}" if share >= 0.01 else "under 1%" for share in standing)
    why = " (a division or a function counts as 8 operations, however cheap)" * (standing.of_arithmetic > 1)
    return f"{memory} of the device's bandwidth and {arithmetic} of its arithmetic rate{why}"


def verdict(results: Results) -> str | None:
    if (roofline := results.roofline) is None:
        return None
    reaches = f"The original reaches {_shares(roofline.standing)}."
    if roofline.standing.bound == "neither":
        held = "Something else holds it back, such as scalar code, scattered accesses or small launches"
        return f"Neither memory-bound nor compute-bound. {reaches} {held}."
    if roofline.standing.bound == "compute":
        gain = f"{roofline.fastest_format} can give at most {wording.times(roofline.from_arithmetic)}"
        gain = gain if roofline.from_arithmetic > 1.05 else "no format of the space is faster"
        return (
            f"Compute-bound: on additions and multiplications, {gain}; divisions and functions may gain more. {reaches}"
        )
    if roofline.from_bytes < 1.05:
        return f"Memory-bound, and the space has no narrower buffers. {reaches}"
    cached = f", or {wording.times(roofline.from_bytes * roofline.from_caches)} as more of them fits into the caches"
    gain = wording.times(roofline.from_bytes) + cached * (roofline.from_caches > NOTABLE)
    return f"Memory-bound: narrower buffers can give at most {gain}. {reaches}"


def explanations(results: Results) -> list[str]:
    """Why the best gets no further."""
    best, profile = results.history.best, results.device.profile if results.device else None
    found = []
    if best and profile and best is not results.original:
        standing = Standing.of(best, results.comparable_seconds(best), profile)
        found += [f"The best reaches {_shares(standing)}."] if standing else []
    if profile and HALF in results.offered_formats:
        found.append(about_half(profile))
    if results.summary.search.vectorize:
        found += [
            f"{VECTOR_WIDTH.why_declined(parameter)}."
            for parameter in results.summary.space.parameters(VECTOR_WIDTH)
            if parameter.declined
        ]
    return found


def figure(results: Results) -> Figure | None:
    """None for a kernel that only moves data."""
    history, original, profile = results.history, results.original, results.device.profile if results.device else None

    def point(one: Measurement | None) -> tuple[float, float] | None:
        if not (
            one
            and one.work
            and one.work.bytes
            and one.work.all_operations
            and (time := results.comparable_seconds(one))
        ):
            return None
        return one.work.all_operations / one.work.bytes, one.work.all_operations / time / 1e9

    def trace(name: str, members: list[Measurement], color: str, symbol: str, size: int) -> dict[str, Any]:
        placed = [(one, at) for one in members if (at := point(one))]
        return {
            "type": "scatter",
            "name": name,
            "mode": "markers",
            "x": [at[0] for _, at in placed],
            "y": [at[1] for _, at in placed],
            "hovertext": [hover(results, one) for one, _ in placed],
            "hoverinfo": "text",
            "marker": {"color": color, "symbol": symbol, "size": size},
        }

    if not (original and profile and point(original)):
        return None
    points = [
        trace("front", [one for one in history.front if not one.emulated], BLUE, "circle", 9),
        trace("original", [original], VIOLET, "diamond", 13),
        trace("best in the campaign's budget", [history.best] if history.best else [], GREEN, "star", 17),
    ]
    bandwidth = profile.bandwidth(original.buffer_bytes or 0) / 1e9
    peaks = {name: peak / 1e9 for name in _DASHES if (peak := profile.peak(name))}
    across = [*(x for one in points for x in one["x"]), *(peak / bandwidth for peak in peaks.values())]
    left, right = min(across) / 3, max(across) * 3
    roofs = [
        {
            "type": "scatter",
            "name": f"limit in {name}",
            "mode": "lines",
            "x": [left, peak / bandwidth, right],
            "y": [left * bandwidth, peak, peak],
            "hovertext": f"{wording.figure(bandwidth)} GB/s, {wording.figure(peak)} G operations/s",
            "hoverinfo": "text",
            "line": {"color": GREY, "dash": _DASHES[name], "width": 1.5},
        }
        for name, peak in peaks.items()
    ]
    logarithmic = {"type": "log", "dtick": "D2", "minorloglabels": "complete", **GRID}
    layout = {
        **FRAME,
        "xaxis": {"title": {"text": "Operations for each byte"}, **logarithmic},
        "yaxis": {"title": {"text": "G operations a second"}, **logarithmic},
    }
    return {"data": [*roofs, *points], "layout": layout}
