"""Find the words that give declarations their types, so that a variant can change them."""

from collections.abc import Sequence
from itertools import pairwise

from halfweave.core.formats import DOUBLE, FLOAT, HALF

from .libclang import Cursor, Kind, Token, span_of
from .registry import Registry
from .text import Span
from .tree import Group, Specifier, Typedef


class Specifiers:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._tokens = registry.tokens
        self._typedefs: dict[Cursor, Typedef | None] = {}  # None: it cannot have a twin

    def add_group(self, cursors: Sequence[Cursor], indices: Sequence[int], *, separable: bool = True) -> bool:
        """Record one declaration statement. False if its type is written in a way that cannot change."""
        registry = self._registry
        declarations = registry.program.declarations
        if not declarations[indices[0]].type.has_format:
            return True
        start = span_of(cursors[0]).start
        specifier = self._specifier(cursors[0], start)
        if specifier is None:
            for index in indices:
                registry.pin(index, "its type is not written as a name", start)
            return False
        shared, commas = self._shared(start, specifier, cursors[0]), self._commas(cursors)
        if not separable or shared is None or commas is None:
            registry.join(indices)
            commas = ()
        registry.program.groups.append(Group(specifier, shared or specifier.span, tuple(indices), commas))
        return True

    def add_typedefs(self, cursors: Sequence[Cursor]) -> None:
        """Record those typedefs that say more than an element type: a pointer, an array, a qualifier."""
        start = span_of(cursors[0]).start
        for position, cursor in enumerate(cursors):
            underlying = cursor.underlying_typedef_type.get_canonical()
            type_ = self._registry.type_of(underlying)
            qualified = underlying.is_const_qualified() or underlying.is_volatile_qualified()
            if not type_.has_format or not (type_.depth or qualified or underlying.get_address_space()):
                continue
            self._typedefs[cursor] = None
            specifier = self._specifier(cursors[0], start)
            shared = specifier and self._shared(start, specifier, cursors[0])
            commas, semicolon = self._commas(cursors), self._tokens.find((";",), start)
            if specifier and shared and semicolon and commas is not None:
                edges = [Span(shared.end, shared.end), *commas, semicolon.span]
                declarator = Span(edges[position].end, edges[position + 1].start)
                name = Span(cursor.location.offset, cursor.location.offset + len(cursor.spelling))
                self._typedefs[cursor] = Typedef(specifier, shared, declarator, name, semicolon.span)

    def _specifier(self, cursor: Cursor, start: int) -> Specifier | None:
        end = self._name_offset(cursor)
        tokens = self._tokens.within(start, end)
        if any(token.text.strip("_") in ("typeof", "auto_type", "Atomic") for token in tokens):
            return None
        for child in cursor.get_children():
            if child.kind == Kind.TYPE_REF and child.location.offset < end:
                named = self._registry.type_of(child.type)
                if not named.has_format:
                    continue
                typedef = self._typedefs.get(child.referenced)
                lost = child.referenced in self._typedefs and typedef is None
                return None if lost else Specifier(span_of(child), named.lanes, typedef)
        keyword = self._keyword(tokens)
        return keyword and Specifier(keyword.span, 1)

    @staticmethod
    def _keyword(tokens: Sequence[Token]) -> Token | None:
        """The last one: an earlier one belongs to an attribute such as `vec_type_hint(float)`."""
        return next((token for token in reversed(tokens) if token.text in (HALF, FLOAT, DOUBLE)), None)

    def _name_offset(self, cursor: Cursor) -> int:
        if cursor.kind == Kind.CSTYLE_CAST_EXPR:
            return span_of(list(cursor.get_children())[-1]).start
        if cursor.kind == Kind.PARM_DECL and not cursor.spelling:
            return span_of(cursor).end
        return int(cursor.location.offset)

    def _shared(self, start: int, specifier: Specifier, first: Cursor) -> Span | None:
        """All that precedes the first declarator, which a split has to repeat."""
        end = first.location.offset
        for token in self._tokens.within(specifier.span.end, end):
            if token.text == "__attribute__":
                return None
            if token.text in ("*", "("):
                return Span(start, token.span.start)
        return Span(start, end)

    def _commas(self, cursors: Sequence[Cursor]) -> tuple[Span, ...] | None:
        """Each reaches to the next declarator, so it holds the comments in between."""
        commas = []
        for before, _ in pairwise(cursors):
            comma = self._tokens.find((",", ";"), self._tokens.span_of(before).end)
            if comma is None or comma.text != ",":
                return None
            following = self._tokens.at(comma.span.end)
            commas.append(Span(comma.span.start, following.span.start if following else comma.span.end))
        return tuple(commas)
