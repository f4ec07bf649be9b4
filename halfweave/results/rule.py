"""The one rule for what may be recommended. docs/recommending.md states it for users."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from halfweave.problem.summary import Case, Summary

from .measurement import MOST_CONFIRMATIONS, Check, Evaluation, Measurement
from .objectives import objective_of
from .rivals import CLEAR_GAIN, Rivals
from .simpler import count_changes

_WORTH_ANOTHER_TIMING = 1.06  # a speedup whose interval is too wide to prove it


class Flaw(StrEnum):
    """Why a variant is not proven. The first that applies counts."""

    # It is not within the budget.
    FAILED = "failed"
    OVER_BUDGET = "over_budget"
    LOSES_CHANGE = "loses_change"
    FAILS_IN_PROGRAM = "fails_in_program"
    NO_BUDGET = "no_budget"
    # It is, and no measurement here can prove it.
    EMULATED = "emulated"
    UNPROTECTED = "unprotected"
    BOUNDS_UNKNOWN = "bounds_unknown"
    RACE = "race"
    # Its proof is not complete.
    FIRST_TIMING = "first_timing"
    BOUNDS_UNCHECKED = "bounds_unchecked"  # only where nothing is timed, since a confirmation checks them
    UNCHECKED = "unchecked"
    NOT_TRIED_IN_PROGRAM = "not_tried_in_program"
    # Its results hold, and its speedup is not shown.
    BUSY = "busy"
    NO_GAIN = "no_gain"
    NOT_TIMED = "not_timed"
    # It passed all that the version which stored it checked, and that was neither bounds nor the share of the change.
    OLDER_CHECKS = "older_checks"


_OUTSIDE_BUDGET = {Flaw.FAILED, Flaw.LOSES_CHANGE, Flaw.OVER_BUDGET, Flaw.FAILS_IN_PROGRAM, Flaw.NO_BUDGET}
_NEVER = {Flaw.EMULATED, Flaw.UNPROTECTED, Flaw.BOUNDS_UNKNOWN, Flaw.RACE}
_FASTER = {None, Flaw.OLDER_CHECKS}
_RIGHT = {*_FASTER, Flaw.BUSY, Flaw.NO_GAIN, Flaw.NOT_TIMED}


class Assessment(NamedTuple):
    """How far a variant is from being proven."""

    variant: Measurement
    flaw: Flaw | None
    result: Evaluation  # that has the flaw
    case: Case | None = None  # the other inputs that this result is on

    @property
    def is_proven(self) -> bool:
        return self.flaw is None

    @property
    def is_within_budget(self) -> bool:
        """Whether it holds on every set of inputs that it has met."""
        return self.flaw not in _OUTSIDE_BUDGET

    @property
    def is_eligible(self) -> bool:
        """Whether more measuring could get it recommended."""
        return self.is_within_budget and self.flaw not in _NEVER

    @property
    def passed_checks(self) -> bool:
        """Whether its results passed every check, whatever its speed."""
        return self.flaw in _RIGHT

    @property
    def passed_checks_and_is_faster(self) -> bool:
        return self.flaw in _FASTER


class Rule:
    """Says whether a variant may be recommended under a budget, and if not, what is in the way."""

    def __init__(self, summary: Summary, budget: float | None = None) -> None:
        """The default `budget` is the campaign's own."""
        self._summary = summary
        self.quality = summary.quality
        self.goal = self.quality.goal if budget is None else self.quality.goal.with_budget(budget)
        self.original_id = summary.space.original.key
        self.objective = objective_of(summary)

    def checks(self, variant: Measurement) -> list[tuple[Case, Check]]:
        """Its results on those of the campaign's other inputs that it has met."""
        if not variant.checks:
            return []
        found = ((case, variant.check_on(case.fingerprint)) for case in self._summary.cases)
        return [(case, check) for case, check in found if check]

    def flaw_of(self, result: Evaluation) -> Flaw | None:
        """Why it is not within the budget on one set of inputs, if it is not."""
        if result.error is None:
            return Flaw.FAILED
        if not self.goal.met_by(result.error):
            return Flaw.OVER_BUDGET
        return Flaw.LOSES_CHANGE if self.loses_change(result) else None

    def doubt_about(self, result: Evaluation) -> Flaw | None:
        """Why an error that meets the budget may have done so by chance."""
        disagreement = self._summary.disagreement
        if disagreement and disagreement.is_race:
            return Flaw.RACE
        return Flaw.BOUNDS_UNKNOWN if result.bounds_problem else None

    def loses_change(self, result: Evaluation) -> bool:
        return self.quality.loses_change(result.share_of_change)

    def validated(self, variant: Measurement) -> bool | None:
        """Whether it holds on all other inputs. None until that is known, or if there are none."""
        checks = self.checks(variant)
        if any(self.flaw_of(check) for _, check in checks):
            return False
        return True if checks and len(checks) == len(self._summary.cases) else None

    def assess(self, variant: Measurement) -> Assessment:
        results: list[tuple[Case | None, Evaluation]] = [(None, variant), *self.checks(variant)]
        for case, result in results:
            if flaw := self.flaw_of(result):
                return Assessment(variant, flaw, result, case)
        if (trial := variant.program) and not (trial.accepted and self.goal.met_by(trial.error or 0)):
            return Assessment(variant, Flaw.FAILS_IN_PROGRAM, variant)
        if variant.key == self.original_id:
            return Assessment(variant, None, variant)
        if self.goal.budget is None:
            return Assessment(variant, Flaw.NO_BUDGET, variant)
        for case, result in results:
            if flaw := self.doubt_about(result):
                return Assessment(variant, flaw, result, case)
        return Assessment(variant, self._gap_in_proof(variant, len(results) - 1), variant)

    def _gap_in_proof(self, variant: Measurement, checks: int) -> Flaw | None:
        is_timed = self.objective.is_timed
        if is_timed and variant.emulated:
            return Flaw.EMULATED
        required = self._summary.space.required
        if any(variant.parameters.get(name) != choice for name, choice in required.items()):
            return Flaw.UNPROTECTED
        if is_timed and not variant.confirmed:
            return Flaw.FIRST_TIMING
        if not is_timed and not variant.bounds_checked:
            return Flaw.BOUNDS_UNCHECKED
        if checks < len(self._summary.cases):
            return Flaw.UNCHECKED
        if self._summary.program and not variant.program:
            return Flaw.NOT_TRIED_IN_PROGRAM
        if not is_timed:
            return Flaw.NOT_TIMED
        if variant.busy:
            return Flaw.BUSY
        if not variant.speedup or variant.speedup.low <= CLEAR_GAIN:
            return Flaw.NO_GAIN
        return None if variant.bounds_checked else Flaw.OLDER_CHECKS

    def best(self, assessed: Sequence[Assessment], rivals: Rivals) -> Measurement | None:
        """If the original misses the budget, a variant has only to be right."""
        if self._has_original(assessed):
            proven = [assessment.variant for assessment in assessed if assessment.passed_checks_and_is_faster]
        else:
            proven = [assessment.variant for assessment in assessed if assessment.passed_checks]
        return self._simplest_of_fastest(proven, rivals)

    def contenders(self, assessed: Sequence[Assessment], rivals: Rivals) -> list[Measurement]:
        """Those that are `best`, or could be once their proofs are complete."""
        eligible = [assessment.variant for assessment in assessed if assessment.is_eligible]
        if not self._has_original(assessed):
            return eligible
        return [
            variant
            for variant in eligible
            # What was timed against a rival has more to go by than its first timing.
            if variant.key == self.original_id
            or may_be_faster(variant)
            or (not variant.confirmed and (variant.key == rivals.current or rivals.is_as_fast(variant.key)))
        ]

    def leader(self, assessed: Sequence[Assessment], rivals: Rivals) -> Measurement | None:
        """What `best` will be, if all goes well."""
        return self._simplest_of_fastest(self.contenders(assessed, rivals), rivals)

    def candidate(self, best: Measurement | None, leader: Measurement | None) -> Measurement | None:
        """The unproven leader, for as long as no variant is proven."""
        is_none_proven = best is None or best.key == self.original_id
        return leader if is_none_proven and leader is not best else None

    def _has_original(self, assessed: Iterable[Assessment]) -> bool:
        return any(
            assessment.is_within_budget and assessment.variant.key == self.original_id for assessment in assessed
        )

    def _simplest_of_fastest(self, variants: Sequence[Measurement], rivals: Rivals) -> Measurement | None:
        """Timings from the same rounds say who is as fast. Only where there are none do the speedups have to."""
        if not variants:
            return None
        fastest = max(variants, key=lambda variant: variant.gain)
        as_fast = rivals.fastest_among(variant.key for variant in variants)
        equals = [variant for variant in variants if variant.key in as_fast]
        is_ahead = all(fastest.gain > CLEAR_GAIN * variant.gain for variant in equals)
        if not equals or (is_ahead and fastest.key not in rivals.compared):
            equals = [variant for variant in variants if CLEAR_GAIN * variant.gain >= fastest.gain]
        space = self._summary.space
        return min(
            equals, key=lambda variant: (count_changes(space, variant), variant.key != rivals.current, -variant.gain)
        )


def may_be_faster(variant: Measurement) -> bool:
    """Whether its timings so far leave it a chance of being clearly faster than the original."""
    if not variant.speedup or variant.gain <= CLEAR_GAIN:
        return False
    if not variant.confirmed:
        return variant.speedup.low > 1
    return variant.busy or variant.speedup.low > CLEAR_GAIN or wants_another_timing(variant)


def wants_another_timing(variant: Measurement) -> bool:
    """Its confirmation did not settle whether it is faster, or whether its last transformation helps."""
    if not (variant.speedup and 0 < variant.confirmations < MOST_CONFIRMATIONS):
        return False
    if variant.speedup.low <= CLEAR_GAIN:
        return variant.busy or variant.gain > _WORTH_ANOTHER_TIMING
    return variant.busy or variant.ineffective_transformation is not None
