"""Translate the instructions that take any type: moves, comparisons, selections and conversions."""

from halfweave.backends.ptx.syntax import bits_of, elements, is_float

from .names import c_type
from .operation import NEAREST, Operation, Translator

_COMPARISONS = {
    **dict.fromkeys(("lt", "lo"), "{0} < {1}"),
    **dict.fromkeys(("le", "ls"), "{0} <= {1}"),
    **dict.fromkeys(("gt", "hi"), "{0} > {1}"),
    **dict.fromkeys(("ge", "hs"), "{0} >= {1}"),
    "eq": "{0} == {1}",
    "ne": "{0} < {1} || {0} > {1}",
    # These hold if either value is a NaN.
    "equ": "!({0} < {1} || {0} > {1})",
    "neu": "{0} != {1}",
    "ltu": "!({0} >= {1})",
    "leu": "!({0} > {1})",
    "gtu": "!({0} <= {1})",
    "geu": "!({0} < {1})",
    "nan": "{0} != {0} || {1} != {1}",
    "num": "{0} == {0} && {1} == {1}",
}
_LOGIC = {"and": "&", "or": "|", "xor": "^"}
_TO_INTEGER = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}


def _move(operation: Operation) -> str:
    names, type_ = operation.names, operation.type
    targets, sources = map(elements, operation.operands)
    bits = operation.bits // max(len(targets), len(sources))
    if len(sources) > 1:
        parts = [f"(ulong){names.read(source, f'b{bits}')} << {n * bits}" for n, source in enumerate(sources)]
        return names.write(targets[0], type_, " | ".join(parts))
    value = names.read(sources[0], type_)
    if len(targets) > 1:
        return " ".join(names.write(target, f"b{bits}", f"{value} >> {n * bits}") for n, target in enumerate(targets))
    return names.write(targets[0], type_, value)


def _select(operation: Operation) -> str:
    type_ = operation.types[0]
    first, second = (operation.names.read(operand, type_) for operand in operation.operands[1:3])
    takes_first = operation.source(3, "pred") if operation.opcode == "selp" else f"{operation.source(3)} >= 0"
    return operation.names.write(operation.operands[0], type_, f"{takes_first} ? {first} : {second}")


def _compare(operation: Operation) -> str:
    relation = operation.required(_COMPARISONS)
    if relation == "ne" and not is_float(operation.type):
        relation = "neu"
    holds = f"({_COMPARISONS[relation].format(operation.source(1), operation.source(2))})"
    logic = operation.choice(_LOGIC)
    joined = f" {_LOGIC[logic]} {operation.source(3, 'pred')}" if logic else ""
    if operation.opcode == "set":
        type_ = operation.types[0]
        return operation.assign(f"({holds}{joined}) ? {'1.0f' if is_float(type_) else -1} : 0", type_)
    targets = elements(operation.operands[0])
    if len(targets) == 1:
        return operation.assign(holds + joined, "pred")
    first, second = (operation.names.write(target, "pred", value) for target, value in zip(targets, "ab", strict=True))
    return f"{{ bool a = {holds}{joined}, b = !{holds}{joined}; {first} {second} }}"


def _convert(operation: Operation) -> str:
    if len(operation.types) != 2:
        raise operation.unsupported()
    target, value = operation.types[0], operation.source(1)
    if not is_float(operation.type):
        return operation.assign(_from_integer(operation, value, target), target)
    if rounding := operation.choice(_TO_INTEGER):
        value = f"{_TO_INTEGER[rounding]}({value})"
    if is_float(target):
        if target == "f64":
            operation.ignore("rn")
        return operation.assign(value, target)
    operation.ignore("sat")
    bits = bits_of(target)
    for_nan = 1 << (bits - 1) if 64 in (bits, operation.bits) else 0
    converted = f"convert_{c_type(target)}_sat({value})"
    return operation.assign(f"isnan({operation.source(1)}) ? ({c_type(target)}){for_nan}UL : {converted}", target)


def _from_integer(operation: Operation, value: str, target: str) -> str:
    if not is_float(target):
        return f"convert_{c_type(target)}_sat({value})" if operation.has("sat") else value
    mode = operation.rounding
    if mode == NEAREST and target in ("f32", "f64") and not operation.has("sat"):
        return f"({c_type(target)}){value}"
    if operation.bits < 64:
        return f"(double){value}"
    # Each half is exact in double.
    add = "add_f64" if target == "f64" else "sum_to_odd"
    return f"{add}(({value} >> 32) * 0x1p32, (uint){value}, {mode})"


TRANSLATORS: dict[str, Translator] = {
    "mov": _move,
    "selp": _select,
    "slct": _select,
    "set": _compare,
    "setp": _compare,
    "cvt": _convert,
}
