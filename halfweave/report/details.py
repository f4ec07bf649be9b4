"""The figures about one variant: where its error lies, and how it was timed."""

import math
from typing import Any

from halfweave.measure.spread import Spread
from halfweave.results.measurement import Measurement

from . import wording
from .axes import BLUE, FRAME, GRID, VIOLET, Figure, decade_name

_DISTANCE_TITLES = {
    "absolute": "absolute error",
    "relative": "relative error",
    "in_ulps": "error in ULPs",
    "logarithmic": "error of the logarithm",
}
HOW_TIMED = {
    "passes": "Each round ran both. The speedup is the median of the rounds' ratios.",
    "stretch": "Each round ran a short part of both passes, which is scaled to the whole. The speedup is the median of"
    " the rounds' ratios.",
    "turns": "Both made whole passes, taking turns. Each turn's time is scaled to a pass, and the speedup is the"
    " ratio of the sums.",
}


def _axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **GRID, **more}


def _distance_title(spread: Spread) -> str:
    return _DISTANCE_TITLES.get(spread.distance, "error")


def histogram(spread: Spread) -> Figure:
    exponents = [spread.start + spread.step * bin_ for bin_ in range(len(spread.counts) + 1)]
    # The bins' edges are powers of two, and the axis counts in decades.
    edges = [exponent * math.log10(2) for exponent in exponents]
    width = spread.step * math.log10(2)
    bounds = [wording.figure(2.0 ** min(exponent, 1023)) for exponent in exponents]
    decades_per_tick = math.ceil((edges[-1] - edges[0]) / 6) or 1
    decades = range(math.floor(edges[0]), math.ceil(edges[-1]) + 1, decades_per_tick)
    bars = {
        "type": "bar",
        "x": [edge + width / 2 for edge in edges[:-1]],
        "y": spread.counts,
        "width": 0.9 * width,
        "hovertext": [
            f"{count:,} from {bounds[bin_]} to {bounds[bin_ + 1]}" for bin_, count in enumerate(spread.counts)
        ],
        "hoverinfo": "text",
        "marker": {"color": BLUE},
    }
    ticks = {
        "tickvals": list(decades),
        "ticktext": list(map(decade_name, decades)),
        "range": [decades[0], math.ceil(edges[-1])],
    }
    # On a linear scale, the few values that are furthest off would not show.
    counts = _axis("Values", type="log", dtick=1, range=[-0.5, math.log10(max(spread.counts)) + 0.2])
    errors = _axis(f"A value's {_distance_title(spread)}", **ticks)
    return {"data": [bars], "layout": {**FRAME, "xaxis": errors, "yaxis": counts}}


def error_map(spread: Spread) -> Figure:
    """The largest error in each block of an output: a heat map of a grid, and a line along anything else."""
    title = f"Largest {_distance_title(spread)}"
    return _error_line(spread, title) if len(spread.axes) == 1 else _error_grid(spread, title)


def _error_line(spread: Spread, title: str) -> Figure:
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "y": spread.cells[0],
        "x0": (spread.block[-1] - 1) / 2,
        "dx": spread.block[-1],
        "line": {"color": BLUE, "shape": "hvh", "width": 1.5},
        "marker": {"size": 3},
        "hovertemplate": "%{y:.3g} around %{x:.0f}<extra></extra>",
    }
    heights = _axis(title, rangemode="tozero", exponentformat="e")
    return {"data": [line], "layout": {**FRAME, "xaxis": _axis("Index"), "yaxis": heights}}


def _error_grid(spread: Spread, title: str) -> Figure:
    cells = {
        "type": "heatmap",
        "z": spread.cells,
        "y0": (spread.block[0] - 1) / 2,
        "dy": spread.block[0],
        "x0": (spread.block[-1] - 1) / 2,
        "dx": spread.block[-1],
        "zmin": 0,
        "zmax": max(map(max, spread.cells)),
        "xgap": 0.01,  # With none, Plotly needs an inline style, which the pages' security policy refuses.
        "colorscale": "Viridis",
        "colorbar": {"thickness": 12, "exponentformat": "e", "title": {"text": title, "side": "right"}},
        "hovertemplate": "%{z:.3g} around [%{y:.0f}, %{x:.0f}]<extra></extra>",
    }
    down, right = (_axis(f"Index on axis {axis}", showgrid=False) for axis in spread.axes)
    return {"data": [cells], "layout": {**FRAME, "xaxis": right, "yaxis": {**down, "autorange": "reversed"}}}


def timings(variant: Measurement) -> Figure:
    series = (
        ("the original", variant.original_samples, VIOLET, "diamond"),
        ("this variant", variant.samples, BLUE, "circle"),
    )
    traces = [
        {
            "type": "scatter",
            "name": name,
            "mode": "markers",
            "x0": 1,
            "y": [1e3 * seconds for seconds in samples],
            "marker": {"color": color, "symbol": symbol, "size": 7},
            "hovertemplate": "%{y:.4g} ms<extra></extra>",
        }
        for name, samples, color, symbol in series
    ]
    rounds = _axis("Round", dtick=math.ceil(len(variant.samples) / 10))
    return {"data": traces, "layout": {**FRAME, "xaxis": rounds, "yaxis": _axis("Time (ms)", rangemode="tozero")}}
