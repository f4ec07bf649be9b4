"""The runner as its parent sees it: it measures variants, and finds out which one has ended the child."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from halfweave.core.errors import MachineError, RunError
from halfweave.core.variants import Variant
from halfweave.measure.disagreement import Disagreement
from halfweave.measure.divergence import Divergence
from halfweave.measure.timing import Interval
from halfweave.problem.host.export import Export
from halfweave.problem.summary import Setup, Summary
from halfweave.results.measurement import Evaluation, Measurement, Ranges
from halfweave.results.requests import Checked, Compared, Outcome, Timed
from halfweave.transforms.stragglers.parameters import CUT

from .causes import with_causes
from .channel import BOUNDS_CHECK, WIDE_REFERENCE
from .process import ChildLost, OutOfTime
from .supervisor import Supervisor

if TYPE_CHECKING:
    from .confinement import Confinement

_SHARE_FOR_COUNTING, _BUILD_SECONDS = 0.15, 3  # of the ceiling, and on top of that
_SHARE_FOR_CAUSES, _MOST_FOR_CAUSES = 0.2, 20  # of the ceiling, and seconds


class Runner(Supervisor):
    def __init__(self, confinement: "Confinement | None" = None) -> None:
        super().__init__(confinement)
        self._summary: Summary  # once it is prepared
        # By the set of inputs: how the default reference has ended a child, and where a bounds check has.
        self._lost_references: dict[int | None, str] = {}
        self._lost_bounds_checks: set[int | None] = set()

    def prepare(self, setup: Setup) -> Setup:
        """Make the inputs, run the reference and study the original, all of which may add warnings."""
        warnings = []
        try:
            self.profile(complete=False)
        except MachineError as error:
            warnings.append(f"there is no roofline, and no estimate of energy: {error}")
        self._summary = summary = setup.summary
        self._prepare(math.inf)
        findings, search = self._findings(), summary.search
        warnings += findings["warnings"]
        disagreement = findings["disagreement"] and self._with_causes(Disagreement(**findings["disagreement"]), None)
        seconds = min(_SHARE_FOR_COUNTING * search.ceiling, 3 * search.timeout) + _BUILD_SECONDS

        def instrumented(command: str, lacking: str) -> Any:
            try:
                self._get_ready()
                return self._child.ask(command, seconds=seconds, left=seconds)
            except (ChildLost, OutOfTime, RunError) as error:
                warnings.append(f"{lacking}: {str(error) or 'that took too long'}")

        instrumented("count", "there is no roofline, and no estimate of energy, since operations were not counted")
        divergence = tuple(
            Divergence(**one) for one in instrumented("divergence", "there is no divergence profile") or ()
        )
        space = summary.space.with_thresholds({one.name: one.thresholds for one in divergence})
        if (asked := summary.space.offered(CUT)) and not space.offered(CUT):
            places = ", ".join(one.place for one in asked)
            warnings.append(f"no loop is cut: the divergence profile shows no stragglers at {places}")
        found: dict[str, Any] = {"divergence": divergence, "space": space}
        found |= {"disagreement": disagreement, "huge_elements": findings["huge_elements"]}
        summary = summary.model_copy(update={"warnings": (*summary.warnings, *warnings), **found})
        return Setup(summary=summary, device=self.device or setup.device)

    def _prepare(self, seconds: float) -> None:
        give_up = self.clock() + seconds
        self._revive()
        arguments: dict[str, Any] = {
            "scratch": str(self._child.scratch),
            "bandwidth": self.device.profile.bandwidth() if self.device and self.device.profile else None,
            "lost_reference": self._lost_references.get(None),
        }
        try:
            self._child.ask("prepare", seconds=seconds, **arguments)
        except ChildLost as lost:
            if not (self._forgiven(lost, "prepare") or self._has_another_way(lost, None)):
                raise RunError(str(lost), self._file) from None
            self._prepare(give_up - self.clock())
        self._killed_in.discard("prepare")
        self._prepared = True

    def _findings(self) -> dict[str, Any]:
        try:
            self._get_ready()
            return dict(self._child.ask("findings"))
        except ChildLost as lost:
            if not self._forgiven(lost, "findings"):
                raise RunError(str(lost), self._file) from None
            return self._findings()

    def _has_another_way(self, lost: ChildLost, case: int | None) -> bool:
        """The next child lets the original take the reference's place, or gives the original's check more time."""
        is_reference = self._summary.quality.has_default_reference and WIDE_REFERENCE in lost.doing
        if is_reference and case not in self._lost_references:
            self._lost_references[case] = str(lost).replace(WIDE_REFERENCE, "it")
            return True
        if BOUNDS_CHECK in lost.doing and lost.variant is None and case not in self._lost_bounds_checks:
            self._lost_bounds_checks.add(case)
            return True
        return False

    def _with_causes(self, disagreement: Disagreement, case: int | None, give_up: float = math.inf) -> Disagreement:
        summary = self._summary
        if disagreement.is_race or not (self.device and self.device.double):
            return disagreement
        seconds = min(_SHARE_FOR_CAUSES * summary.search.ceiling, _MOST_FOR_CAUSES) + _BUILD_SECONDS
        give_up = min(give_up, self.clock() + seconds)

        def holds(variant: Variant) -> bool | None:
            told = self._about(Checked(variants=(variant,), case=case), give_up) if self.clock() < give_up else []
            results = (Evaluation(**figures) for _, figures in told)
            return next((summary.quality.is_met_by(each.error, each.share_of_change) for each in results), None)

        return with_causes(disagreement, summary.space, holds)

    def measure(self, request: Timed, seconds: float = math.inf, save: Path | None = None) -> list[Outcome]:
        """Of as many of the variants as came to a result within `seconds`."""
        told = self._about(request, self.clock() + seconds, str(save.absolute()) if save else None)
        return [
            Outcome(
                Measurement(**variant.model_dump(), **figures),
                Export(**figures["export"]) if "export" in figures else None,
            )
            for variant, figures in told
        ]

    def check(self, request: Checked, seconds: float = math.inf) -> dict[str, Evaluation]:
        give_up = self.clock() + seconds
        results = {variant.key: Evaluation(**figures) for variant, figures in self._about(request, give_up)}
        for key, result in results.items():
            if result.disagreement:
                explained = self._with_causes(result.disagreement, request.case, give_up)
                results[key] = result.model_copy(update={"disagreement": explained})
        return results

    def compare(self, request: Compared, seconds: float = math.inf) -> dict[str, Interval | None]:
        """None for those that could not be timed."""
        give_up = self.clock() + seconds
        speedups: dict[str, Interval | None] = dict.fromkeys(variant.key for variant in request.variants)

        def take(note: tuple[str, dict[str, Any]]) -> None:
            key, figures = note
            speedups[key] = figures["speedup"] and Interval(**figures["speedup"])

        with suppress(OutOfTime, ChildLost):
            self._get_ready(give_up)
            left = give_up - self.clock()
            arguments = {"request": request.model_dump(), "left": min(left, self._child.longest / 2)}
            self._child.ask("compare", seconds=left, notes=take, **arguments)
        return speedups

    def trace(self, seconds: float = math.inf) -> Ranges:
        give_up = self.clock() + seconds
        try:
            self._get_ready(give_up)
            return Ranges(**self._child.ask("trace", seconds=give_up - self.clock()))
        except ChildLost as lost:
            return self.trace(give_up - self.clock()) if self._forgiven(lost, "trace") else Ranges(problem=str(lost))
        except OutOfTime:
            return Ranges(problem="finding them took longer than the search could spare", ran_out=True)

    def _about(
        self, request: Timed | Checked, give_up: float, save: str | None = None
    ) -> list[tuple[Variant, dict[str, Any]]]:
        """What the child tells of each variant. One that ends the child has that as its result."""
        told: dict[str, dict[str, Any]] = {variant.key: {} for variant in request.variants}
        again: list[tuple[Variant, ...]] = []
        case = request.case if isinstance(request, Checked) else None

        def take(note: tuple[str, dict[str, Any]]) -> None:
            told[note[0]].update(note[1])

        with suppress(OutOfTime):
            self._get_ready(give_up)
            started = self.clock()
            left = give_up - started
            if isinstance(request, Timed):
                command, arguments = "measure", {"left": min(left, self._child.longest / 2), "save": save}
            else:
                command, arguments = "check", {"lost_reference": self._lost_references.get(case)}
            try:
                self._child.ask(command, seconds=left, notes=take, request=request.model_dump(), **arguments)
            except ChildLost as lost:
                waiting = tuple(variant for variant in request.variants if "status" not in told[variant.key])
                if (
                    not waiting
                    or self._forgiven(lost, lost.variant or waiting[0].key)
                    or self._has_another_way(lost, case)
                ):
                    again = [waiting]
                elif lost.timeout == self._child.longest and len(request.variants) > 1:
                    again = [(variant,) for variant in waiting]  # together they were too slow, which blames none
                elif isinstance(request, Checked) and lost.variant is None:
                    raise RunError(f"on other inputs, {lost}", self._file) from None
                else:
                    again = _blame(lost, request.variants, told)
                    crashed = tuple(one for one in waiting if told[one.key].get("status") == "crashed")
                    self._check_bounds(Checked(variants=crashed, case=case), give_up, take)
        done = [(variant, told[variant.key]) for variant in request.variants if "status" in told[variant.key]]
        for variant, figures in done:
            self._killed_in.discard(variant.key)
            figures["cost"] = figures.get("cost") or (self.clock() - started) / len(done)
        for variants in filter(None, again):
            done += self._about(request.model_copy(update={"variants": variants}), give_up, save)
        return done

    def _check_bounds(self, crashed: Checked, give_up: float, notes: Callable[[Any], None]) -> None:
        """Most crashes are stray accesses, whose array and line are of more use than the signal."""
        if crashed.variants:
            with suppress(ChildLost):
                self._get_ready(give_up)
                seconds = give_up - self.clock()
                self._child.ask("check_bounds", seconds=seconds, notes=notes, request=crashed.model_dump())

    def _get_ready(self, give_up: float = math.inf) -> None:
        self._revive(give_up)
        if not self._prepared:
            self._prepare(give_up - self.clock())


def _blame(lost: ChildLost, variants: Sequence[Variant], told: dict[str, dict[str, Any]]) -> list[tuple[Variant, ...]]:
    """Gives the culprit its failure, and says which variants to ask for again, in which groups.

    Those before it have shown that they run. Those behind it may fail alike, so the strategy gets to think again.
    """
    waiting = [variant for variant in variants if "status" not in told[variant.key]]
    culprit = next((at for at, one in enumerate(waiting) if one.key == lost.variant or len(variants) == 1), None)
    if culprit is None:
        return [(variant,) for variant in waiting]
    building = lost.doing.startswith(("building", "weaving"))
    status = "build_failed" if building else "timed_out" if lost.timeout else "crashed"
    message = str(lost).replace(BOUNDS_CHECK, "the variant")
    told[waiting[culprit].key] |= {"status": status, "message": message, "timeout": lost.timeout}
    return [tuple(waiting[:culprit])]
