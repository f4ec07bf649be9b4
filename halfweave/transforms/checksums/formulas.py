"""Read what a kernel computes, as its aspect says it: `c = alpha * a @ b.T + beta * c`, in its parameters' names."""

import ast
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from halfweave.core.errors import InputError, suggest
from halfweave.source.program import Declaration

_USAGE = "write it as in `c = alpha * a @ b.T + beta * c` or `c += a @ b`"
_LONGEST_FORMULA = 300
_LARGEST_NUMBER = 1e30


class Factor(NamedTuple):
    """A number, times a parameter's value if there is a position."""

    number: float
    position: int | None = None


class Matrix(NamedTuple):
    position: int  # among the kernel's parameters
    transposed: bool = False


class Product(NamedTuple):
    """c = alpha * a @ b + beta * c"""

    a: Matrix
    b: Matrix
    c: int  # its position
    alpha: Factor
    beta: Factor

    @property
    def positions(self) -> tuple[int, int, int]:
        return self.a.position, self.b.position, self.c


class _Summand(NamedTuple):
    matrices: list[Matrix]
    factor: Factor


def product_of(formula: str, parameters: Sequence[Declaration]) -> Product:
    target, value = _sides(formula)
    results = _summand(target, 1, parameters).matrices
    summands = [_summand(node, sign, parameters) for node, sign in _signed_summands(value, 1)]
    if len(results) != 1 or results[0].transposed or len(summands) > 2:
        raise InputError(_USAGE)
    summands.sort(key=lambda summand: len(summand.matrices), reverse=True)
    new = summands[0]
    old = summands[1] if len(summands) == 2 else _Summand(results, Factor(0))
    if len(new.matrices) != 2 or old.matrices != results:
        raise InputError(_USAGE)
    (a, b), c = new.matrices, results[0].position
    if c in (a.position, b.position) or parameters[c].const:
        raise InputError("the result has to be a buffer of its own, and not const")
    return Product(a, b, c, alpha=new.factor, beta=old.factor)


def is_matrix(parameter: Declaration) -> bool:
    type_ = parameter.type
    return type_.has_format and type_.depth == 1 and type_.lanes != 3 and parameter.space == "global"


def _sides(formula: str) -> tuple[ast.expr, ast.expr]:
    """Return the two sides of the formula, with `+=` and `-=` written out."""
    if len(formula) > _LONGEST_FORMULA:
        raise InputError(_USAGE)
    try:
        statements = ast.parse(formula.strip()).body
    except (SyntaxError, ValueError):
        raise InputError(_USAGE) from None
    match statements:
        case [ast.Assign(targets=[target], value=value)]:
            return target, value
        case [ast.AugAssign(target=target, op=ast.Add() | ast.Sub() as operator, value=value)]:
            return target, ast.BinOp(target, operator, value)
    raise InputError(_USAGE)


def _signed_summands(node: ast.expr, sign: int) -> Iterator[tuple[ast.expr, int]]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        yield from _signed_summands(node.left, sign)
        yield from _signed_summands(node.right, sign if isinstance(node.op, ast.Add) else -sign)
    else:
        yield node, sign


def _summand(node: ast.expr, sign: int, parameters: Sequence[Declaration]) -> _Summand:
    """Read a product of numbers, matrices, and at most one scalar parameter."""
    number: float = sign
    matrices, scalars, pending = [], [], [node]
    while pending:
        part = pending.pop()
        match part:
            case ast.BinOp(left, ast.Mult() | ast.MatMult(), right):
                pending += [right, left]
            case ast.UnaryOp(ast.USub(), operand):
                number = -number
                pending.append(operand)
            case ast.Constant(int(value) | float(value)) if abs(value) < _LARGEST_NUMBER:
                number *= value
            case ast.Name(name) | ast.Attribute(ast.Name(name), "T"):
                position, transposed = _position_of(name, parameters), isinstance(part, ast.Attribute)
                parameter = parameters[position]
                if is_matrix(parameter):
                    matrices.append(Matrix(position, transposed))
                elif parameter.type.floating and parameter.type.lanes == 1 and not transposed:
                    scalars.append(position)
                else:
                    cause = f"'{name}' is neither a floating-point scalar nor a global buffer of such values"
                    raise InputError(cause)
            case _:
                raise InputError(_USAGE)
    if len(scalars) > 1 or not math.isfinite(number):
        raise InputError(_USAGE)
    return _Summand(matrices, Factor(number, scalars[0] if scalars else None))


def _position_of(name: str, parameters: Sequence[Declaration]) -> int:
    names = [parameter.name for parameter in parameters]
    if name not in names:
        raise InputError(f"unknown parameter '{name}'; {suggest(name, names)}")
    return names.index(name)
