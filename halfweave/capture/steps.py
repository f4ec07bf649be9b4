"""The steps of a capture, one for each time that something is done.

A step's form is all that has to stay the same for it to be repeated in a loop. Its numbers may change.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from halfweave.core.arrays import Array
from halfweave.core.layouts import Layout

from .kernels import Kernel
from .values import Number, names_of_numbers, written_value

Table = dict[str, Any]


@dataclass(eq=False)
class Buffer:
    name: str
    layout: Layout
    shape: tuple[int, ...]
    image: str | None = None
    start: Array | None = None  # its bytes before the pass, unless they are zeros
    is_output: bool = False
    is_host_memory: bool = False
    is_null: bool = False
    has_results: bool = False  # now
    had_results: bool = False  # at any time
    changed_at: int = 0  # the number of events until its last change
    reads: list["Reading"] = field(default_factory=list)

    @property
    def elements(self) -> int:
        return math.prod(self.shape)


class Reading(NamedTuple):
    """The program reads results back."""

    buffer: Buffer
    first: int
    elements: int
    position: int | None  # in the trace's data, or None for zeros
    launch: int  # the number of the last one before it
    at: int  # among the events


@dataclass(frozen=True)
class LaunchForm:
    kernel: Kernel
    dimensions: int
    has_local: bool
    samplers: tuple[tuple[str, ...], ...]

    @property
    def number_names(self) -> list[str]:
        names = []
        for parameter in self.kernel.parameters:
            if parameter.kind == "value":
                names += names_of_numbers(parameter.name, parameter.layout)
            elif parameter.kind == "local":
                names.append(parameter.name)
        return names + [key for key in self._size_keys for _ in range(self.dimensions)]

    @property
    def _size_keys(self) -> tuple[str, ...]:
        return ("global", "local", "offset") if self.has_local else ("global", "offset")

    def table(self, buffers: Sequence[str], numbers: Iterator[Any]) -> Table:
        names, samplers = iter(buffers), iter(self.samplers)
        arguments: list[Any] = []
        for parameter in self.kernel.parameters:
            match parameter.kind:
                case "buffer" | "image":
                    arguments.append(next(names))
                case "local":
                    arguments.append({"local": next(numbers)})
                case "sampler":
                    arguments.append({"sampler": list(next(samplers))})
                case "value":
                    arguments.append(written_value(parameter.layout, numbers))
        sizes = {key: [next(numbers) for _ in range(self.dimensions)] for key in self._size_keys}
        if not any(sizes["offset"]):
            del sizes["offset"]
        return {"kernel": self.kernel.name, "args": arguments, **sizes}


@dataclass(frozen=True)
class CopyForm:
    is_whole: bool
    number_names = ("first", "at", "count")

    def table(self, buffers: Sequence[str], numbers: Iterator[Any]) -> Table:
        elements = {} if self.is_whole else _without_zeros(zip(self.number_names, numbers, strict=True))
        return {"copy": buffers[0], "to": buffers[1], **elements}


@dataclass(frozen=True)
class FillForm:
    layout: Layout
    is_whole: bool

    @property
    def number_names(self) -> list[str]:
        return [*names_of_numbers("value", self.layout), "at", "count"]

    def table(self, buffers: Sequence[str], numbers: Iterator[Any]) -> Table:
        value = written_value(self.layout, numbers)
        elements = {} if self.is_whole else _without_zeros(zip(("at", "count"), numbers, strict=True))
        return {"fill": buffers[0], "value": value, **elements}


@dataclass(frozen=True)
class WriteForm:
    file: str
    number_names = ("first", "at", "count")

    def table(self, buffers: Sequence[str], numbers: Iterator[Any]) -> Table:
        return {"write": buffers[0], "file": self.file, **_without_zeros(zip(self.number_names, numbers, strict=True))}


@dataclass(frozen=True)
class SwapForm:
    number_names = ()

    def table(self, buffers: Sequence[str], numbers: Iterator[Any]) -> Table:
        return {"swap": list(buffers)}


Form = LaunchForm | CopyForm | FillForm | WriteForm | SwapForm


class Step(NamedTuple):
    form: Form
    buffers: tuple[Buffer, ...]
    numbers: tuple[Number, ...] = ()


def copy_step(source: Buffer, first: int, target: Buffer, at: int, count: int) -> Step:
    return Step(CopyForm(count == source.elements == target.elements), (source, target), (first, at, count))


def _without_zeros(pairs: Iterator[tuple[str, Any]]) -> Table:
    return {key: value for key, value in pairs if value != 0}
