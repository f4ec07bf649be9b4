"""A variant's woven text before any work-items are merged, parsed again."""

import re
from bisect import bisect_left
from dataclasses import replace
from functools import cached_property

from halfweave.core.errors import InputError
from halfweave.source.program import Program
from halfweave.source.text import Expansion, Rope
from halfweave.source.tree import SyntaxTree


class ScalarText:
    def __init__(self, program: Program, prelude: str, rope: Rope) -> None:
        self._program = program
        self._prelude = prelude
        self._rope = rope

    @cached_property
    def tree(self) -> SyntaxTree:
        tree = self._program.parse_woven(self._text)
        if tree.errors:
            raise InputError("Clang cannot parse its rewritten source", self._program.name)
        return tree

    def place(self, offset: int) -> str:
        """Return the author's file and line for an offset here. Weaving has kept the author's line breaks."""
        original, original_breaks = self._program.text, self._original_breaks
        lines_before = bisect_left(self._breaks, offset) - bisect_left(self._breaks, len(self._prelude))
        if lines_before > len(original_breaks):
            return original.place(original.whole.end)
        return original.place(original_breaks[lines_before - 1] + 1 if lines_before > 0 else 0)

    @cached_property
    def _text(self) -> str:
        text = replace(self._program.text, macros=self._macros_to_keep())
        return self._prelude + text.render(self._rope, inline_headers=True)

    def _macros_to_keep(self) -> tuple[Expansion, ...]:
        """The name of a plain number stays in the vector code, which then follows other -D values too."""
        program, text = self._program, self._program.text
        if any("define" in text[function.body] for function in program.functions):
            return ()
        return tuple(
            macro
            for macro in text.macros
            if macro.written.isidentifier() and macro.written not in program.undefined and _is_number(text[macro.span])
        )

    @cached_property
    def _breaks(self) -> list[int]:
        return _line_breaks(self._text)

    @cached_property
    def _original_breaks(self) -> list[int]:
        return _line_breaks(self._program.text.expanded)


def _line_breaks(text: str) -> list[int]:
    return [found.start() for found in re.finditer("\n", text)]


def _is_number(text: str) -> bool:
    bare = text.strip()
    if bare.startswith("(") and bare.endswith(")"):
        bare = bare[1:-1].removeprefix("-")
    return bare[:1] in set("0123456789.") and bare.replace(".", "").replace("e-", "").isalnum()
