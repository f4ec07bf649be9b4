"""Vectors: merge neighbouring work-items of a kernel into the lanes of one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.languages.capabilities import Capabilities
from halfweave.transforms.parameters import Offer, TunableParameter, function_of
from halfweave.transforms.transformation import Transformation

from .parameters import VECTOR_WIDTH

if TYPE_CHECKING:
    from halfweave.source.program import Program
    from halfweave.transforms.kernels import ParsedKernels
    from halfweave.transforms.weaving import Weaving
    from halfweave.transforms.woven_variant import WovenVariant

    from .merging import Merger


class Vectors(Transformation):
    name = "vectors"
    title = "vectors"
    parameter_types = (VECTOR_WIDTH,)

    def parameters(self, kernels: "ParsedKernels", offers: Mapping[str, Offer]) -> list[TunableParameter]:
        """Try the narrowest width on each kernel of a campaign. A bare file's kernels are tried only when woven."""
        parameters = []
        for program in kernels.sources.programs:
            merger = _trial_merger(kernels, program)
            for kernel, function in program.kernels.items():
                if kernel not in kernels.launched:
                    continue
                name = VECTOR_WIDTH.name_for(kernel)
                try:
                    if kernels.plan:
                        merger.vector_body(kernel, 2)
                    if any(assumed.kernel == kernel for assumed in merger.assumed_sizes):
                        _try_on_other_inputs(kernels, kernel)
                except InputError as error:
                    parameters.append(TunableParameter(name=name, place=error.place or "", declined=error.cause))
                else:
                    parameters.append(TunableParameter(name=name, place=program.text.place(function.body.start)))
        return parameters

    def finish(self, weaving: "Weaving") -> None:
        from .merging import Merger

        chosen = {function_of(name): width for name, width in VECTOR_WIDTH.chosen(weaving.variant).items()}
        widths = {kernel: chosen[kernel] for kernel in weaving.program.kernels if kernel in chosen}
        if widths:
            merger = Merger(weaving.program, weaving.prelude, weaving.text(), weaving.kernels.plan)
            around_bodies, inside_bodies = merger.edits(widths)
            weaving.around_bodies += around_bodies
            weaving.inside_bodies += inside_bodies
            weaving.widths |= widths
            weaving.for_runner += merger.assumed_sizes

    def host_changes(self, variant: Variant, woven: "WovenVariant") -> list[str]:
        from .merging import AssumedSize

        size_of = (
            "blockDim.x of {}" if woven.programs[0].program.frontend.is_cxx else "the local size of {} in dimension 0"
        )
        return [
            f"Keep {size_of.format(kernel)} equal to {size}: the vectorised kernel assumes that."
            for kernel, size, _, _ in woven.for_runner(AssumedSize)
        ]


def _trial_merger(kernels: "ParsedKernels", program: "Program") -> "Merger":
    from .merging import Merger

    prelude = kernels.language.prelude(Capabilities(), program.text.expanded)
    return Merger(program, prelude, [program.text.whole], kernels.plan)


def _try_on_other_inputs(kernels: "ParsedKernels", kernel: str) -> None:
    """A variant has to hold on all inputs, and others may have another local size, or another stand-in for it."""
    for name, other in kernels.on_other_inputs():
        for program in other.sources.programs:
            try:
                if kernel in program.kernels:
                    _trial_merger(other, program).vector_body(kernel, 2)
            except InputError as error:
                raise InputError(f"on the inputs '{name}', {error.cause}", error.place) from None


def merged_size(items: int, width: int, group: int) -> int:
    """Return the global size in dimension 0 of a kernel whose work-items are merged: whole groups, rounded up."""
    items_per_group = width * group
    return (items + items_per_group - 1) // items_per_group * group
