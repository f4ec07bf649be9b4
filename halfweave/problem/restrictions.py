"""The campaign's restrictions, which say what values of tuned constants go with what formats."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product

from halfweave.campaign.tuning import MAX_SETTINGS, Tuning
from halfweave.core.errors import InputError, suggest
from halfweave.core.formats import width
from halfweave.core.sites import Site
from halfweave.core.variants import Setting, Variant

Dimension = tuple[str, ...]  # the names of sites that get one format


class Restrictions:
    def __init__(self, tuning: Tuning, sites: Sequence[Site], dimensions: Mapping[Dimension, tuple[str, ...]]) -> None:
        self._tuning = tuning
        self._sites = sites
        # A restriction may use any of a site's names.
        self._site_named = {name: site.name for site in sites for name in site.names if name in tuning.sites}
        named = set(self._site_named.values())
        self.dimensions = {names: choices for names, choices in dimensions.items() if not named.isdisjoint(names)}

    def allows(self, variant: Variant) -> bool:
        """Whether its constants are among the choices, and may go with its formats."""
        tuning, setting = self._tuning, variant.setting
        if any(value not in tuning.choices.get(name, ()) for name, value in setting.items()):
            return False
        return not (tuning.restrictions and tuning.broken(setting, self._widths(variant.formats)))

    def check(self) -> None:
        """A search relies on the original's constants, since they are known to work."""
        known = [name for site in self._sites for name in site.names]
        if unknown := sorted(self._tuning.sites.difference(known)):
            raise InputError(f"unknown site '{unknown[0]}'; {suggest(unknown[0], known)}")
        if len(self._tuning.settings) * math.prod(map(len, self.dimensions.values())) > MAX_SETTINGS:
            raise InputError(f"the constants and the formats that they name have over {MAX_SETTINGS:,} combinations")
        declared = {site.name: site.declared for site in self._sites}
        if broken := self._tuning.broken({}, self._widths(declared)):
            raise InputError(f"the original breaks '{broken}'; it has to meet them all")
        if not self.permitted:
            raise InputError("no variant meets all of these restrictions")

    @cached_property
    def permitted(self) -> list[tuple[Setting, dict[Dimension, str]]]:
        """Each setting, with each combination of formats that the restricted dimensions may have under it."""
        combinations = []
        for formats in product(*self.dimensions.values()):
            by_dimension = dict(zip(self.dimensions, formats, strict=True))
            by_site = {name: format_ for names, format_ in by_dimension.items() for name in names}
            combinations.append((by_dimension, self._widths(by_site)))
        return [
            (setting, by_dimension)
            for setting in self._tuning.settings
            for by_dimension, widths in combinations
            if not self._tuning.broken(setting, widths)
        ]

    def _widths(self, formats: Mapping[str, str]) -> dict[str, int]:
        return {name: width(formats[site]) for name, site in self._site_named.items()}
