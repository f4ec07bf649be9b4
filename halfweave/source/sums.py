"""Find the sums into global memory that can be kept in a private variable."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from halfweave.core.graphs import reachable
from halfweave.languages.opencl import builtins

from .libclang import Cursor, Kind, initialiser_of, span_of, walk
from .registry import Registry, space_of
from .text import Span
from .tree import Sum

_JUMPS = (
    *(Kind.BREAK_STMT, Kind.CONTINUE_STMT, Kind.RETURN_STMT, Kind.GOTO_STMT, Kind.LABEL_STMT),
    *(Kind.CASE_STMT, Kind.DEFAULT_STMT, Kind.ASM_STMT),
)
_PURE = (
    *(Kind.UNEXPOSED_EXPR, Kind.PAREN_EXPR, Kind.CSTYLE_CAST_EXPR, Kind.TYPE_REF, Kind.BINARY_OPERATOR),
    *(Kind.INTEGER_LITERAL, Kind.DECL_REF_EXPR, Kind.CALL_EXPR, Kind.CONDITIONAL_OPERATOR),
)
_SYNCHRONISING = ("barrier", "fence", "atom", "work_group_", "sub_group_", "wait_group")


class SumFinder:
    """Looks through one kernel for elements that a loop alone updates, on each of its rounds.

    Without a barrier or an atomic in the loop, OpenCL lets no other work-item look at such an element
    meanwhile, so holding it in a variable cannot be seen.
    """

    def __init__(self, registry: Registry, kernel: Cursor) -> None:
        self._registry = registry
        self._tokens = registry.tokens
        self._kernel = kernel
        self._escaping_functions: dict[Cursor, bool] = {}

    def sums_of(self, loop: Cursor, condition: Cursor | None, body: Cursor) -> Iterator[Sum]:
        statements = list(body.get_children()) if body.kind == Kind.COMPOUND_STMT else [body]
        targets = {self._words(target): target for statement in statements if (target := self._target(statement))}
        if not targets or condition is None or not self._is_pure(condition):
            return
        # The first clause of a `for` runs before the element is loaded.
        span, start = span_of(loop), span_of(condition).start
        inside = [pair for pair in _with_parents(loop) if span_of(pair[0]).start >= start]
        if any(self._escapes(cursor) for cursor, _ in inside):
            return
        elements: dict[tuple[str, ...], list[tuple[Cursor, Cursor]]] = defaultdict(list)
        changed: set[Cursor] = set()
        for cursor, parent in inside:
            if cursor.kind == Kind.ARRAY_SUBSCRIPT_EXPR:
                elements[self._words(cursor)].append((cursor, parent))
            # Clang wraps each use that only reads a variable in an implicit conversion.
            elif cursor.kind == Kind.DECL_REF_EXPR and parent.kind != Kind.UNEXPOSED_EXPR:
                changed.add(cursor.referenced)
        mentions = self._mentions(cursor for cursor, _ in inside)
        for words, target in targets.items():
            accesses, parents = zip(*elements[words], strict=True)
            variables = {variable for access in accesses for variable in _variables(access)}
            # A second access is the read of `c[i] = c[i] + x`.
            updated = len(accesses) > 1 or parents[0].kind == Kind.COMPOUND_ASSIGNMENT_OPERATOR
            stay_the_same = changed.isdisjoint(variables) and all(self._is_fixed(each, span) for each in variables)
            if not (updated and stay_the_same and self._is_own(target)) or any(map(self._takes_address, parents)):
                continue
            others = mentions - self._mentions(part for access in accesses for part in walk(access))
            home = self._registry.find(next(_variables(target)))
            assert home is not None
            yield Sum(home, tuple(map(span_of, accesses)), frozenset(others), *self._frame(loop, condition, body))

    def _mentions(self, cursors: Iterator[Cursor]) -> Counter[int]:
        """How often these name each floating-point declaration."""
        names = (cursor for cursor in cursors if cursor.kind in (Kind.DECL_REF_EXPR, Kind.MEMBER_REF_EXPR))
        indices = (self._registry.find(name.referenced) for name in names)
        declarations = self._registry.program.declarations
        return Counter(index for index in indices if index is not None and declarations[index].type.has_format)

    def _target(self, statement: Cursor) -> Cursor | None:
        assigns = statement.kind == Kind.BINARY_OPERATOR and statement.spelling == "="
        if not (assigns or statement.kind == Kind.COMPOUND_ASSIGNMENT_OPERATOR):
            return None
        target = next(statement.get_children())
        while target.kind == Kind.PAREN_EXPR:
            target = next(target.get_children())
        type_ = target.type.get_canonical()
        if target.kind != Kind.ARRAY_SUBSCRIPT_EXPR or not self._registry.type_of(type_).floating:
            return None
        pointer, index = target.get_children()
        plain = all(part.kind in (Kind.UNEXPOSED_EXPR, Kind.PAREN_EXPR, Kind.DECL_REF_EXPR) for part in walk(pointer))
        in_global = space_of(type_) == "global" and not type_.is_volatile_qualified()
        return (
            target
            if plain and in_global and self._registry.type_of(pointer.type).depth and self._is_pure(index)
            else None
        )

    def _words(self, cursor: Cursor) -> tuple[str, ...]:
        return tuple(token.text for token in self._tokens.within(*span_of(cursor)))

    def _is_pure(self, expression: Cursor) -> bool:
        """Integer arithmetic on variables and the work-item's position, which may be evaluated again."""
        return all(
            part.kind in _PURE
            and not self._registry.type_of(part.type).has_format
            and (part.kind != Kind.BINARY_OPERATOR or part.spelling != "=")
            and (part.kind != Kind.CALL_EXPR or (part.spelling.startswith("get_") and not self._is_users(part)))
            for part in walk(expression)
        )

    def _is_users(self, call: Cursor) -> bool:
        return self._registry.find(call.referenced) is not None

    def _escapes(self, cursor: Cursor) -> bool:
        """Whether it may leave a round early, or let another work-item in."""
        if cursor.kind != Kind.CALL_EXPR:
            return cursor.kind in _JUMPS
        if not self._is_users(cursor):
            return any(word in cursor.spelling for word in _SYNCHRONISING)
        definition = cursor.referenced.get_definition()
        types = [self._registry.type_of(argument.type) for argument in cursor.get_arguments()]
        return (
            definition is None
            or definition == self._kernel
            or any(type_.depth or type_.record is not None for type_ in types)
            or self._function_escapes(definition)
        )

    def _function_escapes(self, function: Cursor) -> bool:
        if function not in self._escaping_functions:
            self._escaping_functions[function] = True  # in case it calls itself
            calls = (part for part in walk(function) if part.kind == Kind.CALL_EXPR)
            self._escaping_functions[function] = any(map(self._escapes, calls)) or any(
                space_of(variable.type) == "global" for variable in _variables(function)
            )
        return self._escaping_functions[function]

    def _takes_address(self, cursor: Cursor) -> bool:
        return cursor.kind == Kind.UNARY_OPERATOR and self._words(cursor)[0] == "&"

    def _is_fixed(self, variable: Cursor, loop: Span) -> bool:
        """Whether it is there before the loop, and changes only under its own name."""
        is_private = space_of(variable.type) in ("private", "constant")
        return variable.location.offset < loop.start and is_private and variable not in self._lent

    @cached_property
    def _lent(self) -> set[Cursor]:
        """The variables whose address is taken."""
        return {
            cursor.referenced
            for cursor, parent in _with_parents(self._kernel)
            if cursor.kind == Kind.DECL_REF_EXPR and self._takes_address(parent)
        }

    def _is_own(self, target: Cursor) -> bool:
        """Whether the element depends on the work-item's position. If not, they all share it."""
        return _asks_for_position(target) or not self._from_position.isdisjoint(_variables(target))

    @cached_property
    def _from_position(self) -> set[Cursor]:
        """The variables that are given a value that depends on the work-item's position."""
        given: list[tuple[Cursor, Cursor]] = []
        for cursor in walk(self._kernel):
            if cursor.kind == Kind.VAR_DECL and (initialiser := initialiser_of(cursor)) is not None:
                given.append((cursor, initialiser))
            elif cursor.kind == Kind.COMPOUND_ASSIGNMENT_OPERATOR or (
                cursor.kind == Kind.BINARY_OPERATOR and cursor.spelling == "="
            ):
                left, right = cursor.get_children()
                if left.kind == Kind.DECL_REF_EXPR:
                    given.append((left.referenced, right))
        users = defaultdict(list)
        for variable, value in given:
            for used in _variables(value):
                users[used].append(variable)
        return reachable((variable for variable, value in given if _asks_for_position(value)), users)

    def _frame(self, loop: Cursor, condition: Cursor, body: Cursor) -> tuple[Span, Span | None, Span, Span]:
        tokens = self._tokens
        first = tokens.index(span_of(loop).start)
        last = tokens.code[tokens.index(tokens.span_of(body).end) - (body.kind == Kind.COMPOUND_STMT)]
        if loop.kind == Kind.WHILE_STMT:
            return tokens.code[first].span, None, span_of(condition), last.span
        semicolon = tokens.code[tokens.index(span_of(condition).start) - 1]
        return (
            Span(tokens.code[first].span.start, tokens.code[first + 1].span.end),
            semicolon.span,
            span_of(condition),
            last.span,
        )


def _asks_for_position(expression: Cursor) -> bool:
    return any(part.spelling in builtins.POSITIONS[:2] for part in walk(expression) if part.kind == Kind.CALL_EXPR)


def _with_parents(outer: Cursor) -> Iterator[tuple[Cursor, Cursor]]:
    """All that is inside a cursor, each with its parent. Parentheses and swizzles are nobody's parent."""
    pending = [(child, outer) for child in reversed(list(outer.get_children()))]
    while pending:
        cursor, parent = pending.pop()
        yield cursor, parent
        above = parent if cursor.kind == Kind.PAREN_EXPR or _is_swizzle(cursor) else cursor
        pending += [(child, above) for child in reversed(list(cursor.get_children()))]


def _is_swizzle(cursor: Cursor) -> bool:
    """Clang gives it the kind of an implicit conversion, which unlike a swizzle adds no text."""
    return cursor.kind == Kind.UNEXPOSED_EXPR and any(span_of(one) != span_of(cursor) for one in cursor.get_children())


def _variables(expression: Cursor) -> Iterator[Cursor]:
    for part in walk(expression):
        if part.kind == Kind.DECL_REF_EXPR and part.referenced.kind in (Kind.VAR_DECL, Kind.PARM_DECL):
            yield part.referenced
