"""Work out which field each element of an initialiser list sets, by C's rules for designators and braces."""

from halfweave.source.tokens import Tokens
from halfweave.source.tree import ARRAY, CType, Designation, Field, Term


class _Level:
    """A struct or an array that is being filled."""

    def __init__(self, ctype: CType) -> None:
        self._ctype = ctype
        self._fields = ctype.record.fields if ctype.record else []
        self._position = 0

    @property
    def is_full(self) -> bool:
        return self._position >= (self._ctype.length if self._ctype.kind == ARRAY else len(self._fields))

    @property
    def field(self) -> Field | None:
        return self._fields[self._position] if self._fields else None

    @property
    def current_type(self) -> CType:
        return self.field.ctype if self.field else self._ctype.pointee

    def advance(self) -> None:
        if self._fields and self._fields[0].record.is_union:
            self._position = len(self._fields)
        else:
            self._position += 1

    def go_to(self, designator: Field | int | None) -> bool:
        """Return whether the designator could be followed."""
        if isinstance(designator, int):
            self._position = designator
        elif designator is not None and designator in self._fields:
            self._position = self._fields.index(designator)
        else:
            return False
        return True


def value_of(element: Term) -> Term:
    """Return an element of a list without its designators."""
    return element.children[-1] if isinstance(element, Designation) else element


def fields_set_by(list_: Term, tokens: Tokens) -> list[Field | None] | None:
    """Return the field of each element, or None for a list that cannot be followed."""
    path = [_Level(list_.ctype)]
    fields = []
    for element in list_.children:
        value = value_of(element)
        if any(token.text == "..." for token in tokens.within(element.span.start, value.span.start)):
            return None
        designators = element.designators if isinstance(element, Designation) else []
        for depth, designator in enumerate(designators):
            path = [*path, _Level(path[-1].current_type)] if depth else path[:1]
            if not path[-1].go_to(designator):
                return None
        while not path[-1].is_full and not _sets_whole(value, path[-1].current_type):
            path.append(_Level(path[-1].current_type))
        if path[-1].is_full or _fills_only_one_lane(value, path[-1].current_type):
            return None
        fields.append(next((level.field for level in reversed(path) if level.field), None))
        path[-1].advance()
        while len(path) > 1 and path[-1].is_full:
            path.pop()
            path[-1].advance()
    return fields


def _fills_only_one_lane(value: Term, wanted: CType) -> bool:
    return wanted.is_aggregate and value.expanded.form != "list" and value.ctype.kind != "vector"


def _sets_whole(value: Term, wanted: CType) -> bool:
    """If it does not, braces were left out, and the value goes to the first member."""
    if value.expanded.form == "list":
        return True
    if wanted.kind == ARRAY:
        return value.used_as.kind == ARRAY and wanted.pointee.size == 1  # a string
    return wanted.record is None or value.used_as.record is wanted.record
