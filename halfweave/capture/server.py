"""Run a program with the library preloaded, and answer that library's questions. preload/parent.c asks them."""

import os
import socket
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from halfweave.core.errors import HalfweaveError, MachineError, RunError

from .library import built_library
from .replacement import UNCHANGED, Replacement
from .sources import BuiltSource
from .words import Item, packed

MOST_BYTES = 4 * 2**30  # of different data in one trace
_NO_LAST_LAUNCH = 2**62


class Record(IntEnum):
    NOTHING = 0
    READS = 1
    ALL = 2


class Selection(NamedTuple):
    """The launches that are captured. They count from 1, through all kernels."""

    kernels: Collection[str] = ()  # none stands for all
    first: int = 1
    last: int = _NO_LAST_LAUNCH


class ProgramKernel(NamedTuple):
    name: str
    source: BuiltSource | None  # None if it comes from a binary, or was linked


class ProgramDevice(NamedTuple):
    """The device of a program's first launch, as its driver names it."""

    platform: str
    name: str

    def is_named(self, platform: str, name: str) -> bool:
        """Halfweave's name for a device can say more than the driver's."""
        return self.platform == platform and self.name in name


class Preloaded:
    """What one run of a program tells. Its traces are in the `folder`, which only this user can enter."""

    def __init__(
        self,
        folder: Path,
        record: Record = Record.NOTHING,
        *,
        selection: Selection = Selection(),  # noqa: B008 (it is immutable)
        replacement: Replacement | None = None,
    ) -> None:
        self.folder = folder
        self.kernels: list[ProgramKernel] = []  # the library numbers them from 1
        self.device: ProgramDevice | None = None
        self.stopped_by: HalfweaveError | None = None
        self.was_applied = False
        self._record = record
        self._selection = selection
        self._replacement = replacement
        self._builds: list[BuiltSource | None] = [None]

    @contextmanager
    def serving(self) -> Iterator[dict[str, str]]:
        """Gives the variables for the program's environment."""
        variables = self._variables()
        with socket.socket(socket.AF_UNIX) as listener:
            try:
                listener.bind(str(self.folder / "socket"))
            except OSError as error:
                raise MachineError(f"no socket can be made there ({error}); set TMPDIR", str(self.folder)) from None
            listener.listen()
            thread = threading.Thread(target=self._serve, args=(listener,), daemon=True)
            thread.start()
            try:
                yield variables
            finally:
                listener.shutdown(socket.SHUT_RDWR)
                thread.join()

    def _variables(self) -> dict[str, str]:
        settings = {
            "FOLDER": self.folder,
            "APPLY": int(self._replacement is not None),
            "RECORD": int(self._record),
            "FIRST_LAUNCH": self._selection.first,
            "LAST_LAUNCH": self._selection.last,
            "MOST_BYTES": MOST_BYTES,
        }
        # Whatever the user preloads stays first, as a sanitizer needs to.
        preloaded = " ".join(filter(None, [os.environ.get("LD_PRELOAD"), str(built_library())]))
        # PyOpenCL would otherwise give the driver a binary from its cache, and no source.
        variables = {"LD_PRELOAD": preloaded, "PYOPENCL_NO_CACHE": "1"}
        return variables | {f"HALFWEAVE_PRELOAD_{key}": str(value) for key, value in settings.items()}

    def _serve(self, listener: socket.socket) -> None:
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:  # it has been shut down
                return
            with suppress(OSError), connection, connection.makefile("rb") as stream:
                question, *texts = stream.read().removesuffix(b"\0").split(b"\0")
                try:
                    answer = packed([True, *self._answer(question.decode(), texts)])
                except HalfweaveError as error:
                    self.stopped_by = self.stopped_by or error
                    answer = packed([False])
                connection.sendall(packed([answer]))

    def _answer(self, question: str, texts: list[bytes]) -> list[Item]:
        match question, texts:
            case "build", [folder, options, source]:
                return self._about_build(Path(os.fsdecode(folder)), os.fsdecode(options), source)
            case "kernel", [build, name]:
                return self._about_kernel(ProgramKernel(name.decode(errors="replace"), self._builds[int(build)]))
            case "device", [_, _]:
                platform, device = (" ".join(text.decode(errors="replace").split()) for text in texts)
                self.device = self.device or ProgramDevice(platform, device)
                return []
        raise RunError(b" ".join(texts).decode(errors="replace"))

    def _about_build(self, folder: Path, options: str, text: bytes) -> list[Item]:
        try:
            source = BuiltSource.read(text, options, folder)
        except (HalfweaveError, ValueError):  # the driver tells the program what is wrong with its options
            return [0, False]
        self._builds.append(source)
        woven = self._replacement.text_for(source) if self._replacement else None
        return [len(self._builds) - 1, woven is not None, *(woven or ())]

    def _about_kernel(self, kernel: ProgramKernel) -> list[Item]:
        plan = self._replacement.plan_for(*kernel) if self._replacement else None
        self.was_applied |= plan is not None
        self.kernels.append(kernel)
        is_captured = not self._selection.kernels or kernel.name in self._selection.kernels
        return [len(self.kernels), is_captured, *(plan or UNCHANGED)]
