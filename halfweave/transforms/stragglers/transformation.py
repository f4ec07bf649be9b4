"""Stragglers: stop the work-items that stay longest in a loop, or make a work-group take a branch together."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from halfweave.core.variants import Variant
from halfweave.transforms.parameters import Offer, TunableParameter, function_of
from halfweave.transforms.transformation import Transformation

from .parameters import CUT, HERD

if TYPE_CHECKING:
    from halfweave.transforms.kernels import ParsedKernels
    from halfweave.transforms.weaving import Weaving
    from halfweave.transforms.woven_variant import WovenVariant


class Stragglers(Transformation):
    name = "stragglers"
    title = "cuts and herding"
    parameter_types = (HERD, CUT)

    def parameters(self, kernels: "ParsedKernels", offers: Mapping[str, Offer]) -> list[TunableParameter]:
        from .controls import Controls

        controls = kernels.analysis(Controls)
        return [controls.parameter(name) for name in controls.named]

    def apply(self, weaving: "Weaving") -> None:
        from .controls import Controls
        from .edits import cut_loops, herd_branches

        cuts, herds = weaving.kernels.analysis(Controls).chosen(weaving.variant, weaving.program)
        weaving.wraps += cut_loops(cuts, weaving.settings.seed, weaving.prelude)
        weaving.wraps += herd_branches(herds, weaving.prelude)

    def host_changes(self, variant: Variant, woven: "WovenVariant") -> list[str]:
        kernels = dict.fromkeys(map(function_of, HERD.chosen(variant)))
        return [
            f"Launch {kernel} with the campaign's local size: each work-group votes on the branch."
            for kernel in kernels
        ]
