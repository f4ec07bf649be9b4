"""A campaign's loops and branches by name, and which of them may be cut or herded."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache, cached_property
from itertools import product

from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.source.control_flow import Control
from halfweave.source.dependence import Dependence, Held
from halfweave.source.sites import told_apart
from halfweave.source.sources import Sources
from halfweave.source.terms import Declined
from halfweave.source.tree import Program
from halfweave.transforms.extras import CUT, HERD, Extra, declined_sentence, no_running_out

from .counters import running_out
from .cuts import RUN_OUT, Cut
from .edits import Stragglers
from .safety import Safety


class Controls:
    def __init__(
        self,
        sources: Sources,
        kernels: Collection[str],
        buffers: Mapping[int, Collection[str]],
        ungrouped: Collection[str],
    ) -> None:
        """`ungrouped` are the kernels with a launch that leaves the local size to the driver."""
        self._sources, self._kernels, self._buffers, self._ungrouped = sources, kernels, buffers, ungrouped
        self.extra = cache(self._extra)

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence(self._sources, self._kernels, self._buffers)

    @cached_property
    def named(self) -> dict[str, Control]:
        if not any(program.loops or program.ifs for program in self._sources.programs):
            return {}
        namesakes = defaultdict(list)
        for routine, controls in self.dependence.controls.items():
            for control in controls:
                if control.is_loop or control.term.kind == "if":
                    namesakes[f"{routine.function.name}.{CUT if control.is_loop else HERD}"].append(control)
        return {
            unique: control
            for name, controls in namesakes.items()
            for unique, control in zip(
                told_apart(name, [one.routine.line(one.term) for one in controls], always=True), controls, strict=True
            )
        }

    @property
    def may_diverge(self) -> bool:
        """In more than a check of a work-item's position."""
        return any(
            self.dependence.diverges(control) and (control.is_loop or self._looks_at_data(control))
            for control in self.named.values()
        )

    def stragglers(self, variant: Variant, program: Program, seed: int) -> Stragglers:
        """The variant may have other constants than those under which its choices were offered."""
        cuts, herds = {}, []
        for name, choice in variant.extras("cut", "herd").items():
            if (control := self.named.get(name)) is None or control.routine.program is not program:
                continue
            if (extra := self.extra(name)).declined:
                raise InputError(declined_sentence(extra))
            if control.is_loop:
                cuts[control] = cut = Cut.of(choice)
                if cut.ending == RUN_OUT and not extra.can_run_out:
                    raise InputError(no_running_out(extra), extra.place)
            else:
                herds.append(control)
        try:
            for loop, branch in product((loop for loop, cut in cuts.items() if cut.probability < 1), herds):
                self._safety.check_vote_after_cut(loop, branch)
        except Declined as declined:
            raise InputError(str(declined), program.text.place(declined.offset)) from None
        return Stragglers(cuts, herds, seed)

    def _looks_at_data(self, control: Control) -> bool:
        sources = self.dependence.sources(control.routine, control.condition)
        return any(one.is_floating or one.node in self._data for one in sources)

    @cached_property
    def _data(self) -> set[object]:
        buffers = [node for node in self.dependence.edges if isinstance(node, Held) and isinstance(node.by, str)]
        return {*self.dependence.reach(buffers, lambda edge: edge.kind != "control")}

    @cached_property
    def _safety(self) -> Safety:
        return Safety(self.dependence)

    def _extra(self, name: str) -> Extra:
        control = self.named[name]
        place = control.routine.program.text.place(control.term.span.start)
        try:
            if control.is_loop:
                self._safety.check_cut(control)
            else:
                self._safety.check_herd(control, has_groups=control.routine.function.name not in self._ungrouped)
        except Declined as declined:
            return Extra(name=name, place=place, declined=str(declined))
        return Extra(name=name, place=place, can_run_out=control.is_loop and running_out(control, "") is not None)
