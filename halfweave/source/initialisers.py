"""Lower initialiser lists, compound literals and vector literals."""

from dataclasses import replace
from typing import TYPE_CHECKING

from halfweave.core.formats import round_to

from .designators import Element, fields_of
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

    registry, type_ = expressions.registry, expressions.type_of(cursor)
    elements = [Element(child) for child in cursor.get_children()]
    targets = [into] * len(elements)
    if type_.record is not None:
        fields = fields_of(cursor, elements, registry.tokens)
        if fields is None:
            registry.pin_fields(type_, "an initialiser does not show which field it sets", span_of(cursor).start)
            registry.copies.share_with_unnamed(sorted(registry.program.fields_of(type_)), span_of(cursor).start)
        targets = [registry.find(field) for field in fields or [None] * len(elements)]
    uses = [
        initialiser(expressions, element.value, target, static)
        for element, target in zip(elements, targets, strict=True)
    ]
    indices = (part for element in elements for part in element.designators if part.kind.is_expression())
    uses += [Use(expressions.lower(index)) for index in indices]
    return Use(Node(span=span_of(cursor), type=Type("other"), uses=tuple(uses)))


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
    node = replace(node, components=expressions.copies.vector(node, parts))
    if any(part.type.floating and part.type.base != base and part not in constants for part in parts):
        # It converts on purpose, like a cast to another type.
        return replace(node, uses=tuple(Use(part, format=base) for part in parts))
    closing = expressions.registry.tokens.find((")",), node.span.start + 1)
    assert closing is not None
    return expressions.operation(node, "vector", parts, base, name=Span(node.span.start + 1, closing.span.start))
