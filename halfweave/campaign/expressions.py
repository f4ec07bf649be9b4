"""The expressions of a campaign file: Python's syntax, a short list of operations, and no `eval`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from halfweave.core.errors import InputError, suggest

from .operations import FUNCTIONS, OPERATORS, REDUCTIONS, is_integer, with_arity
from .spelling import misspelt_number

Scope = Mapping[str, Any]
_Evaluate = Callable[[Scope], Any]

MAX_LENGTH = 2000
_MAX_DEPTH = 100

_NAMED_NUMBERS = {"pi": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan}
RANDOM = ("uniform", "normal", "integers")  # an `init` has these in its scope


def _plain(value: Any) -> Any:
    """Python's numbers for scalars, and 0 and 1 for truth, so that comparisons add up."""
    if isinstance(value, np.ndarray) and value.ndim:
        return value.astype(np.int64) if value.dtype == bool else value
    value = value.item() if isinstance(value, np.generic | np.ndarray) else value
    return int(value) if isinstance(value, bool) else value


class Expression:
    """A number or an expression from a campaign, checked and compiled into closures."""

    def __init__(self, written: Any, place: str | None = None) -> None:
        self.place = place
        self.text = str(written).strip()
        self.names: set[str] = set()  # that it reads
        self.fields: set[str] = set()  # that it takes of anything, as in a.x or a["x"]
        self._draws = 0  # of random numbers
        self._looks_across = False  # at other elements of an array
        if isinstance(written, int | float):
            self._evaluate: _Evaluate = lambda _: _plain(written)
            self._may_be_nonfinite = True
            return
        if not isinstance(written, str):
            raise InputError("expected a number, or an expression in a string", place)
        if len(written) > MAX_LENGTH:
            raise InputError(f"the expression is over the limit of {MAX_LENGTH} characters", place)
        if not self.text:
            raise InputError("it is empty; give a number or an expression", place)
        try:
            tree = ast.parse(" ".join(written.split()), mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise self._error(misspelt_number(written) or str(getattr(error, "msg", "it cannot be read"))) from None
        # Python reads 0,5 as a pair, and max(n, 10,000) as the largest of three.
        has_stray_comma = isinstance(tree.body, ast.Tuple) or re.search(r"\d,000\b", written)
        if has_stray_comma and (advice := misspelt_number(written)):
            raise self._error(advice)
        self._evaluate = self._compile(tree.body, 0)
        self._may_be_nonfinite = not self.names.isdisjoint(("inf", "nan"))

    @property
    def can_go_in_chunks(self) -> bool:
        """Whether evaluating it on one chunk of its arrays after the other gives the same values."""
        return self._draws <= 1 and not self._looks_across

    def check_names(self, known: Mapping[str, Any] | set[str]) -> None:
        for name in sorted(self.names):
            if name not in known and name not in _NAMED_NUMBERS:
                hint = "only an `init` can draw random numbers" if name in RANDOM else suggest(name, known)
                raise self._error(f"unknown name '{name}'; {hint}")

    def value(self, scope: Scope, *, finite: bool = True) -> Any:
        """A number, or an array where the scope has arrays."""
        self.check_names(scope)
        try:
            with np.errstate(all="ignore"):
                value = self._evaluate(scope)
        except (ArithmeticError, IndexError, TypeError, ValueError) as error:
            may_have_decimal_comma = isinstance(error, TypeError) and re.search(r"\d,\d", self.text)
            hint = "; a comma separates arguments, so write 0.5 and not 0,5" if may_have_decimal_comma else ""
            raise self._error(f"{error}{hint}") from None
        if np.asarray(value).dtype.kind not in "iuf" and not isinstance(value, int):
            raise self._error("it does not give a number")
        if finite and not self._may_be_nonfinite and not is_integer(value) and not np.isfinite(value).all():
            raise self._error("it gives an infinity or a NaN")
        return value

    def number(self, scope: Scope, *, finite: bool = True) -> int | float:
        value = self.value(scope, finite=finite)
        if not isinstance(value, int | float):
            raise self._error("it gives an array where one number is needed")
        return value

    def integer(self, scope: Scope, least: int | None = None) -> int:
        value = self.number(scope)
        if isinstance(value, float) and not value.is_integer():
            raise self._error(f"an integer is needed, not {value}")
        if least is not None and value < least:
            raise self._error(f"it must be at least {least}, not {value}")
        return int(value)

    def _error(self, cause: str) -> InputError:
        if cause.startswith(f"{self.text} has "):
            return InputError(cause, self.place)
        shown = self.text if len(self.text) <= 60 else self.text[:59] + "…"
        return InputError(f"in '{shown}': {cause}", self.place)

    def _compile(self, node: ast.AST, depth: int) -> _Evaluate:
        if depth > _MAX_DEPTH:
            raise self._error(f"it nests deeper than the limit of {_MAX_DEPTH}")

        def applied(function: Callable[..., Any], *nodes: ast.AST) -> _Evaluate:
            operands = [self._compile(operand, depth + 1) for operand in nodes]
            return lambda scope: _plain(function(*[operand(scope) for operand in operands]))

        match node:
            case ast.Constant(value=int() | float() as value):
                return lambda _: _plain(value)
            case ast.Name(id=name):
                self.names.add(name)
                return lambda scope: scope[name] if name in scope else _NAMED_NUMBERS[name]
            case ast.BinOp(op=ast.BitXor()):
                raise self._error("write ** for a power, or xor(a, b) for exclusive or")
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return applied(OPERATORS[type(op)], left, right)
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return applied(OPERATORS[type(op)], operand)
            case ast.Compare(left, ops, comparators) if all(type(op) in OPERATORS for op in ops):
                tests = [OPERATORS[type(op)] for op in ops]
                return applied(lambda *values: _chained(tests, values), left, *comparators)
            case ast.BoolOp(op, values):
                operands = [self._compile(value, depth + 1) for value in values]
                if isinstance(op, ast.And):
                    return reduce(_and, operands)
                return reduce(_or, operands)
            case ast.IfExp(test, body, orelse):
                condition, then, otherwise = (self._compile(operand, depth + 1) for operand in (test, body, orelse))
                return _conditional(condition, then, otherwise)
            case ast.Call(ast.Name(id=name) as callee, arguments, []):
                self._looks_across |= name in REDUCTIONS and len(arguments) == 1
                if name in RANDOM:
                    self._draws += 1
                    return applied(lambda draw, *values: with_arity(2, draw)(*values), callee, *arguments)
                if name not in FUNCTIONS:
                    raise self._error(f"unknown function '{name}'; {suggest(name, [*FUNCTIONS, *RANDOM])}")
                return applied(FUNCTIONS[name], *arguments)
            case ast.Subscript(value, ast.Constant(value=str() as field)) | ast.Attribute(value, field):
                self.fields.add(field)
                return applied(lambda array: _field(array, field), value)
            case ast.Subscript(value, index):
                self._looks_across = True
                indices = index.elts if isinstance(index, ast.Tuple) else [index]
                return applied(_element, value, *indices)
            case ast.Slice(lower, upper, step):
                given = [bound for bound in (lower, upper, step) if bound]
                return applied(lambda *values: _slice((lower, upper, step), values), *given)
        raise self._error(f"'{ast.unparse(node)}' is not allowed in an expression")


def names_in(written: Any) -> set[str]:
    """The names that all the expressions in a value, a list or a table read."""
    if isinstance(written, dict):
        written = list(written.values())
    if isinstance(written, list):
        return {name for value in written for name in names_in(value)}
    if not isinstance(written, str):
        return set()
    try:
        return Expression(written).names
    except InputError:  # whatever evaluates it says so, with the place
        return set()


def _chained(tests: list[Callable[..., Any]], values: tuple[Any, ...]) -> Any:
    """As in `a < b <= c`."""
    results = (test(left, right) for test, (left, right) in zip(tests, pairwise(values), strict=True))
    return reduce(operator.and_, results)


# On numbers, these three skip the side that Python would skip. On arrays, they choose element by element.
def _and(left: _Evaluate, right: _Evaluate) -> _Evaluate:
    def evaluate(scope: Scope) -> Any:
        first = left(scope)
        if isinstance(first, np.ndarray):
            return np.where(first, right(scope), first)
        return right(scope) if first else first

    return evaluate


def _or(left: _Evaluate, right: _Evaluate) -> _Evaluate:
    def evaluate(scope: Scope) -> Any:
        first = left(scope)
        if isinstance(first, np.ndarray):
            return np.where(first, first, right(scope))
        return first or right(scope)

    return evaluate


def _conditional(condition: _Evaluate, then: _Evaluate, otherwise: _Evaluate) -> _Evaluate:
    def evaluate(scope: Scope) -> Any:
        holds = condition(scope)
        if isinstance(holds, np.ndarray):
            return np.where(holds, then(scope), otherwise(scope))
        return then(scope) if holds else otherwise(scope)

    return evaluate


def _field(array: Any, name: str) -> Any:
    if name not in _field_names(array):
        raise TypeError(f"there is no field '{name}' here; {suggest(name, _field_names(array))}")
    return array[name]


def _field_names(array: Any) -> tuple[str, ...]:
    if isinstance(array, dict):
        return tuple(array)
    dtype = getattr(array, "dtype", None)
    return () if dtype is None else tuple(dtype.names or ())


def _element(array: Any, *indices: Any) -> Any:
    if not isinstance(array, np.ndarray):
        raise TypeError("only a buffer can be indexed, and only in a `let` or a `while`")
    element = array[indices]
    if isinstance(element, np.void):
        return {name: _plain(element[name]) for name in _field_names(element)}
    return element


def _slice(written: tuple[ast.AST | None, ...], values: tuple[Any, ...]) -> slice:
    """`values` are those of the bounds that are written."""
    remaining = iter(values)
    return slice(*(next(remaining) if bound else None for bound in written))
