"""Results for other programs: CSV for spreadsheets, and T4 for autotuners."""

import csv
import io
from typing import Any

from halfweave.measure.operating import OperatingPoint
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results, standing_document
from halfweave.transforms.registry import TIMED_APART

from . import wording
from .verdict import verdict

_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_INVALIDITY = {
    "nonfinite": "correctness",
    "out_of_bounds": "correctness",
    "build_failed": "compile",
    "crashed": "runtime",
    "timed_out": "timeout",
}
_SHARES = ("formats", *TIMED_APART)
_SPEEDUP = {"speedup": "value", "speedup_low": "low", "speedup_high": "high"}


def results_document(results: Results) -> dict[str, Any]:
    return results.document() | {"verdict": verdict(results)}


def rows_of(results: Results) -> list[dict[str, Any]]:
    """A flat row for each variant. All have the same keys, and what is unknown is None."""
    history, space, device = results.history, results.summary.space, results.device
    front, energy_front = ({one.key for one in members} for members in (history.front, history.energy_front))
    return [
        {
            "id": key,
            "status": one.status,
            "metric": results.goal.metric,
            "error": one.error,
            "within_budget": history.within_budget(one),
            "validated": history.validated(one),
            "speedup": one.speedup and one.speedup.value,
            "speedup_low": one.speedup and one.speedup.low,
            "speedup_high": one.speedup and one.speedup.high,
            "speedup_over_tuned": one.speedup_over_tuned and one.speedup_over_tuned.value,
            **{f"speedup_from_{name}": getattr(one.speedup_from.get(name), "value", None) for name in _SHARES},
            "confirmed": one.confirmed,
            "emulated": one.emulated,
            "seconds": one.seconds,
            "original_seconds": one.original_seconds,
            "joules": one.energy and one.energy.joules,
            "energy_ratio": one.energy and one.energy.ratio,
            "energy_ratio_low": one.energy and one.energy.ratio_low,
            "energy_ratio_high": one.energy and one.energy.ratio_high,
            "energy_source": one.energy and one.energy.source,
            **(one.operating_point or OperatingPoint()).model_dump(),
            "injected_faults": one.protection and one.protection.injected,
            "buffer_bytes": one.buffer_bytes,
            "on_front": key in front,
            "on_energy_front": key in energy_front,
            "is_best": one is history.best,
            "is_original": key == history.original_id,
            "changes": wording.changes(one, space.original, most=len(space.sites)),
            "arithmetic": one.arithmetic,
            **{f"format:{name}": one.formats[name] for name in space.original.formats},
            **{f"parameter:{name}": value for name, value in _parameters(results, one).items()},
            "message": one.message,
            "campaign": results.summary.name,
            "device": device and device.model,
            **standing_document(history.rule, one),
            "share_of_change": one.share_of_change,
            "busy": one.busy,
            "is_candidate": one is history.candidate,
        }
        for key, one in history.latest.items()
    ]


def _parameters(results: Results, one: Measurement) -> dict[str, Any]:
    space = results.summary.space
    optional = [*(sum_.name for sum_ in space.sums), *(extra.name for extra in space.extras if extra.choices)]
    return {**space.tuning.own, **dict.fromkeys(optional), **one.parameters}


def as_csv(results: Results) -> str:
    rows = rows_of(results)
    writer = csv.writer(text := io.StringIO())
    writer.writerow(rows[0] if rows else ["id"])
    writer.writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts as a formula does. An apostrophe keeps it text."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value


def as_t4(results: Results) -> dict[str, Any]:
    """The Open Autotuning Results Schema 1.0.0. Times are in milliseconds, as Kernel Tuner writes them."""
    return {
        "schema_version": "1.0.0",
        "metadata": {
            "timeunit": "milliseconds",
            "name": results.summary.name,
            "device": results.device and results.device.document(),
            "quality": results.goal.model_dump(),
        },
        "results": [_t4_result(results, one) for one in results.history.latest.values()],
    }


def _t4_result(results: Results, one: Measurement) -> dict[str, Any]:
    history = results.history
    is_correct = history.holds(one) and history.validated(one) is not False
    figures = [
        ("time", one.seconds and 1e3 * one.seconds, "ms"),
        ("original_time", one.original_seconds and 1e3 * one.original_seconds, "ms"),
        ("relative_time", one.speedup and 1 / one.speedup.value, "ratio"),
        ("error", one.error, results.goal.metric),
        *((name, getattr(one.speedup, end, None), "ratio") for name, end in _SPEEDUP.items()),
        ("energy", one.energy and one.energy.joules, "J"),
        (
            f"{'estimated_' * bool(one.energy and one.energy.is_estimate)}relative_energy",
            one.energy and one.energy.ratio,
            "ratio",
        ),
        *((f"speedup_from_{name}", share.value, "ratio") for name, share in one.speedup_from.items()),
        ("emulated", int(one.emulated), "flag"),
        ("proven", int(history.assessments[one.key].is_proven), "flag"),
    ]
    parameters = {
        f"parameter:{name}": "none" if value is None else value for name, value in _parameters(results, one).items()
    }
    return {
        "configuration": {
            **{f"format:{name}": f for name, f in one.formats.items()},
            "arithmetic": one.arithmetic,
            **parameters,
        },
        "objectives": ["relative_time", "error"],
        "times": {"runtimes": [1e3 * seconds for seconds in one.samples]},
        "invalidity": _INVALIDITY.get(one.status, "correct" if is_correct else "correctness"),
        "correctness": int(is_correct),
        "measurements": [
            {"name": name, "value": value, "unit": unit} for name, value, unit in figures if value is not None
        ],
    }
