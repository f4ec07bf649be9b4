"""Have the child work on a batch of variants, and find out which of them is at fault if it is lost."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from halfweave.core.errors import RunError
from halfweave.core.variants import Variant
from halfweave.measure.pictures import Picture
from halfweave.measure.timing import Interval
from halfweave.results.measurement import Evaluation, Measurement, Protection, Status
from halfweave.results.requests import CheckRequest, CompareRequest, MeasureRequest, Outcome
from halfweave.runner.messages import (
    CheckBounds,
    CheckVariants,
    CompareVariants,
    EvaluationNote,
    MeasurementNote,
    MeasureVariants,
    PicturesNote,
    ProtectionNote,
    Role,
    SpeedupNote,
    VariantNote,
    WovenNote,
)

from .errors import ChildLost, OutOfTime
from .supervisor import Supervisor


def measure(supervisor: Supervisor, request: MeasureRequest, deadline: float, save: Path | None) -> list[Outcome]:
    is_emulator = supervisor.device is not None and supervisor.device.emulated
    return [notes.outcome(is_emulator=is_emulator) for notes in _Batch(supervisor, request, deadline, save).run()]


def check(supervisor: Supervisor, request: CheckRequest, deadline: float) -> dict[str, Evaluation]:
    return {notes.variant.key: notes.result for notes in _Batch(supervisor, request, deadline).run() if notes.result}


def compare(supervisor: Supervisor, request: CompareRequest, deadline: float) -> dict[str, Interval | None]:
    speedups: dict[str, Interval | None] = dict.fromkeys(variant.key for variant in request.variants)

    def take(note: VariantNote) -> None:
        if isinstance(note, SpeedupNote):
            speedups[note.key] = note.speedup

    with suppress(OutOfTime, ChildLost):
        supervisor.ensure_session(deadline)
        seconds = deadline - supervisor.clock()
        command = CompareVariants(request=request, seconds=_seconds_to_plan_for(supervisor, seconds))
        supervisor.connection.ask(command, seconds, take)
    return speedups


def _seconds_to_plan_for(supervisor: Supervisor, seconds: float) -> float:
    """The child's plans are rough, and a confined one is ended when its time is up."""
    return min(seconds, supervisor.connection.longest_command / 2)


@dataclass
class _Notes:
    """What the child has told of one variant so far."""

    variant: Variant
    result: Evaluation | None = None
    woven: WovenNote | None = None
    protection: Protection | None = None
    pictures: dict[str, Picture] = field(default_factory=dict)

    def take(self, note: VariantNote) -> None:
        match note:
            case WovenNote():
                self.woven = note
            case ProtectionNote():
                self.protection = note.protection
            case PicturesNote():
                self.pictures = note.pictures
            case EvaluationNote():
                self.result = note.evaluation
            case MeasurementNote():
                if note.measurement.key != self.variant.key:
                    raise ValueError("the measurement is of another variant")
                self.result = note.measurement

    def outcome(self, *, is_emulator: bool) -> Outcome:
        assert self.result is not None
        measurement = self.result
        if not isinstance(measurement, Measurement):
            measurement = Measurement(**dict(self.variant), **dict(measurement))
        emulated = self.woven is not None and self.woven.emulated
        update: dict[str, object] = {"emulated": emulated, "protection": self.protection, "pictures": self.pictures}
        if is_emulator:
            update |= {"emulated": True, "timed_on": None}
        return Outcome(measurement.model_copy(update=update), self.woven.export if self.woven else None)


class _Batch:
    """One request. A variant that ends the child has that as its result."""

    def __init__(
        self, supervisor: Supervisor, request: MeasureRequest | CheckRequest, deadline: float, save: Path | None = None
    ) -> None:
        self._supervisor = supervisor
        self._request = request
        self._deadline = deadline
        self._save = save
        self._case = request.case if isinstance(request, CheckRequest) else None
        self._notes = {variant.key: _Notes(variant) for variant in request.variants}
        self._to_repeat: list[tuple[Variant, ...]] = []  # in groups that are asked for together

    def run(self) -> list[_Notes]:
        """The notes of those variants that come to a result in time."""
        supervisor = self._supervisor
        started = supervisor.clock()
        with suppress(OutOfTime):
            supervisor.ensure_session(self._deadline)
            started = supervisor.clock()
            seconds = self._deadline - started
            try:
                supervisor.connection.ask(self._command(seconds), seconds, self._take)
            except ChildLost as lost:
                self._recover(lost)
        finished = self._finished(supervisor.clock() - started)
        for variants in filter(None, self._to_repeat):
            request = self._request.model_copy(update={"variants": variants})
            finished += _Batch(supervisor, request, self._deadline, self._save).run()
        return finished

    def _command(self, seconds: float) -> MeasureVariants | CheckVariants:
        if isinstance(self._request, CheckRequest):
            reference_crash = self._supervisor.retries.reference_crashes.get(self._case)
            return CheckVariants(request=self._request, reference_crash=reference_crash)
        save = str(self._save.absolute()) if self._save else None
        return MeasureVariants(
            request=self._request, seconds=_seconds_to_plan_for(self._supervisor, seconds), save=save
        )

    def _take(self, note: VariantNote) -> None:
        self._notes[note.key].take(note)

    def _finished(self, seconds: float) -> list[_Notes]:
        """Those whose cost the child has not told get an equal share of the `seconds`."""
        in_order = [self._notes[variant.key] for variant in self._request.variants]
        finished = [notes for notes in in_order if notes.result]
        for notes in finished:
            self._supervisor.retries.has_ended(notes.variant.key)
            if notes.result and not notes.result.cost:
                notes.result = notes.result.model_copy(update={"cost": seconds / len(finished)})
        return finished

    def _recover(self, lost: ChildLost) -> None:
        supervisor, variants = self._supervisor, self._request.variants
        waiting = tuple(variant for variant in variants if not self._notes[variant.key].result)
        if not waiting:
            return
        suspect = lost.progress.variant
        work = suspect or waiting[0].key
        if supervisor.retries.should_retry(lost, work) or supervisor.take_fallback(lost, self._case):
            self._to_repeat = [waiting]
            return
        were_too_slow_together = lost.timeout == supervisor.connection.longest_command and len(variants) > 1
        if not were_too_slow_together and isinstance(self._request, CheckRequest) and suspect is None:
            raise RunError(f"on other inputs, {lost}", supervisor.file) from None
        keys = [variant.key for variant in waiting]
        if len(variants) == 1:
            suspect = keys[0]
        if were_too_slow_together or suspect not in keys:
            self._to_repeat = [(variant,) for variant in waiting]
            return
        position = keys.index(suspect)
        # Those before it have shown that they run. Those after it may fail alike, so the strategy gets to think again.
        self._to_repeat = [waiting[:position]]
        self._blame(waiting[position], lost)

    def _blame(self, culprit: Variant, lost: ChildLost) -> None:
        status: Status = "crashed"
        if lost.progress.is_build:
            status = "build_failed"
        elif lost.timeout:
            status = "timed_out"
        message = str(lost).replace(Role.BOUNDS_CHECK, "the variant")
        self._notes[culprit.key].result = Evaluation(status=status, message=message, timeout=lost.timeout)
        if status == "crashed":
            self._look_for_stray_access(culprit)

    def _look_for_stray_access(self, crashed: Variant) -> None:
        """Most crashes are stray accesses, whose array and line are of more use than the signal."""
        supervisor = self._supervisor
        with suppress(ChildLost):
            supervisor.ensure_session(self._deadline)
            command = CheckBounds(request=CheckRequest(variants=(crashed,), case=self._case))
            supervisor.connection.ask(command, self._deadline - supervisor.clock(), self._take)
