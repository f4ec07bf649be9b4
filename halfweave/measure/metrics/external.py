"""Errors that Halfweave stores and compares, but does not compute from an output."""

from .differences import Differences
from .metric import Metric


class External(Metric):
    """A user's function, or the largest share of several outputs' budgets. Lower is better."""

    def __init__(self, name: str, title: str) -> None:
        self.name = name
        self.title = title

    def compute(self, differences: Differences) -> float:
        raise TypeError(f"'{self.name}' is not a built-in metric")
