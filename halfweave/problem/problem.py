"""The problem that a search solves: a campaign bound to its parsed sources, with its space of variants."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from halfweave.campaign.binding import Kernels
from halfweave.campaign.cases import OtherInputs, check_differ, other_inputs
from halfweave.campaign.kernel_names import kernel_names
from halfweave.campaign.load import campaign_of, place_in, read_document, sized_for_device
from halfweave.campaign.offsets import stated_parameters
from halfweave.campaign.plan import make_plan
from halfweave.campaign.tuning import Tuning, moving_buffers, tuning_of
from halfweave.core.errors import InputError, within
from halfweave.core.folder import Folder
from halfweave.core.garbage import collector_paused
from halfweave.core.layouts import FieldPath, KernelName, Parameter, ParameterAt
from halfweave.core.variants import Setting, Variant
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.registry import SOURCE_SUFFIXES, language_of
from halfweave.source.options import Options
from halfweave.source.parse import DeviceMacros, parse_sources
from halfweave.source.sources import Sources
from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.weave import weave
from halfweave.transforms.weaving import WeaveSettings
from halfweave.transforms.woven_variant import WovenVariant, original_signatures

from .fitted_ranges import stated_ranges
from .offers import search_space
from .space import Space
from .symbols import check_launch_variables, check_symbols

_KEPT = 64  # parses and plans, under other constants


class SourceReader:
    """Parses a campaign's sources, once for each set of build options that its constants lead to."""

    def __init__(
        self,
        folder: Folder,
        options: Sequence[str],
        device: DeviceMacros | None,
        unusable_formats: Mapping[str, str] | None = None,
    ) -> None:
        """`options` are the command line's, which come after the campaign's.

        `unusable_formats` are those that the device cannot convert, each with the reason.
        """
        self.unusable_formats = unusable_formats or {}
        self.folder = folder
        self.options = options
        self._device = device
        self.parse = lru_cache(_KEPT)(self._parse)

    def _parse(
        self,
        files: tuple[tuple[str, Options], ...],
        stated: frozenset[ParameterAt],
        launched: tuple[KernelName, ...],
        symbols: frozenset[str],
    ) -> tuple[Sources, Kernels]:
        frontend = language_of(files[0][0]).frontend
        sources = parse_sources(
            self.folder, dict(files), self._device, frontend=frontend, stated=stated, launched=launched, symbols=symbols
        )
        others = [name for program in sources.programs for name in program.device_code.kernels]
        return sources, Kernels(original_signatures(sources), frontend.is_cxx, sources.kernel_names, others)


class Problem:
    """A campaign with its parsed sources, its plan and its space. It weaves any variant, and needs no device."""

    def __init__(
        self,
        reader: SourceReader,
        file: str,
        document: Mapping[str, Any],
        base: "Problem | None" = None,
        checked_shapes: Mapping[str, tuple[int, ...]] | None = None,
    ) -> None:
        """A campaign on other inputs, or with other constants, has the campaign as it was written as its `base`.

        The buffers in `checked_shapes` are the base's, so their data is not read again.
        """
        self.reader = reader
        self.document = document
        self.base = base or self
        campaign = campaign_of(document, file)
        language = language_of(campaign.sources[0].file)
        files = []
        for source in campaign.sources:
            if language_of(source.file) is not language:
                cause = f"{campaign.sources[0].file} and {source.file} are in different languages"
                raise InputError(f"{cause}, and one device runs a campaign", place_in(file, ["source"]))
            words = [*campaign.options, *source.options, *reader.options]
            place = place_in(file, ["source" if source.options else "options"])
            files.append((source.file, Options.parse(words, place, frontend=language.frontend)))
        launched = kernel_names(campaign, file) if language.frontend.is_cxx else ()
        symbols = frozenset(buffer.symbol for buffer in campaign.buffers.values() if buffer.symbol)
        self.sources, kernels = reader.parse(tuple(files), stated_parameters(campaign), launched, symbols)
        check_symbols(campaign, file, self.sources)
        self.plan = make_plan(campaign, file, reader.folder, kernels, checked_shapes or {})
        check_launch_variables(self.plan, self.sources)
        self._check_kernels_are_unique()
        self._check_bytes_are_stated()
        self.kernels = ParsedKernels(
            language, self.sources, self.plan, self._kernels_on_other_inputs, reader.unusable_formats
        )
        self.sites = self.kernels.sites
        self._with_constants = lru_cache(_KEPT)(self._read_with_constants)

    @classmethod
    @collector_paused()
    def read(
        cls,
        folder: Folder,
        file: str,
        options: Sequence[str],
        device: DeviceMacros | None,
        device_items: int = 0,
        unusable_formats: Mapping[str, str] | None = None,
    ) -> "Problem":
        document = read_document(folder, file, is_named_as_kernel=file.lower().endswith(SOURCE_SUFFIXES))
        reader = SourceReader(folder, options, device, unusable_formats)
        return cls(reader, file, sized_for_device(document, file, device_items))

    @property
    def space(self) -> Space:
        return self._space_and_warnings[0]

    @property
    def aspect_warnings(self) -> list[str]:
        return self._space_and_warnings[1]

    @cached_property
    def tuning(self) -> Tuning:
        return tuning_of(self.plan.campaign, self.document, self.plan.file)

    @cached_property
    def cases(self) -> list[tuple[OtherInputs, "Problem"]]:
        """The campaign on each set of inputs that its winners are checked on."""
        cases = []
        for other in other_inputs(self.plan.campaign, self.document, self.plan.file):
            has_same_constants = other.document["constants"] == self.document.get("constants", {})
            checked = {
                name: shape
                for name, shape in self.plan.shapes.items()
                if has_same_constants and other.document["buffers"][name] == self.document["buffers"][name]
            }
            with within(other.place):
                problem = Problem(self.reader, self.plan.file, other.document, self.base, checked)
                check_differ(self.plan.campaign, problem.plan.campaign)
            cases.append((other, problem))
        return cases

    def under(self, setting: Setting) -> "Problem":
        """The campaign with other values for its tuned constants."""
        return self._with_constants(tuple(sorted(setting.items()))) if setting else self

    @collector_paused()
    def weave(self, variant: Variant, capabilities: Capabilities) -> WovenVariant:
        # A variant is the same kernel on any other inputs, so it is the base's seed and formulas that count.
        search = self.base.plan.campaign.search
        settings = WeaveSettings(self.base.space.parameters_by_name, search.seed, search.interface == "keep")
        return weave(self.under(variant.setting).kernels, variant, capabilities, settings)

    def site_at(self, parameter: Parameter, path: FieldPath) -> str | None:
        """The site of an argument's values, or of one of their fields."""
        declaration = self.sources.field_at(parameter.declaration, path)
        if declaration is None or declaration not in self.sites.site_of:
            return None
        return self.sites.site_of[declaration].name

    def _kernels_on_other_inputs(self) -> Iterator[tuple[str, ParsedKernels]]:
        for inputs, case in self.base.cases:
            if inputs.named:  # another seed changes no source and no step
                with suppress(InputError):  # a variant's check on these inputs fails, and says why
                    yield inputs.name, case.under(self.base.tuning.own).kernels

    def _check_kernels_are_unique(self) -> None:
        for kernel in self.plan.kernels:
            files = [program.name for program in self.sources.programs if kernel in program.kernels]
            if len(files) > 1:
                place = place_in(self.plan.file, ["source"])
                raise InputError(f"the kernel '{kernel}' is in both {files[0]} and {files[1]}", place)

    def _check_bytes_are_stated(self) -> None:
        """One buffer's `whole_elements` must not change what another one's shape and data mean."""
        for name, parameters in self.plan.parameters.items():
            declaration = self.sources.declarations[parameters[0].declaration]
            if declaration.as_bytes and not self.plan.campaign.buffers[name].whole_elements:
                cause = (
                    f"'{declaration.name}' also points into a buffer with `whole_elements`, so this one needs that too"
                )
                raise InputError(cause, place_in(self.plan.file, ["buffers", name]))

    @cached_property
    def _space_and_warnings(self) -> tuple[Space, list[str]]:
        campaign = self.plan.campaign
        space, warnings = search_space(self.kernels, campaign.search, self.reader.folder, campaign.aspect)
        stated = stated_ranges(campaign.ranges, space.sites, self.plan.file) if self.base is self else {}
        space = space.model_copy(update={"tuning": self.tuning, "stated_ranges": stated})
        with within(place_in(self.plan.file, ["search", "restrictions"])):
            space.restrictions.check()
        return space, warnings

    def _read_with_constants(self, setting: tuple[tuple[str, int | float], ...]) -> "Problem":
        resized = dict(moving_buffers(self.tuning, self.document))
        checked = {name: shape for name, shape in self.plan.shapes.items() if name not in resized}
        constants = self.document["constants"] | self.tuning.own | dict(setting)
        # What the quality and the search mean does not follow a tuned constant.
        fixed = {key: getattr(self.plan.campaign, key).model_dump(exclude_unset=True) for key in ("quality", "search")}
        document = {**self.document, **fixed, "constants": constants}
        problem = Problem(self.reader, self.plan.file, document, self.base, checked)
        if other_files := sorted(set(problem.sources.files) - set(self.sources.files)):
            raise InputError(
                "it is included only for some values of the tuned constants; include it always", other_files[0]
            )
        return problem
