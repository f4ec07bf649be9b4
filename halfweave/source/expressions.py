"""Lower Clang's expressions to nodes, noting on the way which pointers alias."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from halfweave.core.formats import FORMATS, HALF
from halfweave.languages.opencl import builtins

from . import calls, initialisers
from .copies import UNNAMED
from .libclang import Cursor, Kind, evaluate, span_of, walk
from .literals import WideningLiterals
from .purity import Purity
from .registry import Registry, qualifiers_of
from .specifiers import Specifiers
from .text import Span
from .tree import Assignment, Binding, Cast, Constant, Declaration, Node, Operation, Role, Type, Use, Wrapper

_ARITHMETIC = ("+", "-", "*", "/", "<", ">", "<=", ">=", "==", "!=")
_LITERALS = (Kind.INTEGER_LITERAL, Kind.FLOATING_LITERAL, Kind.CHARACTER_LITERAL, Kind.CXX_BOOL_LITERAL_EXPR)


class Expressions:
    def __init__(
        self,
        registry: Registry,
        specifiers: Specifiers,
        system_macros: Collection[Span],
        statement: Callable[[Cursor], None],
    ) -> None:
        self.registry = registry
        self.copies = registry.copies
        self.function: str | None = None
        self.calls: set[str] = set()
        self.effects = 0  # grows with every side effect that is met
        self.lent: list[Node] = []  # the pointers that functions with side effects were given
        self.purity = Purity(registry)
        self._specifiers = specifiers
        self._system_macros = system_macros
        self._statement = statement
        self._literals = WideningLiterals(registry, "")

    @contextmanager
    def inside(self, function: str) -> Iterator[set[str]]:
        """Gives the set that collects the names of the functions that this one calls."""
        self.function, self.calls = function, set()
        self._literals = WideningLiterals(self.registry, function)
        yield self.calls
        self.function = None

    def lower(self, cursor: Cursor, *, discarded: bool = False) -> Node:
        span_of = self.registry.tokens.span_of
        span = span_of(cursor)
        children = _expressions_in(cursor)
        # An implicit conversion: the node gets the type that the expression has without it.
        while cursor.kind == Kind.UNEXPOSED_EXPR and len(children) == 1 and span_of(children[0]) == span:
            cursor = children[0]
            children = _expressions_in(cursor)
        node = Node(span=span, type=self.type_of(cursor))
        if node.type.floating and node.type.base == HALF:
            self.registry.program.half_values.add(span)
        if span in self._system_macros:
            return self._system_macro(cursor, node)

        match cursor.kind:
            case kind if kind in _LITERALS:
                return self._constant(cursor, node, [], literal=True) or node
            case Kind.DECL_REF_EXPR:
                if cursor.referenced.kind == Kind.ENUM_CONSTANT_DECL:
                    return self._constant(cursor, node, []) or node
                declaration = self.registry.find(cursor.referenced)
                if node.type.base == "image":
                    return replace(node, components=self.copies.in_memory(declaration))
                return self.at_home(node, declaration)
            case Kind.MEMBER_REF_EXPR:
                uses = tuple(Use(self.lower(child)) for child in children)
                return self.at_home(replace(node, uses=uses), self.registry.find(cursor.referenced))
            case Kind.PAREN_EXPR:
                value = self.lower(children[0], discarded=discarded)
                return self._constant(cursor, node, [value]) or _wrap(node, value)
            case Kind.ARRAY_SUBSCRIPT_EXPR:
                return self._subscript(node, *map(self.lower, children))
            case Kind.UNARY_OPERATOR:
                return self._unary(cursor, node, children[0], discarded)
            case Kind.BINARY_OPERATOR | Kind.COMPOUND_ASSIGNMENT_OPERATOR:
                return self._binary(cursor, replace(node, binding=Binding.LOOSE), children, discarded)
            case Kind.CONDITIONAL_OPERATOR:
                return self._conditional(cursor, replace(node, binding=Binding.LOOSE), children)
            case Kind.CSTYLE_CAST_EXPR:
                return self._cast(cursor, node, children[-1])
            case Kind.COMPOUND_LITERAL_EXPR:
                return initialisers.compound_literal(self, node, children[-1])
            case Kind.CALL_EXPR:
                return calls.lower_call(self, cursor, node)
            case Kind.CXX_UNARY_EXPR:
                return self._size(cursor, node, children)
            case Kind.UNEXPOSED_EXPR if len(children) == 1 and self.type_of(children[0]).lanes > 1:
                vector, tokens = self.lower(children[0]), self.registry.tokens
                name = tokens.code[tokens.index(span.end) - 1].text
                return self._swizzle(node, vector, builtins.swizzle_lanes(name, vector.type.lanes))
        return self._unknown(cursor, node)

    def type_of(self, cursor: Cursor) -> Type:
        return self.registry.type_of(cursor.type)

    @staticmethod
    def at_home(node: Node, home: int | None) -> Node:
        if home is None and node.type.floating and node.components is None:
            return replace(node, components=UNNAMED * node.type.lanes)
        return replace(node, home=home) if node.type.has_format else node

    def stored(self, cursor: Cursor, into: int | None, *, exact: bool = False) -> Use:
        """The use of a value that is stored in, passed as or returned as a declaration."""
        node, wanted = self.lower(cursor), self.type_of(cursor)
        if wanted.depth or node.type.depth:
            self.flow(node, wanted, into)
            return Use(node)
        if into is not None or wanted.floating:
            self.copies.store(node, self.copies.in_memory(into), wanted.base)
        # A number for a vector in a list shows no conversion, so the declaration decides.
        if into is None or not self.registry.program.declarations[into].type.has_format:
            return Use(node, format=wanted.base if wanted.floating else None, exact=True)
        return Use(node, into=into, exact=exact or wanted.lanes > 1)

    def initialiser(self, cursor: Cursor, into: int, *, static: bool) -> Use:
        return initialisers.initialiser(self, cursor, into, static)

    def flow(self, pointer: Node, type_: Type, home: int | None) -> None:
        if not _is_null(pointer):
            self.registry.alias(pointer, type_, home)

    def operation(self, node: Node, operator: str, operands: list[Node], format_: str, **details: Any) -> Node:
        fields = {**vars(node), **details}
        operation = Operation(**fields, operator=operator, operands=tuple(operands), format=format_)
        if self.function:
            self._literals.note(operation, operation.operands, format_)
        return operation

    def _constant(self, cursor: Cursor, node: Node, parts: list[Node], *, literal: bool = False) -> Constant | None:
        constants = [part for part in parts if isinstance(part, Constant)]
        if len(constants) < len(parts) or node.type.depth:
            return None
        if node.type.lanes > 1:
            parenthesised = cursor.kind == Kind.PAREN_EXPR
            return Constant(**vars(node), values=constants[0].values) if parenthesised else None
        value = evaluate(cursor)
        if not isinstance(value, int | float):
            return None
        sizes = frozenset(index for constant in constants for index in constant.sizes)
        return Constant(**vars(node), values=(value,), literal=literal, sizes=sizes)

    def _system_macro(self, cursor: Cursor, node: Node) -> Node:
        """M_PI, INFINITY and the like. What is inside one has no span of its own, so nothing there may change."""
        inside = [part for part in walk(cursor) if part.kind == Kind.DECL_REF_EXPR]
        homes = [home for part in inside if (home := self.registry.find(part.referenced)) is not None]
        for home in homes:
            self.registry.pin(home, "it is an argument of one of OpenCL's macros", node.span.start)
        if node.type.depth and not homes:
            return Null(**vars(node))
        return (None if homes else self._constant(cursor, node, [])) or node

    def _size(self, cursor: Cursor, node: Node, children: list[Cursor]) -> Node:
        """`sizeof` keeps the value that it has in the original, since that is what counts are made from."""
        registry = self.registry
        around, registry.touched = registry.touched, set()
        for child in children:
            self.lower(child)
        for child in cursor.get_children():
            for index in registry.program.fields_of(self.type_of(child)):
                registry.touch(index)
        sizes, registry.touched = registry.touched, around | registry.touched
        constant = self._constant(cursor, node, [])
        return replace(constant, sizes=frozenset(sizes)) if constant else self._unknown(cursor, node)

    def _subscript(self, node: Node, first: Node, second: Node) -> Node:
        base, index = (second, first) if second.type.depth else (first, second)
        if not base.type.depth:
            lanes = [max(int(index.values[0]), 0)] if isinstance(index, Constant) else None
            return self._swizzle(replace(node, uses=(Use(index),)), base, lanes)
        if not _is_null(index):
            self.registry.neighbours.roams(base)
        return self.at_home(replace(node, uses=(Use(first), Use(second))), base.home)

    def _swizzle(self, node: Node, vector: Node, lanes: list[int] | None) -> Node:
        node = replace(node, components=self.copies.swizzle(node, vector, lanes))
        if vector.type.depth:  # pointer->xy
            return self.at_home(replace(node, uses=(Use(vector),)), vector.home)
        return _wrap(node, vector)

    def _unary(self, cursor: Cursor, node: Node, child: Cursor, discarded: bool) -> Node:
        prefix = span_of(child).start > node.span.start
        token = self.registry.tokens.at(node.span.start if prefix else span_of(child).end)
        operator = token.text if token else ""
        if operator in ("++", "--"):
            return self._assignment(node, child, None, operator[0], postfix=not prefix and not discarded)
        operand = self.lower(child)
        if operator in ("*", "&"):
            return self.at_home(replace(node, uses=(Use(operand, discarded=True),)), operand.home)
        signed_literal = operator == "-" and isinstance(operand, Constant) and operand.literal
        if constant := self._constant(cursor, node, [operand], literal=signed_literal):
            return constant
        if operator in ("+", "-") and node.type.floating:
            if operator == "+":
                node = replace(node, components=self.copies.choice(node, [operand]))
            return self.operation(node, operator, [operand], node.type.base)
        return replace(node, uses=(_tested(operand),))

    def _binary(self, cursor: Cursor, node: Node, children: list[Cursor], discarded: bool) -> Node:
        operator = cursor.spelling
        if operator == "=" or cursor.kind == Kind.COMPOUND_ASSIGNMENT_OPERATOR:
            return self._assignment(node, children[0], children[1], operator[:-1], postfix=False)
        if operator == ",":
            first = Use(self.lower(children[0], discarded=True), discarded=True)
            node = replace(node, uses=(first,), binding=Binding.COMMA)
            return _wrap(node, self.lower(children[1], discarded=discarded))
        left, right = operands = [self.lower(child) for child in children]
        if constant := self._constant(cursor, node, operands):
            return constant
        common = self.type_of(children[0])
        if operator in _ARITHMETIC and common.floating:
            return self.operation(node, operator, operands, common.base)
        if operator in _ARITHMETIC and left.type.depth and right.type.depth and not _is_null(left):
            self.flow(right, left.type, left.home)
        node = replace(node, uses=(_tested(left), _tested(right)))
        if not node.type.depth:
            return node
        pointer = left if left.type.depth else right
        self.registry.neighbours.roams(pointer)
        return self.at_home(node, pointer.home)

    def _assignment(self, node: Node, left: Cursor, right: Cursor | None, operator: str, *, postfix: bool) -> Node:
        effects = self.effects
        target = self.lower(left)
        repeatable = self.effects == effects
        self.effects += 1
        lent = len(self.lent)
        value = None if right is None else self.lower(right)
        # C reads the target after a call on the right has returned, and `a = a + f(&a)` does not.
        if any(self._may_change(pointer, target) for pointer in self.lent[lent:]):
            repeatable = False
        common = target.type if right is None else self.type_of(right)
        if not (target.type.floating or (operator and common.floating)):
            if value and not operator and (target.type.depth or value.type.depth):
                self.flow(value, target.type, target.home)
            elif operator:
                self.registry.neighbours.roams(target)
            uses = (Use(target, discarded=True), *([Use(value)] if value else []))
            return self.at_home(replace(node, uses=uses), target.home)
        if value and not operator:
            self.copies.store(value, self.copies.of(target), target.type.base)
        if operator and (postfix or not repeatable) and _is_swizzle(target):
            self.registry.pin_memory(target, "a component is updated through an expression with side effects")
        assignment = Assignment(
            **{**vars(node), "home": target.home},
            target=target,
            value=value,
            operator=operator,
            format=common.base if common.base in FORMATS else target.type.base,
            postfix=postfix,
            repeatable=repeatable,
            space=qualifiers_of(left.type),
        )
        if operator and value:
            self._literals.note(assignment, (target, value), assignment.format)
        return assignment

    def _may_change(self, pointer: Node, target: Node) -> bool:
        if target.home in self.registry.program.fields_of(pointer.type):
            return True
        # A doubt costs a component its freedom, and any other target only a helper.
        return pointer.home == target.home if _is_swizzle(target) else pointer.type.base == target.type.base

    def _conditional(self, cursor: Cursor, node: Node, children: list[Cursor]) -> Node:
        condition, *branches = parts = [self.lower(child) for child in children]
        if constant := self._constant(cursor, node, parts):
            return constant
        if node.type.floating:
            node = replace(node, components=self.copies.choice(node, branches))
            if condition.type.lanes > 1:
                return self.operation(node, "?:", branches, node.type.base, mask=condition)
            return self.operation(replace(node, uses=(Use(condition),)), "?:", branches, node.type.base)
        home = next((branch.home for branch in branches if branch.home is not None), None)
        if node.type.depth:
            for branch in branches:
                self.flow(branch, node.type, home)
        return self.at_home(replace(node, uses=tuple(map(Use, parts))), home)

    def _cast(self, cursor: Cursor, node: Node, child: Cursor) -> Node:
        operand = self.lower(child)
        if node.type.floating and node.type.lanes > operand.type.lanes:
            return initialisers.vector_literal(self, node, [operand])
        if node.type.depth or operand.type.depth:
            home = None
            if node.type.has_format:
                home = self.registry.add(Declaration("", Role.CAST, self.function, node.type, node.span.start))
                self._specifiers.add_group([cursor], [home])
            if node.type.base != "bool" and node.type != Type("void"):
                self.flow(operand, node.type, home)
            return Null(**vars(node)) if _is_null(operand) and home is None else _using(node, operand, home)
        literal = isinstance(operand, Constant) and operand.literal
        if constant := self._constant(cursor, node, [operand], literal=literal):
            return constant
        if node.type.floating and operand.type == node.type:
            return Cast(**vars(node), value=operand)
        return _using(replace(node, components=self.copies.choice(node, [operand])), operand, None)

    def _unknown(self, cursor: Cursor, node: Node) -> Node:
        if children := list(cursor.get_children()):
            self.effects += 1
            touched, statements = self.registry.touched, self.registry.program.statements
            before = len(statements)
            with self.registry.pinning("it is in an expression that cannot be woven", node.span.start):
                for child in children:
                    self._statement(child)
            self.registry.touched = touched
            # The value of `({ ... })` is that of its last statement, and that of `a ?: b` may be any part's.
            parts = statements[before:][-1:] if cursor.kind == Kind.StmtExpr else statements[before:]
            return replace(node, components=self.copies.choice(node, (part.use.node for part in parts)))
        return node


class Null(Node):
    """A null pointer, which aliases nothing."""


def _is_null(node: Node) -> bool:
    while isinstance(node, Wrapper):
        node = node.value
    return isinstance(node, Null) or (isinstance(node, Constant) and node.values == (0,))


def _expressions_in(cursor: Cursor) -> list[Cursor]:
    return [child for child in cursor.get_children() if child.kind.is_expression()]


def _wrap(node: Node, value: Node) -> Wrapper:
    return Wrapper(**{**vars(node), "home": value.home}, value=value)


def _using(node: Node, operand: Node, home: int | None) -> Node:
    return replace(node, uses=(Use(operand),), home=home)


def _tested(node: Node) -> Use:
    """A vector goes back to its type, which decides the width of the mask that testing it gives."""
    vector = node.type.floating and node.type.lanes > 1
    return Use(node, format=node.type.base, exact=True) if vector else Use(node)


def _is_swizzle(node: Node) -> bool:
    while isinstance(node, Wrapper):
        if node.value.type.lanes != node.type.lanes or node.span.start == node.value.span.start:
            return True
        node = node.value
    return False
