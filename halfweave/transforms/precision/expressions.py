"""Rewrite expressions so that they compute what a variant means. docs/variants.md has the rules."""

from dataclasses import replace

from halfweave.core.formats import FLOAT, HALF, STORAGE_FORMATS, width
from halfweave.source.program import (
    Assignment,
    Binding,
    Cast,
    Constant,
    Conversion,
    HalfAccess,
    MemoryCall,
    Node,
    Operation,
    Role,
    TemplateCall,
    Use,
    Wrapper,
)
from halfweave.source.text import Rope, splice
from halfweave.transforms.values import Value
from halfweave.transforms.weaving import Weaving
from halfweave.transforms.wraps import Edits

from .arithmetic import Arithmetic, computing_type, constant_values, operation_format
from .calls import CallRewriter
from .constants import rounded
from .conversions import Converter

_INTEGER_VARIABLE = Value([], None)
_LOOK_BACK = 80  # characters, for the end of the statement before an expression


class ExpressionRewriter:
    def __init__(self, weaving: Weaving) -> None:
        self._weaving = weaving
        self._program = weaving.program
        self._retyped = weaving.retyped
        self._prelude = weaving.prelude
        self._pinned = weaving.kernels.sites.pinned_expressions(weaving.program)
        self._converter = Converter(weaving.program.text, weaving.prelude)
        self._calls = CallRewriter(weaving, self._converter)

    def use(self, use: Use) -> Rope:
        """Return an expression's text, converted for where its value goes."""
        value = self._value(use.node)
        if use.discarded:
            return value.rope
        if use.bytes_of is not None:
            return self._rescaled(value, use.bytes_of)
        target = Value([], use.format) if use.into is None else self._weaving.held_in(use.into, [], value.lanes)
        if target.format is None:
            return self._converter.computable(value).rope
        if not value.reached and use.into not in self._retyped:
            return value.rope
        value = self._converter.for_place(value, target, exact=use.exact, static=use.static)
        if use.into is not None and use.into in self._weaving.passed_as:  # one kernel calls another
            value = self._converter.convert(replace(value, constant=None), self._weaving.passed_as[use.into])
        return value.rope

    def _rescaled(self, offset: Value, home: int) -> Rope:
        """A byte offset counts bytes of the declared type, and has to reach the same element in the new one."""
        old, new = width(self._program.declarations[home].type.base), width(self._weaving.format_of(home))
        if old == new:
            return offset.rope
        # An unsigned offset may have wrapped around to step back, and a narrow one may overflow as it grows.
        return ["(ptrdiff_t)(", *offset.rope, f") / {old // new}" if new < old else f") * {new // old}"]

    def _value(self, node: Node) -> Value:
        if node.span in self._weaving.held_in_variables:
            return self._weaving.held_in_variables[node.span]
        if isinstance(node, Constant):
            return self._constant(node)
        if isinstance(node, Conversion):
            return self._conversion(node)
        parts: Edits = [(use.node.span, self.use(use)) for use in node.uses]
        match node:
            case Operation():
                return self._operation(node, parts)
            case Assignment():
                return self._assignment(node)
            case HalfAccess():
                return self._half_access(node)
            case Wrapper() | Cast():
                return self._wrapper(node, parts)
            case MemoryCall():
                parts = self._calls.for_format_in_memory(node, parts)
            case TemplateCall() if any(index in self._retyped for index in node.parameters):
                parts.append((node.name, [node.with_arguments]))
        value = Value.as_written(node, parts)
        if node.type.floating and node.home is not None and node.home in self._retyped:
            format_, fitted = self._retyped[node.home], self._weaving.fitted.get(node.home)
            is_field = self._program.declarations[node.home].role is Role.FIELD
            return replace(value, format=format_, reached=True, fitted=fitted, is_member=is_field)
        return value

    def _conversion(self, node: Conversion) -> Value:
        """Like any cast to another type, it stays, and its result is not reached."""
        inner = self._value(node.value)
        if not inner.reached:
            return Value.as_written(node, [(node.value.span, inner.rope)])
        converted = self._converter.convert(inner, node.type.base, exact=True)
        return Value(converted.bound(Binding.TIGHT), node.type.base, node.type.lanes)

    def _constant(self, node: Constant) -> Value:
        rope = splice(node.span, [])
        if any(index in self._retyped for index in node.sizes):
            rope = [f"{self._prelude.number(node.values[0], node.type.base)} /* as declared */"]
        format_ = node.type.base if node.type.floating else None
        is_retyped = self._program.literals.get(node.span) in self._retyped
        return Value(rope, format_, node.type.lanes, node.binding, reached=is_retyped, constant=node)

    def _wrapper(self, node: Wrapper | Cast, parts: Edits) -> Value:
        inner = self._value(node.value)
        if isinstance(node, Cast) and inner.reached:
            # The cast did nothing in the original, so it is dropped. One that was a call still binds tightly.
            was_call = node.value.span.end < node.span.end
            return replace(inner, rope=inner.bound(Binding.TIGHT), binding=Binding.TIGHT) if was_call else inner
        rope = splice(node.span, [*parts, (node.value.span, inner.rope)])
        is_volatile = inner.is_volatile and isinstance(node, Wrapper)
        lanes = node.type.lanes
        value = replace(inner, rope=rope, lanes=lanes, binding=node.binding, constant=None, is_volatile=is_volatile)
        return replace(value, is_member=True) if lanes < inner.lanes else value

    def _arithmetic(self, node: Operation | Assignment, operands: list[Value]) -> Arithmetic:
        if isinstance(node, Operation) and node.span in self._pinned:
            format_ = node.format
        else:
            format_ = operation_format(operands, node.format, self._weaving.variant.arithmetic)
        if format_ == HALF:
            self._weaving.computes_in_half = True
        is_builtin = isinstance(node, Operation) and node.builtin
        if node.operator == "/" and not self._prelude.divides_halves:
            is_builtin = True  # which is computed in float, and then rounded
        type_ = computing_type(format_, node.operator, self._weaving.capabilities, is_builtin=is_builtin)
        return Arithmetic(format_, type_)

    def _operand(self, operand: Value, original: str, arithmetic: Arithmetic, *, exact: bool) -> Value:
        """Convert an operand to the type that its operation is computed in."""
        format_, type_ = arithmetic
        # C converts an integer to whatever the other operand is. In C++ that can be ambiguous.
        casts_integers = self._program.frontend.is_cxx and (exact or type_ == HALF)
        if operand.constant:
            wanted = rounded(constant_values(operand, original), format_)
            exact = casts_integers or (exact and operand.format is not None)
            return self._converter.constant(operand, wanted, type_, exact=exact)
        if operand.format is None and not casts_integers:
            return operand
        return self._converter.convert(operand, type_, exact=exact or width(type_) > width(format_))

    def _operation(self, node: Operation, parts: Edits) -> Value:
        operands = [self._value(operand) for operand in node.operands]
        mask = self._value(node.mask) if node.mask else None
        if node.output:
            parts.append((node.output.span, self._value(node.output).rope))
        reached = any(operand.reached for operand in operands)
        if reached:
            arithmetic = self._arithmetic(node, [*operands, _INTEGER_VARIABLE] if _takes_integer(node) else operands)
            exact = node.builtin or node.type.lanes > 1 or any(operand.lanes > 1 for operand in operands)
            operands = [self._operand(operand, node.format, arithmetic, exact=exact) for operand in operands]
        else:
            arithmetic = Arithmetic(node.format, node.format)
        parts += [(written.span, operand.rope) for written, operand in zip(node.operands, operands, strict=True)]
        if node.mask and mask:
            parts.append((node.mask.span, self._calls.mask(node, mask, arithmetic.type)))
        if node.name and (name := self._calls.name(node, arithmetic)):
            parts.append((node.name, [name]))

        value = Value.as_written(node, parts)
        if node.type.floating:
            return replace(value, format=arithmetic.format, reached=reached, unrounded=arithmetic.unrounded)
        if node.type.lanes > 1 and arithmetic.type != node.format:
            # Comparing vectors gives integers as wide as the operands.
            return value.passed_to(self._prelude.vector_cast(node.type.base, node.type.lanes), None)
        return value

    def _assignment(self, node: Assignment) -> Value:
        target = self._value(node.target)
        value = self._value(node.value) if node.value else _step_of_one(node)
        if not (target.reached or value.reached):
            return _in_place(node, target, value)
        is_vector = target.lanes > 1
        if not node.operator:
            return _in_place(node, target, self._converter.for_place(value, target, exact=is_vector))

        arithmetic = self._arithmetic(node, [target, value])
        right = self._operand(value, node.format, arithmetic, exact=is_vector)
        is_plain = not (target.format in STORAGE_FORMATS or target.fitted or is_vector)
        if is_plain or (target.format == arithmetic.type and not target.is_volatile):
            return _in_place(node, target, right)
        # C cannot convert the target by itself, so `a += b` is written out.
        if node.postfix or not node.repeatable:
            return self._update_by_helper(node, target, right, arithmetic)
        rope = [*target.rope, " = ", *self._updated(node, target, right, arithmetic).rope]
        # `x++` could stand where an assignment cannot.
        if node.binding is Binding.TIGHT and not self._stands_alone(node):
            rope = ["(", *rope, ")"]
        return replace(target, rope=rope, binding=node.binding)

    def _updated(self, node: Assignment, target: Value, right: Value, arithmetic: Arithmetic) -> Value:
        """Return the value that a compound assignment stores."""
        left = self._operand(target, node.format, arithmetic, exact=False)
        rope = [*left.rope, f" {node.operator} ", *right.bound(Binding.TIGHT)]
        result = Value(rope, arithmetic.format, left.lanes, Binding.LOOSE, unrounded=arithmetic.unrounded)
        return self._converter.for_place(result, target)

    def _update_by_helper(self, node: Assignment, target: Value, right: Value, arithmetic: Arithmetic) -> Value:
        """A helper works out the target's address only once, and can return its old value."""
        prelude = self._prelude
        stored = prelude.type(target.format or FLOAT, target.lanes, target.fitted)
        new = self._updated(
            node, replace(target, rope=["$old"], is_volatile=False), Value(["$y"], arithmetic.type), arithmetic
        )
        parameters = f"{node.space}{stored} *$x, {prelude.builtin_type(arithmetic.type, right.lanes)} $y"
        old = self._converter.for_place(replace(target, rope=["*$x"]), target).new_text
        body = f"{stored} $old = {old}; *$x = {new.new_text}; return {'$old' if node.postfix else old};"
        helper = prelude.helper("update", stored, parameters, body)
        call = [f"{helper}(&", *target.rope, ", ", *right.bound(Binding.LOOSE), ")"]
        return replace(target, rope=call, is_volatile=False)

    def _stands_alone(self, node: Node) -> bool:
        text = self._program.text.expanded
        before = text[max(node.span.start - _LOOK_BACK, 0) : node.span.start].rstrip()
        return before.endswith((";", "{", "}")) and text[node.span.end : node.span.end + 1] in ";)"

    def _half_access(self, node: HalfAccess) -> Value:
        """Once its buffer is retyped, a built-in that loads or stores halves becomes an ordinary access."""
        offset, pointer = self.use(node.offset), self.use(node.pointer)
        value = self._value(node.value) if node.value else None
        home = node.pointer.node.home
        if home is None or home not in self._retyped:
            parts = [(node.offset.node.span, offset), (node.pointer.node.span, pointer)]
            if node.value and value:
                parts.append((node.value.span, self._converter.computable(value).rope))
            return Value.as_written(node, parts)

        format_ = self._retyped[home]
        stored = self._converter.convert(value, format_, exact=True).rope if value else None
        if node.lanes == 1:
            rope: Rope = ["(", *pointer, ")", "[", *offset, "]"]
            if stored is not None:
                rope += [" = ", *stored]
        else:
            rope = [f"{self._prelude.vector_access(node.lanes, stores=stored is not None)}("]
            if stored is not None:
                rope += [*stored, ", "]
            rope += [*offset, ", ", *pointer, ")"]
        if stored is None:
            return Value(rope, format_, node.lanes, reached=True)
        return Value(rope, None, binding=Binding.LOOSE)


def _takes_integer(node: Operation) -> bool:
    """Whether a built-in has an integer argument that is no constant, as in `pown(x, n)`."""
    return node.builtin and any(not use.node.type.depth and not isinstance(use.node, Constant) for use in node.uses)


def _step_of_one(node: Assignment) -> Value:
    """Return the right side that `++` and `--` imply."""
    constant = Constant(span=node.span, type=node.type._replace(base="int", lanes=1), values=(1,))
    return Value(["1"], None, constant=constant)


def _in_place(node: Assignment, target: Value, right: Value) -> Value:
    """Return the assignment with its own operator, between new sides."""
    parts = [(node.target.span, target.rope)]
    if node.value:
        parts.append((node.value.span, right.rope))
    return replace(target, rope=splice(node.span, parts), binding=node.binding)
