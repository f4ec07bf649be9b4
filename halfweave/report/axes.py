"""What all figures share: their colours, their frame, and the axis of errors."""

import html
import math
from collections.abc import Iterable
from typing import Any

from halfweave.campaign.quality import Goal

from . import wording

Figure = dict[str, Any]
Trace = dict[str, Any]

# Each shows on a light page and on a dark one.
BLUE, GREY, GREEN, VIOLET, RED, AMBER = "#3b7ddd", "#8190a3", "#149a60", "#8a68dc", "#db553c", "#b98412"
GRID = {"gridcolor": "rgba(128,140,155,0.18)", "zeroline": False, "automargin": True}
FRAME = {
    "hovermode": "closest",
    "legend": {"orientation": "h", "y": 1.0, "yanchor": "bottom"},
    "margin": {"l": 70, "r": 10, "t": 44, "b": 56},  # If the labels need more, Plotly draws it all again.
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
}
# The legend is at the bottom, since the budget's label is at the top.
FRONT_FRAME = FRAME | {
    "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"},
    "margin": {"l": 70, "r": 10, "t": 28, "b": 56},
}
_ROOM_ABOVE = 1.2  # times the largest value


def label(*lines: str) -> str:
    """These lines as one label. They are escaped, since Plotly reads tags and entities."""
    return "<br>".join(html.escape(line, quote=False) for line in lines if line)


def value_axis(values: Iterable[float]) -> dict[str, Any]:
    """From zero to above the largest. An interval that reaches further is cut off, or it would flatten the plot."""
    return {"range": [0, _ROOM_ABOVE * max(values, default=1)], **GRID}


def logarithmic_axis(values: Iterable[float]) -> dict[str, Any]:
    decades = [math.log10(value) for value in values if value > 0]
    margin = math.log10(_ROOM_ABOVE)
    ends = [min(decades, default=0) - margin, max(decades, default=0) + margin]
    powers = range(math.floor(ends[0]), math.ceil(ends[1]))
    ticks = [digit * 10.0**power for power in powers for digit in (1, 2, 5)]
    return {"type": "log", "range": ends, "tickvals": ticks, **GRID}


def decade_name(decade: int) -> str:
    return f"1e{decade}" if decade else "1"


class ErrorAxis:
    """A logarithmic axis with a tick for zero, left of all other errors. It is linear where higher is better."""

    def __init__(self, goal: Goal, errors: Iterable[float | None]) -> None:
        self._goal = goal
        self._values = [value for value in (*errors, goal.budget) if value is not None]
        decades = [math.log10(value) for value in self._values if value > 0] or [-3]
        # These limits leave room for the tick of zero, and for the margins, inside double's range.
        self._low = max(math.floor(min(decades)), -280)
        self._high = min(math.ceil(max(decades)), 290)
        self._step = max(math.ceil((self._high - self._low) / 7), 1)
        # Where an error of zero is drawn, if there is one.
        self.zero = 10.0 ** (self._low - self._step) if 0 in self._values and not goal.is_floor else None

    @property
    def span(self) -> tuple[int, int]:
        """Its ends: in decades, or in the metric's own unit if it is linear."""
        if self._goal.is_floor:
            return math.floor(min(self._values, default=0)), math.floor(max(self._values, default=0)) + 1
        return self._low, self._high

    def position(self, error: float | None) -> float | None:
        return self.zero if error == 0 and self.zero else error

    def layout(self) -> dict[str, Any]:
        title = wording.metric_title(self._goal.metric)
        if self._goal.is_floor:
            return {"title": {"text": f"{title}, better to the left"}, "autorange": "reversed", **GRID}
        ticks = {decade: decade_name(decade) for decade in range(self._low, self._high + 1, self._step)}
        if self.zero is not None:
            ticks[self._low - self._step] = "0"
        margin = 0.3 * self._step
        return {
            "title": {"text": f"Error: {title}", "standoff": 6},
            "type": "log",
            "range": [min(ticks) - margin, self._high + margin],
            "tickvals": [10.0**decade for decade in ticks],
            "ticktext": list(ticks.values()),
            **GRID,
        }
