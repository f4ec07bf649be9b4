"""A child process that chooses a device, parses and weaves, and is started again whenever it is lost."""

import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import TypeAdapter

from halfweave.core.arrays import Array
from halfweave.core.cache_folder import check_cache
from halfweave.core.devices import Device
from halfweave.core.errors import DiskFullError, HalfweaveError, InputError, MachineError, RunError
from halfweave.core.layouts import Parameter
from halfweave.core.variants import Variant
from halfweave.problem.host.export import Export
from halfweave.problem.summary import Setup, Summary

from .environment import powercap_folder, probes_folder
from .process import Child, ChildKilled, ChildLost, new_child
from .target import Target

if TYPE_CHECKING:
    from .confinement import Confinement

NO_DEVICE = (
    "install your GPU's OpenCL driver, or a CPU runtime: the `cpu` extra of this package on x86-64,"
    " or PoCL (the system package pocl-opencl-icd)"
)


class Supervisor:
    def __init__(self, confinement: "Confinement | None" = None) -> None:
        self.device: Device | None = None
        self._child = Child(confinement) if confinement else new_child()
        self._is_confined = confinement is not None
        self._started = time.monotonic()
        self._target: Target | None = None
        self._prepared = False  # the child has a campaign on its device
        self._killed_in: set[str] = set()  # commands and variants. Only a second kill is laid at their door.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._child.close()

    def warm_up(self, *, with_device: bool) -> None:
        self._child.warm_up(with_device=with_device)

    def abort(self) -> None:
        """From another thread: free the device at once. This runner then raises `Aborted`, and is of no more use."""
        self._child.abort()

    @property
    def scratch(self) -> Path:
        """A folder that the child can write."""
        return self._child.scratch

    @property
    def aborted(self) -> bool:
        return self._child.aborted

    def clock(self) -> float:
        """Seconds since this runner was made, without those spent waiting for the device."""
        return time.monotonic() - self._started - self._child.waited

    def _ask(self, command: str, failure: type[HalfweaveError], **arguments: Any) -> Any:
        try:
            result = self._child.ask(command, **arguments)
        except ChildLost as lost:
            if not self._forgiven(lost, command):
                raise failure(str(lost), self._file) from None
            self._revive()
            return self._ask(command, failure, **arguments)
        self._killed_in.discard(command)
        return result

    def _forgiven(self, lost: ChildLost, work: str) -> bool:
        is_first = work not in self._killed_in
        self._killed_in.add(work)
        return is_first and isinstance(lost, ChildKilled)

    @property
    def _file(self) -> str | None:
        return self._target.file if self._target else None

    def _listed(self) -> list[Device]:
        if not self._is_confined:
            check_cache()
        return [Device(**device) for device in self._ask("list_devices", MachineError)]

    def _tried(self, device: Device, seconds: float = math.inf) -> Device:
        try:
            arguments = {"number": device.number, "cache": str(probes_folder()), "powercap": str(powercap_folder())}
            arguments["spelling"] = device.half_access
            return Device(**self._ask("use_device", MachineError, seconds=seconds, **arguments))
        except DiskFullError:
            raise
        except MachineError as error:
            return device.model_copy(update={"problem": error.cause})

    def devices(self) -> list[Device]:
        """Every device, each tried out, the default first."""
        return [self._tried(device) for device in sorted(self._listed(), key=_preference)]

    def choose_device(self, wish: str | None, spellings: Mapping[str, str | None] | None = None) -> Device:
        """`spellings` has a half access, by a device's name, to use in place of the fastest."""
        listed = sorted(self._listed(), key=_preference)
        if not listed:
            raise MachineError(f"this machine has no OpenCL device; {NO_DEVICE}")
        candidates = [device for device in listed if wish is None or device.answers_to(wish)]
        if not candidates:
            known = "; ".join(f"{device.number}: {device.model}" for device in listed)
            raise MachineError(f"no device matches; this machine has {known}", f"--device {wish}")
        problems = []
        for candidate in candidates:
            device = self._tried(candidate.model_copy(update={"half_access": (spellings or {}).get(candidate.name)}))
            if device.problem is None:
                self.device = device
                return device
            problems.append(f"{device.model}: {device.problem}")
        raise MachineError(f"no OpenCL device works ({'; '.join(problems)}); {NO_DEVICE}")

    def profile(self, *, complete: bool, fresh: bool = False) -> Device:
        """The chosen device, with its profile."""
        self.device = Device(**self._ask("profile", MachineError, complete=complete, fresh=fresh))
        return self.device

    def parse(self, target: Target) -> Summary:
        """With the device's own macros, if one was chosen."""
        self._target = target
        return Summary.model_validate(self._ask("parse", InputError, target=target.model_dump()))

    def check_aspect(self, text: str, file: str) -> None:
        self._ask("check_aspect", InputError, text=text, file=file)

    def draft(self, name: str, source: str, options: tuple[str, ...]) -> str:
        return str(self._ask("draft", InputError, name=name, source=source, options=options))

    def weave(self, variant: Variant, *, standalone: bool) -> dict[str, bytes]:
        self._revive()
        texts = self._ask("weave", RunError, variant=variant.model_dump(), standalone=standalone)
        return {name: text.encode("latin-1") for name, text in texts.items()}

    def export(self, variant: Variant) -> Export:
        self._revive()
        return Export(**self._ask("export", RunError, variant=variant.model_dump()))

    def signatures(self) -> dict[str, tuple[Parameter, ...]]:
        return TypeAdapter(dict[str, tuple[Parameter, ...]]).validate_python(self._ask("signatures", InputError))

    def inputs(self, case: int | None) -> dict[str, Array]:
        """The buffers at the start of a pass, on the campaign's own inputs or on one of its other sets."""
        path = self._child.scratch / "inputs.npz"
        self._ask("save_inputs", InputError, case=case, path=str(path))
        with np.load(path) as arrays:
            return dict(arrays)

    def judge_by(self, metric: Callable[[Array, Array], float | None]) -> None:
        """For the campaign's custom metric."""
        self._child.answer = lambda files: metric(*map(np.load, files))

    def load(self, target: Target, wish: str | None, spellings: Mapping[str, str | None] | None = None) -> Setup:
        """Choose a device, and parse a campaign for it."""
        try:
            device = self.choose_device(wish, spellings)
        except MachineError:
            # A mistake in the files is the more useful news.
            self.parse(target)
            raise
        return Setup(summary=self.parse(target), device=device)

    def _revive(self, give_up: float = math.inf) -> None:
        """Bring a new child to where the last one was."""
        if self._child.alive:
            return
        self._child.stop()
        self._prepared = False
        if self.device and (problem := self._tried(self.device, give_up - self.clock()).problem):
            raise MachineError(f"the device stopped working: {problem}")
        if self._target:
            self._ask("parse", InputError, seconds=give_up - self.clock(), target=self._target.model_dump())


def _preference(device: Device) -> tuple[bool, bool, bool, int]:
    """GPUs first, those with memory of their own before Intel's built-in ones. Intel's CPU runtime has native half."""
    intel = "Intel" in device.platform
    return device.kind != "gpu", device.kind != "cpu", intel == (device.kind == "gpu"), device.number
