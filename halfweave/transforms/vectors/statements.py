"""Write a function's statements for all lanes at once."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from halfweave.core.formats import INTEGERS
from halfweave.source.tree import ARRAY, BOOL, JUMPS, LOOPS, POINTER, SCALARS, Declined, Function, Term, Variable

from .agreement import in_all_lanes
from .lanes import Lanes
from .shapes import Shape

Lines = list[str]

_CONTRACTION = "FP_CONTRACT"  # this pragma belongs to its block, and any other to the loop after it


def indented(lines: Iterable[str]) -> Lines:
    return [f"    {line}" for line in lines]


class _Mask(NamedTuple):
    """Selects the lanes that take one side of a branch."""

    variable: str
    is_inverted: bool


class VectorBody:
    """Writes one function's body as vector code, and raises `Declined` where it cannot."""

    def __init__(self, lanes: Lanes, start_over: str | None = None, streamed: Collection[Variable] = ()) -> None:
        """`start_over` is the statement that runs the work-items one after the other instead. A helper has none.

        Stores through the `streamed` pointers may bypass the caches.
        """
        self._lanes = lanes
        self._shapes = lanes.shapes
        self._tree = lanes.tree
        self._prelude = lanes.prelude
        self._start_over = start_over
        self._streamed = streamed
        self._has_stored = False  # to memory, after which it is too late to start over
        self._masks: tuple[_Mask, ...] = ()  # of the branches around the statement that is being written
        self._mask_count = 0
        self._under_same_masks: set[Variable] = set()  # those that were declared under all of these masks

    def write(self, function: Function) -> Lines:
        """Writing also finds each variable's shape, so it is repeated until those stay as they are."""
        while True:
            shapes_before = dict(self._shapes.variables)
            self._has_stored, self._mask_count = False, 0
            lines = self._contents(function.body)
            if self._shapes.variables == shapes_before:
                return lines

    def _contents(self, body: Term) -> Lines:
        if body.kind != "block" or not body.parts:
            return self._statement(body)
        pragmas = self._tree.pragmas_before(self._tree.next_token(body.span.start + 1))
        lines = [pragma for pragma in pragmas if _CONTRACTION in pragma]
        return lines + [line for statement in body.parts for line in self._statement(statement)]

    def _braced(self, head: str, body: Term) -> Lines:
        return [f"{head} {{".lstrip(), *indented(self._contents(body)), "}"]

    def _statement(self, term: Term) -> Lines:
        match term.kind:
            case "block":
                return self._braced("", term) if term.parts else []
            case "declarations":
                return self._declarations(term)
            case "if":
                return self._branch(term)
            case "for" | "while" | "do":
                return self._loop(term)
            case "return" if term.parts:
                _check_pure(term.parts[0])
                return [f"return {self._lanes.vector(term.parts[0])};"]
            case "return" | "break" | "continue":
                return [f"{term.kind};"]
        return [f"{effect};" for effect in self._effects(term)]

    def _note_value(self, variable: Variable, shape: Shape, where: Term) -> None:
        """Note that a variable gets a value of this shape. One that gets different shapes has to be a vector."""
        is_mixed = self._shapes.variables.get(variable, shape) is not shape
        if is_mixed or (shape is Shape.CONSECUTIVE and variable.type == ARRAY):
            shape = Shape.VARYING
        self._shapes.assign(variable, shape)
        if shape is Shape.VARYING and variable.type == POINTER:
            raise Declined(f"the pointer '{variable.name}' is not consecutive across work-items", where)
        if shape is Shape.VARYING and variable.element not in SCALARS:
            raise Declined(f"each work-item has a vector or a struct of its own, '{variable.name}'", where)

    # Declarations

    def _declarations(self, term: Term) -> Lines:
        variables = [part.variable for part in term.parts if part.variable]
        self._under_same_masks.update(variables)
        for variable in variables:
            if variable.start:
                _check_pure(variable.start)
                self._note_value(variable, self._shapes.of(variable.start), term)
        if not any(map(self._shapes.is_vector, variables)):
            return [self._lanes.scalar(term)]
        if len(variables) < len(term.parts):
            raise Declined("it defines a type in a variable's declaration", term)
        return [line for variable in variables for line in self._declaration(variable, term)]

    def _declaration(self, variable: Variable, where: Term) -> Lines:
        lanes, start = self._lanes, variable.start
        if variable.element not in SCALARS or variable.type == POINTER:
            raise Declined(f"'{variable.name}' needs a declaration of its own", where)
        element = variable.ctype.element.lane_type
        lengths = "".join(f"[{length}]" for length in variable.lengths)
        if not self._shapes.is_vector(variable):
            initialiser = f" = {lanes.scalar(start)}" if start else ""
            return [f"{self._prelude.builtin_type(element)} {variable.name}{lengths}{initialiser};"]

        def as_vector() -> str:
            initialiser = f" = {self._initial_vectors(start, variable.element)}" if start else ""
            return f"{lanes.type(element)} {lanes.variable_name(variable.name)}{lengths}{initialiser};"

        return lanes.for_each_vector(as_vector)

    def _initial_vectors(self, start: Term, element: str) -> str:
        if start.kind == "list":
            return "{" + ", ".join(self._initial_vectors(part, element) for part in start.parts) + "}"
        return self._lanes.vector_as(start, element)

    # Assignments

    def _effects(self, expression: Term) -> list[str]:
        """Return the assignments that an expression makes, without semicolons."""
        term = expression.bare
        if term.kind == "binary" and term.name == ",":
            return [effect for part in term.parts for effect in self._effects(part)]
        if term.kind != "assignment":
            _check_pure(term)
            return []
        for side in term.parts:
            _check_pure(side)
        target = term.parts[0].bare
        root = target.root
        assert root is not None
        if root.is_memory:
            self._has_stored = True
            is_scalar = self._shapes.is_uniform(term)
            if self._shapes.is_uniform(target) and not is_scalar:
                raise Declined(f"all work-items write to {self._tree.text(target.span, {})}", term)
        else:
            self._note_value(root, self._shape_after(term, target, root), term)
            is_scalar = not self._shapes.is_vector(root)
        if is_scalar:
            return [self._lanes.scalar(term)]
        return self._lanes.for_each_vector(lambda: self._store(target, self._new_value(term, target)))

    def _shape_after(self, assignment: Term, target: Term, root: Variable) -> Shape:
        shapes = self._shapes
        if self._is_masked(root):
            return Shape.VARYING
        if target.kind != "variable":
            return Shape.UNIFORM if shapes.is_uniform(assignment) else Shape.VARYING
        given = shapes.of(assignment.parts[1]) if len(assignment.parts) > 1 else Shape.UNIFORM
        if assignment.name == "=":
            return given
        is_step = assignment.name in ("+=", "-=", "++", "--") and assignment.parts[-1].type in INTEGERS
        if given is Shape.UNIFORM and (is_step or shapes.is_uniform(target)):
            return shapes.of(target)
        return Shape.VARYING

    def _is_masked(self, variable: Variable | None) -> bool:
        """Whether an assignment here may change only some of a variable's lanes."""
        return bool(self._masks) and variable not in self._under_same_masks

    def _new_value(self, assignment: Term, target: Term) -> str:
        lanes, operator = self._lanes, assignment.name[:-1]
        given = assignment.parts[1] if len(assignment.parts) > 1 else None  # `++` and `--` have none
        if given and not operator:
            return lanes.vector(given)
        # Vectors are not promoted or converted as C's scalars are, so that is written out.
        common = given.type if given and operator not in ("<<", ">>") else _promoted(target.type)
        right = lanes.vector_as(given, common) if given else lanes.filled(common, "1")
        left = lanes.vector_as(target, common)
        return lanes.converted(f"({left} {operator} {right})", common, target.type)

    def _store(self, target: Term, value: str) -> str:
        lanes, prelude = self._lanes, self._prelude
        place = lanes.variable(target)
        if place is None and not lanes.are_neighbours(target):
            return self._scattered_store(target, value)
        if self._is_masked(target.root):
            mask = lanes.resized_mask(self._current_mask(), "int", target.type)
            value = lanes.text.select(mask, value, lanes.vector(target))
        if place:
            return f"{place} = {value}"
        element = lanes.scalar(target, lanes.first)
        if target.root in self._streamed and (function := lanes.text.streaming_store(target.type, lanes.width)):
            return f"{function}(&{element}, {value}, {prelude.prefix}items)"
        assert target.root is not None
        return lanes.text.store(element, target.ctype.lane_type, lanes.width, target.root.space, value)

    def _scattered_store(self, target: Term, value: str) -> str:
        lanes, name = self._lanes, f"{self._prelude.prefix}value"
        stores = " ".join(
            f"{lanes.scalar(target, lanes.first + lane)} = {lanes.text.lane(name, lane)};"
            for lane in range(lanes.width)
        )
        return f"{{ const {lanes.type(target.ctype.lane_type)} {name} = {value}; {stores} }}"

    def _current_mask(self) -> str:
        masks = []
        for variable, is_inverted in self._masks:
            name = self._lanes.variable_name(variable)
            masks.append(f"~{name}" if is_inverted else name)
        return f"({' & '.join(masks)})"

    # Loops

    def _loop(self, loop: Term) -> Lines:
        # What a later iteration finds stored counts as stored from the first.
        self._has_stored |= any(map(_is_store, loop.walk()))
        pragmas = [pragma for pragma in self._tree.pragmas_before(loop.span.start) if _CONTRACTION not in pragma]
        if loop.kind == "for":
            return self._for_loop(loop, pragmas)
        if loop.kind == "while":
            condition, body = loop.parts
            return [*pragmas, *self._braced(f"while ({self._loop_test(loop, condition)})", body)]
        body, condition = loop.parts
        test = self._loop_test(loop, condition)
        return [*pragmas, "do {", *indented(self._contents(body)), f"}} while ({test});"]

    def _for_loop(self, loop: Term, pragmas: Lines) -> Lines:
        start, condition, step, body = loop.parts
        before = self._statement(start)
        test = self._loop_test(loop, condition)
        steps = self._effects(step)
        if any(effect.startswith("{") for effect in steps):
            raise Declined("a loop's last clause writes to scattered elements", step)
        clauses = f"{test}; {', '.join(steps)}"
        if len(before) > 1:
            return ["{", *indented([*before, *pragmas, *self._braced(f"for (; {clauses})", body)]), "}"]
        first_clause = before[0] if before else ";"
        return [*pragmas, *self._braced(f"for ({first_clause} {clauses})", body)]

    def _loop_test(self, loop: Term, condition: Term) -> str:
        _check_pure(condition)
        if not self._shapes.is_uniform(condition):
            raise Declined("its work-items may run a loop for different numbers of iterations", loop)
        return self._lanes.scalar(condition)

    # Branches

    def _branch(self, branch: Term) -> Lines:
        condition, *sides = branch.parts
        _check_pure(condition)
        if self._shapes.is_uniform(condition):
            return self._sides([f"if ({self._lanes.scalar(condition)})", "else"], sides)
        can_start_over = self._start_over is not None and not self._has_stored and not self._masks
        # Lanes seldom disagree about their position, as at a border. About data they often do.
        is_about_data = any(map(self._is_data, condition.walk()))
        if all(map(self._can_be_masked, sides)) and (is_about_data or not can_start_over):
            return self._masked(condition, sides)
        if not can_start_over:
            return self._lane_by_lane(branch)
        holds = in_all_lanes(self._lanes, condition, holds=True)
        fails = in_all_lanes(self._lanes, condition, holds=False)
        lines = self._sides([f"if ({holds})", f"else if ({fails})"], sides)
        otherwise = "else" if len(sides) > 1 else f"else if (!({fails}))"
        return [*lines, f"{otherwise} {self._start_over}"]

    def _is_data(self, term: Term) -> bool:
        return term.is_access or (term.variable is not None and self._shapes.is_vector(term.variable))

    def _sides(self, heads: list[str], sides: list[Term]) -> Lines:
        """Write the sides of a branch that all lanes take together."""
        lines = []
        stored_before = stored_after = self._has_stored
        for head, side in zip(heads, sides, strict=False):
            self._has_stored = stored_before
            lines += self._braced(head, side)
            last = side.parts[-1] if side.kind == "block" and side.parts else side
            if self._has_stored and last.kind != "return":
                stored_after = True
        self._has_stored = stored_after
        return lines

    def _can_be_masked(self, side: Term) -> bool:
        return self._lanes.speculation.is_safe(side) and not any(term.kind in JUMPS for term in side.walk())

    def _masked(self, condition: Term, sides: list[Term]) -> Lines:
        """Work out each side in all lanes, and keep it in those that take it."""
        self._mask_count += 1
        lanes, name = self._lanes, f"{self._prelude.prefix}mask{self._mask_count}"
        lines = lanes.for_each_vector(
            lambda: f"const {lanes.type('int')} {lanes.variable_name(name)} = {lanes.mask(condition, 'int')};"
        )
        outer_masks, outer_variables = self._masks, self._under_same_masks
        for side, is_else in zip(sides, (False, True), strict=False):
            self._masks, self._under_same_masks = (*outer_masks, _Mask(name, is_inverted=is_else)), set()
            lines += self._braced("", side)
        self._masks, self._under_same_masks = outer_masks, outer_variables
        return lines

    def _lane_by_lane(self, branch: Term) -> Lines:
        """Repeat the whole branch for each lane, as scalar code."""
        terms = list(branch.walk())
        _check_stays_inside(terms)
        own_variables = {term.variable for term in terms if term.kind == "declaration" and term.variable}
        for term in terms:
            root = term.parts[0].root if term.kind == "assignment" else None
            if root and root.is_memory:
                self._has_stored = True
            elif root and root not in own_variables:
                if root.element == BOOL:
                    raise Declined(f"only some of its work-items change the bool '{root.name}'", term)
                self._note_value(root, Shape.VARYING, term)
        for variable in own_variables:
            self._shapes.forget(variable)
        # A statement's span stops before its semicolon.
        texts = (self._lanes.scalar(branch, lane) for lane in range(self._lanes.count))
        return [text if text.endswith(("}", ";")) else f"{text};" for text in texts]


def _promoted(scalar: str) -> str:
    is_narrow_integer = scalar == BOOL or (scalar in INTEGERS and INTEGERS[scalar] < INTEGERS["int"])
    return "int" if is_narrow_integer else scalar


def _is_store(term: Term) -> bool:
    root = term.parts[0].root if term.kind == "assignment" else None
    return root is not None and root.is_memory


def _check_pure(expression: Term) -> None:
    for term in expression.walk():
        if term.kind == "assignment":
            raise Declined("it changes a variable in the middle of an expression", term)


def _check_stays_inside(terms: list[Term]) -> None:
    """No jump may leave the statement that these terms make up."""
    loops = [term.span for term in terms if term.kind in LOOPS]
    for term in terms:
        if term.kind == "return" or (term.kind in JUMPS and not any(loop.holds(term.span) for loop in loops)):
            raise Declined(f"some of its work-items may {term.kind} where others go on", term)
