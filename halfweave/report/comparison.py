"""Several campaigns' fronts on one plot."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

from halfweave.campaign.quality import Goal
from halfweave.core.frozen import Frozen
from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results

from . import standing, wording
from .axes import AMBER, BLUE, FRAME, GREEN, GREY, GRID, RED, VIOLET, ErrorAxis, Figure, label
from .figures import hover, whiskers

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "hexagram", "pentagon", "star", "triangle-down")
MOST = len(_SYMBOLS)


class Front(Frozen):
    """What a comparison needs of a campaign."""

    goal: Goal
    reference: str
    members: tuple[Measurement, ...]
    hovers: tuple[str, ...]
    failing: tuple[str, ...] = ()  # the ids of those that lose the change, or fail on other inputs
    best: Measurement | None
    original: Measurement | None
    standing: str  # of the best, or of the candidate

    @classmethod
    def of(cls, results: Results) -> "Front":
        history = results.history

        def comparable(one: Measurement) -> Measurement:
            return one.model_copy(update={"seconds": results.comparable_seconds(one)})

        return cls(
            goal=results.goal,
            reference=results.reference,
            members=tuple(map(comparable, history.front)),
            hovers=tuple(hover(results, one) for one in history.front),
            failing=tuple(one.key for one in history.front if _is_worse_than_its_error(history, one)),
            best=history.best and comparable(history.best),
            original=results.original,
            standing=_standing(results),
        )


def _is_worse_than_its_error(history: History, variant: Measurement) -> bool:
    fails_elsewhere = history.holds(variant) and history.validated(variant) is False
    return fails_elsewhere or history.rule.loses_change(variant)


def _standing(results: Results) -> str:
    history = results.history
    if candidate := history.candidate:
        runs = f"The candidate runs at {wording.speedup(candidate.speedup)}."
        return f"{runs} {standing.sentence(results.summary, candidate)}"
    return standing.sentence(results.summary, history.best) if history.best else "No variant is within the budget."


class Entry(NamedTuple):
    name: str
    address: str
    front: Front


def compared(entries: Sequence[Entry], *, by_time: bool) -> Figure:
    """They have one metric."""
    axis = ErrorAxis(entries[0].front.goal, (one.error for entry in entries for one in entry.front.members))
    looks = zip(_SYMBOLS, cycle((BLUE, RED, GREEN, VIOLET, AMBER, GREY)), cycle(("solid", "dash", "dot")))
    traces: list[dict[str, Any]] = []
    for (name, address, front), (symbol, color, dash) in zip(entries, looks, strict=False):
        members = front.members
        symbols = [("x" if one.key in front.failing else symbol) + "-open" * one.emulated for one in members]
        traces.append(
            {
                "type": "scatter",
                "name": label(name),
                "mode": "lines+markers",
                "x": [axis.position(one.error) for one in members],
                "y": [1e3 * (one.seconds or 0) if by_time else one.gain for one in members],
                "customdata": [f"{address}#variant={one.key}" for one in members],
                "hovertext": [f"<b>{label(name)}</b><br>{text}" for text in front.hovers],
                "hoverinfo": "text",
                "line": {"shape": "hv", "color": color, "dash": dash, "width": 1.5},
                "marker": {"size": 10, "symbol": symbols},
                **({} if by_time else {"error_y": whiskers(members, color)}),
            }
        )
    times = {"title": {"text": "Time of a pass (ms)"}, "type": "log"}
    speedups = {"title": {"text": "Speedup over its own original"}, "rangemode": "tozero", "ticksuffix": "×"}
    heights = {**(times if by_time else speedups), **GRID}
    return {"data": traces, "layout": {**FRAME, "xaxis": axis.layout(), "yaxis": heights, "showlegend": True}}
