"""A variant's first pass: check its bounds and its checksums, and score its outputs. Only then may it be timed."""

from collections.abc import Mapping

from halfweave.campaign.files import save_arrays
from halfweave.core.layouts import Data, as_array
from halfweave.core.variants import Variant
from halfweave.measure.metrics import metric_of
from halfweave.results.measurement import Evaluation
from halfweave.runner.messages import PicturesNote, ProtectionNote
from halfweave.transforms.checksums.transformation import PROTECT
from halfweave.transforms.registry import CHANGING_CONTROL_FLOW

from .execution.executable import Executable
from .input_sets import InputSet
from .steps import VariantSteps


class Screener:
    """Runs a variant once on the campaign's own inputs and scores it, before it is timed."""

    def __init__(self, steps: VariantSteps, inputs: InputSet) -> None:
        self._steps = steps
        self._workload, self._bounds, self._reference = inputs
        self._space = inputs.workload.space
        self._checked_formulas: set[str] = set()  # the ids of the variants that showed them to be right

    def gets_bounds_verdict_early(self, variant: Variant) -> bool:
        """Whether its bounds are checked at its first look, and not only once it is confirmed."""
        if not self._bounds.needs_check(variant):
            return True  # it costs nothing
        declared = self._space.original.formats
        changed = [names for names in self._space.dimensions if variant.formats[names[0]] != declared[names[0]]]
        # Users take a site's error alone for whether it can be narrow. And where one has strayed, others will.
        return len(changed) <= 1 or self._steps.saw_out_of_bounds

    def screen(
        self, variant: Variant, executable: Executable, *, check_bounds: bool, confirm: bool, save: str | None
    ) -> Evaluation | None:
        """The variant's evaluation. If it fails, that is reported to the parent instead."""
        verdict = self._steps.check_bounds(self._bounds, variant) if check_bounds else None
        if verdict and verdict.stray:
            return None
        outputs = self._outputs(variant, executable)
        if save:
            shapes = self._workload.plan.shapes
            save_arrays(save, {name: as_array(data, shapes[name]) for name, data in outputs.items()})
        result = self._reference.score(outputs, every_metric=confirm)
        if verdict:
            result = verdict.added_to(result)
        if result.status != "ok":
            self._steps.report(variant, result)
            return None
        if confirm and self._shows_pictures:
            pictures = self._reference.scorer.pictures(outputs, with_reference=variant == self._space.original)
            self._steps.channel.send(PicturesNote(key=variant.key, pictures=pictures))
        return result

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
