"""Make nodes of initialiser lists, compound literals and vector literals."""

from dataclasses import replace
from itertools import cycle

from halfweave.core.formats import round_to
from halfweave.source.program import Constant, Node, Type, Use
from halfweave.source.text import Span
from halfweave.source.tree import ARRAY, Call, CType, Designation, Field, Term

from .context import AnalysisContext
from .designators import fields_set_by, value_of


def initialiser(context: AnalysisContext, term: Term, into: int | None, *, static: bool, exact: bool = False) -> Use:
    """With `static`, its value has to be known at compile time."""
    first = context.program.tree.tokens.at(term.span.start)
    names_type = context.frontend.is_cxx and first is not None and first.is_name  # as in `float2{x, y}`
    if term.expanded.form == "list" and not (names_type and term.ctype.is_floating):
        return list_of(context, term.expanded, into, static)
    if into is not None and _calls_constructor_in_place(context, term, into):
        context.registry.pin(into, "its declaration calls a constructor", term.span.start)
    use = replace(context.stored(term, into, exact=exact), static=static)
    if static and use.node.type.floating and not isinstance(use.node, Constant):
        # A second look touches all that it names, and so pins that.
        with context.registry.pinning(
            "it is part of a static initialiser that is not a plain number", use.node.span.start
        ):
            if into is not None:
                context.registry.touch(into)
            context.stored(term, into)
    return use


def _calls_constructor_in_place(context: AnalysisContext, term: Term, into: int) -> bool:
    """In `__half2 pair(a, b);`, there is no expression that could be converted."""
    first = context.program.tree.tokens.at(term.span.start)
    is_constructor = isinstance(term, Call) and term.name_span.start == term.name_span.end
    return is_constructor and first is not None and first.text == context.program.declarations[into].name


def list_of(context: AnalysisContext, list_: Term, into: int | None, static: bool) -> Use:
    registry, type_, elements = context.registry, context.wanted_type(list_), list_.children
    targets = [into] * len(elements)
    if list_.ctype.element.is_aggregate and type_.lanes == 2 and not _has_pairs(list_):
        registry.pin(into, "`__half2` would need both lanes in braces of their own", list_.span.start)
    if type_.record is not None:
        fields = fields_set_by(list_, context.program.tree.tokens)
        if fields is None:
            registry.pin_fields(type_, "an initialiser does not show which field it sets", list_.span.start)
            context.copies.share_with_unnamed(sorted(context.program.fields_of(type_)), list_.span.start)
            targets = [None] * len(elements)
        else:
            targets = [registry.find(field) for field in fields]
    if not _sets_all(list_):
        for index in (*context.program.fields_of(type_), *([] if into is None else [into])):
            context.program.zeroed.setdefault(index, list_.span.start)
    # In braces, C++ does not narrow by itself.
    uses = [
        initialiser(context, value_of(element), target, static=static, exact=context.frontend.is_cxx)
        for element, target in zip(elements, targets, strict=True)
    ]
    for element in elements:
        if isinstance(element, Designation):
            uses += [Use(context.node_of(index)) for index in element.children[:-1]]
    return Use(Node(span=list_.span, type=Type("other"), uses=tuple(uses)))


def _sets_all(list_: Term) -> bool:
    """Whether it has one element for each member. One that leaves braces out may count as incomplete."""
    ctype, elements = list_.ctype, list_.children
    designators = [tuple(element.designators) for element in elements if isinstance(element, Designation)]
    if designators and (len(set(designators)) < len(elements) or any(len(path) > 1 for path in designators)):
        return False
    if ctype.record is None and ctype.kind != ARRAY:
        is_whole_vector = len(elements) == 1 and (elements[0].ctype.kind == "vector" or not ctype.is_aggregate)
        return is_whole_vector or len(elements) == ctype.lanes
    members = [field.ctype for field in ctype.record.fields] if ctype.record else [ctype.pointee]
    if len(elements) != (len(members) if ctype.record else ctype.length):
        return False
    if designators and ctype.record:
        members = [path[0].ctype for path in designators if isinstance(path[0], Field)]
    return all(map(_sets_member, cycle(members), map(value_of, elements)))


def _sets_member(member: CType, value: Term) -> bool:
    return value.expanded.form == "list" or member.kind in ("scalar", "pointer") or value.ctype.kind == member.kind


def _has_pairs(list_: Term) -> bool:
    if list_.ctype.kind == "vector":
        return len(list_.children) != 1 or list_.children[0].ctype.kind == "vector"
    return all(element.ctype.kind != "scalar" for element in list_.children)


def compound_literal(context: AnalysisContext, node: Node, list_: Term) -> Node:
    if node.type.floating and node.type.lanes > 1:
        return vector_literal(context, node, [context.node_of(child) for child in list_.expanded.children])
    return replace(node, uses=(initialiser(context, list_, None, static=False),))


def vector_literal(context: AnalysisContext, node: Node, parts: list[Node]) -> Node:
    base = node.type.base
    constants = [part for part in parts if isinstance(part, Constant) and not part.sizes]
    if len(constants) == len(parts):
        values = tuple(float(round_to(value, base)) for constant in constants for value in constant.values)
        return Constant(**vars(node), values=values)
    node = replace(node, components=context.copies.vector(node, parts))
    if any(part.type.floating and part.type.base != base and part not in constants for part in parts):
        # It converts on purpose, like a cast to another type.
        return replace(node, uses=tuple(Use(part, format=base) for part in parts))
    closing = context.program.tree.tokens.find((")",), node.span.start + 1)
    assert closing is not None
    return context.operation(node, "vector", parts, base, name=Span(node.span.start + 1, closing.span.start))
