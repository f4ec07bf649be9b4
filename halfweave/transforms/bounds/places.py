"""Take an access apart into the pointer that it goes through, an index and fields."""

from typing import NamedTuple

from halfweave.source.tree import CType, Term

from .syntax import bare, base_and_index, is_fixed, points


class Access(NamedTuple):
    """`base[subscript].fields`"""

    base: Term
    subscript: Term | None
    ctype: CType
    fields: str = ""
    offset: int = 0  # of the last field in the element, in bytes


def whole_element(pointer: Term) -> Access:
    return Access(pointer, None, pointer.used_as.pointee)


def access_of(place: Term) -> Access | None:
    """Return None unless it is reached through a pointer or by an index into an array."""
    place = bare(place)
    if is_fixed(place):
        return None
    if place.form == "element":
        base, index = base_and_index(place)
        return Access(base, index, place.ctype) if points(base) else None
    if place.form == "unary" and place.name == "*":
        return Access(place.children[0], None, place.ctype)
    if place.member is None:
        return None
    base = place.children[0]
    outer = whole_element(base) if points(base) else access_of(base)
    if outer is None:
        return None
    assert outer.ctype.record is not None
    offset = outer.offset + outer.ctype.record.byte_offsets[place.member]
    return outer._replace(ctype=place.ctype, fields=f"{outer.fields}.{place.member.name}", offset=offset)
