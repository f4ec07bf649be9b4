"""Add kernels that save and restore a program's variables, which OpenCL keeps from one launch to the next.

They are only in the text that is built, and never in one that is shown or exported.
"""

from collections.abc import Iterator
from dataclasses import replace

from ..errors import InputError
from .libclang import Cursor, Kind, span_of
from .parse import parse_again
from .registry import outlives_launch, space_of
from .text import Rope, Span, from_bytes, splice, to_bytes
from .variant import Woven

SIZE_KERNEL, COPY_KERNEL = "program_scope_size", "program_scope_copy"  # after the prefix

_KERNELS = """
__kernel void $program_scope_size(__global ulong *$size) {{ *$size = {size}; }}
__kernel void $program_scope_copy(__global uchar *$saved, int $restore)
{{
    size_t $at = get_global_id(0);
{copies}
}}
"""
_COPY = """\
    if ($at < sizeof({name})) {{
        __global uchar *$bytes = (__global uchar *)&{name};
        if ($restore) $bytes[$at] = $saved[$at]; else $saved[$at] = $bytes[$at];
    }}
    $saved += sizeof({name});"""
_REFERENCES = (Kind.DECL_REF_EXPR, Kind.TYPE_REF)
_NAMED = (Kind.VAR_DECL, Kind.TYPEDEF_DECL, Kind.STRUCT_DECL, Kind.UNION_DECL, Kind.ENUM_DECL, Kind.ENUM_CONSTANT_DECL)


def restorable(woven: Woven) -> bytes:
    """The standalone text of a program that has such variables, with the two kernels."""
    program = woven.program
    variables = [program.declarations[index] for index in program.program_scope]
    names = list(dict.fromkeys(variable.name for variable in variables if variable.owner is None))
    text = from_bytes(woven.standalone())
    if any(variable.owner for variable in variables):
        # With macros expanded, every use of a name has a place of its own.
        expanded = replace(woven, program=replace(program, text=replace(program.text, macros=())))
        statics = _Statics(expanded)
        text, names = statics.at_file_scope(), names + statics.names
    size = " + ".join(f"sizeof({name})" for name in names)
    kernels = _KERNELS.format(size=size, copies="\n".join(_COPY.format(name=name) for name in names))
    return to_bytes(f"{text}\n{kernels.replace('$', woven.prefix)}")


class _Statics:
    """No other kernel can name a function's `static` variables, so they move out, with the types that they need."""

    def __init__(self, woven: Woven) -> None:
        self.names: list[str] = []  # that the variables have at file scope
        self._woven = woven
        self._text = from_bytes(woven.standalone())

    def at_file_scope(self) -> str:
        parsed = parse_again(self._woven.program, self._text)
        functions = (cursor for cursor in parsed.declarations if cursor.kind == Kind.FUNCTION_DECL)
        edits = [edit for function in functions for edit in self._edits(function)]
        return self._rendered(splice(Span(0, len(self._text)), edits))

    def _edits(self, function: Cursor) -> Iterator[tuple[Span, Rope]]:
        cursors = list(function.walk_preorder())
        moved = self._to_move(function, [cursor for cursor in cursors if cursor.kind == Kind.DECL_STMT])
        new_names = {
            cursor: f"{self._woven.prefix}static_{cursor.location.offset}_{cursor.spelling}"
            for statement in moved
            for cursor in statement.walk_preorder()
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
            cursor: statement
            for statement in statements
            for cursor in statement.walk_preorder()
            if cursor.kind in _NAMED
        }
        moved = [statement for statement in statements if any(map(outlives_launch, statement.get_children()))]
        for statement in moved:  # it grows
            for cursor in statement.walk_preorder():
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

    def _rendered(self, rope: Rope) -> str:
        return "".join(piece if isinstance(piece, str) else self._text[piece.start : piece.end] for piece in rope)


def _is_constant(variable: Cursor) -> bool:
    """A `const int`, which Clang takes as an array's length, or a variable in __constant memory."""
    type_ = variable.type.get_canonical()
    return variable.kind == Kind.VAR_DECL and (type_.is_const_qualified() or space_of(type_) == "constant")
