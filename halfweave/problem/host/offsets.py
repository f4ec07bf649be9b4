"""Tell a host what holds for its byte offsets into the buffers that a variant resizes."""

from collections import defaultdict

from halfweave.core.formats import width
from halfweave.core.sites import Site
from halfweave.core.variants import Variant
from halfweave.transforms.kernels import ParsedKernels


def offset_changes(kernels: ParsedKernels, variant: Variant) -> list[str]:
    places: dict[Site, dict[str, None]] = defaultdict(dict)
    for program in kernels.sources.programs:
        for offset in program.byte_offsets:
            site = kernels.sites.site_of.get(offset.home)
            if site and width(variant.formats.get(site.name, site.declared)) != width(site.declared):
                places[site][program.text.place(offset.term.span.start)] = None
    return [
        f"Pass byte offsets and strides into {', '.join(site.buffers or [site.name])} as before, in bytes of"
        f" {site.declared}: the kernel rescales them to {variant.formats[site.name]} ({', '.join(rescaled)}). Each"
        f" offset has to be a multiple of {width(site.declared)}. Those that the host uses itself, for a transfer or a"
        f" sub-buffer, count bytes of {variant.formats[site.name]}."
        for site, rescaled in places.items()
        if _is_given_by_host(kernels, site)
    ]


def _is_given_by_host(kernels: ParsedKernels, site: Site) -> bool:
    members = kernels.sites.declarations[site.name]
    return any(index in members for kernel in kernels.sources.kernels.values() for index in kernel.parameters)
