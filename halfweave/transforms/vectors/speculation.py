"""What may be worked out in all lanes, even in those whose work-items would not get to it."""

from halfweave.core.formats import INTEGERS
from halfweave.source.tree import ARRAY, LOOPS, POINTER, SyntaxTree, Term


class Speculation:
    def __init__(self, tree: SyntaxTree, prefix: str) -> None:
        """`prefix` starts the names of the weaver's own functions, which are all safe."""
        self._tree = tree
        self._prefix = prefix
        self._safe_to_call: dict[str, bool] = {}

    def is_safe(self, code: Term) -> bool:
        """Whether it has no load, no loop, and no division that could be by zero."""
        for term in code.walk():
            is_load = term.is_access and any(part.type in (POINTER, ARRAY) for part in term.parts)
            if is_load or term.kind in LOOPS or _may_divide_by_zero(term):
                return False
            if term.kind == "call" and not self._is_safe_to_call(term.name):
                return False
        return True

    def _is_safe_to_call(self, name: str) -> bool:
        if name.startswith(self._prefix):
            return True
        if name not in self._safe_to_call:
            self._safe_to_call[name] = False  # in case it calls itself
            callee = self._tree.function(name)
            self._safe_to_call[name] = callee is None or self.is_safe(callee.body)
        return self._safe_to_call[name]


def _may_divide_by_zero(term: Term) -> bool:
    if term.name not in ("/", "%", "/=", "%="):
        return False
    divisor = term.parts[-1]
    return divisor.type in INTEGERS and divisor.kind != "constant"
