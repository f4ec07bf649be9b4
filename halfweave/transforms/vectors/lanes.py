"""Write an expression's values in all the lanes: as a vector where there is a way, and else lane by lane."""

from collections.abc import Callable

from halfweave.core.formats import NUMBERS, signed_like
from halfweave.languages.prelude import Prelude
from halfweave.source.builtins import BuiltinKind
from halfweave.source.frontend import Frontend
from halfweave.source.text import Span
from halfweave.source.tree import ARRAY, BOOL, SCALARS, Declined, SyntaxTree, Term

from .shapes import Shape, Shapes
from .speculation import Speculation

ORDERS = ("<", "<=", ">", ">=")
COMPARISONS = (*ORDERS, "==", "!=")
LOGIC = {"&&": "&", "||": "|"}  # with the operators that do the same for masks

# Gives a call of the vector form of one of the text's own functions, if that has one.
HelperCall = Callable[["Lanes", Term], str | None]


class Lanes:
    """Writes the expressions of one function, for `count` work-items at once."""

    def __init__(
        self, tree: SyntaxTree, frontend: Frontend, prelude: Prelude, count: int, helper_call: HelperCall
    ) -> None:
        self.tree = tree
        self.prelude = prelude
        self.text = prelude.lanes
        self.shapes = Shapes(frontend)
        self.speculation = Speculation(tree, prelude.prefix)
        self.count = count
        # More lanes than the language's widest vector has are several vectors, whose operations can overlap.
        self.width = min(count, frontend.vector_lanes[-1])
        self.first = 0  # the first lane of the vector that is being written
        self._frontend = frontend
        self._helper_call = helper_call

    def for_each_vector(self, write: Callable[[], str]) -> list[str]:
        texts = []
        for first in range(0, self.count, self.width):
            self.first = first
            texts.append(write())
        self.first = 0
        return texts

    def variable_name(self, name: str, lane: int | None = None) -> str:
        """Return the name of the vector that holds this lane of a variable, or the lanes that are being written."""
        number = (self.first if lane is None else lane) // self.width
        if number == 0:
            return name
        prefix = self.prelude.prefix
        return f"{prefix}{name.removeprefix(prefix)}_{number + 1}"

    def type(self, scalar: str) -> str:
        return self.text.type(_in_vectors(scalar), self.width)

    def filled(self, scalar: str, value: str) -> str:
        """Return a vector of this scalar type with the same value in all lanes."""
        return self.text.vector(self.type(scalar), [value])

    # One lane

    def scalar(self, term: Term, lane: int | None = 0) -> str:
        """Return a term's text in one lane. With no lane, variables that are vectors are taken whole."""
        return self.tree.text(term.span, self._changes(term, lane))

    def _changes(self, term: Term, lane: int | None) -> dict[Span, str]:
        prefix = self.prelude.prefix
        if term.kind == "size":  # of a variable that may now be a vector
            return {term.span: f"{term.value}UL"}
        if term.asks(self._frontend.global_size):
            return {term.span: f"(size_t){prefix}items"}
        if term.asks(self._frontend.group_id):  # `positions` says why these answers do
            return {term.span: f"({self.text.position_type})0"}
        if term.asks(self._frontend.global_id) or term.asks(self._frontend.local_id):
            return {term.span: f"({prefix}first + {lane})" if lane else f"{prefix}first"}
        if term.variable and term.kind == "variable":
            if self.shapes.of(term) is Shape.CONSECUTIVE:
                return {term.span: f"({term.variable.name} + {lane})"} if lane else {}
            if self.shapes.of(term) is Shape.VARYING:
                name = self.variable_name(term.variable.name, lane)
                return {term.span: name if lane is None or term.type == ARRAY else self._component(name, lane)}
        changes = {span: text for part in term.parts for span, text in self._changes(part, lane).items()}
        if lane is not None and self._is_held_in_vector(term):
            return {term.span: self._component(self.tree.text(term.span, changes), lane)}
        return changes

    def _component(self, vector: str, lane: int) -> str:
        return self.text.lane(vector, lane % self.width)

    def _is_held_in_vector(self, term: Term) -> bool:
        if term.kind not in ("variable", "element") or term.type not in SCALARS:
            return False
        root = term.root
        return root is not None and self.shapes.is_vector(root)

    # All lanes

    def variable(self, term: Term) -> str | None:
        """Return the vector that holds all lanes' values of a variable, or of an element of a private array."""
        if not self._is_held_in_vector(term):
            return None
        indices = (index for inner in term.walk() if inner.kind == "element" for index in inner.parts[1:])
        return self.scalar(term, None) if all(map(self.shapes.is_uniform, indices)) else None

    def are_neighbours(self, term: Term) -> bool:
        """Whether the lanes' elements lie in memory as one vector."""
        return term.kind != "member" and term.type in NUMBERS and self.shapes.is_contiguous(term)

    def _loaded(self, term: Term) -> str | None:
        if not (self.are_neighbours(term) and term.root):
            return None
        return self.text.load(self.scalar(term, self.first), term.ctype.lane_type, self.width, term.root.space)

    def vector(self, term: Term) -> str:
        """Return a term's values as a vector, which needs no parentheses as an operand."""
        if term.type not in SCALARS:
            raise Declined("its work-items have vectors or structs of their own", term)
        shape = self.shapes.of(term)
        if shape is Shape.UNIFORM:
            return self.filled(term.ctype.lane_type, self._as_component(term, 0))
        if shape is Shape.CONSECUTIVE:
            steps = self.text.vector(self.type(term.type), map(str, range(self.width)))
            return f"({self.filled(term.type, self.scalar(term, self.first))} + {steps})"
        if whole := self.variable(term) or self._loaded(term) or self._computed(term):
            return whole
        components = [self._as_component(term, self.first + lane) for lane in range(self.width)]
        return self.text.vector(self.type(term.ctype.lane_type), components)

    def _as_component(self, term: Term, lane: int) -> str:
        """A `true` would fill a vector with all its bits set, so a truth becomes an int first."""
        is_truth = term.type == BOOL or (term.kind == "cast" and any(part.type == BOOL for part in term.parts))
        text = self.scalar(term, lane)
        return f"(int)(bool)({text})" if is_truth else text

    def _computed(self, term: Term) -> str | None:
        """Return a term as an operation on vectors, if there is one that does the same."""
        parts = term.parts
        if any(part.type not in SCALARS for part in parts):
            return None
        match term.kind:
            case "parentheses" if term.ctype.fitted_struct and term.bare.is_access:
                # Scattered fields keep the text around them, which lets the compiler merge each lane's loads.
                return self._loaded(term.bare)
            case "parentheses":
                return self.vector(parts[0])
            case "cast":
                return self.vector_as(parts[-1], term.type)
            case "unary" | "binary":
                return self._operation(term)
            case "choice":
                return self._choice(term)
            case "call":
                return self._call(term)
        return None

    def _operation(self, term: Term) -> str | None:
        operator, operands = term.name, term.parts
        if operator == "," or (operator in LOGIC and not self.speculation.is_safe(operands[1])):
            return None
        if operator == "!" or operator in LOGIC or operator in COMPARISONS:
            return f"(-{self.mask(term, term.type)})"
        if term.kind == "unary":
            return f"({operator}{self.vector(operands[0])})"
        right = self.vector_as(operands[1], term.type)
        return f"({self.vector(operands[0])} {operator} {right})"

    def _choice(self, term: Term) -> str | None:
        condition, *sides = term.parts
        if self.shapes.is_uniform(condition):
            return f"(({self.scalar(condition)}) ? {self.vector(sides[0])} : {self.vector(sides[1])})"
        if all(map(self.speculation.is_safe, sides)):
            return f"({self.text.select(self.mask(condition, term.type), *map(self.vector, sides))})"
        return None

    def _call(self, term: Term) -> str | None:
        if self.tree.function(term.name):
            return self._helper_call(self, term)
        builtin = self._frontend.builtin(term.name)
        if builtin.is_cast:
            return self.vector_as(term.parts[0], term.type)
        if not builtin.is_lanewise and builtin.kind is not BuiltinKind.REINTERPRETATION:
            return None
        function = self.text.builtin(term.name, self.width)
        return f"{function}({', '.join(map(self.vector, term.parts))})" if function else None

    def vector_as(self, term: Term, scalar: str) -> str:
        return self.converted(self.vector(term), term.type, scalar)

    def converted(self, vector: str, source: str, target: str) -> str:
        """Convert each lane from one scalar type to another."""
        if target == BOOL and source != BOOL:
            return f"(-{self.resized_mask(self._is_not_zero(vector, source), source, 'int')})"
        if _in_vectors(source) == _in_vectors(target):
            return vector
        return f"{self.text.conversion(_in_vectors(source), _in_vectors(target), self.width)}({vector})"

    # Masks, which have all bits set in the lanes where a condition holds

    def mask(self, condition: Term, for_type: str) -> str:
        """Return a condition's mask, in lanes as wide as the type that it chooses among."""
        term = condition.bare
        operator, operands = operator_of(term), term.parts
        if self.shapes.is_uniform(term):
            return self.filled(_mask_type(for_type), f"({self.scalar(term)}) ? -1 : 0")
        if operator == "!":
            return f"(~{self.mask(operands[0], for_type)})"
        if operator in LOGIC and self.speculation.is_safe(operands[1]):
            return f"({self.mask(operands[0], for_type)} {LOGIC[operator]} {self.mask(operands[1], for_type)})"
        if operator in COMPARISONS and operands[0].type in SCALARS:
            comparison = f"({self.vector(operands[0])} {operator} {self.vector(operands[1])})"
            return self.resized_mask(comparison, operands[0].type, for_type)
        return self.resized_mask(self._is_not_zero(self.vector(term), term.type), term.type, for_type)

    def resized_mask(self, mask: str, source: str, target: str) -> str:
        """Turn a mask that chooses among values of one type into one for another."""
        return self.converted(mask, _mask_type(source), _mask_type(target))

    def _is_not_zero(self, vector: str, scalar: str) -> str:
        return f"({vector} != {self.filled(scalar, '0')})"


def operator_of(term: Term) -> str:
    return term.name if term.kind in ("unary", "binary") else ""


def _in_vectors(scalar: str) -> str:
    """There are no vectors of bools."""
    return "int" if scalar == BOOL else scalar


def _mask_type(scalar: str) -> str:
    return signed_like(scalar) if scalar in NUMBERS else "int"
