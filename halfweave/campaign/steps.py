"""A campaign's steps once they are known to fit their kernels, with their expressions compiled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .elements import Assignment
from .expressions import Expression
from .images import Sampler
from .model import Buffer


@dataclass(frozen=True)
class Local:
    """Memory that a work-group shares."""

    elements: Expression


Argument = str | Local | Sampler | list[Assignment]  # a string names a buffer, and assignments make up a value


@dataclass(frozen=True)
class Launch:
    kernel: str
    arguments: tuple[Argument, ...]
    global_: tuple[Expression, ...]
    local: tuple[Expression, ...] | None
    offset: tuple[Expression, ...] | None
    place: str
    grid: tuple[Expression, ...] = ()  # of CUDA, as written. `global_` is that times the block.


@dataclass(frozen=True)
class For:
    variable: str
    range: tuple[Expression, ...]
    steps: tuple["Step", ...]
    place: str


@dataclass(frozen=True)
class While:
    condition: Expression
    limit: int
    steps: tuple["Step", ...]


@dataclass(frozen=True)
class Swap:
    first: str
    second: str
    place: str

    @property
    def buffers(self) -> tuple[str, ...]:
        return (self.first, self.second)


@dataclass(frozen=True)
class Elements:
    """Which elements a step works on. With none of the three, it takes a whole buffer."""

    first: Expression | None  # of those that it reads
    at: Expression | None  # the first of those that it writes
    count: Expression | None

    @property
    def is_whole(self) -> bool:
        return self.first is None and self.at is None and self.count is None


@dataclass(frozen=True)
class Copy:
    source: str
    target: str
    elements: Elements
    place: str

    @property
    def buffers(self) -> tuple[str, ...]:
        return (self.source, self.target)


@dataclass(frozen=True)
class Fill:
    buffer: str
    value: Any  # as written: only the buffer's type tells what a table in it means
    elements: Elements
    place: str

    @property
    def buffers(self) -> tuple[str, ...]:
        return (self.buffer,)


@dataclass(frozen=True)
class Write:
    buffer: str
    data: Buffer  # says where the data is, as a buffer's table would
    elements: Elements
    place: str

    @property
    def buffers(self) -> tuple[str, ...]:
        return (self.buffer,)


@dataclass(frozen=True)
class Let:
    values: tuple[tuple[str, Expression], ...]


@dataclass(frozen=True)
class Python:
    """A function on the host. Only a call tells which buffers and numbers it gives."""

    function: str
    takes: tuple[str, ...]
    reads: tuple[str, ...]  # the buffers among those
    writes: tuple[str, ...] | None  # the buffers that it may give; None for any
    may_set: frozenset[str]  # the names that it may give numbers to
    place: str


HostStep = Swap | Copy | Fill | Write  # what the host does to buffers
Step = Launch | For | While | HostStep | Let | Python


def is_whole(step: HostStep) -> bool:
    return isinstance(step, Swap) or step.elements.is_whole


def names_set_by_let(body: Sequence[Step]) -> Iterator[str]:
    for step in body:
        if isinstance(step, Let):
            yield from (name for name, _ in step.values)
        elif isinstance(step, For | While):
            yield from names_set_by_let(step.steps)
