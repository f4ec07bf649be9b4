"""Make a node of each expression, and note on the way which pointers alias."""

from collections.abc import Callable
from dataclasses import replace

from halfweave.core.formats import FORMATS, HALF, INTEGERS
from halfweave.source.dependence.effects import FunctionEffects
from halfweave.source.program import (
    Assignment,
    Binding,
    ByteOffset,
    Cast,
    Constant,
    Declaration,
    Node,
    Role,
    Type,
    Use,
    Wrapper,
)
from halfweave.source.tree import Call, Function, Term

from .aliases import Aliases, Null, is_null
from .calls import call_node
from .context import CHOSEN_PLACE, AnalysisContext, at_home
from .declarators import Declarator
from .initialisers import compound_literal, list_of, vector_literal
from .registry import Registry
from .specifiers import Specifiers

_ARITHMETIC = ("+", "-", "*", "/", "<", ">", "<=", ">=", "==", "!=")


class Expressions(AnalysisContext):
    def __init__(
        self,
        registry: Registry,
        aliases: Aliases,
        effects: FunctionEffects,
        specifiers: Specifiers,
        statement: Callable[[Term], None],
    ) -> None:
        """`statement` analyses one that is inside an expression."""
        super().__init__(registry, aliases, effects)
        self._specifiers = specifiers
        self._statement = statement
        self._tokens = registry.program.tree.tokens

    def node_of(self, term: Term, *, discarded: bool = False) -> Node:
        outer = term.unconverted
        term = outer.expanded.unconverted
        node = Node(span=term.span, type=self.registry.stands_for(term) or self.registry.type_of(term.ctype))
        if term.ctype.is_volatile and self.frontend.is_cxx:
            node = replace(node, is_volatile=True)
        if node.type.floating and node.type.base == HALF:
            self.program.half_values.add(term.span)
        if outer.form == "macro" and self._tokens.macro_uses[outer.span] not in self.program.macro_names:
            return self._system_macro(outer, node)
        if isinstance(term, Call):
            return call_node(self, term, node)

        children = term.children
        match term.form:
            case "integer" | "literal":
                return _constant(term, node, [], literal=True) or node
            case "enumerator":
                return _constant(term, node, []) or node
            case "variable" | "function":
                if term.form == "function" and isinstance(term.declared, Function) and self.frontend.is_cxx:
                    self._pin_signature(term.declared, term)
                declaration = self.registry.find(term.declared)
                if node.type.base == "image":
                    return replace(node, components=self.copies.in_memory(declaration))
                return at_home(node, declaration)
            case "field":
                uses = tuple(Use(self.node_of(child)) for child in children)
                return at_home(replace(node, uses=uses), self.registry.find(term.member))
            case "parentheses":
                value = self.node_of(children[0], discarded=discarded)
                return _constant(term, node, [value]) or _wrap(node, value)
            case "element":
                return self._element(node, self.node_of(children[0]), self.node_of(children[1]))
            case "unary":
                return self._unary(term, node)
            case "binary":
                return self._binary(term, replace(node, binding=Binding.LOOSE), discarded)
            case "assignment":
                return self._assignment(term, node, discarded)
            case "choice":
                return self._choice(term, replace(node, binding=Binding.LOOSE))
            case "cast":
                return self._cast(term, node)
            case "list" if self.frontend.is_cxx:
                return at_home(replace(node, uses=(list_of(self, term, None, static=False),)), None)
            case "compound_literal":
                return compound_literal(self, node, children[-1])
            case "size":
                return self._size(term, node)
            case "other" if not children and self._tokens.before(term.span.end).text in (")", "}"):  # `Point()`
                self.program.zeroed.update(dict.fromkeys(self.program.fields_of(node.type), term.span.start))
            case "swizzle" | "intrinsic" if self.wanted_type(children[0]).lanes > 1:
                vector, member = self.node_of(children[0]), self._tokens.before(term.span.end).text
                return self._swizzle(node, vector, self.frontend.swizzle_lanes(member, vector.type.lanes))
        return self._unknown(term, node)

    def _system_macro(self, macro: Term, node: Node) -> Node:
        """Analyse M_PI, INFINITY or the like. What is inside has no span of its own, so nothing there may change."""
        named = (self.registry.find(term.declared) for term in macro.walk_all())
        homes = [home for home in named if home is not None]
        for home in homes:
            self.registry.pin(home, f"it is an argument of one of {self.frontend.platform}'s macros", node.span.start)
        if homes:
            return node
        return Null(**vars(node)) if node.type.depth else _constant(macro, node, []) or node

    def _pin_signature(self, function: Function, name: Term) -> None:
        result, parameters = self.registry.declare_signature(function)
        self.callees.add(function.name)
        for index in (result, *parameters):
            self.registry.pin(index, "its function is used through a pointer", name.span.start)

    def _size(self, term: Term, node: Node) -> Node:
        """`sizeof` keeps the value that it has in the original, since that is what counts are made from."""
        registry = self.registry
        touched_before, registry.touched = registry.touched, set()
        for child in term.children:
            self.node_of(child)
        for ctype in (*(name.ctype for name in term.type_names), *(child.used_as for child in term.children)):
            for index in self.program.fields_of(registry.type_of(ctype)):
                registry.touch(index)
        sizes, registry.touched = registry.touched, touched_before | registry.touched
        constant = _constant(term, node, [])
        return replace(constant, sizes=frozenset(sizes)) if constant else self._unknown(term, node)

    def _element(self, node: Node, first: Node, second: Node) -> Node:
        base, index = (second, first) if second.type.depth else (first, second)
        if not base.type.depth:
            lanes = [max(int(index.values[0]), 0)] if isinstance(index, Constant) else None
            return self._swizzle(replace(node, uses=(Use(index),)), base, lanes)
        if not is_null(index):
            self.aliases.moves(base)
        return at_home(replace(node, uses=(Use(first), Use(second))), base.home)

    def _swizzle(self, node: Node, vector: Node, lanes: list[int] | None) -> Node:
        node = replace(node, components=self.copies.swizzle(node, vector, lanes))
        if vector.type.depth:  # pointer->xy
            return at_home(replace(node, uses=(Use(vector),)), vector.home)
        return _wrap(node, vector)

    def _unary(self, term: Term, node: Node) -> Node:
        operator, operand = term.name, self.node_of(term.children[0])
        if operator in ("*", "&"):
            return at_home(replace(node, uses=(Use(operand, discarded=True),)), operand.home)
        is_signed_literal = operator == "-" and isinstance(operand, Constant) and operand.literal
        if constant := _constant(term, node, [operand], literal=is_signed_literal):
            return constant
        if operator in ("+", "-") and node.type.floating:
            if operator == "+":
                node = replace(node, components=self.copies.choice(node, [operand]))
            return self.operation(node, operator, [operand], node.type.base)
        return replace(node, uses=(_tested(operand),))

    def _binary(self, term: Term, node: Node, discarded: bool) -> Node:
        operator, (first, second) = term.name, term.children
        if operator == ",":
            use = Use(self.node_of(first, discarded=True), discarded=True)
            return _wrap(replace(node, uses=(use,), binding=Binding.COMMA), self.node_of(second, discarded=discarded))
        left, right = self.node_of(first), self.node_of(second)
        if constant := _constant(term, node, [left, right]):
            return constant
        common = self.wanted_type(first)
        if operator in _ARITHMETIC and common.floating:
            return self.operation(node, operator, [left, right], common.base)
        if operator in _ARITHMETIC and left.type.depth and right.type.depth and not is_null(left):
            self.aliases.flow(right, left.type, left.home)
        node = replace(node, uses=(_tested(left), _tested(right)))
        if not node.type.depth:
            return node
        pointer = left if left.type.depth else right
        self.aliases.moves(pointer)
        offset = self._offset(term, pointer, *((second, right) if pointer is left else (first, left)))
        return at_home(
            replace(node, uses=(Use(pointer), offset) if pointer is left else (offset, Use(pointer))), pointer.home
        )

    def _offset(self, move: Term, pointer: Node, term: Term, offset: Node) -> Use:
        """Analyse what `move` adds to a pointer or takes from it."""
        if pointer.home is None or not self.registry.stands_for(move):
            return Use(offset)
        self.program.byte_offsets.append(ByteOffset(pointer.home, term))
        return Use(offset, bytes_of=pointer.home)

    def _assignment(self, term: Term, node: Node, discarded: bool) -> Node:
        left, operator = term.children[0], term.name[:-1]  # `+=` and `++` both add, and `=` has no operator
        right = term.children[1] if len(term.children) > 1 else None
        postfix = term.is_postfix and not discarded
        if right:
            node = replace(node, binding=Binding.LOOSE)

        side_effects = self.side_effects
        with self.registry.pinning(CHOSEN_PLACE if left.bare.form == "choice" else None, left.span.start):
            target = self.node_of(left)
        repeatable = self.side_effects == side_effects
        self.side_effects += 1
        already_lent, method_calls = len(self.lent), self.method_calls
        value = self.node_of(right) if right else None
        # C reads the target after a call on the right has returned, and `a = a + f(&a)` does not.
        if any(self._may_change(pointer, target) for pointer in self.lent[already_lent:]):
            repeatable = False
        if self.method_calls != method_calls and not _is_swizzle(target):
            repeatable = False

        common = self.wanted_type(right) if right else target.type
        if not (target.type.floating or (operator and common.floating)):
            return self._other_assignment(term, node, target, value, operator)
        if value and not operator:
            self.copies.store(value, self.copies.of(target), target.type.base)
        if operator and (postfix or not repeatable) and _is_swizzle(target):
            self.registry.pin_memory(target, "a component is updated through an expression with side effects")
        assignment = Assignment(
            **vars(replace(node, home=target.home)),
            target=target,
            value=value,
            operator=operator,
            format=common.base if common.base in FORMATS else target.type.base,
            postfix=postfix,
            repeatable=repeatable,
            space=self.qualifiers(left.used_as),
        )
        if operator and value:
            self.literals.note(assignment, (target, value), assignment.format)
        return assignment

    def _other_assignment(self, term: Term, node: Node, target: Node, value: Node | None, operator: str) -> Node:
        """Analyse an assignment of an integer, a pointer or a struct."""
        if value and not operator and (target.type.depth or value.type.depth):
            self.aliases.flow(value, target.type, target.home)
        elif operator:
            self.aliases.moves(target)
        uses = [Use(target, discarded=True)]
        if value:
            uses.append(self._offset(term, target, term.children[1], value) if operator else Use(value))
        return at_home(replace(node, uses=tuple(uses)), target.home)

    def _may_change(self, pointer: Node, target: Node) -> bool:
        if target.home in self.program.fields_of(pointer.type):
            return True
        # A doubt costs a component its freedom, and any other target only a helper.
        return pointer.home == target.home if _is_swizzle(target) else pointer.type.base == target.type.base

    def _choice(self, term: Term, node: Node) -> Node:
        operands = [self.node_of(child) for child in term.children]
        if constant := _constant(term, node, operands):
            return constant
        condition, *branches = operands
        if node.type.floating:
            node = replace(node, components=self.copies.choice(node, branches))
            if condition.type.lanes > 1 and not condition.type.depth:
                return self.operation(node, "?:", branches, node.type.base, mask=condition)
            return self.operation(replace(node, uses=(Use(condition),)), "?:", branches, node.type.base)
        home = next((branch.home for branch in branches if branch.home is not None), None)
        if node.type.depth:
            for branch in branches:
                self.aliases.flow(branch, node.type, home)
        return at_home(replace(node, uses=tuple(map(Use, operands))), home)

    def _cast(self, term: Term, node: Node) -> Node:
        operand = self.node_of(term.children[-1])
        if term.name == "&":  # to a reference
            self.registry.pin_memory(operand, "it is cast to a reference")
            self.aliases.flow(operand, node.type, None)
            return at_home(replace(node, uses=(Use(operand, discarded=True),)), None)
        if node.type.floating and node.type.lanes > operand.type.lanes:
            return vector_literal(self, node, [operand])
        if node.type.depth or operand.type.depth:
            return self._pointer_cast(term, node, operand)
        is_literal = isinstance(operand, Constant) and operand.literal
        if constant := _constant(term, node, [operand], literal=is_literal):
            return constant
        if node.type.floating and operand.type == node.type:
            return Cast(**vars(node), value=operand)
        return replace(node, uses=(Use(operand),), components=self.copies.choice(node, [operand]))

    def _pointer_cast(self, term: Term, node: Node, operand: Node) -> Node:
        registry, home = self.registry, None
        if node.type.has_format:
            space, as_bytes = term.ctype.held.space, registry.stands_for(term) is not None
            home = registry.add(
                Declaration("", Role.CAST, self.function, node.type, node.span.start, space, as_bytes=as_bytes)
            )
            self._specifiers.add_group([Declarator.of_cast(term)], [home])
            if as_bytes:
                self.aliases.moves(operand)
            elif term.children[-1] in registry.byte_pointers.unstated:
                advice = f"if that holds only {node.type.base}s, give it `whole_elements = true` in the campaign"
                registry.pin(home, "it points into a buffer of bytes", node.span.start, advice)
        if _is_untyped_shared_memory(term.children[-1]):
            self.registry.pin_memory(replace(node, home=home), "it points into shared memory that is sized as bytes")
        elif node.type.base != "bool" and node.type != Type("void"):
            self.aliases.flow(operand, node.type, home)
        if is_null(operand) and home is None:
            return Null(**vars(node))
        return replace(node, uses=(Use(operand),), home=home)

    def _unknown(self, term: Term, node: Node) -> Node:
        if not (term.children or term.type_names):
            return node
        if self.frontend.is_cxx:
            self.program.not_instrumented.append(term.span)
        self.side_effects += 1
        touched, statements = self.registry.touched, self.program.statements
        before = len(statements)
        with self.registry.pinning(
            f"it is in {_what_is_unknown(term)}, which Halfweave cannot rewrite", node.span.start
        ):
            for child in term.children:
                self._statement(child)
        self.registry.touched = touched
        # The value of `({ ... })` is that of its last statement, and that of `a ?: b` may be any part's.
        inside = statements[before:]
        results = inside[-1:] if term.form == "statement_expression" else inside
        return replace(node, components=self.copies.choice(node, (result.use.node for result in results)))


def _constant(term: Term, node: Node, operands: list[Node], *, literal: bool = False) -> Constant | None:
    """Return the expression as a constant, if all its operands are constants."""
    constants = [operand for operand in operands if isinstance(operand, Constant)]
    if len(constants) < len(operands) or node.type.depth:
        return None
    if node.type.lanes > 1:
        return Constant(**vars(node), values=constants[0].values) if term.form == "parentheses" else None
    if term.value is None:
        return None
    sizes = frozenset(index for constant in constants for index in constant.sizes)
    return Constant(**vars(node), values=(term.value,), literal=literal, sizes=sizes)


def _is_untyped_shared_memory(pointer: Term) -> bool:
    """CUDA templates declare their `extern __shared__` array as chars or ints, only to cast it. No bits are read."""
    root = pointer.root
    return root is not None and root.is_sized_by_launch and root.element in INTEGERS


def _what_is_unknown(term: Term) -> str:
    return term.name if term.name.startswith("a ") else "an expression"


def _wrap(node: Node, value: Node) -> Wrapper:
    return Wrapper(**vars(replace(node, home=value.home)), value=value)


def _tested(node: Node) -> Use:
    """A vector goes back to its type, which decides the width of the mask that testing it gives."""
    is_vector = node.type.floating and node.type.lanes > 1
    return Use(node, format=node.type.base, exact=True) if is_vector else Use(node)


def _is_swizzle(node: Node) -> bool:
    while isinstance(node, Wrapper):
        if node.value.type.lanes != node.type.lanes or node.span.start == node.value.span.start:
            return True
        node = node.value
    return False
