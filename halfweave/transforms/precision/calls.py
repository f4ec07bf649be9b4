"""Fit the call of a built-in to the type that it now runs in: its name, and a mask among its arguments."""

from halfweave.core.formats import FLOAT, HALF, signed_like, unsigned_like
from halfweave.source.builtins import BuiltinKind
from halfweave.source.program import Binding, MemoryCall, Node, Operation
from halfweave.source.text import Rope
from halfweave.transforms.values import Value
from halfweave.transforms.weaving import Weaving
from halfweave.transforms.wraps import Edits

from . import EXACT
from .arithmetic import Arithmetic
from .conversions import Converter


class CallRewriter:
    def __init__(self, weaving: Weaving, converter: Converter) -> None:
        self._weaving = weaving
        self._program = weaving.program
        self._prelude = weaving.prelude
        self._converter = converter

    def name(self, node: Operation, arithmetic: Arithmetic) -> str | None:
        """Return what a built-in or a vector literal is called in this variant, if that differs."""
        if node.output:
            return self._with_second_result(node, node.output, arithmetic)
        form = self._weaving.call_forms.get(node.name) if node.name else None
        if form is not None and form != EXACT and arithmetic.type == FLOAT:
            return self._prelude.cheaper_builtin(node.operator, form)
        if arithmetic.type == node.format and form != EXACT:
            return None
        if not node.builtin:
            return self._prelude.builtin_type(arithmetic.type, node.type.lanes)
        if self._program.frontend.is_cxx:
            name = self._prelude.builtin_for_type(node.operator, arithmetic.type)
            return self._prelude.unshadowed(name) if name != node.operator and name in self._program.own_names else name
        return self._exact_form(node, arithmetic.type)

    def mask(self, node: Operation, mask: Value, type_: str) -> Rope:
        """A mask has to be as wide as the values that it selects among."""
        prelude, lanes = self._prelude, mask.lanes
        if type_ == node.format:
            return mask.rope
        if self._program.frontend.builtin(node.operator).kind is BuiltinKind.SHUFFLE:
            return mask.passed_to(prelude.vector_cast(unsigned_like(type_), lanes), None).rope
        if lanes == 1:
            return [f"({prelude.builtin_type(signed_like(type_))})(", *mask.bound(Binding.TIGHT), " != 0)"]
        # In a vector, only each lane's highest bit counts.
        as_signed = prelude.bit_cast(signed_like(node.format), lanes)
        return [f"{prelude.vector_cast(signed_like(type_), lanes)}({as_signed}(", *mask.rope, ") < 0)"]

    def for_format_in_memory(self, node: MemoryCall, parts: Edits) -> Edits:
        """The edits to its arguments, and more if the built-in does not exist for the type that it now gets."""
        prelude, (pointer, _) = self._prelude, node.pointers[0]
        home = pointer.home
        if home in self._weaving.retyped and self._program.frontend.is_cxx:
            access = self._cuda_access(node, home, pointer.type.lanes)
            return [*parts, (node.name, [access])] if access else parts
        if not prelude.lacks_half_builtins or home is None or not self._is_stored_as_half(home):
            return parts
        builtin = self._program.frontend.builtin(node.builtin)
        if builtin.lanes:
            access = self._access_by_lanes(builtin.lanes, node.pointers[0][1], stores=builtin.kind is BuiltinKind.STORE)
            return [*parts, (node.name, [access])]
        # A copy or a prefetch moves integers of the same size just as well.
        casts = {
            pointer.span: f"({space}{prelude.builtin_type(unsigned_like(HALF), pointer.type.lanes)} *)"
            for pointer, space in node.pointers
        }
        return [(span, [casts[span], "(", *rope, ")"] if span in casts else rope) for span, rope in parts]

    def _is_stored_as_half(self, home: int) -> bool:
        fitted = self._weaving.fitted.get(home)
        return (fitted.format.stored_as if fitted else self._weaving.format_of(home)) == HALF

    def _cuda_access(self, node: MemoryCall, home: int, lanes: int) -> str | None:
        """CUDA's loads and stores with a hint for the caches exist only for numbers and for some vectors."""
        prelude, fitted = self._prelude, self._weaving.fitted.get(home)
        stores = self._program.frontend.builtin(node.builtin).kind is BuiltinKind.STORE
        if lanes == 1:
            return prelude.fitted_types.hinted_access(fitted, node.builtin, stores=stores) if fitted else None
        vector = prelude.type(self._weaving.format_of(home), lanes, fitted)
        if stores:
            return prelude.helper("store", "void", f"{vector} *$to, {vector} $x", "*$to = $x;")
        return prelude.helper("load", vector, f"const {vector} *$from", "return *$from;")

    def _access_by_lanes(self, lanes: int, space: str, *, stores: bool) -> str:
        prelude = self._prelude
        half, vector = prelude.type(HALF), prelude.type(HALF, lanes)
        elements = [f"$p[{lanes} * $at + {lane}]" for lane in range(lanes)]
        if stores:
            body = " ".join(f"{element} = {prelude.lane('$x', lane)};" for lane, element in enumerate(elements))
            return prelude.helper("store", "void", f"{vector} $x, size_t $at, {space}{half} *$p", body)
        body = f"return {prelude.vector(vector, elements)};"
        return prelude.helper("load", vector, f"size_t $at, const {space}{half} *$p", body)

    def _with_second_result(self, node: Operation, output: Node, arithmetic: Arithmetic) -> str | None:
        """A built-in such as sincos stores through a pointer, so a helper converts what it stores."""
        prelude, lanes = self._prelude, node.type.lanes
        place = Value([], output.type.base) if output.home is None else self._weaving.held_in(output.home, [], lanes)
        stored = place.format or FLOAT
        function = prelude.builtin_for_type(node.operator, arithmetic.type)
        if stored == arithmetic.format == arithmetic.type:
            return None if function == node.operator else function
        computed = prelude.builtin_type(arithmetic.type, lanes)
        parameters = f"{computed} $x, {node.space}{prelude.type(stored, lanes, place.fitted)} *$out"
        second = Value(["$second"], arithmetic.format, lanes, unrounded=arithmetic.unrounded)
        body = (
            f"{computed} $second, $first = {function}($x, &$second); "
            f"*$out = {self._converter.for_place(second, place).new_text}; return $first;"
        )
        return prelude.helper(node.operator, computed, parameters, body)

    def _exact_form(self, node: Operation, type_: str) -> str | None:
        """Return what takes the place of a built-in that exists for float alone, or None for any other."""
        prelude = self._prelude
        name = self._program.frontend.builtin(node.operator).exact_form
        if name is None:
            return None
        result = prelude.builtin_type(type_, node.type.lanes)
        if name == "divide":
            return prelude.helper(name, result, f"{result} $x, {result} $y", "return $x / $y;")
        if name == "recip":
            return prelude.helper(name, result, f"{result} $x", "return 1 / $x;")
        # The exact forms are overloaded, so they do not convert an integer argument as the cheap ones do.
        needs_conversion = type_ == node.format and any(operand.type != node.type for operand in node.operands)
        # A macro that makes sqrt cheap would undo the change, but does not reach the prelude above it.
        if not needs_conversion and name not in self._program.macro_names:
            return name
        arguments = ["$x", "$y"][: len(node.operands)]
        argument_type = prelude.builtin_type(type_, max(operand.type.lanes for operand in node.operands))
        parameters = ", ".join(f"{argument_type} {argument}" for argument in arguments)
        return prelude.helper(name, result, parameters, f"return {name}({', '.join(arguments)});")
