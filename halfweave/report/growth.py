"""How a variant's error grows along the pass, in words and as a figure."""

import math

from halfweave.campaign.quality import Goal
from halfweave.measure.passes import ErrorSoFar
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results

from . import wording
from .axes import BLUE, FRAME, GREY, GRID, Figure, Trace

_GROWING = 0.15  # the exponent of the launches, from which it is: 11% for twice as many
_SPEEDING_UP = 1.3  # times the exponent before, and above 1
_FAR_OFF = 1000  # times the pass


def is_still_growing(results: Results, variant: Measurement) -> bool:
    """Whether its error rises up to the end of the pass."""
    points = variant.growth
    return len(points) > 1 and _exponent(results.goal, points[-2], points[-1]) >= _GROWING


def sentence(results: Results, variant: Measurement, *, with_budget: bool = True) -> str | None:
    points, goal = variant.growth, results.goal
    if len(points) < 2 or not goal.loss(points[-1].error) or variant.key == results.history.original_id:
        return None
    earlier = ", ".join(f"{wording.figure(point.error)} after {wording.count(point.launches)}" for point in points[:-1])
    last = points[-1]
    against = " against the original" if results.summary.quality.reference_file else ""
    course = (
        f"Its {wording.metric_title(goal.metric)}{against} is {earlier},"
        f" and {wording.figure(last.error)} after all {wording.count(last.launches)} launches."
    )
    exponent = _exponent(goal, points[-2], last)
    losses = [goal.loss(point.error) for point in points]
    if exponent >= _GROWING and max(losses) > losses[-1]:
        return f"{course} The error falls and rises again, so a run of another length may have more."
    if exponent < _GROWING:
        return f"{course} The error has stopped growing by then."
    if exponent == math.inf:
        return f"{course} The error only appears towards the end, so check a longer run before you rely on one."
    is_speeding_up = len(points) > 2 and exponent > _SPEEDING_UP * max(_exponent(goal, points[-3], points[-2]), 1)
    rate = "growing faster and faster" if is_speeding_up else "still growing"
    outlook = _outlook(results, variant, exponent) if with_budget else None
    outlook = outlook or f"a run twice as long would have {wording.times(2 ** min(exponent, 100))} the error"
    return f"{course} The error is {rate}. Extrapolated at its last rate, {outlook}."


def _exponent(goal: Goal, before: ErrorSoFar, after: ErrorSoFar) -> float:
    first, second = goal.loss(before.error), goal.loss(after.error)
    if not (first and second):
        return math.inf if second else 0
    return math.log(second / first) / math.log(after.launches / before.launches)


def _outlook(results: Results, variant: Measurement, exponent: float) -> str | None:
    goal, worst = results.goal, results.history.worst_error(variant)
    if goal.budget is None or worst is None or not goal.met_by(worst) or not goal.loss(worst):
        return None
    decades = math.log10(goal.loss(goal.budget) / goal.loss(worst)) / exponent
    if decades > math.log10(_FAR_OFF):
        return f"it would stay within the budget in a run {_FAR_OFF:,} times as long"
    times = float(f"{10**decades:.2g}")
    return f"it would miss the budget in a run about {wording.times(times)} as long"


def figure(results: Results, variant: Measurement) -> Figure | None:
    points, goal = variant.growth, results.goal
    if len(points) < 2 or not any(goal.loss(point.error) for point in points):
        return None
    launches = [point.launches for point in points]
    traces: list[Trace] = [
        {
            "type": "scatter",
            "name": "this variant",
            "mode": "lines+markers",
            "x": launches,
            "y": [point.error for point in points],
            "line": {"color": BLUE},
            "hovertemplate": "%{y:.3g} after %{x:,} launches<extra></extra>",
        }
    ]
    if goal.budget:
        line = {"color": GREY, "dash": "dash", "width": 1.5}
        ends = {"x": [launches[0], launches[-1]], "y": [goal.budget] * 2}
        name = "the campaign's budget" if goal == results.summary.quality.goal else "your budget"
        traces.append({"type": "scatter", "name": name, "mode": "lines", "line": line, **ends})
    is_logarithmic = not goal.is_floor and all(point.error for point in points)
    errors = {"type": "log", "exponentformat": "e", "minorloglabels": "complete"} if is_logarithmic else {}
    return {
        "data": traces,
        "layout": {
            **FRAME,
            "xaxis": {"title": {"text": "Launches"}, "type": "log", "tickvals": launches, **GRID},
            "yaxis": {"title": {"text": wording.metric_title(goal.metric)}, **errors, **GRID},
        },
    }
