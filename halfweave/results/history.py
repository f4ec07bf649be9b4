"""A campaign's measurements, and the variants that they single out."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from halfweave.core.formats import FLOAT
from halfweave.core.variants import Variant
from halfweave.measure.disagreement import Disagreement
from halfweave.problem.summary import Case, Summary
from halfweave.transforms.checksums.transformation import PROTECT

from .fronts import undominated
from .measurement import Check, Evaluation, Measurement
from .rivals import Rivals
from .rule import Assessment, Flaw, Rule, may_be_faster, wants_another_timing
from .simpler import count_changes

Measurements = Iterable[Measurement] | Mapping[str, Measurement]  # by id, where that is known: hashing takes time

_CLOSE = 0.95


class Pick(NamedTuple):
    """What the rule gives from one budget on."""

    budget: float
    best: Measurement | None
    candidate: Measurement | None


class History:
    """The latest measurement of each variant, in the order of their first ones."""

    def __init__(self, summary: Summary, measurements: Measurements = ()) -> None:
        self.summary = summary
        self.rule = Rule(summary)
        self.goal = self.rule.goal
        self.original_id = self.rule.original_id
        self.latest = dict(
            measurements if isinstance(measurements, Mapping) else ((one.key, one) for one in measurements)
        )

    def plus(self, measurements: Iterable[Measurement]) -> "History":
        return History(self.summary, self.latest | {measurement.key: measurement for measurement in measurements})

    def __contains__(self, variant: Variant) -> bool:
        return variant.key in self.latest

    @cached_property
    def working(self) -> list[Measurement]:
        return [measurement for measurement in self.latest.values() if measurement.status == "ok"]

    @cached_property
    def assessments(self) -> dict[str, Assessment]:
        return {key: self.rule.assess(variant) for key, variant in self.latest.items()}

    @cached_property
    def rivals(self) -> Rivals:
        return Rivals(self.latest, self.original_id)

    @cached_property
    def disagreements(self) -> list[tuple[Case | None, Disagreement]]:
        """Of the original with its reference, on the campaign's own inputs and on the others."""
        original = self.latest.get(self.original_id)
        found: list[tuple[Case | None, Disagreement | None]] = [(None, self.summary.disagreement)]
        found += [(case, check.disagreement) for case, check in (self.checks(original) if original else ())]
        return [(case, disagreement) for case, disagreement in found if disagreement]

    def loss(self, result: Evaluation) -> float:
        return float("inf") if result.error is None else self.goal.loss(result.error)

    def loss_for_search(self, result: Evaluation) -> float:
        """One that loses too much of the change is as far over the budget, so that a model of error learns that."""
        limit, share = self.summary.quality.share_of_change, result.share_of_change
        if not (share and limit and self.goal.budget):
            return self.loss(result)
        return max(self.loss(result), self.goal.loss(self.goal.budget) * share / limit)

    def holds(self, result: Evaluation) -> bool:
        """On that one set of inputs."""
        return self.rule.flaw_of(result) is None

    def within_budget(self, variant: Measurement) -> bool:
        """On all the inputs that it has met."""
        return self.assessments[variant.key].is_within_budget

    def assessment_under_any_budget(self, variant: Measurement) -> Assessment:
        """What stands in its way if a budget allows its error."""
        return self._loosest_rule.assess(variant)

    def flaw_under_any_budget(self, variant: Measurement) -> Flaw | None:
        return self.assessment_under_any_budget(variant).flaw

    @cached_property
    def _loosest_rule(self) -> Rule:
        return Rule(self.summary, -math.inf if self.goal.is_floor else math.inf)

    def checks(self, variant: Measurement) -> list[tuple[Case, Check]]:
        return self.rule.checks(variant)

    def validated(self, variant: Measurement) -> bool | None:
        return self.rule.validated(variant)

    @cached_property
    def failed_elsewhere(self) -> list[Measurement]:
        """Those that hold on the campaign's own inputs, and not on others."""
        return [each.variant for each in self.assessments.values() if each.case and not each.is_within_budget]

    @cached_property
    def front(self) -> list[Measurement]:
        return undominated([(self.loss(one), -one.gain, one) for one in self.working])

    @cached_property
    def energy_front(self) -> list[Measurement]:
        return undominated([(self.loss(one), one.energy.ratio, one) for one in self.working if one.energy])

    @cached_property
    def eligible(self) -> list[Measurement]:
        """Those that are within the budget and could be proven, the fastest first."""
        variants = (each.variant for each in self.assessments.values() if each.is_eligible)
        return sorted(variants, key=lambda variant: -variant.gain)

    @cached_property
    def eligible_ids(self) -> set[str]:
        return {key for key, each in self.assessments.items() if each.is_eligible}

    @cached_property
    def _right(self) -> list[Measurement]:
        return [variant for variant in self.eligible if self.assessments[variant.key].is_right]

    @cached_property
    def contenders(self) -> list[Measurement]:
        return self.rule.contenders(list(self.assessments.values()), self.rivals)

    @cached_property
    def best(self) -> Measurement | None:
        return self.rule.best(list(self.assessments.values()), self.rivals)

    @cached_property
    def leader(self) -> Measurement | None:
        return self.rule.leader(list(self.assessments.values()), self.rivals)

    @property
    def candidate(self) -> Measurement | None:
        return self.rule.candidate(self.best, self.leader)

    @cached_property
    def protected(self) -> Measurement | None:
        """The fastest with checksums. It may be slower than the original, which is then the best."""
        return _first_protected(self._right)

    @cached_property
    def smallest(self) -> Measurement | None:
        return self._smallest_of(self._right, self.best)

    def _smallest_of(self, variants: list[Measurement], preferred: Measurement | None) -> Measurement | None:
        fewest_bytes = min((variant.buffer_bytes or 0 for variant in variants), default=0)
        return min(
            (variant for variant in variants if (variant.buffer_bytes or 0) == fewest_bytes),
            key=lambda variant: (
                variant is not preferred,
                not variant.confirmed,
                count_changes(self.summary.space, variant),
            ),
            default=None,
        )

    def worst_error(self, variant: Measurement) -> float | None:
        """The tightest budget that it is within. None if there is none, as when it failed on some inputs."""
        results = [variant, *(check for _, check in self.checks(variant))]
        if any(result.error is None or self.rule.loses_change(result) for result in results):
            return None
        return max(results, key=self.loss).error

    @cached_property
    def picks(self) -> list[Pick]:
        """For any budget, the tightest first."""
        direction = -1 if self.goal.is_floor else 1
        errors = [(error, variant) for variant in self.working if (error := self.worst_error(variant)) is not None]
        picks: dict[float, Pick] = {}
        assessed: list[Assessment] = []
        rule, fastest, last = self._loosest_rule, 0.0, None
        for error, variant in sorted(errors, key=lambda pair: direction * pair[0]):
            assessment = rule.assess(variant)
            # Of the thousands that were timed once, only those near the fastest so far can lead.
            is_known = variant.confirmed or variant.key in (self.original_id, *self.rivals.compared)
            if not assessment.is_eligible or not (is_known or variant.gain > _CLOSE * fastest):
                continue
            assessed.append(assessment)
            if may_be_faster(variant):
                fastest = max(fastest, variant.gain)
            best = rule.best(assessed, self.rivals)
            pick = Pick(error, best, rule.candidate(best, rule.leader(assessed, self.rivals)))
            if last is None or pick.best is not last.best or pick.candidate is not last.candidate:
                picks[error] = last = pick
        return list(picks.values())

    def pick_for(self, budget: float) -> Pick:
        goal = self.goal.with_budget(budget)
        return next((pick for pick in reversed(self.picks) if goal.met_by(pick.budget)), Pick(budget, None, None))

    @cached_property
    def tuned_original(self) -> Measurement | None:
        """The original's formats under the constants that suit them best. None if no constant is tuned."""
        space, original = self.summary.space, self.latest.get(self.original_id)
        if not space.tuning.choices or original is None:
            return None
        rivals = [
            one
            for one in self.working
            if one.formats == space.original.formats and one.arithmetic == FLOAT and one.parameters == one.setting
            if one.clearly_faster and (self.holds(one) or self.loss(one) <= self.loss(original))
        ]
        return max(rivals, key=lambda one: one.gain, default=original)

    @cached_property
    def reported(self) -> list[Measurement]:
        """What users are shown first, and what may yet take those places, the most important first."""
        members = sorted([*self.front, *self.energy_front], key=lambda one: (not self.within_budget(one), -one.gain))
        ordered = [
            *(self.leader, self.best),
            *(_first_protected(self.eligible), self.protected),
            *(self._smallest_of(self.eligible, self.leader), self.smallest),
            self.tuned_original,
            *members,
            self.latest.get(self.original_id),
        ]
        return list({one.key: one for one in ordered if one}.values())

    @property
    def unconfirmed(self) -> list[Measurement]:
        return [
            variant
            for variant in self.reported
            if variant.status == "ok"
            if not variant.confirmed or (variant is self.leader and wants_another_timing(variant))
        ]

    @property
    def runners_up(self) -> list[Measurement]:
        """Those that a confirmation of the front may well let onto it."""
        losses, reported = [self.loss(one) for one in self.front], {one.key for one in self.reported}
        return [
            one
            for one in self.working
            if not one.confirmed and one.key not in reported
            if one.gain > _CLOSE * self.front[bisect_right(losses, self.loss(one)) - 1].gain
        ]

    @property
    def unchecked(self) -> list[Measurement]:
        """The winners within the budget that still have other inputs to face."""
        return [variant for variant in self.reported if self.within_budget(variant) and self.lacks_checks(variant)]

    @property
    def unchecked_over_budget(self) -> list[Measurement]:
        """The same for those that a looser budget would pick."""
        return [
            variant
            for variant in self.front
            if self.assessments[variant.key].flaw in (Flaw.OVER_BUDGET, Flaw.NO_BUDGET) and not variant.emulated
            if variant.confirmed and may_be_faster(variant) and self.worst_error(variant) is not None
            if self.lacks_checks(variant)
        ]

    def lacks_checks(self, variant: Measurement) -> bool:
        return len(self.checks(variant)) < len(self.summary.cases)


def _first_protected(variants: Iterable[Measurement]) -> Measurement | None:
    return next((variant for variant in variants if PROTECT.chosen(variant)), None)
