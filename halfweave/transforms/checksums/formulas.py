"""What a kernel computes, as its aspect says: `c = alpha * a @ b.T + beta * c`, in the names of its parameters."""

import ast
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from halfweave.core.errors import InputError, suggest
from halfweave.source.tree import Declaration

_FORM = "write it as in `c = alpha * a @ b.T + beta * c` or `c += a @ b`"
_LONGEST = 300


class Factor(NamedTuple):
    """A number, times a parameter's value if there is a position."""

    number: float
    position: int | None = None


class Matrix(NamedTuple):
    position: int
    transposed: bool = False


class Product(NamedTuple):
    a: Matrix
    b: Matrix
    c: int
    alpha: Factor
    beta: Factor


def product_of(formula: str, parameters: Sequence[Declaration]) -> Product:
    try:
        [statement] = ast.parse(formula.strip() if len(formula) <= _LONGEST else "").body
    except (SyntaxError, ValueError):
        raise InputError(_FORM) from None
    match statement:
        case ast.Assign(targets=[target], value=value):
            pass
        case ast.AugAssign(target=target, op=ast.Add() | ast.Sub() as operator):
            value = ast.BinOp(target, operator, statement.value)
        case _:
            raise InputError(_FORM)
    results, _ = _term(target, 1, parameters)
    terms = sorted((_term(node, sign, parameters) for node, sign in _summands(value, 1)), key=lambda one: -len(one[0]))
    (operands, alpha), (old, beta) = [*terms, (results, Factor(0))][:2]
    if len(terms) > 2 or len(operands) != 2 or old != results or [one.transposed for one in results] != [False]:
        raise InputError(_FORM)
    if results[0].position in (one.position for one in operands) or parameters[results[0].position].const:
        raise InputError("the result has to be a buffer of its own, and not const")
    return Product(operands[0], operands[1], results[0].position, alpha, beta)


def _summands(node: ast.expr, sign: int) -> Iterator[tuple[ast.expr, int]]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        yield from _summands(node.left, sign)
        yield from _summands(node.right, sign if isinstance(node.op, ast.Add) else -sign)
    else:
        yield node, sign


def _term(node: ast.expr, number: float, parameters: Sequence[Declaration]) -> tuple[list[Matrix], Factor]:
    names = [one.name for one in parameters]
    matrices, scalars, pending = [], [], [node]
    while pending:
        match part := pending.pop():
            case ast.BinOp(left, ast.Mult() | ast.MatMult(), right):
                pending += [right, left]
            case ast.UnaryOp(ast.USub(), operand):
                number = -number
                pending.append(operand)
            case ast.Constant(int(value) | float(value)) if abs(value) < 1e30:
                number *= value
            case ast.Name(name) | ast.Attribute(ast.Name(name), "T"):
                if name not in names:
                    raise InputError(f"unknown parameter '{name}'; {suggest(name, names)}")
                parameter, transposed = parameters[position := names.index(name)], isinstance(part, ast.Attribute)
                if is_matrix(parameter):
                    matrices.append(Matrix(position, transposed))
                elif parameter.type.floating and parameter.type.lanes == 1 and not transposed:
                    scalars.append(position)
                else:
                    raise InputError(
                        f"'{name}' is neither a floating-point scalar nor a __global buffer of such values"
                    )
            case _:
                raise InputError(_FORM)
    if len(scalars) > 1 or not math.isfinite(number):
        raise InputError(_FORM)
    return matrices, Factor(number, *scalars)


def is_matrix(parameter: Declaration) -> bool:
    type_ = parameter.type
    return type_.has_format and type_.depth == 1 and type_.lanes != 3 and parameter.space == "global"
