"""What every transformation starts from: the parsed sources, their sites, and how a campaign launches them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar, cast

from halfweave.campaign.offsets import integer_arguments, stated_buffers
from halfweave.campaign.plan import Plan
from halfweave.languages.language import Language
from halfweave.source.dependence import Dependence
from halfweave.source.sites import OffsetFacts, find_sites
from halfweave.source.sites.fitting import with_fitted_formats
from halfweave.source.sources import Sources

Analysis = TypeVar("Analysis")
OnOtherInputs = Callable[[], Iterable[tuple[str, "ParsedKernels"]]]  # by the inputs' name; parses only when called


class ParsedKernels:
    def __init__(
        self,
        language: Language,
        sources: Sources,
        plan: Plan | None,
        on_other_inputs: OnOtherInputs = tuple,
        unusable_formats: Mapping[str, str] | None = None,
    ) -> None:
        """A bare source file has no plan. All of its kernels then count as launched."""
        self.language = language
        self.sources = sources
        self.plan = plan
        self.on_other_inputs = on_other_inputs
        self.launched: Collection[str] = plan.kernels if plan else sources.kernels.keys()
        if plan is None:
            self.sites = find_sites(sources, {}, None, ())
        else:
            bindings, copies = _declarations_of_buffers(plan), _host_copies(sources, plan)
            sites = find_sites(sources, bindings, plan.kernels, copies, _offset_facts(sources, plan))
            self.sites = with_fitted_formats(
                sites, sources, _stored_declarations(sources, plan), unusable_formats or {}
            )
        self._analyses: dict[Callable[[ParsedKernels], Any], Any] = {}

    @cached_property
    def dependence(self) -> Dependence:
        """The one analysis of dependence that all transformations share."""
        buffers_of = defaultdict(list)
        if self.plan is not None:
            for buffer, declarations in _declarations_of_buffers(self.plan).items():
                for declaration in declarations:
                    buffers_of[declaration].append(buffer)
        return Dependence(self.sources, self.launched, buffers_of)

    def analysis(self, analyse: Callable[["ParsedKernels"], Analysis]) -> Analysis:
        """Return `analyse(self)`, which is worked out once for all variants."""
        if analyse not in self._analyses:
            self._analyses[analyse] = analyse(self)
        return cast(Analysis, self._analyses[analyse])


def _declarations_of_buffers(plan: Plan) -> dict[str, list[int]]:
    return {buffer: [parameter.declaration for parameter in bound] for buffer, bound in plan.parameters.items()}


def _stored_declarations(sources: Sources, plan: Plan) -> Iterator[int]:
    """Yield those that hold the numbers of the campaign's buffers."""
    for name, input_ in plan.inputs.items():
        for leaf in () if input_.image else input_.layout.leaves:
            if (index := sources.field_at(plan.parameters[name][0].declaration, leaf.path)) is not None:
                yield index


def _offset_facts(sources: Sources, plan: Plan) -> OffsetFacts:
    has_offsets = any(program.byte_offsets for program in sources.programs)  # a pass can have very many launches
    return OffsetFacts(integer_arguments(plan) if has_offsets else {}, stated_buffers(plan.campaign))


def _host_copies(sources: Sources, plan: Plan) -> Iterator[tuple[int, int, str]]:
    """Yield the declarations that the campaign's `copy` steps copy from and to, field by field."""
    for copy in plan.copies:
        for leaf in plan.inputs[copy.source].layout.leaves:
            source = sources.field_at(plan.parameters[copy.source][0].declaration, leaf.path)
            target = sources.field_at(plan.parameters[copy.target][0].declaration, leaf.path)
            if source is not None and target is not None:
                yield source, target, copy.place
