"""Find which power of two an integer expression is always a multiple of.

Only powers of two count, since those alone survive an overflow or a cast to a narrower integer.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from math import gcd

from halfweave.core.formats import FORMATS, NUMBERS
from halfweave.core.layouts import ParameterAt
from halfweave.source.tree import Call, SyntaxTree, Term, Variable

_MOST = max(format_.size for format_ in FORMATS.values())  # no element needs a greater one
_TRANSPARENT = ("parentheses", "conversion", "cast")
_KEEPING = ("*=", "<<=", "&=")  # assignments that leave a multiple one, whatever is on their right
_COMBINING = ("=", "+=", "-=")  # and those that do if their right side is one too


class Multiples:
    """A variable is a multiple of whatever all the values that it is ever given are, in any order."""

    def __init__(self, tree: SyntaxTree, arguments: Mapping[ParameterAt, Collection[int]]) -> None:
        """`arguments` has all the values that launches give to a parameter, where those are known."""
        self._factors: dict[Variable | None, int] = {}
        self._values: dict[Variable, list[Term]] = defaultdict(list)
        self._from_host: dict[Variable | None, Collection[int]] = {}
        for function in tree.functions:
            for position, parameter in enumerate(function.parameters if function.is_definition else ()):
                given = arguments.get((function.name, position), ())
                self._factors[parameter] = gcd(_MOST, *given) if given or not function.is_kernel else 1
                self._from_host[parameter] = given
        for declared in tree.declarations:
            if isinstance(declared, Variable) and declared.initialiser and declared.space == "constant":
                self._factors[declared] = _MOST
                self._values[declared].append(declared.initialiser)
        self._note_values(
            [term for declared in tree.declarations for outer in declared.terms() for term in outer.walk_all()]
        )
        self._settle()

    def factor(self, term: Term) -> int:
        """Return the greatest power of two that is shown to divide it, up to the size of the widest format."""
        if term.type not in NUMBERS or term.is_floating:
            return 1
        if isinstance(term.value, int) and term.form != "call":
            return gcd(_MOST, term.value)
        if term.form == "variable":
            return self._factors.get(term.variable, 1)
        if term.form in _TRANSPARENT or (term.form == "unary" and term.name in ("+", "-")):
            return self.factor(term.children[-1])
        if term.form == "choice":
            return min(map(self.factor, term.children[1:]))
        return self._of_binary(term) if term.form == "binary" else 1

    def counterexample(self, term: Term, size: int) -> int | None:
        """Return a value that it is known to take and that is no multiple of `size`, as a constant or an argument."""
        while term.form in _TRANSPARENT and term.value is None:
            term = term.children[-1]
        values: Iterable[int] = ()
        if isinstance(term.value, int) and term.form != "call":
            values = [term.value]
        elif term.form == "variable":
            values = self._from_host.get(term.variable, ())
        return min((value for value in values if value % size), default=None)

    def _of_binary(self, term: Term) -> int:
        left, right = map(self.factor, term.children)
        match term.name:
            case "+" | "-" | "|" | "^" | "%":
                return min(left, right)
            case "*":
                return min(left * right, _MOST)
            case "&":
                return max(left, right)
            case "<<":
                shift = term.children[1].unconverted
                # A count wraps around at the width of the type, which is at least 32.
                count = shift.value % 32 if isinstance(shift.value, int) and shift.form != "call" else 0
                return min(left << count, _MOST)
        return 1

    def _note_values(self, terms: Collection[Term]) -> None:
        targets = set()  # of the assignments that are understood
        for term in terms:
            if term.form == "declaration" and term.variable and term.variable.storage != "extern":
                self._factors[term.variable] = _MOST
                self._values[term.variable] += [term.variable.start] if term.variable.start else []
            elif isinstance(term, Call) and term.definition:
                for parameter, argument in zip(term.definition.parameters, term.arguments, strict=False):
                    self._values[parameter].append(argument)
            elif term.form == "assignment" and (variable := term.children[0].variable):
                if term.name in _COMBINING:
                    self._values[variable].append(term.children[1])
                if term.name in (*_COMBINING, *_KEEPING) and not term.children[1].is_floating:
                    targets.add(term.children[0])
        for term in terms:
            if term.form == "variable" and not term.is_read and term not in targets:
                self._factors[term.variable] = 1

    def _settle(self) -> None:
        """Lower each variable's factor until it holds for all its values."""
        readers: dict[Variable, set[Variable]] = defaultdict(set)
        for variable, values in self._values.items():
            for term in (term for value in values for term in value.walk_all()):
                if term.variable:
                    readers[term.variable].add(variable)
        pending = set(self._values)
        while pending:
            variable = pending.pop()
            before = self._factors.get(variable, 1)
            after = min([before, *map(self.factor, self._values[variable])]) if before > 1 else 1
            if after < before:
                self._factors[variable] = after
                pending |= readers[variable]
