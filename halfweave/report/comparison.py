"""Several campaigns' fronts on one plot."""

from collections.abc import Sequence
from itertools import cycle
from typing import Literal, NamedTuple

from halfweave.campaign.quality import Goal
from halfweave.core.frozen import Frozen
from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results, speedup_of_precision

from . import proof, wording
from .axes import AMBER, BLUE, FRAME, GREEN, GREY, GRID, RED, VIOLET, ErrorAxis, Figure, Trace, label, value_axis
from .figures import hover, speedup_whiskers

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "hexagram", "pentagon", "star", "triangle-down")
_COLORS = (BLUE, RED, GREEN, VIOLET, AMBER, GREY)
_DASHES = ("solid", "dash", "dot")
MOST = len(_SYMBOLS)  # campaigns on one plot

Measure = Literal["speedup", "time", "bytes"]  # that the errors are plotted against
_AXES = {
    "speedup": {"title": {"text": "Speedup over its own original"}, "ticksuffix": "×"},
    "time": {"title": {"text": "Time of a pass (ms)"}, "type": "log"},
    "bytes": {"title": {"text": "Buffers (MiB)"}, "rangemode": "tozero"},
}


class Front(Frozen):
    """What a comparison needs of a campaign."""

    goal: Goal
    reference: str
    members: tuple[Measurement, ...]
    hovers: tuple[str, ...]
    failing: tuple[str, ...] = ()  # the ids of those that lose the change, or fail on other inputs
    best: Measurement | None  # the team's choice, if it has one; or the smallest, if nothing is timed
    is_choice: bool = False
    speedup_of_precision: float | None = None  # of that one
    original: Measurement | None
    standing: str  # whether the best, or the candidate, is proven
    is_timed: bool = True

    @classmethod
    def of(cls, results: Results) -> "Front":
        history = results.history
        best = results.chosen or history.recommended
        precision = speedup_of_precision(results.summary.space, best) if best else None
        return cls(
            goal=results.goal,
            reference=results.reference,
            members=tuple(history.front),
            hovers=tuple(hover(results, variant) for variant in history.front),
            failing=tuple(variant.key for variant in history.front if _is_worse_than_its_error(history, variant)),
            best=best,
            is_choice=results.chosen is not None,
            speedup_of_precision=precision.value if precision else None,
            original=results.original,
            standing=_whether_proven(results),
            is_timed=results.is_timed,
        )


def _is_worse_than_its_error(history: History, variant: Measurement) -> bool:
    fails_elsewhere = history.holds(variant) and history.validated(variant) is False
    return fails_elsewhere or history.rule.loses_change(variant)


def _whether_proven(results: Results) -> str:
    history = results.history
    if results.choice and results.chosen:
        return proof.sentence(results.summary, results.chosen, results.choice.budget)
    if candidate := history.candidate:
        runs = f"The candidate runs at {wording.speedup(candidate.speedup)}."
        return f"{runs} {proof.sentence(results.summary, candidate)}"
    if not results.is_timed and history.smallest:
        return f"The figures are of its smallest variant. {proof.sentence(results.summary, history.smallest)}"
    if history.best:
        return proof.sentence(results.summary, history.best)
    return "No variant is within the budget."


class Entry(NamedTuple):
    """One campaign in a comparison, with the address of its page."""

    name: str
    address: str
    front: Front


def compared(entries: Sequence[Entry], by: Measure) -> Figure:
    """The campaigns have to share their metric, and to be timed unless they are compared by bytes."""
    axis = ErrorAxis(entries[0].front.goal, (variant.error for entry in entries for variant in entry.front.members))
    traces = [
        _trace(entry, axis, symbol, color, dash, by)
        for entry, symbol, color, dash in zip(entries, _SYMBOLS, cycle(_COLORS), cycle(_DASHES), strict=False)
    ]
    heights = {**_AXES[by], **GRID}
    if by == "speedup":
        heights |= value_axis(speedup for trace in traces for speedup in trace["y"])
    return {"data": traces, "layout": {**FRAME, "xaxis": axis.layout(), "yaxis": heights, "showlegend": True}}


def _height(variant: Measurement, by: Measure) -> float:
    if by == "bytes":
        return (variant.buffer_bytes or 0) / 2**20
    return 1e3 * (variant.seconds or 0) if by == "time" else variant.gain


def _trace(entry: Entry, axis: ErrorAxis, symbol: str, color: str, dash: str, by: Measure) -> Trace:
    members = entry.front.members

    def symbol_of(variant: Measurement) -> str:
        shape = "x" if variant.key in entry.front.failing else symbol
        return f"{shape}-open" if variant.emulated else shape

    trace: Trace = {
        "type": "scatter",
        "name": label(entry.name),
        "mode": "lines+markers",
        "cliponaxis": False,
        "x": [axis.position(variant.error) for variant in members],
        "y": [_height(variant, by) for variant in members],
        "customdata": [f"{entry.address}#variant={variant.key}" for variant in members],
        "hovertext": [f"<b>{label(entry.name)}</b><br>{text}" for text in entry.front.hovers],
        "hoverinfo": "text",
        "line": {"shape": "hv", "color": color, "dash": dash, "width": 1.5},
        "marker": {"size": 10, "symbol": [symbol_of(variant) for variant in members]},
    }
    if by == "speedup":
        trace["error_y"] = speedup_whiskers(members, color)
    return trace
