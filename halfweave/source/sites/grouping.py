"""Group declarations into sites: those that share memory, or that one buffer is bound to, share a format."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from halfweave.core.errors import InputError
from halfweave.core.formats import FLOAT
from halfweave.core.graphs import connected
from halfweave.core.sites import Site
from halfweave.source.floats.copies import components_of, copies_among, copies_between, reinterpret
from halfweave.source.program import Component, Copy, Declaration, Role
from halfweave.source.sources import Sources

from .byte_offsets import Memory, OffsetFacts, doubtful_offsets
from .names import Marks, declaration_names
from .pins import spread_pins
from .site_set import Sites

MAX_SITES = 5000


class _Group(NamedTuple):
    """The declarations that may become one site."""

    members: set[int]
    listed: list[int]  # those that have names, with the one that names the site first


def find_sites(
    sources: Sources,
    bindings: Mapping[str, Sequence[int]] | None = None,
    kernels: Collection[str] | None = None,
    host_copies: Iterable[tuple[int, int, str]] = (),
    offset_facts: OffsetFacts | None = None,
) -> Sites:
    """`bindings` has the parameters that each buffer is bound to. With `kernels`, only what they use counts.

    `host_copies` has the source, the target and the place of what the campaign's steps copy.
    """
    grouping = _Grouping(sources, bindings or {})
    mixed = _mixed_bindings(sources, bindings or {})
    pins = sources.pins | {index: _mixed_reason(buffer) for buffer, views in mixed.items() for index in views}
    bits, copies = _bits_and_copies(sources, mixed, host_copies)
    for index, doubt in doubtful_offsets(sources, offset_facts, grouping.memory_of):
        for component in components_of(sources.declarations, index):
            bits.setdefault(component, doubt)
    labelled = [(grouping.label(group), group.members) for group in grouping.groups]
    spread = spread_pins(sources.declarations, labelled, bits, copies)

    groups = [group for group in grouping.groups if group.listed]
    if kernels is not None:
        used = sources.used_by(kernels)
        groups = [group for group in groups if not used.isdisjoint(group.members)]
    if len(groups) > MAX_SITES:
        raise InputError(f"there are {len(groups):,} sites; the limit is {MAX_SITES:,}", sources.programs[0].name)

    sites, members, position = [], {}, {}
    for group in groups:
        indices, first = sorted(group.members), sources.declarations[group.listed[0]]
        reason = next((pins[index] for index in indices if index in pins), spread.pins.get(indices[0]))
        site = grouping.site(group, reason)
        sites.append(site)
        members[site.name] = tuple(indices)
        position[site.name] = (first.source, first.offset)
    return Sites(tuple(sorted(sites, key=lambda site: position[site.name])), members, spread.expressions)


class _Grouping:
    """Finds the groups, and describes each as a site."""

    def __init__(self, sources: Sources, bindings: Mapping[str, Sequence[int]]) -> None:
        self._sources = sources
        self._marks = Marks(sources)
        self._buffer_numbers = {buffer: number for number, buffer in enumerate(bindings)}
        self._buffers_of: dict[int, list[str]] = defaultdict(list)  # by parameter
        for buffer, parameters in bindings.items():
            for index in parameters:
                self._buffers_of[index].append(buffer)

        declarations = sources.declarations
        candidates = [index for index, declaration in enumerate(declarations) if _has_site(declaration)]
        self._names = declaration_names(sources, candidates)
        joins = [
            [index for index in join if _has_site(declarations[index])]
            for join in (*sources.aliases, *bindings.values())
        ]
        self.groups = [
            _Group(members, sorted((index for index in members if index in self._names), key=self._rank))
            for members in connected(candidates, joins)
        ]

    def memory_of(self, declaration: int) -> Memory:
        members = self._members_by_declaration[declaration]
        return Memory(members, self._buffers_among(members))

    @cached_property
    def _members_by_declaration(self) -> dict[int, set[int]]:
        return {index: group.members for group in self.groups for index in group.members}

    def _buffers_among(self, members: Iterable[int]) -> tuple[str, ...]:
        bound = {buffer for index in members for buffer in self._buffers_of[index]}
        return tuple(sorted(bound, key=lambda buffer: self._buffer_numbers[buffer]))

    def label(self, group: _Group) -> str | None:
        """Return what the reasons for other sites' pins call it."""
        if not group.listed:
            return None
        buffers = self._buffers_of[group.listed[0]]
        return buffers[0] if buffers else self._names[group.listed[0]]

    def site(self, group: _Group, pinned: str | None) -> Site:
        listed = [self._sources.declarations[index] for index in group.listed]
        buffers = self._buffers_among(group.members)
        member_names = tuple(map(self._member_name, group.listed))
        declared = listed[0].type.base if listed[0].type.has_format else FLOAT
        return Site(
            name=buffers[0] if buffers else member_names[0],
            declared=declared,
            choices=(declared,),
            pinned=pinned,
            members=member_names,
            buffers=buffers,
            place=listed[0].place,
            literals=listed[0].role is Role.LITERALS,
            marks=tuple(map(self._marks.of, listed)),
        )

    def _member_name(self, index: int) -> str:
        """A file-scope variable may have a buffer's name."""
        name = self._names[index]
        return f"{name}@{self._sources.declarations[index].line.number}" if name in self._buffer_numbers else name

    def _rank(self, index: int) -> tuple[bool, bool, int, int]:
        """A site is named after its memory, where it has some, rather than after a helper's pointer to it."""
        declaration = self._sources.declarations[index]
        is_of_kernel = declaration.role is Role.PARAMETER and declaration.owner in self._sources.kernels
        is_pointer = declaration.type.depth > 0 and not declaration.array
        return not is_of_kernel, is_pointer, declaration.source, declaration.offset


def _has_site(declaration: Declaration) -> bool:
    return declaration.type.has_format or declaration.type.base == "image"


def _mixed_bindings(sources: Sources, bindings: Mapping[str, Sequence[int]]) -> dict[str, list[int]]:
    """Return the buffers that kernels see as different types, each with the parameters and fields that view it."""
    views = {}
    for buffer, parameters in bindings.items():
        types = [sources.declarations[index].type for index in parameters]
        if len(set(map(sources.kind_of, types))) > 1:
            views[buffer] = [*parameters, *(field for type_ in types for field in sources.fields_of(type_))]
    return views


def _mixed_reason(buffer: str) -> str:
    return f"the buffer '{buffer}' is bound to parameters of different types"


def _bits_and_copies(
    sources: Sources, mixed: Mapping[str, Sequence[int]], host_copies: Iterable[tuple[int, int, str]]
) -> tuple[dict[Component, str], list[Copy]]:
    """Return where bits matter and where values are copied, in the kernels and by the campaign."""
    declarations = sources.declarations
    bits = {component: reason for program in sources.programs for component, reason in program.bits.items()}
    copies = [copy for program in sources.programs for copy in program.copies]
    for buffer, views in mixed.items():
        place = declarations[views[0]].place
        if reinterpret([declarations[index].type.base for index in views]):
            components = (component for index in views for component in components_of(declarations, index))
            bits = dict.fromkeys(components, f"{_mixed_reason(buffer)} ({place})") | bits
        else:
            copies += copies_among(declarations, views, place)
    for source, target, place in host_copies:
        copies += copies_between(components_of(declarations, source), components_of(declarations, target), place)
    return bits, copies
