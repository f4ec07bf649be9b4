"""The sites of a campaign's sources, and what follows from them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from halfweave.core.sites import Site
from halfweave.source.program import Expression, Program, Sum
from halfweave.source.sources import Sources
from halfweave.source.text import Span

from .names import told_apart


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
        """Return the sums that can be kept in a private variable, by name, each with its program's number."""
        namesakes = defaultdict(list)
        for program in sources.programs:
            for sum_ in self._outermost_sums(program):
                pointer = program.declarations[sum_.home]
                if kernels is None or pointer.owner in kernels:
                    namesakes[f"{pointer.owner}.{pointer.name}.sum"].append((program, sum_))
        named = {}
        for name, sums in namesakes.items():
            lines = [program.text.line_at(sum_.opening.start).number for program, sum_ in sums]
            for unique_name, (program, sum_) in zip(told_apart(name, lines), sums, strict=True):
                named[unique_name] = (program.number, sum_)
        return named

    def _outermost_sums(self, program: Program) -> Iterator[Sum]:
        """The variable of an outer loop serves the loops inside it too."""
        sums = list(filter(self._is_undisturbed, program.sums))
        most_accesses: Counter[Span] = Counter()  # of a sum that has this one
        for sum_ in sums:
            for access in sum_.accesses:
                most_accesses[access] = max(most_accesses[access], len(sum_.accesses))
        return (sum_ for sum_ in sums if most_accesses[sum_.accesses[0]] == len(sum_.accesses))

    def _is_undisturbed(self, sum_: Sum) -> bool:
        """Whether its memory is free to change, and has no other name in the loop."""
        site = self.site_of.get(sum_.home)
        if site is None or site.pinned:
            return False
        return all(self.site_of.get(other) is not site for other in sum_.others)

    def pinned_expressions(self, program: Program) -> set[Span]:
        """Return those that pass on bits that matter, such as a vector literal with an id in one component."""
        return {span for number, span in self.carrying_bits if number == program.number}

    def by_declaration(self, formats: Mapping[str, str]) -> dict[int, str]:
        free = (site.name for site in self.sites if not site.pinned and site.name in formats)
        return {index: formats[name] for name in free for index in self.declarations[name]}
