"""One set of a campaign's inputs on a device, on which any variant can be run."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from halfweave.backends.errors import BuildFailed
from halfweave.campaign.model import SLOWEST_PASS
from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, MachineError, RunError
from halfweave.core.formats import DOUBLE
from halfweave.core.garbage import return_free_memory
from halfweave.core.layouts import Data
from halfweave.core.variants import Setting, Variant
from halfweave.problem.problem import Problem
from halfweave.problem.space import Space
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.device import OpenDevice
from halfweave.transforms.woven_variant import WovenVariant

from .builds import Builds
from .errors import MemoryFull, PassFailed
from .executable import Executable
from .memory import Memory, check_fits
from .stored_arrays import stored_arrays

_KEPT_WOVEN = 32  # variants. A leader is woven for each of its timings, and a large one takes seconds.


class Workload:
    def __init__(
        self, problem: Problem, space: Space, device: OpenDevice, builds: Builds, folder: Path, channel: Channel
    ) -> None:
        """After a crash, what took long to make is still in `folder`."""
        self.problem = problem
        self.plan = plan = problem.plan
        self.space = space
        self.device = device
        self.builds = builds
        self.folder = folder
        self.channel = channel
        self._woven: LRUCache[str, WovenVariant] = LRUCache(_KEPT_WOVEN)
        # Its outputs are the reference, unless a file has those.
        self.reference_variant = space.all_double if plan.campaign.quality.reference == DOUBLE else space.original
        check_fits(device, plan)
        channel.working("making the inputs")
        inputs = stored_arrays(folder / "input", plan, plan.inputs, lambda name: plan.inputs[name].data())
        self.memory = Memory(device, plan, inputs)
        if self.memory.is_large:
            return_free_memory()

    def weave(self, variant: Variant) -> WovenVariant:
        key = variant.key
        if key not in self._woven:
            self._woven[key] = self.problem.weave(with_own_constants(variant, self.problem), self.device.capabilities)
        return self._woven[key]

    def executable(
        self, variant: Variant, label: str, channel: Channel, woven: WovenVariant | None = None
    ) -> Executable:
        plan = self.problem.under(with_own_constants(variant, self.problem).setting).plan
        return Executable(label, woven or self.weave(variant), plan, self.builds, self.memory, channel)

    @cached_property
    def original(self) -> Executable:
        with self.required("the original"):
            return self.executable(self.space.original, "the original", self.channel)

    @property
    def has_default_timeout(self) -> bool:
        return "timeout" not in self.plan.campaign.search.model_fields_set

    def original_outputs(self) -> dict[str, Data]:
        with self.required("the original"), self._learning_length():
            return self.original.checked_outputs()

    def run_original(self) -> None:
        """Have the original make a pass, unless it has made one."""
        with self._learning_length():
            self.original.run_once()

    @contextmanager
    def _learning_length(self) -> Iterator[None]:
        """By default, the original may take as long as it does, and the others' timeout follows from that."""
        original = self.original
        original.is_open_ended = self.has_default_timeout and not original.record.launches
        yield
        if original.is_open_ended:
            self.memory.least_timeout = max(self.memory.least_timeout, math.ceil(SLOWEST_PASS * original.pass_seconds))
        original.is_open_ended = False

    def custom_metric(self, got: Array, reference: Array) -> float | None:
        """The parent has the function, which may hold anything of its own process."""
        got_file, reference_file = self.folder / "got.npy", self.folder / "wanted.npy"
        np.save(got_file, got)
        np.save(reference_file, reference)
        return self.channel.ask_custom_metric(got_file, reference_file)

    @contextmanager
    def required(self, label: str) -> Iterator[None]:
        """Put this around work whose failure leaves nothing to compare variants with."""
        try:
            yield
        except BuildFailed as error:
            place = self.problem.sources.programs[0].name
            raise RunError(f"{label} does not build on this device: {error}", place) from None
        except MemoryFull as error:
            raise MachineError(f"{label} does not run: {error}", error.place or self.plan.file) from None
        except PassFailed as error:
            kind = InputError if error.refused else RunError
            raise kind(f"{label} does not run: {error}", error.place or self.plan.file) from None


def moved_constants(problem: Problem) -> Setting:
    """The campaign's own values of the tuned constants that are written in terms of one that these inputs change."""
    constants = problem.plan.campaign.constants
    return {name: value for name, value in problem.base.tuning.own.items() if value != constants[name]}


def with_own_constants(variant: Variant, problem: Problem) -> Variant:
    """A variant is the same kernel on any inputs, so it keeps the values of its tuned constants."""
    moved = moved_constants(problem)
    return variant.model_copy(update={"parameters": moved | variant.parameters}) if moved else variant
