"""Time variants in heats: a few at a time, in rounds that they share with the original."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from halfweave.campaign.quality import Goal
from halfweave.measure import timing
from halfweave.measure.operating import OperatingPoint
from halfweave.measure.work import Work
from halfweave.results.measurement import Evaluation
from halfweave.results.requests import Timed

from .busy import BusyWatch
from .energies import Energies
from .execution import Executable
from .transfers import Transfers

_HEAT = 8  # variants; with more, the original's time in a round would say less about the moment of each
_LONGEST_ROUND = 0.5  # seconds, for the same reason
_HOPELESS = 0.9  # even its best time gives less than this share of the speedup that the front has at its error
_SHARE_OF_TIME = 0.6
_SHARE_FOR_WAITING = 0.4  # of that, on top
# Seconds to wait for a busy device: for a figure that will be reported, and otherwise or if waiting has not helped.
_PATIENCE, _LITTLE_PATIENCE = 4.0, 0.3


class Entrant(NamedTuple):
    key: str
    executable: Executable  # it has run once, so it is warm
    result: Evaluation
    work: Work | None = None
    # The same before each kind of extra, to tell what those give.
    before: Mapping[str, Executable] = {}
    does_all_work: bool = True  # If not, the original's counts only serve an estimate of energy, on the safe side.


class Stopwatch:
    def __init__(
        self,
        original: Executable,
        original_key: str,
        goal: Goal,
        energies: Energies,
        operating_point: Callable[[], OperatingPoint],
        watch: BusyWatch,
    ) -> None:
        self._watch = watch
        self._operating_point = operating_point
        self._original = original
        self._original_key = original_key
        self._goal = goal
        self._energies = energies
        self._transfers = Transfers()

    def least_seconds(self, entrants: Sequence[Entrant]) -> float:
        """That timing these and one more takes, with a margin."""
        passes = [one.executable.pass_seconds * (1 + len(one.before)) for one in entrants]
        return timing.FEWEST_PAIRS * (sum(passes) + max(passes) + self._original.pass_seconds) / _SHARE_OF_TIME

    def figures(
        self, entrants: Sequence[Entrant], request: Timed, tuned: Executable | None, give_up: float
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each entrant's measurement, but for what it is. `tuned` is a second baseline."""
        front, paired = list(request.front), []
        for one in entrants:
            if one.key == self._original_key and not request.against_itself:
                yield one.key, self._finished(one, self._alone(), request, give_up)
            else:
                paired.append(one)
        baselines = [self._original, *([tuned] if tuned else [])]
        heats = self._heats(paired, baselines)
        for number, heat in enumerate(heats):
            seconds = _SHARE_OF_TIME * (give_up - time.monotonic()) / (len(heats) - number)
            thorough = request.against_itself or request.thorough
            times, busy = self._timed(heat, baselines, None if request.confirm else front, seconds, thorough=thorough)
            point = self._operating_point().model_dump()  # before an idle device lowers its clocks
            of_stages = iter(times[len(baselines) + len(heat) :])
            for one, own in zip(heat, times[len(baselines) :], strict=False):
                speedup = timing.speedup_of(times[0], own)
                figures = {
                    "seconds": statistics.median(own),
                    "original_seconds": statistics.median(times[0][: len(own)]),
                    "speedup": speedup.model_dump(),
                    "pairs": len(own),
                    "busy": busy,
                    "operating_point": point,
                    "samples": _short(own),
                    "original_samples": _short(times[0][: len(own)]),
                }
                if one.before:
                    chain = pairwise([times[0], *(next(of_stages) for _ in one.before), own])
                    figures["speedup_from"] = {
                        name: timing.speedup_of(*pair).model_dump()
                        for name, pair in zip(("formats", *one.before), chain, strict=True)
                    }
                if rival := request.tuned_original:
                    over = timing.EQUAL if one.key == rival.key else timing.speedup_of(times[len(baselines) - 1], own)
                    figures |= {"tuned_original": rival.key, "speedup_over_tuned": over.model_dump()}
                front.append((self._loss(one), speedup.low))
                yield one.key, self._finished(one, figures, request, give_up)

    def _heats(self, entrants: Sequence[Entrant], baselines: Sequence[Executable]) -> list[list[Entrant]]:
        """The most accurate first: their speedups tell which of the others are hopeless."""
        heats: list[list[Entrant]] = []
        size = -(-len(entrants) // max(-(-len(entrants) // _HEAT), 1))
        for one in sorted(entrants, key=self._loss):
            members = [other.executable for other in heats[-1]] if heats else []
            if (
                0 < len(members) < size
                and (len(members) < 3 or sum(member.pass_seconds for member in members) < _LONGEST_ROUND)
                and one.executable.buffers.fits_beside([other.buffers for other in (*baselines, *members)])
            ):
                heats[-1].append(one)
            else:
                heats.append([one])
        return heats

    def _timed(
        self,
        heat: Sequence[Entrant],
        baselines: Sequence[Executable],
        front: Sequence[tuple[float, float]] | None,
        seconds: float,
        *,
        thorough: bool,
    ) -> tuple[timing.Times, bool]:
        """With no `front`, it is a confirmation. Also tells whether the device stayed busy."""

        def hopeless(times: timing.Times) -> list[int]:
            ratios = [[a / b for a, b in zip(times[0], own, strict=True)] for own in times[len(baselines) :]]
            points = [*(front or ()), *((self._loss(one), min(own)) for one, own in zip(heat, ratios, strict=True))]
            return [
                position
                for position, (one, own) in enumerate(zip(heat, ratios, strict=True), len(baselines))
                if max(own) < _HOPELESS * max(gain for loss, gain in points if loss <= self._loss(one))
            ]

        runners = [
            *baselines,
            *(one.executable for one in heat),
            *(stage for one in heat for stage in one.before.values()),
        ]
        # The compiler has had the caches since these last ran.
        for runner in runners if front is None else baselines:
            runner.run()
        effort = timing.FIRST_LOOK if front is not None else timing.THOROUGH if thorough else timing.CONFIRMATION
        each = sum(runner.pass_seconds for runner in runners) / len(heat)
        rounds = effort.rounds(each, seconds / len(heat))
        is_patient = thorough or (front is None and not self._watch.has_given_up)
        batch = self._watch.batch(_PATIENCE if is_patient else _LITTLE_PATIENCE, _SHARE_FOR_WAITING * seconds)
        runs = [batch.steady(runner.run, is_original=runner is self._original) for runner in runners]
        times = timing.time_rounds(runs, rounds, None if front is None else hopeless)
        return times, batch.was_busy(times[0])

    def against_rival(
        self, rival: Executable, variants: Mapping[str, Executable], give_up: float
    ) -> Iterator[tuple[str, timing.Interval | None]]:
        """Each one's speedup over the rival, or None if the device stayed busy."""
        heats: list[dict[str, Executable]] = []
        for key, variant in variants.items():
            beside = [other.buffers for other in (rival, *heats[-1].values())] if heats else []
            if not (beside and len(beside) <= _HEAT and variant.buffers.fits_beside(beside)):
                heats.append({})
            heats[-1][key] = variant
        for number, heat in enumerate(heats):
            for runner in (rival, *heat.values()):
                runner.run()
            seconds = _SHARE_OF_TIME * (give_up - time.monotonic()) / (len(heats) - number)
            patience = _LITTLE_PATIENCE if self._watch.has_given_up else _PATIENCE
            batch = self._watch.batch(patience, _SHARE_FOR_WAITING * seconds)
            runs = [batch.steady(variant.run) for variant in heat.values()]
            rounds = timing.WITH_RIVAL.rounds(rival.pass_seconds, seconds / (1 + len(heat)))
            speedups, of_rival = timing.against_rival(batch.steady(rival.run), runs, rounds, time.monotonic() + seconds)
            busy = batch.was_busy(of_rival)
            yield from ((key, None if busy else speedup) for key, speedup in zip(heat, speedups, strict=True))

    def _alone(self) -> dict[str, Any]:
        """The original needs no ratio, and the variants' rounds will tell its time better."""
        count = min(max(int(0.02 / self._original.pass_seconds), 1), timing.FEWEST_PAIRS)
        seconds = statistics.median(self._original.run() for _ in range(count))
        return {
            "seconds": seconds,
            "speedup": timing.EQUAL.model_dump(),
            "operating_point": self._operating_point().model_dump(),
        }

    def _loss(self, one: Entrant) -> float:
        return self._goal.loss(one.result.error or 0)

    def _finished(self, one: Entrant, figures: dict[str, Any], request: Timed, give_up: float) -> dict[str, Any]:
        one.executable.channel.working("measuring the variant's energy and transfers")
        hopeless = figures.get("pairs") == timing.EARLY_PAIRS
        is_original = one.key == self._original_key and not request.against_itself
        energy = self._energies.estimated(
            one.work, figures.get("original_seconds") or figures["seconds"], figures["speedup"]["value"]
        )
        if not (energy or hopeless):
            own = None if is_original else one.executable
            energy = self._energies.measured(own, self._original, give_up, thorough=request.confirm)
        return {
            **one.result.model_dump(),
            **figures,
            "energy": energy and energy.model_dump(),
            "work": one.work.model_dump() if one.work and one.does_all_work else None,
            "confirmed": request.confirm,
            "launches": dict(one.executable.launches),
            "buffer_bytes": one.executable.buffer_bytes,
            "transfer": self._transfers.of(one.executable).model_dump() if request.confirm else None,
        }


def _short(seconds: Sequence[float]) -> list[float]:
    """Devices count nanoseconds, so no digit of theirs is lost."""
    return [round(one, 9) for one in seconds]
