"""Find the sums into global memory that can be kept in a private variable."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from halfweave.core.graphs import reachable
from halfweave.source.builtins import BuiltinKind
from halfweave.source.dependence.effects import Effects, FunctionEffects
from halfweave.source.program import Sum
from halfweave.source.text import Span
from halfweave.source.tree import Call, Function, Term, Variable

from .registry import Registry

_PLAIN_POINTER = ("variable", "parentheses", "conversion")
_REPEATABLE = (
    *_PLAIN_POINTER,
    *("integer", "enumerator", "macro", "cast", "swizzle", "intrinsic", "binary", "choice", "other"),
)

Words = tuple[str, ...]


class SumFinder:
    """Looks through one kernel for elements that a loop alone updates, on each of its iterations.

    Without a barrier or an atomic in the loop, no other work-item may look at such an element meanwhile, so holding
    it in a variable cannot be seen.
    """

    def __init__(self, registry: Registry, effects: FunctionEffects, kernel: Function) -> None:
        self._registry = registry
        self._frontend = registry.program.frontend
        self._tokens = registry.program.tree.tokens
        self._effects = effects
        self._kernel = kernel

    def sums_of(self, loop: Term, condition: Term) -> Iterator[Sum]:
        body = loop.children[-1]
        statements = body.children if body.form == "block" else [body]
        updates = {self._words(_target(update)): update for update in statements if self._sets_element(update)}
        if not updates or not self._is_repeatable(condition):
            return
        # The first clause of a `for` runs before the element is loaded.
        repeated = loop.children[loop.children.index(condition) :]
        effects = Effects(repeated)
        if effects.has_jump or effects.has_assembly or any(map(self._effects.may_interfere, effects.calls)):
            return
        accesses_of: dict[Words, list[Term]] = defaultdict(list)
        for element in effects.elements:
            accesses_of[self._words(element)].append(element)
        mentions = self._mentions(repeated)
        for words, update in updates.items():
            accesses, target = accesses_of[words], _target(update)
            # A second access is the read of `c[i] = c[i] + x`.
            is_updated = len(accesses) > 1 or update.name != "="
            if is_updated and self._is_own(target) and self._stay_in_place(accesses, loop, effects):
                home = self._registry.index_of(next(_variables(target)))
                assert home is not None
                others = frozenset(mentions - self._mentions(accesses))
                yield self._sum(loop, condition, home, accesses, others)

    def _sets_element(self, statement: Term) -> bool:
        """Whether it assigns to a floating-point element in global memory, whose address may be computed again."""
        if statement.form != "assignment" or len(statement.children) != 2:
            return False
        target = _target(statement)
        ctype = target.ctype
        if target.form != "element" or not ctype.is_floating or ctype.is_volatile:
            return False
        pointer, index = target.children
        # In CUDA, only the pointer's own type says which memory it is for.
        if "global" not in (ctype.space, pointer.ctype.held.space):
            return False
        is_plain = pointer.used_as.points and all(term.form in _PLAIN_POINTER for term in pointer.walk_all())
        return is_plain and self._is_repeatable(index)

    def _is_repeatable(self, expression: Term) -> bool:
        """Whether it is integer arithmetic on variables and on the work-item's position."""
        for term in expression.walk_all():
            if isinstance(term, Call):
                is_allowed = term.callee is None and self._frontend.builtin(term.name).kind is BuiltinKind.QUERY
            else:
                is_allowed = term.form in _REPEATABLE
            if not is_allowed or term.ctype.innermost.is_floating:
                return False
        return True

    def _stay_in_place(self, accesses: Sequence[Term], loop: Term, effects: Effects) -> bool:
        """Whether these accesses are of one element throughout the loop, and give no one else its address."""
        if not effects.addressed.isdisjoint(accesses):
            return False
        lent = self._effects.of(self._kernel).lent
        return all(
            variable.offset < loop.span.start
            and variable.ctype.space in ("private", "constant")
            and variable not in effects.changed
            and variable not in lent
            and not variable.ctype.is_reference
            for access in accesses
            for variable in _variables(access)
        )

    def _is_own(self, target: Term) -> bool:
        """Whether the element depends on the work-item's position. If it does not, they all share it."""
        return self._asks_for_position(target) or not self._from_position.isdisjoint(_variables(target))

    @cached_property
    def _from_position(self) -> set[Variable]:
        """The variables that are given a value that depends on the work-item's position."""
        assignments = self._effects.of(self._kernel).assignments
        dependents = defaultdict(list)
        for variable, value in assignments:
            for used in _variables(value):
                dependents[used].append(variable)
        return reachable((variable for variable, value in assignments if self._asks_for_position(value)), dependents)

    def _asks_for_position(self, expression: Term) -> bool:
        calls = (term for term in expression.walk_all() if term.form == "call")
        return any(self._frontend.builtin(call.name).is_own_position for call in calls)

    def _mentions(self, terms: Iterable[Term]) -> Counter[int]:
        """Count how often these name each floating-point declaration."""
        names = (term for outer in terms for term in outer.walk_all() if term.is_expression)
        indices = (self._registry.index_of(name.declared or name.member) for name in names)
        declarations = self._registry.program.declarations
        return Counter(index for index in indices if index is not None and declarations[index].type.has_format)

    def _words(self, term: Term) -> Words:
        return tuple(token.text for token in self._tokens.within(*term.span))

    def _sum(self, loop: Term, condition: Term, home: int, accesses: Sequence[Term], others: frozenset[int]) -> Sum:
        tokens, body = self._tokens, loop.children[-1]
        first = tokens.index(loop.span.start)
        opening, semicolon = tokens.code[first].span, None
        if loop.form == "for":
            opening = Span(opening.start, tokens.code[first + 1].span.end)
            semicolon = tokens.before(condition.span.start).span
        # The span of an expression as a statement stops before its semicolon.
        last = tokens.before(body.span.end) if body.form == "block" else tokens.code[tokens.index(body.span.end)]
        spans = tuple(access.span for access in accesses)
        return Sum(home, spans, others, opening, semicolon, condition.span, last.span)


def _target(assignment: Term) -> Term:
    return assignment.children[0].bare


def _variables(expression: Term) -> Iterator[Variable]:
    return (term.variable for term in expression.walk_all() if term.form == "variable" and term.variable)
