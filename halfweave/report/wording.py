"""Results in words, the same on pages and in terminals."""

from decimal import Decimal
from typing import Any

from halfweave.campaign.quality import Goal
from halfweave.core.formats import FORMATS, HALF
from halfweave.core.variants import Variant
from halfweave.measure.operating import OperatingPoint
from halfweave.measure.timing import Interval
from halfweave.measure.work import MODEL, Energy
from halfweave.problem.space import Space
from halfweave.results.results import Results
from halfweave.transforms.parameters import ParameterType
from halfweave.transforms.registry import PARAMETER_TYPES
from halfweave.transforms.sums.transformation import PRIVATE_SUM

STOPPED = {
    "exhausted": "every variant of the space was measured",
    "converged": "the front had stopped moving",
    "time": "the time ran out",
}
STATUSES = {
    "ok": "ok",
    "nonfinite": "not finite",
    "out_of_bounds": "out of bounds",
    "build_failed": "build failed",
    "crashed": "crashed",
    "timed_out": "timed out",
}
_METRICS = {
    "nrmse": "NRMSE",
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "psnr": "PSNR (dB)",
    "male": "MALE",
    "rmsle": "RMSLE",
    "custom": "custom metric",
}


def metric_title(metric: str) -> str:
    return _METRICS.get(metric, metric)


def figure(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.3g}" if value == 0 or 0.01 <= abs(value) < 1000 else f"{value:.2e}"


def figure_beside(value: float, budget: float | None) -> str:
    """With every digit, where three would make it look like the budget."""
    return repr(value) if value != budget and figure(value) == figure(budget) else figure(value)


def error(goal: Goal, value: float | None) -> str:
    """By its metric's name: more PSNR is less error."""
    return f"{metric_title(goal.metric)} {figure(value) if value is None else figure_beside(value, goal.budget)}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds == 0:
        return "no time"
    scale, unit = next(((scale, unit) for scale, unit in ((1, "s"), (1e3, "ms")) if seconds * scale >= 1), (1e6, "µs"))
    return f"{seconds * scale:.3g} {unit}" if seconds * scale < 999.5 else f"{seconds * scale:.0f} {unit}"


def size(bytes_: int | None) -> str:
    if bytes_ is None:
        return "–"
    power = min(max(bytes_.bit_length() - 1, 0) // 10, 3)
    return f"{bytes_ / 1024**power:.4g} {('bytes', 'KiB', 'MiB', 'GiB')[power]}"


def count(number: int) -> str:
    if number < 10**12:
        return f"{number:,}"
    digits = Decimal(number).as_tuple().digits  # `str` refuses an integer of over 4,300 digits
    return f"{digits[0]}.{digits[1]}e{len(digits) - 1}"


def counted(number: int, noun: str) -> str:
    return f"{count(number)} {noun}{'s' * (number != 1)}"


def space_size(space: Space) -> str:
    constants = f", and {count(space.count)} with its constants" * bool(space.tuning.choices)
    return f"The space has {counted(space.size, 'variant')}{constants}."


def speedup(interval: Interval | None) -> str:
    if interval is None:
        return "–"
    if interval.low == interval.high:
        return f"{interval.value:.2f}×"
    return f"{interval.value:.2f}× ({interval.low:.2f}–{interval.high:.2f})"


def changes(variant: Variant, original: Variant, most: int = 12) -> str:
    """What sets a variant apart from the original, with at most `most` sites named for each format."""
    changed: dict[str, list[str]] = {format_: [] for format_ in reversed(FORMATS)}
    for name, format_ in variant.formats.items():
        if format_ != original.formats[name]:
            changed[format_].append(name)
    parts = [f"{format_}: {some(names, most)}" for format_, names in changed.items() if names]
    parts += _choices(variant, [PRIVATE_SUM], most)
    parts += [", ".join(f"{name} = {value}" for name, value in variant.setting.items())] * bool(variant.setting)
    parts += transformations(variant, most)
    parts += ["half arithmetic"] * (variant.arithmetic == HALF)
    return "; ".join(parts) or "the original"


def transformations(variant: Variant, most: int = 12) -> list[str]:
    """All but its private sums, which read as formats."""
    return _choices(variant, [type_ for type_ in PARAMETER_TYPES if type_ is not PRIVATE_SUM], most)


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
    return [*(what + some(names, most) for what, names in places.items()), *everywhere]


def operating_point(point: OperatingPoint | None) -> str:
    told = point.model_dump() if point else {}
    forms = {
        "core_mhz": "{:.0f} MHz",
        "memory_mhz": "memory {:.0f} MHz",
        "power_limit_watts": "limit {:.0f} W",
        "volts": "{:.3f} V",
    }
    forms |= {} if told.get("core_mhz") else {"nominal_mhz": "nominally {:.0f} MHz"}
    return ", ".join(form.format(told[name]) for name, form in forms.items() if told.get(name)) or "not reported"


def some(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def energy(one: Energy) -> str:
    if one.joules is None:
        return f"{one.ratio:.2f}×, estimated by a model"
    ends = f" ({one.ratio_low:.2f}–{one.ratio_high:.2f})" if one.ratio_low != one.ratio_high else ""
    joules = f"{figure(one.joules)} J ({figure(one.joules_low)}–{figure(one.joules_high)})"
    return f"{one.ratio:.2f}×{ends}, {joules} by {one.source}, which shows {figure(one.idle_watts)} W when idle"


def energy_title(results: Results) -> str:
    return "Energy" if results.device and results.device.meter else "Estimated energy"


def no_energy(results: Results) -> str | None:
    """Why no energy is measured, if none is."""
    sources = {one.energy.source for one in results.history.working if one.energy}
    if results.device is None or sources - {MODEL}:
        return None
    reason = results.device.no_meter or (
        results.stopped and f"{results.device.meter} showed no use beyond restoring the buffers, or the time ran out"
    )
    estimates = " The figures are estimates, from each variant's time, bytes and operations." * bool(sources)
    return reason and f"Energy was not measured: {reason}.{estimates}"


def times(ratio: float) -> str:
    return f"{ratio:.1f}".removesuffix(".0") + " times"
