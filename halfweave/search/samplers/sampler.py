"""The interface of a sampler, which picks the variants that a search measures.

A new strategy is a subclass in a file of its own, and a line in `campaign/strategies.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from halfweave.core.variants import Variant
from halfweave.problem.summary import Setup
from halfweave.results.history import History
from halfweave.results.measurement import Measurement


class Sampler(ABC):
    """The history is a search's only state. A sampler may cache what it derives from it, and nothing else."""

    uses_ranges = False  # so the original's are found before it is asked

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.space = setup.summary.space
        self.seed = setup.summary.search.seed

    @abstractmethod
    def sample(self, history: History, count: int) -> Sequence[Variant]:
        """Variants of the space that are not in the history, the most wanted first, or none if it has finished.

        The first `count` are measured. The original is always in the history.
        """

    def sites_to_fit(self, history: History) -> Sequence[str]:
        """Sites that it would try in fitted formats beside their choices, if their ranges were known."""
        return ()

    def additions(self, history: History, leader: Measurement) -> Iterable[Variant]:
        """The leader with one more change, whose gain may be too small to show unless both run in the same rounds."""
        return ()

    def checks_wanted(self, history: History) -> Sequence[Measurement]:
        """Variants whose errors on the other inputs would help it to pick."""
        return ()


def unmeasured(variants: Iterable[Variant], history: History, count: int) -> list[Variant]:
    """The first `count` of the variants that are new and that the space allows, each once."""
    found: dict[str, Variant] = {}
    for variant in variants:
        if variant not in history and history.summary.space.allows(variant):
            found[variant.key] = variant
            if len(found) == count:
                break
    return list(found.values())
