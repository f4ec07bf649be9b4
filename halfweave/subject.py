"""What is tuned: a campaign or a bare kernel, parsed, with its sites and its space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from .aspects import STOCK
from .aspects.choices import search_space
from .campaign.draft import draft_campaign
from .campaign.load import load_campaign, place_in
from .campaign.model import Search
from .campaign.plan import Plan, make_plan
from .errors import InputError
from .folder import Folder
from .formats import FLOAT, widest_first, width
from .layout import Layout, Parameter
from .results import Outline
from .space import PrivateSum, Space, Variant
from .weave.interface import interface_of
from .weave.opencl import Dialect
from .weave.options import Options
from .weave.parse import DeviceMacros, parse_sources
from .weave.sites import find_sites
from .weave.sources import Sources
from .weave.variant import Woven, weave


@dataclass(frozen=True)
class WovenVariant:
    programs: tuple[Woven, ...]

    @property
    def emulated(self) -> bool:
        return any(woven.emulated for woven in self.programs)

    @cached_property
    def kernels(self) -> dict[str, tuple[Parameter, ...]]:
        return {name: parameters for woven in self.programs for name, parameters in interface_of(woven).items()}

    @cached_property
    def standalone(self) -> dict[str, bytes]:
        return {woven.program.name: woven.standalone() for woven in self.programs}

    @property
    def drop_in(self) -> dict[str, bytes]:
        return {woven.program.name: woven.source() for woven in self.programs}

    def buffer_layouts(self, plan: Plan) -> dict[str, Layout]:
        by_declaration = {one.declaration: one.layout for parameters in self.kernels.values() for one in parameters}
        return {
            name: input_.layout if input_.image else by_declaration[plan.parameters[name][0].declaration]
            for name, input_ in plan.inputs.items()
        }


class Subject:
    def __init__(self, folder: Folder, sources: Sources, plan: Plan | None = None) -> None:
        self.sources = sources
        self.plan = plan
        self._search = plan.campaign.search if plan else Search()
        self._launched = plan.kernels if plan else None
        parameters = plan.parameters if plan else {}
        bindings = {name: [parameter.declaration for parameter in bound] for name, bound in parameters.items()}
        self.sites = find_sites(sources, bindings, self._launched)
        self._sums = self.sites.private_sums(sources, self._launched)
        fixed = self._interface_sites() if self._search.interface == "keep" else set()
        aspect = plan.campaign.aspect if plan else None
        space, self._warnings = search_space(sources, self.sites, self._search.formats, fixed, folder, aspect)
        self.space = space.model_copy(update={"sums": self._offered_sums(space, fixed, aspect)})

    @classmethod
    def of_kernel(cls, folder: Folder, file: str, options: Sequence[str], device: DeviceMacros | None) -> "Subject":
        return cls(folder, parse_sources(folder, [file], Options.parse(options), device))

    @classmethod
    def of_campaign(cls, folder: Folder, file: str, options: Sequence[str], device: DeviceMacros | None) -> "Subject":
        campaign = load_campaign(folder, file)
        parsed = Options.parse([*campaign.options, *options], place_in(file, ["options"]))
        sources = parse_sources(folder, list(dict.fromkeys(campaign.source)), parsed, device)
        kernels = WovenVariant(tuple(weave(program, {}) for program in sources.programs)).kernels
        plan = make_plan(campaign, file, folder, kernels)
        for kernel in plan.kernels:
            if len(homes := [program.name for program in sources.programs if kernel in program.kernels]) > 1:
                raise InputError(
                    f"the kernel '{kernel}' is in both {homes[0]} and {homes[1]}", place_in(file, ["source"])
                )
        return cls(folder, sources, plan)

    def weave(self, variant: Variant, dialect: Dialect) -> WovenVariant:
        formats = self.sites.by_declaration(variant.formats)
        sums = [(*self._sums[name], format_) for name, format_ in variant.parameters.items()]
        return WovenVariant(
            tuple(
                weave(
                    *(program, formats, variant.arithmetic, dialect),
                    keep_interface=self._search.interface == "keep",
                    private_sums={sum_: format_ for number, sum_, format_ in sums if number == program.number},
                )
                for program in self.sources.programs
            )
        )

    def outline(self) -> Outline:
        names = tuple(program.name for program in self.sources.programs)
        if self.plan is None:
            return Outline(name=names[0], space=self.space, sources=names, kernel_files=self.sources.files)
        campaign = self.plan.campaign
        warnings = [*self.plan.warnings, *self._warnings]
        if campaign.quality.goal.budget is None:
            warnings.append(f"{place_in(self.plan.file, ['quality'])}: with no `budget`, any finite error is accepted")
        for key in campaign.quality.idle_settings:
            warnings.append(f"{place_in(self.plan.file, ['quality'])}: `{key}` has no effect on this metric")
        return Outline(
            name=campaign.name,
            space=self.space,
            sources=names,
            kernel_files=self.sources.files,
            data_files=tuple(dict.fromkeys(filter(None, (input_.buffer.file for input_ in self.plan.inputs.values())))),
            aspect=None if campaign.aspect in STOCK else campaign.aspect,
            quality=campaign.quality,
            search=campaign.search,
            warnings=tuple(warnings),
        )

    def draft(self, name: str, source: str, options: Sequence[str]) -> str:
        program = self.sources.programs[0]
        if not program.kernels:
            raise InputError("there is no __kernel function in this file", program.name)
        dimensions = {
            kernel: max(program.dimensions.get(function.name, 1) for function in program.reached_from([kernel]))
            for kernel in program.kernels
        }
        kernels = self.weave(self.space.original, Dialect()).kernels
        return draft_campaign(name, source, options, kernels, dimensions, has_loops=bool(program.loops))

    def _interface_sites(self) -> set[str]:
        """The sites whose format a host program has to know."""
        visible: set[int] = set()
        for name in self._launched or ():
            for index in self.sources.kernels[name].parameters:
                type_ = self.sources.declarations[index].type
                visible |= self.sources.fields_of(type_) | ({index} if type_.depth else set())
        return {site.name for index in visible if (site := self.sites.site_of.get(index))}

    def _offered_sums(self, space: Space, fixed: set[str], aspect: str | None) -> tuple[PrivateSum, ...]:
        choices_of: Mapping[str, tuple[str, ...]] = {site.name: site.choices for site in space.sites}
        sums = []
        for name, (number, sum_) in self._sums.items():
            site = self.sites.site_of[sum_.home]
            offered = choices_of[site.name]
            if site.name in fixed and not aspect:
                offered = tuple(format_ for format_ in self._search.formats if width(format_) <= width(site.declared))
            # What an aspect leaves alone stays as it is. And a sum narrower than float gains nothing.
            untouched = aspect is not None and offered == (site.declared,)
            wide = {format_ for format_ in (site.declared, *offered) if width(format_) >= width(FLOAT)}
            choices = () if untouched else widest_first(wide)
            place = self.sources.programs[number].text.place(sum_.opening.start)
            sums.append(PrivateSum(name=name, site=site.name, choices=choices, place=place))
        return tuple(sums)
