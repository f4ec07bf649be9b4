"""Find variants' errors on any set of a campaign's inputs, with no timing."""

import time

from halfweave.core.variants import Variant
from halfweave.results.requests import CheckRequest
from halfweave.transforms.woven_variant import WovenVariant

from .device import OpenDevice
from .input_sets import InputSet, InputSets
from .steps import VariantSteps


class Checker:
    def __init__(self, steps: VariantSteps, input_sets: InputSets, device: OpenDevice) -> None:
        self._steps = steps
        self._input_sets = input_sets
        self._device = device

    def check(self, request: CheckRequest, reference_crash: str | None) -> None:
        with self._device.exclusive(), self._input_sets.using(request.case, reference_crash) as inputs:
            woven = self._steps.weave(inputs.workload, request.variants)
            variants = [variant for variant in request.variants if variant.key in woven]
            inputs.workload.builds.prepare(woven.values(), self._steps.channel)
            inputs.bounds.prepare(variants)
            for variant in variants:
                with self._steps.trying(variant):
                    self._check_variant(inputs, variant, woven[variant.key])
            inputs.reference.forget_original()

    def check_bounds(self, request: CheckRequest) -> None:
        """Name the cause for variants that have crashed, if it is a stray access."""
        with self._device.exclusive(), self._input_sets.using(request.case) as inputs:
            for variant in request.variants:
                with self._steps.trying(variant):
                    self._steps.check_bounds(inputs.bounds, variant)

    def _check_variant(self, inputs: InputSet, variant: Variant, woven: WovenVariant) -> None:
        executable = self._steps.executable(inputs.workload, variant, woven)
        # The cost leaves out making the inputs, which is the same for any number of variants.
        started = time.monotonic()
        verdict = self._steps.check_bounds(inputs.bounds, variant)
        if verdict.stray:
            return
        is_original = variant == inputs.workload.space.original
        # Settling the reference has taken a pass of the original already.
        outputs = inputs.reference.original_outputs() if is_original else executable.checked_outputs()
        result = verdict.added_to(inputs.reference.score(outputs, every_metric=False))
        disagreement = inputs.reference.disagreement if is_original else None
        cost = time.monotonic() - started
        self._steps.report(variant, result.model_copy(update={"disagreement": disagreement, "cost": cost}))
