"""Weave one variant of a program."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from halfweave.core.formats import DOUBLE, FLOAT, HALF
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl.prelude import STORAGE_FORMATS, Prelude
from halfweave.source.directives import directive_edits
from halfweave.source.text import BYTE_ORDER_MARK, Rope, Span, Spans, splice, splice_all, to_bytes
from halfweave.source.tree import Program, Sum

from .precision.declarations import Retyper
from .precision.expressions import Rewriter
from .stragglers.edits import Stragglers, wrapped
from .sums.edits import PrivateSums
from .vectors.merging import Merge, Merger


@dataclass(frozen=True)
class Woven:
    program: Program
    formats: Mapping[int, str]  # of the declarations that are retyped
    passed_as: Mapping[int, str]  # of the kernel parameters that arrive in another format than their own
    emulated: bool
    prelude: str
    prefix: str  # of the names that weaving added
    rope: Rope
    widths: Mapping[str, int] = field(default_factory=dict)  # of the kernels whose work-items are merged
    flags: tuple[str, ...] = ()  # beside the program's own

    @property
    def build_words(self) -> tuple[str, ...]:
        return (*self.program.options.build_words, *self.flags)

    def source(self) -> bytes:
        """What takes the place of the author's file: built with the same options, beside the same headers."""
        body = self.program.text.render(self.rope, inline_headers=False)
        mark = BYTE_ORDER_MARK if body.startswith(BYTE_ORDER_MARK) else ""
        return to_bytes(mark + self._with_newlines(self.prelude) + body.removeprefix(mark))

    def standalone(self) -> bytes:
        """One file that builds by itself, with its headers and -D values. This is what is measured."""
        defines = "".join(
            f"#ifndef {name.partition('(')[0]}\n#define {name} {value}\n#endif\n"
            for name, value in self.program.options.defines
        )
        body = self.program.text.render(self.rope, inline_headers=True).removeprefix(BYTE_ORDER_MARK)
        return self._with_newlines(self.prelude + defines).encode() + to_bytes(body)

    def _with_newlines(self, text: str) -> str:
        return text.replace("\n", self.program.text.newline)


def weave(
    program: Program,
    formats: Mapping[int, str],
    arithmetic: str = FLOAT,
    capabilities: Capabilities = Capabilities(),  # noqa: B008 (it is frozen)
    *,
    keep_interface: bool = False,
    private_sums: Mapping[Sum, str] | None = None,
    cheaper: Mapping[Span, str] | None = None,
    merges: Mapping[str, Merge] | None = None,
    flags: tuple[str, ...] = (),
    stragglers: Stragglers = Stragglers(),  # noqa: B008 (it is frozen)
    pinned: Collection[Span] = (),
) -> Woven:
    """`formats` are by declaration; those of one site must agree. The expressions in `pinned` keep their type."""
    declarations = program.declarations
    retyped = {
        index: format_
        for index, format_ in formats.items()
        if format_ != declarations[index].type.base and declarations[index].source == program.number
    }
    # Half scalars are not portable as kernel arguments.
    passed_as = {
        index: declarations[index].type.base if keep_interface else FLOAT
        for index in program.kernel_values & retyped.keys()
        if keep_interface or retyped[index] in STORAGE_FORMATS
    }
    half_type = bool(program.half_values) or (arithmetic == HALF and capabilities.native_half)
    prelude = Prelude(capabilities, program.text.expanded, half_type=half_type)
    if DOUBLE in retyped.values():
        prelude.enable_double()

    sums = PrivateSums(program, retyped, private_sums or {}, prelude)
    rewriter = Rewriter(
        program, retyped, passed_as, arithmetic, capabilities, prelude, sums.held, cheaper or {}, pinned
    )
    changed = {*retyped, *(sum_.home for sum_ in private_sums or ())}
    cheaper_calls = Spans(cheaper or ())
    expressions = [
        (statement.use.node.span, rewriter.use(statement.use))
        for statement in program.statements
        if not changed.isdisjoint(statement.touches) or cheaper_calls.within(statement.use.node.span)
    ]
    edits = Retyper(program, retyped, passed_as, prelude).edits() + sums.edits()
    edits += directive_edits(program, changed, prelude.extensions)
    rewritten = splice(program.text.whole, expressions)
    wraps = stragglers.wraps(prelude)
    # A private sum's statements go inside a wrap that holds its loop, and around any other.
    summing_loops = Spans(sum_.opening for sum_ in private_sums or ())
    outer = [wrap for wrap in wraps if summing_loops.within(wrap.span)]
    inner = [wrap for wrap in wraps if not summing_loops.within(wrap.span)]
    rope = wrapped(splice_all(wrapped(rewritten, outer), edits), inner)
    if merges:
        around, inside = Merger(program, prelude, rope).edits(merges)
        rope = splice_all(wrapped(splice_all(wrapped(splice_all(rewritten, around), outer), edits), inner), inside)
    if flags:
        prelude.define(f"/* Build this with {' '.join(flags)}. */")
    emulated = rewriter.ran_in_half and not capabilities.native_half
    widths = {name: merge.width for name, merge in (merges or {}).items()}
    parts = (prelude.text(), prelude.prefix, rope, widths, flags)
    return Woven(program, retyped, passed_as, emulated, *parts)
