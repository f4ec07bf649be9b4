"""Spread pins from where a value's bits matter, along every plain copy and in both directions."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .tree import Component, Copy, Declaration, Expression

_FROM, _TO, _SHARES, _BESIDE = "is copied from", "is copied to", "shares memory with", "is copied to the same place as"
_STEPS_TOLD = 3


class Spread(NamedTuple):
    pins: dict[int, str]  # by one declaration of each site
    expressions: frozenset[Expression]  # that such bits pass through, so they have to keep their type


class _Way(NamedTuple):
    """From a component back to where its bits matter."""

    reason: str  # that they matter for
    origin: str | None = None  # the first site on the way from there
    last: str | None = None  # the site that was passed last
    steps: tuple[str, ...] = ()  # the nearest few, from site to site
    length: int = 0
    relation: str | None = None  # to the last site, while the way leads through expressions


def spread_pins(
    declarations: Sequence[Declaration],
    sites: Sequence[tuple[str | None, set[int]]],
    bits: Mapping[Component, str],
    copies: Iterable[Copy],
) -> Spread:
    """`sites` has each one's name and declarations. This is one breadth-first search, so ways are the shortest."""
    names: dict[int | Expression, str | None] = {min(members): name for name, members in sites}
    first: dict[int, int] = {}
    for _, members in sites:
        first |= dict.fromkeys(members, min(members))
    # Where a float pointer and a float4 pointer share memory, no component can be told from another.
    mixed = {min(members) for _, members in sites if len({declarations[index].type.lanes for index in members}) > 1}

    def in_site(component: Component) -> Component:
        if not isinstance(component.holder, int):
            return component
        leader = first[component.holder]
        return Component(leader, 0 if leader in mixed else component.lane)

    neighbours: dict[Component, list[tuple[Component, str, str]]] = defaultdict(list)
    for copy in copies:
        source, target = in_site(copy.source), in_site(copy.target)
        neighbours[source].append((target, _SHARES if copy.shared else _FROM, copy.place))
        neighbours[target].append((source, _SHARES if copy.shared else _TO, copy.place))

    ways: dict[Component, _Way] = {}
    for component, reason in bits.items():
        name = names.get(in_site(component).holder)
        ways.setdefault(in_site(component), _Way(reason, name, name))
    pending = deque(ways)
    while pending:
        component = pending.popleft()
        for neighbour, relation, place in neighbours[component]:
            if neighbour not in ways:
                way = ways[component]
                if neighbour.holder != component.holder:
                    way = _extended(way, names.get(neighbour.holder), relation, place)
                ways[neighbour] = way
                pending.append(neighbour)

    pins: dict[int, str] = {}
    for (holder, _), way in ways.items():
        if isinstance(holder, int):
            pins.setdefault(holder, _told(way))
    return Spread(pins, frozenset(holder for holder, _ in ways if not isinstance(holder, int)))


def _extended(way: _Way, site: str | None, relation: str, place: str) -> _Way:
    """By one copy, to a site or to an expression."""
    if way.relation not in (None, relation):
        relation = _BESIDE
    if site is None:
        return way._replace(relation=relation)
    if way.last is None:
        reason = f"it {_BESIDE} a value for which {way.reason}" if relation == _BESIDE else way.reason
        return _Way(reason, site, site)
    steps = (f"{relation} '{way.last}' ({place})", *way.steps)[:_STEPS_TOLD]
    return _Way(way.reason, way.origin, site, steps, way.length + 1)


def _told(way: _Way) -> str:
    if not way.steps:
        return way.reason
    steps = ", which ".join(way.steps)
    if way.length > len(way.steps):
        steps += f", and further copies lead to '{way.origin}'"
    return f"it {steps}, which is pinned because {way.reason}"
