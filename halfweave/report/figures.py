"""The fronts as Plotly figures. Plain dictionaries, so nothing here has to load Plotly."""

import html
import math
from collections.abc import Callable, Sequence
from typing import Any

from ..measurement import Measurement
from ..results import Results
from . import wording

Figure = dict[str, Any]

_FRONT, _OTHER, _BEST, _INK, _BUDGET = "#2f6fd0", "#8d99a8", "#12925a", "#7a5ac8", "#d2513a"


class _ErrorAxis:
    """Logarithmic, with a tick of its own for zero, left of all other errors."""

    def __init__(self, results: Results) -> None:
        goal = results.goal
        self._linear = goal.metric == "psnr"
        self._title = wording.metric_title(goal.metric)
        values = [
            value for value in (*(one.error for one in results.history.working), goal.budget) if value is not None
        ]
        decades = [math.log10(value) for value in values if value > 0] or [-3]
        self._low, self._high = max(math.floor(min(decades)), -280), min(math.ceil(max(decades)), 290)
        self._step = max(math.ceil((self._high - self._low) / 7), 1)
        self._zero = self._low - self._step if 0 in values else None

    def position(self, error: float | None) -> float | None:
        return error if error or self._linear or self._zero is None else 10.0**self._zero

    def layout(self) -> dict[str, Any]:
        if self._linear:
            return {"title": {"text": f"{self._title}, better to the left"}, "autorange": "reversed"}
        ticks = {decade: f"1e{decade}" if decade else "1" for decade in range(self._low, self._high + 1, self._step)}
        ticks |= {} if self._zero is None else {self._zero: "0"}
        margin = 0.3 * self._step
        return {
            "title": {"text": f"Error: {self._title}"},
            "type": "log",
            "range": [min(ticks) - margin, self._high + margin],
            "tickvals": [10.0**decade for decade in ticks],
            "ticktext": list(ticks.values()),
        }


def speedup_figure(results: Results) -> Figure:
    return _figure(
        results,
        results.history.working,
        results.history.front,
        "Speedup over the original",
        lambda one: one.gain,
        bars=True,
    )


def energy_figure(results: Results) -> Figure | None:
    metered = [one for one in results.history.working if one.energy]
    if not metered or results.device is None:
        return None
    title = f"Energy relative to the original ({results.device.meter})"
    return _figure(
        results,
        metered,
        results.history.energy_front,
        title,
        lambda one: one.energy.ratio if one.energy else 0,
        bars=False,
    )


def _figure(
    results: Results,
    shown: Sequence[Measurement],
    front: Sequence[Measurement],
    title: str,
    height_of: Callable[[Measurement], float],
    *,
    bars: bool,
) -> Figure:
    history, axis = results.history, _ErrorAxis(results)
    on_front = {one.key for one in front}

    def trace(name: str, members: Sequence[Measurement], color: str, symbol: str, size: int) -> dict[str, Any]:
        return {
            "type": "scatter",
            "name": name,
            "mode": "markers",
            "x": [axis.position(one.error) for one in members],
            "y": [height_of(one) for one in members],
            "customdata": [one.key for one in members],
            "text": [_hover(results, one) for one in members],
            "hovertemplate": "%{text}<extra></extra>",
            "marker": {
                "color": color,
                "size": size,
                "symbol": ["x-open" if one.emulated else symbol for one in members],
            },
        }

    line = {"mode": "lines+markers", "line": {"shape": "hv", "color": _FRONT, "width": 1.5}}
    intervals = [one.speedup for one in front if one.speedup and bars]
    whiskers = {
        "array": [interval.high - interval.value for interval in intervals],
        "arrayminus": [interval.value - interval.low for interval in intervals],
        "symmetric": False,
        "thickness": 1,
        "width": 3,
        "color": _FRONT,
    }
    others = [one for one in shown if one.key not in on_front]
    traces = [
        trace("other variants", [one for one in others if not one.emulated], _OTHER, "circle-open", 7),
        trace("emulated", [one for one in others if one.emulated], _OTHER, "circle-open", 7),
        trace("front", front, _FRONT, "circle", 9) | line | ({"error_y": whiskers} if bars else {}),
        trace(
            "fails on other inputs",
            [one for one in shown if history.validated(one) is False],
            _BUDGET,
            "x-thin-open",
            12,
        ),
        trace("original", [one for one in shown if one.key == history.original_id], _INK, "diamond", 13),
        trace("best in budget", [one for one in shown if one is history.best], _BEST, "star", 17),
    ]
    shapes = [
        {
            "type": "line",
            "xref": "paper",
            "x0": 0,
            "x1": 1,
            "y0": 1,
            "y1": 1,
            "layer": "below",
            "line": {"color": _OTHER, "width": 1},
        }
    ]
    if (budget := axis.position(results.goal.budget)) is not None:
        label = {
            "text": f"budget {wording.figure(results.goal.budget)}",
            "textposition": "start",
            "textangle": 0,
            "xanchor": "right",
            "yanchor": "bottom",
            "font": {"color": _BUDGET},
        }
        style = {"color": _BUDGET, "dash": "dash", "width": 1.5}
        shapes.append(
            {
                "type": "line",
                "yref": "paper",
                "x0": budget,
                "x1": budget,
                "y0": 0,
                "y1": 1,
                "line": style,
                "label": label,
            }
        )
    grid = {"gridcolor": "rgba(128,140,155,0.18)", "zeroline": False, "automargin": True}
    layout = {
        "xaxis": axis.layout() | grid,
        "yaxis": {"title": {"text": title}, "rangemode": "tozero", "ticksuffix": "×", **grid},
        "shapes": shapes,
        "hovermode": "closest",
        "showlegend": True,
        "legend": {"orientation": "h", "y": 1.0, "yanchor": "bottom"},
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "uirevision": "kept",  # a zoom survives new results
    }
    return {"data": [one for one in traces if one["x"]], "layout": layout}


def _hover(results: Results, one: Measurement) -> str:
    lines = [
        *wording.changes(one, results.outline.space.original, most=4).split("; "),
        f"error {wording.figure(one.error)}, speedup {wording.speedup(one.speedup)}",
        *([f"energy {one.energy.ratio:.2f}× ({one.energy.source})"] if one.energy else []),
        ", ".join(wording.remarks(results, one)),
    ]
    # Plotly reads tags in its labels.
    return "<br>".join(html.escape(line, quote=False) for line in lines if line)
