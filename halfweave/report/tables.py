"""Results for other programs: CSV for spreadsheets, and T4 for autotuners."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from halfweave.measure.operating import OperatingPoint
from halfweave.measure.timing import Interval
from halfweave.measure.work import Energy
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results, speedup_of_precision, standing_document
from halfweave.transforms.registry import TIMED_APART

from . import wording
from .verdict import verdict

_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_INVALIDITY = {
    "nonfinite": "correctness",
    "out_of_bounds": "correctness",
    "build_failed": "compile",
    "does_not_fit": "runtime",
    "crashed": "runtime",
    "timed_out": "timeout",
}
_SPEEDUP_SHARES = ("formats", *TIMED_APART)


def results_document(results: Results) -> dict[str, Any]:
    return results.document() | {"verdict": verdict(results)}


def rows_of(results: Results) -> list[dict[str, Any]]:
    """A flat row for each variant. All have the same keys, and what is unknown is None."""
    history, space = results.history, results.summary.space
    front = {variant.key for variant in history.front}
    energy_front = {variant.key for variant in history.energy_front}
    return [
        {
            "id": key,
            "status": variant.status,
            "metric": results.goal.metric,
            "error": variant.error,
            "within_budget": history.within_budget(variant),
            "validated": history.validated(variant),
            **_speedup_columns(variant.speedup),
            "speedup_over_tuned": _value_of(variant.speedup_over_tuned),
            **{f"speedup_from_{name}": _value_of(variant.speedup_from.get(name)) for name in _SPEEDUP_SHARES},
            "confirmed": variant.confirmed,
            "emulated": variant.emulated,
            "seconds": variant.seconds,
            "original_seconds": variant.original_seconds,
            **_energy_columns(variant.energy),
            **(variant.operating_point or OperatingPoint()).model_dump(),
            "injected_faults": variant.protection.injected if variant.protection else None,
            "buffer_bytes": variant.buffer_bytes,
            "on_front": key in front,
            "on_energy_front": key in energy_front,
            "is_best": variant is history.best,
            "is_original": key == history.original_id,
            "changes": wording.changes(variant, space.original, most=len(space.sites)),
            "arithmetic": variant.arithmetic,
            **{f"format:{name}": variant.formats[name] for name in space.original.formats},
            **{f"{part}:{name}": value for name, part, value in _encodings(results, variant)},
            **{f"parameter:{name}": value for name, value in _parameters(results, variant).items()},
            "message": variant.message,
            "campaign": results.summary.name,
            "device": results.device.model if results.device else None,
            **standing_document(history.rule, variant),
            "share_of_change": variant.share_of_change,
            "busy": variant.busy,
            "is_candidate": variant is history.candidate,
            "timed_on": variant.timed_on,
            "is_smallest": variant is history.smallest,
            "speedup_of_precision": _value_of(speedup_of_precision(space, variant)),
            "is_choice": variant is results.chosen,
        }
        for key, variant in history.latest.items()
    ]


def _encodings(results: Results, variant: Measurement) -> Iterator[tuple[str, str, float | None]]:
    """Yield the scale and the offset of each site that is fitted in some variant."""
    for site in results.fitted_sites:
        encoding = variant.encodings.get(site)
        yield site, "scale", encoding.scale if encoding else None
        yield site, "offset", encoding.offset if encoding else None


def _value_of(interval: Interval | None) -> float | None:
    return interval.value if interval else None


def _speedup_columns(speedup: Interval | None) -> dict[str, float | None]:
    return {
        "speedup": speedup.value if speedup else None,
        "speedup_low": speedup.low if speedup else None,
        "speedup_high": speedup.high if speedup else None,
    }


def _energy_columns(energy: Energy | None) -> dict[str, Any]:
    return {
        "joules": energy.joules if energy else None,
        "energy_ratio": energy.ratio if energy else None,
        "energy_ratio_low": energy.ratio_low if energy else None,
        "energy_ratio_high": energy.ratio_high if energy else None,
        "energy_source": energy.source if energy else None,
    }


def _parameters(results: Results, variant: Measurement) -> dict[str, Any]:
    """Every constant and parameter that the space offers, with None for those that the variant leaves off."""
    space = results.summary.space
    offered = [sum_.name for sum_ in space.sums] + [
        parameter.name for parameter in space.parameters if parameter.choices
    ]
    return {**space.tuning.own, **dict.fromkeys(offered), **variant.parameters}


def as_csv(results: Results) -> str:
    rows = rows_of(results)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0] if rows else ["id"])
    writer.writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it as a formula
    return value


def as_t4(results: Results) -> dict[str, Any]:
    """The Open Autotuning Results Schema 1.0.0. Times are in milliseconds, as Kernel Tuner writes them."""
    return {
        "schema_version": "1.0.0",
        "metadata": {
            "timeunit": "milliseconds",
            "name": results.summary.name,
            "device": results.device.document() if results.device else None,
            "quality": results.goal.model_dump(),
        },
        "results": [_t4_result(results, variant) for variant in results.history.latest.values()],
    }


def _t4_result(results: Results, variant: Measurement) -> dict[str, Any]:
    history = results.history
    is_correct = history.holds(variant) and history.validated(variant) is not False
    configuration = {f"format:{name}": format_ for name, format_ in variant.formats.items()}
    configuration["arithmetic"] = variant.arithmetic
    for name, value in _parameters(results, variant).items():
        configuration[f"parameter:{name}"] = "none" if value is None else value
    return {
        "configuration": configuration,
        "objectives": ["relative_time" if results.is_timed else "buffer_bytes", "error"],
        "times": {"runtimes": [_milliseconds(seconds) for seconds in variant.samples]},
        "invalidity": _INVALIDITY.get(variant.status, "correct" if is_correct else "correctness"),
        "correctness": int(is_correct),
        "measurements": _t4_measurements(results, variant),
    }


def _t4_measurements(results: Results, variant: Measurement) -> list[dict[str, Any]]:
    figures = [
        ("time", _milliseconds(variant.seconds), "ms"),
        ("original_time", _milliseconds(variant.original_seconds), "ms"),
        ("relative_time", 1 / variant.speedup.value if variant.speedup else None, "ratio"),
        ("error", variant.error, results.goal.metric),
    ]
    figures += [(name, value, "ratio") for name, value in _speedup_columns(variant.speedup).items()]
    if energy := variant.energy:
        figures.append(("energy", energy.joules, "J"))
        figures.append(
            ("estimated_relative_energy" if energy.is_estimate else "relative_energy", energy.ratio, "ratio")
        )
    figures += [(f"speedup_from_{name}", share.value, "ratio") for name, share in variant.speedup_from.items()]
    if not results.is_timed:
        figures.append(("buffer_bytes", variant.buffer_bytes, "B"))
    if variant.timed_on == "stretch":
        figures.append(("timed_on_stretch", 1, "flag"))
    figures.append(("emulated", int(variant.emulated), "flag"))
    figures.append(("proven", int(results.history.assessments[variant.key].is_proven), "flag"))
    if variant is results.chosen:
        figures.append(("team_choice", 1, "flag"))
    return [{"name": name, "value": value, "unit": unit} for name, value, unit in figures if value is not None]


def _milliseconds(seconds: float | None) -> float | None:
    return None if seconds is None else 1e3 * seconds
