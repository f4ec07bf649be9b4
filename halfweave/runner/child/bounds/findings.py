"""What a stray access means: bad input in the original, unless it is harmless there, and a failure in a variant."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from halfweave.campaign.parts import Part
from halfweave.core.errors import InputError
from halfweave.core.frozen import Frozen
from halfweave.core.variants import Variant
from halfweave.results.measurement import Evaluation
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.execution.workload import Workload
from halfweave.transforms.bounds.access import CannotCheck, OutOfBounds

from .checker import BoundsChecker

_MOST_SLOWDOWN = 100  # of a pass, by the checks
_SLOWER_VARIANT = 4  # times the original's checked pass, which a variant's may take even beyond the `timeout`


class BoundsVerdict(NamedTuple):
    stray: OutOfBounds | None = None
    why_unchecked: str | None = None

    def added_to(self, evaluation: Evaluation) -> Evaluation:
        update = {"bounds_checked": self.why_unchecked is None, "bounds_problem": self.why_unchecked}
        return evaluation.model_copy(update=update)


class _OriginalCheck(Frozen):
    seconds: float
    harmless: OutOfBounds | None = None
    why_unchecked: str | None = None


class BoundsFindings:
    """What the bounds checks have found so far, on one set of inputs."""

    def __init__(self, workload: Workload, elsewhere: "BoundsFindings | None" = None) -> None:
        """It checks the original, so it comes before any plain pass of that. `elsewhere` is on other inputs."""
        self._workload = workload
        self._checker = BoundsChecker(workload.problem, workload.builds, workload.memory)
        file = workload.folder / "bounds.json"
        if not file.exists():
            found = elsewhere._original if elsewhere and elsewhere._holds_for(workload) else self._check_original()
            file.write_text(found.model_dump_json())
        self._original: _OriginalCheck = _OriginalCheck.model_validate_json(file.read_bytes())
        self._checker.is_open_ended = False
        self._checker.timeout = max(workload.plan.campaign.search.timeout, _SLOWER_VARIANT * self._original.seconds)

    @property
    def warnings(self) -> list[str]:
        if access := self._original.harmless:
            return [f"{self._place_of(access)}: the original {access.sentence}; its outputs do not depend on that"]
        if cause := self._original.why_unchecked:
            return [f"it is not known whether the original stays in bounds: {cause}"]
        return []

    def is_safe(self, part: Part) -> bool:
        """Whether the original can be run on this part. Later kernels may rely on what a whole loop has computed."""
        if self._original.harmless or self._original.why_unchecked:
            return True  # it runs unchecked as it is
        return self._checker.is_safe(part, self._workload.channel)

    def needs_check(self, variant: Variant) -> bool:
        return variant != self._workload.space.original and self._checker.needs_own_check(variant)

    def prepare(self, variants: Iterable[Variant]) -> None:
        self._checker.prepare(filter(self.needs_check, variants), self._workload.channel)

    def verdict_on(self, variant: Variant, channel: Channel) -> BoundsVerdict:
        if not self.needs_check(variant):  # it makes the original's accesses
            return BoundsVerdict(why_unchecked=self._original.why_unchecked)
        try:
            access = self._checker.check(variant, channel)
            if access is None or self._is_harmless_as_in_original(access, variant, channel):
                return BoundsVerdict()
        except CannotCheck as error:
            return BoundsVerdict(why_unchecked=str(error))
        return BoundsVerdict(stray=access)

    def _is_harmless_as_in_original(self, access: OutOfBounds, variant: Variant, channel: Channel) -> bool:
        harmless = self._original.harmless
        if harmless is None or (access.array, access.line) != (harmless.array, harmless.line):
            return False
        return not self._checker.outputs_depend_on_it(variant, channel)

    def _holds_for(self, other: Workload) -> bool:
        own_plan, plan = self._workload.plan, other.plan
        is_alike = (own_plan.campaign.constants, own_plan.shapes) == (plan.campaign.constants, plan.shapes)
        return is_alike and self._original.harmless is None and self._checker.independence.of_data

    def _check_original(self) -> _OriginalCheck:
        workload = self._workload
        self._checker.is_open_ended = workload.has_default_timeout
        original, channel = workload.space.original, workload.channel
        marker = workload.folder / "bounds-tried"
        # If a first try has run out of time, a plain pass tells whether the original ends at all.
        if marker.exists():
            workload.original_outputs()
            self._checker.timeout *= _MOST_SLOWDOWN
            self._checker.may_skip_optimiser = False
        marker.touch()
        started = time.monotonic()
        try:
            with workload.required("the original"):
                access = self._checker.check(original, channel)
                seconds = time.monotonic() - started
                if access and self._checker.outputs_depend_on_it(original, channel):
                    raise InputError(f"the original {access.sentence}", self._place_of(access))
        except CannotCheck as error:
            return _OriginalCheck(seconds=0, why_unchecked=str(error))
        return _OriginalCheck(seconds=seconds, harmless=access)

    def _place_of(self, access: OutOfBounds) -> str:
        return self._workload.plan.inputs[access.buffer].place if access.buffer else f"{access.file}:{access.line}"
