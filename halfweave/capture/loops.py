"""Fold repeated steps into loops, the shortest repeats first."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain

from .repeats import Repeats
from .steps import Form, Step
from .values import Number

_LONGEST_BODY = 4096
_LEAST_SAVED = 2  # steps, for a loop to be easier to read


@dataclass
class Repeated:
    """One step, with its numbers for each time that it runs."""

    key: Hashable
    form: Form
    buffers: tuple[str, ...]
    numbers: list[tuple[Number, ...]]


@dataclass
class Loop:
    key: Hashable
    body: list["Node"]
    counts: list[int]  # of its iterations, for each time that it runs


Node = Repeated | Loop


def folded(steps: Sequence[Step]) -> list[Node]:
    keys: dict[Hashable, int] = {}
    nodes: list[Node] = []
    for form, buffers, numbers in steps:
        key = keys.setdefault((form, buffers), len(keys))
        nodes.append(Repeated(key, form, tuple(buffer.name for buffer in buffers), [numbers]))
    longest = 1
    while longest <= _LONGEST_BODY:
        before, nodes = len(nodes), _with_loops(nodes, longest)
        if len(nodes) == before:
            longest *= 2
    return nodes


def _with_loops(nodes: Sequence[Node], longest: int) -> list[Node]:
    repeats, result, start = Repeats(node.key for node in nodes), list[Node](), 0
    while start < len(nodes):
        counts = ((period, repeats.count(start, period)) for period in repeats.periods(start, longest))
        period, count = next((found for found in counts if (found[1] - 1) * found[0] >= _LEAST_SAVED), (1, 1))
        end = start + count * period
        if count == 1:
            result.append(nodes[start])
        else:
            body = [_merged(nodes[first:end:period]) for first in range(start, start + period)]
            result.append(Loop(tuple(node.key for node in body), body, [count]))
        start = end
    return result


def _merged(alike: Sequence[Node]) -> Node:
    first = alike[0]
    if isinstance(first, Repeated):
        numbers = chain.from_iterable(node.numbers for node in alike if isinstance(node, Repeated))
        return Repeated(first.key, first.form, first.buffers, list(numbers))
    loops = [node for node in alike if isinstance(node, Loop)]
    body = [_merged(nodes) for nodes in zip(*(loop.body for loop in loops), strict=True)]
    return Loop(first.key, body, [count for loop in loops for count in loop.counts])
