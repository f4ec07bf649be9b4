"""What instrumented kernels share. Each work-item keeps its records in private memory, and merges them as it ends.

An instrument defines the type `$Seen` for those records, and the functions `$begin` and `$end`. Each kernel takes
the buffer of all records before its own arguments, and each other function a pointer to the work-item's own.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from halfweave.core.garbage import collector_paused
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.registry import language_of
from halfweave.source.program import Assignment, Node, Program, Use
from halfweave.source.text import Rope, Span, Spans, splice, splice_all
from halfweave.transforms.woven import Woven
from halfweave.transforms.wraps import Edits, Wrap, closing_brace, opening_brace, wrapped

_SCOPE = """\
__device__ volatile int *$everything;
struct $Scope {
    $Seen seen;
    __device__ $Scope() { $begin(&seen, $everything); }
    __device__ ~$Scope() { $end(&seen); }
};"""


class Instrument(ABC):
    def __init__(self, program: Program, capabilities: Capabilities) -> None:
        self._program = program
        self._prelude = language_of(program.name).prelude(capabilities, program.text.expanded)
        self._records = f"{self._prelude.prefix}seen"  # the pointer to the work-item's own
        self._skipped = Spans(program.not_instrumented)

    @abstractmethod
    def use(self, use: Use) -> Rope:
        """Return an expression's text with the instrument's code in it."""

    def wraps(self) -> Iterable[Wrap]:
        """Return the instrument's code around loops and branches."""
        return ()

    @collector_paused()
    def woven(self) -> Woven:
        program, prelude = self._program, self._prelude
        rope = splice(program.text.whole, self._statements())
        if program.frontend.is_cxx:
            rope = splice_all(rope, [*self._kernel_signatures(), *self._scopes()])
        else:
            rope = splice_all(rope, [*self._signatures(), *self._calls(), *self._kernel_bodies()])
        rope = wrapped(rope, [wrap for wrap in self.wraps() if not self._skipped.any_holds(wrap.span)])
        return Woven.in_declared_formats(program, prelude.text(), prelude.prefix, rope)

    def _statements(self) -> Edits:
        edits: Edits = []
        end = 0
        uses = (statement.use for statement in self._program.statements)
        for use in sorted(uses, key=lambda use: use.node.span.start):
            # The statements inside `({ })` are listed too, and are part of one that is done already.
            if use.node.span.start >= end and not self._skipped.any_holds(use.node.span):
                edits.append((use.node.span, self.use(use)))
                end = use.node.span.end
        return edits

    def _signatures(self) -> Iterator[tuple[Span, Rope]]:
        prefix = self._prelude.prefix
        of_kernel = self._prelude.spell(f"volatile @global int *{prefix}all")
        of_helper = f"{prefix}Seen *{self._records}"
        for signature in self._program.signatures:
            parameter = of_kernel if signature.function in self._program.kernels else of_helper
            yield signature.span, [f"({parameter}", "" if signature.empty else ", "]

    def _kernel_signatures(self) -> Edits:
        of_kernels = {
            signature.span: signature
            for signature in self._program.signatures
            if signature.function in self._program.kernels
        }
        parameter = f"volatile int *{self._prelude.prefix}all"
        return [(span, [f"({parameter}", "" if signature.empty else ", "]) for span, signature in of_kernels.items()]

    def _scopes(self) -> Edits:
        """An operator can take no further parameter, so in C++ each function has records of its own."""
        prefix = self._prelude.prefix
        self._prelude.define(_SCOPE)
        scope = f"{prefix}Scope {prefix}scope; {prefix}Seen *{self._records} = &{prefix}scope.seen;"
        starts = {
            opening_brace(function.body): f"{{ {prefix}everything = {prefix}all; {scope}"
            if function.kernel
            else f"{{ {scope}"
            for function in self._program.functions
            if not self._skipped.any_holds(function.body)
        }
        return [(brace, [start]) for brace, start in starts.items()]

    def _calls(self) -> Iterator[tuple[Span, Rope]]:
        for call in self._program.calls:
            argument = f"{self._records}->all" if call.function in self._program.kernels else self._records
            yield call.span, [f"({argument}", "" if call.empty else ", "]

    def _kernel_bodies(self) -> Iterator[tuple[Span, Rope]]:
        prefix, records = self._prelude.prefix, self._records
        begin = f"{prefix}Seen {records}[1]; {prefix}begin({records}, {prefix}all);"
        end = f"{prefix}end({records})"
        returns = Spans(self._program.returns)
        for kernel in self._program.kernels.values():
            yield opening_brace(kernel.body), [f"{{ {begin}"]
            yield closing_brace(kernel.body), [f"{end}; }}"]
            for keyword in returns.within(kernel.body):
                yield keyword, [f"return {end}"]


def is_target_of(node: Node, part: Node) -> bool:
    return isinstance(node, Assignment) and part is node.target
