"""The engine's one loop: the scheduler asks, a runner measures, and the answers join the history."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from pkgutil import resolve_name
from typing import Protocol

from halfweave.campaign.strategies import STRATEGIES
from halfweave.core.errors import RunError
from halfweave.core.ranges import Fit
from halfweave.measure.timing import Interval
from halfweave.problem.summary import Setup, progress
from halfweave.results.history import History
from halfweave.results.measurement import Check, Comparison, Evaluation, Measurement, Ranges
from halfweave.results.requests import (
    ALONE,
    CheckRequest,
    CompareRequest,
    FitRequest,
    MeasureRequest,
    Outcome,
    Peers,
    RangeRequest,
    Request,
    Stopped,
)

from .samplers.sampler import Sampler
from .scheduler import Scheduler

_MARGIN = 0.98  # leaves time to start and to report

Reserve = Callable[[Sequence[str]], Set[str]]  # gives those of these variants' ids that no other worker got first


def _grant_all(ids: Sequence[str]) -> Set[str]:
    return set(ids)


class SearchRunner(Protocol):
    """What a search needs of a runner. Each method leaves out the variants that it has no time for."""

    def measure(self, request: MeasureRequest, seconds: float) -> list[Outcome]: ...

    def check(self, request: CheckRequest, seconds: float) -> dict[str, Evaluation]: ...

    def compare(self, request: CompareRequest, seconds: float) -> dict[str, Interval | None]: ...

    def profile_ranges(self, seconds: float, *, on_part: bool) -> Ranges: ...

    def fit(self, seconds: float) -> Fit: ...


class Search:
    """Iterating does the work, a batch at a time. One may stop after any, and go on later from the history."""

    def __init__(
        self, setup: Setup, measurements: Iterable[Measurement], runner: SearchRunner, elapsed: Callable[[], float]
    ) -> None:
        """`elapsed` tells the working time that the campaign has used so far."""
        self.history = History(setup.summary, measurements)
        self.stopped: Stopped | None = None
        self._summary = setup.summary
        self._runner = runner
        self._elapsed = elapsed
        self._device = setup.device
        self._scheduler = self._new_scheduler()

    def _new_scheduler(self) -> Scheduler:
        setup = Setup(summary=self.history.summary, device=self._device)
        sampler: Sampler = resolve_name(STRATEGIES[setup.summary.search.strategy])(setup)
        return Scheduler(setup, sampler)

    @property
    def progress(self) -> float:
        return progress(len(self.history.latest), self._summary.space.count, self._elapsed(), self._summary.time_limit)

    def __iter__(self) -> Iterator[list[Outcome]]:
        while self.stopped is None:
            if outcomes := self.step():
                yield outcomes

    def step(self, peers: Peers = ALONE, reserve: Reserve = _grant_all) -> list[Outcome] | None:
        """One batch. None if it has stopped, or has to wait for the variants that other workers have taken."""
        before = self._elapsed()
        seconds_left = _MARGIN * self._summary.time_limit - before
        request, seconds, self.stopped = self._scheduler.propose(self.history, seconds_left, peers)
        if request is None:
            return None
        request = self._reserved(request, reserve)
        if request is None:
            return []
        outcomes = self._run(request, seconds - (self._elapsed() - before))
        self.learn(outcome.measurement for outcome in outcomes)
        return outcomes

    def learn(self, measurements: Iterable[Measurement]) -> None:
        space = self.history.summary.space
        self.history = self.history.plus(measurements)
        if self.history.summary.space is not space:  # it has got the ranges for fitted formats
            self._scheduler = self._new_scheduler()

    def _reserved(self, request: Request, reserve: Reserve) -> Request | None:
        """The request without the variants that another worker got first, or None if that leaves nothing."""
        if isinstance(request, RangeRequest | FitRequest):
            return request if reserve([self.history.original_id]) else None
        granted = reserve([variant.key for variant in request.variants])
        if not granted:
            return None
        variants = tuple(variant for variant in request.variants if variant.key in granted)
        return request.model_copy(update={"variants": variants})

    def _run(self, request: Request, seconds: float) -> list[Outcome]:
        match request:
            case MeasureRequest():
                outcomes = self._runner.measure(request, seconds)
                return [Outcome(self._merged(timed), export) for timed, export in outcomes]
            case CheckRequest():
                return self._check(request, seconds)
            case CompareRequest():
                return self._compare(request, seconds)
            case RangeRequest():
                return self._profile_ranges(request, seconds)
            case FitRequest():
                return [self._updated(self.history.original_id, fit=self._runner.fit(seconds))]

    def _profile_ranges(self, request: RangeRequest, seconds: float) -> list[Outcome]:
        original = self.history.latest[self.history.original_id]
        ranges = self._runner.profile_ranges(seconds, on_part=request.on_part)
        if ranges.problem and original.ranges and original.ranges.of_sites:  # those from a part still hold
            ranges = original.ranges.model_copy(update={"ran_out": True})
        return [self._updated(original.key, ranges=ranges)]

    def _check(self, request: CheckRequest, seconds: float) -> list[Outcome]:
        assert request.case is not None
        case = self._summary.cases[request.case].fingerprint
        outcomes = []
        for key, evaluation in self._runner.check(request, seconds).items():
            check = Check(case=case, **dict(evaluation))
            earlier = self.history.latest[key]
            reused = earlier.reused and key == self.history.original_id  # a variant's new check is progress
            outcomes.append(self._updated(key, checks=(*earlier.checks, check), reused=reused))
        return outcomes

    def _compare(self, request: CompareRequest, seconds: float) -> list[Outcome]:
        outcomes = []
        for key, speedup in self._runner.compare(request, seconds).items():
            comparison = Comparison(rival=request.rival.key, number=request.number, speedup=speedup)
            outcomes.append(self._updated(key, comparisons=(*self.history.latest[key].comparisons, comparison)))
        return outcomes

    def _updated(self, key: str, **fields: object) -> Outcome:
        return Outcome(self.history.latest[key].model_copy(update=fields))

    def _merged(self, timed: Measurement) -> Measurement:
        """A new timing leaves all else that is known of the variant."""
        if timed.key == self.history.original_id and timed.status not in ("ok", "nonfinite"):
            raise RunError(f"the original does not run: {timed.message}", self._summary.sources[0])
        confirmations = int(timed.confirmed)
        earlier = self.history.latest.get(timed.key)
        if earlier is None:
            return timed.model_copy(update={"confirmations": confirmations})
        kept = {
            "checks": earlier.checks,
            "comparisons": earlier.comparisons,
            "ranges": earlier.ranges,
            "fit": earlier.fit,
        }
        more = {
            "confirmations": earlier.confirmations + confirmations,
            "first_errors": earlier.first_errors or timed.first_errors,
            "reused": earlier.reused and not earlier.is_screened,
        }
        return timed.model_copy(update={**kept, **more})
