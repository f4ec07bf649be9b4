"""Time variants a few at a time, in rounds that they share with the original, and make their measurements."""

import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial

from halfweave.measure import timing
from halfweave.results.measurement import Measurement
from halfweave.results.requests import MeasureRequest
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.workload import Workload
from halfweave.runner.child.parts.choice import Parts
from halfweave.transforms.parameters import stored_choices
from halfweave.transforms.registry import CHANGING_CONTROL_FLOW

from .busy import BusyWatch, Run, WatchedBatch
from .candidates import Candidate, Timed, batches_with_rival, timing_batches
from .energies import Energies
from .long_passes import time_whole_passes
from .samples import Times, median_by_kernel, paired_measurement, scaled_to
from .short_passes import sample_seconds, sampler
from .throttling import ThrottleWatch
from .transfers import Transfers

_HOPELESS = 0.9  # even its best time gives less than this share of the speedup that the front has at its error
_SHARE_OF_TIME = 0.6  # that is left, which goes into timing
_SHARE_FOR_WAITING = 0.4  # of that, on top
# Seconds to wait for a busy device: for a figure that will be reported, and otherwise or if waiting has not helped.
_PATIENCE, _LITTLE_PATIENCE = 4.0, 0.3
_RIVAL_ON_STRETCH = 3.0  # seconds for a batch, after which no more rounds are added
_SECONDS_ALONE = 0.02  # for timing the original by itself

Front = Sequence[tuple[float, float]]  # losses and speedups


class Stopwatch:
    """Times variants in rounds with the original, or with a rival, and turns the times into measurements."""

    def __init__(self, workload: Workload, parts: Parts, energies: Energies) -> None:
        self._device = workload.device
        self._parts = parts
        self._whole_original = workload.original
        self._original_key = workload.space.original.key
        self._goal = workload.plan.campaign.quality.goal
        self._energies = energies
        self._timer_step = self._device.context.timer_step
        throttle = ThrottleWatch(self._device.core_mhz, self._device.context.hardware.nominal_mhz)
        self._watch = BusyWatch(is_cpu=self._device.is_cpu, is_throttled=throttle.is_throttled)
        self._transfers = Transfers()

    @cached_property
    def _original(self) -> Timed:
        return self._parts.stretch(self._whole_original) or self._whole_original

    def least_seconds(self, candidates: Sequence[Candidate]) -> float:
        """How long it takes to time these and one more, with a margin."""
        samples = [self._sample_seconds(candidate.timed) * (1 + len(candidate.stages)) for candidate in candidates]
        round_seconds = sum(samples) + max(samples) + self._sample_seconds(self._original)
        return timing.FEWEST_PAIRS * round_seconds / _SHARE_OF_TIME

    def measurements(
        self,
        candidates: Sequence[Candidate],
        request: MeasureRequest,
        tuned_original: Executable | None,
        deadline: float,
    ) -> Iterator[Measurement]:
        """`tuned_original` is a second baseline."""
        paired = []
        for candidate in candidates:
            if self._is_timed_alone(candidate, request):
                yield self._completed(self._time_alone(candidate), candidate, request, deadline)
            else:
                paired.append(candidate)
        baselines = [self._original]
        if tuned_original:
            baselines.append(self._parts.stretch(tuned_original) or tuned_original)
        front = list(request.front)
        # The most accurate go first, since their speedups tell which of the others are hopeless.
        batches = timing_batches(sorted(paired, key=self._loss), baselines)
        for number, batch in enumerate(batches):
            seconds = _seconds_for_next(len(batches) - number, deadline)
            if request.confirm and self._parts.for_timing:
                all_times = self._time_whole_passes(batch, tuned_original, request, seconds)
                has_stages = any(candidate.stages for candidate in batch)
                with_stages = self._time_batch(batch, baselines, request, front, seconds) if has_stages else all_times
            else:
                all_times = with_stages = self._time_batch(batch, baselines, request, front, seconds)
            point = self._device.operating_point()  # before an idle device lowers its clocks
            for candidate, times, of_stages in zip(batch, all_times, with_stages, strict=True):
                measurement = paired_measurement(candidate, times, of_stages, point, request)
                assert measurement.speedup is not None
                front.append((self._loss(candidate), measurement.speedup.low))
                yield self._completed(measurement, candidate, request, deadline)

    def against_rival(
        self, rival: Timed, executables: Mapping[str, Timed], deadline: float
    ) -> Iterator[tuple[str, timing.Interval | None]]:
        """Each one's speedup over the rival, or None if the device stayed busy."""
        batches = batches_with_rival(executables, rival)
        for number, batch in enumerate(batches):
            for executable in (rival, *batch.values()):
                executable.run()
            seconds = _seconds_for_next(len(batches) - number, deadline)
            patience = _LITTLE_PATIENCE if self._watch.has_given_up else _PATIENCE
            watched = self._watch.batch(patience, _SHARE_FOR_WAITING * seconds)
            runs = [watched.steady(self._sampler(executable)) for executable in batch.values()]
            rounds = timing.WITH_RIVAL.rounds(self._sample_seconds(rival), seconds / (1 + len(batch)))
            own_deadline = time.monotonic() + (min(seconds, _RIVAL_ON_STRETCH) if self._parts.for_timing else seconds)
            speedups, rival_times = timing.against_rival(
                watched.steady(self._sampler(rival)), runs, rounds, own_deadline
            )
            busy = watched.was_busy(rival_times)
            for key, speedup in zip(batch, speedups, strict=True):
                yield key, None if busy else speedup

    def _sampler(self, timed: Timed) -> Run:
        return sampler(timed, self._timer_step)

    def _sample_seconds(self, timed: Timed) -> float:
        return sample_seconds(timed, self._timer_step)

    def _is_timed_alone(self, candidate: Candidate, request: MeasureRequest) -> bool:
        return candidate.variant.key == self._original_key and not request.against_itself

    def _time_alone(self, original: Candidate) -> Measurement:
        """The original needs no ratio, and the variants' rounds will tell its time better."""
        whole = self._whole_original
        records = [self._parts.whole]
        if self._parts.for_timing is None:
            records = []
            for _ in range(min(max(int(_SECONDS_ALONE / whole.pass_seconds), 1), timing.FEWEST_PAIRS)):
                whole.run()
                records.append(whole.record)
        seconds = statistics.median(record.device_seconds for record in records)
        by_kernel = median_by_kernel([record.by_kernel(record.seconds) for record in records])
        return Measurement(
            **dict(original.variant),
            **dict(original.result),
            seconds=seconds,
            kernel_seconds=scaled_to(by_kernel, seconds),
            speedup=timing.EQUAL,
            operating_point=self._device.operating_point(),
        )

    def _time_batch(
        self,
        batch: Sequence[Candidate],
        baselines: Sequence[Timed],
        request: MeasureRequest,
        front: Front,
        seconds: float,
    ) -> list[Times]:
        stages = [stage for candidate in batch for stage in candidate.stages.values()]
        members = [*baselines, *(candidate.timed for candidate in batch), *stages]
        # The compiler has had the caches since these last ran.
        for member in members if request.confirm else baselines:
            member.run()

        if request.confirm:
            effort = timing.THOROUGH if _is_thorough(request) else timing.CONFIRMATION
            hopeless = None
        else:
            effort = timing.FIRST_TIMING
            hopeless = partial(self._hopeless, batch, len(baselines), front)
        round_seconds = sum(map(self._sample_seconds, members))
        rounds = effort.rounds(round_seconds / len(batch), seconds / len(batch))
        watched = self._watched(request, seconds)
        by_kernel: dict[Timed, list[dict[str, float]]] = {member: [] for member in members}

        def noted(member: Timed, steady: Run) -> float:
            seconds = steady()
            by_kernel[member].append(member.kernel_seconds)
            return seconds

        runs = [
            partial(noted, member, watched.steady(self._sampler(member), is_original=member is self._original))
            for member in members
        ]
        samples = dict(zip(members, timing.time_rounds(runs, rounds, hopeless), strict=True))

        busy = watched.was_busy(samples[self._original])
        return [
            Times(
                timed_on="stretch" if self._parts.for_timing else "passes",
                own=samples[candidate.timed],
                original=samples[self._original],
                tuned_original=samples[baselines[-1]],
                stages=[samples[stage] for stage in candidate.stages.values()],
                kernel_seconds=median_by_kernel(by_kernel[candidate.timed]),
                busy=busy,
                timer_step=self._timer_step,
            )
            for candidate in batch
        ]

    def _time_whole_passes(
        self, batch: Sequence[Candidate], tuned_original: Executable | None, request: MeasureRequest, seconds: float
    ) -> list[Times]:
        baselines = [self._whole_original]
        if tuned_original:
            tuned_original.run_once()
            baselines.append(tuned_original)
        watched = self._watched(request, seconds)
        return time_whole_passes(batch, baselines, self._parts, watched, thorough=request.thorough)

    def _watched(self, request: MeasureRequest, seconds: float) -> WatchedBatch:
        is_patient = _is_thorough(request) or (request.confirm and not self._watch.has_given_up)
        return self._watch.batch(_PATIENCE if is_patient else _LITTLE_PATIENCE, _SHARE_FOR_WAITING * seconds)

    def _hopeless(self, batch: Sequence[Candidate], first: int, front: Front, times: timing.Times) -> list[int]:
        """The positions in `times` of the candidates that are far behind the front. They start at `first`."""
        losses = [self._loss(candidate) for candidate in batch]
        speedups = [[original / own for original, own in zip(times[0], row, strict=True)] for row in times[first:]]
        points = [*front, *zip(losses, map(min, speedups), strict=True)]
        hopeless = []
        for position, (loss, own_speedups) in enumerate(zip(losses, speedups, strict=True), first):
            best_as_accurate = max(speedup for other_loss, speedup in points if other_loss <= loss)
            if max(own_speedups) < _HOPELESS * best_as_accurate:
                hopeless.append(position)
        return hopeless

    def _loss(self, candidate: Candidate) -> float:
        return self._goal.loss(candidate.result.error or 0)

    def _completed(
        self, timed: Measurement, candidate: Candidate, request: MeasureRequest, deadline: float
    ) -> Measurement:
        """Add its energy, its transfers and what its pass does."""
        executable = candidate.executable
        executable.channel.working("measuring the variant's energy and transfers")
        original_seconds = timed.original_seconds or timed.seconds
        assert original_seconds is not None
        energy = self._energies.estimated(candidate.work, original_seconds, timed.gain)
        was_hopeless = timed.pairs == timing.EARLY_PAIRS
        if energy is None and not was_hopeless:
            own = None if self._is_timed_alone(candidate, request) else candidate.timed
            energy = self._energies.measured(
                own, self._original, deadline, executable.channel, thorough=request.confirm
            )
        # If it skips work, the original's counts only serve for an estimate of energy, which is on the safe side.
        does_all_work = not stored_choices(candidate.variant, *CHANGING_CONTROL_FLOW)
        return timed.model_copy(
            update={
                **candidate.extent._asdict(),
                "energy": energy,
                "work": candidate.work if does_all_work else None,
                "confirmed": request.confirm,
                "launches": dict(candidate.launches),
                "buffer_bytes": executable.buffer_bytes,
                "transfer": self._transfers.of(executable) if request.confirm else None,
            }
        )


def _seconds_for_next(batches_left: int, deadline: float) -> float:
    return _SHARE_OF_TIME * (deadline - time.monotonic()) / batches_left


def _is_thorough(request: MeasureRequest) -> bool:
    return request.against_itself or request.thorough
