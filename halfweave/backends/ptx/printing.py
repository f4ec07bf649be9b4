"""Write edited kernels back into their module's text."""

from collections.abc import Mapping, Sequence

from .declarations import declaration_of
from .module import Module
from .syntax import Body, Label, Variable


def kernel_text(name: str, parameters: Sequence[Variable], directives: str, body: Body) -> str:
    lines = [
        f".visible .entry {name}({', '.join(map(declaration_of, parameters))})",
        directives,
        "{",
        *(f".reg .{type_} {register};" for register, type_ in body.registers.items()),
        *(f"{declaration_of(variable)};" for variable in body.variables.values()),
        *(f"{statement.name}:" if isinstance(statement, Label) else str(statement) for statement in body.statements),
        "}",
    ]
    return "\n".join(lines)


def with_kernels(module: Module, texts: Mapping[str, str]) -> str:
    """They go to the end, since what was inlined into them may name things that were declared later."""
    pieces, position = [], 0
    for start, end in sorted(module.functions[name].span for name in texts):
        pieces.append(module.text[position:start])
        position = end
    return "\n".join([*pieces, module.text[position:], *texts.values(), ""])
