"""The space of a campaign's variants, and how to name one."""

import math
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product

from pydantic import Field

from halfweave.campaign.expressions import Expression
from halfweave.campaign.tuning import MAX_SETTINGS, Tuning
from halfweave.core.errors import InputError, suggest
from halfweave.core.formats import DOUBLE, FLOAT, HALF, format_named, width
from halfweave.core.frozen import Frozen
from halfweave.core.sites import PrivateSum, Site
from halfweave.core.variants import Setting, Variant
from halfweave.transforms.extras import EXACT, REQUIRED, Choice, Extra, Kind, chosen_extras, kind_of


class Space(Frozen):
    sites: tuple[Site, ...]
    ties: tuple[tuple[str, ...], ...] = ()  # sites that change together, and so have the same choices
    arithmetics: tuple[str, ...] = ()  # what an aspect asks for, if it does
    sums: tuple[PrivateSum, ...] = ()
    tuning: Tuning = Field(default_factory=Tuning)
    extras: tuple[Extra, ...] = ()
    asks_for_extras: bool = False  # an aspect has offered them, so an exhaustive search tries them too

    def offered(self, kind: Kind) -> list[Extra]:
        return [extra for extra in self.extras if extra.choices and extra.kind == kind]

    @property
    def _asked_extras(self) -> list[Extra]:
        apart = (*REQUIRED, "exact")
        return [extra for extra in self.extras if extra.choices and self.asks_for_extras and extra.kind not in apart]

    @cached_property
    def required(self) -> dict[str, Choice]:
        """What every variant has, but for the original."""
        return {extra.name: extra.choices[0] for extra in self.extras if extra.choices and extra.kind in REQUIRED}

    def with_thresholds(self, thresholds: Mapping[str, Iterable[int]]) -> "Space":
        """For the cuts that take theirs from the divergence profile."""
        extras = (
            one.with_thresholds(thresholds.get(one.name, ())) if one.waits_for_profile else one for one in self.extras
        )
        return self.model_copy(update={"extras": tuple(extras)})

    @cached_property
    def dimensions(self) -> dict[tuple[str, ...], tuple[str, ...]]:
        """Each set of sites that gets one format, with its choices."""
        tie_of = {name: tie for tie in self.ties for name in tie}
        return {tie_of.get(site.name, (site.name,)): site.choices for site in self.sites}

    @property
    def size(self) -> int:
        return math.prod(map(len, self.dimensions.values()))

    @property
    def count(self) -> int:
        """Of the variants that an exhaustive search measures."""
        free = (choices for names, choices in self.dimensions.items() if names not in self._restricted)
        extras = math.prod(len(extra.choices) + 1 for extra in self._asked_extras)
        return math.prod(map(len, free)) * extras * max(len(self.arithmetics), 1) * len(self._permitted)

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
        """Without private sums, and with half arithmetic and extras only if an aspect asks for them."""
        for chosen in product(*([{}, *({one.name: c} for c in one.choices)] for one in self._asked_extras)):
            extras = {name: choice for one in chosen for name, choice in one.items()}
            yield from (variant.with_parameters(extras) if extras else variant for variant in self._plain_variants())

    def _plain_variants(self) -> Iterator[Variant]:
        for setting, fixed in self._permitted:
            choices = ((fixed[names],) if names in fixed else every for names, every in self.dimensions.items())
            for *formats, arithmetic in product(*choices, self.arithmetics or (FLOAT,)):
                yield self.at(formats, arithmetic, setting)

    def allows(self, variant: Variant) -> bool:
        """Whether its constants are among the choices, and the restrictions let them and its formats go together."""
        tuning, setting = self.tuning, variant.setting
        if any(value not in tuning.choices.get(name, ()) for name, value in setting.items()):
            return False
        return not (tuning.restrictions and tuning.broken(setting, self._widths(variant.formats)))

    def check_restrictions(self) -> None:
        """A search relies on the original's constants, since they are known to work."""
        known = [name for site in self.sites for name in site.names]
        if unknown := sorted(self.tuning.sites.difference(known)):
            raise InputError(f"unknown site '{unknown[0]}'; {suggest(unknown[0], known)}")
        if len(self.tuning.settings) * math.prod(map(len, self._restricted.values())) > MAX_SETTINGS:
            raise InputError(f"the constants and the formats that they name have over {MAX_SETTINGS:,} combinations")
        if broken := self.tuning.broken({}, self._widths(self.original.formats)):
            raise InputError(f"the original breaks '{broken}'; it has to meet them all")
        if not self._permitted:
            raise InputError("no variant of the space meets them")

    @cached_property
    def _asked_for(self) -> dict[str, str]:
        """Sites' own names, by the names that restrictions use."""
        return {name: site.name for site in self.sites for name in site.names if name in self.tuning.sites}

    def _widths(self, formats: Mapping[str, str]) -> dict[str, int]:
        return {name: width(formats[site]) for name, site in self._asked_for.items()}

    @cached_property
    def _restricted(self) -> dict[tuple[str, ...], tuple[str, ...]]:
        asked = set(self._asked_for.values())
        return {names: choices for names, choices in self.dimensions.items() if not asked.isdisjoint(names)}

    @cached_property
    def _permitted(self) -> list[tuple[Setting, dict[tuple[str, ...], str]]]:
        """Each setting with each mix of the restricted dimensions that it may have. The other dimensions are free."""
        mixes = [dict(zip(self._restricted, mix, strict=True)) for mix in product(*self._restricted.values())]
        widths = [self._widths({name: one for names, one in mix.items() for name in names}) for mix in mixes]
        return [
            (setting, mix)
            for setting in self.tuning.settings
            for mix, sizes in zip(mixes, widths, strict=True)
            if not self.tuning.broken(setting, sizes)
        ]

    def holds(self, variant: Variant) -> bool:
        """Whether a search could have asked for it."""
        if variant.formats.keys() != self.original.formats.keys():
            return False
        extras = {extra.name: extra for extra in self.extras}
        if not all(name in extras and extras[name].offers(choice) for name, choice in variant.extras().items()):
            return False
        if variant.formats == self.original.formats and variant.arithmetic == FLOAT and not variant.sums:
            return self.allows(variant)
        offered = {sum_.name: sum_.choices for sum_ in self.sums}
        return (
            all(
                len(formats := {variant.formats[name] for name in names}) == 1 and formats <= set(choices)
                for names, choices in self.dimensions.items()
            )
            and self.required.items() <= variant.parameters.items()
            and variant.arithmetic in (self.arithmetics or (FLOAT, HALF))
            and all(format_ in offered.get(name, ()) for name, format_ in variant.sums.items())
            and self.allows(variant)
        )

    def at(self, formats: Iterable[str], arithmetic: str = FLOAT, setting: Setting | None = None) -> Variant:
        """The variant with these formats for the dimensions."""
        chosen = {name: format_ for names, format_ in zip(self.dimensions, formats, strict=True) for name in names}
        return Variant(
            formats=self.original.formats | chosen,
            arithmetic=arithmetic,
            parameters={**(setting or {}), **self.required},
        )

    @cached_property
    def original(self) -> Variant:
        return Variant(formats={site.name: site.declared for site in self.sites})

    @property
    def all_double(self) -> Variant:
        return self.original.with_formats({site.name: DOUBLE for site in self.sites if not site.pinned})

    def variant(self, settings: Iterable[str], arithmetic: str = FLOAT) -> Variant:
        """The original, changed by SITE=FORMAT, CONSTANT=VALUE or EXTRA=CHOICE. A site or an extra may be a glob."""
        formats: dict[str, str] = {}
        sums: dict[str, str] = {}
        constants: Setting = {}
        extras: dict[str, Choice | None] = {}
        for setting in settings:
            place = f"--set {setting}"
            pattern, equals, format_name = setting.rpartition("=")
            if not equals:
                raise InputError("write SITE=FORMAT, as in '*=half'", place)
            pattern = pattern.strip()
            if pattern in self.tuning.choices and (pattern not in self.original.formats or format_name[:1].isdigit()):
                constants[pattern] = Expression(format_name, place).number(self.tuning.constants)
                continue
            word = format_name.strip().lower()
            kind: Kind | None = "exact" if word == EXACT else kind_of(pattern)
            if kind:
                extras |= chosen_extras(self.extras, kind, pattern, word, place)
                continue
            format_ = format_named(format_name, place)
            # A private sum changes more than a format, so no glob gives one.
            if any(sum_.name == pattern for sum_ in self.sums):
                sums[pattern] = format_
            else:
                formats |= {site.name: site.nearest_to(format_) for site in self._free(pattern, place)}
        parameters = {
            **sums,
            **{name: one for name, one in extras.items() if one is not None},
            **self.tuning.setting(constants),
        }
        return Variant(formats=self.original.formats | formats, arithmetic=arithmetic, parameters=parameters)

    def settings_of(self, variant: Variant) -> list[str]:
        """What `variant` takes to give this one, but for its arithmetic."""
        changed = {name: new for name, new in variant.formats.items() if new != self.original.formats[name]}
        return [f"{name}={value}" for name, value in (*changed.items(), *variant.parameters.items())]

    @cached_property
    def _named(self) -> dict[str, list[Site]]:
        """A variant may be given site by site, and matching each name against all would take long."""
        named: dict[str, list[Site]] = {}
        for site in self.sites:
            for name in set(site.names):
                named.setdefault(name, []).append(site)
        return named

    def _free(self, pattern: str, place: str) -> list[Site]:
        matches = self._named.get(pattern) or [
            site for site in self.sites if any(fnmatchcase(name, pattern) for name in site.names)
        ]
        if not matches:
            names = [name for site in self.sites for name in site.names]
            names += [sum_.name for sum_ in self.sums]
            qualified = [name for name in names if name.partition("@")[0].endswith(f".{pattern}")]
            hint = f"did you mean '{qualified[0]}'?" if qualified else suggest(pattern, names)
            raise InputError(f"unknown site '{pattern}'; {hint}", place)
        if matches[0].pinned and pattern in matches[0].names:
            raise InputError(f"the site '{pattern}' is pinned: {matches[0].pinned}", place)
        return [site for site in matches if not site.pinned]
