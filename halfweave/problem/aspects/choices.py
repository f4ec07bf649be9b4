"""The search space: each site's choices, by the campaign's settings and its aspect."""

from collections.abc import Collection
from pathlib import Path

from halfweave.campaign.model import SearchSettings
from halfweave.core.errors import InputError, suggest
from halfweave.core.folder import Folder
from halfweave.core.formats import widest_first, width
from halfweave.core.graphs import connected
from halfweave.core.sites import Site
from halfweave.problem.extras import Extras
from halfweave.problem.space import Space
from halfweave.source.sites import Sites
from halfweave.source.sources import Sources
from halfweave.transforms.extras import CHOICES, UNASKED, Choice, Extra, declined_sentence

from . import MAX_ASPECT_BYTES, STOCK


def search_space(
    sources: Sources,
    sites: Sites,
    extras: Extras,
    search: SearchSettings,
    fixed: Collection[str],
    folder: Folder,
    aspect: str | None,
) -> tuple[Space, list[str]]:
    """The space, and warnings. The sites in `fixed` keep their type whatever the aspect says."""

    def defaults(site: Site) -> set[str]:
        return {site.declared, *(format_ for format_ in search.formats if width(format_) <= width(site.declared))}

    def with_choices(site: Site, choices: Collection[str]) -> Site:
        free = not site.pinned and site.name not in fixed
        return site.model_copy(update={"choices": widest_first(set(map(site.nearest_to, choices)))}) if free else site

    if aspect is None:
        every = tuple(
            _offered(extra, CHOICES[extra.kind], search)[0] if extra.kind in UNASKED else extra
            for extra in (*extras.listed(), *extras.of_products({}))
        )
        return Space(sites=tuple(with_choices(site, defaults(site)) for site in sites.sites), extras=every), []

    # Lark is slow to load, and most campaigns have no aspect.
    from .interpreter import KEEP, run_aspect, stock_aspects
    from .join_points import join_points
    from .syntax import parse_aspects

    if aspect in STOCK:
        aspects = {aspect: stock_aspects()[aspect]}
    elif not Path(aspect).suffix and not folder.path(aspect).exists():
        raise InputError(f"this is neither a file nor a stock aspect; {suggest(aspect, STOCK)}", aspect)
    else:
        aspects = parse_aspects(folder.read_text(aspect, MAX_ASPECT_BYTES), aspect)
    offers = run_aspect(aspects, aspect, join_points(sources, sites, extras), extras)

    warnings = list(offers.warnings)
    offered: dict[str, Site] = {}
    for index, choices in offers.choices.items():
        if site := sites.site_of.get(index):
            offered[site.name] = site if choices == KEEP else with_choices(site, choices or defaults(site))
            if choices not in (KEEP, (), (site.declared,)) and (site.pinned or site.name in fixed):
                why = site.pinned or 'the campaign has interface = "keep"'
                warnings.append(f"{aspect}: the site '{site.name}' stays {site.declared}: {why}")

    free = {site.name: site for site in sites.sites if not (site.pinned or site.name in fixed or site.literals)}
    joins = [
        [site.name for index in tie if (site := sites.site_of.get(index)) and site.name in free]
        for tie in offers.ties.values()
    ]
    ties = []
    position = {name: at for at, name in enumerate(free)}
    for group in connected(dict.fromkeys(name for join in joins for name in join), joins):
        names = tuple(sorted(group, key=position.__getitem__))
        given = [set(offered[name].choices) for name in names if name in offered]
        common = set.intersection(*(given or [defaults(free[name]) for name in names]))
        if not common:
            raise InputError(f"the tied sites {', '.join(names)} have no format in common", aspect)
        if any(choices != common for choices in given):
            strictest = min((name for name in names if name in offered), key=lambda name: len(offered[name].choices))
            left = ", ".join(widest_first(common))
            warnings.append(
                f"{aspect}: '{strictest}' is tied to {len(names) - 1} more sites, which leaves all only {left}"
            )
        offered |= {name: with_choices(free[name], common) for name in names}
        ties += [names] * (len(names) > 1)

    chosen = tuple(offered.get(site.name, site) for site in sites.sites)
    asked = [
        _offered(extra, offers.extras.get(extra.name, ()), search)
        for extra in (*extras.listed(), *extras.of_products(offers.formulas))
    ]
    warnings += [f"{aspect}: {why}" for _, why in asked if why]
    space = Space(
        sites=chosen,
        ties=tuple(ties),
        arithmetics=widest_first(set(offers.arithmetics)),
        extras=tuple(extra for extra, _ in asked),
        asks_for_extras=any(extra.choices and extra.kind != "exact" for extra, _ in asked),
    )
    return space, list(dict.fromkeys(warnings))


def _offered(extra: Extra, choices: tuple[Choice, ...], search: SearchSettings) -> tuple[Extra, str | None]:
    """With these choices, or else with the reason why it does not get them."""
    key = "vectorize" if extra.kind == "vector" else "cheap_math"
    if not choices:
        return extra, None
    if extra.declined:
        return extra, declined_sentence(extra)
    if extra.kind in UNASKED and not getattr(search, key):
        return extra, f"{extra.name} is not tried: the campaign has {key} = false"
    if search.interface == "keep" and extra.kind not in ("call", "cut", "herd"):
        return (
            extra,
            f'{extra.name} is not tried: it needs a change in the host, and the campaign has interface = "keep"',
        )
    return extra.model_copy(update={"choices": choices}), None
