"""One set of a campaign's inputs on a device."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.disk import is_disk_full
from halfweave.core.errors import DiskFullError, InputError, MachineError, RunError
from halfweave.core.formats import DOUBLE
from halfweave.core.layouts import Data
from halfweave.core.variants import Variant
from halfweave.problem.problem import Problem
from halfweave.problem.space import Space
from halfweave.transforms.woven_variant import WovenVariant

from .builds import Builds
from .channel import WIDE_REFERENCE, Channel
from .device import OpenDevice
from .execution import Executable, LaunchFailed
from .memory import Memory
from .programs import BuildFailed

_KEPT = 32  # woven variants. A leader is woven for each of its timings, and a large one takes seconds.


class Bench:
    def __init__(
        self, problem: Problem, space: Space, device: OpenDevice, builds: Builds, folder: Path, channel: Channel
    ) -> None:
        """After a crash, what took long to make is still in `folder`."""
        self.plan = plan = problem.plan
        self.problem = problem
        self.space = space
        self.builds = builds
        self.folder = folder
        self.channel = channel
        self.has_double = device.capabilities.double
        self._device = device
        self._woven: dict[str, WovenVariant] = {}
        # The variant whose outputs are the reference, unless a file has those.
        self.wide = space.all_double if plan.campaign.quality.reference == DOUBLE else space.original
        channel.working("making the inputs")
        inputs = self.kept("input", lambda: {name: input_.data() for name, input_ in plan.inputs.items()})
        self.memory = Memory(device, inputs)

    def original_outputs(self) -> dict[str, Data]:
        with self.needed("the original"):
            return self.executable(self.space.original, "the original", self.channel).checked_outputs()

    def wide_outputs(self) -> dict[str, Data]:
        return self.executable(self.wide, WIDE_REFERENCE, self.channel).checked_outputs()

    def custom_metric(self, got: Array, reference: Array) -> float | None:
        """The parent has the function, which may hold anything of its own process."""
        files = [self.folder / "got.npy", self.folder / "wanted.npy"]
        for file, values in zip(files, (got, reference), strict=True):
            np.save(file, values)
        figure: float | None = self.channel.ask(list(map(str, files)))
        return figure

    def weave(self, variant: Variant) -> WovenVariant:
        woven = self._woven.pop(variant.key, None) or self.problem.weave(
            self._pinned_down(variant), self._device.capabilities
        )
        self._woven[variant.key] = woven
        if len(self._woven) > _KEPT:
            del self._woven[next(iter(self._woven))]
        return woven

    def executable(
        self, variant: Variant, label: str, channel: Channel, woven: WovenVariant | None = None
    ) -> Executable:
        plan = self.problem.under(self._pinned_down(variant).setting).plan
        assert plan is not None
        return Executable(label, woven or self.weave(variant), plan, self.builds, self.memory, channel)

    @contextmanager
    def needed(self, label: str) -> Iterator[None]:
        """Around work whose failure leaves nothing to compare variants with."""
        try:
            yield
        except BuildFailed as error:
            raise RunError(
                f"{label} does not build on this device: {error}", self.problem.sources.programs[0].name
            ) from None
        except LaunchFailed as error:
            kind = InputError if error.refused else RunError
            raise kind(f"{label} does not run: {error}", error.place or self.plan.file) from None

    def _pinned_down(self, variant: Variant) -> Variant:
        """A tuned constant may be written in terms of one that these inputs change. A variant keeps its value."""
        constants = self.plan.campaign.constants
        moved = {name: value for name, value in self.space.tuning.own.items() if value != constants[name]}
        return variant.model_copy(update={"parameters": moved | variant.parameters}) if moved else variant

    def kept(
        self, kind: str, make: Callable[[], Mapping[str, Data]], names: list[str] | None = None
    ) -> dict[str, Data]:
        """Arrays in files, mapped read-only: on a CPU, a variant's stray write could otherwise change them."""
        folder = self.folder / kind
        files = {
            name: {leaf.path: folder / f"{number}-{at}.npy" for at, leaf in enumerate(input_.layout.leaves)}
            for number, (name, input_) in enumerate(self.plan.inputs.items())
            if names is None or name in names
        }
        if not (folder / "complete").exists():
            try:
                folder.mkdir(parents=True, exist_ok=True)
                for name, data in make().items():
                    for path, values in data.items():
                        np.save(files[name][path], values)
            except OSError as error:
                # NumPy reports a write that was cut short with no error number.
                failure = DiskFullError if error.errno is None or is_disk_full(error) else MachineError
                raise failure(f"the temporary folder cannot hold the campaign's data: {error}") from None
            (folder / "complete").touch()
        return {
            name: {path: np.asarray(np.load(file, mmap_mode="r")) for path, file in leaves.items() if file.exists()}
            for name, leaves in files.items()
        }
