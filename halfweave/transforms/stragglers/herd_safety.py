"""Find the branches that cannot be herded safely.

Herded work-items run a side that their own values would not, so the side has to be safe for any of them.
"""

from halfweave.source.dependence import POSITION, Dependence
from halfweave.source.dependence.bitsets import EVERY, members
from halfweave.source.dependence.control_flow import Control

from .candidates import BoundsChecks, Candidates, in_words
from .repeats import Repeats


def reasons_against_herding(dependence: Dependence, repeats: Repeats) -> dict[Control, str]:
    controls = (control for of_routine in dependence.controls.values() for control in of_routine)
    branches = Candidates([control for control in controls if control.term.kind == "if"])
    for branch in branches.controls:
        if branch not in dependence.varying:
            branches.decline(branches.bits[branch], "all work-items of a group agree on it already")
    affected = dependence.propagate(branches.bits, lambda _: EVERY)
    branches.check_barriers(dependence, affected)

    bounds_checks = BoundsChecks(dependence, repeats, affected)
    for hazard in dependence.hazards:
        if dependence.varying.isdisjoint(source.node for source in hazard.sources):
            continue  # the majority does just the same, and would without the others
        for source in hazard.sources:
            if not source.is_bounded and affected[source.node] & branches.remaining:
                branches.decline(affected[source.node], f"{in_words(hazard)} depends on it, and is not clamped")
        for _, bits in bounds_checks.of(hazard, branches.remaining):
            branches.decline(bits, f"it may be the bounds check of {in_words(hazard)}")

    _check_votes(dependence, branches)
    return branches.reasons


def _check_votes(dependence: Dependence, branches: Candidates) -> None:
    """A vote has barriers in it, so the whole work-group has to get there."""
    # For each node, the branches that it would still vary without.
    varies_without = dependence.propagate(
        {POSITION: branches.remaining}, lambda edge: ~branches.bits.get(edge.target, 0)
    )
    for branch in branches.remaining_among(EVERY):
        routine, bit = branch.routine, branches.bits[branch]
        if not routine.is_kernel or routine.function.name in routine.program.called:
            memory = f"{routine.program.frontend.local_keyword} memory"
            branches.decline(bit, f"it is in a called function, and a work-group's vote needs the kernel's {memory}")
            continue
        for number in members(dependence.varying_governors(routine, branch.condition.span)):
            governor = dependence.controls[routine][number]
            if varies_without[governor] & bit:
                line = routine.line(governor.term)
                branches.decline(
                    bit, f"the whole work-group has to vote, and line {line} may make some work-items skip it"
                )
                break
