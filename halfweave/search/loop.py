"""The engine's one loop: a strategy asks, a runner measures, and the answers join the history."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from pkgutil import resolve_name
from typing import Protocol

from halfweave.campaign.strategies import STRATEGIES
from halfweave.core.errors import RunError
from halfweave.measure.timing import Interval
from halfweave.problem.summary import Setup, progress
from halfweave.results.history import History
from halfweave.results.measurement import Check, Comparison, Evaluation, Measurement, Ranges
from halfweave.results.requests import ALONE, Checked, Compared, Outcome, Peers, Request, Stopped, Timed, Traced

from .strategy import Strategy

_MARGIN = 0.98  # leaves time to start and to report

Reserve = Callable[[Sequence[str]], Set[str]]  # gives those of these variants' ids that no other worker got first


class Measurer(Protocol):
    """Each leaves out what it has no time for."""

    def measure(self, request: Timed, seconds: float) -> list[Outcome]: ...

    def check(self, request: Checked, seconds: float) -> dict[str, Evaluation]: ...

    def compare(self, request: Compared, seconds: float) -> dict[str, Interval | None]: ...

    def trace(self, seconds: float) -> Ranges: ...


class Search:
    """Iterating does the work, a batch at a time. One may stop after any, and go on later from the history."""

    def __init__(
        self, setup: Setup, measurements: Iterable[Measurement], runner: Measurer, worked: Callable[[], float]
    ) -> None:
        """`worked` tells the working time that the campaign has used so far."""
        self.history = History(setup.summary, measurements)
        self.stopped: Stopped | None = None
        self._summary = setup.summary
        self._runner = runner
        self._worked = worked
        self._strategy: Strategy = resolve_name(STRATEGIES[setup.summary.search.strategy])(setup)

    @property
    def progress(self) -> float:
        return progress(
            len(self.history.latest), self._summary.space.count, self._worked(), self._summary.search.ceiling
        )

    def __iter__(self) -> Iterator[list[Outcome]]:
        while self.stopped is None:
            if outcomes := self.step():
                yield outcomes

    def step(self, peers: Peers = ALONE, reserve: Reserve = frozenset) -> list[Outcome] | None:
        """One batch. None if it has stopped, or has to wait for the variants that other workers have taken."""
        space, settings, before = self._summary.space, self._summary.search, self._worked()
        request, seconds, self.stopped = self._strategy.propose(
            space, self.history, _MARGIN * settings.ceiling - before, settings.seed, peers
        )
        if request is None:
            return None
        variants = (space.original,) if isinstance(request, Traced) else request.variants
        if not (granted := reserve([variant.key for variant in variants])):
            return []
        if not isinstance(request, Traced):
            request = request.model_copy(update={"variants": tuple(one for one in variants if one.key in granted)})
        outcomes = self._outcomes(request, seconds - (self._worked() - before))
        self.learn(measurement for measurement, _ in outcomes)
        return outcomes

    def learn(self, measurements: Iterable[Measurement]) -> None:
        self.history = self.history.plus(measurements)

    def _outcomes(self, request: Request, seconds: float) -> list[Outcome]:
        latest = self.history.latest
        if isinstance(request, Timed):
            return [Outcome(self._merged(one), export) for one, export in self._runner.measure(request, seconds)]
        if isinstance(request, Checked):
            assert request.case is not None
            case = self._summary.cases[request.case].fingerprint
            checks = {key: Check(case=case, **dict(one)) for key, one in self._runner.check(request, seconds).items()}
            return [
                Outcome(latest[key].model_copy(update={"checks": (*latest[key].checks, check)}))
                for key, check in checks.items()
            ]
        if isinstance(request, Compared):
            outcomes = []
            for key, speedup in self._runner.compare(request, seconds).items():
                comparison = Comparison(rival=request.rival.key, number=request.number, speedup=speedup)
                comparisons = (*latest[key].comparisons, comparison)
                outcomes.append(Outcome(latest[key].model_copy(update={"comparisons": comparisons})))
            return outcomes
        ranges = self._runner.trace(seconds)
        return [Outcome(latest[self.history.original_id].model_copy(update={"ranges": ranges}))]

    def _merged(self, timed: Measurement) -> Measurement:
        """A new timing leaves all else that is known of the variant."""
        if timed.key == self.history.original_id and timed.status not in ("ok", "nonfinite"):
            raise RunError(f"the original does not run: {timed.message}", self._summary.sources[0])
        if (earlier := self.history.latest.get(timed.key)) is None:
            return timed.model_copy(update={"confirmations": int(timed.confirmed)})
        kept = {"checks": earlier.checks, "comparisons": earlier.comparisons, "ranges": earlier.ranges}
        return timed.model_copy(update={**kept, "confirmations": earlier.confirmations + timed.confirmed})
