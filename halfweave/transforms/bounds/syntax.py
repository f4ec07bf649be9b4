"""The questions about terms that bounds checks ask."""

from halfweave.source.tree import ARRAY, CType, Term

_TRANSPARENT = ("parentheses", "conversion", "macro")


def operands(term: Term) -> list[Term]:
    return [child for child in term.children if child.is_expression]


def points(term: Term) -> bool:
    """Whether it is used as a pointer or an array."""
    return term.used_as.points


def has_bounds(ctype: CType) -> bool:
    return ctype.points or ctype.kind == "image"


def bare(term: Term) -> Term:
    """Return it without parentheses, implicit conversions and macros."""
    while term.form in _TRANSPARENT:
        term = term.children[0]
    return term


def is_array(term: Term) -> bool:
    """Whether it is an array itself, and no pointer into one."""
    if term.ctype.kind != ARRAY:
        return False
    if term.variable:
        return not term.variable.is_parameter
    if term.form == "unary":
        return term.name == "*"
    return term.form in ("field", "element")


def is_lane(term: Term) -> bool:
    """Whether it is `vector[index]`."""
    return term.form == "element" and term.children[0].used_as.kind == "vector"


def base_and_index(element: Term) -> tuple[Term, Term]:
    first, second = element.children
    return (second, first) if points(second) else (first, second)


def is_fixed(term: Term) -> bool:
    """Whether it is a name, or a part of a variable that fields and constant indices within bounds lead to."""
    term = bare(term)
    if term.form == "field":
        return not points(term.children[0]) and is_fixed(term.children[0])
    if term.form == "element":
        base, index = map(bare, base_and_index(term))
        is_within = index.form == "integer" and is_array(base) and index.value in range(base.ctype.length)
        return is_within and is_fixed(base)
    return term.form in ("variable", "enumerator", "function")


def is_null(term: Term) -> bool:
    term = bare(term)
    if term.form == "cast":
        return is_null(term.children[-1])
    return term.form == "integer" and term.value == 0


def name_of(term: Term) -> str:
    """Return a variable's name and the fields that lead to this place, without any indices."""
    term = bare(term)
    if term.member:
        return f"{name_of(term.children[0])}.{term.member.name}"
    if term.form == "call":
        return term.name
    if term.declared:
        return term.declared.name
    inner = operands(term)
    return name_of(next(filter(points, inner), inner[-1])) if inner else ""
