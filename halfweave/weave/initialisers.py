"""Lower initialiser lists, compound literals and vector literals."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..formats import round_to
from .libclang import Cursor, Kind, span_of
from .text import Span
from .tree import Constant, Node, Type, Use

if TYPE_CHECKING:
    from .expressions import Expressions


def initialiser(expressions: "Expressions", cursor: Cursor, into: int | None, static: bool) -> Use:
    if cursor.kind != Kind.INIT_LIST_EXPR:
        use = replace(expressions.stored(cursor, into), static=static)
        if static and use.node.type.floating and not isinstance(use.node, Constant):
            with expressions.registry.pinning("a constant is computed from another", use.node.span.start):
                expressions.stored(cursor, into if into is None else expressions.registry.touch(into))
        return use

    type_ = expressions.type_of(cursor)
    elements = [_Element(child) for child in cursor.get_children()]
    targets = [into] * len(elements) if type_.record is None else _fields(expressions, type_, elements)
    uses = (
        initialiser(expressions, element.value, target, static)
        for element, target in zip(elements, targets, strict=True)
    )
    return Use(Node(span=span_of(cursor), type=Type("other"), uses=tuple(uses)))


class _Element:
    """One element of a list, with the field that a designator such as `.x =` names."""

    def __init__(self, cursor: Cursor) -> None:
        parts = list(cursor.get_children())
        self.designated = cursor.kind == Kind.UNEXPOSED_EXPR and len(parts) > 1
        self.value = parts[-1] if self.designated else cursor
        members = [part for part in parts[:-1] if part.kind == Kind.MEMBER_REF] if self.designated else []
        self.field = members[-1].referenced if members else None


def _fields(expressions: "Expressions", type_: Type, elements: list[_Element]) -> list[int | None]:
    """The field that each element of a list for structs goes to."""
    registry = expressions.registry
    program = registry.program
    assert type_.record is not None
    types = [expressions.type_of(element.value) for element in elements]
    if type_.depth and all(given.record == type_.record for given in types):
        return [None] * len(elements)
    if not type_.depth and all(element.field is not None for element in elements):
        return [registry.find(element.field) for element in elements]
    fields = program.records[type_.record].fields[: len(elements)]
    in_order = not type_.depth and not any(element.designated for element in elements)
    if in_order and [program.declarations[field].type for field in fields] == types:
        return [registry.touch(field) for field in fields]
    # Zero is the same bits in every format, so `{0}` needs no care.
    if [program.text[span_of(element.value)] for element in elements] != ["0"]:
        registry.pin_fields(type_, "an initialiser leaves out braces", span_of(elements[0].value).start)
    return [None] * len(elements)


def compound_literal(expressions: "Expressions", node: Node, elements: Cursor) -> Node:
    if node.type.floating and node.type.lanes > 1:
        return vector_literal(expressions, node, [expressions.lower(child) for child in elements.get_children()])
    return replace(node, uses=(initialiser(expressions, elements, None, static=False),))


def vector_literal(expressions: "Expressions", node: Node, parts: list[Node]) -> Node:
    base = node.type.base
    constants = [part for part in parts if isinstance(part, Constant) and not part.sizes]
    if len(constants) == len(parts):
        values = tuple(float(round_to(value, base)) for part in constants for value in part.values)
        return Constant(**vars(node), values=values)
    if any(part.type.floating and part.type.base != base and part not in constants for part in parts):
        # It converts on purpose, like a cast to another type.
        return replace(node, uses=tuple(Use(part, format=base) for part in parts))
    closing = expressions.registry.tokens.find((")",), node.span.start + 1)
    assert closing is not None
    return expressions.operation(node, "vector", parts, base, name=Span(node.span.start + 1, closing.span.start))
