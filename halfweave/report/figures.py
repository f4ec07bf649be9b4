"""The fronts as Plotly figures. Plain dictionaries, so nothing here has to load Plotly.

A trace's `meta` tells a page's script what it holds, so that the script can follow another budget.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from halfweave.core.errors import InputError
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.rule import Flaw

from . import standing, wording
from .axes import AMBER, BLUE, FRAME, GREEN, GREY, GRID, RED, VIOLET, ErrorAxis, Figure, label


def error_axis(results: Results) -> ErrorAxis:
    return ErrorAxis(results.goal, (one.error for one in results.history.working))


def speedup_figure(results: Results) -> Figure:
    history = results.history
    figure = _figure(
        results, {one.key: one.gain for one in history.working}, history.front, "Speedup over the original"
    )
    next(trace for trace in figure["data"] if trace["meta"] == "front")["error_y"] = whiskers(history.front, BLUE)
    _add_failures(figure, results)
    return figure


def energy_figure(results: Results) -> Figure | None:
    ratios = {one.key: one.energy.ratio for one in results.history.working if one.energy}
    if not ratios or results.device is None:
        return None
    front, meter = results.history.energy_front, results.device.meter
    title = f"Energy ratio ({meter})" if meter else "Estimated energy ratio (a model)"
    figure = _figure(results, ratios, front, label(title))
    if meter:
        ends = [
            (one.energy.ratio_low or 0, one.energy.ratio, one.energy.ratio_high or one.energy.ratio)
            for one in front
            if one.energy
        ]
        next(trace for trace in figure["data"] if trace["meta"] == "front")["error_y"] = _whiskers(ends, BLUE)
    return figure


def standalone(results: Results, of: str) -> Figure:
    """For where no script of ours tells about the point under the mouse."""
    if of not in ("speedup", "energy"):
        raise InputError("it is speedup or energy", "of")
    if (figure := speedup_figure(results) if of == "speedup" else energy_figure(results)) is None:
        raise InputError(wording.no_energy(results) or "energy was not measured", "of")
    for trace in figure["data"]:
        trace["hovertext"] = [hover(results, results.history.latest[key]) for key in trace["customdata"]]
    return figure


def whiskers(members: Sequence[Measurement], color: str) -> dict[str, Any]:
    return _whiskers([(one.speedup.low, one.speedup.value, one.speedup.high) for one in members if one.speedup], color)


def _whiskers(intervals: Sequence[tuple[float, float, float]], color: str) -> dict[str, Any]:
    return {
        "array": [high - value for _, value, high in intervals],
        "arrayminus": [value - low for low, value, _ in intervals],
        "symmetric": False,
        "thickness": 1,
        "width": 3,
        "color": color,
    }


def hover(results: Results, one: Measurement) -> str:
    return label(
        *wording.changes(one, results.summary.space.original, most=4).split("; "),
        f"{wording.error(results.goal, one.error)}, speedup {wording.speedup(one.speedup)}",
        f"energy {wording.energy(one.energy)}" if one.energy else "",
        ", ".join(standing.remarks(results, one)),
    )


def _figure(results: Results, heights: dict[str, float], front: Sequence[Measurement], title: str) -> Figure:
    history, axis = results.history, error_axis(results)

    def trace(
        role: str, name: str, keys: Sequence[str], color: str, symbol: str | list[str], size: int
    ) -> dict[str, Any]:
        return {
            "type": "scatter",
            "meta": role,
            "name": name,
            "mode": "markers",
            "x": [axis.position(history.latest[key].error) for key in keys],
            "y": [heights[key] for key in keys],
            "customdata": keys,
            "hoverinfo": "text",
            "marker": {"color": color, "size": size, "symbol": symbol},
        }

    on_front = dict.fromkeys(one.key for one in front)
    emulated = [key for key in heights if history.latest[key].emulated]
    others = [key for key in heights if key not in on_front and not history.latest[key].emulated]
    checked = [history.latest[key] for key in heights if history.latest[key].checks]
    unsafe = [one.key for one in checked if history.holds(one) and history.validated(one) is False]
    frozen = [key for key in heights if history.assessments[key].flaw is Flaw.LOSES_CHANGE and key not in unsafe]
    best = [history.best.key] if history.best and history.best.key in heights else []
    line = {"mode": "lines+markers", "line": {"shape": "hv", "color": BLUE, "width": 1.5}}
    traces = [
        trace("others", "other variants", others, GREY, "circle-open", 7),
        trace("front", "front", list(on_front), BLUE, "circle", 9) | line,
        trace("emulated", "emulated", emulated, AMBER, "square-open", 12),
        trace("unsafe", "fails on other inputs", unsafe, RED, "x-thin-open", 12),
        trace("frozen", "loses the change", frozen, RED, "cross-thin-open", 12),
        trace("original", "original", [history.original_id] * (history.original_id in heights), VIOLET, "diamond", 13),
        trace("best", "best in budget", best, GREEN, "star", 17),
    ]
    level = {"type": "line", "xref": "x domain", "x0": 0, "x1": 1, "y0": 1, "y1": 1, "layer": "below"}
    layout = {
        **FRAME,
        "xaxis": axis.layout(),
        "yaxis": {"title": {"text": title}, "rangemode": "tozero", "ticksuffix": "×", **GRID},
        "shapes": [{**level, "line": {"color": GREY, "width": 1}}, _budget_line(results.goal.budget, axis)],
        "showlegend": True,
    }
    return {"data": traces, "layout": layout}


def _budget_line(budget: float | None, axis: ErrorAxis) -> dict[str, Any]:
    placing = {"textposition": "start", "textangle": 0, "xanchor": "right", "yanchor": "bottom"}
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
    """They have neither an error nor a time, so they are counted in a strip beyond the largest error."""
    failed = [one for one in results.history.latest.values() if one.status != "ok"]
    if not (counts := Counter(one.status for one in failed)):
        return
    first = {one.status: one.key for one in reversed(failed)}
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
