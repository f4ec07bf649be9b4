"""Tell which declarations are accumulators."""

from halfweave.source.text import NestedSpans
from halfweave.source.tree import Assignment, Cast, Node, Operation, Program, Role, Wrapper


def accumulators(program: Program) -> set[int]:
    """The declarations that a loop, or a helper through a pointer, updates from their own value."""
    found = set()
    loops = NestedSpans(loop.span for loop in program.loops)
    for statement in program.statements:
        node = statement.use.node
        if not isinstance(node, Assignment) or node.home is None:
            continue
        if not (node.operator or (node.value and _has_operand(program, node.value, program.text[node.target.span]))):
            continue
        declaration = program.declarations[node.home]
        loop = loops.innermost(node.span.start)
        outlives = loop is not None and not loop.start <= declaration.offset < loop.end
        lent = (
            declaration.role is Role.PARAMETER and declaration.type.depth and declaration.owner not in program.kernels
        )
        if outlives or lent:
            found.add(node.home)
    return found


def _has_operand(program: Program, node: Node, text: str) -> bool:
    if isinstance(node, Operation):
        return any(_has_operand(program, operand, text) for operand in node.operands)
    return program.text[node.span] == text or (
        isinstance(node, Wrapper | Cast) and _has_operand(program, node.value, text)
    )
