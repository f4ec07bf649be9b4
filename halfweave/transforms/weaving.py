"""One source file while a variant is woven into it, and the text that comes of that."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from halfweave.core.formats import DOUBLE, FORMATS, HALF
from halfweave.core.variants import Variant
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl.prelude import Prelude
from halfweave.source.directives import directive_edits
from halfweave.source.text import BYTE_ORDER_MARK, Rope, Span, Spans, splice, splice_all, to_bytes
from halfweave.source.tree import Program, Sum

from .kernels import ParsedKernels
from .parameters import TunableParameter
from .precision.declarations import Retyper
from .precision.expressions import Rewriter
from .precision.values import Value
from .wraps import Wrap, wrapped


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
    added_programs: Mapping[str, bytes] = field(default_factory=dict)  # that the original does not have, by file
    for_runner: tuple[object, ...] = ()  # what transformations need done around launches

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


def unchanged(program: Program) -> Woven:
    """The program as its author wrote it."""
    prelude = Prelude(Capabilities(), program.text.expanded, half_type=bool(program.half_values))
    return Woven(program, {}, {}, False, "", prelude.prefix, [program.text.whole])


@dataclass(frozen=True)
class WeaveSettings:
    """What the campaign says of all its variants."""

    parameters: Mapping[str, TunableParameter]  # of its space, by name
    seed: int
    keeps_interface: bool


Edits = list[tuple[Span, Rope]]


class Weaving:
    """Transformations fill in its lists. An edit names a span of the original text, so none disturbs another."""

    def __init__(
        self,
        kernels: ParsedKernels,
        program: Program,
        variant: Variant,
        formats: Mapping[int, str],
        capabilities: Capabilities,
        settings: WeaveSettings,
    ) -> None:
        """`formats` are the variant's, by declaration."""
        self.kernels = kernels
        self.program = program
        self.variant = variant
        self.formats = formats
        self.capabilities = capabilities
        self.settings = settings
        declarations = program.declarations
        self.retyped = {
            index: format_
            for index, format_ in formats.items()
            if format_ != declarations[index].type.base and declarations[index].source == program.number
        }
        half_type = bool(program.half_values) or (variant.arithmetic == HALF and capabilities.native_half)
        self.prelude = Prelude(capabilities, program.text.expanded, half_type=half_type)
        if DOUBLE in self.retyped.values():
            self.prelude.enable_double()

        # For `Transformation.prepare`, since these decide how expressions are rewritten:
        self.private_sums: dict[Sum, str] = {}  # with their formats
        self.held_in_variables: dict[Span, Value] = {}  # accesses to memory, and the variable that takes their place
        self.call_forms: dict[Span, str] = {}  # by the name in a call of a built-in

        # In the order in which they are made:
        self.first_edits: Edits = []
        self.wraps: list[Wrap] = []
        self.edits: Edits = []
        self.last_edits: Edits = []

        self.flags: list[str] = []
        self.widths: dict[str, int] = {}
        self.added_programs: dict[str, bytes] = {}
        self.for_runner: list[object] = []

        self._passed_as = self._argument_formats()
        self._with_new_expressions: Rope = [program.text.whole]
        self._ran_in_half = False

    def change_formats(self) -> None:
        """Rewrite the retyped declarations, and each statement that uses one or has a call with a new form."""
        program = self.program
        rewriter = Rewriter(
            program,
            self.retyped,
            self._passed_as,
            self.variant.arithmetic,
            self.capabilities,
            self.prelude,
            self.held_in_variables,
            self.call_forms,
            self.kernels.sites.pinned_expressions(program),
        )
        changed = {*self.retyped, *(sum_.home for sum_ in self.private_sums)}
        changed_calls = Spans(self.call_forms)
        expressions = [
            (statement.use.node.span, rewriter.use(statement.use))
            for statement in program.statements
            if not changed.isdisjoint(statement.touches) or changed_calls.within(statement.use.node.span)
        ]
        self._with_new_expressions = splice(program.text.whole, expressions)
        self._ran_in_half = rewriter.ran_in_half
        self.edits += Retyper(program, self.retyped, self._passed_as, self.prelude).edits()
        self.edits += directive_edits(program, changed, self.prelude.extensions)

    def text(self) -> Rope:
        """With all the edits so far."""
        # A private sum's statements go inside a wrap that holds its loop, and around any other.
        summing_loops = Spans(sum_.opening for sum_ in self.private_sums)
        outer_wraps = [wrap for wrap in self.wraps if summing_loops.within(wrap.span)]
        inner_wraps = [wrap for wrap in self.wraps if not summing_loops.within(wrap.span)]
        text = self._with_new_expressions
        if self.first_edits:
            text = splice_all(text, self.first_edits)
        text = wrapped(text, outer_wraps)
        text = splice_all(text, self.edits)
        text = wrapped(text, inner_wraps)
        if self.last_edits:
            text = splice_all(text, self.last_edits)
        return text

    def result(self) -> Woven:
        if self.flags:
            self.prelude.define(f"/* Build this with {' '.join(self.flags)}. */")
        return Woven(
            program=self.program,
            formats=self.retyped,
            passed_as=self._passed_as,
            emulated=self._ran_in_half and not self.capabilities.native_half,
            prelude=self.prelude.text(),
            prefix=self.prelude.prefix,
            rope=self.text(),
            widths=self.widths,
            flags=tuple(self.flags),
            added_programs=self.added_programs,
            for_runner=tuple(self.for_runner),
        )

    def _argument_formats(self) -> dict[int, str]:
        """The scalar parameters of kernels that arrive in another format than their own."""
        retyped_values = self.program.kernel_values & self.retyped.keys()
        if self.settings.keeps_interface:
            return {index: self.program.declarations[index].type.base for index in retyped_values}
        # Scalars in a storage format are not portable as kernel arguments.
        formats = {index: FORMATS[self.retyped[index]] for index in retyped_values}
        return {index: format_.computes_in for index, format_ in formats.items() if format_.is_storage_only}
