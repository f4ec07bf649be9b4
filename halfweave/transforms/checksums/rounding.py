"""The formats that a product's values pass through in a variant, which bound how far rounding can take it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from halfweave.core.formats import BFLOAT16, DOUBLE, FLOAT, FORMATS, HALF, width
from halfweave.source.control_flow import Routine
from halfweave.source.dependence import Dependence, Held
from halfweave.source.terms import POINTER, Term
from halfweave.source.tree import Program, Role, Sum

from .formulas import Product

_DIGITS = {DOUBLE: 53, FLOAT: 24, HALF: 11, BFLOAT16: 8}


class Rounding(NamedTuple):
    """The worst of some formats."""

    unit: float  # the largest relative error of one rounding
    tiny: float  # the largest absolute error of an underflow, on a device that may flush subnormal numbers
    overflow: float

    @classmethod
    def of(cls, formats: Iterable[str], *, in_half: bool = False) -> "Rounding":
        every = set(formats)
        # Conversions to half keep its subnormal numbers. Its arithmetic need not.
        tiny = (2.0**-24 if one == HALF and not in_half else FORMATS[one].smallest_normal for one in every)
        overflow = min(FORMATS[one].overflows_from for one in every)
        return cls(max(2.0 ** -_DIGITS[one] for one in every), max(tiny), overflow)


class Roundings(NamedTuple):
    operand: Rounding  # a few times for each term
    operation: Rounding
    sum: Rounding  # once for each term, at the size of the partial sum
    result: Rounding


def roundings_of(
    dependence: Dependence,
    kernel: Routine,
    product: Product,
    formats: Mapping[int, str],
    sums: Mapping[Sum, str],
    arithmetic: str,
) -> Roundings:
    """Whatever is not known to hold an operand counts as a partial sum."""
    program, name = kernel.program, kernel.function.name
    parameters = program.kernels[name].parameters

    def format_of(index: int) -> str:
        return formats.get(index) or program.declarations[index].type.base

    def node_of(position: int) -> Hashable:
        variable = kernel.function.parameters[position]
        return Held(variable) if variable.type == POINTER else variable

    a, b, c = matrices = (product.a.position, product.b.position, product.c)
    scalars = [one.position for one in (product.alpha, product.beta) if one.position is not None]
    flows = {at: dependence.reach([node_of(at)], lambda edge: edge.kind != "control") for at in (*matrices, *scalars)}
    stored = dependence.reach(map(node_of, matrices), lambda edge: edge.kind == "alias")
    nodes = {
        variable.offset: Held(variable) if variable.type == POINTER else variable
        for routine in dependence.routines.values()
        if routine.program is program
        for variable in (*routine.function.parameters, *(term.variable for term in routine.function.body.walk()))
        if variable
    }
    operands, copies, partial = [], [format_of(parameters[a]), format_of(parameters[b])], [*sums.values()]
    for index in {index for function in program.reached_from([name]) for index in function.touches}:
        declaration, node = program.declarations[index], nodes.get(program.declarations[index].offset)
        if not declaration.type.has_format or declaration.role in (Role.CAST, Role.LITERALS) or node in stored:
            continue
        own, origins = format_of(index), [at for at, reached in flows.items() if node in reached]
        if node is None or declaration.role is Role.RETURN or {a, b} <= set(origins):
            partial.append(own)
        elif (
            origins in ([a], [b]) and abs(product.alpha.number) == 1 and _holds(own, format_of(parameters[origins[0]]))
        ):
            copies.append(own)
        else:
            operands.append(own)
    for routine, term, target in _conversions(dependence, program):
        nodes_of_term = {one.node for one in dependence.sources(routine, term)}
        (operands if any(nodes_of_term.isdisjoint(flows[at]) for at in (a, b)) else partial).append(target)
    result = format_of(parameters[c])
    if _updates_again(dependence, kernel, node_of(c), sums):
        partial.append(result)
    in_half = arithmetic == HALF or bool(program.half_values)
    operations = [
        one if width(one) > width(HALF) or (in_half and one == HALF) else FLOAT for one in (*operands, *copies)
    ]
    worst = (
        Rounding.of(some, in_half=in_half)
        for some in (operands + operations, operations, partial or operations, [result])
    )
    return Roundings(*worst)


def _conversions(dependence: Dependence, program: Program) -> Iterator[tuple[Routine, Term, str]]:
    """Those that the author wrote out between two formats, which a variant keeps."""
    for routine in (one for one in dependence.routines.values() if one.program is program):
        for term in routine.function.body.walk():
            if not (term.is_floating and term.parts and term.parts[-1].is_floating):
                continue
            if term.kind == "cast" and term.span != term.parts[-1].span and term.parts[-1].type != term.type in _DIGITS:
                yield routine, term, term.type
            elif term.kind == "call":
                yield from ((routine, term, one) for one in _DIGITS if term.name.startswith(f"convert_{one}"))


def _holds(format_: str, other: str) -> bool:
    return format_ == other or width(format_) > width(other)


def _updates_again(dependence: Dependence, kernel: Routine, result: Hashable, sums: Mapping[Sum, str]) -> bool:
    """Whether an element of the result may be stored more than once: in a loop that does not move on to another."""
    memory = dependence.aliases(result)
    private = {span: sum_ for sum_ in sums for span in sum_.accesses}
    for routine, target in dependence.stores_into(memory):
        if routine is not kernel:
            return True
        address = {one.node for one in dependence.address(routine, target)}
        for loop in dependence.controls[routine]:
            if loop.is_loop and loop.term.span.holds(target.span):
                is_private = target.span in private and private[target.span].opening.start <= loop.term.span.start
                moving = dependence.reach(_stepped(loop.term), lambda edge: edge.kind == "data")
                is_folded = any(
                    term.name in ("/", "%", "&", ">>")
                    and len(term.parts) == 2
                    and term.parts[0].plain.variable in moving
                    for term in loop.term.walk()
                )
                if not is_private and (is_folded or moving.isdisjoint(address)):
                    return True
    return False


def _stepped(loop: Term) -> list[Hashable]:
    steps = loop.parts[2].walk() if loop.kind == "for" else ()
    return [term.parts[0].root for term in steps if term.kind == "assignment"]
