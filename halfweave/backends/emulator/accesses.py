"""Translate loads, stores and atomics.

A global, constant, local or generic address is the host's own. A shared one may be kept in 32 bits, so it is an offset.
"""

import re

from halfweave.backends.ptx.syntax import base_and_offset, elements

from .memory import SHARED_REACH
from .names import c_type, unsigned
from .operation import Operation, Translator
from .waiting import converge, is_polled

# Spaces and widths are read elsewhere. The rest are hints for caches, or an order that a processor keeps anyway.
_WITHOUT_EFFECT = re.compile(
    r"(global|shared|const|local|param)(::(cta|entry|func))?|v[248]|nc|c[agsv]|lu|w[bt]|L[12](::\w+)?"
    r"|weak|volatile|relaxed|acquire|release|acq_rel|sc|cta|gpu|gl|sys|noftz"
)
_UPDATES = {
    "add": "{old} + {0}",
    "min": "{old} < {0} ? {old} : {0}",
    "max": "{old} > {0} ? {old} : {0}",
    "and": "{old} & {0}",
    "or": "{old} | {0}",
    "xor": "{old} ^ {0}",
    "exch": "{0}",
    "cas": "{old} == {0} ? {1} : {old}",
    "inc": "{old} >= {0} ? 0 : {old} + 1",
    "dec": "{old} == 0 || {old} > {0} ? {0} : {old} - 1",
}


def _ignore_hints(operation: Operation) -> None:
    operation.ignore(*filter(_WITHOUT_EFFECT.fullmatch, operation.instruction.modifiers))


def _with_address(operation: Operation, operand: str, count: int, statements: list[str]) -> str:
    """Wrap statements that use `at`, the address of `count` values."""
    _ignore_hints(operation)
    name, offset = base_and_offset(operand)
    base, size, space = operation.names.read(name, "u64"), count * operation.bits // 8, operation.instruction.space
    # Accesses that differ only in their offsets then share their tests.
    if offset % size or (space == "shared" and abs(offset) >= SHARED_REACH):
        base, offset = f"({base} + {offset}L)", 0
    test = f"misaligned |= {base} & {size - 1}; " if size > 1 and space != "param" else ""
    if space == "shared":
        base = f"in_shared_memory(shared_memory, {base}, &far_shared)"
    return f"{{ {test}ulong at = {base} + {offset}L; {' '.join(statements)} }}"


def _element(operation: Operation, number: int) -> str:
    macro = "VOLATILE_AT" if is_polled(operation.instruction) else "AT"
    return f"{macro}({operation.bits}, at + {number * operation.bits // 8})"


def _in_lockstep(operation: Operation, access: str) -> str:
    """Older kernels count on a warp's lanes to make their volatile accesses together."""
    return f"{converge(operation)} {access}" if is_polled(operation.instruction) else access


def _load(operation: Operation) -> str:
    targets = elements(operation.operands[0])
    type_ = operation.type if operation.type.startswith("s") else f"b{operation.bits}"
    loads = [operation.names.write(target, type_, _element(operation, n)) for n, target in enumerate(targets)]
    return _in_lockstep(operation, _with_address(operation, operation.operands[1], len(targets), loads))


def _store(operation: Operation) -> str:
    values = [_raw(operation, source) for source in elements(operation.operands[1])]
    stores = [f"{_element(operation, n)} = {value};" for n, value in enumerate(values)]
    return _in_lockstep(operation, _with_address(operation, operation.operands[0], len(values), stores))


def _raw(operation: Operation, operand: str) -> str:
    return f"as_{unsigned(operation.bits)}({operation.names.read(operand, operation.type)})"


def _atomic(operation: Operation) -> str:
    operands = operation.operands if operation.opcode == "atom" else ("_", *operation.operands)
    target, address, *sources = operands
    by_element = list(zip(*map(elements, sources), strict=True))
    targets = ["_"] * len(by_element) if target == "_" else elements(target)
    updates = [_update(operation, targets[n], values) for n, values in enumerate(by_element)]
    return _with_address(
        operation, address, len(updates), [f"{update} at += {operation.bits // 8};" for update in updates]
    )


def _update(operation: Operation, target: str, sources: tuple[str, ...]) -> str:
    bits, raw = operation.bits, unsigned(operation.bits)
    new = f"as_{raw}({_new_value(operation, sources)})"
    if operation.instruction.space == "shared":  # only one thread of a block runs at a time
        update = f"old = AT({bits}, at); AT({bits}, at) = {new};"
    else:
        update = f"do old = VOLATILE_AT({bits}, at); while (!swap_{bits}(at, old, {new}));"
    return f"{{ {raw} old; {update} {operation.names.write(target, f'b{bits}', 'old')} }}"


def _new_value(operation: Operation, sources: tuple[str, ...]) -> str:
    kind, type_ = operation.required(_UPDATES), operation.type
    if kind == "add" and type_.startswith("s"):
        type_ = f"u{operation.bits}"
    old = operation.decoded(f"as_{c_type(type_)}(old)", type_)
    values = [operation.decoded(operation.names.read(source, type_), type_) for source in sources]
    if type_ == "f32" and operation.instruction.space != "shared":  # global memory's adder has no subnormals
        return f"flush_f32(flush_f32({old}) + flush_f32({values[0]}))"
    return f"({c_type(type_)})({operation.encoded(_UPDATES[kind].format(*values, old=old), type_)})"


def _convert_address(operation: Operation) -> str:
    _ignore_hints(operation)
    sign = "-" if operation.has("to") else "+"
    shift = f" {sign} shared_memory" if operation.instruction.space == "shared" else ""
    return operation.assign(operation.source(1) + shift)


def _is_in_space(operation: Operation) -> str:
    _ignore_hints(operation)
    address = operation.source(1, "u64")
    tests = {
        "shared": f"{address} - shared_memory < SHARED_REACH",
        "local": f"{address} - local_memory < LOCAL_BYTES",
    }
    tests["global"] = f"!({tests['shared']}) && !({tests['local']})"
    if operation.instruction.space not in tests:
        raise operation.unsupported()
    return operation.assign(tests[operation.instruction.space], "pred")


def _fence(operation: Operation) -> str:
    _ignore_hints(operation)
    return "" if operation.has("cta") else "fence(block);"


def _prefetch(operation: Operation) -> str:
    _ignore_hints(operation)
    return ""


TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys(("ld", "ldu"), _load),
    **dict.fromkeys(("atom", "red"), _atomic),
    **dict.fromkeys(("membar", "fence"), _fence),
    **dict.fromkeys(("prefetch", "prefetchu"), _prefetch),
    "st": _store,
    "cvta": _convert_address,
    "isspacep": _is_in_space,
}
