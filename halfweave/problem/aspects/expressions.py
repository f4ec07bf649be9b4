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
from .syntax import Node

MAX_WORK = 500_000  # expressions, statements and selected join points
_MAX_TEXT = 10_000
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> SchemaValidator:
    """Rust's engine, which pydantic ships, takes linear time. Python's can take for ever."""
    SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    return SchemaValidator(core_schema.str_schema(pattern=f"^(?:{pattern})$", regex_engine="rust-regex"))


def _comparable(value: Any) -> Any:
    return value.text if isinstance(value, TypeName) else value


class Evaluator:
    def __init__(self, file: str) -> None:
        self.file = file
        self._work = 0

    def place(self, node: Node | Token) -> str:
        position = node if isinstance(node, Token) else node.meta
        return f"{self.file}:{getattr(position, 'line', 1)}:{getattr(position, 'column', 1)}"

    def spend(self, node: Node, work: int = 1) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise InputError(f"the aspect takes more than the limit of {MAX_WORK:,} steps", self.place(node))

    def passes(self, test: Node, scope: Mapping[str, Any], subject: JoinPoint) -> bool:
        """One item of a filter: a condition on the attributes, or just a name."""
        value = self.value(test, scope, subject)
        if isinstance(value, str | list):
            return subject.name in (value if isinstance(value, list) else [value])
        return bool(value)

    def value(
        self, node: Any, scope: Mapping[str, Any], subject: JoinPoint | None = None, *, left: bool = False
    ) -> Any:
        """In a filter, a name `left` of a comparison is the subject's attribute, even if a variable has it too."""
        self.spend(node)
        parts = node.children

        def of(part: Node) -> Any:
            return self.value(part, scope, subject, left=left)

        match node.data:
            case "string":
                return re.sub(r"""\\(["'\\])""", r"\1", parts[0][1:-1])
            case "number":
                return int(parts[0]) if parts[0].isdigit() else float(parts[0])
            case "list":
                return [self._single(of(part), part) for part in parts]
            case "name":
                attributes = subject.attributes if subject else {}
                for names in (attributes, scope, _CONSTANTS) if left else (scope, attributes, _CONSTANTS):
                    if parts[0] in names:
                        return names[parts[0]]
                hint = suggest(parts[0], [*scope, *attributes])
                raise InputError(f"unknown name '{parts[0]}'; {hint}", self.place(node))
            case "member":
                return self._attribute(of(parts[0]), parts[1])
            case "negation":
                return not of(parts[0])
            case "either":
                return any(map(of, parts))
            case "both":
                return all(map(of, parts))
            case "choice":
                return of(parts[1] if of(parts[0]) else parts[2])
            case "sum":
                total = _comparable(of(parts[0]))
                for sign, part in zip(parts[1::2], parts[2::2], strict=True):
                    total = self._added(total, sign, _comparable(of(part)))
                return total
        first = _comparable(self.value(parts[0], scope, subject, left=True))
        return self._compared(first, parts[1], _comparable(self.value(parts[2], scope, subject)))

    def _single(self, value: Any, node: Node) -> Any:
        if isinstance(value, list):
            raise InputError("a list cannot hold a list", self.place(node))
        return value

    def _attribute(self, value: Any, name: Token) -> Any:
        attributes = dict(value.attributes) if isinstance(value, JoinPoint | TypeName) else {}
        if isinstance(value, JoinPoint):
            attributes |= {outer.kind: outer for outer in reversed(list(value.ancestors()))}
        if name not in attributes:
            raise InputError(f"unknown attribute '{name}'; {suggest(name, attributes)}", self.place(name))
        return attributes[name]

    def _added(self, left: Any, sign: Token, right: Any) -> Any:
        if isinstance(left, int | float) and isinstance(right, int | float):
            total = left + right if sign == "+" else left - right
            if abs(total) < 2**53:
                return total
        elif sign == "-" or not isinstance(left, str | int) or not isinstance(right, str | int):
            raise InputError(f"'{sign}' needs numbers{' or strings' * (sign == '+')}", self.place(sign))
        elif len(text := f"{left}{right}") <= _MAX_TEXT:
            return text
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
        return bool(left == right) == sign.startswith("=")
