"""A campaign's loops and branches by name, and which of them may be cut or herded."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cache, cached_property
from itertools import product

from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.source.dependence import Held
from halfweave.source.dependence.control_flow import Control
from halfweave.source.program import Program
from halfweave.source.sites import told_apart
from halfweave.source.tree import Declined
from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.parameters import TunableParameter, stored_choices

from .counters import running_out
from .cuts import RUN_OUT, Cut
from .parameters import CUT, HERD
from .safety import Safety


class Controls:
    def __init__(self, kernels: ParsedKernels) -> None:
        self._kernels = kernels
        launches = kernels.plan.launches if kernels.plan else ()
        self._without_local_size = {launch.kernel for launch in launches if launch.local is None}
        self.parameter = cache(self._parameter)

    @cached_property
    def named(self) -> dict[str, Control]:
        """The loops and the `if` statements, by the names of their parameters."""
        if not any(program.loops or program.ifs for program in self._kernels.sources.programs):
            return {}
        namesakes = defaultdict(list)
        for routine, controls in self._kernels.dependence.controls.items():
            for control in controls:
                if control.is_loop:
                    namesakes[CUT.name_for(routine.function.name)].append(control)
                elif control.term.kind == "if":
                    namesakes[HERD.name_for(routine.function.name)].append(control)
        named: dict[str, Control] = {}
        for name, controls in namesakes.items():
            lines = [control.routine.line(control.term) for control in controls]
            named |= dict(zip(told_apart(name, lines, always=True), controls, strict=True))
        return named

    @property
    def may_diverge(self) -> bool:
        """Whether work-items can part ways in more than a check of their position."""
        return any(
            self._kernels.dependence.diverges(control) and (control.is_loop or self._looks_at_data(control))
            for control in self.named.values()
        )

    def chosen(self, variant: Variant, program: Program) -> tuple[dict[Control, Cut], list[Control]]:
        """Return the loops that a variant cuts in a program, and the branches that it herds.

        They are checked again, since the variant may have other constants than those under which they were offered.
        """
        cuts, herds = {}, []
        for name, choice in stored_choices(variant, CUT, HERD).items():
            control = self.named.get(name)
            if control is None or control.routine.program is not program:
                continue
            parameter = self.parameter(name)
            if parameter.declined:
                type_ = CUT if control.is_loop else HERD
                raise InputError(type_.why_declined(parameter))
            if control.is_loop:
                cuts[control] = CUT.parse(choice)
                if cuts[control].ending == RUN_OUT:
                    CUT.check_can_run_out(parameter, parameter.place)
            else:
                herds.append(control)
        cut_by_chance = [loop for loop, cut in cuts.items() if cut.probability < 1]
        try:
            for loop, branch in product(cut_by_chance, herds):
                self._safety.check_vote_after_cut(loop, branch)
        except Declined as declined:
            raise InputError(str(declined), program.text.place(declined.offset)) from None
        return cuts, herds

    def _looks_at_data(self, control: Control) -> bool:
        sources = self._kernels.dependence.sources(control.routine, control.condition)
        return any(source.is_floating or source.node in self._data for source in sources)

    @cached_property
    def _data(self) -> set[Hashable]:
        """All that depends on what a buffer holds."""
        dependence = self._kernels.dependence
        buffers = [node for node in dependence.edges if isinstance(node, Held) and isinstance(node.by, str)]
        return set(dependence.reach(buffers, lambda edge: edge.kind != "control"))

    @cached_property
    def _safety(self) -> Safety:
        return Safety(self._kernels.dependence)

    def _parameter(self, name: str) -> TunableParameter:
        control = self.named[name]
        place = control.routine.program.text.place(control.term.span.start)
        if control.routine.function.shares_text:
            return TunableParameter(name=name, place=place, declined="its template has several instantiations")
        try:
            if control.is_loop:
                self._safety.check_cut(control)
            else:
                has_groups = control.routine.function.name not in self._without_local_size
                self._safety.check_herd(control, has_groups=has_groups)
        except Declined as declined:
            return TunableParameter(name=name, place=place, declined=str(declined))
        can_run_out = control.is_loop and running_out(control, "") is not None
        return TunableParameter(name=name, place=place, can_run_out=can_run_out)
