"""The fields of an export's interface.json that running it inside a program needs."""

from typing import Literal

from halfweave.core.formats.fitted import Encoding
from halfweave.core.frozen import Frozen
from halfweave.problem.host.originals import Original, VectorNeeds


class FieldEntry(Frozen):
    format: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    encoding: Encoding | None = None


class TypeEntry(Frozen):
    size: int
    format: str | None = None
    encoding: Encoding | None = None
    fields: tuple[FieldEntry, ...] = ()  # of a struct, which has no format


class ArgumentEntry(Frozen):
    name: str
    kind: str
    changed: bool
    old: TypeEntry | None
    new: TypeEntry | None
    rounded_to: str | None = None


class KernelEntry(Frozen):
    name: str
    file: str
    vector_width: int
    vector_needs: VectorNeeds | None = None
    arguments: tuple[ArgumentEntry, ...]


class SourceEntry(Original):
    file: str
    further_options: str


class DeviceEntry(Frozen):
    name: str
    platform: str


class Interface(Frozen):
    format: Literal[1]
    build_options: str
    kernels: tuple[KernelEntry, ...]
    device: DeviceEntry
    # Version 0.1.0 wrote none of these.
    sources: tuple[SourceEntry, ...] = ()
    added_sources: tuple[str, ...] = ()
    host_constants: dict[str, int | float] = {}
    files: dict[str, str] = {}
