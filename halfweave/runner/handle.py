"""The runner as its parent sees it: a child process that is started again whenever a variant ends it."""

import math
import os
import time
from pathlib import Path
from typing import Any, Self

from ..errors import HalfweaveError, InputError, MachineError, RunError
from ..measure.energy import POWERCAP
from ..results import Device, Measurement, Outline, Setup
from ..search.loop import Outcome
from ..search.strategy import Request
from ..space import Variant
from .environment import cache_folder
from .process import Child, ChildLost, OutOfTime
from .target import Target

NO_DEVICE = (
    "install your GPU's OpenCL driver, or a CPU runtime: the `cpu` extra of this package on x86-64,"
    " or PoCL (the system package pocl-opencl-icd)"
)


class Runner:
    def __init__(self, cache: Path | None = None) -> None:
        self.device: Device | None = None
        self._child = Child()
        self._cache = cache or cache_folder()
        self._started = time.monotonic()
        self._target: Target | None = None
        self._prepared = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._child.close()

    def clock(self) -> float:
        """Seconds since this runner was made, without those spent waiting for the device."""
        return time.monotonic() - self._started - self._child.waited

    def _ask(self, command: str, failure: type[HalfweaveError], **arguments: Any) -> Any:
        try:
            return self._child.ask(command, **arguments)
        except ChildLost as lost:
            raise failure(str(lost), self._target.file if self._target else None) from None

    def _listed(self) -> list[Device]:
        return [Device(**device) for device in self._ask("list_devices", MachineError)]

    def _tried(self, device: Device, seconds: float = math.inf) -> Device:
        powercap = os.environ.get("HALFWEAVE_POWERCAP_DIR", str(POWERCAP))
        try:
            arguments = {"number": device.number, "cache": str(self._cache), "powercap": powercap}
            return Device(**self._ask("use_device", MachineError, seconds=seconds, **arguments))
        except MachineError as error:
            return device.model_copy(update={"problem": error.cause})

    def devices(self) -> list[Device]:
        """Every device, each tried out, the default first."""
        return [self._tried(device) for device in sorted(self._listed(), key=_preference)]

    def choose_device(self, wish: str | None) -> Device:
        listed = sorted(self._listed(), key=_preference)
        if not listed:
            raise MachineError(f"this machine has no OpenCL device; {NO_DEVICE}")
        candidates = [device for device in listed if wish is None or device.answers_to(wish)]
        if not candidates:
            known = "; ".join(f"{device.number}: {device.model}" for device in listed)
            raise MachineError(f"no device matches; this machine has {known}", f"--device {wish}")
        problems = []
        for candidate in candidates:
            device = self._tried(candidate)
            if device.problem is None:
                self.device = device
                return device
            problems.append(f"{device.model}: {device.problem}")
        raise MachineError(f"no OpenCL device works ({'; '.join(problems)}); {NO_DEVICE}")

    def parse(self, target: Target) -> Outline:
        """With the device's own macros, if one was chosen."""
        self._target = target
        return Outline.model_validate(self._ask("parse", InputError, target=target.model_dump()))

    def check_aspect(self, text: str, file: str) -> None:
        self._ask("check_aspect", InputError, text=text, file=file)

    def draft(self, name: str, source: str, options: tuple[str, ...]) -> str:
        return str(self._ask("draft", InputError, name=name, source=source, options=options))

    def weave(self, variant: Variant, *, standalone: bool) -> dict[str, bytes]:
        return _as_bytes(self._ask("weave", RunError, variant=variant.model_dump(), standalone=standalone))

    def export(self, variant: Variant, measured: Measurement | None) -> dict[str, bytes]:
        figures = measured.model_dump(mode="json") if measured else None
        return _as_bytes(self._ask("export", RunError, variant=variant.model_dump(), measured=figures))

    def load(self, target: Target, wish: str | None) -> Setup:
        """Choose a device, and parse a campaign for it."""
        try:
            device = self.choose_device(wish)
        except MachineError:
            # A mistake in the files is the more useful news.
            self.parse(target)
            raise
        return Setup(outline=self.parse(target), device=device)

    def prepare(self, setup: Setup) -> Setup:
        """Make the inputs and run the reference, which may add warnings."""
        warnings = self._ask("prepare", RunError, scratch=str(self._child.scratch))
        self._prepared = True
        outline = setup.outline.model_copy(update={"warnings": (*setup.outline.warnings, *warnings)})
        return setup.model_copy(update={"outline": outline})

    def measure(self, request: Request, save: Path | None = None) -> Outcome | None:
        """None if the request's time ran out first."""
        give_up = self.clock() + request.seconds
        note: dict[str, Any] = {"known": {}, "sources": {}}
        try:
            if not (self._prepared and self._child.alive):
                self._start_again(give_up)
            started = self.clock()
            try:
                figures = self._child.ask(
                    "measure",
                    seconds=give_up - started,
                    notes=note.update,
                    variant=request.variant.model_dump(),
                    request=[request.confirm, give_up - started, request.against_itself],
                    save=save and str(save.absolute()),
                )
            except ChildLost as lost:
                building = lost.doing.startswith(("building", "weaving"))
                status = "build_failed" if building else "timed_out" if lost.timed_out else "crashed"
                figures = {
                    **request.variant.model_dump(),
                    **note["known"],
                    "status": status,
                    "message": str(lost),
                }
        except OutOfTime:
            return None
        measurement = Measurement(**figures | {"cost": self.clock() - started})
        if measurement.status == "crashed":
            # Whatever it wrote outside its buffers must not reach the next variant's figures.
            self._child.stop()
        return Outcome(measurement, _as_bytes(note["sources"]))

    def _start_again(self, give_up: float) -> None:
        assert self.device is not None and self._target is not None
        self._prepared = False
        if problem := self._tried(self.device, give_up - self.clock()).problem:
            raise MachineError(f"the device stopped working: {problem}")
        self._ask("parse", InputError, seconds=give_up - self.clock(), target=self._target.model_dump())
        self._ask("prepare", RunError, seconds=give_up - self.clock(), scratch=str(self._child.scratch))
        self._prepared = True


def _preference(device: Device) -> tuple[bool, bool, bool, int]:
    """GPUs first, those with memory of their own before Intel's built-in ones. Intel's CPU runtime has native half."""
    intel = "Intel" in device.platform
    return device.kind != "gpu", device.kind != "cpu", intel == (device.kind == "gpu"), device.number


def _as_bytes(texts: dict[str, str]) -> dict[str, bytes]:
    return {name: text.encode("latin-1") for name, text in texts.items()}
