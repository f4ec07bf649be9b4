"""The figures about one variant: where its error lies, and how it was timed."""

import math
from typing import Any

from halfweave.measure.spread import Spread
from halfweave.results.measurement import Measurement

from . import wording
from .axes import BLUE, FRAME, GRID, VIOLET, Figure, decade_name

DISTANCES = {
    "absolute": "absolute error",
    "relative": "relative error",
    "in_ulps": "error in ULPs",
    "logarithmic": "error of the logarithm",
}


def _axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **GRID, **more}


def histogram(spread: Spread) -> Figure:
    exponents = [spread.start + spread.step * at for at in range(len(spread.counts) + 1)]
    edges, width = [exponent * math.log10(2) for exponent in exponents], spread.step * math.log10(2)
    bounds = [wording.figure(2.0 ** min(exponent, 1023)) for exponent in exponents]
    decades = range(math.floor(edges[0]), math.ceil(edges[-1]) + 1, math.ceil((edges[-1] - edges[0]) / 6) or 1)
    bars = {
        "type": "bar",
        "x": [edge + width / 2 for edge in edges[:-1]],
        "y": spread.counts,
        "width": 0.9 * width,
        "hovertext": [f"{count:,} from {bounds[at]} to {bounds[at + 1]}" for at, count in enumerate(spread.counts)],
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
    layout = {**FRAME, "xaxis": _axis(f"A value's {DISTANCES.get(spread.distance, 'error')}", **ticks), "yaxis": counts}
    return {"data": [bars], "layout": layout}


def error_map(spread: Spread) -> Figure:
    """A heat map of a grid, and a line along anything else."""
    across = {"x0": (spread.block[-1] - 1) / 2, "dx": spread.block[-1]}
    what = f"Largest {DISTANCES.get(spread.distance, 'error')}"
    if len(spread.axes) == 1:
        line = {"type": "scatter", "mode": "lines+markers", "y": spread.cells[0], **across}
        line |= {"line": {"color": BLUE, "shape": "hvh", "width": 1.5}, "marker": {"size": 3}}
        line["hovertemplate"] = "%{y:.3g} around %{x:.0f}<extra></extra>"
        heights = _axis(what, rangemode="tozero", exponentformat="e")
        return {"data": [line], "layout": {**FRAME, "xaxis": _axis("Index"), "yaxis": heights}}
    cells = {
        "type": "heatmap",
        "z": spread.cells,
        "y0": (spread.block[0] - 1) / 2,
        "dy": spread.block[0],
        **across,
        "zmin": 0,
        "zmax": max(map(max, spread.cells)),
        "xgap": 0.01,  # With none, Plotly needs an inline style, which the pages' security policy refuses.
        "colorscale": "Viridis",
        "colorbar": {"thickness": 12, "exponentformat": "e", "title": {"text": what, "side": "right"}},
        "hovertemplate": "%{z:.3g} around [%{y:.0f}, %{x:.0f}]<extra></extra>",
    }
    down, right = (_axis(f"Index on axis {axis}", showgrid=False) for axis in spread.axes)
    return {"data": [cells], "layout": {**FRAME, "xaxis": right, "yaxis": {**down, "autorange": "reversed"}}}


def timings(one: Measurement) -> Figure:
    series = (("the original", one.original_samples, VIOLET, "diamond"), ("this variant", one.samples, BLUE, "circle"))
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
    rounds = _axis("Round", dtick=math.ceil(len(one.samples) / 10))
    return {"data": traces, "layout": {**FRAME, "xaxis": rounds, "yaxis": _axis("Time (ms)", rangemode="tozero")}}
