"""Evaluate a `select`: follow its chain of join points down from the program, and apply each link's filter."""

import difflib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from lark import Token

from halfweave.core.errors import InputError, suggest

from .expressions import Evaluator, plain_value
from .join_points import INSIDE, JoinPoint
from .syntax import Node, left_out

_LEFT_OUT_KINDS = ("stmt", "statement", "expr", "expression", "varref", "var", "pragma", "comment")
_OTHER_NAMES = {"app": "program", "record": "struct", "decl": "vardecl", "branch": "if"}
_MOST_HINTS = 5


class Selected(NamedTuple):
    """The end of one chain, and the names that an `apply` has for it and for what is around it, such as `$loop`."""

    point: JoinPoint
    names: dict[str, JoinPoint]


class Selector:
    def __init__(self, root: JoinPoint, evaluator: Evaluator, warn: Callable[[Node, str], None]) -> None:
        self._root = root
        self._evaluator = evaluator
        self._warn = warn

    def select(self, select: Any, scope: Mapping[str, Any]) -> list[Selected]:
        selected = [Selected(self._root, {})]
        kind = "program"
        for position, hop in enumerate(select.children):
            step, tests = hop.children
            if position == 0 and isinstance(step, Token) and step.type == "JOIN_POINT":
                start = self.named(step, scope)
                alias, kind = str(step), start.kind
                candidates = [Selected(start, {})]
            else:
                alias, word = (f"${step}", step) if isinstance(step, Token) else step.children
                kind = self._kind_inside(kind, word)
                candidates = [Selected(point, outer.names) for outer in selected for point in outer.point.select(kind)]
            self._evaluator.spend(select, len(candidates))
            kept = [
                _with_names(candidate, alias) for candidate in candidates if self._passes(candidate.point, tests, scope)
            ]
            if selected and not kept:
                self._warn(select, _nothing_matches(kind, tests, [candidate.point for candidate in candidates]))
            selected = kept
        return selected

    def named(self, name: Token, scope: Mapping[str, Any]) -> JoinPoint:
        """The join point that a name such as `$function` stands for."""
        point = scope.get(name)
        if not isinstance(point, JoinPoint):
            known = [key for key, value in scope.items() if isinstance(value, JoinPoint)]
            raise InputError(f"'{name}' is no join point here; {suggest(name, known)}", self._evaluator.place(name))
        return point

    def _passes(self, point: JoinPoint, tests: Any, scope: Mapping[str, Any]) -> bool:
        return tests is None or any(self._evaluator.passes(test, scope, point) for test in tests.children)

    def _kind_inside(self, outer: str, word: Token) -> str:
        kind, place = _OTHER_NAMES.get(word, str(word)), self._evaluator.place(word)
        if kind in _LEFT_OUT_KINDS:
            raise left_out(f"the join point `{word}`", place)
        if kind not in INSIDE:
            raise InputError(f"unknown join point '{word}'; {suggest(word, INSIDE)}", place)
        if kind not in INSIDE[outer]:
            raise InputError(f"a {outer} has no {word} inside", place)
        return kind


def _with_names(candidate: Selected, alias: str) -> Selected:
    point = candidate.point
    around = {f"${kind}": outer for kind, outer in point.nearest_ancestors().items()}
    return Selected(point, {**around, **candidate.names, alias: point})


def _nothing_matches(kind: str, tests: Any, candidates: list[JoinPoint]) -> str:
    """A warning that names what the filter may have meant."""
    if tests is None or not candidates:
        return f"the select matches nothing: there is no {kind} there"
    attribute = _compared_attribute(tests.children[0])
    values = [str(plain_value(point.attributes[attribute])) for point in candidates if attribute in point.attributes]
    known = list(dict.fromkeys(values or (point.name for point in candidates)))
    wanted = [str(string.children[0])[1:-1] for string in tests.find_data("string")]
    nearest = [name for word in wanted for name in difflib.get_close_matches(word, known, cutoff=0)]
    hints = list(dict.fromkeys(nearest or known))[:_MOST_HINTS]
    return f"the select matches nothing; the nearest of kind {kind}: {', '.join(hints)}"


def _compared_attribute(test: Any) -> str:
    """The `format` of `format == "half"`. Any other test is taken to be about the name."""
    if test.data == "comparison" and test.children[0].data == "name":
        return str(test.children[0].children[0])
    return "name"
