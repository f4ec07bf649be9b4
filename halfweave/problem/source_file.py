"""A source file with no campaign, which can be inspected and woven, and not run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from halfweave.campaign.draft import draft_campaign
from halfweave.campaign.model import SearchSettings
from halfweave.core.errors import InputError
from halfweave.core.folder import Folder
from halfweave.core.garbage import collector_paused
from halfweave.core.layouts import KernelName, Parameter
from halfweave.core.variants import Variant
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.registry import language_of
from halfweave.source.options import Options
from halfweave.source.parse import DeviceMacros, parse_sources
from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.weave import weave
from halfweave.transforms.weaving import WeaveSettings
from halfweave.transforms.woven_variant import WovenVariant, original_signatures

from .offers import search_space
from .space import Space
from .summary import Summary


class SourceFile:
    @collector_paused()
    def __init__(
        self,
        folder: Folder,
        file: str,
        options: Sequence[str],
        device: DeviceMacros | None,
        launched: Sequence[KernelName] | None = None,
        symbols: Sequence[str] | None = None,
    ) -> None:
        language = language_of(file)
        parsed_options = Options.parse(options, frontend=language.frontend)
        self.sources = parse_sources(
            folder, {file: parsed_options}, device, frontend=language.frontend, launched=launched, symbols=symbols
        )
        self.kernels = ParsedKernels(language, self.sources, None)
        self._folder = folder
        self._search = SearchSettings()

    @cached_property
    def space(self) -> Space:
        space, _ = search_space(self.kernels, self._search, self._folder, aspect=None)
        return space

    def weave(self, variant: Variant, capabilities: Capabilities) -> WovenVariant:
        settings = WeaveSettings(self.space.parameters_by_name, self._search.seed, keeps_interface=False)
        return weave(self.kernels, variant, capabilities, settings)

    @collector_paused()
    def summary(self) -> Summary:
        name = self.sources.programs[0].name
        unreadable = self.sources.programs[0].device_code.unreadable
        warnings = tuple(f"the kernel {kernel} is left out: {error}" for kernel, error in unreadable.items())
        return Summary(name=name, space=self.space, sources=(name,), kernel_files=self.sources.files, warnings=warnings)


@collector_paused()
def signatures(kernels: ParsedKernels) -> dict[str, tuple[Parameter, ...]]:
    """Each kernel's parameters. A buffer that it never writes counts as const, and so as no output."""
    by_kernel = original_signatures(kernels.sources)
    dependence = kernels.dependence
    for (_, name), routine in dependence.routines.items():
        if routine.is_kernel and not routine.program.doubts:
            parameters = list(by_kernel[name])
            for position, parameter in enumerate(parameters):
                if parameter.kind == "buffer" and parameter.is_argument and dependence.only_reads(routine, position):
                    parameters[position] = replace(parameter, const=True)
            by_kernel[name] = tuple(parameters)
    return by_kernel


def draft(kernels: ParsedKernels, name: str, source: str, options: Sequence[str]) -> str:
    """A first campaign file for the first source, for its author to fill in."""
    program = kernels.sources.programs[0]
    if not program.kernels:
        raise InputError(f"there is no {kernels.language.kernel_keyword} function in this file", program.name)
    dimensions = {
        kernel: max(program.dimensions.get(function.name, 1) for function in program.reached_from([kernel]))
        for kernel in program.kernels
    }
    return draft_campaign(
        name, source, options, signatures(kernels), dimensions, program.entry_points, has_loops=bool(program.loops)
    )
