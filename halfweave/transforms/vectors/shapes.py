"""How the values of an expression differ among the work-items that are merged."""

from enum import Enum, auto

from halfweave.core.formats import INTEGERS, is_unsigned
from halfweave.source.frontend import Frontend
from halfweave.source.tree import Term, Variable

_SHIFTS = (("+", 0), ("+", 1), ("-", 0))  # an operator, and the position of the operand that it only shifts


class Shape(Enum):
    UNIFORM = auto()  # the same in all lanes
    CONSECUTIVE = auto()  # one more in each lane, so only the first is kept
    VARYING = auto()


class Shapes:
    """The shapes of one function's variables, as far as they are known, and those of its expressions."""

    def __init__(self, frontend: Frontend) -> None:
        self.variables: dict[Variable, Shape] = {}
        self.never_wrapped: set[Term] = set()  # casts of values that are known to lie in the range of an int
        self._frontend = frontend
        self._terms: dict[Term, Shape] = {}

    def assign(self, variable: Variable, shape: Shape) -> None:
        if self.variables.get(variable, Shape.UNIFORM) is not shape:
            self._terms.clear()
        self.variables[variable] = shape

    def forget(self, variable: Variable) -> None:
        if self.variables.pop(variable, Shape.UNIFORM) is not Shape.UNIFORM:
            self._terms.clear()

    def is_vector(self, variable: Variable) -> bool:
        return self.variables.get(variable) is Shape.VARYING

    def of(self, term: Term) -> Shape:
        if term not in self._terms:
            self._terms[term] = self._worked_out(term)
        return self._terms[term]

    def is_uniform(self, term: Term) -> bool:
        return self.of(term) is Shape.UNIFORM

    def is_contiguous(self, place: Term) -> bool:
        """Whether the lanes' elements lie one after the other in memory."""
        if not place.is_access or place.root is None or not place.root.is_memory:
            return False
        return [self.of(part) for part in place.parts if not self.is_uniform(part)] == [Shape.CONSECUTIVE]

    def _worked_out(self, term: Term) -> Shape:
        if term.variable:
            return self.variables.get(term.variable, Shape.UNIFORM)
        if term.asks(self._frontend.global_id) or term.asks(self._frontend.local_id):
            return Shape.CONSECUTIVE
        shapes = [self.of(part) for part in term.parts]
        differing = [shape for shape in shapes if shape is not Shape.UNIFORM]
        if not differing:
            return Shape.UNIFORM
        if differing == [Shape.CONSECUTIVE] and self._keeps_step(term, shapes.index(Shape.CONSECUTIVE)):
            return Shape.CONSECUTIVE
        return Shape.VARYING

    def _keeps_step(self, term: Term, position: int) -> bool:
        """Whether a term is consecutive, given that only its part at this position is."""
        if term.kind == "call":
            return (term.name, position) == (self._frontend.integer_multiply_add, 2) and term.declared is None
        if term.kind != "cast":
            return term.kind == "parentheses" or (term.kind == "binary" and (term.name, position) in _SHIFTS)
        source, target_size = term.parts[position].type, INTEGERS.get(term.type, 0)
        if source not in INTEGERS or target_size < INTEGERS["int"]:
            return False
        # An unsigned number may have wrapped around, which a wider one would show.
        return target_size <= INTEGERS[source] or not is_unsigned(source) or term in self.never_wrapped
