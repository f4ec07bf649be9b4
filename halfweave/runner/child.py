"""The child process: carries out its parent's commands, one at a time."""

import importlib
import json
import os
import queue
import resource
import sys
import threading
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from halfweave.core.disk import naming_full_disk
from halfweave.core.errors import HalfweaveError, InputError, MachineError
from halfweave.core.variants import Variant
from halfweave.results.requests import Checked, Compared, Timed

from .channel import Channel, Spoilt
from .target import Target

if TYPE_CHECKING:
    from halfweave.problem.problem import Problem
    from halfweave.problem.source_file import SourceFile

    from .device import OpenDevice
    from .session import Session

# Clang, and the weaver after it, go down one level for each term of a long sum. That takes the weaver three calls.
_RECURSION_LIMIT, _STACK_BYTES = 90_000, 512 * 2**20


class Commands:
    """Modules load when a command needs them, so that parsing alone never touches OpenCL."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._device: OpenDevice | None = None
        self._parsed: Problem | SourceFile
        self._problem: Problem
        self._session: Session

    def warm_up(self, with_device: bool) -> None:
        """The one command with no answer."""
        if not with_device:
            importlib.import_module("halfweave.problem.summarise")
            return
        from .device import opencl_devices

        opencl_devices()
        # The driver's first build comes next, and leaves a core free.
        threading.Thread(target=importlib.import_module, args=(".session", __package__), daemon=True).start()

    def list_devices(self) -> list[dict[str, Any]]:
        from .device import describe, opencl_devices

        return [describe(device, number).model_dump() for number, device in enumerate(opencl_devices())]

    def use_device(self, number: int, cache: str, powercap: str, spelling: str | None) -> dict[str, Any]:
        from .device import OpenDevice

        self._device = OpenDevice(number, Path(cache), Path(powercap), self._channel, spelling)
        return self._device.description.model_dump()

    def profile(self, complete: bool, fresh: bool) -> dict[str, Any]:
        assert self._device is not None
        self._device.profile(complete=complete, fresh=fresh)
        return self._device.description.model_dump()

    def parse(self, target: dict[str, Any]) -> dict[str, Any]:
        from halfweave.problem.problem import Problem
        from halfweave.problem.source_file import SourceFile
        from halfweave.problem.summarise import summarise

        wanted = Target(**target)
        self._channel.working(f"parsing {wanted.file}")
        macros = self._device.macros if self._device else None
        try:
            if not wanted.is_campaign:
                self._parsed = SourceFile(wanted.folder, wanted.file, wanted.options, macros)
                return self._parsed.summary().model_dump(mode="json", exclude_unset=True)
            self._parsed = self._problem = Problem.read(wanted.folder, wanted.file, wanted.options, macros)
            device = self._device and [
                self._device.description.model,
                asdict(self._device.capabilities),
                self._device.operating_point().power_limit_watts,
            ]
            summary = summarise(self._problem, device)
        except RecursionError:
            raise InputError("it nests too deeply", wanted.file) from None
        return summary.model_dump(mode="json", exclude_unset=True)

    def check_aspect(self, text: str, file: str) -> None:
        from halfweave.problem.aspects.syntax import parse_aspects

        parse_aspects(text, file)

    def draft(self, name: str, source: str, options: list[str]) -> str:
        from halfweave.problem.source_file import draft

        return draft(self._parsed.kernels, name, source, options)

    def weave(self, variant: dict[str, Any], standalone: bool) -> dict[str, str]:
        from halfweave.languages.capabilities import Capabilities

        woven = self._parsed.weave(Variant(**variant), self._device.capabilities if self._device else Capabilities())
        texts = woven.standalone if standalone else woven.drop_in | woven.added
        return {name: text.decode("latin-1") for name, text in texts.items()}

    def export(self, variant: dict[str, Any]) -> dict[str, Any]:
        from halfweave.problem.host.packing import pack

        assert self._device is not None
        wanted, capabilities = Variant(**variant), self._device.capabilities
        return pack(self._problem, wanted, self._problem.weave(wanted, capabilities), capabilities).model_dump()

    def signatures(self) -> dict[str, list[dict[str, Any]]]:
        from halfweave.problem.source_file import signatures

        by_kernel = signatures(self._parsed.kernels)
        return {kernel: list(map(asdict, parameters)) for kernel, parameters in by_kernel.items()}

    def save_inputs(self, case: int | None, path: str) -> None:
        from halfweave.campaign.files import save_arrays

        plan = (self._problem if case is None else self._problem.cases[case][1]).plan
        self._channel.working("making the inputs")
        save_arrays(path, {name: plan.start_of(name) for name in plan.inputs})

    def prepare(self, scratch: str, bandwidth: float | None, lost_reference: str | None) -> None:
        from .session import Session

        assert self._device is not None
        self._session = Session(self._problem, self._device, Path(scratch), self._channel, bandwidth, lost_reference)

    def findings(self) -> dict[str, Any]:
        return self._session.findings()

    def measure(self, request: dict[str, Any], left: float, save: str | None) -> None:
        self._session.measure(Timed(**request), left, save)

    def check(self, request: dict[str, Any], lost_reference: str | None) -> None:
        self._session.check(Checked(**request), lost_reference)

    def check_bounds(self, request: dict[str, Any]) -> None:
        self._session.check_bounds(Checked(**request))

    def compare(self, request: dict[str, Any], left: float) -> None:
        self._session.compare(Compared(**request), left)

    def count(self, left: float) -> None:
        self._session.count(left)

    def divergence(self, left: float) -> list[dict[str, Any]]:
        return self._session.divergence(left)

    def trace(self) -> dict[str, Any]:
        return self._session.trace()


def _serve(commands: "queue.SimpleQueue[str]", channel: Channel) -> None:
    state = Commands(channel)
    try:
        while True:
            name, arguments = json.loads(commands.get())
            try:
                with naming_full_disk():
                    result = getattr(state, name)(**arguments)
                if name != "warm_up":
                    channel.send("result", result)
            except HalfweaveError as error:
                channel.send("error", type(error).__name__, error.cause, error.place)
            except Spoilt as error:
                channel.send("spoilt", str(error))
            except RecursionError:
                channel.send("error", InputError.__name__, "the source nests too deeply", None)
            except MemoryError:
                channel.send("error", MachineError.__name__, "there is not enough memory for this campaign", None)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)


def start_deep_thread(work: Callable[[], None]) -> threading.Thread:
    """Start a thread that has the stack for reading a deeply nested source."""
    sys.setrecursionlimit(_RECURSION_LIMIT)
    threading.stack_size(_STACK_BYTES)
    os.environ["LIBCLANG_NOTHREADS"] = "1"  # or else Clang parses on a thread of its own, with 8 MiB
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    commands: queue.SimpleQueue[str] = queue.SimpleQueue()
    channel = Channel(os.fdopen(int(sys.argv[1]), "w"), commands.get)
    start_deep_thread(lambda: _serve(commands, channel))
    for line in sys.stdin:
        commands.put(line)
    # The parent is gone. A kernel that never ends must not outlive it.
    os._exit(0)


if __name__ == "__main__":
    main()
