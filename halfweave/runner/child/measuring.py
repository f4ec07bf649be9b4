"""Measure a batch of variants: weave them, build them together, screen each, and time those that pass."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from halfweave.backends.errors import BuildFailed
from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.problem.precision import changes_precision, in_original_formats
from halfweave.results.measurement import Measurement
from halfweave.results.requests import CompareRequest, MeasureRequest
from halfweave.runner.messages import MeasurementNote, SpeedupNote
from halfweave.transforms.checksums.transformation import FAULTS
from halfweave.transforms.parameters import stored_choices, without
from halfweave.transforms.registry import TIMED_APART
from halfweave.transforms.woven_variant import WovenVariant

from .execution.errors import BufferTooLarge, DoesNotFit, PassFailed
from .execution.executable import Executable
from .input_sets import InputSet
from .parts.choice import Parts
from .profilers.profilers import Profilers
from .screening import Scored, Screener
from .steps import VariantSteps, ending_process_on_failure
from .timing.candidates import PRECISION, Candidate, Timed
from .timing.energies import Energies
from .timing.stopwatch import Stopwatch

# Seconds. A strategy sizes its first batch before it knows how slowly a kernel weaves and builds.
_LONGEST_WEAVING, _LONGEST_BUILD = 3.0, 6.0


class _Stage(NamedTuple):
    """A variant as it is before one of its transformations, or in the original's formats."""

    variant: Variant
    woven: WovenVariant


class _Built(NamedTuple):
    variant: Variant
    woven: WovenVariant
    stages: Mapping[str, _Stage]  # by the transformation's name or PRECISION, and only for a confirmation


class Measurer:
    """Carries out the requests that time variants, and sends the parent each result as soon as it has it."""

    def __init__(
        self, steps: VariantSteps, inputs: InputSet, parts: Parts, profilers: Profilers, energies: Energies
    ) -> None:
        self._steps = steps
        self._channel = steps.channel
        self._workload = workload = inputs.workload
        self._bounds = inputs.bounds
        self._reference = inputs.reference
        self._parts = parts
        self._profilers = profilers
        self._energies = energies
        self._screener = Screener(steps, inputs, parts)
        self._stopwatch = Stopwatch(workload, parts, energies)
        self._is_timed = not workload.device.description.emulated

    def measure(self, request: MeasureRequest, seconds: float, save: str | None) -> None:
        """Variants at the end of the request are left out if they do not fit into about `seconds`."""
        deadline = time.monotonic() + seconds
        weaving_seconds = min(seconds / 6, _LONGEST_WEAVING)
        woven = self._steps.weave(self._workload, request.variants, weaving_seconds, send_exports=True)
        with self._workload.device.exclusive():
            self._run_original()
            built = self._build(request, woven, min(seconds / 3, _LONGEST_BUILD))
            if not self._is_timed:
                self._only_score(built, request, deadline, save)
                self._reference.forget_original()
                return
            candidates = self._screen(built, request, deadline, save)
            self._reference.forget_original()
            self._time(candidates, request, deadline)

    def compare(self, request: CompareRequest, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        workload = self._workload
        woven = {variant.key: workload.weave(variant) for variant in (request.rival, *request.variants)}
        with workload.device.exclusive(), ending_process_on_failure():
            self._run_original()
            workload.builds.prepare(woven.values(), self._channel)
            rival = self._to_compare(request.rival, woven[request.rival.key])
            others = {variant.key: self._to_compare(variant, woven[variant.key]) for variant in request.variants}
            for key, speedup in self._stopwatch.against_rival(rival, others, deadline):
                self._channel.send(SpeedupNote(key=key, speedup=speedup))

    def _to_compare(self, variant: Variant, woven: WovenVariant) -> Timed:
        executable = self._steps.executable(self._workload, variant, woven)
        return self._parts.stretch(executable, self._screener.record_of(variant)) or executable

    def _run_original(self) -> None:
        """Timings are planned by the length of its pass. After a restart, nothing else has run it yet."""
        workload = self._workload
        workload.original.label = "the variant"  # from here on, a pass that fails is a variant's doing
        with ending_process_on_failure():
            workload.run_original()
        if not self._energies.original_work:
            original = workload.original
            self._energies.original_work = self._profilers.work_of(workload.space.original, original, original.launches)

    def _build(self, request: MeasureRequest, woven: Mapping[str, WovenVariant], seconds: float) -> list[_Built]:
        """Build them in order, and leave out those that do not fit into about `seconds`."""
        built = [
            _Built(variant, woven[variant.key], self._stages(variant) if request.confirm and self._is_timed else {})
            for variant in request.variants
            if variant.key in woven
        ]
        of_stages = [stage.woven for entry in built for stage in entry.stages.values()]
        count = self._workload.builds.prepare([*woven.values(), *of_stages], self._channel, seconds)
        return built[:count]

    def _stages(self, variant: Variant) -> dict[str, _Stage]:
        stages, plainer = {}, variant
        for name, parameter_types in reversed(TIMED_APART.items()):
            if stored_choices(plainer, *parameter_types):
                plainer = without(plainer, *parameter_types)
                stages[name] = _Stage(plainer, self._workload.weave(plainer))
        stages = dict(reversed(stages.items()))
        space = self._workload.space
        # Injected faults could end its run, and that would count against the variant.
        if variant.parameters and changes_precision(space, variant) and not FAULTS.chosen(variant):
            wide = in_original_formats(space, variant)
            with suppress(InputError):  # such as vectors that only the narrow formats allow
                stages[PRECISION] = _Stage(wide, self._workload.weave(wide))
        return stages

    def _prepare_bounds_checks(self, built: Sequence[_Built], request: MeasureRequest) -> set[str]:
        """Gives the ids of the variants that get one."""
        variants = [variant for variant, _, _ in built if self._screener.gets_bounds_verdict(variant, request)]
        self._bounds.prepare(variants)
        return {variant.key for variant in variants}

    def _only_score(self, built: Sequence[_Built], request: MeasureRequest, deadline: float, save: str | None) -> None:
        """On an emulated device, a variant's first pass tells all that there is to know."""
        with_bounds_check = self._prepare_bounds_checks(built, request)
        longest = 0.0  # seconds for one variant
        for variant, woven, _ in built:
            started = time.monotonic()
            if longest and started + longest > deadline:
                break
            with self._steps.trying(variant):
                executable = self._steps.executable(self._workload, variant, woven)
                check_bounds = variant.key in with_bounds_check
                if scored := self._screener.screen(variant, executable, request, check_bounds=check_bounds, save=save):
                    measurement = self._untimed(variant, executable, scored, confirmed=request.confirm)
                    self._channel.send(MeasurementNote(key=variant.key, measurement=measurement))
            longest = max(longest, time.monotonic() - started)

    def _untimed(self, variant: Variant, executable: Executable, scored: Scored, *, confirmed: bool) -> Measurement:
        record = scored.record or self._parts.expected_record(executable)
        return Measurement(
            **dict(variant),
            **dict(scored.evaluation),
            **scored.extent._asdict(),
            confirmed=confirmed,
            launches=dict(record.counts_by_kernel(record.launches)),
            buffer_bytes=executable.buffer_bytes,
        )

    def _screen(
        self, built: Sequence[_Built], request: MeasureRequest, deadline: float, save: str | None
    ) -> list[Candidate]:
        with_bounds_check = self._prepare_bounds_checks(built, request)
        candidates: list[Candidate] = []
        for variant, woven, stages in built:
            if candidates and time.monotonic() + self._stopwatch.least_seconds(candidates) > deadline:
                break
            with self._steps.trying(variant):
                executable = self._steps.executable(self._workload, variant, woven)
                check_bounds = variant.key in with_bounds_check
                if scored := self._screener.screen(variant, executable, request, check_bounds=check_bounds, save=save):
                    candidates.append(self._candidate(variant, executable, scored, stages))
        return candidates

    def _candidate(
        self, variant: Variant, executable: Executable, scored: Scored, stages: Mapping[str, _Stage]
    ) -> Candidate:
        def timed(executable: Executable) -> Timed:
            return self._parts.stretch(executable, scored.record) or executable

        def timed_stage(stage: _Stage) -> Timed:
            return timed(self._steps.executable(self._workload, stage.variant, stage.woven, blamed=variant))

        timed_stages = {name: timed_stage(stage) for name, stage in stages.items() if name != PRECISION}
        if PRECISION in stages:
            # With the variant's tiles, wider values may not fit the device. Precision's share then stays unknown.
            try:
                wide = timed_stage(stages[PRECISION])
                wide.run()
                timed_stages[PRECISION] = wide
            except (BuildFailed, DoesNotFit, BufferTooLarge):
                pass
            except PassFailed as error:
                if not error.refused:
                    raise
        record = scored.record or self._parts.expected_record(executable)
        launches = record.counts_by_kernel(record.launches)
        work = self._profilers.work_of(variant, executable, launches)
        return Candidate(
            variant, executable, timed(executable), scored.evaluation, scored.extent, launches, work, timed_stages
        )

    def _time(self, candidates: Sequence[Candidate], request: MeasureRequest, deadline: float) -> None:
        with ending_process_on_failure():
            tuned_original = None
            if request.tuned_original and request.tuned_original != self._workload.space.original:
                tuned_original = self._steps.executable(self._workload, request.tuned_original)
            for measurement in self._stopwatch.measurements(candidates, request, tuned_original, deadline):
                self._channel.send(MeasurementNote(key=measurement.key, measurement=measurement))
