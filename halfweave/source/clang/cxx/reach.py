"""Follow what kernels refer to, and find the parts of a text that they need."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cached_property

from clang.cindex import TypeKind

from halfweave.core.graphs import reachable
from halfweave.source.clang import library
from halfweave.source.clang.library import Cursor, Kind, children_of, identity, kind_of
from halfweave.source.text import Span
from halfweave.source.tokens import Tokens

from . import cursors
from .kernels import is_probe

_NAMING = (
    *(Kind.DECL_REF_EXPR, Kind.MEMBER_REF_EXPR, Kind.CALL_EXPR),
    *(Kind.TYPE_REF, Kind.TEMPLATE_REF, Kind.MEMBER_REF, Kind.CXX_BASE_SPECIFIER, Kind.OVERLOADED_DECL_REF),
)
_TYPED = (Kind.VAR_DECL, Kind.PARM_DECL, Kind.FIELD_DECL, Kind.CALL_EXPR, Kind.INIT_LIST_EXPR)
_USING = (Kind.USING_DIRECTIVE, Kind.USING_DECLARATION, Kind.NAMESPACE_ALIAS)
_ANY_FUNCTION = (*cursors.FUNCTIONS, Kind.FUNCTION_TEMPLATE)


class References:
    """What each of the text's own declarations refers to among the others, instantiations included."""

    def __init__(self) -> None:
        self._direct: dict[int, list[Cursor]] = {}
        self._is_own: dict[int, bool] = {}

    def reached_from(self, roots: Iterable[Cursor]) -> list[Cursor]:
        reached = {identity(root): root for root in roots}
        pending = list(reached.values())
        while pending:
            for cursor in self._of(pending.pop()):
                if identity(cursor) not in reached:
                    reached[identity(cursor)] = cursor
                    pending.append(cursor)
        return list(reached.values())

    def _of(self, declaration: Cursor) -> list[Cursor]:
        if identity(declaration) not in self._direct:
            named = (cursor for cursor in self._named_by(declaration) if cursor is not None)
            found = {identity(cursor): cursor for cursor in named if library.is_declaration(kind_of(cursor))}
            self._direct[identity(declaration)] = list(filter(self._counts, found.values()))
        return self._direct[identity(declaration)]

    def _counts(self, cursor: Cursor) -> bool:
        """A function's parameters and variables are part of it, and the compiler's own methods have no text."""
        key, kind = identity(cursor), kind_of(cursor)
        if key not in self._is_own:
            is_part = kind in (Kind.PARM_DECL, *cursors.SCOPES) or cursors.is_compilers_own(cursor)
            self._is_own[key] = library.is_in_main_file(cursor) and not is_part and not cursors.is_local(cursor)
        return self._is_own[key]

    def _named_by(self, declaration: Cursor) -> Iterator[Cursor | None]:
        yield from (declaration.canonical, declaration.get_definition(), library.template_of(declaration))
        yield cursors.scope_of(declaration)
        if kind_of(declaration) in cursors.FUNCTIONS:
            yield _record_in(declaration.result_type)
        parts = [declaration]
        if kind_of(declaration) in (*cursors.RECORDS, *cursors.RECORD_TEMPLATES):
            parts = [child for child in children_of(declaration) if not is_host_method(child)]
            parts += declaration.type.get_fields() if kind_of(declaration) in cursors.RECORDS else []
            yield from (part for part in parts if library.is_declaration(kind_of(part)))
            parts = [part for part in parts if not library.is_declaration(kind_of(part))]
        for cursor in (inner for part in parts for inner in (part, *library.descendants_of(part))):
            if kind_of(cursor) in _NAMING:
                yield cursor.referenced
            if kind_of(cursor) in _TYPED:
                yield _record_in(cursor.type)


def _record_in(type_: library.ClangType) -> Cursor | None:
    """Return the class that a type is, or leads to."""
    type_ = type_.get_canonical()
    if type_.kind in (TypeKind.POINTER, *cursors.REFERENCES):
        return _record_in(type_.get_pointee())
    if type_.kind in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY):
        return _record_in(type_.element_type)
    return type_.get_declaration() if type_.kind == TypeKind.RECORD else None


def is_host_method(member: Cursor) -> bool:
    """A constexpr one that device code calls is found where it is called."""
    is_function = kind_of(member) in _ANY_FUNCTION
    return is_function and not cursors.is_marked_for_device(member) and not cursors.is_compilers_own(member)


def _specialised_by(unit: Cursor) -> str | None:
    """Return the name of the template that a declaration is a special case of, or of whose members."""
    kind, scope = kind_of(unit), cursors.scope_of(unit)
    if kind in (*cursors.RECORDS, *cursors.RECORD_TEMPLATES, Kind.UNEXPOSED_DECL):  # the last is a variable's template
        return str(unit.spelling)
    if kind not in cursors.FUNCTIONS or library.template_of(unit) is None:
        return None
    is_for_device = cursors.is_marked_for_device(unit) or any(
        token.spelling == "constexpr" for token in unit.get_tokens()
    )
    name = scope.spelling if kind in cursors.METHODS and scope is not None else unit.spelling
    return str(name) if is_for_device and not cursors.is_kernel(unit) else None


class Parts:
    """The declarations of a text that are kept or left out as a whole."""

    def __init__(self, top_level: Sequence[Cursor], tokens: Tokens) -> None:
        self.references = References()
        self._tokens = tokens
        self._top_level = [cursor for cursor in top_level if not is_probe(cursor)]
        self._units = sorted(cursors.flattened(self._top_level), key=library.span_of)
        self._spans = [self._extent(unit) for unit in self._units]
        self._by_name: dict[str, list[Cursor]] = defaultdict(list)
        self._specialisations: dict[str, list[Cursor]] = defaultdict(list)  # by the name of their template
        self._integers: dict[str, Cursor] = {}  # the declarations of constants
        for unit in self._units:
            self._by_name[unit.spelling].append(unit)
            if name := _specialised_by(unit):
                self._specialisations[name].append(unit)
            if kind_of(unit) == Kind.ENUM_DECL:
                self._integers |= {enumerator.spelling: unit for enumerator in children_of(unit)}
            elif (
                kind_of(unit) == Kind.VAR_DECL
                and unit.type.is_const_qualified()
                and isinstance(library.evaluate(unit), int)
            ):
                self._integers[unit.spelling] = unit

    def needed_by(self, kernels: Iterable[Cursor]) -> tuple[list[Span], list[Span]]:
        """Return the spans that these kernels need, and those of the host's methods inside them."""
        reached = self.references.reached_from(kernels)
        while True:
            numbers = {number for cursor in reached for number in self._units_around(cursor)}
            known = set(map(identity, reached))
            more = [cursor for cursor in self._implied(numbers, reached) if identity(cursor) not in known]
            if not more:
                break
            reached = self.references.reached_from([*reached, *more])
        kept = [self._spans[number] for number in sorted(numbers)]
        offsets = {library.offset_of(cursor.location) for cursor in reached}
        holes = [span for number in numbers for span in self._host_methods(self._units[number], offsets)]
        return [*kept, *self._scopes_around(self._top_level, kept)], holes

    def types_and_constants(self, names: Set[str]) -> list[Cursor]:
        kinds = (Kind.TYPEDEF_DECL, Kind.TYPE_ALIAS_DECL, Kind.ENUM_DECL, *cursors.RECORDS, *cursors.RECORD_TEMPLATES)
        types = [unit for name in names for unit in self._by_name.get(name, ()) if kind_of(unit) in kinds]
        return types + [self._integers[name] for name in names if name in self._integers]

    def names_in(self, spans: Iterable[Span]) -> set[str]:
        """With the words that macros among them expand to."""
        return self.with_macros({token.text for span in spans for token in self._tokens.within(*span) if token.is_name})

    def with_macros(self, names: Iterable[str]) -> set[str]:
        return reachable(names, self._macros)

    @cached_property
    def _macros(self) -> dict[str, set[str]]:
        words: dict[str, set[str]] = defaultdict(set)
        for line in self._tokens.active_directives:
            if len(line) > 2 and line[1].text == "define":
                words[line[2].text].update(token.text for token in line[3:])
        return words

    def usings(self) -> Iterator[tuple[Cursor, Span]]:
        return ((unit, span) for unit, span in zip(self._units, self._spans, strict=True) if kind_of(unit) in _USING)

    def with_scopes(self, spans: Sequence[Span]) -> list[Span]:
        return [*spans, *self._scopes_around(self._top_level, spans)]

    def _units_around(self, cursor: Cursor) -> Iterator[int]:
        """Several declarations can share their text, as in `typedef struct { … } a, b;`."""
        offset = library.offset_of(cursor.location)
        number = bisect_right(self._spans, offset, key=lambda span: span.start) - 1
        end = self._spans[number].end if number >= 0 else 0
        if offset < end:
            while number + 1 < len(self._spans) and self._spans[number + 1].end == end:
                number += 1
            while number >= 0 and self._spans[number].end == end:
                yield number
                number -= 1

    def _implied(self, numbers: set[int], reached: Sequence[Cursor]) -> Iterator[Cursor]:
        """Yield what has to stay though nothing refers to it."""
        yield from (self._units[number] for number in numbers)
        kept_names = {self._units[number].spelling for number in numbers}
        # Clang does not show what an attribute such as `__launch_bounds__` names.
        for name in self.names_in(self._spans[number] for number in numbers) & self._integers.keys():
            yield self._integers[name]
        for cursor in reached:
            # Without a specialisation, its template would take its place.
            if kind_of(cursor) in (Kind.CLASS_TEMPLATE, Kind.FUNCTION_TEMPLATE, Kind.VAR_DECL, Kind.UNEXPOSED_DECL):
                yield from self._specialisations[cursor.spelling]
            if kind_of(cursor) in (Kind.FUNCTION_TEMPLATE, *cursors.RECORD_TEMPLATES) or self._is_in_template(cursor):
                # A call that this instantiation drops still needs its name declared.
                for inner in library.descendants_of(cursor):
                    if kind_of(inner) == Kind.OVERLOADED_DECL_REF and inner.spelling not in kept_names:
                        yield from filter(cursors.is_marked_for_device, self._by_name[inner.spelling][:1])

    def _is_in_template(self, cursor: Cursor) -> bool:
        scope = cursors.scope_of(cursor)
        return scope is not None and kind_of(scope) in cursors.RECORD_TEMPLATES

    def _host_methods(self, record: Cursor, reached_offsets: set[int]) -> Iterator[Span]:
        if kind_of(record) in (*cursors.RECORDS, *cursors.RECORD_TEMPLATES):
            for member in children_of(record):
                if is_host_method(member) and library.offset_of(member.location) not in reached_offsets:
                    yield self._extent(member)
                yield from self._host_methods(member, reached_offsets)

    def _scopes_around(self, declarations: Iterable[Cursor], kept: Sequence[Span]) -> Iterator[Span]:
        """Yield the openings and the closing braces of the namespaces that have something left in them."""
        for scope in declarations:
            span = library.span_of(scope)
            if kind_of(scope) not in cursors.SCOPES or not any(span.start <= part.start < span.end for part in kept):
                continue
            children = children_of(scope)
            first = min(library.span_of(child).start for child in children if library.is_declaration(kind_of(child)))
            brace = self._tokens.find(("{",), span.start)
            if brace and brace.span.start < first:
                yield from (Span(span.start, brace.span.end), Span(span.end - 1, span.end))
            else:
                yield Span(span.start, first)
            yield from self._scopes_around(children, kept)

    def _extent(self, declaration: Cursor) -> Span:
        """Clang ends all but a function's body before the semicolon."""
        span = self._tokens.closed(library.span_of(declaration))
        if kind_of(declaration) in _ANY_FUNCTION and self._tokens.before(span.end).text != "default":
            following = self._tokens.at(span.end)
            is_next = following is not None and following.text == ";"
            return Span(span.start, following.span.end) if following and is_next else span
        if any(use.end == span.end and use.start <= span.start for use in self._tokens.macro_uses):
            following = self._tokens.at(span.end)
            return Span(span.start, following.span.end) if following and following.text == ";" else span
        semicolon = self._tokens.find((";",), span.end)
        return Span(span.start, semicolon.span.end) if semicolon else span
