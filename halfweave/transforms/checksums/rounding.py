"""The formats that a product's values pass through in a variant, which bound how far rounding can take it."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from halfweave.core.formats import FORMATS, HALF
from halfweave.source.dependence import Held
from halfweave.source.dependence.control_flow import Control, Routine
from halfweave.source.program import Role
from halfweave.source.tree import POINTER, Term, Variable
from halfweave.transforms.weaving import Weaving

from .formulas import Product


class Rounding(NamedTuple):
    """How far rounding to some formats can take a value."""

    unit: float  # the largest relative error of one rounding
    tiny: float  # the largest absolute error of an underflow, on a device that may flush subnormal numbers
    overflow: float  # the least value that becomes infinite

    @classmethod
    def worst_of(cls, names: Iterable[str], *, computes_in_half: bool = False) -> "Rounding":
        formats = [FORMATS[name] for name in set(names)]
        # Conversions to half keep its subnormal numbers. Its arithmetic need not.
        underflows = (
            format_.smallest_subnormal if format_.name == HALF and not computes_in_half else format_.smallest_normal
            for format_ in formats
        )
        return cls(
            unit=max(2.0**-format_.significand_bits for format_ in formats),
            tiny=max(underflows),
            overflow=min(format_.overflows_from for format_ in formats),
        )


class Roundings(NamedTuple):
    operand: Rounding  # a few times for each term
    operation: Rounding
    sum: Rounding  # once for each term, at the size of the partial sum
    result: Rounding


def roundings_of(kernel: Routine, product: Product, weaving: Weaving) -> Roundings:
    formats = _ProductFormats(kernel, product, weaving)
    in_half = weaving.variant.arithmetic == HALF or bool(kernel.program.half_values)
    operations = [
        HALF if in_half and format_ == HALF else FORMATS[format_].computes_in
        for format_ in (*formats.operands, *formats.exact_copies)
    ]
    return Roundings(
        operand=Rounding.worst_of([*formats.operands, *operations], computes_in_half=in_half),
        operation=Rounding.worst_of(operations, computes_in_half=in_half),
        sum=Rounding.worst_of(formats.partial_sums or operations, computes_in_half=in_half),
        result=Rounding.worst_of([formats.result], computes_in_half=in_half),
    )


class _ProductFormats:
    """Sorts the formats in a product's kernel by what they hold. What may be more than an operand is a partial sum."""

    def __init__(self, kernel: Routine, product: Product, weaving: Weaving) -> None:
        self._kernel = kernel
        self._product = product
        self._weaving = weaving
        self._program = kernel.program
        self._dependence = dependence = weaving.kernels.dependence
        self._routines = [routine for routine in dependence.routines.values() if routine.program is kernel.program]
        body = kernel.function.body.span
        self._sums = {sum_: format_ for sum_, format_ in weaving.private_sums.items() if body.holds(sum_.opening)}
        # All that the values of each of the product's parameters get to.
        scalars = [factor.position for factor in (product.alpha, product.beta) if factor.position is not None]
        self._flows = {
            position: dependence.reach([self._parameter_node(position)], lambda edge: edge.kind != "control")
            for position in (*product.positions, *scalars)
        }

        self.exact_copies = [self._parameter_format(product.a.position), self._parameter_format(product.b.position)]
        self.operands: list[str] = []  # that may round them
        self.partial_sums = list(self._sums.values())
        self.result = self._parameter_format(product.c)
        self._add_declarations()
        self._add_written_conversions()
        if self._stores_results_again():
            self.partial_sums.append(self.result)

    def _parameter_node(self, position: int) -> Hashable:
        return _node_of(self._kernel.function.parameters[position])

    def _parameter_format(self, position: int) -> str:
        return self._weaving.format_of(self._program.kernels[self._kernel.function.name].parameters[position])

    def _add_declarations(self) -> None:
        program, product = self._program, self._product
        a, b = product.a.position, product.b.position
        matrices = self._dependence.reach(
            map(self._parameter_node, product.positions), lambda edge: edge.kind == "alias"
        )
        nodes = {variable.offset: _node_of(variable) for variable in self._variables()}
        functions = program.reached_from([self._kernel.function.name])
        for index in {index for function in functions for index in function.touches}:
            declaration = program.declarations[index]
            node = nodes.get(declaration.offset)
            if not declaration.type.has_format or declaration.role in (Role.CAST, Role.LITERALS) or node in matrices:
                continue
            format_ = self._weaving.format_of(index)
            origins = [position for position, reached in self._flows.items() if node in reached]
            if node is None or declaration.role is Role.RETURN or (a in origins and b in origins):
                self.partial_sums.append(format_)
            elif origins in ([a], [b]) and self._keeps_operand(format_, origins[0]):
                self.exact_copies.append(format_)
            else:
                self.operands.append(format_)

    def _variables(self) -> Iterator[Variable]:
        for routine in self._routines:
            yield from routine.function.parameters
            yield from (term.variable for term in routine.function.body.walk() if term.variable)

    def _keeps_operand(self, format_: str, position: int) -> bool:
        """Whether a variable of this format that gets only one matrix's values holds them unchanged."""
        is_scaled = abs(self._product.alpha.number) != 1
        return not is_scaled and FORMATS[format_].holds(FORMATS[self._parameter_format(position)])

    def _add_written_conversions(self) -> None:
        """A variant keeps the conversions between two formats that the author wrote out."""
        operand_flows = [self._flows[matrix.position] for matrix in (self._product.a, self._product.b)]
        for routine in self._routines:
            for term in routine.function.body.walk():
                if target := self._conversion_target(term):
                    nodes = {source.node for source in self._dependence.sources(routine, term)}
                    if any(nodes.isdisjoint(flow) for flow in operand_flows):
                        self.operands.append(target)
                    else:
                        self.partial_sums.append(target)

    def _conversion_target(self, term: Term) -> str | None:
        if not (term.is_floating and term.parts and term.parts[-1].is_floating):
            return None
        if term.kind == "call":
            return self._program.frontend.builtin(term.name).converts_to
        operand = term.parts[-1]
        is_written_cast = term.kind == "cast" and term.span != operand.span
        return term.type if is_written_cast and term.type != operand.type and term.type in FORMATS else None

    def _stores_results_again(self) -> bool:
        """Whether an element of the result may be stored more than once: in a loop that does not move on to another."""
        dependence = self._dependence
        private = {access: sum_ for sum_ in self._sums for access in sum_.accesses}
        for routine, target in dependence.stores_into(dependence.aliases(self._parameter_node(self._product.c))):
            if routine is not self._kernel:
                return True
            address = {source.node for source in dependence.address(routine, target)}
            for loop in dependence.controls[routine]:
                if not (loop.is_loop and loop.term.span.holds(target.span)):
                    continue
                is_private = target.span in private and private[target.span].opening.start <= loop.term.span.start
                if not is_private and not self._moves(loop, address):
                    return True
        return False

    def _moves(self, loop: Control, address: set[Hashable]) -> bool:
        """Whether an address follows a loop's counters, and nothing in the loop folds their values onto each other."""
        steps = loop.term.parts[2].walk() if loop.term.kind == "for" else ()
        counters = [term.parts[0].root for term in steps if term.kind == "assignment"]
        moving = self._dependence.reach(counters, lambda edge: edge.kind == "data")
        for term in loop.term.walk():
            if term.name in ("/", "%", "&", ">>") and len(term.parts) == 2 and term.parts[0].plain.variable in moving:
                return False
        return not moving.isdisjoint(address)


def _node_of(variable: Variable) -> Hashable:
    """Return what stands for a variable's values in the graph of dependence: for a pointer, its memory."""
    return Held(variable) if variable.type == POINTER else variable
