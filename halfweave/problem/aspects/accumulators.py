"""Tell which declarations are accumulators."""

from halfweave.source.program import Assignment, Cast, Node, Operation, Program, Role, Wrapper
from halfweave.source.text import NestedSpans


def accumulators(program: Program) -> set[int]:
    """The declarations that a loop, or a helper through a pointer, updates from their own value."""
    declarations = set()
    loops = NestedSpans(loop.span for loop in program.loops)
    for statement in program.statements:
        node = statement.use.node
        if not isinstance(node, Assignment) or node.home is None:
            continue
        if not _reads_its_target(program, node):
            continue
        declaration = program.declarations[node.home]
        loop = loops.innermost(node.span.start)
        outlives_loop = loop is not None and not loop.start <= declaration.offset < loop.end
        is_callers = (
            declaration.role is Role.PARAMETER and declaration.type.depth and declaration.owner not in program.kernels
        )
        if outlives_loop or is_callers:
            declarations.add(node.home)
    return declarations


def _reads_its_target(program: Program, assignment: Assignment) -> bool:
    """As `x += y` and `x = x * y` do."""
    if assignment.operator:
        return True
    target = program.text[assignment.target.span]
    return assignment.value is not None and _has_operand(program, assignment.value, target)


def _has_operand(program: Program, node: Node, text: str) -> bool:
    if isinstance(node, Operation):
        return any(_has_operand(program, operand, text) for operand in node.operands)
    if program.text[node.span] == text:
        return True
    return isinstance(node, Wrapper | Cast) and _has_operand(program, node.value, text)
