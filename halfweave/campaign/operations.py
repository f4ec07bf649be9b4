"""The operators and functions of expressions. Each takes numbers and arrays alike."""

import ast
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

_MAX_INTEGER = 2**64


def is_integer(value: Any) -> bool:
    return isinstance(value, int) or (isinstance(value, np.ndarray) and value.dtype.kind in "iu")


def _guarded(operation: Callable[[Any, Any], Any], estimate: Callable[[Any, Any], Any] | None = None) -> Any:
    """Refuse integers beyond 64 bits: NumPy's wrap around in silence, and Python's grow until the memory is gone.

    `estimate` does the operation on floats, for one whose exact result could take too long to find.
    """

    def apply(left: Any, right: Any) -> Any:
        if is_integer(left) and is_integer(right):
            scalars = isinstance(left, int) and isinstance(right, int)
            if scalars and estimate is None:
                size = abs(operation(left, right))
            else:
                size = np.max(np.abs((estimate or operation)(np.float64(left), np.float64(right))))
            if size > (_MAX_INTEGER if scalars else 2**63 - 1024):
                raise OverflowError("an integer grows beyond 64 bits")
        return operation(left, right)

    return apply


_whole_power = _guarded(operator.pow, np.power)


def _power(base: Any, exponent: Any) -> Any:
    if is_integer(base) and is_integer(exponent) and np.min(exponent) >= 0:
        return _whole_power(base, exponent)
    return np.float_power(base, exponent)


def _is_scalar_zero(divisor: Any) -> bool:
    """Python raises on dividing by that, where NumPy gives an infinity or a NaN."""
    return not isinstance(divisor, np.ndarray) and not divisor


def _dividing(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        if is_integer(left) and is_integer(right) and not np.all(right):
            raise ZeroDivisionError("division by zero")
        if _is_scalar_zero(right):
            return operation(np.float64(left), right)
        return operation(left, right)

    return apply


def _divide(left: Any, right: Any) -> Any:
    return np.true_divide(left, right) if _is_scalar_zero(right) else left / right


_floor_divide = _dividing(operator.floordiv)
_multiply = _guarded(operator.mul)


def _ceil_div(value: Any, divisor: Any) -> Any:
    return -_floor_divide(-value, divisor)


def _extreme(pairwise: Callable[..., Any], overall: Callable[..., Any]) -> Callable[..., Any]:
    """`min` or `max`: of several arguments element by element, and of a single one over all its elements."""
    return lambda first, *others: reduce(pairwise, others, first) if others else overall(first)


def _truncated(value: Any) -> Any:
    if not np.all(np.abs(value) < 2**63):
        raise OverflowError("the value is not finite, or beyond 64 bits")
    return np.trunc(value).astype(np.int64) if not is_integer(value) else value


def with_arity(count: int, function: Callable[..., Any]) -> Callable[..., Any]:
    """Check the number of arguments, since NumPy takes a surplus one as the place for its result."""

    def call(*arguments: Any) -> Any:
        if len(arguments) != count:
            raise TypeError(f"it takes {count} argument{'s' if count > 1 else ''}, not {len(arguments)}")
        return function(*arguments)

    return call


_UNARY = """abs sign sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan
    sinh cosh tanh floor ceil trunc round rint isnan isinf isfinite sum mean any all"""
REDUCTIONS = ("sum", "mean", "any", "all", "min", "max")  # with one argument
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: with_arity(1, getattr(np, name)) for name in _UNARY.split()},
    **{
        name: with_arity(2, getattr(np, name))
        for name in ("arctan2", "hypot", "minimum", "maximum", "fmod", "copysign")
    },
    **{name: with_arity(3, getattr(np, name)) for name in ("where", "clip")},
    **{f"a{name}": with_arity(1, getattr(np, f"arc{name}")) for name in ("sin", "cos", "tan")},
    "atan2": with_arity(2, np.arctan2),
    "square": with_arity(1, lambda value: _multiply(value, value)),
    "pow": with_arity(2, _power),
    "power": with_arity(2, _power),
    "mod": with_arity(2, _dividing(operator.mod)),
    "xor": with_arity(2, operator.xor),
    "int": with_arity(1, _truncated),
    "float": with_arity(1, np.float64),
    "min": _extreme(np.minimum, np.min),
    "max": _extreme(np.maximum, np.max),
    "ceil_div": with_arity(2, _ceil_div),
    "round_up": with_arity(2, lambda value, step: _multiply(_ceil_div(value, step), step)),
}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: _guarded(operator.add),
    ast.Sub: _guarded(operator.sub),
    ast.Mult: _multiply,
    ast.Div: _divide,
    ast.FloorDiv: _floor_divide,
    ast.Mod: _dividing(operator.mod),
    ast.Pow: _power,
    ast.LShift: _guarded(operator.lshift, lambda value, shift: value * np.exp2(shift)),
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: np.logical_not,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
