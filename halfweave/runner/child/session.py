"""A campaign on a device, put together from the parts that carry out a search's requests."""

from pathlib import Path

from halfweave.backends.errors import BuildFailed
from halfweave.core.ranges import Fit
from halfweave.problem.problem import Problem
from halfweave.runner.messages import OriginalStudy, StartSession

from .channel import Channel
from .checking import Checker
from .device import OpenDevice
from .execution.builds import Builds
from .execution.errors import PassFailed
from .input_sets import InputSets
from .measuring import Measurer
from .parts.choice import Parts
from .profilers.fitting import ranges_to_fit
from .profilers.profilers import Profilers
from .small_launches import small_launch_warnings
from .steps import VariantSteps
from .timing.energies import Energies


class Session:
    def __init__(self, problem: Problem, device: OpenDevice, channel: Channel, command: StartSession) -> None:
        self._device = device
        scratch = Path(command.scratch)
        with device.exclusive():
            channel.working("reading the idle power")
            energies = Energies(device.meter, command.bandwidth)
            self._inputs = InputSets(problem, device, Builds(device.context), scratch, channel, command.reference_crash)
        own = self._inputs.own
        self.workload = own.workload
        self._parts = Parts(own.workload, own.bounds)
        steps = VariantSteps(problem, device, channel)
        self.profilers = Profilers(own.workload, self._parts, self._inputs.build_seconds)
        self.measurer = Measurer(steps, own, self._parts, self.profilers, energies)
        self.checker = Checker(steps, self._inputs, device)

    def study_original(self) -> OriginalStudy:
        own = self._inputs.own
        with self._device.exclusive(), own.workload.required("the original"):
            study = own.study_original()
            if not self._parts.is_long:  # or its outputs save the first measurement a pass
                own.reference.forget_original()
            original_pass = self._parts.original_pass()
            if self._device.description.emulated:  # whose clock only tells how long a search will take
                untimed = original_pass.model_copy(update={"kernel_shares": {}})
                return study.model_copy(update={"original_pass": untimed})
            small = small_launch_warnings(own.workload.original.record, self._device.items_to_fill)
            warnings = (*study.warnings, *small, *self._device.meter_warnings)
            return study.model_copy(update={"warnings": warnings, "original_pass": original_pass})

    def fit_ranges(self, case: int | None, reference_crash: str | None) -> Fit:
        with self._device.exclusive(), self._inputs.using(case, reference_crash) as inputs:
            try:
                return Fit(of_sites=ranges_to_fit(inputs.workload))
            except (BuildFailed, PassFailed) as error:
                return Fit(problem=f"the kernel fails when it is instrumented for value ranges: {error}")
