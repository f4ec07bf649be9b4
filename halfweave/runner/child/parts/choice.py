"""Choose the parts of a pass, from what the original's whole pass has shown."""

import math
from contextlib import suppress
from functools import cached_property

from halfweave.campaign.parts import Part
from halfweave.campaign.walk import Call
from halfweave.core.errors import InputError
from halfweave.core.frozen import Frozen
from halfweave.measure.passes import OriginalPass
from halfweave.measure.timing import FEWEST_PAIRS
from halfweave.runner.child.bounds.findings import BoundsFindings
from halfweave.runner.child.execution.errors import PassFailed
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.pass_record import PassRecord
from halfweave.runner.child.execution.workload import Workload
from halfweave.transforms.checksums.transformation import FAULTS, PROTECT

from .stretch import Stretch, TimedPart, Weights
from .turns import Division

# Seconds of the original on the device.
_TIMED_ON_STRETCH, _SCREENED_ON_PART = 0.04, 0.15  # from this length of a pass on
_STRETCH = 0.01  # is aimed at
_LONGEST_STRETCH = 0.04  # beyond this, its inner loops are cut too, and then its launches lose work-groups
_LONG_LAUNCH = 0.002
_LONGEST_SCREENING = 0.1

_MOST_OF_PASS = 1 / 3  # that a stretch may take, with the restoring of its buffers
_LEAST_COVERED = 0.95  # of the pass's time, by the steps that a stretch has
_LONGER_STRETCHES = (3, 9)  # times the stretch
_SECOND_LOOK = 4  # times the stretch
_GROWTH_SHARES = (1 / 128, 1 / 32, 1 / 8, 1 / 2)


class _Choice(Frozen):
    share: float | None = None  # of the stretch, if there is one
    cuts_stages: bool = False
    shortened: frozenset[str] = frozenset()
    is_long: bool = False


class Parts:
    """The original has to have made a pass before any of them is asked for."""

    def __init__(self, workload: Workload, bounds: BoundsFindings) -> None:
        self._workload = workload
        self._bounds = bounds

    @cached_property
    def whole(self) -> PassRecord:
        """Of the original."""
        return self._workload.original.record

    @property
    def is_long(self) -> bool:
        """Whether variants are screened on a part."""
        return self._choice.is_long

    @cached_property
    def for_timing(self) -> Part | None:
        choice = self._choice
        return None if choice.share is None else self._part(choice.share, choice.cuts_stages, choice.shortened)

    @cached_property
    def for_screening(self) -> list[Part]:
        """Two if a longer one is cheap too, since those show how fast an error grows."""
        first = self.for_timing
        assert first is not None
        share = _SECOND_LOOK * self.share_of(first)
        if first.shortened or share > 1 / 4 or share * self.whole.device_seconds > _LONGEST_SCREENING:
            return [first]
        second = self._part(share, first.cuts_stages)
        return [first, second] if self._trial(second) else [first]

    @cached_property
    def for_growth(self) -> list[Part]:
        """Each has more launches than the one before it, and fewer than the pass. Some may not be safe to run."""
        plan, parts = self._workload.plan, {}
        for share in _GROWTH_SHARES if plan.has_loops else ():
            part = Part(share, self.whole.while_iterations)
            with suppress(InputError):
                unrolled = plan.cut_to(part).unrolled
                iterations = tuple(math.ceil(share * count) for count in part.while_iterations.values())
                parts[len(unrolled.actions) if unrolled else iterations or share] = part
        parts.pop(len(self.whole.actions), None)
        return list(parts.values())

    @cached_property
    def division(self) -> Division:
        return Division.of(self._workload.problem, self.whole)

    def original_pass(self) -> OriginalPass:
        whole = self.whole
        return OriginalPass(
            seconds=whole.host_seconds,
            is_long=self.is_long,
            passes_to_confirm=math.ceil(FEWEST_PAIRS / self.division.turns) if self.is_long else 1,
            kernel_shares={
                name: seconds / whole.device_seconds for name, seconds in whole.by_kernel(whole.seconds).items()
            },
        )

    def stretch(self, executable: Executable, whole: PassRecord | None = None) -> Stretch | None:
        """`whole` is of its own pass, if it has made one."""
        if self.for_timing is None:
            return None
        work_items = (whole or self.expected_record(executable)).work_items
        return Stretch(executable, self._timed_parts, self._weights, work_items)

    def expected_record(self, executable: Executable) -> PassRecord:
        """The launches of a pass that has not been made. If the host steers it, it is taken to go as the original's."""
        unrolled = executable.plan.unrolled
        if unrolled is None or executable.plan is self._workload.original.plan:
            return self.whole
        record = PassRecord(self.whole.kernel_at)
        for action in unrolled.actions:
            if isinstance(action, Call):
                record.launches[action.place] += 1
                record.work_items[action.place] += math.prod(action.global_)
        return record

    def share_of(self, part: Part) -> float:
        """Of the pass's work. Loops keep whole iterations, so it may be more than the part asks for."""
        record = self._trial(part)
        return self.share_done(record) if record else part.share

    def has_every_step(self, part: Part) -> bool:
        record = self._trial(part)
        return record is not None and record.launches.keys() >= self.whole.launches.keys()

    def share_done(self, record: PassRecord) -> float:
        whole = self.whole
        seconds = sum(
            whole.seconds[place] * items / whole.work_items[place]
            for place, items in record.work_items.items()
            if place in whole.work_items
        )
        return seconds / whole.device_seconds

    @cached_property
    def _weights(self) -> Weights:
        return Weights.of(self._workload.original, self._timed_parts[0], self.whole)

    @cached_property
    def _timed_parts(self) -> list[TimedPart]:
        """The stretch, and longer ones for variants that are far faster than the original."""
        first = self.for_timing
        assert first is not None
        parts = [first]
        for times in () if first.shortened else _LONGER_STRETCHES:
            share = times * self.share_of(first)
            if share <= _MOST_OF_PASS:
                parts.append(self._part(share))
        return [TimedPart.of(part, record) for part in parts if (record := self._trial(part))]

    @cached_property
    def _choice(self) -> _Choice:
        """It depends on timings, and has to be the same after a crash."""
        file = self._workload.folder / "parts.json"
        if not file.exists():
            file.write_text(self._choose().model_dump_json())
        return _Choice.model_validate_json(file.read_bytes())

    def _choose(self) -> _Choice:
        whole, original = self.whole, self._workload.original
        seconds = whole.device_seconds
        if self._workload.plan.campaign.search.whole_passes:
            return _Choice()
        # Checksums hold for a whole product, and faults are counted in a whole pass.
        if seconds < _TIMED_ON_STRETCH or self._workload.space.offered(PROTECT, FAULTS):
            return _Choice()
        share = 2.0 ** round(math.log2(_STRETCH / seconds))
        long_launches = [
            place for place, count in whole.launches.items() if whole.seconds[place] > _LONG_LAUNCH * count
        ]
        parts = [self._part(share), self._part(share, True)] if self._workload.plan.has_loops else []
        parts += [self._part(share, True, frozenset(long_launches))] if long_launches else []
        shortest: tuple[float, _Choice] = (_MOST_OF_PASS * original.pass_seconds, _Choice())
        for part in parts:
            trial = self._run(part)
            if trial is None:
                continue
            covered = sum(whole.seconds[place] for place in trial.record.launches)
            if trial.pass_seconds < shortest[0] and covered >= _LEAST_COVERED * seconds:
                is_long = seconds >= _SCREENED_ON_PART
                choice = _Choice(share=share, cuts_stages=part.cuts_stages, shortened=part.shortened, is_long=is_long)
                # A later one takes more liberties with the steps, so it has to be much shorter.
                shortest = (trial.pass_seconds / 2, choice)
                if trial.record.device_seconds <= _LONGEST_STRETCH:
                    break
        return shortest[1]

    def _part(self, share: float, cuts_stages: bool = False, shortened: frozenset[str] = frozenset()) -> Part:
        # The first half finds the caches as restoring has left them, so only the second is timed.
        return Part(
            share, self.whole.while_iterations, fewest_iterations=2, cuts_stages=cuts_stages, shortened=shortened
        )

    @cached_property
    def _trials(self) -> dict[Part, PassRecord | None]:
        return {}

    def _trial(self, part: Part) -> PassRecord | None:
        if part not in self._trials:
            trial = self._run(part)
            self._trials[part] = trial.record if trial else None
        return self._trials[part]

    def _run(self, part: Part) -> Executable | None:
        """The original, after a run of the part. None if it cannot make one."""
        try:
            if not self._bounds.is_safe(part):
                return None
            trial = self._workload.original.on(part)
            trial.run()
        except InputError:  # the host's steps need what only the whole loop gives
            return None
        except PassFailed as error:
            if not error.refused:
                raise
            return None
        return trial if trial.record.launches else None
