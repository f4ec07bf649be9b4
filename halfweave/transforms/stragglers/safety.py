"""What rules out cutting a loop or herding a branch. Either may change values, and neither may make them undefined."""

from functools import cached_property

from halfweave.source.dependence import Dependence
from halfweave.source.dependence.control_flow import Control
from halfweave.source.tree import Declined

from .cut_safety import reasons_against_cuts
from .herd_safety import reasons_against_herding
from .repeats import Repeats


class Safety:
    """Its checks raise `Declined`. All loops are analysed together when the first is checked, and so are branches."""

    def __init__(self, dependence: Dependence) -> None:
        self._dependence = dependence
        self._repeats = Repeats(dependence)

    def check_cut(self, loop: Control) -> None:
        self._check_visible(loop)
        if reason := self._against_cuts.get(loop):
            raise Declined(reason, loop.term)

    def check_herd(self, branch: Control, *, has_groups: bool) -> None:
        self._check_visible(branch)
        if reason := self._against_herding.get(branch):
            raise Declined(reason, branch.term)
        if not has_groups:
            raise Declined("its launch has no `local`, so the driver would pick the work-groups that vote", branch.term)

    def check_vote_after_cut(self, loop: Control, branch: Control) -> None:
        """A cut by chance takes some work-items of a group away, and not the others."""
        dependence = self._dependence
        if not dependence.reach([loop]).isdisjoint(dependence.governors(branch.routine, branch.condition)):
            cause = f"a random cut would make some work-items skip the vote in line {branch.routine.line(branch.term)}"
            raise Declined(cause, loop.term)

    @cached_property
    def _against_cuts(self) -> dict[Control, str]:
        return reasons_against_cuts(self._dependence, self._repeats)

    @cached_property
    def _against_herding(self) -> dict[Control, str]:
        return reasons_against_herding(self._dependence, self._repeats)

    def _check_visible(self, control: Control) -> None:
        """Nothing is known to be safe where the analysis cannot see all of the code."""
        if doubts := control.routine.program.doubts:
            raise Declined(doubts[0], control.term)
        routine = self._dependence.first_opaque
        if routine and routine.opaque:
            cause = f"`{routine.opaque.name}` in {routine.function.name} hides what depends on it"
            raise Declined(cause, control.term)
