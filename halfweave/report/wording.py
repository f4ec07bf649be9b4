"""Results in words, the same on pages and in terminals."""

import math
from decimal import Decimal
from typing import Any

from halfweave.campaign.quality import Goal
from halfweave.core.formats import FLOAT, FORMATS
from halfweave.core.variants import Variant
from halfweave.measure.metrics import metric_of
from halfweave.measure.operating import OperatingPoint
from halfweave.measure.timing import Interval
from halfweave.measure.work import MODEL, Energy
from halfweave.problem.space import Space
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.transforms.parameters import ParameterType
from halfweave.transforms.registry import PARAMETER_TYPES
from halfweave.transforms.sums.transformation import PRIVATE_SUM

UNKNOWN = "–"
_STOPPED = {
    "exhausted": "every variant was tried",
    "converged": "the results had stopped improving",
    "time": "the time ran out",
}
STATUSES = {
    "ok": "ok",
    "nonfinite": "not finite",
    "out_of_bounds": "out of bounds",
    "build_failed": "build failed",
    "does_not_fit": "too large",
    "crashed": "crashed",
    "timed_out": "timed out",
}


def metric_title(metric: str) -> str:
    return metric_of(metric).label


def figure(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:.3g}" if value == 0 or 0.01 <= abs(value) < 1000 else f"{value:.2e}"


def digits_between(low: float, high: float) -> int:
    """How many significant digits tell a hundredth of the way from one to the other."""
    largest = max(abs(low), abs(high))
    share = high / largest - low / largest
    return min(3 + max(math.ceil(-math.log10(2 * share)), 0), 17)


def with_digits(value: float, digits: int) -> str:
    if value == 0 or 0.01 <= abs(value) < 1e7:
        return f"{Decimal(f'{value:.{digits}g}'):,f}"
    return f"{value:.{digits - 1}e}"


def figure_beside(value: float, budget: float | None) -> str:
    """A figure to stand beside a budget. It has every digit where three would make it look like the budget."""
    return repr(value) if value != budget and figure(value) == figure(budget) else figure(value)


def error(goal: Goal, value: float | None) -> str:
    """An error under its metric's title. It is not called "error", since in some metrics higher is better."""
    number = UNKNOWN if value is None else figure_beside(value, goal.budget)
    return f"{metric_title(goal.metric)} {number}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds == 0:
        return "no time"
    if seconds >= 1:
        amount, unit = seconds, "s"
    elif seconds * 1e3 >= 1:
        amount, unit = seconds * 1e3, "ms"
    else:
        amount, unit = seconds * 1e6, "µs"
    # From 999.5 on, three digits would need an exponent.
    return f"{amount:.3g} {unit}" if amount < 999.5 else f"{amount:.0f} {unit}"


def size(bytes_: int | None) -> str:
    if bytes_ is None:
        return UNKNOWN
    unit, unit_bytes = size_unit(bytes_)
    return f"{bytes_ / unit_bytes:.4g} {unit}"


def size_unit(bytes_: int) -> tuple[str, int]:
    """The unit that suits this size, with its bytes."""
    power = min(max(bytes_.bit_length() - 1, 0) // 10, 3)
    return ("bytes", "KiB", "MiB", "GiB")[power], 1024**power


def count(number: int) -> str:
    if number < 10**12:
        return f"{number:,}"
    digits = Decimal(number).as_tuple().digits  # `str` refuses an integer of over 4,300 digits
    return f"{digits[0]}.{digits[1]}e{len(digits) - 1}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def share_of_original(share: float) -> str:
    """It has a decimal where it would otherwise read as 100%, or as nothing."""
    return f"{share:.1%}" if share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def combinations(space: Space) -> str:
    return f"{counted(space.size, 'combination')} of formats"


def why_stopped(results: Results) -> str:
    assert results.stopped is not None
    if results.stopped == "converged" and results.summary.has_long_pass:  # which has a limit of variants too
        return "no more variants seemed worth trying"
    return _STOPPED[results.stopped]


def tried(results: Results) -> str:
    """How many variants were measured."""
    whole = counted(len(results.history.latest), "variant")
    if not results.screened:
        return f"{whole} measured"
    return f"{whole} run on the whole pass, and {count(len(results.screened))} more screened on a part of it"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{count(number)} {noun}s"


def space_size(space: Space) -> str:
    constants = f", and {count(space.count)} with its constants" if space.tuning.choices else ""
    return f"The space has {counted(space.size, 'variant')}{constants}."


def speedup(interval: Interval | None) -> str:
    if interval is None:
        return UNKNOWN
    if interval.low == interval.high:
        return f"{interval.value:.2f}×"
    return f"{interval.value:.2f}× ({interval.low:.2f}–{interval.high:.2f})"


def gain(variant: Measurement, *, is_timed: bool) -> str:
    """What stands beside its error."""
    return f"speedup {speedup(variant.speedup)}" if is_timed else f"{size(variant.buffer_bytes)} of buffers"


def changes(variant: Variant, original: Variant, most: int = 12) -> str:
    """What sets a variant apart from the original, with at most `most` sites named for each format."""
    parts = [f"{format_}: {listed(names, most)}" for format_, names in changed_sites(variant, original).items()]
    return "; ".join([*parts, *other_changes(variant, most)]) or "the original"


def changed_sites(variant: Variant, original: Variant) -> dict[str, list[str]]:
    """Their names by their new format, the narrowest first."""
    changed: dict[str, list[str]] = {format_: [] for format_ in reversed(FORMATS)}
    for name, format_ in variant.formats.items():
        if format_ != original.formats[name]:
            changed[format_].append(name)
    return {format_: names for format_, names in changed.items() if names}


def other_changes(variant: Variant, most: int = 12) -> list[str]:
    """All but the formats of its sites."""
    parts = []
    if variant.parameters:
        # Private sums read as formats, so they come first.
        parts += _choices(variant, [PRIVATE_SUM], most)
        if variant.setting:
            parts.append(", ".join(f"{name} = {value}" for name, value in variant.setting.items()))
        parts += _choices(variant, [type_ for type_ in PARAMETER_TYPES if type_ is not PRIVATE_SUM], most)
    if variant.arithmetic != FLOAT:
        parts.append(f"{variant.arithmetic} arithmetic")
    return parts


def _choices(variant: Variant, types: list[ParameterType[Any]], most: int) -> list[str]:
    places: dict[str, list[str]] = {}  # by what is done there
    everywhere = []
    for type_ in types:
        for name, value in type_.chosen(variant).items():
            what, place = type_.describe(name, value)
            if place is None:
                everywhere.append(what)
            else:
                places.setdefault(what, []).append(place)
    return [*(what + listed(names, most) for what, names in places.items()), *everywhere]


def operating_point(point: OperatingPoint | None) -> str:
    reported = point.model_dump() if point else {}
    forms = {
        "core_mhz": "{:.0f} MHz",
        "memory_mhz": "memory {:.0f} MHz",
        "power_limit_watts": "limit {:.0f} W",
        "volts": "{:.3f} V",
    }
    if not reported.get("core_mhz"):
        forms["nominal_mhz"] = "nominally {:.0f} MHz"
    return (
        ", ".join(form.format(reported[name]) for name, form in forms.items() if reported.get(name)) or "not reported"
    )


def listed(names: list[str], most: int) -> str:
    first = ", ".join(names[:most])
    return f"{first} and {len(names) - most} more" if len(names) > most else first


def energy_ratio(used: Energy) -> str:
    ends = f" ({used.ratio_low:.2f}–{used.ratio_high:.2f})" if used.ratio_low != used.ratio_high else ""
    return f"{used.ratio:.2f}×{ends}"


def energy(used: Energy) -> str:
    if used.joules is None:
        return f"{used.ratio:.2f}×, estimated by a model"
    joules = f"{figure(used.joules)} J ({figure(used.joules_low)}–{figure(used.joules_high)})"
    if used.from_stretch:
        joules += ", scaled up from a part of the pass,"
    return f"{energy_ratio(used)}, {joules} by {used.source}, which shows {figure(used.idle_watts)} W when idle"


def energy_title(results: Results) -> str:
    return "Energy" if results.device and results.device.meter else "Estimated energy"


def no_energy(results: Results) -> str | None:
    """Why no energy is measured, if none is. Where nothing is timed, the verdict has said why."""
    sources = {variant.energy.source for variant in results.history.successful if variant.energy}
    if results.device is None or not results.is_timed or sources - {MODEL}:
        return None
    if results.device.no_meter:
        reason = results.device.no_meter
    elif results.stopped:
        reason = f"{results.device.meter} showed no use beyond restoring the buffers, or the time ran out"
    else:
        return None
    estimates = " The figures are estimates, from each variant's time, bytes and operations." if sources else ""
    return f"Energy was not measured: {reason}.{estimates}"


def times(ratio: float) -> str:
    return f"{ratio:.1f}".removesuffix(".0") + " times"
