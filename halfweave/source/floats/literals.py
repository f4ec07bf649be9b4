"""Find the double literals that widen a function's float operations."""

from collections.abc import Sequence
from typing import NamedTuple

from halfweave.core.formats import DOUBLE
from halfweave.source.program import Constant, Declaration, Node, Role, Type, Wrapper

from .registry import Registry


class _Cause(NamedTuple):
    """Why a value is double, if only literals make it so."""

    literals: tuple[Constant, ...]
    has_float: bool


class WideningLiterals:
    """Those of one function share a declaration, and so become one site."""

    def __init__(self, registry: Registry, function: str) -> None:
        self._registry = registry
        self._function = function
        self._causes: dict[Node, _Cause] = {}
        self._declaration: int | None = None

    def note(self, operation: Node, operands: Sequence[Node], format_: str) -> None:
        if format_ != DOUBLE:
            return
        causes = [cause for cause in map(self._cause, operands) if cause]
        if len(causes) < len(operands):
            return
        literals = tuple(literal for cause in causes for literal in cause.literals)
        has_float = any(cause.has_float for cause in causes)
        self._causes[operation] = _Cause(() if has_float else literals, has_float)
        if has_float:
            for literal in literals:
                self._registry.program.literals[literal.span] = self._site(literal)

    def _cause(self, node: Node) -> _Cause | None:
        """Return None for a value that is double by a declaration or a cast."""
        while isinstance(node, Wrapper):
            node = node.value
        if node.type.base != DOUBLE:
            return _Cause((), node.type.floating and not isinstance(node, Constant))
        return _Cause((node,), False) if isinstance(node, Constant) else self._causes.get(node)

    def _site(self, literal: Constant) -> int:
        if self._declaration is None:
            declaration = Declaration("literals", Role.LITERALS, self._function, Type(DOUBLE), literal.span.start)
            self._declaration = self._registry.add(declaration)
        return self._registry.touch(self._declaration)
