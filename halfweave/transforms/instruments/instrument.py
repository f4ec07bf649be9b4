"""What instrumented kernels share. Each work-item takes notes in private memory, and merges them as it ends.

An instrument defines the type `$Seen`, and the functions `$begin` and `$end`. Each kernel takes the buffer of all
notes before its own arguments.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from halfweave.core.garbage import collector_paused
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl.prelude import Prelude
from halfweave.source.text import Rope, Span, Spans, splice, splice_all
from halfweave.source.tree import Assignment, Cast, HalfAccess, Node, Operation, Program, Use, Wrapper
from halfweave.transforms.weaving import Woven
from halfweave.transforms.wraps import Wrap, wrapped


class Instrument(ABC):
    def __init__(self, program: Program, capabilities: Capabilities) -> None:
        self._program = program
        self._prelude = Prelude(capabilities, program.text.expanded, half_type=False)
        self._seen = f"{self._prelude.prefix}seen"

    @abstractmethod
    def use(self, use: Use) -> Rope:
        """A statement that takes its notes."""

    def wraps(self) -> Iterable[Wrap]:
        """For notes on loops and branches."""
        return ()

    @collector_paused()
    def woven(self) -> Woven:
        program, prelude = self._program, self._prelude
        statements: list[tuple[Span, Rope]] = []
        for use in sorted((one.use for one in program.statements), key=lambda use: use.node.span.start):
            # Those inside `({ })` are listed too.
            if not statements or statements[-1][0].end <= use.node.span.start:
                statements.append((use.node.span, self.use(use)))
        rope = splice_all(
            splice(program.text.whole, statements), [*self._signatures(), *self._calls(), *self._kernels()]
        )
        return Woven(program, {}, {}, False, prelude.text(), prelude.prefix, wrapped(rope, [*self.wraps()]))

    def _signatures(self) -> Iterator[tuple[Span, Rope]]:
        prefix = self._prelude.prefix
        for name, opening, empty, _ in self._program.signatures:
            is_kernel = name in self._program.kernels
            first = f"volatile __global int *{prefix}all" if is_kernel else f"{prefix}Seen *{self._seen}"
            yield opening, [f"({first}", "" if empty else ", "]

    def _calls(self) -> Iterator[tuple[Span, Rope]]:
        for name, opening, empty, _ in self._program.calls:
            yield opening, [f"({self._seen}", "->all" * (name in self._program.kernels), "" if empty else ", "]

    def _kernels(self) -> Iterator[tuple[Span, Rope]]:
        program, prefix = self._program, self._prelude.prefix
        end, returns = f"{prefix}end({self._seen})", Spans(program.returns)
        for kernel in program.kernels.values():
            opening, closing = (
                Span(kernel.body.start, kernel.body.start + 1),
                Span(kernel.body.end - 1, kernel.body.end),
            )
            start = f"{{ {prefix}Seen {self._seen}[1]; {prefix}begin({self._seen}, {prefix}all);"
            yield opening, [start]
            yield closing, [f"{end}; }}"]
            for keyword in returns.within(kernel.body):
                yield keyword, [f"return {end}"]


def inner(node: Node) -> Sequence[Node]:
    """The subexpressions that are not among its `uses`."""
    parts: Sequence[Node | None] = ()
    match node:
        case Operation():
            parts = (*node.operands, node.mask, node.output)
        case Assignment():
            parts = (node.target, node.value)
        case HalfAccess():
            parts = (node.offset.node, node.pointer.node, node.value)
        case Wrapper() | Cast():
            parts = (node.value,)
    return [part for part in parts if part]


def every_node(program: Program) -> Iterator[Node]:
    pending = [statement.use.node for statement in program.statements]
    while pending:
        yield (node := pending.pop())
        pending += [*(use.node for use in node.uses), *inner(node)]
