"""The space of a campaign's variants: its sites, parameters and tuned constants, with their choices."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import product
from typing import Any

from pydantic import ConfigDict, Field

from halfweave.campaign.tuning import Tuning
from halfweave.core.formats import DOUBLE, FITTED_FORMATS, FLOAT, HALF
from halfweave.core.formats.fitted import Encoding, Wide
from halfweave.core.frozen import Frozen
from halfweave.core.ranges import Fit
from halfweave.core.sites import PrivateSum, Site
from halfweave.core.variants import Choice, Setting, Variant
from halfweave.transforms.parameters import ParameterType, Tried, TunableParameter
from halfweave.transforms.registry import find_type, type_of, types_tried
from halfweave.transforms.stragglers.parameters import CUT
from halfweave.transforms.sums.transformation import PRIVATE_SUM

from .restrictions import Dimension, Restrictions
from .settings import SettingsReader


class Space(Frozen):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)  # the aliases are the stored keys

    sites: tuple[Site, ...]
    ties: tuple[tuple[str, ...], ...] = ()  # sites that change together, and so have the same choices
    arithmetics: tuple[str, ...] = ()  # what an aspect asks for, if it does
    sums: tuple[PrivateSum, ...] = ()
    tuning: Tuning = Field(default_factory=Tuning)
    parameters: tuple[TunableParameter, ...] = Field(default=(), alias="extras")  # of the transformations
    # An aspect has offered some, so an exhaustive search tries them too.
    asks_for_parameters: bool = Field(default=False, alias="asks_for_extras")
    # What fitted formats are fitted to. A search finds the latter once it needs them.
    stated_ranges: dict[str, tuple[float, float]] = {}  # by site
    fit: Fit | None = None

    @cached_property
    def parameters_by_name(self) -> dict[str, TunableParameter]:
        return {parameter.name: parameter for parameter in self.parameters}

    def parameters_of(self, *types: ParameterType[Any]) -> list[TunableParameter]:
        return [parameter for parameter in self.parameters if find_type(parameter.name) in types]

    def offered(self, *types: ParameterType[Any]) -> list[TunableParameter]:
        """The parameters of these types that have choices."""
        return [parameter for parameter in self.parameters_of(*types) if parameter.choices]

    @property
    def _asked_parameters(self) -> list[TunableParameter]:
        """Those that an exhaustive search goes through."""
        if not self.asks_for_parameters:
            return []
        return self.offered(*types_tried(Tried.MODELLED, Tried.ALONE_FIRST, Tried.ON_LEADERS))

    @cached_property
    def required(self) -> dict[str, Choice]:
        """What every variant has, but for the original."""
        return {parameter.name: parameter.choices[0] for parameter in self.offered(*types_tried(Tried.ALWAYS))}

    def with_thresholds(self, thresholds: Mapping[str, Iterable[int]]) -> "Space":
        """Give their thresholds to the cuts that take them from the divergence profile."""
        parameters = list(self.parameters)
        for position, parameter in enumerate(parameters):
            if CUT.waits_for_profile(parameter):
                parameters[position] = CUT.with_thresholds(parameter, thresholds.get(parameter.name, ()))
        return self._with(parameters=tuple(parameters))

    def with_fit(self, fit: Fit | None) -> "Space":
        return self._with(fit=fit)

    def _with(self, **changes: object) -> "Space":
        """A copy would take along what was cached from the old fields."""
        return Space.model_validate({name: getattr(self, name) for name in self.model_fields_set} | changes)

    @cached_property
    def sites_by_name(self) -> dict[str, Site]:
        return {site.name: site for site in self.sites}

    def range_to_fit(self, site: str) -> tuple[float, float] | None:
        found = self.fit.of_sites.get(site) if self.fit else None
        return self.stated_ranges.get(site) or ((found.lowest, found.highest) if found else None)

    def encoding_of(self, site: str, format_: str) -> Encoding | None:
        """None unless the site's range is known, and the format can be fitted to it."""
        if (site, format_) not in self._encodings:
            range_, has_room = self.range_to_fit(site), site not in self.stated_ranges
            declared: Wide = "double" if self.sites_by_name[site].declared == DOUBLE else "float"
            fitted = FITTED_FORMATS[format_].fitted_to(*range_, declared, with_room=has_room) if range_ else None
            self._encodings[site, format_] = fitted
        return self._encodings[site, format_]

    @cached_property
    def _encodings(self) -> dict[tuple[str, str], Encoding | None]:
        return {}

    def fitted(self, variant: Variant) -> Variant:
        """The variant with the encodings that it lacks, as far as there are any."""
        found = {site: self.encoding_of(site, variant.formats[site]) for site in variant.unfitted}
        encodings = {site: encoding for site, encoding in found.items() if encoding}
        return variant.model_copy(update={"encodings": variant.encodings | encodings}) if encodings else variant

    def needs_fit(self, sites: Iterable[str]) -> bool:
        """Whether the original has to be run for these sites' ranges."""
        return self.fit is None and any(site not in self.stated_ranges for site in sites)

    @cached_property
    def sites_with_fitted_choices(self) -> list[str]:
        return [site.name for site in self.sites if not FITTED_FORMATS.keys().isdisjoint(site.choices)]

    @cached_property
    def dimensions(self) -> dict[Dimension, tuple[str, ...]]:
        """Each set of sites that gets one format, with its choices."""
        tie_of = {name: tie for tie in self.ties for name in tie}
        return {tie_of.get(site.name, (site.name,)): site.choices for site in self.sites}

    @property
    def size(self) -> int:
        """The number of combinations of the sites' formats."""
        return math.prod(map(len, self.dimensions.values()))

    @property
    def count(self) -> int:
        """The number of variants that an exhaustive search measures."""
        free = (choices for names, choices in self.dimensions.items() if names not in self.restrictions.dimensions)
        parameters = math.prod(len(parameter.choices) + 1 for parameter in self._asked_parameters)
        return math.prod(map(len, free)) * parameters * max(len(self.arithmetics), 1) * len(self.restrictions.permitted)

    @property
    def tuned_originals(self) -> list[Variant]:
        """The original's formats under each other setting that may go with them."""
        others = (self.original.model_copy(update={"parameters": setting}) for setting in self.tuning.settings[1:])
        return list(filter(self.allows, others))

    @cached_property
    def marked_files(self) -> set[str]:
        return {mark.file for site in self.sites for mark in site.marks}

    def is_tied(self, site: Site) -> bool:
        return site.name in self._tied

    @cached_property
    def _tied(self) -> set[str]:
        return {name for tie in self.ties for name in tie}

    def variants(self) -> Iterator[Variant]:
        """Every variant with no private sum. Half arithmetic and transformations count only if an aspect asks."""
        asked = self._asked_parameters
        for choices in product(*((None, *parameter.choices) for parameter in asked)):
            chosen = {
                parameter.name: choice for parameter, choice in zip(asked, choices, strict=True) if choice is not None
            }
            for variant in self._plain_variants():
                yield variant.with_parameters(chosen) if chosen else variant

    def _plain_variants(self) -> Iterator[Variant]:
        for setting, fixed in self.restrictions.permitted:
            choices = [(fixed[names],) if names in fixed else formats for names, formats in self.dimensions.items()]
            for *formats, arithmetic in product(*choices, self.arithmetics or (FLOAT,)):
                yield self.at(formats, arithmetic, setting)

    @cached_property
    def restrictions(self) -> Restrictions:
        return Restrictions(self.tuning, self.sites, self.dimensions)

    def allows(self, variant: Variant) -> bool:
        return self.restrictions.allows(variant)

    def holds(self, variant: Variant) -> bool:
        """Whether a search could have asked for it."""
        if variant.formats.keys() != self.original.formats.keys():
            return False
        if variant.unfitted or any(
            encoding != self.encoding_of(site, variant.formats[site]) for site, encoding in variant.encodings.items()
        ):
            return False
        sums = PRIVATE_SUM.chosen(variant)
        for name, choice in variant.parameters.items():
            if name not in sums and name not in variant.setting and not self._offers(name, choice):
                return False
        if variant.formats == self.original.formats and variant.arithmetic == FLOAT and not sums:
            return self.allows(variant)
        for names, choices in self.dimensions.items():
            formats = {variant.formats[name] for name in names}
            if len(formats) > 1 or not formats.issubset((*choices, *self.sites_by_name[names[0]].also_tried)):
                return False
        sum_choices = {sum_.name: sum_.choices for sum_ in self.sums}
        return (
            self.required.items() <= variant.parameters.items()
            and variant.arithmetic in (self.arithmetics or (FLOAT, HALF))
            and all(format_ in sum_choices.get(name, ()) for name, format_ in sums.items())
            and self.allows(variant)
        )

    def _offers(self, name: str, choice: Choice) -> bool:
        parameter = self.parameters_by_name.get(name)
        return parameter is not None and type_of(name).offers(parameter, choice)

    def at(self, formats: Iterable[str], arithmetic: str = FLOAT, setting: Setting | None = None) -> Variant:
        """The variant with these formats for the dimensions."""
        chosen = {name: format_ for names, format_ in zip(self.dimensions, formats, strict=True) for name in names}
        parameters = {**(setting or {}), **self.required}
        return self.fitted(
            Variant(formats=self.original.formats | chosen, arithmetic=arithmetic, parameters=parameters)
        )

    @cached_property
    def original(self) -> Variant:
        return Variant(formats={site.name: site.declared for site in self.sites})

    @property
    def needs_double(self) -> bool:
        """A device without it takes literals for floats."""
        return any(site.declared == DOUBLE and not site.literals for site in self.sites)

    @property
    def all_double(self) -> Variant:
        return self.original.with_formats({site.name: DOUBLE for site in self.sites if not site.pinned})

    def variant(self, settings: Iterable[str], arithmetic: str = FLOAT) -> Variant:
        """The original, changed by words such as SITE=FORMAT, CONSTANT=VALUE and PARAMETER=CHOICE."""
        reader = SettingsReader(self.sites, self.sums, self.parameters, self.tuning)
        for setting in settings:
            reader.read(setting)
        return self.fitted(reader.variant(arithmetic))

    def settings_of(self, variant: Variant) -> list[str]:
        """The `--set` words that give this variant, but for its arithmetic."""
        changed = {name: new for name, new in variant.formats.items() if new != self.original.formats[name]}
        return [f"{name}={value}" for name, value in (*changed.items(), *variant.parameters.items())]
