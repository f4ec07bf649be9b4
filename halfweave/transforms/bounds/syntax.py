"""Questions about Clang's cursors and types."""

import re
from typing import Any

from clang.cindex import TypeKind

from halfweave.source.libclang import Cursor, Kind, evaluate, span_of
from halfweave.source.registry import ARRAYS, space_of

Type = Any


def operands(cursor: Cursor) -> list[Cursor]:
    return [child for child in cursor.get_children() if child.kind.is_expression()]


def type_of(cursor: Cursor) -> Type:
    return cursor.type.get_canonical()


def points(cursor: Cursor) -> bool:
    """Whether it is a pointer or an array. Clang shows a parameter like `float a[]` as an array."""
    kind = type_of(cursor).kind
    return bool(kind == TypeKind.POINTER or kind in ARRAYS)


def pointee(cursor: Cursor) -> Type:
    type_ = type_of(cursor)
    return (type_.element_type if type_.kind in ARRAYS else type_.get_pointee()).get_canonical()


def is_vector(type_: Type) -> bool:
    return bool(type_.kind == TypeKind.EXTVECTOR)


def is_struct(type_: Type) -> bool:
    return bool(type_.kind == TypeKind.RECORD)


def image_kind(cursor: Cursor) -> str | None:
    """Such as `2d_array`."""
    found = re.search(r"\bimage(\dd\w*)_t\b", type_of(cursor).spelling)
    return found[1] if found else None


def has_bounds(cursor: Cursor) -> bool:
    return points(cursor) or image_kind(cursor) is not None


def size_of(type_: Type) -> int:
    return max(int(type_.get_size()), 1)


def element_of(type_: Type) -> Type:
    """Through all dimensions of an array."""
    while type_.kind in ARRAYS:
        type_ = type_.element_type.get_canonical()
    return type_


def lane_size(type_: Type) -> int:
    """The bytes of one number in it. A struct is taken for ints."""
    if is_struct(type_):
        return 4
    return size_of(type_.element_type if is_vector(type_) else type_)


def is_implicit_cast(cursor: Cursor) -> bool:
    if cursor.kind != Kind.UNEXPOSED_EXPR:
        return False
    inner = operands(cursor)
    return len(inner) == 1 and span_of(inner[0]) == span_of(cursor)


def bare(cursor: Cursor) -> Cursor:
    """Without parentheses and implicit casts."""
    while cursor.kind == Kind.PAREN_EXPR or is_implicit_cast(cursor):
        cursor = operands(cursor)[0]
    return cursor


def is_swizzle(cursor: Cursor) -> bool:
    """`v.xy` or `p->xy`."""
    if cursor.kind != Kind.UNEXPOSED_EXPR or len(inner := operands(cursor)) != 1:
        return False
    whole, base = span_of(cursor), span_of(inner[0])
    return whole.start == base.start and whole.end > base.end


def is_array(cursor: Cursor) -> bool:
    """Whether it is an array itself, and no pointer into one."""
    if type_of(cursor).kind not in ARRAYS:
        return False
    if cursor.kind == Kind.DECL_REF_EXPR:
        return bool(cursor.referenced.kind == Kind.VAR_DECL)
    if cursor.kind == Kind.UNARY_OPERATOR:  # `*rows`, but not `rows++`
        return _dimensions(pointee(operands(cursor)[0])) == _dimensions(type_of(cursor))
    return cursor.kind in (Kind.MEMBER_REF_EXPR, Kind.ARRAY_SUBSCRIPT_EXPR)


def _dimensions(type_: Type) -> int:
    return 1 + _dimensions(type_.element_type.get_canonical()) if type_.kind in ARRAYS else 0


def base_and_index(subscript: Cursor) -> tuple[Cursor, Cursor]:
    first, second = operands(subscript)
    return (second, first) if points(second) else (first, second)


def is_fixed(cursor: Cursor) -> bool:
    """Whether it is a variable, or a part of one that fields and constant indices within bounds lead to."""
    cursor = bare(cursor)
    if cursor.kind == Kind.MEMBER_REF_EXPR:
        base = operands(cursor)[0]
        return not points(base) and is_fixed(base)
    if cursor.kind == Kind.ARRAY_SUBSCRIPT_EXPR:
        base, index = map(bare, base_and_index(cursor))
        if index.kind != Kind.INTEGER_LITERAL or not is_array(base):
            return False
        return evaluate(index) in range(type_of(base).get_array_size()) and is_fixed(base)
    return bool(cursor.kind == Kind.DECL_REF_EXPR)


def is_null(cursor: Cursor) -> bool:
    cursor = bare(cursor)
    if cursor.kind == Kind.CSTYLE_CAST_EXPR:
        return is_null(operands(cursor)[-1])
    return bool(cursor.kind == Kind.INTEGER_LITERAL and evaluate(cursor) == 0)


def definition_of(call: Cursor) -> Cursor | None:
    """None for a built-in."""
    return call.referenced.get_definition() if call.referenced is not None else None


def name_of(cursor: Cursor) -> str:
    """A variable and the fields that lead to this place, without any indices."""
    cursor = bare(cursor)
    inner = operands(cursor)
    if cursor.kind == Kind.MEMBER_REF_EXPR:
        return f"{name_of(inner[0])}.{cursor.spelling}"
    if cursor.kind in (Kind.DECL_REF_EXPR, Kind.CALL_EXPR) or not inner:
        return str(cursor.spelling)
    return name_of(next(filter(points, inner), inner[-1]))


def is_private_pointer(type_: Type) -> bool:
    """Whether a variable of this type is a pointer, and the work-item's own."""
    return type_.kind == TypeKind.POINTER and space_of(type_) == "private"


def is_data(type_: Type) -> bool:
    """Whether a variable of this type has an address and a size."""
    return type_.kind != TypeKind.OCLSAMPLER and int(type_.get_size()) > 0
