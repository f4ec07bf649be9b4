"""Find variants' errors on any set of a campaign's inputs, with no timing."""

import time

from halfweave.core.variants import Variant
from halfweave.results.requests import Checked
from halfweave.transforms.woven_variant import WovenVariant

from .device import OpenDevice
from .input_sets import InputSet, InputSets
from .trials import Trials


class Checker:
    def __init__(self, trials: Trials, input_sets: InputSets, device: OpenDevice) -> None:
        self._trials = trials
        self._input_sets = input_sets
        self._device = device

    def check(self, request: Checked, lost_reference: str | None) -> None:
        with self._device.exclusive():
            inputs = self._input_sets.at(request.case, lost_reference)
            woven = self._trials.weave(inputs.workload, request.variants)
            variants = [variant for variant in request.variants if variant.key in woven]
            inputs.workload.builds.prepare(woven.values(), self._trials.channel)
            inputs.bounds.prepare(variants)
            for variant in variants:
                with self._trials.trying(variant):
                    self._check_variant(inputs, variant, woven[variant.key])

    def check_bounds(self, request: Checked) -> None:
        """Name the cause for variants that have crashed, if it is a stray access."""
        with self._device.exclusive():
            bounds = self._input_sets.at(request.case).bounds
            for variant in request.variants:
                with self._trials.trying(variant):
                    self._trials.check_bounds(bounds, variant)

    def _check_variant(self, inputs: InputSet, variant: Variant, woven: WovenVariant) -> None:
        executable = self._trials.executable(inputs.workload, variant, woven)
        # The cost leaves out making the inputs, which is the same for any number of variants.
        started = time.monotonic()
        verdict = self._trials.check_bounds(inputs.bounds, variant)
        if verdict.stray:
            return
        result = verdict.added_to(inputs.reference.score(executable.checked_outputs(), every_metric=False))
        disagreement = inputs.reference.disagreement if variant == inputs.workload.space.original else None
        cost = time.monotonic() - started
        self._trials.report(variant, result.model_copy(update={"disagreement": disagreement, "cost": cost}))
