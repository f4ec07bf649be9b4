"""Work out the space: the choices of each site and parameter, from the campaign's settings and its aspect."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from halfweave.campaign.model import SearchSettings
from halfweave.core.errors import InputError, suggest
from halfweave.core.folder import Folder
from halfweave.core.formats import FLOAT, widest_first, width
from halfweave.core.graphs import connected
from halfweave.core.sites import PrivateSum, Site
from halfweave.core.variants import Choice
from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.parameters import Offer, Tried, TunableParameter
from halfweave.transforms.registry import TRANSFORMATIONS, type_of
from halfweave.transforms.sums.edits import named_sums

from .aspects import KEEP, MAX_ASPECT_BYTES, STOCK
from .space import Space

if TYPE_CHECKING:
    from .aspects.actions import Offers

_TRIED_BY_DEFAULT = ("fixed16", "scaled_half")


def search_space(
    kernels: ParsedKernels, search: SearchSettings, folder: Folder, aspect: str | None
) -> tuple[Space, list[str]]:
    """The space without its tuned constants, and warnings about what the aspect asks in vain."""
    if aspect is None:
        return _SpaceBuilder(kernels, search).by_default(), []
    offers = _run_aspect(kernels, folder, aspect)
    builder = _SpaceBuilder(kernels, search)
    space = builder.from_aspect(offers)
    warnings = [*offers.warnings, *(f"{aspect}: {warning}" for warning in builder.warnings)]
    return space, list(dict.fromkeys(warnings))


def _run_aspect(kernels: ParsedKernels, folder: Folder, aspect: str) -> "Offers":
    # Lark is slow to load, and most campaigns have no aspect.
    from .aspects.interpreter import run_aspect, stock_aspects
    from .aspects.syntax import parse_aspects

    if aspect in STOCK:
        aspects = {aspect: stock_aspects()[aspect]}
    elif not Path(aspect).suffix and not folder.path(aspect).exists():
        raise InputError(f"this is neither a file nor a stock aspect; {suggest(aspect, STOCK)}", aspect)
    else:
        aspects = parse_aspects(folder.read_text(aspect, MAX_ASPECT_BYTES), aspect)
    return run_aspect(aspects, aspect, kernels)


class _SpaceBuilder:
    def __init__(self, kernels: ParsedKernels, search: SearchSettings) -> None:
        self.warnings: list[str] = []
        self._kernels = kernels
        self._search = search
        self._sites = kernels.sites
        # These keep their type whatever an aspect says.
        self._fixed = self._interface_sites() if search.interface == "keep" else set()

    def by_default(self) -> Space:
        sites = tuple(self._with_defaults(site) for site in self._sites.sites)
        parameters = []
        for parameter in self._parameters({}):
            type_ = type_of(parameter.name)
            parameters.append(self._offered(parameter, () if type_.needs_aspect else type_.choices))
        return Space(sites=sites, parameters=tuple(parameters), sums=self._sums(sites, has_aspect=False))

    def from_aspect(self, offers: "Offers") -> Space:
        offered = self._offered_sites(offers.choices)
        ties = self._tie(offered, offers)
        sites = tuple(offered.get(site.name, site) for site in self._sites.sites)
        parameters = tuple(
            self._offered(parameter, offers.parameters.get(parameter.name, Offer(())).choices)
            for parameter in self._parameters(offers.parameters)
        )
        return Space(
            sites=sites,
            ties=ties,
            arithmetics=widest_first(offers.arithmetics),
            parameters=parameters,
            asks_for_parameters=any(
                parameter.choices and type_of(parameter.name).tried is not Tried.ON_DISAGREEMENT
                for parameter in parameters
            ),
            sums=self._sums(sites, has_aspect=True),
        )

    def _interface_sites(self) -> set[str]:
        """The sites whose format a host program has to know."""
        sources = self._kernels.sources
        visible: set[int] = set()
        for kernel in self._kernels.launched:
            variables = [index for program in sources.programs for index in program.set_by_launch.get(kernel, ())]
            for index in (*sources.kernels[kernel].parameters, *variables):
                type_ = sources.declarations[index].type
                visible |= sources.fields_of(type_)
                if type_.depth or index in variables:
                    visible.add(index)
        return set(self._names_of_sites(visible))

    def _names_of_sites(self, declarations: Iterable[int]) -> list[str]:
        return [self._sites.site_of[index].name for index in declarations if index in self._sites.site_of]

    def _default_formats(self, site: Site) -> set[str]:
        return {site.declared, *self._campaign_formats(site)}

    def _with_defaults(self, site: Site) -> Site:
        site = self._with_choices(site, self._default_formats(site))
        if "formats" in self._search.model_fields_set or len(site.choices) == 1:
            return site
        also_tried = tuple(format_ for format_ in _TRIED_BY_DEFAULT if not site.why_not(format_))
        return site.model_copy(update={"also_tried": also_tried})

    def _campaign_formats(self, site: Site) -> list[str]:
        return [format_ for format_ in self._search.formats if width(format_) <= width(site.declared)]

    def _with_choices(self, site: Site, formats: Collection[str]) -> Site:
        if site.pinned or site.name in self._fixed:
            return site
        possible = {site.nearest_to(format_) for format_ in formats if not site.why_not(format_)}
        return site.model_copy(update={"choices": widest_first(possible or {site.declared})})

    def _offered_sites(self, formats_of: Mapping[int, tuple[str, ...]]) -> dict[str, Site]:
        offered = {}
        for declaration, formats in formats_of.items():
            site = self._sites.site_of.get(declaration)
            if site is None:
                continue
            if formats == KEEP:
                offered[site.name] = site
                continue
            offered[site.name] = self._with_choices(site, formats) if formats else self._with_defaults(site)
            for format_ in filter(site.why_not, () if site.pinned else formats):
                self.warnings.append(f"the site '{site.name}' is not tried in {format_}: {site.why_not(format_)}")
            if formats not in ((), (site.declared,)) and (site.pinned or site.name in self._fixed):
                why = site.pinned or 'the campaign has interface = "keep"'
                self.warnings.append(f"the site '{site.name}' stays {site.declared}: {why}")
        return offered

    def _tie(self, offered: dict[str, Site], offers: "Offers") -> tuple[tuple[str, ...], ...]:
        """Leave tied sites the formats that they have in common, and give each group of them."""
        free = {
            site.name: site
            for site in self._sites.sites
            if not (site.pinned or site.name in self._fixed or site.literals)
        }
        position = {name: number for number, name in enumerate(free)}
        joins = [[name for name in self._names_of_sites(tie) if name in free] for tie in offers.ties.values()]
        ties = []
        for group in connected(dict.fromkeys(name for join in joins for name in join), joins):
            names = tuple(sorted(group, key=position.__getitem__))
            given = {name: set(offered[name].choices) for name in names if name in offered}
            common = set.intersection(*(given.values() or [self._default_formats(free[name]) for name in names]))
            common = {format_ for format_ in common if not any(free[name].why_not(format_) for name in names)}
            if not common:
                raise InputError(f"the tied sites {', '.join(names)} have no format in common", offers.file)
            if any(formats != common for formats in given.values()):
                strictest = min(given, key=lambda name: len(given[name]))
                left = ", ".join(widest_first(common))
                self.warnings.append(
                    f"'{strictest}' is tied to {len(names) - 1} more sites, which leaves all only {left}"
                )
            offered |= {name: self._with_choices(free[name], common) for name in names}
            if len(names) > 1:
                ties.append(names)
        return tuple(ties)

    def _parameters(self, offers: Mapping[str, Offer]) -> list[TunableParameter]:
        return [
            parameter
            for transformation in TRANSFORMATIONS
            if self._kernels.language.name in transformation.languages
            for parameter in transformation.parameters(self._kernels, offers)
        ]

    def _offered(self, parameter: TunableParameter, choices: tuple[Choice, ...]) -> TunableParameter:
        """The parameter with these choices, or else as it is, with a warning that says why."""
        if not choices:
            return parameter
        type_ = type_of(parameter.name)
        language = self._kernels.language
        wanted, choices = choices, tuple(choice for choice in choices if type_.exists_in(choice, language))
        if not choices:
            self.warnings.append(f"{parameter.name} is not tried: {language.frontend.name} has no '{wanted[0]}'")
        elif parameter.declined:
            self.warnings.append(type_.why_declined(parameter))
        elif type_.campaign_key and not getattr(self._search, type_.campaign_key):
            self.warnings.append(f"{parameter.name} is not tried: the campaign has {type_.campaign_key} = false")
        elif type_.changes_host and self._search.interface == "keep":
            self.warnings.append(
                f'{parameter.name} is not tried: it needs a change in the host, and the campaign has interface = "keep"'
            )
        else:
            return parameter.model_copy(update={"choices": choices})
        return parameter

    def _sums(self, sites: Iterable[Site], *, has_aspect: bool) -> tuple[PrivateSum, ...]:
        choices_of = {site.name: site.choices for site in sites}
        sums = []
        for name, (program, sum_) in self._kernels.analysis(named_sums).items():
            site = self._sites.site_of[sum_.home]
            formats: Collection[str] = choices_of[site.name]
            if has_aspect and formats == (site.declared,):
                choices: tuple[str, ...] = ()  # what an aspect leaves alone stays as it is
            else:
                if site.name in self._fixed:
                    formats = self._campaign_formats(site)
                # A sum narrower than float gains nothing.
                choices = widest_first(
                    [format_ for format_ in (site.declared, *formats) if width(format_) >= width(FLOAT)]
                )
            place = program.text.place(sum_.opening.start)
            sums.append(PrivateSum(name=name, site=site.name, choices=choices, place=place))
        return tuple(sums)
