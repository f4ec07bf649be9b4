"""An expression's values in all the lanes: as a vector where there is a way, and else lane by lane."""

from collections.abc import Callable
from enum import Enum, auto

from halfweave.core.formats import HALF, INTEGERS, NUMBERS
from halfweave.languages.opencl import builtins
from halfweave.languages.opencl.prelude import Prelude
from halfweave.source.terms import ARRAY, BOOL, LOOPS, POINTER, SCALARS, Declined, Term, Terms, Variable
from halfweave.source.text import Span

_ORDERS, _EQUALITIES, _LOGIC = ("<", "<=", ">", ">="), ("==", "!="), ("&&", "||")
_SHIFTS = (("+", 0), ("+", 1), ("-", 0))  # by the operand's position
_SIGNED = {1: "char", 2: "short", 4: "int", 8: "long"}
# Their vector forms mean something else than the scalar one in each lane.
_NOT_BY_LANE = ("is", "signbit", "select", "dot", "cross", "length", "distance", "normalize", "fast_")
_BY_LANE = frozenset(
    [name for name in (*builtins.GENERIC, *builtins.FLOAT_ONLY) if not name.startswith(_NOT_BY_LANE)]
    + "abs abs_diff add_sat sub_sat hadd rhadd clz popcount mul24 mad24 mul_hi mad_hi rotate bitselect".split()
    + ["nextafter"]
)


class Shape(Enum):
    UNIFORM = auto()  # the same in all lanes
    CONSECUTIVE = auto()  # one more in each lane, so only the first is kept
    VARYING = auto()


class Lanes:
    """Of one function."""

    def __init__(self, terms: Terms, prelude: Prelude, count: int, call: Callable[["Lanes", Term], str | None]) -> None:
        """`call` gives a call of the vector form of one of the text's own functions, if it has one."""
        self.shapes: dict[Variable, Shape] = {}
        self._known: dict[Term, Shape] = {}
        self._harmless_calls: dict[str, bool] = {}
        self.count = count
        # More lanes than OpenCL's widest vector has are several vectors, whose operations can overlap.
        self.width = min(count, builtins.LANES[-1])
        self.first = 0  # the lane that the vectors of now start at
        self._terms = terms
        self._prelude = prelude
        self._call = call

    def each_vector(self, text: Callable[[], str]) -> list[str]:
        texts = []
        for first in range(0, self.count, self.width):
            self.first = first
            texts.append(text())
        self.first = 0
        return texts

    def name(self, name: str, lane: int | None = None) -> str:
        """Of the vector variable that holds this lane, or those of now."""
        number = (self.first if lane is None else lane) // self.width
        return f"{self._prelude.prefix}{name.removeprefix(self._prelude.prefix)}_{number + 1}" if number else name

    def type(self, scalar: str) -> str:
        return f"{'int' if scalar == BOOL else scalar}{self.width}"

    def set_shape(self, variable: Variable, shape: Shape | None) -> None:
        if self.shapes.get(variable, Shape.UNIFORM) is not (shape or Shape.UNIFORM):
            self._known.clear()
        self.shapes.pop(variable, None)
        self.shapes |= {variable: shape} if shape else {}

    def shape(self, term: Term) -> Shape:
        if term not in self._known:
            self._known[term] = self._shape(term)
        return self._known[term]

    def _shape(self, term: Term) -> Shape:
        if term.variable:
            return self.shapes.get(term.variable, Shape.UNIFORM)
        if term.asks("get_global_id"):
            return Shape.CONSECUTIVE
        shapes = [self.shape(part) for part in term.parts]
        others = [at for at, shape in enumerate(shapes) if shape is not Shape.UNIFORM]
        if not others:
            return Shape.UNIFORM
        is_shifted = [shapes[at] for at in others] == [Shape.CONSECUTIVE] and _keeps_step(term, others[0])
        return Shape.CONSECUTIVE if is_shifted else Shape.VARYING

    def is_run(self, place: Term) -> bool:
        """Whether the lanes' elements lie one after the other in memory."""
        shapes = [shape for part in place.parts if (shape := self.shape(part)) is not Shape.UNIFORM]
        root = place.root
        return place.is_access and shapes == [Shape.CONSECUTIVE] and root is not None and root.is_memory

    def scalar(self, term: Term, lane: int | None = 0) -> str:
        """Its text in one lane. With none, variables that are vectors are taken whole."""
        return self._terms.text(term.span, self._changes(term, lane))

    def _changes(self, term: Term, lane: int | None) -> dict[Span, str]:
        prefix, variable = self._prelude.prefix, term.variable
        if term.kind == "size":
            return {term.span: f"{term.value}UL"}
        if term.asks("get_global_size"):
            return {term.span: f"(size_t){prefix}items"}
        if term.asks("get_global_id"):
            return {term.span: f"({prefix}first + {lane})" if lane else f"{prefix}first"}
        if variable and term.kind == "variable" and self.shape(term) is Shape.CONSECUTIVE:
            return {term.span: f"({variable.name} + {lane})"} if lane else {}
        if variable and term.kind == "variable" and self.shape(term) is Shape.VARYING:
            suffix = "" if lane is None or term.type == ARRAY else f".s{lane % self.width:x}"
            return {term.span: self.name(variable.name, lane) + suffix}
        changes = {span: text for part in term.parts for span, text in self._changes(part, lane).items()}
        if lane is not None and self._is_held_in_vector(term):
            return {term.span: f"{self._terms.text(term.span, changes)}.s{lane % self.width:x}"}
        return changes

    def _is_held_in_vector(self, term: Term) -> bool:
        if term.kind not in ("variable", "element") or term.type not in SCALARS:
            return False
        return (root := term.root) is not None and self.shapes.get(root) is Shape.VARYING

    def place(self, term: Term, *, const: bool = False) -> str | None:
        """All lanes' elements as one vector that can be assigned to, if they are that."""
        if self._is_held_in_vector(term):
            indices = (part for one in term.walk() if one.kind == "element" for part in one.parts[1:])
            return self.scalar(term, None) if all(self.shape(one) is Shape.UNIFORM for one in indices) else None
        if not (self.is_run(term) and term.kind != "member" and term.type in NUMBERS and term.root):
            return None
        name = self._prelude.unaligned(term.type, self.width)
        return f"*(__{term.root.space} {'const ' * const}{name} *)&{self.scalar(term, self.first)}"

    def streamed(self, target: Term, value: str) -> str:
        """A store of a run that may bypass the caches."""
        store = self._prelude.streaming_store(target.type, self.width)
        return f"{store}(&{self.scalar(target, self.first)}, {value}, {self._prelude.prefix}items)"

    def vector(self, term: Term) -> str:
        """It needs no parentheses as an operand."""
        if term.type not in SCALARS:
            raise Declined("its work-items have vectors or structs of their own", term)
        type_, shape = self.type(term.type), self.shape(term)
        if shape is Shape.UNIFORM:
            return f"({type_})({self._exact(term, 0)})"
        if shape is Shape.CONSECUTIVE:
            steps = ", ".join(map(str, range(self.width)))
            return f"(({type_})({self.scalar(term, self.first)}) + ({type_})({steps}))"
        whole = self.place(term, const=True) or self._computed(term)
        return whole or f"({type_})({', '.join(self._exact(term, self.first + lane) for lane in range(self.width))})"

    def _exact(self, term: Term, lane: int) -> str:
        """A `true` would fill a vector with all its bits set."""
        is_truth = BOOL in (term.type, *(part.type for part in term.parts if term.kind == "cast"))
        text = self.scalar(term, lane)
        return f"(int)(bool)({text})" if is_truth else text

    def _computed(self, term: Term) -> str | None:
        parts, name = term.parts, term.name
        if any(part.type not in SCALARS for part in parts):
            return None
        match term.kind:
            case "parentheses":
                return self.vector(parts[0])
            case "cast" if not (HALF in (term.type, parts[-1].type) and self._prelude.lacks_half_builtins):
                return self.converted(self.vector(parts[-1]), parts[-1].type, term.type)
            case "unary" if name != "!":
                return f"({name}{self.vector(parts[0])})"
            case "binary" if name not in (*_ORDERS, *_EQUALITIES, *_LOGIC, ","):
                right = self.converted(self.vector(parts[1]), parts[1].type, term.type)
                return f"({self.vector(parts[0])} {name} {right})"
            case "unary" | "binary" if name != "," and (name not in _LOGIC or self.is_harmless(parts[1])):
                return f"(-{self.mask(term, term.type)})"
            case "choice" if self.shape(parts[0]) is Shape.UNIFORM:
                return f"(({self.scalar(parts[0])}) ? {self.vector(parts[1])} : {self.vector(parts[2])})"
            case "choice" if all(map(self.is_harmless, parts[1:])):
                return f"({self.mask(parts[0], term.type)} ? {self.vector(parts[1])} : {self.vector(parts[2])})"
            case "call" if self._terms.function(name):
                return self._call(self, term)
            case "call" if name in _BY_LANE or name.startswith("as_"):
                return f"{name}{self.width if name.startswith('as_') else ''}({', '.join(map(self.vector, parts))})"
        return None

    def converted(self, vector: str, source: str, target: str) -> str:
        if target == BOOL and source != BOOL:
            return f"(-{self._resized(f'({vector} != ({self.type(source)})(0))', source, 'int')})"
        return vector if self.type(source) == self.type(target) else f"convert_{self.type(target)}({vector})"

    def mask(self, condition: Term, for_type: str) -> str:
        """All bits set where it holds, in lanes as wide as those that it chooses among."""
        term = condition.bare
        parts, name = term.parts, term.name * (term.kind in ("unary", "binary"))
        if self.shape(term) is Shape.UNIFORM:
            return f"({self.type(_signed(for_type))})(({self.scalar(term)}) ? -1 : 0)"
        if name == "!":
            return f"(~{self.mask(parts[0], for_type)})"
        if name in _LOGIC and self.is_harmless(parts[1]):
            return f"({self.mask(parts[0], for_type)} {name[0]} {self.mask(parts[1], for_type)})"
        if name in (*_ORDERS, *_EQUALITIES) and parts[0].type in SCALARS:
            return self._resized(f"({self.vector(parts[0])} {name} {self.vector(parts[1])})", parts[0].type, for_type)
        return self._resized(f"({self.vector(term)} != ({self.type(term.type)})(0))", term.type, for_type)

    def _resized(self, mask: str, source: str, target: str) -> str:
        return self.converted(mask, _signed(source), _signed(target))

    def resized_mask(self, mask: str, for_type: str) -> str:
        """From one of ints."""
        return self._resized(mask, "int", for_type)

    def in_all(self, condition: Term, *, holds: bool) -> str:
        """A scalar test. If it passes, the condition holds in all lanes, or fails in all."""
        term = condition.bare
        parts, name = term.parts, term.name * (term.kind in ("unary", "binary"))
        if self.shape(term) is Shape.UNIFORM:
            return f"{'!' * (not holds)}({self.scalar(term)})"
        if name == "!":
            return self.in_all(parts[0], holds=not holds)
        if name in _LOGIC:
            first, second = (self.in_all(part, holds=holds) for part in parts)
            if (name == "&&") == holds:
                return f"({first} && {second})"
            if not self.is_harmless(parts[1]):  # only lanes that get to it may work it out
                second = f"({self.in_all(parts[0], holds=not holds)} && {second})"
            return f"({first} || {second})"
        if name in (*_ORDERS, *_EQUALITIES) and {*map(self.shape, parts)} == {Shape.UNIFORM, Shape.CONSECUTIVE}:
            return self._at_both_ends(term, holds=holds)
        masks = self.each_vector(lambda: self.mask(term, "int"))
        return f"all({' & '.join(masks)})" if holds else f"!any({' | '.join(masks)})"

    def _at_both_ends(self, comparison: Term, *, holds: bool) -> str:
        bound, moving = sorted(comparison.parts, key=lambda part: self.shape(part) is Shape.CONSECUTIVE)
        ends, cast = (0, self.count - 1), f"({moving.type})" * (moving.type != POINTER)
        first, last = (f"{cast}({self.scalar(moving, lane)})" for lane in ends)
        tests = [f"{first} < {last}"] * moving.type.startswith("u")  # or else it wraps around in between
        if comparison.name in _ORDERS:
            tests += [f"{'!' * (not holds)}({self.scalar(comparison, lane)})" for lane in ends]
        elif (comparison.name == "==") == holds:
            return "0"
        else:
            tests.append(f"(({self.scalar(bound)}) < {first} || ({self.scalar(bound)}) > {last})")
        return f"({' && '.join(tests)})"

    def is_harmless(self, term: Term) -> bool:
        """Whether lanes that would not get to it may work it out all the same."""
        for one in term.walk():
            is_load = one.is_access and any(part.type in (POINTER, ARRAY) for part in one.parts)
            divides = one.name in ("/", "%", "/=", "%=") and one.parts[-1].type in INTEGERS
            if is_load or one.kind in LOOPS or (divides and one.parts[-1].kind != "constant"):
                return False
            is_own = one.kind == "call" and not one.name.startswith(self._prelude.prefix)
            if is_own and not self._is_harmless_to_call(one.name):
                return False
        return True

    def _is_harmless_to_call(self, name: str) -> bool:
        if name not in self._harmless_calls:
            self._harmless_calls[name] = False  # in case it calls itself
            callee = self._terms.function(name)
            self._harmless_calls[name] = callee is None or self.is_harmless(callee.body)
        return self._harmless_calls[name]


def _signed(type_: str) -> str:
    return _SIGNED[NUMBERS.get(type_, 4)]


def _keeps_step(term: Term, position: int) -> bool:
    """Whether it is consecutive, if only its part at this position is."""
    if term.kind == "cast":
        source, target = term.parts[position].type, INTEGERS.get(term.type, 0)
        # An unsigned number may have wrapped around, which a wider one would show.
        return target >= 4 and source in INTEGERS and (target <= INTEGERS[source] or not source.startswith("u"))
    return term.kind == "parentheses" or (term.kind == "binary" and (term.name, position) in _SHIFTS)
