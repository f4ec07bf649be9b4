"""What variants are scored against, on one set of inputs.

The default is every free site in double. If that gives no outputs, or the original misses the budget against it, it
says nothing about what narrowing costs, and the original takes its place.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress

from pydantic import TypeAdapter

from halfweave.core.errors import InputError, MachineError, RunError
from halfweave.core.formats import DOUBLE
from halfweave.core.layouts import Data
from halfweave.measure.disagreement import Disagreement
from halfweave.results.measurement import Evaluation

from .bench import Bench
from .channel import WIDE_REFERENCE, Spoilt
from .execution import LaunchFailed
from .programs import BuildFailed
from .scoring import Scorer

_STORED = TypeAdapter[Disagreement | None](Disagreement | None)


class _NoOutputs(Exception):
    """The default reference has none."""


class Reference:
    def __init__(self, bench: Bench, replacement: Disagreement | None, lost: str | None) -> None:
        """`replacement` is known already, from the campaign's own inputs. `lost` is how the last try ended a runner."""
        self._bench = bench
        self._quality = bench.plan.campaign.quality
        self._lost = lost
        self._original: Mapping[str, Data] | None = None
        self._own: Scorer | None = None
        file = bench.folder / "disagreement.json"
        self.disagreement: Disagreement | None = None
        if file.exists():
            self.disagreement = _STORED.validate_json(file.read_bytes())
        elif not replacement:
            self.disagreement = self._disagreement()
            file.write_bytes(_STORED.dump_json(self.disagreement))
        self.is_original = bool(replacement or (self.disagreement and self.disagreement.replaced))
        self.scorer = self._against_original() if self.is_original else self._own or self._against_own()
        self._own = None

    def score(self, outputs: Mapping[str, Data], *, every_metric: bool) -> Evaluation:
        result = self.scorer.score(outputs, every_metric=every_metric)
        return result.model_copy(update={"against_original": self.is_original})

    def original_outputs(self) -> Mapping[str, Data]:
        self._original = self._original or self._bench.original_outputs()
        return self._original

    def forget_original(self) -> None:
        """Its outputs can take gigabytes."""
        self._original = None

    def disagreement_in_race(self, first: Mapping[str, Data], second: Mapping[str, Data]) -> Disagreement | None:
        """If two passes of the original miss the budget against each other."""
        bench = self._bench
        scorer = Scorer(bench.plan, first, bench.memory.inputs, lambda: first, bench.custom_metric)
        missed = self._missed_by(scorer.score(second, every_metric=False))
        return missed and missed.model_copy(update={"is_race": True, "replaced": self.is_original})

    def _disagreement(self) -> Disagreement | None:
        bench = self._bench
        try:
            self._own = self._against_own()
        except _NoOutputs as failure:
            return Disagreement(message=str(failure), replaced=True, has_outputs=False)
        if bench.wide == bench.space.original and not self._quality.reference_file:
            return None
        return self._missed_by(self._own.score(self.original_outputs(), every_metric=False))

    def _missed_by(self, original: Evaluation) -> Disagreement | None:
        if self._quality.is_met_by(original.error, original.share_of_change):
            return None
        return Disagreement(
            error=original.error,
            share_of_change=original.share_of_change,
            message=original.message and f"the original's {original.message}",
            replaced=self._quality.has_default_reference,
        )

    def _against_original(self) -> Scorer:
        return self._scorer("original", self.original_outputs)

    def _against_own(self) -> Scorer:
        bench = self._bench
        if bench.plan.expected:
            return self._scorer("file", lambda: {name: file.data() for name, file in bench.plan.expected.items()})
        if bench.wide == bench.space.original:
            return self._against_original()
        if not self._quality.has_default_reference:
            return self._scorer(DOUBLE, self._written_wide_outputs)
        with suppress(RunError):
            return self._scorer(DOUBLE, self._default_wide_outputs)
        raise _NoOutputs("it gives nothing but NaNs and infinities")

    def _scorer(self, kind: str, outputs: Callable[[], Mapping[str, Data]]) -> Scorer:
        bench = self._bench
        reference = bench.kept(kind, outputs, bench.plan.outputs)
        return Scorer(bench.plan, reference, bench.memory.inputs, self.original_outputs, bench.custom_metric)

    def _written_wide_outputs(self) -> Mapping[str, Data]:
        if not self._bench.has_double:
            cause = 'the device has no double, so there is no double reference; set reference = "original"'
            raise MachineError(f"{cause} under [quality]", self._bench.plan.file)
        with self._bench.needed(WIDE_REFERENCE):
            return self._bench.wide_outputs()

    def _default_wide_outputs(self) -> Mapping[str, Data]:
        if not self._bench.has_double:
            raise _NoOutputs("the device has no double")
        if self._lost:
            raise _NoOutputs(self._lost)
        try:
            return self._bench.wide_outputs()
        except BuildFailed as error:
            raise _NoOutputs(f"it does not build: {error}") from None
        except (InputError, MachineError) as error:
            raise _NoOutputs(f"it does not run: {error}") from None
        except LaunchFailed as error:
            if not error.refused:
                raise Spoilt(str(error)) from None
            raise _NoOutputs(f"it does not run: {error}") from None
