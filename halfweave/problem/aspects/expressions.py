"""Evaluate an aspect's expressions."""

import operator
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from lark import Token
from pydantic_core import SchemaError, SchemaValidator, core_schema

from halfweave.core.errors import InputError, suggest

from .join_points import JoinPoint, TypeName
from .syntax import Node, place_of

MAX_WORK = 500_000  # expressions, statements and selected join points
_MAX_TEXT = 10_000
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> SchemaValidator:
    """Rust's engine, which pydantic ships, takes linear time. Python's can take for ever."""
    # The pattern is checked alone, since the brackets around it could balance a stray one.
    SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    return SchemaValidator(core_schema.str_schema(pattern=f"^(?:{pattern})$", regex_engine="rust-regex"))


def plain_value(value: Any) -> Any:
    """A type is compared and joined as its text."""
    return value.text if isinstance(value, TypeName) else value


class Evaluator:
    """Gives expressions their values, and counts an aspect's steps, so that none runs for ever."""

    def __init__(self, file: str) -> None:
        self.file = file
        self._work = 0

    def place(self, node: Node | Token) -> str:
        return place_of(node, self.file)

    def spend(self, node: Node, work: int = 1) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise InputError(f"the aspect takes more than the limit of {MAX_WORK:,} steps", self.place(node))

    def passes(self, test: Node, scope: Mapping[str, Any], filtered: JoinPoint) -> bool:
        """Whether a join point passes one test of a filter: a condition on its attributes, or just names."""
        value = self.value(test, scope, filtered)
        if isinstance(value, str | list):
            return filtered.name in (value if isinstance(value, list) else [value])
        return bool(value)

    def value(
        self, node: Any, scope: Mapping[str, Any], filtered: JoinPoint | None = None, *, left: bool = False
    ) -> Any:
        """In a filter, a name `left` of a comparison is an attribute of the `filtered` point before a variable."""
        self.spend(node)
        parts = node.children

        def evaluate(part: Node) -> Any:
            return self.value(part, scope, filtered, left=left)

        match node.data:
            case "string":
                return re.sub(r"""\\(["'\\])""", r"\1", parts[0][1:-1])
            case "number":
                return int(parts[0]) if parts[0].isdigit() else float(parts[0])
            case "list":
                return [self._single(evaluate(part), part) for part in parts]
            case "name":
                return self._look_up(node, scope, filtered.attributes if filtered else {}, attributes_first=left)
            case "member":
                return self._attribute(evaluate(parts[0]), parts[1])
            case "negation":
                return not evaluate(parts[0])
            case "either":
                return any(map(evaluate, parts))
            case "both":
                return all(map(evaluate, parts))
            case "choice":
                return evaluate(parts[1] if evaluate(parts[0]) else parts[2])
            case "sum":
                total = plain_value(evaluate(parts[0]))
                for sign, part in zip(parts[1::2], parts[2::2], strict=True):
                    total = self._added(total, sign, plain_value(evaluate(part)))
                return total
            case _:  # a comparison
                first = plain_value(self.value(parts[0], scope, filtered, left=True))
                second = plain_value(self.value(parts[2], scope, filtered))
                return self._compared(first, parts[1], second)

    def _look_up(
        self, node: Any, scope: Mapping[str, Any], attributes: Mapping[str, Any], *, attributes_first: bool
    ) -> Any:
        name = node.children[0]
        for names in (attributes, scope, _CONSTANTS) if attributes_first else (scope, attributes, _CONSTANTS):
            if name in names:
                return names[name]
        raise InputError(f"unknown name '{name}'; {suggest(name, [*scope, *attributes])}", self.place(node))

    def _single(self, value: Any, node: Node) -> Any:
        if isinstance(value, list):
            raise InputError("a list cannot hold a list", self.place(node))
        return value

    def _attribute(self, value: Any, name: Token) -> Any:
        attributes = dict(value.attributes) if isinstance(value, JoinPoint | TypeName) else {}
        if isinstance(value, JoinPoint):
            attributes |= value.nearest_ancestors()
        if name not in attributes:
            raise InputError(f"unknown attribute '{name}'; {suggest(name, attributes)}", self.place(name))
        return attributes[name]

    def _added(self, left: Any, sign: Token, right: Any) -> Any:
        if isinstance(left, int | float) and isinstance(right, int | float):
            total = left + right if sign == "+" else left - right
            if abs(total) < 2**53:
                return total
        elif sign == "+" and isinstance(left, str | int) and isinstance(right, str | int):
            text = f"{left}{right}"
            if len(text) <= _MAX_TEXT:
                return text
        else:
            needed = "numbers or strings" if sign == "+" else "numbers"
            raise InputError(f"'{sign}' needs {needed}", self.place(sign))
        raise InputError(f"a value is over the limit of {_MAX_TEXT:,} characters or 53 bits", self.place(sign))

    def _compared(self, left: Any, sign: Token, right: Any) -> bool:
        if sign == "~=":
            if not isinstance(left, str) or not isinstance(right, str):
                raise InputError("'~=' matches a string against a pattern in a string", self.place(sign))
            try:
                return _matcher(right).isinstance_python(left)
            except SchemaError as error:
                cause = str(error).splitlines()[-1].strip().removeprefix("error: ")
                raise InputError(f"'{right}' is not a regular expression: {cause}", self.place(sign)) from None
        if sign in _ORDER:
            if not isinstance(left, int | float) or not isinstance(right, int | float):
                raise InputError(f"'{sign}' compares numbers", self.place(sign))
            return bool(_ORDER[sign](left, right))
        return bool(left == right if sign in ("==", "===") else left != right)
