"""Group declarations into sites, and name them."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from halfweave.core.errors import InputError
from halfweave.core.formats import FLOAT
from halfweave.core.graphs import connected
from halfweave.core.sites import Mark, Site

from .copies import components_of, copies_among, copies_between, reinterpret
from .pins import spread_pins
from .sources import Sources
from .text import Span
from .tree import Component, Copy, Declaration, Expression, Program, Role, Sum

MAX_SITES = 5000


@dataclass(frozen=True)
class Sites:
    """Sites that have no choice yet but their declared type, and their declarations."""

    sites: tuple[Site, ...]
    declarations: Mapping[str, tuple[int, ...]]
    carrying_bits: frozenset[Expression] = frozenset()

    @cached_property
    def site_of(self) -> dict[int, Site]:
        return {index: site for site in self.sites for index in self.declarations[site.name]}

    def private_sums(self, sources: Sources, kernels: Collection[str] | None) -> dict[str, tuple[int, Sum]]:
        """The sums that no other name for the same memory disturbs, by name, each with its program's number."""
        namesakes = defaultdict(list)
        for program in sources.programs:
            undisturbed = [
                sum_
                for sum_ in program.sums
                if (site := self.site_of.get(sum_.home))
                and not site.pinned
                and all(self.site_of.get(other) is not site for other in sum_.others)
            ]
            most_accesses: Counter[Span] = Counter()  # of a sum that has this one
            for sum_ in undisturbed:
                for access in sum_.accesses:
                    most_accesses[access] = max(most_accesses[access], len(sum_.accesses))
            for sum_ in undisturbed:
                pointer = program.declarations[sum_.home]
                # The variable of an outer loop serves the loops inside it too.
                inner = most_accesses[sum_.accesses[0]] > len(sum_.accesses)
                if not inner and (kernels is None or pointer.owner in kernels):
                    line = program.text.line_at(sum_.opening.start).number
                    namesakes[f"{pointer.owner}.{pointer.name}.sum"].append((line, (program.number, sum_)))
        return {
            unique: entry
            for name, sums in namesakes.items()
            for unique, (_, entry) in zip(told_apart(name, [line for line, _ in sums]), sums, strict=True)
        }

    def pinned_expressions(self, program: Program) -> set[Span]:
        """Those that pass on bits that matter, such as a vector literal with an id in one component."""
        return {span for number, span in self.carrying_bits if number == program.number}

    def by_declaration(self, formats: Mapping[str, str]) -> dict[int, str]:
        free = (site.name for site in self.sites if not site.pinned and site.name in formats)
        return {index: formats[name] for name in free for index in self.declarations[name]}


def find_sites(
    sources: Sources,
    bindings: Mapping[str, Sequence[int]] | None = None,
    kernels: Collection[str] | None = None,
    host_copies: Iterable[tuple[int, int, str]] = (),
) -> Sites:
    """`bindings` has the parameters that each buffer is bound to. With `kernels`, only what they use counts.

    `host_copies` has the source, the target and the place of what the campaign's steps copy.
    """
    bindings = bindings or {}
    declarations = sources.declarations
    mixed = _mixed_bindings(sources, bindings)
    pins = sources.pins | {index: _mixed_reason(buffer) for buffer, views in mixed.items() for index in views}
    candidates = [index for index, entry in enumerate(declarations) if _has_site(entry)]
    joins = [
        [index for index in join if _has_site(declarations[index])] for join in (*sources.aliases, *bindings.values())
    ]
    used = set(candidates) if kernels is None else sources.used_by(kernels)
    names = _names(sources, candidates)
    groups = [
        (group, sorted((index for index in group if index in names), key=lambda index: _rank(sources, index)))
        for group in connected(candidates, joins)
    ]
    buffer_of = {index: buffer for buffer, parameters in reversed(list(bindings.items())) for index in parameters}
    named = [(buffer_of.get(listed[0], names[listed[0]]) if listed else None, group) for group, listed in groups]
    spread = spread_pins(declarations, named, *_bits_and_copies(sources, mixed, host_copies))
    bound: dict[int, set[tuple[int, str]]] = defaultdict(set)  # each parameter's buffers, numbered in their order
    for position, (buffer, parameters) in enumerate(bindings.items()):
        for index in parameters:
            bound[index].add((position, buffer))
    words = [_word_offsets(program.text.expanded) for program in sources.programs]
    sites, members = [], {}
    for group, listed in groups:
        if not listed or used.isdisjoint(group):
            continue
        first = declarations[listed[0]]
        buffers = tuple(buffer for _, buffer in sorted({entry for index in group for entry in bound[index]}))
        # A file-scope variable may have a buffer's name.
        member_names = [
            f"{names[index]}@{declarations[index].line.number}" if names[index] in bindings else names[index]
            for index in listed
        ]
        declared = first.type.base if first.type.has_format else FLOAT
        site = Site(
            name=buffers[0] if buffers else member_names[0],
            declared=declared,
            choices=(declared,),
            pinned=next((pins[index] for index in sorted(group) if index in pins), spread.pins.get(min(group))),
            members=tuple(member_names),
            buffers=buffers,
            place=first.place,
            literals=first.role is Role.LITERALS,
            marks=tuple(_mark(declarations[index], words) for index in listed),
        )
        sites.append(((first.source, first.offset), site))
        members[site.name] = tuple(sorted(group))
    if len(sites) > MAX_SITES:
        raise InputError(f"there are {len(sites):,} sites; the limit is {MAX_SITES:,}", sources.programs[0].name)
    return Sites(tuple(site for _, site in sorted(sites, key=lambda entry: entry[0])), members, spread.expressions)


def _word_offsets(text: str) -> dict[str, list[int]]:
    offsets = defaultdict(list)
    for word in re.finditer(r"\w+", text):
        offsets[word[0]].append(word.start())
    return offsets


def _mark(declaration: Declaration, words: Sequence[Mapping[str, list[int]]]) -> Mark:
    """`words` has the offsets of each program's words."""
    line = declaration.line
    if declaration.role is Role.LITERALS:
        return Mark(file=line.file, line=line.number)
    word = (declaration.owner or "") if declaration.role is Role.RETURN else declaration.name
    offsets = words[declaration.source].get(word, [])
    nth = bisect_left(offsets, declaration.offset) - bisect_left(offsets, line.start)
    return Mark(file=line.file, line=line.number, word=word, nth=nth)


def _has_site(declaration: Declaration) -> bool:
    return declaration.type.has_format or declaration.type.base == "image"


def _mixed_bindings(sources: Sources, bindings: Mapping[str, Sequence[int]]) -> dict[str, list[int]]:
    """The buffers that kernels see as different types, each with the parameters and fields that view it."""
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
    """Where bits matter and where values are copied, in the kernels and by the campaign."""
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


def _rank(sources: Sources, index: int) -> tuple[bool, bool, int, int]:
    """A site is named after its memory, where it has some, rather than after a helper's pointer to it."""
    declaration = sources.declarations[index]
    of_kernel = declaration.role is Role.PARAMETER and declaration.owner in sources.kernels
    pointer = bool(declaration.type.depth) and not declaration.array
    return not of_kernel, pointer, declaration.source, declaration.offset


def _names(sources: Sources, candidates: Iterable[int]) -> dict[int, str]:
    namesakes = defaultdict(list)
    for index in candidates:
        entry = sources.declarations[index]
        if entry.listed and entry.role is not Role.CAST and index not in sources.repeats:
            namesakes[f"{entry.owner}.{entry.name}" if entry.owner else entry.name].append(index)

    names: dict[int, str] = {}
    for name, indices in namesakes.items():
        lines = [sources.declarations[index].line.number for index in indices]
        names |= dict(zip(indices, told_apart(name, lines), strict=True))
    return names


def told_apart(name: str, lines: Sequence[int], *, always: bool = False) -> list[str]:
    """Names for things of one name, on these lines."""
    if len(lines) == 1 and not always:
        return [name]
    names = []
    seen: Counter[int] = Counter()
    for line in lines:
        seen[line] += 1
        # A macro can declare the same name several times on one line.
        names.append(f"{name}@{line}.{seen[line]}" if seen[line] > 1 else f"{name}@{line}")
    return names
