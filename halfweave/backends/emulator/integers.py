"""Translate integer arithmetic and logic. It is done on unsigned values, whose overflow wraps around in C too."""

from .names import c_type, unsigned
from .operation import Operation, Translator

# Their sources are bits, in 32 or 64 of them.
_ON_BITS = {
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "not": "~{0}",
    "cnot": "!{0}",
    "neg": "-{0}",
    "brev": "reverse_bits({0}, {bits})",
    "prmt": "permute_bytes({0}, {1}, {2})",
    "lop3": "look_up_logic({0}, {1}, {2}, {3})",
    "fns": "nth_set_bit({0}, {1}, {2})",
}
# Their sources have the instruction's type. Division by 0 has no defined result, but it is no fault.
_ON_VALUES = {
    "abs": "{0} < 0 ? -(ulong){0} : {0}",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "sad": "({0} < {1} ? (ulong){1} - {0} : (ulong){0} - {1}) + {2}",
    "div": "{1} == 0 ? -1 : {is_signed} && {1} == -1 ? -(ulong){0} : {0} / {1}",
    "rem": "{1} == 0 ? -1 : {is_signed} && {1} == -1 ? 0 : {0} % {1}",
}


def _is_signed(type_: str) -> int:
    return int(type_.startswith("s"))


def _bits(operation: Operation, position: int) -> str:
    """C would make a signed int of anything narrower."""
    return f"({unsigned(max(operation.bits, 32))}){operation.source(position)}"


def _on_bits(operation: Operation) -> str:
    if operation.type == "pred" and operation.opcode == "not":
        return operation.assign(f"!{operation.source(1)}")
    sources = [_bits(operation, position) for position in range(1, len(operation.operands))]
    return operation.assign(_ON_BITS[operation.opcode].format(*sources, bits=operation.bits))


def _on_values(operation: Operation) -> str:
    value = _ON_VALUES[operation.opcode].format(*operation.sources, is_signed=_is_signed(operation.type))
    if operation.has("relu"):
        value = f"max((int)({value}), 0)"
    return operation.assign(value)


def _add(operation: Operation) -> str:
    sign = "+" if operation.opcode.startswith("add") else "-"
    if operation.has("sat"):
        return operation.assign(f"convert_int_sat((long){operation.source(1)} {sign} {operation.source(2)})")
    return _sum(operation, _bits(operation, 1), sign, _bits(operation, 2))


def _sum(operation: Operation, first: str, sign: str, second: str) -> str:
    """The opcodes that end in c take the carry, and `.cc` sets it."""
    carry_in = "carry" if operation.opcode.endswith("c") else "0"
    if not operation.has("cc"):
        return operation.assign(f"{first} {sign} {second} {sign} {carry_in}")
    carry_out = "partial < first || total < partial" if sign == "+" else "partial > first || total > partial"
    values = f"first = {first}, partial = first {sign} {second}, total = partial {sign} {carry_in}"
    return f"{{ {unsigned(operation.bits)} {values}; carry = {carry_out}; {operation.assign('total')} }}"


def _multiply(operation: Operation) -> str:
    part, adds = operation.required(("lo", "hi", "wide")), operation.opcode.startswith("mad")
    if part == "wide":
        wide = f"{operation.type[0]}{2 * operation.bits}"
        product = f"(ulong)(({c_type(wide)}){operation.source(1)} * {operation.source(2)})"
        return operation.assign(f"{product} + {operation.source(3, wide)}" if adds else product, wide)
    product = f"({unsigned(max(operation.bits, 32))})({_product(operation, part)})"
    return _sum(operation, product, "+", _bits(operation, 3)) if adds else operation.assign(product)


def _product(operation: Operation, part: str) -> str:
    if operation.opcode.endswith("24"):
        first, second = (f"(long)(({c_type(operation.type)})({_bits(operation, n)} << 8) >> 8)" for n in (1, 2))
        return f"{first} * {second} >> {16 if part == 'hi' else 0}"
    if part == "hi":
        return f"mul_hi({operation.source(1)}, {operation.source(2)})"
    return f"{_bits(operation, 1)} * {_bits(operation, 2)}"


def _shift(operation: Operation) -> str:
    value, count, bits = operation.source(1), operation.source(2, "u32"), operation.bits
    if operation.opcode == "shr" and _is_signed(operation.type):
        return operation.assign(f"{value} >> ({count} < {bits} ? {count} : {bits - 1})")
    arrows = "<<" if operation.opcode == "shl" else ">>"
    return operation.assign(f"{count} < {bits} ? {_bits(operation, 1)} {arrows} {count} : 0")


def _count_up_to_32(operation: Operation, position: int) -> str:
    count = operation.source(position, "u32")
    return f"min({count}, 32U)" if operation.required(("clamp", "wrap")) == "clamp" else f"({count} & 31)"


def _funnel_shift(operation: Operation) -> str:
    joined, count = f"((ulong){operation.source(2)} << 32 | {operation.source(1)})", _count_up_to_32(operation, 3)
    is_left = operation.required(("l", "r")) == "l"
    return operation.assign(f"{joined} << {count} >> 32" if is_left else f"{joined} >> {count}")


def _extend(operation: Operation) -> str:
    count = _count_up_to_32(operation, 2)
    return operation.assign(f"extract_bits({operation.source(1)}, 0, {count}, 32, {_is_signed(operation.type)})")


def _mask(operation: Operation) -> str:
    return operation.assign(f"low_bits({_count_up_to_32(operation, 2)}) << {_count_up_to_32(operation, 1)}")


def _count_bits(operation: Operation) -> str:
    function = "popcount" if operation.opcode == "popc" else "clz"
    return operation.assign(f"{function}({operation.source(1)})", "u32")


def _find_bit(operation: Operation) -> str:
    value = operation.source(1)
    as_shift = int(operation.has("shiftamt"))
    return operation.assign(f"highest_bit({value} < 0 ? ~{value} : {value}, {operation.bits}, {as_shift})", "u32")


def _extract(operation: Operation) -> str:
    field = f"{operation.source(2, 'u8')}, {operation.source(3, 'u8')}"
    is_signed = _is_signed(operation.type)
    return operation.assign(f"extract_bits({operation.source(1)}, {field}, {operation.bits}, {is_signed})")


def _insert(operation: Operation) -> str:
    field = f"{operation.source(3, 'u8')}, {operation.source(4, 'u8')}"
    return operation.assign(f"insert_bits({operation.source(1)}, {operation.source(2)}, {field})")


def _dot_product(operation: Operation) -> str:
    first, second, addend = (_bits(operation, position) for position in (1, 2, 3))
    if operation.choice(("lo", "hi")) == "hi":
        second += " >> 16"
    signed_first, signed_second = map(_is_signed, operation.types)
    terms = 4 if operation.opcode == "dp4a" else 2
    return operation.assign(f"dot_product({first}, {signed_first}, {second}, {signed_second}, {terms}) + {addend}")


TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys(_ON_BITS, _on_bits),
    **dict.fromkeys(_ON_VALUES, _on_values),
    **dict.fromkeys(("add", "addc", "sub", "subc"), _add),
    **dict.fromkeys(("mul", "mul24", "mad", "madc", "mad24"), _multiply),
    **dict.fromkeys(("shl", "shr"), _shift),
    **dict.fromkeys(("popc", "clz"), _count_bits),
    **dict.fromkeys(("dp4a", "dp2a"), _dot_product),
    "shf": _funnel_shift,
    "szext": _extend,
    "bmsk": _mask,
    "bfind": _find_bit,
    "bfe": _extract,
    "bfi": _insert,
}
