"""A campaign on a device, put together from the parts that carry out a search's requests."""

from pathlib import Path

from halfweave.problem.problem import Problem
from halfweave.runner.messages import OriginalStudy, StartSession

from .channel import Channel
from .checking import Checker
from .device import OpenDevice
from .execution.builds import Builds
from .input_sets import InputSets
from .measuring import Measurer
from .profilers.profilers import Profilers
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
        original = self._inputs.original
        # From here on, a pass that fails is a variant's doing.
        original.label = "the variant"
        steps = VariantSteps(problem, device, channel)
        self.profilers = Profilers(self._inputs.own.workload, original, self._inputs.build_seconds)
        self.measurer = Measurer(steps, self._inputs.own, original, self.profilers, energies)
        self.checker = Checker(steps, self._inputs, device)

    def study_original(self) -> OriginalStudy:
        with self._device.exclusive():
            return self._inputs.own.study_original()
