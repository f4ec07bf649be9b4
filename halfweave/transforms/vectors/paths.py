"""A function's statements, for all lanes at once."""

from collections.abc import Collection, Iterable

from halfweave.core.formats import INTEGERS
from halfweave.source.terms import (
    ARRAY,
    BOOL,
    JUMPS,
    LOOPS,
    POINTER,
    SCALARS,
    Declined,
    Function,
    Term,
    Terms,
    Variable,
)

from .lanes import Lanes, Shape

Lines = list[str]


def indented(lines: Iterable[str]) -> Lines:
    return [f"    {line}" for line in lines]


class Path:
    """Writing it also finds each variable's shape, so it is written again until those stay as they are."""

    def __init__(
        self, terms: Terms, lanes: Lanes, prefix: str, way_out: str | None, streamed: Collection[Variable] = ()
    ) -> None:
        """`way_out` is the statement that starts over, one work-item after the other. A helper has none."""
        self._streamed = streamed
        self._terms = terms
        self._lanes = lanes
        self._prefix = prefix
        self._way_out = way_out
        self._has_stored = False
        self._mask: tuple[tuple[str, str], ...] = ()  # a sign and a name for each branch around
        self._masks = 0
        self._under_mask: set[Variable] = set()  # declared where the mask is the one of now

    def of(self, function: Function) -> Lines:
        while True:
            before, self._has_stored, self._masks = dict(self._lanes.shapes), False, 0
            lines = self._inside(function.body)
            if self._lanes.shapes == before:
                return lines

    def _inside(self, term: Term) -> Lines:
        if term.kind != "block" or not term.parts:
            return self._statement(term)
        pragmas = self._terms.pragmas_before(self._terms.next_token(term.span.start + 1))
        lines = [pragma for pragma in pragmas if "FP_CONTRACT" in pragma]
        return lines + [line for part in term.parts for line in self._statement(part)]

    def _braced(self, head: str, body: Term) -> Lines:
        return [f"{head} {{".lstrip(), *indented(self._inside(body)), "}"]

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
                return [f"return {self._lanes.vector(_pure(term.parts[0]))};"]
            case "return" | "break" | "continue":
                return [f"{term.kind};"]
        return [f"{effect};" for effect in self._effects(term)]

    def _note(self, variable: Variable, shape: Shape, where: Term) -> Shape:
        shapes = self._lanes.shapes
        differs = shapes.get(variable, shape) is not shape or (shape is Shape.CONSECUTIVE and variable.type == ARRAY)
        self._lanes.set_shape(variable, Shape.VARYING if differs else shape)
        if shapes[variable] is Shape.VARYING and variable.type == POINTER:
            raise Declined(f"neighbouring work-items' pointers '{variable.name}' are not neighbours", where)
        if shapes[variable] is Shape.VARYING and variable.element not in SCALARS:
            raise Declined(f"each work-item has a vector or a struct of its own, '{variable.name}'", where)
        return shapes[variable]

    def _declarations(self, term: Term) -> Lines:
        lanes, variables = self._lanes, [part.variable for part in term.parts if part.variable]
        self._under_mask.update(variables)
        for variable in variables:
            if variable.start:
                self._note(variable, lanes.shape(_pure(variable.start)), term)
        if all(lanes.shapes.get(variable) is not Shape.VARYING for variable in variables):
            return [lanes.scalar(term)]
        if len(variables) < len(term.parts):
            raise Declined("it defines a type in a variable's declaration", term)
        return [line for variable in variables for line in self._declaration(variable, term)]

    def _declaration(self, variable: Variable, where: Term) -> Lines:
        lanes, start = self._lanes, variable.start
        if variable.element not in SCALARS or variable.type == POINTER:
            raise Declined(f"'{variable.name}' needs a declaration of its own", where)
        lengths = "".join(f"[{length}]" for length in variable.lengths)
        if lanes.shapes.get(variable) is not Shape.VARYING:
            return [f"{variable.element} {variable.name}{lengths}{f' = {lanes.scalar(start)}' if start else ''};"]
        type_ = lanes.type(variable.element)
        return lanes.each_vector(
            lambda: f"{type_} {lanes.name(variable.name)}{lengths}{f' = {self._values(start)}' if start else ''};"
        )

    def _values(self, start: Term) -> str:
        return f"{{{', '.join(map(self._values, start.parts))}}}" if start.kind == "list" else self._lanes.vector(start)

    def _effects(self, expression: Term) -> list[str]:
        term = expression.bare
        if (term.kind, term.name) == ("binary", ","):
            return [effect for part in term.parts for effect in self._effects(part)]
        if term.kind != "assignment":
            _pure(term)
            return []
        lanes, (target, *given) = self._lanes, map(_pure, term.parts)
        target, root = target.bare, target.root
        assert root is not None
        if root.is_memory:
            self._has_stored = True
            if lanes.shape(target) is Shape.UNIFORM and lanes.shape(term) is not Shape.UNIFORM:
                raise Declined(f"all work-items write to {self._terms.text(target.span, {})}", term)
            is_scalar = lanes.shape(term) is Shape.UNIFORM
        else:
            is_scalar = self._note(root, self._shape_after(term, target, root), term) is not Shape.VARYING
        if is_scalar:
            return [lanes.scalar(term)]
        return lanes.each_vector(lambda: self._stored(target, self._new_value(term, target, given)))

    def _shape_after(self, assignment: Term, target: Term, root: Variable) -> Shape:
        shape = self._lanes.shape
        given = shape(assignment.parts[1]) if assignment.parts[1:] else Shape.UNIFORM
        if self._mask and root not in self._under_mask:
            return Shape.VARYING
        if target.kind != "variable":
            return Shape.UNIFORM if shape(assignment) is Shape.UNIFORM else Shape.VARYING
        if assignment.name == "=":
            return given
        is_step = assignment.name in ("+=", "-=", "++", "--") and assignment.parts[-1].type in INTEGERS
        return (
            shape(target) if given is Shape.UNIFORM and (is_step or shape(target) is Shape.UNIFORM) else Shape.VARYING
        )

    def _new_value(self, assignment: Term, target: Term, given: list[Term]) -> str:
        lanes, operator = self._lanes, assignment.name[:-1]
        if not operator:
            return lanes.vector(given[0])
        promoted = "int" if target.type == BOOL or INTEGERS.get(target.type, 4) < 4 else target.type
        common = given[0].type if given and operator not in ("<<", ">>") else promoted
        right = (
            lanes.converted(lanes.vector(given[0]), given[0].type, common) if given else f"({lanes.type(common)})(1)"
        )
        left = lanes.converted(lanes.vector(target), target.type, common)
        return lanes.converted(f"({left} {operator} {right})", common, target.type)

    def _stored(self, target: Term, value: str) -> str:
        lanes = self._lanes
        if place := lanes.place(target):
            if target.root in self._streamed:
                return lanes.streamed(target, value)
            if self._mask and target.root not in self._under_mask:
                mask = " & ".join(sign + lanes.name(name) for sign, name in self._mask)
                return f"{place} = {lanes.resized_mask(f'({mask})', target.type)} ? {value} : {place}"
            return f"{place} = {value}"
        name = f"{self._prefix}value"
        stores = " ".join(
            f"{lanes.scalar(target, lanes.first + lane)} = {name}.s{lane:x};" for lane in range(lanes.width)
        )
        return f"{{ const {lanes.type(target.type)} {name} = {value}; {stores} }}"

    def _loop(self, term: Term) -> Lines:
        *clauses, body = term.parts[::-1] if term.kind == "do" else term.parts
        start, condition, step = clauses if term.kind == "for" else (None, clauses[0], None)
        self._has_stored |= any(map(_stores, term.walk()))
        first = self._statement(start) if start else []
        if self._lanes.shape(_pure(condition)) is not Shape.UNIFORM:
            raise Declined("its work-items may go round a loop different numbers of times", term)
        test, pragmas = self._lanes.scalar(condition), self._terms.pragmas_before(term.span.start)
        pragmas = [pragma for pragma in pragmas if "FP_CONTRACT" not in pragma]
        if step is None:
            lines = self._braced("do" if term.kind == "do" else f"while ({test})", body)
            return [*pragmas, *lines[:-1], f"}} while ({test});" if term.kind == "do" else "}"]
        steps = self._effects(step)
        if any(one.startswith("{") for one in steps):
            raise Declined("a loop's last clause writes to scattered elements", step)
        if len(first) > 1:
            return ["{", *indented([*first, *pragmas, *self._braced(f"for (; {test}; {', '.join(steps)})", body)]), "}"]
        return [*pragmas, *self._braced(f"for ({first[0] if first else ';'} {test}; {', '.join(steps)})", body)]

    def _branch(self, term: Term) -> Lines:
        lanes, (condition, *sides) = self._lanes, term.parts
        if lanes.shape(_pure(condition)) is Shape.UNIFORM:
            return self._sides([f"if ({lanes.scalar(condition)})", "else"], sides)
        can_start_over = self._way_out and not (self._has_stored or self._mask)
        # Lanes seldom disagree about their position, as at a border. About data they often do.
        is_about_data = any(
            one.is_access or (one.variable and lanes.shape(one) is Shape.VARYING) for one in condition.walk()
        )
        if all(map(self._can_be_masked, sides)) and (is_about_data or not can_start_over):
            return self._masked(condition, sides)
        if not can_start_over:
            return self._lane_by_lane(term)
        holds, fails = (lanes.in_all(condition, holds=holds) for holds in (True, False))
        lines = self._sides([f"if ({holds})", f"else if ({fails})"], sides)
        return [*lines, f"else {self._way_out}" if sides[1:] else f"else if (!({fails})) {self._way_out}"]

    def _sides(self, heads: list[str], sides: list[Term]) -> Lines:
        lines, before, after = [], self._has_stored, self._has_stored
        for head, side in zip(heads, sides, strict=False):
            self._has_stored = before
            lines += self._braced(head, side)
            last = side.parts[-1] if side.kind == "block" and side.parts else side
            after |= self._has_stored and last.kind != "return"
        self._has_stored = after
        return lines

    def _can_be_masked(self, side: Term) -> bool:
        return self._lanes.is_harmless(side) and not any(one.kind in JUMPS for one in side.walk())

    def _masked(self, condition: Term, sides: list[Term]) -> Lines:
        """Each side is worked out in all lanes, and kept in those that take it."""
        self._masks += 1
        lanes, name, outer = self._lanes, f"{self._prefix}mask{self._masks}", (self._mask, self._under_mask)
        lines = lanes.each_vector(
            lambda: f"const {lanes.type('int')} {lanes.name(name)} = {lanes.mask(condition, 'int')};"
        )
        for sign, side in zip(("", "~"), sides, strict=False):
            self._mask, self._under_mask = (*outer[0], (sign, name)), set()
            lines += self._braced("", side)
        self._mask, self._under_mask = outer
        return lines

    def _lane_by_lane(self, term: Term) -> Lines:
        inside = list(term.walk())
        loops = [one.span for one in inside if one.kind in LOOPS]
        for one in inside:
            if one.kind == "return" or (one.kind in JUMPS and not any(loop.holds(one.span) for loop in loops)):
                raise Declined(f"some of its work-items may {one.kind} where others go on", one)
        own = {one.variable for one in inside if one.kind == "declaration"}
        for one in inside:
            if _stores(one):
                self._has_stored = True
            elif one.kind == "assignment" and (root := one.parts[0].root) and root not in own:
                if root.element == BOOL:
                    raise Declined(f"only some of its work-items change the bool '{root.name}'", one)
                self._note(root, Shape.VARYING, one)
        for variable in filter(None, own):
            self._lanes.set_shape(variable, None)
        # A statement's span stops before its semicolon.
        texts = (self._lanes.scalar(term, lane) for lane in range(self._lanes.count))
        return [text if text.endswith(("}", ";")) else f"{text};" for text in texts]


def _stores(term: Term) -> bool:
    return term.kind == "assignment" and (root := term.parts[0].root) is not None and root.is_memory


def _pure(term: Term) -> Term:
    if inner := next((one for one in term.walk() if one.kind == "assignment"), None):
        raise Declined("it changes a variable in the middle of an expression", inner)
    return term
