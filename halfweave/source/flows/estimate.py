"""Work out a kernel's `Dataflow` from its statements: which sites decide each operation's format."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from halfweave.core.formats import FLOAT, width
from halfweave.source.program import Assignment, Cast, Constant, MathCall, Node, Operation, Program, Use, Wrapper
from halfweave.source.sources import Sources
from halfweave.source.text import Span, Spans

from .dataflow import Conversions, Dataflow, Operand, Operations

# Guesses. They only tell the search's model of time where to start.
_ITERATIONS_OF_A_LOOP, _MOST_LOOPS = 8, 3
_COST_OF_A_DIVISION = 8
# A sum of n sites has n partial sums, so listing the sites of each would take n * n. Its first sites stand for all.
_MOST_SITES = 32


class _Value(NamedTuple):
    """An `Operand` that is quick to make and to compare."""

    sites: frozenset[str]
    least: int = 0
    computed: bool = False

    def operand(self) -> Operand:
        return Operand(sites=tuple(sorted(self.sites)), least=self.least, computed=self.computed)


def dataflow_of(
    sources: Sources,
    kernels: Collection[str],
    site_of: Mapping[int, str],
    stored: dict[str, int],
    calls: Mapping[str, tuple[Program, MathCall]],
) -> Dataflow:
    """Return the dataflow of the functions that these kernels run."""
    reader = _Reader(site_of)
    results: dict[tuple[int, Span | None], _Value] = {}
    for program in sources.programs:
        bodies = Spans(function.body for function in program.reached_from(program.kernels.keys() & kernels))
        loops = Spans(loop.span for loop in program.loops)
        for statement in program.statements:
            span = statement.use.node.span
            if bodies.any_holds(span):
                depth = loops.count_around(span.start)
                reader.read(program, statement.use, _ITERATIONS_OF_A_LOOP ** min(depth, _MOST_LOOPS))
        for node, value in reader.results.items():
            if isinstance(node, Operation):
                results[program.number, node.name] = value
        reader.results.clear()
    return Dataflow(
        operations=tuple(
            Operations(result=result.operand(), weight=weight) for result, weight in reader.operations.items()
        ),
        conversions=tuple(
            Conversions(source=source.operand(), target=target.operand(), weight=weight)
            for (source, target), weight in reader.conversions.items()
        ),
        stored=stored,
        calls={
            name: results[program.number, call.name].operand()
            for name, (program, call) in calls.items()
            if (program.number, call.name) in results
        },
    )


def operands_of(program: Program, site_of: Mapping[int, str]) -> dict[Node, Operand]:
    """Return what decides the format of each operation."""
    reader = _Reader(site_of)
    for statement in program.statements:
        reader.read(program, statement.use, 1)
    return {node: value.operand() for node, value in reader.results.items()}


def cost_of(node: Node) -> int:
    """Return how many additions an operation counts for, in each lane."""
    assert isinstance(node, Operation | Assignment)
    if isinstance(node, Operation) and node.builtin:
        return node.cost
    if node.operator in ("vector", "?:"):
        return 0
    return _COST_OF_A_DIVISION if node.operator == "/" else 1


class _Reader:
    """Adds up the weights of operations and conversions, by the sites that decide their formats."""

    def __init__(self, site_of: Mapping[int, str]) -> None:
        self.operations: Counter[_Value] = Counter()
        self.conversions: Counter[tuple[_Value, _Value]] = Counter()
        self.results: dict[Node, _Value] = {}
        self._site_of: dict[int | None, str] = dict(site_of.items())
        self._literals: Mapping[Span, int] = {}
        self._weight = 1

    def read(self, program: Program, use: Use, weight: int) -> None:
        self._literals, self._weight = program.literals, weight
        self._use(use)

    def _use(self, use: Use) -> None:
        value = self._value(use.node)
        if use.into in self._site_of:
            self._convert(value, _Value(frozenset([self._site_of[use.into]])), use.node)

    def _value(self, node: Node) -> _Value | None:
        """Return None for a constant, which takes the format of what it meets."""
        if isinstance(node, Constant):
            home = self._literals.get(node.span)
            return _Value(frozenset([self._site_of[home]])) if home in self._site_of else None
        for use in node.uses:
            self._use(use)
        match node:
            case Operation():
                return self._operation(node, [self._value(operand) for operand in node.operands])
            case Assignment():
                target, value = self._value(node.target), self._value(node.value) if node.value else None
                if node.operator:
                    value = self._operation(node, [target, value])
                self._convert(value, target, node)
                return target
            case Wrapper() | Cast():
                return self._value(node.value)
        if node.type.floating and node.home in self._site_of:
            return _Value(frozenset([self._site_of[node.home]]))
        return _Value(frozenset(), width(node.type.base if node.type.floating else FLOAT))

    def _operation(self, node: Node, operands: list[_Value | None]) -> _Value:
        given = list(filter(None, operands))
        sites = frozenset(site for operand in given for site in operand.sites)
        if len(sites) > _MOST_SITES:
            sites = max((operand.sites for operand in given), key=len)
        result = _Value(sites, max((operand.least for operand in given), default=0), computed=True)
        is_builtin = isinstance(node, Operation) and node.builtin
        self.results[node] = result._replace(least=max(result.least, width(FLOAT))) if is_builtin else result
        if sites:
            self.operations[result] += self._weight * node.type.lanes * max(cost_of(node), 1)
        for operand in given:
            self._convert(operand, result, node)
        return result if node.type.floating else _Value(frozenset(), width(FLOAT))

    def _convert(self, source: _Value | None, target: _Value | None, node: Node) -> None:
        if source and target and source != target and source.sites and target.sites:
            self.conversions[source, target] += self._weight * node.type.lanes
