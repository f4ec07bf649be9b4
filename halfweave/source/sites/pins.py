"""Spread pins from where a value's bits matter, along every plain copy and in both directions."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from halfweave.source.program import Component, Copy, Declaration, Expression

_FROM, _TO, _SHARES, _BESIDE = "is copied from", "is copied to", "shares memory with", "is copied to the same place as"
_STEPS_TOLD = 3


class SpreadPins(NamedTuple):
    pins: dict[int, str]  # by one declaration of each site
    expressions: frozenset[Expression]  # that such bits pass through, so they have to keep their type


class _Path(NamedTuple):
    """The copies that lead from a component back to where its bits matter."""

    reason: str  # that they matter for
    origin: str | None = None  # the first site on the path from there
    last: str | None = None  # the site that was passed last
    steps: tuple[str, ...] = ()  # the nearest few, from site to site
    length: int = 0
    relation: str | None = None  # to the last site, while the path leads through expressions


def spread_pins(
    declarations: Sequence[Declaration],
    sites: Sequence[tuple[str | None, set[int]]],
    bits: Mapping[Component, str],
    copies: Iterable[Copy],
) -> SpreadPins:
    """`sites` has each one's name and declarations. This is one breadth-first search, so paths are shortest."""
    names: dict[int | Expression, str | None] = {min(members): name for name, members in sites}
    leader_of: dict[int, int] = {}
    for _, members in sites:
        leader_of |= dict.fromkeys(members, min(members))
    # Where a float pointer and a float4 pointer share memory, no component can be told from another.
    mixed = {min(members) for _, members in sites if len({declarations[index].type.lanes for index in members}) > 1}

    def in_site(component: Component) -> Component:
        if not isinstance(component.holder, int):
            return component
        leader = leader_of[component.holder]
        return Component(leader, 0 if leader in mixed else component.lane)

    neighbours: dict[Component, list[tuple[Component, str, str]]] = defaultdict(list)
    for copy in copies:
        source, target = in_site(copy.source), in_site(copy.target)
        neighbours[source].append((target, _SHARES if copy.shared else _FROM, copy.place))
        neighbours[target].append((source, _SHARES if copy.shared else _TO, copy.place))

    paths: dict[Component, _Path] = {}
    for component, reason in bits.items():
        name = names.get(in_site(component).holder)
        paths.setdefault(in_site(component), _Path(reason, name, name))
    pending = deque(paths)
    while pending:
        component = pending.popleft()
        for neighbour, relation, place in neighbours[component]:
            if neighbour not in paths:
                path = paths[component]
                if neighbour.holder != component.holder:
                    path = _extended(path, names.get(neighbour.holder), relation, place)
                paths[neighbour] = path
                pending.append(neighbour)

    pins: dict[int, str] = {}
    for (holder, _), path in paths.items():
        if isinstance(holder, int):
            pins.setdefault(holder, _explanation(path))
    return SpreadPins(pins, frozenset(holder for holder, _ in paths if not isinstance(holder, int)))


def _extended(path: _Path, site: str | None, relation: str, place: str) -> _Path:
    """Extend a path by one copy, to a site or to an expression."""
    if path.relation not in (None, relation):
        relation = _BESIDE
    if site is None:
        return path._replace(relation=relation)
    if path.last is None:
        reason = f"it {_BESIDE} a value for which {path.reason}" if relation == _BESIDE else path.reason
        return _Path(reason, site, site)
    steps = (f"{relation} '{path.last}' ({place})", *path.steps)[:_STEPS_TOLD]
    return _Path(path.reason, path.origin, site, steps, path.length + 1)


def _explanation(path: _Path) -> str:
    if not path.steps:
        return path.reason
    steps = ", which ".join(path.steps)
    if path.length > len(path.steps):
        steps += f", and further copies lead to '{path.origin}'"
    return f"it {steps}, which is pinned because {path.reason}"
