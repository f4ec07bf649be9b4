"""Run an aspect's statements over a kernel's join points. `selection` finds those, and `actions` acts on them."""

from collections import ChainMap
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from importlib import resources
from typing import Any

from lark import Token

from halfweave.core.errors import InputError, suggest
from halfweave.transforms.kernels import ParsedKernels

from .actions import Actions, Offers
from .expressions import Evaluator
from .join_points import JoinPoint, join_points
from .selection import Selector
from .syntax import Node, parse_aspects

Scope = ChainMap[str, Any]


@cache
def stock_aspects() -> dict[str, Node]:
    return parse_aspects(resources.files(__package__).joinpath("stock.lara").read_text(), "stock.lara")


def run_aspect(aspects: dict[str, Node], file: str, kernels: ParsedKernels) -> Offers:
    """Run the first of a file's aspects, which may call the others."""
    interpreter = _Interpreter(aspects, file, kernels)
    try:
        interpreter.run(next(iter(aspects.values())), [])
    except RecursionError:
        raise InputError("the aspect nests too deeply", file) from None
    return interpreter.offers


class _Interpreter:
    def __init__(self, aspects: dict[str, Node], file: str, kernels: ParsedKernels) -> None:
        self.offers = Offers(file)
        self._aspects = stock_aspects() | aspects
        self._evaluator = Evaluator(file)
        root = join_points(kernels)
        self._selector = Selector(root, self._evaluator, self._warn)
        self._actions = Actions(self.offers, kernels, root, self._warn)
        self._call_stack: list[Node] = []
        self._applying: Hashable = None  # one run of an `apply`, over all that it selects

    def run(self, aspect: Any, arguments: Sequence[Any]) -> None:
        scope: Scope = ChainMap()
        self._call_stack.append(aspect)
        for position, binding in enumerate(_inputs(aspect)):
            name, default = binding.children
            scope[name] = arguments[position] if position < len(arguments) else self._initial_value(default, scope)
        self._statements((part for part in aspect.children[1:] if part.data != "inputs"), scope, None)
        self._call_stack.pop()

    def _statements(self, statements: Iterable[Any], scope: Scope, target: JoinPoint | None) -> None:
        """`target` is the join point that the `apply` around them is at."""
        evaluate = self._evaluator.value
        for statement in statements:
            self._evaluator.spend(statement)
            match statement.data:
                case "rule":
                    select, *bodies = statement.children
                    self._rule(select, bodies, scope)
                case "var":
                    for binding in statement.children:
                        name, initial = binding.children
                        scope[name] = self._initial_value(initial, scope)
                case "assign":
                    self._assign(statement, scope)
                case "branch":
                    condition, then, otherwise = statement.children
                    block = then if evaluate(condition, scope) else otherwise
                    if block:
                        self._statements(block.children, scope, target)
                case "call":
                    name, *arguments = statement.children
                    self._call(name, [evaluate(argument, scope) for argument in arguments])
                case _:
                    self._act(statement, scope, target)

    def _initial_value(self, expression: Node | None, scope: Scope) -> Any:
        return None if expression is None else self._evaluator.value(expression, scope)

    def _assign(self, statement: Any, scope: Scope) -> None:
        name, expression = statement.children
        declaring = next((names for names in scope.maps if name in names), None)
        if declaring is None:
            raise InputError(f"'{name}' needs a `var` first", self._evaluator.place(statement))
        declaring[name] = self._evaluator.value(expression, scope)

    def _act(self, statement: Any, scope: Scope, target: JoinPoint | None) -> None:
        """A `def` or an `exec`, which may name its join point, as in `$loop.exec`."""
        point_name, word, *expressions = statement.children
        point = target if point_name is None else self._selector.named(point_name, scope)
        values = [self._evaluator.value(expression, scope) for expression in expressions]
        if statement.data == "define":
            self._actions.define(word, values[0], point)
        else:
            self._actions.execute(word, values, point, self._applying)

    def _call(self, name: Token, arguments: list[Any]) -> None:
        aspect, place = self._aspects.get(name), self._evaluator.place(name)
        if aspect is None:
            raise InputError(f"unknown aspect '{name}'; {suggest(name, self._aspects)}", place)
        if any(aspect is caller for caller in self._call_stack):
            raise InputError(f"the aspect '{name}' calls itself, directly or through another", place)
        inputs = _inputs(aspect)
        if len(arguments) > len(inputs):
            raise InputError(f"the aspect '{name}' has {len(inputs)} inputs, not {len(arguments)}", place)
        self.run(aspect, arguments)

    def _rule(self, select: Node, bodies: list[Any], scope: Scope) -> None:
        """`bodies` has each `apply`, followed by its `condition` or None."""
        selected = self._selector.select(select, scope)
        outer = self._applying
        for apply, condition in zip(bodies[::2], bodies[1::2], strict=True):
            self._applying = object()
            has_applied = False
            for point, names in selected:
                inner = scope.new_child(dict(names))
                if condition is None or self._evaluator.value(condition.children[0], inner):
                    has_applied = True
                    self._statements(apply.children, inner, point)
            if selected and not has_applied:
                self._warn(condition, "the condition holds for nothing that is selected")
        self._applying = outer

    def _warn(self, node: Node | Token, message: str) -> None:
        warning = f"{self._evaluator.place(node)}: {message}"
        # Stock aspects are written for any kernel, so some of their rules find nothing.
        is_stock = any(self._call_stack[-1] is aspect for aspect in stock_aspects().values())
        if not is_stock and warning not in self.offers.warnings:
            self.offers.warnings.append(warning)


def _inputs(aspect: Any) -> list[Any]:
    return [binding for part in aspect.children[1:] if part.data == "inputs" for binding in part.children]
