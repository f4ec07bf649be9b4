"""What the analyses of operators, of calls and of initialisers share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from halfweave.source.dependence.effects import FunctionEffects
from halfweave.source.program import Node, Opening, Operation, Type, Use
from halfweave.source.text import Span
from halfweave.source.tree import Call, CType, Term

from .aliases import Aliases
from .copies import UNNAMED
from .literals import WideningLiterals
from .registry import Registry

CHOSEN_PLACE = "it is an operand of a `?:` that is used as an lvalue"
_PLACES = ("variable", "field", "element", "swizzle", "assignment", "choice")


class AnalysisContext(ABC):
    def __init__(self, registry: Registry, aliases: Aliases, effects: FunctionEffects) -> None:
        self.registry = registry
        self.program = registry.program
        self.frontend = registry.program.frontend
        self.copies = registry.copies
        self.aliases = aliases
        self.effects = effects
        self.function: str | None = None
        self.callees: set[str] = set()
        self.literals = WideningLiterals(registry, "")
        self.side_effects = 0  # how many have been met so far
        self.lent: list[Node] = []  # the pointers that functions with side effects were given
        self.method_calls = 0  # of those that may change their object's fields, so far

    @abstractmethod
    def node_of(self, term: Term, *, discarded: bool = False) -> Node:
        """Analyse an expression. The node has the type that the expression has before any implicit conversion."""

    @contextmanager
    def inside(self, function: str) -> Iterator[set[str]]:
        """Give the set that collects the names of the functions that this one calls."""
        self.function, self.callees = function, set()
        self.literals = WideningLiterals(self.registry, function)
        yield self.callees
        self.function = None

    def wanted_type(self, term: Term) -> Type:
        """Return an expression's type after its implicit conversions."""
        return self.registry.stands_for(term) or self.registry.type_of(term.used_as)

    def qualifiers(self, ctype: CType) -> str:
        return self.frontend.pointee_qualifiers(ctype.space, volatile=ctype.is_volatile)

    def stored(self, term: Term, into: int | None, *, exact: bool = False, by_value: bool = False) -> Use:
        """Analyse a value that is stored in, passed as or returned as a declaration.

        `by_value` says that a reference may be given a converted copy of it.
        """
        declaration = None if into is None else self.program.declarations[into]
        if into is not None and declaration and declaration.is_reference and not by_value and self._is_place(term):
            return self._bound(term, into)
        exact = exact or (declaration is not None and declaration.is_deduced)
        node, wanted = self.node_of(term), self.wanted_type(term)
        if wanted.floating and node.type.record is not None:
            self.registry.pin(into, "it is set from an object of a derived class", term.span.start)
        if wanted.depth or node.type.depth:
            self.aliases.flow(node, wanted, into)
            return Use(node)
        if into is not None or wanted.floating:
            self.copies.store(node, self.copies.in_memory(into), wanted.base)
        # A number for a vector in a list shows no conversion, so the declaration decides.
        if into is None or not self.program.declarations[into].type.has_format:
            return Use(node, format=wanted.base if wanted.floating else None, exact=True)
        return Use(node, into=into, exact=exact or wanted.lanes > 1)

    def _is_place(self, term: Term) -> bool:
        """Whether it is a floating-point object that a reference would refer to, and not to a copy."""
        term = term.bare
        if isinstance(term, Call):
            is_place = term.returns_reference
        else:
            is_place = term.form in _PLACES or (term.form, term.name) in (("unary", "*"), ("cast", "&"))
        return is_place and term.ctype.is_floating

    def _bound(self, place: Term, reference: int) -> Use:
        with self.registry.pinning(CHOSEN_PLACE if place.bare.form == "choice" else None, place.span.start):
            self.registry.touch(reference)
            node = self.node_of(place)
        self.aliases.flow(node, node.type, reference)
        return Use(node, discarded=True)

    def operation(self, node: Node, operator: str, operands: list[Node], format_: str, **details: Any) -> Node:
        operation = Operation(**vars(node), **details, operator=operator, operands=tuple(operands), format=format_)
        if self.function:
            self.literals.note(operation, operation.operands, format_)
        return operation

    def opening(self, function: str, after: int, *, empty: bool) -> Opening:
        """Find the first parenthesis from `after` on. Inside a macro that stayed as it is, the spans are empty."""
        tokens = self.program.tree.tokens
        index = tokens.index(after)
        while index < len(tokens.code) and tokens.code[index].text == ")":
            index += 1
        if index + 1 >= len(tokens.code) or tokens.code[index].text != "(":
            return Opening(function, Span(after, after), empty, Span(after, after))
        parenthesis, following = tokens.code[index : index + 2]
        last = following if empty and following.text == "void" else parenthesis
        closing = tokens.find((")",), parenthesis.span.end) or last
        return Opening(function, Span(parenthesis.span.start, last.span.end), empty, closing.span)


def at_home(node: Node, home: int | None) -> Node:
    """Return the node as one whose value is held in, or points into, this declaration."""
    if home is None and node.type.floating and node.components is None:
        return replace(node, components=UNNAMED * node.type.lanes)
    return replace(node, home=home) if node.type.has_format else node
