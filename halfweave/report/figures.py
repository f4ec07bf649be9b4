"""The fronts as Plotly figures. They are plain dictionaries, so nothing here has to load Plotly.

A trace's `meta` tells a page's script what it holds, so that the script can follow another budget.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from halfweave.core.errors import InputError
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.rule import Flaw

from . import tags, wording
from .axes import (
    AMBER,
    BLUE,
    FRONT_FRAME,
    GREEN,
    GREY,
    RED,
    VIOLET,
    ErrorAxis,
    Figure,
    Trace,
    label,
    logarithmic_axis,
    value_axis,
)

_FAR_MORE_ENERGY = 3  # times the original's


def error_axis(results: Results) -> ErrorAxis:
    return ErrorAxis(results.goal, (variant.error for variant in results.history.successful))


def main_figure(results: Results) -> Figure:
    """Error against what the search has traded it for."""
    return _speedup_figure(results) if results.is_timed else _bytes_figure(results)


def _bytes_figure(results: Results) -> Figure:
    history = results.history
    original_bytes = (results.original.buffer_bytes or 0) if results.original else 0
    unit, unit_bytes = wording.size_unit(original_bytes)
    sizes = {variant.key: (variant.buffer_bytes or 0) / unit_bytes for variant in history.successful}
    figure = _figure(results, sizes, history.front, f"Buffers ({unit})", original_bytes / unit_bytes, suffix="")
    _add_failures(figure, results)
    return figure


def _speedup_figure(results: Results) -> Figure:
    history = results.history
    speedups = {variant.key: variant.gain for variant in history.successful}
    figure = _figure(results, speedups, history.front, "Speedup over the original")
    _front_trace(figure)["error_y"] = speedup_whiskers(history.front, BLUE)
    _add_failures(figure, results)
    return figure


def energy_figure(results: Results) -> Figure | None:
    ratios = {variant.key: variant.energy.ratio for variant in results.history.successful if variant.energy}
    if not ratios or results.device is None:
        return None
    front, meter = results.history.energy_front, results.device.meter
    title = f"Energy ratio ({meter})" if meter else "Estimated energy ratio (a model)"
    figure = _figure(results, ratios, front, label(title))
    if max(ratios.values()) > _FAR_MORE_ENERGY:  # which would press the savings into a strip
        figure["layout"]["yaxis"] |= logarithmic_axis(ratios.values())
    if meter:
        energies = [variant.energy for variant in front if variant.energy]
        intervals = [(energy.ratio_low or 0, energy.ratio, energy.ratio_high or energy.ratio) for energy in energies]
        _front_trace(figure)["error_y"] = _whiskers(intervals, BLUE)
    return figure


def standalone(results: Results, of: str) -> Figure:
    """A figure with its own hover texts, for a notebook. On our pages, a script makes those."""
    if of not in ("speedup", "energy"):
        raise InputError("it is speedup or energy", "of")
    if of == "energy" and not results.is_timed:
        raise InputError("the emulator gives no energy", "of")
    figure = energy_figure(results) if of == "energy" else main_figure(results)
    if figure is None:
        raise InputError(wording.no_energy(results) or "energy was not measured", "of")
    for trace in figure["data"]:
        trace["hovertext"] = [hover(results, results.history.latest[key]) for key in trace["customdata"]]
    return figure


def _front_trace(figure: Figure) -> Trace:
    traces: list[Trace] = figure["data"]
    return next(trace for trace in traces if trace["meta"] == "front")


def speedup_whiskers(variants: Sequence[Measurement], color: str) -> dict[str, Any]:
    speedups = [variant.speedup for variant in variants if variant.speedup]
    return _whiskers([(speedup.low, speedup.value, speedup.high) for speedup in speedups], color)


def _whiskers(intervals: Sequence[tuple[float, float, float]], color: str) -> dict[str, Any]:
    return {
        "array": [high - value for _, value, high in intervals],
        "arrayminus": [value - low for low, value, _ in intervals],
        "symmetric": False,
        "thickness": 1,
        "width": 3,
        "color": color,
    }


def hover(results: Results, variant: Measurement) -> str:
    return label(
        *wording.changes(variant, results.summary.space.original, most=4).split("; "),
        f"{wording.error(results.goal, variant.error)}, {wording.gain(variant, is_timed=results.is_timed)}",
        f"energy {wording.energy(variant.energy)}" if variant.energy else "",
        ", ".join(tags.all_of(results, variant)),
    )


def _figure(
    results: Results,
    heights: dict[str, float],
    front: Sequence[Measurement],
    title: str,
    of_original: float = 1,
    suffix: str = "×",
) -> Figure:
    history, axis = results.history, error_axis(results)

    def trace(role: str, name: str, keys: Sequence[str], color: str, symbol: str, size: int) -> Trace:
        return {
            "type": "scatter",
            "meta": role,
            "name": name,
            "mode": "markers",
            "cliponaxis": False,
            "x": [axis.position(history.latest[key].error) for key in keys],
            "y": [heights[key] for key in keys],
            "customdata": keys,
            "hoverinfo": "text",
            "marker": {"color": color, "size": size, "symbol": symbol},
        }

    on_front = dict.fromkeys(variant.key for variant in front)
    emulated = dict.fromkeys(key for key in heights if results.is_timed and history.latest[key].emulated)
    others = [key for key in heights if key not in on_front and key not in emulated]
    checked = [history.latest[key] for key in heights if history.latest[key].checks]
    unsafe = [variant.key for variant in checked if history.holds(variant) and history.validated(variant) is False]
    losing_change = [key for key in heights if history.assessments[key].flaw is Flaw.LOSES_CHANGE and key not in unsafe]
    original = [history.original_id] if history.original_id in heights else []
    recommended = history.recommended
    starred = [recommended.key] if recommended and recommended.key in heights else []
    chosen = [results.chosen.key] if results.chosen and results.chosen.key in heights else []
    line = {"mode": "lines+markers", "line": {"shape": "hv", "color": BLUE, "width": 1.5}}
    traces = [
        trace("others", "other variants", others, GREY, "circle-open", 7),
        trace("front", "front", list(on_front), BLUE, "circle", 9) | line,
        trace("emulated", "emulated", list(emulated), AMBER, "square-open", 12),
        trace("unsafe", "fails on other inputs", unsafe, RED, "x-thin-open", 12),
        trace("frozen", "loses the change", losing_change, RED, "cross-thin-open", 12),
        trace("original", "original", original, VIOLET, "diamond", 13),
        trace("best", "best in budget" if results.is_timed else "smallest in budget", starred, GREEN, "star", 17),
    ]
    if chosen:
        traces.append(trace("choice", "team's choice", chosen, AMBER, "hexagon-open", 22))
    level = {"type": "line", "xref": "x domain", "x0": 0, "x1": 1, "y0": of_original, "y1": of_original}
    layout = {
        **FRONT_FRAME,
        "xaxis": axis.layout(),
        "yaxis": {"title": {"text": title}, "ticksuffix": suffix, **value_axis([*heights.values(), of_original])},
        "shapes": [
            {**level, "layer": "below", "line": {"color": GREY, "width": 1}},
            _budget_line(results.goal.budget, axis),
        ],
        "showlegend": True,
    }
    return {"data": traces, "layout": layout}


def _budget_line(budget: float | None, axis: ErrorAxis) -> dict[str, Any]:
    # Above the plot, where it covers no point.
    placing = {"textposition": "end", "textangle": 0, "xanchor": "right", "yanchor": "bottom"}
    return {
        "type": "line",
        "name": "budget",
        "visible": budget is not None,
        "yref": "paper",
        "x0": axis.position(budget),
        "x1": axis.position(budget),
        "y0": 0,
        "y1": 1,
        "line": {"color": RED, "dash": "dash", "width": 1.5},
        "label": {"text": f"budget {wording.figure(budget)}", **placing},
    }


def _add_failures(figure: Figure, results: Results) -> None:
    """Failed variants have neither an error nor a time, so they are counted in a strip beyond the largest error."""
    failed = [variant for variant in results.history.latest.values() if variant.status != "ok"]
    if not failed:
        return
    counts = Counter(variant.status for variant in failed)
    first = {variant.status: variant.key for variant in reversed(failed)}
    figure["data"].append(
        {
            "type": "scatter",
            "meta": "failed",
            "name": "failed",
            "mode": "markers+text",
            "xaxis": "x2",
            "yaxis": "y2",
            "x": [0] * len(counts),
            "y": list(range(len(counts))),
            "customdata": [first[status] for status in counts],
            "text": [label(f"{count:,}", *wording.STATUSES[status].split()) for status, count in counts.items()],
            "textposition": "top center",
            "hoverinfo": "text",
            "cliponaxis": False,
            "marker": {"color": RED, "size": 11, "symbol": "triangle-down"},
        }
    )
    fixed = {"fixedrange": True, "showgrid": False, "zeroline": False}
    figure["layout"]["xaxis"]["domain"] = [0, 0.9]
    figure["layout"] |= {
        "xaxis2": {"domain": [0.92, 1], "anchor": "y2", "tickvals": [0], "ticktext": ["failed"], **fixed},
        "yaxis2": {"anchor": "x2", "range": [-0.2, 4], "visible": False, **fixed},
    }
