"""A variant's first pass: check its bounds and its checksums, and score its outputs. Only then may it be timed."""

from collections.abc import Mapping
from typing import NamedTuple

from cachetools import LRUCache

from halfweave.campaign.files import save_arrays
from halfweave.core.layouts import Data, as_array
from halfweave.core.variants import Variant
from halfweave.measure.metrics import metric_of
from halfweave.measure.pictures import Picture
from halfweave.results.measurement import Evaluation, Measurement
from halfweave.results.requests import MeasureRequest
from halfweave.runner.messages import MeasurementNote, PicturesNote, ProtectionNote
from halfweave.transforms.checksums.transformation import PROTECT
from halfweave.transforms.registry import CHANGING_CONTROL_FLOW

from .execution.executable import Executable, TooSlow
from .execution.pass_record import PassRecord
from .input_sets import InputSet
from .parts.choice import Parts
from .parts.runs import Extent, ShortRuns
from .steps import VariantSteps

_SLOWER = 1.25  # times the original's pass, after which a variant that is still going cannot win
_KEPT_PASSES = 16


class Scored(NamedTuple):
    evaluation: Evaluation
    extent: Extent
    record: PassRecord | None  # of its pass, if it has set out on a whole one


class _WholePass(NamedTuple):
    evaluation: Evaluation
    pictures: dict[str, Picture]
    record: PassRecord


class Screener:
    """Runs a variant once on the campaign's own inputs and scores it, before it is timed."""

    def __init__(self, steps: VariantSteps, inputs: InputSet, parts: Parts) -> None:
        self._steps = steps
        self._workload, self._bounds, self._reference = inputs
        self._space = inputs.workload.space
        self._parts = parts
        self._short_runs = ShortRuns(inputs, parts)
        self._long_passes: LRUCache[str, _WholePass] = LRUCache(_KEPT_PASSES)  # so a confirmation need not repeat one
        self._checked_formulas: set[str] = set()  # the ids of the variants that showed them to be right

    def gets_bounds_verdict(self, variant: Variant, request: MeasureRequest) -> bool:
        """Most variants' bounds are only checked once they are confirmed."""
        if request.confirm or not self._bounds.needs_check(variant):  # the latter costs nothing
            return True
        if request.screen and self._parts.is_long:
            return False
        declared = self._space.original.formats
        changed = [names for names in self._space.dimensions if variant.formats[names[0]] != declared[names[0]]]
        # Users take a site's error alone for whether it can be narrow. And where one has strayed, others will.
        return len(changed) <= 1 or self._steps.saw_out_of_bounds

    def record_of(self, variant: Variant) -> PassRecord | None:
        """Of its long pass, if it has lately made one."""
        whole = self._long_passes.get(variant.key)
        return whole.record if whole else None

    def screen(
        self, variant: Variant, executable: Executable, request: MeasureRequest, *, check_bounds: bool, save: str | None
    ) -> Scored | None:
        """If the variant fails, that is reported to the parent instead."""
        verdict = self._steps.check_bounds(self._bounds, variant) if check_bounds else None
        if verdict and verdict.stray:
            return None
        scored = self._on_part(variant, executable, request) or self._on_whole(variant, executable, request, save)
        if verdict:
            scored = scored._replace(evaluation=verdict.added_to(scored.evaluation))
        if scored.evaluation.status == "ok":
            return scored
        failed = Measurement(**dict(variant), **dict(scored.evaluation), **scored.extent._asdict())
        self._steps.channel.send(MeasurementNote(key=variant.key, measurement=failed))
        return None

    def _on_part(self, variant: Variant, executable: Executable, request: MeasureRequest) -> Scored | None:
        if not self._parts.is_long or variant.key in self._long_passes:
            return None
        found = None
        if request.screen:
            found = self._short_runs.screen(variant, executable)
        elif request.give_up_beyond is not None:
            found = self._short_runs.give_up_early(variant, executable, request.give_up_beyond)
        return Scored(*found, record=None) if found else None

    def _on_whole(self, variant: Variant, executable: Executable, request: MeasureRequest, save: str | None) -> Scored:
        whole = None if save else self._long_passes.get(variant.key)
        if whole is None:
            try:
                if request.give_up and self._parts.is_long and not self._workload.device.description.emulated:
                    original = self._parts.whole
                    executable.give_up_after = (_SLOWER * original.device_seconds, _SLOWER * original.launches.total())
                whole = self._whole_pass(variant, executable, request.confirm or self._parts.is_long, save)
            except TooSlow:
                if found := self._short_runs.screen(variant, executable):
                    return Scored(found[0], found[1]._replace(gave_up="time"), executable.record)
                executable.give_up_after = None  # there is no other error to tell
                whole = self._whole_pass(variant, executable, True, save)
        if self._parts.is_long:
            self._long_passes[variant.key] = whole
        executable.record = whole.record
        result, extent = whole.evaluation, Extent()
        if result.error is not None and request.confirm:
            if whole.pictures:
                self._steps.channel.send(PicturesNote(key=variant.key, pictures=whole.pictures))
            only_end = self._parts.is_long and variant == self._space.original
            extent = Extent(growth=self._short_runs.growth(variant, executable, result.error, only_end=only_end))
        return Scored(result, extent, whole.record)

    def _whole_pass(self, variant: Variant, executable: Executable, in_full: bool, save: str | None) -> _WholePass:
        is_original = variant == self._space.original
        if is_original and self._parts.is_long:  # it has made its passes
            outputs, record = self._reference.original_outputs(), self._parts.whole
        else:
            outputs, record = self._outputs(variant, executable), executable.record
        if save:
            shapes = self._workload.plan.shapes
            save_arrays(save, {name: as_array(data, shapes[name]) for name, data in outputs.items()})
        result = self._reference.score(outputs, every_metric=in_full)
        pictures = {}
        if in_full and result.status == "ok" and self._shows_pictures:
            pictures = self._reference.scorer.pictures(outputs, with_reference=is_original)
        return _WholePass(result, pictures, record)

    def _outputs(self, variant: Variant, executable: Executable) -> Mapping[str, Data]:
        self._check_formulas(variant)
        protector = executable.protector
        if protector is None:
            return executable.checked_outputs()
        survey = protector.survey(executable.run)
        outputs = executable.checked_outputs()
        self._steps.channel.send(ProtectionNote(key=variant.key, protection=protector.protection(survey)))
        return outputs

    def _check_formulas(self, variant: Variant) -> None:
        """Run its checksums in the original's formats, since narrow ones' rounding can hide that a formula is wrong."""
        protected_original = self._space.original.with_parameters(PROTECT.chosen(variant))
        if protected_original.parameters and protected_original.key not in self._checked_formulas:
            executable = self._steps.executable(self._workload, protected_original, blamed=variant)
            assert executable.protector is not None
            executable.protector.survey(executable.run)
            self._checked_formulas.add(protected_original.key)

    @property
    def _shows_pictures(self) -> bool:
        plan = self._workload.plan
        return (
            metric_of(plan.campaign.quality.metric).is_for_pictures
            or any(plan.inputs[name].image for name in plan.outputs)
            or bool(self._space.offered(*CHANGING_CONTROL_FLOW))
        )
