"""The engine's one loop: a strategy asks, a runner measures, and the answers join the history."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

from ..errors import RunError
from ..results import History, Measurement, Setup, Stopped
from .auto import Auto
from .exhaustive import Exhaustive
from .strategy import Request, Strategy

STRATEGIES: dict[str, type[Strategy]] = {"auto": Auto, "exhaustive": Exhaustive}
_MARGIN = 0.98  # leaves time to start and to report


class Outcome(NamedTuple):
    measurement: Measurement
    sources: dict[str, bytes]  # the text that was measured, by source file


class Measurer(Protocol):
    def measure(self, request: Request) -> Outcome | None:
        """None if the request's time ran out first."""


class Search:
    """Iterating does the work. One may stop at any point, and go on later from the history."""

    def __init__(
        self, setup: Setup, measurements: Iterable[Measurement], runner: Measurer, worked: Callable[[], float]
    ) -> None:
        """`worked` tells the working time that the campaign has used so far."""
        self.history = History(setup.outline.space, setup.outline.quality.goal, measurements)
        self.stopped: Stopped | None = None
        self._outline = setup.outline
        self._runner = runner
        self._worked = worked
        self._strategy = STRATEGIES[setup.outline.search.strategy](native_half=bool(setup.device.native_half))

    @property
    def progress(self) -> float:
        return self._outline.progress(len(self.history.latest), self._worked())

    def __iter__(self) -> Iterator[Outcome]:
        space, settings = self._outline.space, self._outline.search
        while self.stopped is None:
            requests, self.stopped = self._strategy.propose(
                space, self.history, _MARGIN * settings.ceiling - self._worked(), settings.seed
            )
            for outcome in filter(None, map(self._runner.measure, requests)):
                measurement = outcome.measurement
                if measurement.key == self.history.original_id and measurement.status in (
                    "crashed",
                    "timed_out",
                    "build_failed",
                ):
                    raise RunError(f"the original does not run: {measurement.message}", self._outline.sources[0])
                self.history = self.history.plus(measurement)
                yield outcome
