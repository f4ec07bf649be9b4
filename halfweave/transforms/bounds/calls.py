"""Which functions the checked kernels run, and which of their loops a work-item may give up on."""

from collections import defaultdict
from collections.abc import Collection

from halfweave.core.graphs import reachable
from halfweave.source.dependence.effects import Effects, FunctionEffects
from halfweave.source.tree import Term

from .source import WovenSource


class CallGraph:
    def __init__(self, source: WovenSource, kernels: Collection[str]) -> None:
        self._frontend = source.frontend
        self.effects = FunctionEffects(source.frontend)
        definitions = [function for function in source.tree.functions if function.is_definition]
        callees = {function: self.effects.of(function).callees for function in definitions}
        self.launched = {function for function in definitions if function.name in kernels}
        self.called = {callee for function in reachable(self.launched, callees) for callee in callees[function]}
        callers = defaultdict(list)
        for function in definitions:
            for callee in callees[function]:
                callers[callee].append(function)
        with_barriers = (function for function in definitions if self._has_barrier(self.effects.of(function)))
        self._collective = reachable(with_barriers, callers)

    def is_collective(self, loop: Term) -> bool:
        """Whether it may have a barrier, so that no work-item may leave it alone."""
        effects = Effects([loop])
        return self._has_barrier(effects) or not self._collective.isdisjoint(effects.callees)

    def _has_barrier(self, effects: Effects) -> bool:
        is_collective = (self._frontend.builtin(call.name).is_collective for call in effects.calls)
        return effects.has_assembly or any(is_collective)
