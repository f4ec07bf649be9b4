"""Weave a variant: the order in which formats and transformations change each source file."""

from halfweave.core.errors import InputError
from halfweave.core.formats import FITTED_FORMATS
from halfweave.core.garbage import collector_paused
from halfweave.core.variants import Variant
from halfweave.languages.capabilities import Capabilities

from .kernels import ParsedKernels
from .parameters import stored_choices
from .precision.retyping import change_formats
from .registry import TRANSFORMATIONS
from .weaving import WeaveSettings, Weaving
from .woven_variant import WovenVariant


@collector_paused()
def weave(
    kernels: ParsedKernels, variant: Variant, capabilities: Capabilities, settings: WeaveSettings
) -> WovenVariant:
    _check_pins(kernels, variant)
    _check_fitted(kernels, variant)
    formats = kernels.sites.by_declaration(variant.formats)
    transformations = [
        transformation for transformation in TRANSFORMATIONS if stored_choices(variant, *transformation.parameter_types)
    ]

    programs = []
    for program in kernels.sources.programs:
        weaving = Weaving(kernels, program, variant, formats, capabilities, settings)
        for transformation in transformations:
            transformation.prepare(weaving)
        change_formats(weaving)
        for transformation in transformations:
            transformation.apply(weaving)
        for transformation in transformations:
            transformation.finish(weaving)
        programs.append(weaving.result())
    return WovenVariant(tuple(programs))


def _check_pins(kernels: ParsedKernels, variant: Variant) -> None:
    """A site that is free in the campaign as it was written may be pinned under other tuned constants."""
    for site in kernels.sites.sites:
        if site.pinned and variant.formats.get(site.name, site.declared) != site.declared:
            raise InputError(f"with these constants, the site '{site.name}' is pinned: {site.pinned}", site.place)


def _check_fitted(kernels: ParsedKernels, variant: Variant) -> None:
    for site in kernels.sites.sites:
        format_ = variant.formats.get(site.name, site.declared)
        if format_ not in FITTED_FORMATS:
            continue
        if reason := site.why_not(format_):
            raise InputError(f"the site '{site.name}' cannot be {format_}: {reason}", site.place)
        if site.name not in variant.encodings:
            cause = f"{format_} has no range for the site '{site.name}' that it can hold; state one under [ranges]"
            raise InputError(cause, site.place)
