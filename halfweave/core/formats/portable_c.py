"""Portable C: code that is written once, and becomes part of a kernel in any language or of a host's header.

`@word` is a placeholder, which the language or the header fills in. `$` starts each name that the code declares, and
becomes a prefix that the text around it does not use. Every language and the header have these words:

    @function                          what a function's definition starts with, if anything
    @float, @u8, @u16, @u32, @u64      float, and unsigned integers of so many bits
    @bits_of_float, @float_from_bits   functions from a float to the @u32 with the same bits, and back

A language has further words for kernels, which its `Prelude` lists.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

_PLACEHOLDER = re.compile(r"@(\w+)( ?)")


def fill(code: str, spell: Callable[[str], str]) -> str:
    """Replace each placeholder. One that is spelled as nothing takes the space after it along."""

    def replacement(placeholder: re.Match[str]) -> str:
        text = spell(placeholder[1])
        return text + placeholder[2] if text else ""

    return _PLACEHOLDER.sub(replacement, code)


class FunctionBody(NamedTuple):
    """The statements of a function, and the expression that it then returns."""

    result: str
    statements: tuple[str, ...] = ()

    def definition(self, signature: str, cast: str = "") -> str:
        """Return the whole function. `cast` is a cast or a function that its result goes through."""
        result = f"{cast}({self.result})" if cast else self.result
        if not self.statements:
            return f"@function {signature} {{ return {result}; }}"
        lines = [f"    {line}" for line in (*self.statements, f"return {result};")]
        return "\n".join([f"@function {signature}", "{", *lines, "}"])
