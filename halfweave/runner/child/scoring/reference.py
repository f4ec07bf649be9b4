"""What variants are scored against, on one set of inputs.

The default is every free site in double, or the nearest that the device can take. If that gives no outputs, or the
original misses the budget against it, it says nothing about what narrowing costs, and the original takes its place.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress

from pydantic import TypeAdapter

from halfweave.campaign.parts import Part
from halfweave.core.errors import RunError
from halfweave.core.formats import DOUBLE
from halfweave.core.layouts import Data
from halfweave.core.variants import Setting
from halfweave.measure.disagreement import Disagreement
from halfweave.results.measurement import Evaluation
from halfweave.runner.child.execution.stored_arrays import stored_outputs
from halfweave.runner.child.execution.workload import Workload

from .scorer import Scorer
from .wide_reference import NoOutputs, WideReference

_STORED = TypeAdapter[Disagreement | None](Disagreement | None)


class WorkloadReference:
    def __init__(self, workload: Workload, replacement: Disagreement | None, lost: str | None) -> None:
        """`replacement` is known already, from the campaign's own inputs. `lost` is how the last try ended a child."""
        self._workload = workload
        self._quality = workload.plan.campaign.quality
        self._lost = lost
        self._wide = WideReference(workload)
        self._original: Mapping[str, Data] | None = None
        self._configured: Scorer | None = None  # against the reference that the campaign asks for
        file = workload.folder / "disagreement.json"
        self.disagreement: Disagreement | None = None
        if file.exists():
            self.disagreement = _STORED.validate_json(file.read_bytes())
        elif not replacement:
            self.disagreement = self._find_disagreement()
            file.write_bytes(_STORED.dump_json(self.disagreement))
        self.is_original = bool(replacement or (self.disagreement and self.disagreement.replaced))
        if self.is_original:
            self.scorer = self._against_original()
        else:
            self.scorer = self._configured or self._against_configured()
        self._configured = None  # its arrays can take gigabytes

    def score(self, outputs: Mapping[str, Data], *, every_metric: bool) -> Evaluation:
        result = self.scorer.score(outputs, every_metric=every_metric)
        return result.model_copy(update={"against_original": self.is_original})

    @property
    def warnings(self) -> list[str]:
        return [*(() if self.is_original else self._wide.warnings), *self.scorer.warnings()]

    @property
    def not_widened(self) -> tuple[str, ...]:
        return () if self.is_original else self._wide.not_widened

    def outputs_on(self, part: Part, setting: Setting) -> Mapping[str, Data]:
        """A file has only the whole pass's outputs, so the original stands in for it."""
        workload = self._workload
        if not self.is_original and workload.reference_variant != workload.space.original:
            return self._wide.outputs_on(part, setting)
        original = workload.space.original.with_parameters(setting)
        return workload.executable(original, "the reference", workload.channel).on(part).checked_outputs()

    def original_outputs(self) -> Mapping[str, Data]:
        if not self._original:
            self._original = self._workload.original_outputs()
        return self._original

    def forget_original(self) -> None:
        """Its outputs can take gigabytes."""
        self._original = None

    def disagreement_in_race(self, first: Mapping[str, Data], second: Mapping[str, Data]) -> Disagreement | None:
        """There is one if two passes of the original miss the budget against each other."""
        workload = self._workload
        scorer = Scorer(workload.plan, first, workload.memory.inputs, lambda: first, workload.custom_metric)
        missed = self._missed_by(scorer.score(second, every_metric=False))
        return missed.model_copy(update={"is_race": True, "replaced": self.is_original}) if missed else None

    def _find_disagreement(self) -> Disagreement | None:
        workload = self._workload
        self.original_outputs()  # its length decides the reference's timeout
        try:
            self._configured = self._against_configured()
        except NoOutputs as failure:
            return Disagreement(message=str(failure), replaced=True, has_outputs=False)
        if workload.reference_variant == workload.space.original and not self._quality.reference_file:
            return None
        return self._missed_by(self._configured.score(self.original_outputs(), every_metric=False))

    def _missed_by(self, original: Evaluation) -> Disagreement | None:
        if self._quality.is_met_by(original.error, original.share_of_change):
            return None
        return Disagreement(
            error=original.error,
            share_of_change=original.share_of_change,
            message=f"the original's {original.message}" if original.message else None,
            replaced=self._quality.has_default_reference,
        )

    def _against_original(self) -> Scorer:
        return self._scorer("original", self.original_outputs)

    def _against_configured(self) -> Scorer:
        workload = self._workload
        if workload.plan.expected:
            return self._scorer("file", lambda: {name: file.data() for name, file in workload.plan.expected.items()})
        if workload.reference_variant == workload.space.original:
            return self._against_original()
        if not self._quality.has_default_reference:
            return self._scorer(DOUBLE, self._wide.exact_outputs)
        with suppress(RunError):
            return self._scorer(DOUBLE, self._default_double_outputs)
        raise NoOutputs("it gives nothing but NaNs and infinities")

    def _scorer(self, kind: str, outputs: Callable[[], Mapping[str, Data]]) -> Scorer:
        workload = self._workload
        reference = stored_outputs(workload.folder / kind, workload.plan, outputs)
        return Scorer(workload.plan, reference, workload.memory.inputs, self.original_outputs, workload.custom_metric)

    def _default_double_outputs(self) -> Mapping[str, Data]:
        if self._lost:
            raise NoOutputs(self._lost)
        return self._wide.nearest_outputs()
