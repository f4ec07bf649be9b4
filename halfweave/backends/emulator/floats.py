"""Translate floating-point arithmetic."""

from .operation import NEAREST, Operation, Translator

# A result with more than twice the digits of its format can be rounded again with no harm. That does not hold for fma.
_TO_NEAREST = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "fma": "fma({0}, {1}, {2})",
    "div": "(double){0} / {1}",
    "rcp": "1.0 / {0}",
    "sqrt": "sqrt((double){0})",
}
# These give a double that rounds to a narrower format, in any mode, as the exact result would.
_FOR_ANY_ROUNDING = _TO_NEAREST | {
    "add": "sum_to_odd({0}, {1}, {mode})",
    "sub": "sum_to_odd({0}, -{1}, {mode})",
    "mul": "(double){0} * {1}",
    "fma": "sum_to_odd((double){0} * {1}, {2}, {mode})",
}
_DIRECTED_DOUBLE = {
    "add": "add_f64({0}, {1}, {mode})",
    "sub": "add_f64({0}, -{1}, {mode})",
    "mul": "mul_f64({0}, {1}, {mode})",
    "fma": "fma_f64({0}, {1}, {2}, {mode})",
    "div": "div_f64({0}, {1}, {mode})",
    "rcp": "div_f64(1, {0}, {mode})",
    "sqrt": "sqrt_f64({0}, {mode})",
}
_APPROXIMATE = {
    "div": "div_approx({0}, {1})",
    "rcp": "1.0 / {0}",
    "sqrt": "sqrt((double){0})",
    "rsqrt": "1 / sqrt((double){0})",
    "ex2": "exp2((double){0})",
    "lg2": "log2((double){0})",
    "sin": "sin(coarse_angle({0}))",
    "cos": "cos(coarse_angle({0}))",
    "tanh": "tanh((double){0})",
}
_ON_SIGN = {"abs": "fabs({0})", "neg": "-{0}", "copysign": "copysign({1}, {0})"}
_CLASSES = {
    "finite": "isfinite({0})",
    "infinite": "isinf({0})",
    "number": "!isnan({0})",
    "notanumber": "isnan({0})",
    "normal": "isnormal({0}) || {0} == 0",
    "subnormal": "isfinite({0}) && !isnormal({0}) && {0} != 0",
}


def _arithmetic(operation: Operation) -> str:
    if operation.has("approx"):
        return _approximate(operation)
    operation.ignore("full")
    opcode, mode = operation.opcode.replace("mad", "fma"), operation.rounding
    if operation.type == "f64":
        forms = _TO_NEAREST if mode == NEAREST else _DIRECTED_DOUBLE
    elif mode != NEAREST or (opcode == "fma" and operation.bits == 16):
        forms = _FOR_ANY_ROUNDING
    else:
        forms = _TO_NEAREST
    if opcode not in forms or len(operation.types) > 1:
        raise operation.unsupported()
    return operation.assign(forms[opcode].format(*operation.sources, mode=mode))


def _approximate(operation: Operation) -> str:
    form = _APPROXIMATE[operation.opcode]
    if operation.type == "f64" and operation.has("ftz"):
        # It is the start for Newton's method, and both reads and writes only the upper 32 bits.
        return operation.assign(f"upper_word({form.format(f'upper_word({operation.source(1)})')})")
    return operation.assign(form.format(*operation.sources))


def _on_sign(operation: Operation) -> str:
    return operation.assign(_ON_SIGN[operation.opcode].format(*operation.sources))


def _extreme(operation: Operation) -> str:
    function = f"{operation.opcode}_{'double' if operation.type == 'f64' else 'float'}"
    value, *others = operation.sources
    for other in others:
        value = f"{function}({value}, {other})"
    if operation.has("NaN"):
        has_nan = " || ".join(f"isnan({source})" for source in operation.sources)
        value = f"{has_nan} ? NAN : {value}"
    return operation.assign(value)


def _classify(operation: Operation) -> str:
    return operation.assign(_CLASSES[operation.required(_CLASSES)].format(operation.source(1)), "pred")


TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys((*_TO_NEAREST, *_APPROXIMATE, "mad"), _arithmetic),
    **dict.fromkeys(_ON_SIGN, _on_sign),
    "min": _extreme,
    "max": _extreme,
    "testp": _classify,
}
