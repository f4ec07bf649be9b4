"""Rewrite expressions so that they compute what a variant means (docs/variants.md has the rules)."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from halfweave.core.formats import BFLOAT16, DOUBLE, FLOAT, HALF, width
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl import builtins, words
from halfweave.languages.opencl.prelude import STORAGE_FORMATS, Prelude
from halfweave.source.text import Rope, Span, splice
from halfweave.source.tree import (
    Assignment,
    Binding,
    Cast,
    Constant,
    HalfAccess,
    Node,
    Operation,
    Program,
    Use,
    Wrapper,
)

from . import EXACT
from .values import Converter, Value, rounded, survives

Parts = list[tuple[Span, Rope]]


class Rewriter:
    def __init__(
        self,
        program: Program,
        retyped: Mapping[int, str],
        passed_as: Mapping[int, str],
        arithmetic: str,
        capabilities: Capabilities,
        prelude: Prelude,
        held: Mapping[Span, Value],
        cheaper: Mapping[Span, str],
        pinned: Collection[Span] = (),
    ) -> None:
        """`held` has the variables that stand in for accesses to memory, and `cheaper` the chosen forms of calls."""
        self._pinned = pinned
        self._held = held
        self._cheaper = cheaper
        self.ran_in_half = False
        self._program = program
        self._retyped = retyped
        self._passed_as = passed_as
        self._arithmetic = arithmetic
        self._capabilities = capabilities
        self._prelude = prelude
        self._converter = Converter(program.text, prelude)

    def use(self, use: Use) -> Rope:
        value = self._value(use.node)
        if use.discarded:
            return value.rope
        target = use.format if use.into is None else self._format_of(use.into)
        if target is None:
            return self._converter.number(value).rope
        if not value.reached and use.into not in self._retyped:
            return value.rope
        value = self._converter.convert(value, target, exact=use.exact, static=use.static)
        if use.into is not None and use.into in self._passed_as:  # one kernel calls another
            value = self._converter.convert(replace(value, constant=None), self._passed_as[use.into])
        return value.rope

    def _format_of(self, declaration: int) -> str:
        return self._retyped.get(declaration) or self._program.declarations[declaration].type.base

    def _value(self, node: Node) -> Value:
        if node.span in self._held:
            return self._held[node.span]
        if isinstance(node, Constant):
            return self._constant(node)
        parts: Parts = [(use.node.span, self.use(use)) for use in node.uses]
        match node:
            case Operation():
                return self._operation(node, parts)
            case Assignment():
                return self._assignment(node)
            case HalfAccess():
                return self._half_access(node)
            case Wrapper() | Cast():
                inner = self._value(node.value)
                if isinstance(node, Cast) and inner.reached:
                    called = node.value.span.end < node.span.end
                    return replace(inner, rope=inner.bound(Binding.TIGHT), binding=Binding.TIGHT) if called else inner
                rope = splice(node.span, [*parts, (node.value.span, inner.rope)])
                return replace(inner, rope=rope, lanes=node.type.lanes, binding=node.binding, constant=None)
        value = _as_written(node, parts)
        if node.type.floating and node.home is not None and node.home in self._retyped:
            return replace(value, format=self._retyped[node.home], reached=True)
        return value

    def _constant(self, node: Constant) -> Value:
        value = replace(_as_written(node, []), constant=node)
        if any(index in self._retyped for index in node.sizes):
            value = replace(value, rope=[f"{words.number(node.values[0], node.type.base)} /* as declared */"])
        return replace(value, reached=self._program.literals.get(node.span) in self._retyped)

    def _runs_in(self, operands: Sequence[Value], original: str) -> str:
        variables = {operand.format for operand in operands if not operand.constant}
        formats = {FLOAT if format_ in (None, BFLOAT16) else format_ or FLOAT for format_ in variables}
        widest = max({self._arithmetic, *(formats or {FLOAT})}, key=width)
        constants = tuple(number for operand in operands for number in _in_original(operand, original))
        return next(
            format_
            for format_ in (HALF, FLOAT, DOUBLE)
            if width(format_) >= width(widest) and (not constants or survives(constants, format_))
        )

    def _computed_in(self, format_: str, operator: str, *, builtin: bool = False) -> str:
        """The C type that carries out an operation of this format."""
        if format_ != HALF:
            return format_
        self.ran_in_half = True
        if builtin:
            return FLOAT
        if self._capabilities.native_half:
            return HALF
        # OpenCL lets float division be 2.5 ULP off, which is too coarse to round to half from.
        return DOUBLE if operator == "/" and self._capabilities.double else FLOAT

    def _operand(self, operand: Value, original: str, format_: str, type_: str, *, exact: bool) -> Value:
        if operand.constant:
            wanted = rounded(_in_original(operand, original), format_)
            return self._converter.constant(operand, wanted, type_, exact=exact and operand.format is not None)
        if operand.format is None:
            return operand
        return self._converter.convert(operand, type_, exact=exact or width(type_) > width(format_))

    def _operation(self, node: Operation, parts: Parts) -> Value:
        operands = [self._value(operand) for operand in node.operands]
        mask, output = (part and self._value(part) for part in (node.mask, node.output))
        reached = any(operand.reached for operand in operands)
        format_ = type_ = node.format
        if reached:
            integers = [use.node for use in node.uses if node.builtin and not use.node.type.depth]
            variables = [Value([], None) for integer in integers if not isinstance(integer, Constant)]
            if node.span not in self._pinned:
                format_ = self._runs_in(operands + variables, node.format)
            type_ = self._computed_in(format_, node.operator, builtin=node.builtin)
            exact = node.builtin or any(operand.lanes > 1 for operand in operands) or node.type.lanes > 1
            operands = [self._operand(operand, node.format, format_, type_, exact=exact) for operand in operands]
        parts += [(written.span, operand.rope) for written, operand in zip(node.operands, operands, strict=True)]
        if node.mask and mask:
            resized = _shuffle_mask if node.operator in builtins.SHUFFLES else _mask
            parts.append((node.mask.span, resized(mask, node.format, type_)))
        if node.output and output:
            parts.append((node.output.span, output.rope))
        if node.name and (name := self._name(node, format_, type_)):
            parts.append((node.name, [name]))

        value = _as_written(node, parts)
        if node.type.floating:
            return replace(value, format=format_, reached=reached, unrounded=None if type_ == format_ else type_)
        if node.type.lanes > 1 and type_ != node.format:
            return value.called(f"convert_{node.type.element}", None)
        return value

    def _name(self, node: Operation, format_: str, type_: str) -> str | None:
        """What a built-in or a vector literal is called in this variant, if that differs."""
        prelude = self._prelude
        computed = words.vector(type_, node.type.lanes)
        if node.output:
            home = node.output.home
            stored = node.output.type.base if home is None else self._format_of(home)
            if stored == format_ == type_:
                return None
            second = Value(["$second"], format_, node.type.lanes, unrounded=None if type_ == format_ else type_)
            return prelude.helper(
                node.operator,
                computed,
                f"{computed} $x, {node.space}{prelude.type(stored, node.type.lanes)} *$out",
                f"{computed} $second, $first = {node.operator}($x, &$second); "
                f"*$out = {_plain(self._converter.convert(second, stored))}; return $first;",
            )
        form = self._cheaper.get(node.name) if node.name else None
        if type_ == FLOAT and form not in (None, EXACT):
            return f"{form}_{node.operator}"
        if type_ == node.format and form != EXACT:
            return None
        if not node.builtin:
            return computed
        # The plain functions are overloaded, so they do not convert an argument as `native_sin(1)` does.
        converts = type_ == node.format and any(operand.type != node.type for operand in node.operands)
        match builtins.FLOAT_ONLY.get(node.operator):
            case "divide":
                return prelude.helper("divide", computed, f"{computed} $x, {computed} $y", "return $x / $y;")
            case "recip":
                return prelude.helper("recip", computed, f"{computed} $x", "return 1 / $x;")
            case str(name) if converts or name in self._program.macro_names:
                # `#define sqrt native_sqrt` would undo the change, but does not reach the prelude above it.
                names = [f"${letter}" for letter in "xy"[: len(node.operands)]]
                argument = words.vector(type_, max(operand.type.lanes for operand in node.operands))
                parameters = ", ".join(f"{argument} {one}" for one in names)
                return prelude.helper(name, computed, parameters, f"return {name}({', '.join(names)});")
            case name:
                return name

    def _assignment(self, node: Assignment) -> Value:
        target = self._value(node.target)
        one = Constant(span=node.span, type=node.type._replace(base="int", lanes=1), values=(1,))
        value = self._value(node.value) if node.value else Value(["1"], None, constant=one)

        def in_place(right: Value) -> Value:
            parts = [
                (node.target.span, target.rope),
                *([(node.value.span, right.rope)] if node.value else []),
            ]
            return replace(target, rope=splice(node.span, parts), binding=node.binding)

        if not (target.reached or value.reached):
            return in_place(value)
        if not node.operator:
            return in_place(self._converter.convert(value, target.format or FLOAT, exact=target.lanes > 1))

        format_ = self._runs_in([target, value], node.format)
        type_ = self._computed_in(format_, node.operator)
        right = self._operand(value, node.format, format_, type_, exact=target.lanes > 1)
        if target.format == type_ or (target.format not in STORAGE_FORMATS and target.lanes == 1):
            return in_place(right)

        def updated(left: Value, right: Value) -> Rope:
            left = self._operand(left, node.format, format_, type_, exact=False)
            rope = [*left.rope, f" {node.operator} ", *right.bound(Binding.TIGHT)]
            result = Value(rope, format_, left.lanes, Binding.LOOSE, unrounded=None if type_ == format_ else type_)
            return self._converter.convert(result, target.format or FLOAT).rope

        if node.repeatable and not node.postfix:
            rope = [*target.rope, " = ", *updated(target, right)]
            # `x++` could stand where an assignment cannot.
            tight = node.binding is Binding.TIGHT and not self._stands_alone(node)
            return replace(target, rope=["(", *rope, ")"] if tight else rope, binding=node.binding)
        stored = self._prelude.type(target.format or FLOAT, target.lanes)
        new = Value(updated(replace(target, rope=["$old"]), Value(["$y"], type_)), target.format)
        helper = self._prelude.helper(
            "update",
            stored,
            f"{node.space}{stored} *$x, {words.vector(type_, right.lanes)} $y",
            f"{stored} $old = *$x; *$x = {_plain(new)}; return {'$old' if node.postfix else '*$x'};",
        )
        return replace(target, rope=[f"{helper}(&", *target.rope, ", ", *right.bound(Binding.LOOSE), ")"])

    def _stands_alone(self, node: Node) -> bool:
        text = self._program.text.expanded
        before = text[max(node.span.start - 80, 0) : node.span.start].rstrip()
        return before.endswith((";", "{", "}")) and text[node.span.end : node.span.end + 1] in ";)"

    def _half_access(self, node: HalfAccess) -> Value:
        offset, pointer = self.use(node.offset), self.use(node.pointer)
        value = self._value(node.value) if node.value else None
        home = node.pointer.node.home
        if home is None or home not in self._retyped:
            parts = [(node.offset.node.span, offset), (node.pointer.node.span, pointer)]
            if node.value and value:
                parts.append((node.value.span, self._converter.number(value).rope))
            return _as_written(node, parts)
        format_ = self._retyped[home]
        element = [*Value(pointer, None, binding=Binding.LOOSE).bound(Binding.TIGHT), "[", *offset, "]"]
        place = [*offset, ", ", *pointer, ")"]
        if value is None:
            rope = element if node.lanes == 1 else [f"vload{node.lanes}(", *place]
            return Value(rope, format_, node.lanes, reached=True)
        stored = self._converter.convert(value, format_, exact=True).rope
        rope = [*element, " = ", *stored] if node.lanes == 1 else [f"vstore{node.lanes}(", *stored, ", ", *place]
        return Value(rope, None, binding=Binding.LOOSE)


def _as_written(node: Node, parts: Parts) -> Value:
    format_ = node.type.base if node.type.floating else None
    return Value(splice(node.span, parts), format_, node.type.lanes, node.binding)


def _in_original(operand: Value, original: str) -> tuple[float, ...]:
    return rounded(operand.constant.values, original) if operand.constant else ()


def _mask(mask: Value, original: str, type_: str) -> Rope:
    """A mask has to be as wide as the values that it selects among."""
    if type_ == original:
        return mask.rope
    wanted = words.mask_type(type_, mask.lanes)
    if mask.lanes == 1:
        return [f"({wanted})(", *mask.bound(Binding.TIGHT), " != 0)"]
    return [f"convert_{wanted}(as_{words.mask_type(original, mask.lanes)}(", *mask.rope, ") < 0)"]


def _shuffle_mask(mask: Value, original: str, type_: str) -> Rope:
    if type_ == original:
        return mask.rope
    return mask.called(f"convert_u{words.mask_type(type_, mask.lanes)}", None).rope


def _plain(value: Value) -> str:
    return "".join(piece for piece in value.rope if isinstance(piece, str))
