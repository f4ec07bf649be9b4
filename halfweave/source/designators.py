"""Work out which field each element of an initialiser list sets, by C's rules for designators and braces."""

from collections.abc import Sequence
from typing import Any

from clang.cindex import TypeKind

from .libclang import Cursor, Kind, Tokens, evaluate, span_of
from .registry import ARRAYS


class Element:
    """One element of a list, with the designators before it, as in `.at[1] = 2`."""

    def __init__(self, cursor: Cursor) -> None:
        parts = list(cursor.get_children())
        designated = cursor.kind == Kind.UNEXPOSED_EXPR and cursor.type.kind == TypeKind.VOID and len(parts) > 1
        self.start = span_of(cursor).start
        self.value: Cursor = parts[-1] if designated else cursor
        self.designators: list[Cursor] = parts[:-1] if designated else []


class _Level:
    """A struct or an array that is being filled."""

    def __init__(self, clang_type: Any) -> None:
        self._type = clang_type
        self._fields = list(clang_type.get_fields()) if clang_type.kind == TypeKind.RECORD else []
        self.position = 0

    @property
    def full(self) -> bool:
        if self._type.kind in ARRAYS:
            return bool(self.position >= self._type.get_array_size())
        return self.position >= len(self._fields)

    @property
    def field(self) -> Cursor | None:
        return self._fields[self.position] if self._fields else None

    @property
    def current(self) -> Any:
        return (self.field.type if self.field else self._type.get_array_element_type()).get_canonical()

    def advance(self) -> None:
        is_union = self._fields and self._type.get_declaration().kind == Kind.UNION_DECL
        self.position = len(self._fields) if is_union else self.position + 1

    def go_to(self, designator: Cursor) -> bool:
        if designator.kind != Kind.MEMBER_REF:
            index = evaluate(designator)
        else:
            index = next((at for at, field in enumerate(self._fields) if field == designator.referenced), None)
        if isinstance(index, int):
            self.position = index
        return isinstance(index, int)


def fields_of(list_: Cursor, elements: Sequence[Element], tokens: Tokens) -> list[Cursor | None] | None:
    """The field of each element, or None for a list that cannot be followed."""
    path = [_Level(list_.type.get_canonical())]
    fields = []
    for element in elements:
        if any(token.text == "..." for token in tokens.within(element.start, span_of(element.value).start)):
            return None
        for depth, designator in enumerate(element.designators):
            path = [*path, _Level(path[-1].current)] if depth else path[:1]
            if not path[-1].go_to(designator):
                return None
        while not path[-1].full and not _sets_whole(element.value, path[-1].current):
            path.append(_Level(path[-1].current))
        if path[-1].full:
            return None
        fields.append(next((level.field for level in reversed(path) if level.field), None))
        path[-1].advance()
        while len(path) > 1 and path[-1].full:
            path.pop()
            path[-1].advance()
    return fields


def _sets_whole(value: Cursor, wanted: Any) -> bool:
    """If not, braces were left out, and the value goes to the first member."""
    given = value.type.get_canonical()
    if value.kind == Kind.INIT_LIST_EXPR:
        return True
    if wanted.kind in ARRAYS:
        element = wanted.get_array_element_type().get_canonical()
        return bool(given.kind in ARRAYS and element.get_size() == 1)  # a string
    if wanted.kind == TypeKind.RECORD:
        return bool(given.kind == TypeKind.RECORD and given.get_declaration() == wanted.get_declaration())
    return True
