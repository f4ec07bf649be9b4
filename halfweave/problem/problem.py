"""What is tuned: a campaign or a bare kernel, parsed, with its sites and its space."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from math import prod
from typing import Any

from halfweave.campaign.cases import OtherInputs, check_differ, other_inputs
from halfweave.campaign.draft import draft_campaign
from halfweave.campaign.load import campaign_of, place_in, read_document
from halfweave.campaign.model import SearchSettings
from halfweave.campaign.plan import Plan, make_plan
from halfweave.campaign.tuning import Tuning, moving_buffers, tuning_of
from halfweave.core.errors import InputError, within
from halfweave.core.folder import Folder
from halfweave.core.formats import FLOAT, widest_first, width
from halfweave.core.garbage import collector_paused
from halfweave.core.layouts import FieldPath, Layout, Parameter
from halfweave.core.sites import PrivateSum
from halfweave.core.variants import Setting, Variant
from halfweave.languages.capabilities import Capabilities
from halfweave.source.flows import dataflow_of
from halfweave.source.options import Options
from halfweave.source.parse import DeviceMacros, parse_sources
from halfweave.source.sites import find_sites
from halfweave.source.sources import Sources
from halfweave.transforms.checksums.formulas import Product
from halfweave.transforms.checksums.guards import Guard
from halfweave.transforms.extras import kernel_of
from halfweave.transforms.interface import interface_of
from halfweave.transforms.weaving import Woven, weave

from .aspects import STOCK
from .aspects.choices import search_space
from .extras import Extras
from .fingerprint import Fingerprints
from .space import Space
from .summary import Case, Summary

_KEPT = 64  # parses and plans, under other constants


@dataclass(frozen=True)
class WovenVariant:
    programs: tuple[Woven, ...]
    guards: Mapping[str, Guard] = field(default_factory=dict)  # by the kernel that each protects
    faults: Mapping[str, tuple[Product, float]] = field(default_factory=dict)  # by kernel, with the rate
    is_instrumented: bool = False

    @property
    def emulated(self) -> bool:
        return any(woven.emulated for woven in self.programs)

    @cached_property
    def kernels(self) -> dict[str, tuple[Parameter, ...]]:
        return {name: parameters for woven in self.programs for name, parameters in interface_of(woven).items()}

    @property
    def widths(self) -> dict[str, int]:
        return {name: width for woven in self.programs for name, width in woven.widths.items()}

    @cached_property
    def standalone(self) -> dict[str, bytes]:
        return {woven.program.name: woven.standalone() for woven in self.programs} | self.added

    @property
    def added(self) -> dict[str, bytes]:
        """The programs that the original does not have."""
        return {guard.file: guard.text for guard in self.guards.values()}

    @cached_property
    def drop_in(self) -> dict[str, bytes]:
        return {woven.program.name: woven.source() for woven in self.programs}

    def buffer_layouts(self, plan: Plan) -> dict[str, Layout]:
        by_declaration = {one.declaration: one.layout for parameters in self.kernels.values() for one in parameters}
        return {
            name: input_.layout if input_.image else by_declaration[plan.parameters[name][0].declaration]
            for name, input_ in plan.inputs.items()
        }


class _Reader:
    """Makes subjects of a campaign and of its changed copies, and parses once for each set of options."""

    def __init__(self, folder: Folder, file: str, options: Sequence[str], device: DeviceMacros | None) -> None:
        self.folder = folder
        self.file = file
        self.options = options
        self.first: Subject | None = None  # a variant is the same kernel on any other inputs, so this one has the say
        self._device = device
        self._parsed = lru_cache(_KEPT)(self._parse)

    def subject(self, document: Mapping[str, Any], checked: Mapping[str, tuple[int, ...]]) -> "Subject":
        campaign = campaign_of(document, self.file)
        options = Options.parse([*campaign.options, *self.options], place_in(self.file, ["options"]))
        sources, kernels = self._parsed(tuple(dict.fromkeys(campaign.source)), options)
        plan = make_plan(campaign, self.file, self.folder, kernels, checked)
        for kernel in plan.kernels:
            if len(homes := [program.name for program in sources.programs if kernel in program.kernels]) > 1:
                raise InputError(
                    f"the kernel '{kernel}' is in both {homes[0]} and {homes[1]}", place_in(self.file, ["source"])
                )
        return Subject(self, sources, plan, document)

    def _parse(self, names: tuple[str, ...], options: Options) -> tuple[Sources, dict[str, tuple[Parameter, ...]]]:
        sources = parse_sources(self.folder, names, options, self._device)
        return sources, WovenVariant(tuple(weave(program, {}) for program in sources.programs)).kernels


class Subject:
    def __init__(
        self, reader: _Reader, sources: Sources, plan: Plan | None = None, document: Mapping[str, Any] | None = None
    ) -> None:
        self.sources = sources
        self.plan = plan
        self._reader = reader
        self._first = reader.first = reader.first or self
        self._document = document or {}
        self._search = plan.campaign.search if plan else SearchSettings()
        self._launched = plan.kernels if plan else None
        parameters = plan.parameters if plan else {}
        bindings = {name: [parameter.declaration for parameter in bound] for name, bound in parameters.items()}
        self.sites = find_sites(sources, bindings, self._launched, self._host_copies(plan) if plan else ())
        self._sums = self.sites.private_sums(sources, self._launched)
        self.extras = Extras(sources, plan)
        self._under = lru_cache(_KEPT)(self._with_constants)

    @classmethod
    @collector_paused()
    def of_kernel(cls, folder: Folder, file: str, options: Sequence[str], device: DeviceMacros | None) -> "Subject":
        return cls(
            _Reader(folder, file, options, device), parse_sources(folder, [file], Options.parse(options), device)
        )

    @classmethod
    @collector_paused()
    def of_campaign(cls, folder: Folder, file: str, options: Sequence[str], device: DeviceMacros | None) -> "Subject":
        return _Reader(folder, file, options, device).subject(read_document(folder, file), {})

    @property
    def space(self) -> Space:
        return self._offers[0]

    @cached_property
    def signatures(self) -> dict[str, tuple[Parameter, ...]]:
        """A buffer that a kernel never writes counts as const, so that it is not taken for an output."""
        signatures, dependence = (
            dict(self.weave(self.space.original, Capabilities()).kernels),
            self.extras.controls.dependence,
        )
        for (_, name), routine in dependence.routines.items():
            if routine.is_kernel and not routine.program.doubts:
                signatures[name] = tuple(
                    replace(one, const=True) if one.kind == "buffer" and dependence.only_reads(routine, at) else one
                    for at, one in enumerate(signatures[name])
                )
        return signatures

    @cached_property
    def cases(self) -> list[tuple[OtherInputs, "Subject"]]:
        """The campaign on each set of inputs that its winners are checked on."""
        assert self.plan is not None
        cases = []
        for other in other_inputs(self.plan.campaign, self._document, self.plan.file):
            same = other.document["constants"] == self._document.get("constants", {})
            buffers = other.document["buffers"]
            checked = {
                name: shape
                for name, shape in self.plan.shapes.items()
                if same and buffers[name] == self._document["buffers"][name]
            }
            with within(other.place):
                subject = self._reader.subject(other.document, checked)
                assert subject.plan is not None
                check_differ(self.plan.campaign, subject.plan.campaign)
            cases.append((other, subject))
        return cases

    def under(self, setting: Setting) -> "Subject":
        """The campaign with other values for its tuned constants."""
        return self._under(tuple(sorted(setting.items()))) if setting else self

    @collector_paused()
    def weave(self, variant: Variant, capabilities: Capabilities) -> WovenVariant:
        subject = self.under(variant.setting)
        for site in subject.sites.sites:
            if site.pinned and variant.formats.get(site.name, site.declared) != site.declared:
                raise InputError(f"with these constants, the site '{site.name}' is pinned: {site.pinned}", site.place)
        formats = subject.sites.by_declaration(variant.formats)
        sums = [(*subject._sums[name], format_) for name, format_ in variant.sums.items() if name in subject._sums]
        extras, seed = subject.extras, self._first._search.seed
        programs = tuple(
            weave(
                *(program, formats, variant.arithmetic, capabilities),
                keep_interface=self._search.interface == "keep",
                private_sums={sum_: format_ for number, sum_, format_ in sums if number == program.number},
                cheaper=extras.cheaper(variant, program),
                merges=extras.merges(variant, program),
                flags=extras.flags(variant),
                stragglers=extras.controls.stragglers(variant, program, seed),
                pinned=subject.sites.pinned_expressions(program),
            )
            for program in subject.sources.programs
        )
        guards, faults = {}, {}
        for name, choice in variant.extras("protect", "faults").items():
            formula = next(str(extra.formula) for extra in self._first.space.extras if extra.name == name)
            own = {sum_: format_ for _, sum_, format_ in sums}
            guard = extras.products.guard(kernel_of(name), formula, formats, own, variant.arithmetic, capabilities)
            if guard.file in subject.sources.files:
                raise InputError("the checksums' program has this name too; rename the file", guard.file)
            if isinstance(choice, str):
                guards[guard.kernel] = guard
            else:
                faults[guard.kernel] = guard.product, choice
        return WovenVariant(programs, guards, faults)

    def site_at(self, parameter: Parameter, path: FieldPath) -> str | None:
        """The site of an argument's values, or of one of their fields."""
        declaration = self.sources.field_at(parameter.declaration, path)
        return site.name if declaration is not None and (site := self.sites.site_of.get(declaration)) else None

    @collector_paused()
    def summary(self, device: object = None) -> Summary:
        """Given what tells a device apart, as JSON, it also has what a search needs."""
        names = tuple(program.name for program in self.sources.programs)
        if self.plan is None:
            return Summary(name=names[0], space=self.space, sources=names, kernel_files=self.sources.files)
        campaign = self.plan.campaign
        warnings = [*self.plan.warnings, *self._offers[1]]
        with_local = {entry.owner for entry in self.sources.declarations if entry.array and entry.space == "local"}
        for launch in (one for one in self.plan.launches if one.local is None and one.kernel in with_local):
            cause = f"'{launch.kernel}' has a __local array, and with no `local` the driver picks the work-group size"
            warnings.append(f"{launch.place}: {cause}")
        if campaign.quality.goal.budget is None:
            warnings.append(f"{place_in(self.plan.file, ['quality'])}: with no `budget`, no variant is recommended")
        if (goal := campaign.quality.goal).is_floor and goal.budget is not None and goal.budget < 1:
            warnings.append(
                f"{place_in(self.plan.file, ['quality', 'budget'])}: for psnr it is a floor in dB, such as 40,"
                f" so {goal.budget:g} accepts almost any error"
            )
        for key in campaign.quality.idle_settings:
            warnings.append(f"{place_in(self.plan.file, ['quality'])}: `{key}` has no effect on this metric")
        prints = None if device is None else Fingerprints(self._reader.folder, [device, self._reader.options])
        subjects = [self, *(subject for _, subject in self.cases)]
        for expected in (input_ for one in subjects if one.plan for input_ in one.plan.expected.values()):
            expected.check()
        summary = Summary(
            name=campaign.name,
            space=self.space,
            sources=names,
            kernel_files=tuple(dict.fromkeys(file for one in subjects for file in one.sources.files)),
            data_files=tuple(dict.fromkeys(file for one in subjects if one.plan for file in one.plan.data_files)),
            buffer_bytes=max(one.plan.buffer_bytes for one in subjects if one.plan),
            aspect=None if campaign.aspect in STOCK else campaign.aspect,
            quality=campaign.quality,
            search=campaign.search,
            cases=tuple(
                Case(name=other.name, named=other.named, fingerprint=one._fingerprint(prints))
                for other, one in self.cases
            ),
            warnings=tuple(warnings),
        )
        if prints is None:
            return summary
        site_of = {index: site.name for index, site in self.sites.site_of.items()}
        dataflow = dataflow_of(self.sources, self.plan.kernels, site_of, self._stored(self.plan), self.extras.calls)
        return summary.model_copy(update={"fingerprint": self._fingerprint(prints), "dataflow": dataflow})

    def draft(self, name: str, source: str, options: Sequence[str]) -> str:
        program = self.sources.programs[0]
        if not program.kernels:
            raise InputError("there is no __kernel function in this file", program.name)
        dimensions = {
            kernel: max(program.dimensions.get(function.name, 1) for function in program.reached_from([kernel]))
            for kernel in program.kernels
        }
        return draft_campaign(name, source, options, self.signatures, dimensions, has_loops=bool(program.loops))

    def _host_copies(self, plan: Plan) -> Iterator[tuple[int, int, str]]:
        """The declarations that the campaign's `copy` steps copy from and to, field by field."""
        for copy in plan.copies:
            ends = [plan.parameters[name][0].declaration for name in (copy.source, copy.target)]
            for leaf in plan.inputs[copy.source].layout.leaves:
                source, target = (self.sources.field_at(end, leaf.path) for end in ends)
                if source is not None and target is not None:
                    yield source, target, copy.place

    def _fingerprint(self, prints: Fingerprints | None) -> str:
        assert self.plan is not None
        files = [*self.sources.files, *self.plan.data_files]
        return prints.of(self.plan.campaign, self._document, files) if prints else ""

    def _stored(self, plan: Plan) -> dict[str, int]:
        stored: Counter[str] = Counter()
        for name, input_ in plan.inputs.items():
            for leaf in input_.layout.leaves:
                if site := self.site_at(plan.parameters[name][0], leaf.path):
                    stored[site] += plan.count(name) * prod(leaf.shape)
        return dict(stored)

    @cached_property
    def _tuning(self) -> Tuning:
        return tuning_of(self.plan.campaign, self._document, self.plan.file) if self.plan else Tuning()

    def _with_constants(self, setting: tuple[tuple[str, int | float], ...]) -> "Subject":
        assert self.plan is not None
        moving = dict(moving_buffers(self._tuning, self._document))
        checked = {name: shape for name, shape in self.plan.shapes.items() if name not in moving}
        constants = self._document["constants"] | self._tuning.own | dict(setting)
        # What the quality and the search mean does not follow a tuned constant.
        fixed = {key: getattr(self.plan.campaign, key).model_dump(exclude_unset=True) for key in ("quality", "search")}
        subject = self._reader.subject({**self._document, **fixed, "constants": constants}, checked)
        if others := sorted(set(subject.sources.files) - set(self.sources.files)):
            raise InputError("only other values of the tuned constants include it; include it always", others[0])
        return subject

    @cached_property
    def _offers(self) -> tuple[Space, list[str]]:
        fixed = self._interface_sites() if self._search.interface == "keep" else set()
        aspect = self.plan.campaign.aspect if self.plan else None
        folder = self._reader.folder
        space, warnings = search_space(self.sources, self.sites, self.extras, self._search, fixed, folder, aspect)
        space = space.model_copy(update={"sums": self._offered_sums(space, fixed, aspect), "tuning": self._tuning})
        with within(place_in(self._reader.file, ["search", "restrictions"])):
            space.check_restrictions()
        return space, warnings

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
