"""Rewrite expressions so that each pointer brings its array's bounds along, and each access is tested against them."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from halfweave.languages.bounds import BoundsText, Pointer, Reach, code, size_of, then, typeof
from halfweave.source.tree import POINTER, Call, Field, Function, Term, Variable

from . import syntax
from .checks import NO_BOUNDS, StrayReports, Tracking
from .places import Access, access_of, whole_element
from .source import Edit, WovenSource
from .syntax import bare, operands, points

_LONGEST_POINTER = 2**20  # characters. Each step of `p->next->next` repeats the text before it, to name its type.


class Surroundings(NamedTuple):
    """What is the same for all functions of a program."""

    source: WovenSource
    language: BoundsText
    reports: StrayReports
    callees: Mapping[Function, str]  # the names to call the instrumented functions by


class _Located(NamedTuple):
    """The text that evaluates an access's pointer and index, each once."""

    declarations: str
    statements: str
    reach: Reach
    element: str  # the access itself, after those statements


class CheckedExpressions:
    """Gives the checked text of one function's expressions."""

    def __init__(
        self, surroundings: Surroundings, tracking: Tracking, function: Function, lent: Collection[Variable]
    ) -> None:
        """`lent` are the variables whose address is taken."""
        self._source = surroundings.source
        self._language = surroundings.language
        self._reports = surroundings.reports
        self._callees = surroundings.callees
        self._tracking = tracking
        # A pointer variable has its bounds in a variable beside it, unless another pointer can change it.
        self.bounds_of: dict[Variable | None, str] = {
            variable: tracking.new_variable() for variable in _pointer_variables(function) if variable not in lent
        }

    def edits(self, outer: Term) -> Iterator[Edit]:
        """Yield the edits for a statement or an expression."""
        pending = [outer]
        while pending:
            term = pending.pop()
            is_in_macro = self._source.is_in_macro(term.span)
            if _only_combines(term) and not is_in_macro:
                # Its text stays. Making that anew for each operator of a long sum would copy all the terms before.
                pending += reversed(term.children)
            elif term.is_expression:
                yield term.span, self.value(term)
            elif is_in_macro:
                self._check_macro(term)
            elif term.variable:
                start = term.variable.start
                if start and term.variable.ctype.space == "private":
                    yield start.span, self._initialiser(start, self.bounds_of.get(term.variable))
            elif term.form == "return" and term.children and points(term.children[0]):
                yield term.children[0].span, self._kept_in(code("$s->$returned"), term.children[0])
            elif term.form != "other_declaration":
                pending += reversed(term.children)

    # Values

    def value(self, term: Term) -> str:
        source, form = self._source, term.form
        if source.is_in_macro(term.span):
            self._check_macro(term)
            return source.rewritten(term)
        if form in ("parentheses", "conversion"):
            inner = term.children[0]
            if points(inner) and not term.ctype.points:
                return self._tracking.stored(self.pointer(inner))
            return self._with_checked_parts(term)
        if form == "string" or syntax.is_fixed(term):
            return source.rewritten(term)
        if form == "size":  # it evaluates nothing
            return f"((size_t){term.value!r})" if self._calls_own(term) else source.rewritten(term)
        if form == "block_literal":
            raise source.refusal(term.span.start, "it has a block literal")
        if form == "list":
            return source.rewritten(term, *((element, self._initialiser(element)) for element in term.children))
        if term.ctype.points:
            return self.pointer(term).text
        if isinstance(term, Call):
            return self._call(term)
        if form == "assignment":
            return self._change(term)
        if form == "cast":
            inner = term.children[-1]
            text = self._tracking.stored(self.pointer(inner)) if points(inner) else self.value(inner)
            return source.rewritten(term, (inner, text))
        return self._read(term)

    def _with_checked_parts(self, term: Term) -> str:
        return self._source.edited(term.span, [edit for child in term.children for edit in self.edits(child)])

    def _initialiser(self, term: Term, variable: str | None = None) -> str:
        """`variable` is to get the bounds of the pointer that is initialised."""
        if variable and term.form == "list" and term.children:
            return self._source.rewritten(term, (term.children[0], self._kept_in(variable, term.children[0])))
        if variable:
            return self._kept_in(variable, term)
        if term.form == "designation":
            return self._source.rewritten(term, (term.children[-1], self._initialiser(term.children[-1])))
        if points(term) and bare(term).form not in ("list", "string"):
            return self._tracking.stored(self.pointer(term))
        return self.value(term)

    # Pointers

    def pointer(self, term: Term) -> Pointer:
        """Check an expression that is a pointer, an array or an image, or is converted to a pointer."""
        pointer = self._pointer(term)
        if len(pointer.text) > _LONGEST_POINTER:
            cause = "it follows too many pointers in one expression; give some of them names"
            raise self._source.refusal(term.span.start, cause)
        return pointer

    def _pointer(self, term: Term) -> Pointer:
        source, tracking, form, children = self._source, self._tracking, term.form, term.children
        if syntax.is_null(term):
            return Pointer(source.rewritten(term), NO_BOUNDS)
        if source.is_in_macro(term.span):
            self._check_macro(term)
            return tracking.looked_up(source.rewritten(term))
        unconverted = children[0].used_as if form == "conversion" else term.ctype
        if not syntax.has_bounds(unconverted):
            raise source.refusal(term.span.start, "an integer becomes a pointer with no cast; add one")
        if form in ("parentheses", "conversion", "cast"):
            inner = children[-1]
            if syntax.has_bounds(inner.used_as):
                return self._with_part(term, inner, self.pointer(inner))
            return tracking.looked_up(source.rewritten(term, (inner, self.value(inner))))
        if term.variable in self.bounds_of:
            return Pointer(source.rewritten(term), self.bounds_of[term.variable])
        if form == "string":
            return self._string(term)
        if syntax.is_array(term):
            return self._array(term)
        if term.is_address:
            return self._with_part(term, children[0], self._place(children[0]))
        if form == "assignment":
            return self._changed_pointer(term)
        if form == "binary":
            pointer = children[1] if points(children[1]) else children[0]
            return self._with_part(term, pointer, self.pointer(pointer))
        if form == "choice":
            variable = tracking.new_variable()
            return Pointer(self._chosen(variable, term), variable)
        if isinstance(term, Call):
            return self._returned(term)
        if form == "statement_expression":
            return self._last_of_statements(term)
        if form == "compound_literal":
            raise source.refusal(term.span.start, "it takes the address of a compound literal; give that a name")
        return tracking.looked_up(self._read(term))

    def _with_part(self, term: Term, part: Term, pointer: Pointer) -> Pointer:
        """Check an expression that stays in the array that this part of it is in."""
        others = [(other, self.value(other)) for other in operands(term) if other is not part]
        return Pointer(self._source.rewritten(term, (part, pointer.text), *others), pointer.bounds)

    def _kept_in(self, variable: str, term: Term) -> str:
        """Return the pointer's text, which also puts its bounds into this variable."""
        text, bounds = self.pointer(term)
        return text if bounds == NO_BOUNDS else then(text, f"{variable} = {bounds};")

    def _chosen(self, variable: str, choice: Term) -> str:
        """Check `a ? p : q`. A chain of those shares the variable, or each link would double the text."""
        condition, *sides = choice.children
        texts = []
        for side in sides:
            inner = bare(side)
            if inner.form == "choice" and inner.ctype.points and not self._source.is_in_macro(inner.span):
                texts.append((inner, self._chosen(variable, inner)))
            else:
                texts.append((side, self._kept_in(variable, side)))
        return self._source.rewritten(choice, (condition, self.value(condition)), *texts)

    def _last_of_statements(self, expression: Term) -> Pointer:
        *statements, last = expression.children[0].children
        edits = [edit for statement in statements for edit in self.edits(statement)]
        variable = self._tracking.new_variable()
        edits.append((last.span, self._kept_in(variable, last)))
        return Pointer(self._source.edited(expression.span, edits), variable)

    def _place(self, term: Term) -> Pointer:
        """Check an lvalue whose address is taken, which is no access."""
        term = term.expanded
        if term.variable:
            return Pointer(self._source.rewritten(term), self._tracking.bounds_of(term.variable))
        if term.form == "element":
            base, _ = syntax.base_and_index(term)
        elif term.form in ("parentheses", "conversion", "field", "swizzle", "unary"):
            base = term.children[0]
        else:
            cause = "it takes the address of a value that is in no variable; give that a name"
            raise self._source.refusal(term.span.start, cause)
        is_through_pointer = points(base) and term.form != "parentheses"
        return self._with_part(term, base, self.pointer(base) if is_through_pointer else self._place(base))

    def _array(self, term: Term) -> Pointer:
        """A row has the bounds of its whole array, and a field has its own."""
        place = self._place(term)
        if term.member is None or _is_flexible(term.member):
            return place
        variable, array = self._tracking.new_variable(), self._tracking.array(syntax.name_of(term))
        size, element = size_of(term.ctype), size_of(term.ctype.element)
        narrowing = code("{} = $field({}, $address($t), {}, {}, {});", variable, place.bounds, size, array, element)
        return Pointer(then(place.text, narrowing), variable)

    def _string(self, term: Term) -> Pointer:
        text, variable = self._source.rewritten(term), self._tracking.new_variable()
        size, array = size_of(term.ctype), self._tracking.array(text)
        return Pointer(then(text, code("{} = $bounds($address($t), {}, {}, 1);", variable, size, array)), variable)

    # Reads

    def _located(self, access: Access) -> _Located:
        base = self.pointer(access.base)
        index = "0" if access.subscript is None else self.value(access.subscript)
        stride = size_of(access.base.used_as.pointee)
        return _Located(
            declarations=code("{} $p; $Bounds $b; long $i;", typeof(base.text)),
            statements=code("$p = ({}); $b = {}; $i = ({});", base.text, base.bounds, index),
            reach=Reach(code("$b"), code("$p"), code("$i"), stride, access.offset, size_of(access.ctype)),
            element=code("$p[$i]{}", access.fields),
        )

    def _read(self, term: Term) -> str:
        if term.form == "swizzle" and points(term.children[0]):
            return self._loaded(term, whole_element(term.children[0])) + self._lanes(term, writes=False)
        if syntax.is_lane(term):
            return self.value(term.children[0]) + self._lanes(term, writes=False)
        if access := access_of(term):
            return self._loaded(term, access)
        return self._source.rewritten(term) if syntax.is_fixed(term) else self._with_checked_parts(term)

    def _loaded(self, term: Term, access: Access) -> str:
        declarations, statements, reach, element = self._located(access)
        stray = self._reports.stray_read(term, reach, typeof(element), access.ctype)
        template = "({{ {} {} {} $r = {} ? {} : {}; $r; }})"
        return code(template, declarations, statements, typeof(element), reach.inside, element, stray)

    def _lanes(self, term: Term, *, writes: bool) -> str:
        """Return what follows the vector in `v.xy`, `p->xy` or `v[i]`."""
        if term.form == "swizzle":
            return "." + self._source.tokens.before(term.span.end).text
        vector, index = term.children
        lanes, array = vector.used_as.lanes, self._tracking.array(syntax.name_of(vector))
        stray = self._reports.stray_index(term, str(array), code("$i"), str(lanes), writes=writes)
        template = "[({{ long $i = ({}); if (({})$i >= {}) {{ {} {} $i = 0; }} $i; }})]"
        return code(template, self.value(index), self._language.unsigned_long, lanes, stray, self._reports.harm())

    # Writes

    def _changed_pointer(self, assignment: Term) -> Pointer:
        tracking, (target, *given) = self._tracking, assignment.children
        is_assigned = assignment.name == "="
        if variable := self.bounds_of.get(bare(target).variable):
            values = [(part, self._kept_in(variable, part) if is_assigned else self.value(part)) for part in given]
            return Pointer(self._source.rewritten(assignment, *values), variable)
        variable = tracking.new_variable()
        after = tracking.store(code("$w"), variable)
        if is_assigned:
            return Pointer(self._change(assignment, self._kept_in(variable, given[0]), after=after), variable)
        return Pointer(self._change(assignment, before=tracking.look_up(variable, code("$w")), after=after), variable)

    def _change(self, assignment: Term, value: str | None = None, before: str = "", after: str = "") -> str:
        """Check an assignment, `++` or `--`. It is made to a copy, `$w`, which is then stored.

        The target is found where the author has it, so the two sides are evaluated in the same order as ever.
        `before` and `after` are statements for when the copy has its old and its new value.
        """
        source, (target, *given) = self._source, assignment.children
        values = [(part, value or self.value(part)) for part in given]
        place, lanes, access = self._without_lanes(target)
        if access is None and not after:
            return source.rewritten(assignment, (target, f"({source.rewritten(place)}){lanes}"), *values)
        if access is None:
            declarations, statements, element = "", "", source.rewritten(place)
            load, store = code("$w = {};", element), code("{} = $w;", element)
        else:
            declarations, statements, reach, element = self._located(access)
            stray_read = self._reports.stray_read(target, reach, typeof(element), access.ctype)
            load = code("if ({}) $w = {}; else $w = {};", reach.inside, element, stray_read)
            stored_lanes = "" if "[" in lanes else lanes  # an index is evaluated only once
            stray_write = self._reports.stray_write(target, reach, code("$w"))
            store = code("if ({0}) {1}{2} = $w{2}; else {3}", reach.inside, element, stored_lanes, stray_write)
        if assignment.name == "=" and not lanes:
            load = ""
        copy = code("(*({{ {} {} {} &$w; }})){}", statements, load, before, lanes)
        operation = source.rewritten(assignment, (target, copy), *values)
        template = "({{ {} {} $w; {} $r = ({}); {} {} $r; }})"
        return code(template, declarations, typeof(element), typeof(code("$w{}", lanes)), operation, after, store)

    def _without_lanes(self, target: Term) -> tuple[Term, str, Access | None]:
        """Return the whole vector that a target is in, the text that picks its lanes, and the vector's access."""
        place, lanes = bare(target), ""
        while place.form == "swizzle" or syntax.is_lane(place):
            lanes = self._lanes(place, writes=True) + lanes
            base = place.children[0]
            place = bare(base)
            if points(base):
                return place, lanes, whole_element(base)
        return place, lanes, access_of(place)

    # Calls

    def _call(self, call: Call) -> str:
        definition = call.definition
        if definition is None or definition not in self._callees:
            return self._language.checked_builtin(call, self._reports, self) or self._with_checked_parts(call)
        arguments = [code("$s")]
        if not self._source.is_authors(definition.offset):
            arguments.append(self._reports.line(call))
        for parameter, argument in zip(definition.parameters, call.arguments, strict=False):
            if syntax.has_bounds(parameter.ctype):
                pointer = self.pointer(argument)
                arguments += [pointer.text, pointer.bounds]
            else:
                arguments.append(self.value(argument))
        return f"{self._callees[definition]}({', '.join(arguments)})"

    def _returned(self, call: Call) -> Pointer:
        if self._language.returns_its_pointer(call):
            return self._with_part(call, call.arguments[0], self.pointer(call.arguments[0]))
        if call.definition not in self._callees:
            return self._tracking.looked_up(self._call(call))
        variable = self._tracking.new_variable()
        return Pointer(then(self._call(call), code("{} = $s->$returned;", variable)), variable)

    def _calls_own(self, outer: Term) -> bool:
        return any(isinstance(term, Call) and term.definition in self._callees for term in outer.walk_all())

    def _check_macro(self, outer: Term) -> None:
        """The text of a macro that is not expanded cannot be edited, so it must not need to be."""
        if self._calls_own(outer) or any(term.form == "variable" and term.ctype.points for term in outer.walk_all()):
            cause = "a macro that uses an array or calls a function cannot be expanded in place"
            raise self._source.refusal(outer.span.start, cause)


def _only_combines(term: Term) -> bool:
    """Whether it is an operator that makes a number of its operands, and touches no memory itself."""
    return term.form in ("binary", "choice") and not term.ctype.points


def _pointer_variables(function: Function) -> Iterator[Variable]:
    """Yield the parameters that have bounds, and the work-item's own pointers."""
    declarations = [term.declared for term in function.body.walk_all() if not term.is_expression and term.declared]
    for declared in (*function.parameters, *declarations):
        for variable in declared.walk():
            if not isinstance(variable, Variable):
                continue
            is_private_pointer = variable.ctype.kind == POINTER and variable.ctype.space == "private"
            if is_private_pointer or (variable.is_parameter and syntax.has_bounds(variable.ctype)):
                yield variable


def _is_flexible(field: Field) -> bool:
    """A last field of one element or none stands for whatever follows the struct."""
    return field is field.record.fields[-1] and field.ctype.length <= 1
