"""Read and write the declarations of PTX's variables and registers."""

import math
import re

from .syntax import Unsupported, Variable, bits_of, is_type, split_operands

_VARIABLE = re.compile(
    r"""\s*(?:\.(?:visible|extern|weak|common)\s+)*
    \.(?P<space>global|shared|const|local|param)\s*
    (?:\.attribute\([^)]*\)\s*)?
    (?:\.align\s+(?P<alignment>\d+)\s*)?
    \.(?P<type>\w+)\s+
    (?:\.ptr\s*(?:\.(?:global|shared|const|local)\s*)?(?:\.align\s+\d+\s+)?)?
    (?P<name>[%\w$]+)\s*(?P<dimensions>(?:\[\d*\])*)
    \s*(?:=(?P<values>.*))?""",
    re.VERBOSE | re.DOTALL,
)
_REGISTERS = re.compile(r"\.reg\s*\.(\w+)\s+([^.]*)")


def parse_variable(text: str) -> Variable | None:
    """None if the text declares no variable in memory."""
    match = _VARIABLE.fullmatch(text)
    if match is None or not is_type(match["type"]):
        return None
    values = split_operands(re.sub("[{}]", "", match["values"] or ""))
    dimensions = [int(size or len(values)) for size in re.findall(r"\[(\d*)\]", match["dimensions"])]
    return Variable(
        name=match["name"],
        space=match["space"],
        type=match["type"],
        alignment=int(match["alignment"] or bits_of(match["type"]) // 8),
        length=math.prod(dimensions) if dimensions else None,
        initial_values=values,
    )


def parse_registers(text: str) -> dict[str, str]:
    """The type of each register that `.reg .b32 %r<3>, x` declares."""
    match = _REGISTERS.fullmatch(text)
    if match is None:
        raise Unsupported(f"the declaration `{text}`")
    names = []
    for declarator in split_operands(match[2]):
        stem, _, count = declarator.rstrip(">").partition("<")
        names += [f"{stem}{number}" for number in range(int(count))] if count else [stem]
    return dict.fromkeys(names, match[1])


def declaration_of(variable: Variable) -> str:
    """For a parameter, or a variable in a function. Neither has initial values."""
    if variable.length is None:
        is_natural = variable.alignment == variable.size
        alignment = "" if is_natural else f" .align {variable.alignment}"
        return f".{variable.space}{alignment} .{variable.type} {variable.name}"
    return f".{variable.space} .align {variable.alignment} .{variable.type} {variable.name}[{variable.length}]"
