"""One source file with a variant woven into it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from halfweave.languages.capabilities import Capabilities
from halfweave.languages.fitted_types import FittedSite
from halfweave.languages.language import Language
from halfweave.languages.registry import language_of
from halfweave.source.program import Program
from halfweave.source.text import BYTE_ORDER_MARK, Rope, to_bytes


@dataclass(frozen=True)
class Woven:
    program: Program
    formats: Mapping[int, str]  # of the declarations that are retyped
    passed_as: Mapping[int, str]  # of the kernel parameters that arrive in another format than their own
    emulated: bool  # it computes in half on a device that cannot
    prelude: str
    prefix: str  # of the names that weaving added
    rope: Rope
    widths: Mapping[str, int] = field(default_factory=dict)  # of the kernels whose work-items are merged
    flags: tuple[str, ...] = ()  # beside the program's own
    added_programs: Mapping[str, bytes] = field(default_factory=dict)  # that the original does not have, by file
    for_runner: tuple[object, ...] = ()  # what transformations need done around launches
    fitted: Mapping[int, FittedSite] = field(default_factory=dict)  # of the declarations in fitted formats

    @classmethod
    def in_declared_formats(cls, program: Program, prelude: str, prefix: str, rope: Rope) -> "Woven":
        return cls(program, formats={}, passed_as={}, emulated=False, prelude=prelude, prefix=prefix, rope=rope)

    @property
    def language(self) -> Language:
        return language_of(self.program.name)

    @property
    def build_words(self) -> tuple[str, ...]:
        return (*self.program.options.build_words, *self.flags)

    @property
    def symbols(self) -> tuple[str, ...]:
        """The names in C++ of the kernels and the variables that a host asks for."""
        return (*self.program.entry_points.values(), *self.program.symbols)

    def source(self) -> bytes:
        """Return what takes the place of the author's file, with the same build options and the same headers."""
        body = self.program.text.render(self.rope, inline_headers=False)
        mark = BYTE_ORDER_MARK if body.startswith(BYTE_ORDER_MARK) else ""
        return to_bytes(mark + self._with_newlines(self.prelude) + body.removeprefix(mark))

    def standalone(self) -> bytes:
        """Return one file that builds by itself, with its headers and -D values. This is what is measured."""
        defines = "".join(
            f"#ifndef {name.partition('(')[0]}\n#define {name} {value}\n#endif\n"
            for name, value in self.program.options.defines
        )
        body = self.program.text.render(self.rope, inline_headers=True).removeprefix(BYTE_ORDER_MARK)
        return self._with_newlines(self.prelude + defines).encode() + to_bytes(body)

    def _with_newlines(self, text: str) -> str:
        return text.replace("\n", self.program.text.newline)


def unchanged(program: Program) -> Woven:
    """Return the program as its author wrote it."""
    prefix = language_of(program.name).prelude(Capabilities(), program.text.expanded).prefix
    return Woven.in_declared_formats(program, "", prefix, [program.text.whole])
