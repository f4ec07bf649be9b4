"""Vectors: merge neighbouring work-items of a kernel into the lanes of one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from halfweave.core.errors import InputError
from halfweave.languages.capabilities import Capabilities
from halfweave.transforms.parameters import Offer, TunableParameter, function_of
from halfweave.transforms.transformation import Transformation

from .parameters import VECTOR_WIDTH

if TYPE_CHECKING:
    from halfweave.transforms.kernels import ParsedKernels
    from halfweave.transforms.weaving import Weaving


class Vectors(Transformation):
    name = "vectors"
    title = "vectors"
    parameter_types = (VECTOR_WIDTH,)

    def parameters(self, kernels: "ParsedKernels", offers: Mapping[str, Offer]) -> list[TunableParameter]:
        """Try the narrowest width on each kernel of a campaign. A bare file's kernels are tried only when woven."""
        from .merging import Merge, Merger

        parameters = []
        for program in kernels.sources.programs:
            prelude = kernels.language.prelude(Capabilities(), program.text.expanded)
            merger = Merger(program, prelude, [program.text.whole])
            for kernel, function in program.kernels.items():
                if kernel not in kernels.launched:
                    continue
                name = VECTOR_WIDTH.name_for(kernel)
                try:
                    if kernels.plan and kernel in kernels.plan.shared:
                        merger.vector_body(kernel, Merge(2, kernels.plan.shared[kernel]))
                except InputError as error:
                    parameters.append(TunableParameter(name=name, place=error.place or "", declined=error.cause))
                else:
                    parameters.append(TunableParameter(name=name, place=program.text.place(function.body.start)))
        return parameters

    def finish(self, weaving: "Weaving") -> None:
        from .merging import Merge, Merger

        plan = weaving.kernels.plan
        shared = plan.shared if plan else {}
        widths = {function_of(name): width for name, width in VECTOR_WIDTH.chosen(weaving.variant).items()}
        merges = {
            kernel: Merge(widths[kernel], shared.get(kernel, ()))
            for kernel in weaving.program.kernels
            if kernel in widths
        }
        if merges:
            around_bodies, inside_bodies = Merger(weaving.program, weaving.prelude, weaving.text()).edits(merges)
            weaving.around_bodies += around_bodies
            weaving.inside_bodies += inside_bodies
            weaving.widths |= {kernel: merge.width for kernel, merge in merges.items()}


def merged_size(items: int, width: int, group: int) -> int:
    """Return the global size in dimension 0 of a kernel whose work-items are merged: whole groups, rounded up."""
    items_per_group = width * group
    return (items + items_per_group - 1) // items_per_group * group
