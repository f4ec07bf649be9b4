"""Run an aspect over a kernel's join points, and collect what it offers."""

import difflib
from collections import ChainMap, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any

from lark import Token

from halfweave.core.errors import InputError, suggest
from halfweave.core.formats import FLOAT, HALF, format_named
from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.parameters import Offer

from . import KEEP
from .actions import ACTIONS, ParameterOffers
from .expressions import Evaluator
from .join_points import INSIDE, JoinPoint, TypeName, join_points
from .syntax import Node, left_out, parse_aspects

Scope = ChainMap[str, Any]

ALL_ACTIONS = ("tune", "keep", "tie", "arithmetic", *ACTIONS)
_OTHER_JOIN_POINTS = (
    "stmt",
    "statement",
    "expr",
    "expression",
    "varref",
    "var",
    "pragma",
    "comment",
)
_OTHER_NAMES = {"app": "program", "record": "struct", "decl": "vardecl", "branch": "if"}


@dataclass
class Offers:
    """What an aspect says of the space."""

    file: str
    parameters: Mapping[str, Offer]  # of transformations, by name
    # By declaration, in the order in which they were last set. Formats, KEEP, or none for the campaign's.
    choices: dict[int, tuple[str, ...]] = field(default_factory=dict)
    ties: dict[Hashable, list[int]] = field(default_factory=lambda: defaultdict(list))
    arithmetics: tuple[str, ...] = ()
    warnings: list[str] = field(default_factory=list)


@cache
def stock_aspects() -> dict[str, Node]:
    return parse_aspects(resources.files(__package__).joinpath("stock.lara").read_text(), "stock.lara")


def run_aspect(aspects: dict[str, Node], file: str, kernels: ParsedKernels) -> Offers:
    interpreter = _Interpreter(aspects, file, kernels)
    try:
        interpreter.call(next(iter(aspects.values())), [])
    except RecursionError:
        raise InputError("the aspect nests too deeply", file) from None
    return interpreter.offers


class _Interpreter:
    def __init__(self, aspects: dict[str, Node], file: str, kernels: ParsedKernels) -> None:
        self._parameters = ParameterOffers(kernels)
        self.offers = Offers(file, self._parameters.by_name)
        self._aspects = stock_aspects() | aspects
        self._root = join_points(kernels)
        self._evaluator = Evaluator(file)
        self._place = self._evaluator.place
        self._calling: list[Node] = []
        self._applying: object = None  # one run of an `apply`, over all that it selects

    def call(self, aspect: Any, arguments: Sequence[Any]) -> None:
        scope: Scope = ChainMap()
        self._calling.append(aspect)
        for position, binding in enumerate(_inputs(aspect)):
            name, default = binding.children
            given = position < len(arguments)
            scope[name] = arguments[position] if given else default and self._evaluator.value(default, scope)
        self._statements((part for part in aspect.children[1:] if part.data != "inputs"), scope, None)
        self._calling.pop()

    def _statements(self, statements: Iterable[Any], scope: Scope, target: JoinPoint | None) -> None:
        value = self._evaluator.value
        for statement in statements:
            self._evaluator.spend(statement)
            parts = statement.children
            match statement.data:
                case "rule":
                    self._rule(parts[0], parts[1:], scope)
                case "var":
                    for name, initial in (binding.children for binding in parts):
                        scope[name] = initial and value(initial, scope)
                case "assign":
                    owner = next((names for names in scope.maps if parts[0] in names), None)
                    if owner is None:
                        raise InputError(f"'{parts[0]}' needs a `var` first", self._place(statement))
                    owner[parts[0]] = value(parts[1], scope)
                case "branch":
                    block = parts[1] if value(parts[0], scope) else parts[2]
                    self._statements(block.children if block else (), scope, target)
                case "call":
                    self._call(parts[0], [value(part, scope) for part in parts[1:]])
                case _:
                    point = target if parts[0] is None else self._join_point(parts[0], scope)
                    arguments = [value(part, scope) for part in parts[2:]]
                    (self._define if statement.data == "define" else self._execute)(parts[1], arguments, point)

    def _call(self, name: Token, arguments: list[Any]) -> None:
        aspect = self._aspects.get(name)
        if aspect is None:
            raise InputError(f"unknown aspect '{name}'; {suggest(name, self._aspects)}", self._place(name))
        if any(aspect is outer for outer in self._calling):
            raise InputError(f"the aspect '{name}' calls itself, directly or through another", self._place(name))
        if len(arguments) > (count := len(_inputs(aspect))):
            raise InputError(f"the aspect '{name}' has {count} inputs, not {len(arguments)}", self._place(name))
        self.call(aspect, arguments)

    def _join_point(self, name: Token, scope: Scope) -> JoinPoint:
        point = scope.get(name)
        if not isinstance(point, JoinPoint):
            known = [key for key, value in scope.items() if isinstance(value, JoinPoint)]
            raise InputError(f"'{name}' is no join point here; {suggest(name, known)}", self._place(name))
        return point

    def _rule(self, select: Node, bodies: list[Any], scope: Scope) -> None:
        rows = self._select(select, scope)
        outer = self._applying
        for apply, condition in zip(bodies[::2], bodies[1::2], strict=True):
            self._applying = object()
            chosen = 0
            for target, bound in rows:
                inner = scope.new_child(dict(bound))
                if condition is None or self._evaluator.value(condition.children[0], inner):
                    chosen += 1
                    self._statements(apply.children, inner, target)
            if rows and not chosen:
                self._warn(condition, "the condition holds for nothing that is selected")
        self._applying = outer

    def _select(self, select: Any, scope: Scope) -> list[tuple[JoinPoint, dict[str, JoinPoint]]]:
        rows: list[tuple[JoinPoint, dict[str, JoinPoint]]] = [(self._root, {})]
        outer = "program"
        alias: str
        for position, (step, tests) in enumerate(hop.children for hop in select.children):
            if position == 0 and isinstance(step, Token) and step.type == "JOIN_POINT":
                candidates = [(self._join_point(step, scope), rows[0][1])]
                alias, outer = step, candidates[0][0].kind
            else:
                alias, word = (f"${step}", step) if isinstance(step, Token) else step.children
                outer = self._kind(word, outer)
                candidates = [(point, bound) for row, bound in rows for point in row.select(outer)]
            self._evaluator.spend(select, len(candidates))
            kept = [
                (
                    point,
                    {
                        **{f"${above.kind}": above for above in reversed([*point.ancestors()])},
                        **bound,
                        alias: point,
                    },
                )
                for point, bound in candidates
                if tests is None or any(self._evaluator.passes(test, scope, point) for test in tests.children)
            ]
            if rows and not kept:
                self._warn(select, _nothing_matches(outer, tests, [point for point, _ in candidates]))
            rows = kept
        return rows

    def _kind(self, word: Token, outer: str) -> str:
        kind = _OTHER_NAMES.get(word, str(word))
        if kind in _OTHER_JOIN_POINTS:
            raise left_out(f"the join point `{word}`", self._place(word))
        if kind not in INSIDE:
            raise InputError(f"unknown join point '{word}'; {suggest(word, INSIDE)}", self._place(word))
        if kind not in INSIDE[outer]:
            raise InputError(f"a {outer} has no {word} inside", self._place(word))
        return kind

    def _warn(self, node: Node | Token, message: str) -> None:
        warning = f"{self._place(node)}: {message}"
        is_stock = any(self._calling[-1] is aspect for aspect in stock_aspects().values())
        if not is_stock and warning not in self.offers.warnings:
            self.offers.warnings.append(warning)

    def _define(self, attribute: Token, arguments: list[Any], point: JoinPoint | None) -> None:
        if attribute != "type":
            raise left_out(f"`def {attribute}`", self._place(attribute))
        if point is None or point.declaration is None:
            raise InputError("`def type` needs a declaration, such as a vardecl", self._place(attribute))
        if isinstance(arguments[0], TypeName) and not arguments[0].attributes["isFloating"]:
            return
        if len(formats := self._formats(arguments, attribute)) != 1:
            raise InputError("`def type` takes one format; `exec tune` takes several", self._place(attribute))
        self._offer(point, formats)

    def _execute(self, action: Token, arguments: list[Any], point: JoinPoint | None) -> None:
        place = self._place(action)
        if action not in ALL_ACTIONS:
            raise InputError(f"unknown action '{action}'; {suggest(action, ALL_ACTIONS)}", place)
        if action == "arithmetic":
            self.offers.arithmetics = self._formats(arguments, action)
            if not arguments or not {FLOAT, HALF}.issuperset(self.offers.arithmetics):
                raise InputError('`arithmetic` takes "float", "half" or both', place)
        elif action in ACTIONS:
            self._offer_parameters(action, arguments, point or self._root)
        elif point is None:
            raise InputError(f"`{action}` belongs inside an `apply`", place)
        elif action == "tune":
            self._offer(point, self._formats(arguments, action))
        elif action == "keep":
            if arguments:
                raise InputError("`keep` takes no arguments", place)
            self._offer(point, KEEP)
            self._parameters.keep(point)
        else:
            for label in arguments or [(self._applying, action.start_pos)]:
                if isinstance(label, list | TypeName):
                    raise InputError("`tie` takes a label or a join point", place)
                self.offers.ties[label] += _declarations(point)
                if isinstance(label, JoinPoint):
                    self.offers.ties[label] += _declarations(label)

    def _offer_parameters(self, action: Token, arguments: list[Any], point: JoinPoint) -> None:
        type_ = ACTIONS[action]
        has_acted = self._parameters.execute(type_, arguments, point, self._place(action))
        if not has_acted and point.kind not in ("function", "loop", "body", "file"):
            self._warn(action, f"`{action}` does nothing: there is no {type_.action_target} here")

    def _formats(self, arguments: list[Any], where: Token) -> tuple[str, ...]:
        names = [name for argument in arguments for name in (argument if isinstance(argument, list) else [argument])]
        if None in names:
            raise InputError("a format is missing: an input or a `var` has no value", self._place(where))
        texts = (name.attributes["format"] if isinstance(name, TypeName) else name for name in names)
        named = (text.name if isinstance(text, JoinPoint) else str(text) for text in texts)
        return tuple(dict.fromkeys(format_named(name, self._place(where)) for name in named))

    def _offer(self, point: JoinPoint, choices: tuple[str, ...]) -> None:
        for declaration in _declarations(point):
            self.offers.choices.pop(declaration, None)
            self.offers.choices[declaration] = choices


def _inputs(aspect: Any) -> list[Any]:
    return [binding for part in aspect.children[1:] if part.data == "inputs" for binding in part.children]


def _declarations(point: JoinPoint) -> list[int]:
    return [inner.declaration for inner in (point, *point.descendants()) if inner.declaration is not None]


def _nothing_matches(kind: str, tests: Any, candidates: list[JoinPoint]) -> str:
    names = list(dict.fromkeys(point.name for point in candidates))
    if tests is None or not names:
        return f"the select matches nothing: there is no {kind} there"
    first = tests.children[0]
    if getattr(first, "data", None) == "comparison" and getattr(left := first.children[0], "data", None) == "name":
        attribute = str(left.children[0])
        values = (point.attributes[attribute] for point in candidates if attribute in point.attributes)
        names = list(dict.fromkeys(str(one.text if isinstance(one, TypeName) else one) for one in values)) or names
    wanted = [str(string.children[0])[1:-1] for string in tests.find_data("string")]
    nearest = [name for word in wanted for name in difflib.get_close_matches(word, names, cutoff=0)] or names
    return f"the select matches nothing; the nearest of kind {kind}: {', '.join(list(dict.fromkeys(nearest))[:5])}"
