"""Rewrite expressions so that each pointer brings its array's bounds along, and each access is tested against them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from halfweave.source.libclang import Cursor, Kind, evaluate, initialiser_of, walk
from halfweave.source.registry import space_of

from . import syntax
from .builtins import checked_builtin
from .checks import NO_BOUNDS, Checks, Pointer, Reach, code, then, typeof
from .source import Edit
from .syntax import bare, operands, points, type_of

_CHANGES = ("=", "++", "--")
_SPACE_CASTS = ("to_global", "to_local", "to_private")
_LONGEST_POINTER = 2**20  # characters. Each step of `p->next->next` repeats the text before it, to name its type.


class _Access(NamedTuple):
    """`base[subscript].fields`"""

    base: Cursor
    subscript: Cursor | None
    fields: str
    offset: int
    type: syntax.Type


class Expressions:
    """Of one function."""

    def __init__(self, checks: Checks, function: Cursor, callees: Mapping[Cursor, str]) -> None:
        """`callees` has the names to call the instrumented functions by."""
        self._checks = checks
        self._source = checks.source
        self._callees = callees
        # A pointer variable has its bounds in a variable beside it, unless another pointer can change it.
        self.bounds_of: dict[Cursor, str] = {}
        cursors = list(walk(function))
        lent = (bare(operands(cursor)[0]) for cursor in cursors if self._is_unary(cursor, "&"))
        in_memory = {cursor.referenced for cursor in lent if cursor.kind == Kind.DECL_REF_EXPR}
        for cursor in cursors:
            if _is_pointer_variable(cursor) and cursor not in in_memory:
                self.bounds_of[cursor] = checks.new_variable()

    def edits(self, cursor: Cursor) -> Iterator[Edit]:
        """For a statement or an expression."""
        pending = [cursor]
        while pending:
            span = self._source.span(cursor := pending.pop())
            if self._only_combines(cursor) and not self._source.is_in_macro(span):
                # Its text stays. Making that anew for each operator of a long sum would copy all the terms before.
                pending += reversed(operands(cursor))
            elif cursor.kind.is_expression():
                yield span, self.value(cursor)
            elif self._source.is_in_macro(span):
                self._check_macro(cursor)
            elif cursor.kind == Kind.VAR_DECL:
                start = initialiser_of(cursor)
                if start is not None and space_of(type_of(cursor)) == "private":
                    yield self._source.span(start), self._initialiser(start, self.bounds_of.get(cursor))
            elif cursor.kind == Kind.RETURN_STMT and (results := list(filter(points, operands(cursor)))):
                yield self._source.span(results[0]), self._kept_in(code("$s->$returned"), results[0])
            elif not cursor.kind.is_declaration():
                pending += reversed(list(cursor.get_children()))

    def _only_combines(self, cursor: Cursor) -> bool:
        """Whether it is an operator that makes a number of its operands, and touches no memory itself."""
        is_operator = cursor.kind in (Kind.BINARY_OPERATOR, Kind.CONDITIONAL_OPERATOR)
        return is_operator and not points(cursor) and not self._changes(cursor)

    def value(self, cursor: Cursor) -> str:
        source, kind = self._source, cursor.kind
        span = source.span(cursor)
        if source.is_in_macro(span):
            self._check_macro(cursor)
            return source.edited(span)
        if kind == Kind.PAREN_EXPR or syntax.is_implicit_cast(cursor):
            inner = operands(cursor)[0]
            if points(inner) and not points(cursor):
                return self._checks.stored(self.pointer(inner))
            return self._with_checked_parts(cursor)
        if kind == Kind.STRING_LITERAL or syntax.is_fixed(cursor):
            return source.edited(span)
        if kind == Kind.CXX_UNARY_EXPR:  # sizeof evaluates nothing
            return f"((size_t){evaluate(cursor)!r})" if self._calls_own(cursor) else source.edited(span)
        if kind == Kind.BLOCK_EXPR:
            raise source.refusal(span.start, "it has a block")
        if kind == Kind.INIT_LIST_EXPR:
            return source.rewritten(cursor, *((part, self._initialiser(part)) for part in operands(cursor)))
        if points(cursor):
            return self.pointer(cursor).text
        if kind == Kind.CALL_EXPR:
            return self._call(cursor)
        if self._changes(cursor):
            return self._change(cursor)
        if kind == Kind.CSTYLE_CAST_EXPR:
            inner = operands(cursor)[-1]
            text = self._checks.stored(self.pointer(inner)) if points(inner) else self.value(inner)
            return source.rewritten(cursor, (inner, text))
        return self._read(cursor)

    def pointer(self, cursor: Cursor) -> Pointer:
        """For an expression that is a pointer, an array or an image, or is converted to a pointer."""
        pointer = self._pointer(cursor)
        if len(pointer.text) > _LONGEST_POINTER:
            cause = "it follows too many pointers in one expression; give some of them names"
            raise self._source.refusal(self._source.span(cursor).start, cause)
        return pointer

    def _pointer(self, cursor: Cursor) -> Pointer:
        source, checks = self._source, self._checks
        if syntax.is_null(cursor):
            return Pointer(source.rewritten(cursor), NO_BOUNDS)
        if source.is_in_macro(span := source.span(cursor)):
            self._check_macro(cursor)
            return checks.looked_up(source.edited(span))
        kind, parts, operator = cursor.kind, operands(cursor), source.operator(cursor)
        if kind == Kind.PAREN_EXPR or kind == Kind.CSTYLE_CAST_EXPR or syntax.is_implicit_cast(cursor):
            if syntax.has_bounds(parts[-1]):
                return self._with_part(cursor, parts[-1], self.pointer(parts[-1]))
            if kind != Kind.CSTYLE_CAST_EXPR:
                raise source.refusal(span.start, "an integer becomes a pointer with no cast; add one")
            return checks.looked_up(source.rewritten(cursor, (parts[-1], self.value(parts[-1]))))
        if kind == Kind.DECL_REF_EXPR and cursor.referenced in self.bounds_of:
            return Pointer(source.edited(span), self.bounds_of[cursor.referenced])
        if kind == Kind.STRING_LITERAL:
            return self._string(cursor)
        if syntax.is_array(cursor):
            return self._array(cursor)
        if operator == "&":
            return self._with_part(cursor, parts[0], self._place(parts[0]))
        if self._changes(cursor):
            return self._changed_pointer(cursor)
        if operator in ("+", "-", ","):
            part = parts[-1] if points(parts[-1]) else parts[0]
            return self._with_part(cursor, part, self.pointer(part))
        if kind == Kind.CONDITIONAL_OPERATOR:
            variable = checks.new_variable()
            return Pointer(self._chosen(variable, cursor), variable)
        if kind == Kind.CALL_EXPR:
            return self._returned(cursor)
        if kind == Kind.StmtExpr:
            *statements, last = next(cursor.get_children()).get_children()
            edits = [edit for statement in statements for edit in self.edits(statement)]
            variable = checks.new_variable()
            return Pointer(source.edited(span, [*edits, (source.span(last), self._kept_in(variable, last))]), variable)
        if kind == Kind.COMPOUND_LITERAL_EXPR:
            raise source.refusal(span.start, "it takes the address of a compound literal; give that a name")
        return checks.looked_up(self._read(cursor))

    def _with_checked_parts(self, cursor: Cursor) -> str:
        edits = [edit for child in cursor.get_children() for edit in self.edits(child)]
        return self._source.edited(self._source.span(cursor), edits)

    def _with_part(self, cursor: Cursor, part: Cursor, pointer: Pointer) -> Pointer:
        """An expression that stays in the array that this part of it is in."""
        others = [(other, self.value(other)) for other in operands(cursor) if other != part]
        return Pointer(self._source.rewritten(cursor, (part, pointer.text), *others), pointer.bounds)

    def _kept_in(self, variable: str, cursor: Cursor) -> str:
        """The pointer, whose bounds go into this variable."""
        text, bounds = self.pointer(cursor)
        return text if bounds == NO_BOUNDS else then(text, f"{variable} = {bounds};")

    def _chosen(self, variable: str, choice: Cursor) -> str:
        """Of `a ? p : q`. A chain of those shares the variable, or each link would double the text."""
        source, (condition, *sides) = self._source, operands(choice)
        texts = []
        for side in sides:
            inner = bare(side)
            if inner.kind == Kind.CONDITIONAL_OPERATOR and points(inner) and not source.is_in_macro(source.span(inner)):
                texts.append((inner, self._chosen(variable, inner)))
            else:
                texts.append((side, self._kept_in(variable, side)))
        return source.rewritten(choice, (condition, self.value(condition)), *texts)

    def _initialiser(self, cursor: Cursor, variable: str | None = None) -> str:
        parts = operands(cursor)
        if cursor.kind == Kind.INIT_LIST_EXPR and variable and parts:
            return self._source.rewritten(cursor, (parts[0], self._kept_in(variable, parts[0])))
        if variable:
            return self._kept_in(variable, cursor)
        if cursor.kind == Kind.UNEXPOSED_EXPR and type_of(cursor).spelling == "void":  # `.field = value`
            return self._source.rewritten(cursor, (parts[-1], self._initialiser(parts[-1])))
        if points(cursor) and bare(cursor).kind not in (Kind.INIT_LIST_EXPR, Kind.STRING_LITERAL):
            return self._checks.stored(self.pointer(cursor))
        return self.value(cursor)

    def _place(self, cursor: Cursor) -> Pointer:
        """An lvalue whose address is taken, which is no access."""
        if cursor.kind == Kind.DECL_REF_EXPR:
            return Pointer(self._source.rewritten(cursor), self.variable_bounds(cursor.referenced))
        parts = operands(cursor)
        if cursor.kind == Kind.ARRAY_SUBSCRIPT_EXPR:
            base = syntax.base_and_index(cursor)[0]
        elif cursor.kind in (Kind.PAREN_EXPR, Kind.MEMBER_REF_EXPR, Kind.UNARY_OPERATOR, Kind.UNEXPOSED_EXPR):
            base = parts[0]
        else:
            cause = "it takes the address of a value that is in no variable; give that a name"
            raise self._source.refusal(self._source.span(cursor).start, cause)
        is_through_pointer = points(base) and cursor.kind != Kind.PAREN_EXPR
        return self._with_part(cursor, base, self.pointer(base) if is_through_pointer else self._place(base))

    def variable_bounds(self, variable: Cursor) -> str:
        name, type_ = variable.spelling, type_of(variable)
        self._checks.has_private_arrays |= space_of(type_) == "private"
        if syntax.is_vector(type_):
            element = str(syntax.lane_size(type_))
        elif variable.kind == Kind.PARM_DECL:
            element = f"sizeof {name}"
        else:
            element = str(syntax.size_of(syntax.element_of(type_)))
        return code("$bounds($address(&{0}), sizeof {0}, {1}, {2})", name, self._checks.array(name), element)

    def _array(self, cursor: Cursor) -> Pointer:
        """A row has the bounds of its whole array, and a field has its own."""
        place, type_ = self._place(cursor), type_of(cursor)
        if cursor.kind != Kind.MEMBER_REF_EXPR or _is_flexible(cursor.referenced):
            return place
        variable, array = self._checks.new_variable(), self._checks.array(syntax.name_of(cursor))
        sizes = (syntax.size_of(type_), array, syntax.size_of(syntax.element_of(type_)))
        narrowing = code("{} = $field({}, $address($t), {}, {}, {});", variable, place.bounds, *sizes)
        return Pointer(then(place.text, narrowing), variable)

    def _string(self, cursor: Cursor) -> Pointer:
        text, variable = self._source.rewritten(cursor), self._checks.new_variable()
        sizes = (syntax.size_of(type_of(cursor)), self._checks.array(text))
        return Pointer(then(text, code("{} = $bounds($address($t), {}, {}, 1);", variable, *sizes)), variable)

    def _access(self, cursor: Cursor) -> _Access | None:
        """None unless it is reached through a pointer or by an index into an array."""
        cursor = bare(cursor)
        if syntax.is_fixed(cursor):
            return None
        if cursor.kind == Kind.ARRAY_SUBSCRIPT_EXPR:
            base, index = syntax.base_and_index(cursor)
            return _Access(base, index, "", 0, type_of(cursor)) if points(base) else None
        if self._is_unary(cursor, "*"):
            return _Access(operands(cursor)[0], None, "", 0, type_of(cursor))
        if cursor.kind != Kind.MEMBER_REF_EXPR:
            return None
        base = operands(cursor)[0]
        if (outer := _whole(base) if points(base) else self._access(base)) is None:
            return None
        offset = outer.offset + outer.type.get_offset(cursor.spelling) // 8
        return outer._replace(fields=f"{outer.fields}.{cursor.spelling}", offset=offset, type=type_of(cursor))

    def _located(self, access: _Access) -> tuple[str, str, Reach, str]:
        """The declarations and the statements that find the access, its bytes, and its text after those."""
        base = self.pointer(access.base)
        index = "0" if access.subscript is None else self.value(access.subscript)
        declarations = code("{} $p; $Bounds $b; long $i;", typeof(base.text))
        statements = code("$p = ({}); $b = {}; $i = ({});", base.text, base.bounds, index)
        sizes = (syntax.size_of(syntax.pointee(access.base)), access.offset, syntax.size_of(access.type))
        reach = Reach(code("$b"), code("$p"), code("$i"), *sizes)
        return declarations, statements, reach, code("$p[$i]{}", access.fields)

    def _read(self, cursor: Cursor) -> str:
        if syntax.is_swizzle(cursor) and points(base := operands(cursor)[0]):
            return self._loaded(cursor, _whole(base)) + self._lanes(cursor, writes=False)
        if _is_lane(cursor):
            return self.value(operands(cursor)[0]) + self._lanes(cursor, writes=False)
        if access := self._access(cursor):
            return self._loaded(cursor, access)
        return self._source.rewritten(cursor) if syntax.is_fixed(cursor) else self._with_checked_parts(cursor)

    def _loaded(self, cursor: Cursor, access: _Access) -> str:
        declarations, statements, reach, element = self._located(access)
        stray = self._checks.stray_read(cursor, reach, typeof(element), access.type)
        template = "({{ {} {} {} $r = {} ? {} : {}; $r; }})"
        return code(template, declarations, statements, typeof(element), reach.inside, element, stray)

    def _lanes(self, cursor: Cursor, *, writes: bool) -> str:
        """What follows the vector in `v.xy`, `p->xy` or `v[i]`."""
        if syntax.is_swizzle(cursor):
            return "." + self._source.tokens.within(*self._source.span(cursor))[-1].text
        vector, index = operands(cursor)
        checks, lanes = self._checks, type_of(vector).element_count
        array = str(checks.array(syntax.name_of(vector)))
        stray = checks.stray_index(cursor, array, code("$i"), str(lanes), writes=writes)
        template = "[({{ long $i = ({}); if ((ulong)$i >= {}) {{ {} {} $i = 0; }} $i; }})]"
        return code(template, self.value(index), lanes, stray, checks.harm())

    def _changes(self, cursor: Cursor) -> bool:
        return cursor.kind == Kind.COMPOUND_ASSIGNMENT_OPERATOR or self._source.operator(cursor) in _CHANGES

    def _changed_pointer(self, cursor: Cursor) -> Pointer:
        checks, (target, *given) = self._checks, operands(cursor)
        place, is_assigned = bare(target), self._source.operator(cursor) == "="
        if place.kind == Kind.DECL_REF_EXPR and (variable := self.bounds_of.get(place.referenced)):
            values = [(part, self._kept_in(variable, part) if is_assigned else self.value(part)) for part in given]
            return Pointer(self._source.rewritten(cursor, *values), variable)
        variable = checks.new_variable()
        if is_assigned:
            value = self._kept_in(variable, given[0])
            return Pointer(self._change(cursor, value, after=checks.store(code("$w"), variable)), variable)
        before, after = checks.look_up(variable, code("$w")), checks.store(code("$w"), variable)
        return Pointer(self._change(cursor, before=before, after=after), variable)

    def _change(self, cursor: Cursor, value: str | None = None, before: str = "", after: str = "") -> str:
        """An assignment, `++` or `--`. It is made to a copy, `$w`, which is then stored.

        The target is found where the author has it, so the two sides are evaluated in the same order as ever.
        `before` and `after` are statements for when the copy has its old and its new value.
        """
        checks, source, (target, *given) = self._checks, self._source, operands(cursor)
        values = [(part, value or self.value(part)) for part in given]
        place, lanes, access = bare(target), "", None
        while access is None and (syntax.is_swizzle(place) or _is_lane(place)):
            lanes, base = self._lanes(place, writes=True) + lanes, operands(place)[0]
            place, access = bare(base), _whole(base) if points(base) else None
        access = access or self._access(place)
        if access is None and not after:
            return source.rewritten(cursor, (target, f"({source.rewritten(place)}){lanes}"), *values)
        if access is None:
            declarations, statements, element = "", "", source.rewritten(place)
            load, store = code("$w = {};", element), code("{} = $w;", element)
        else:
            declarations, statements, reach, element = self._located(access)
            stray = checks.stray_read(target, reach, typeof(element), access.type)
            load = code("if ({}) $w = {}; else $w = {};", reach.inside, element, stray)
            stored = "" if "[" in lanes else lanes  # an index is evaluated only once
            stray = checks.stray_write(target, reach, code("$w"))
            store = code("if ({0}) {1}{2} = $w{2}; else {3}", reach.inside, element, stored, stray)
        if source.operator(cursor) == "=" and not lanes:
            load = ""
        operation = source.rewritten(
            cursor, (target, code("(*({{ {} {} {} &$w; }})){}", statements, load, before, lanes)), *values
        )
        result = typeof(code("$w{}", lanes))
        template = "({{ {} {} $w; {} $r = ({}); {} {} $r; }})"
        return code(template, declarations, typeof(element), result, operation, after, store)

    def _call(self, cursor: Cursor) -> str:
        definition = syntax.definition_of(cursor)
        if definition not in self._callees:
            return checked_builtin(cursor, self._checks, self.value, self.pointer) or self._with_checked_parts(cursor)
        assert definition is not None
        arguments = [code("$s")]
        if not self._source.is_authors(definition.location.offset):
            arguments.append(self._checks.line(cursor))
        for parameter, argument in zip(definition.get_arguments(), cursor.get_arguments(), strict=False):
            texts = self.pointer(argument) if syntax.has_bounds(parameter) else [self.value(argument)]
            arguments += texts
        return f"{self._callees[definition]}({', '.join(arguments)})"

    def _returned(self, call: Cursor) -> Pointer:
        if call.spelling.removeprefix("__") in _SPACE_CASTS:
            argument = next(call.get_arguments())
            return self._with_part(call, argument, self.pointer(argument))
        if syntax.definition_of(call) not in self._callees:
            return self._checks.looked_up(self._call(call))
        variable = self._checks.new_variable()
        return Pointer(then(self._call(call), code("{} = $s->$returned;", variable)), variable)

    def _is_unary(self, cursor: Cursor, operator: str) -> bool:
        return cursor.kind == Kind.UNARY_OPERATOR and self._source.operator(cursor) == operator

    def _calls_own(self, cursor: Cursor) -> bool:
        calls = (inner for inner in walk(cursor) if inner.kind == Kind.CALL_EXPR)
        return any(syntax.definition_of(call) in self._callees for call in calls)

    def _check_macro(self, cursor: Cursor) -> None:
        """The text of a macro that is not expanded cannot be edited, so it must not need to be."""
        variables = (inner for inner in walk(cursor) if inner.kind == Kind.DECL_REF_EXPR)
        is_data = (Kind.VAR_DECL, Kind.PARM_DECL)
        if self._calls_own(cursor) or any(points(name) and name.referenced.kind in is_data for name in variables):
            cause = "a macro that uses an array or calls a function cannot be expanded in place"
            raise self._source.refusal(self._source.span(cursor).start, cause)


def _whole(pointer: Cursor) -> _Access:
    return _Access(pointer, None, "", 0, syntax.pointee(pointer))


def _is_lane(cursor: Cursor) -> bool:
    return cursor.kind == Kind.ARRAY_SUBSCRIPT_EXPR and syntax.is_vector(type_of(operands(cursor)[0]))


def _is_pointer_variable(cursor: Cursor) -> bool:
    if cursor.kind == Kind.PARM_DECL:
        return syntax.has_bounds(cursor)
    return cursor.kind == Kind.VAR_DECL and syntax.is_private_pointer(type_of(cursor))


def _is_flexible(field: Cursor) -> bool:
    """A last field of one element or none stands for whatever follows the struct."""
    last = list(field.semantic_parent.type.get_fields())[-1]
    return bool(field == last and type_of(field).get_array_size() <= 1)
