"""Move functions' `static` variables to file scope, where other functions can name them."""

from collections.abc import Iterator

from halfweave.core.errors import InputError
from halfweave.source.libclang import Cursor, Kind, span_of, walk
from halfweave.source.registry import outlives_launch, space_of
from halfweave.source.text import Rope, Span, splice
from halfweave.transforms.weaving import Woven

_REFERENCES = (Kind.DECL_REF_EXPR, Kind.TYPE_REF)
_NAMED = (Kind.VAR_DECL, Kind.TYPEDEF_DECL, Kind.STRUCT_DECL, Kind.UNION_DECL, Kind.ENUM_DECL, Kind.ENUM_CONSTANT_DECL)


class Statics:
    """They get names of their own, and take along the function's types and constants that they need."""

    def __init__(self, woven: Woven, text: str) -> None:
        self.names: list[str] = []  # that the variables have at file scope
        self._woven = woven
        self._text = text

    def edits(self, function: Cursor) -> Iterator[tuple[Span, Rope]]:
        cursors = list(walk(function))
        moved = self._to_move(function, [cursor for cursor in cursors if cursor.kind == Kind.DECL_STMT])
        new_names = {
            cursor: f"{self._woven.prefix}static_{cursor.location.offset}_{cursor.spelling}"
            for statement in moved
            for cursor in walk(statement)
            if cursor.kind in _NAMED and self._is_written(cursor, cursor.spelling) and self._is_own(cursor, function)
        }
        self.names += [name for cursor, name in new_names.items() if outlives_launch(cursor)]
        renames: dict[Span, Rope] = {}
        for cursor in cursors:
            declared = cursor.referenced if cursor.kind in _REFERENCES else cursor
            if declared in new_names:
                if not self._is_written(cursor, declared.spelling):
                    raise self._refusal(function, f"a macro that cannot be expanded uses '{declared.spelling}'")
                start = cursor.location.offset
                renames[Span(start, start + len(declared.spelling))] = [new_names[declared]]

        spans = sorted(map(span_of, moved))
        declarations: Rope = []
        for span in spans:
            declarations += splice(span, [(name, renames.pop(name)) for name in list(renames) if span.holds(name)])
            yield span, [";"]
        start = span_of(function).start
        yield Span(start, start), [*declarations, " "]
        yield from renames.items()

    def _to_move(self, function: Cursor, statements: list[Cursor]) -> list[Cursor]:
        statement_of = {
            cursor: statement for statement in statements for cursor in walk(statement) if cursor.kind in _NAMED
        }
        moved = [statement for statement in statements if any(map(outlives_launch, statement.get_children()))]
        for statement in moved:  # it grows
            for cursor in walk(statement):
                if cursor.kind in _REFERENCES and self._is_own(used := cursor.referenced, function):
                    is_variable = used.kind in (Kind.VAR_DECL, Kind.PARM_DECL)
                    if is_variable and not (used.storage_class.name == "STATIC" or _is_constant(used)):
                        raise self._refusal(function, f"the declaration of one uses '{used.spelling}'")
                    if statement_of[used] not in moved:
                        moved.append(statement_of[used])
        return moved

    @staticmethod
    def _is_own(declared: Cursor, function: Cursor) -> bool:
        file = declared.location.file
        in_text = file is not None and file.name == function.location.file.name
        return in_text and span_of(function).holds(span_of(declared))

    def _is_written(self, cursor: Cursor, name: str) -> bool:
        return name.isidentifier() and self._text.startswith(name, cursor.location.offset)

    def _refusal(self, function: Cursor, why: str) -> InputError:
        program = self._woven.program
        variables = (program.declarations[index] for index in program.program_scope)
        place = next((variable.place for variable in variables if variable.owner == function.spelling), program.name)
        cause = f"the static variables of '{function.spelling}' cannot be restored between passes, as {why}"
        return InputError(f"{cause}; move them to file scope", place)


def _is_constant(variable: Cursor) -> bool:
    """A `const int`, which Clang takes as an array's length, or a variable in __constant memory."""
    type_ = variable.type.get_canonical()
    return variable.kind == Kind.VAR_DECL and (type_.is_const_qualified() or space_of(type_) == "constant")
