"""A campaign's measurements, and the variants that they single out."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from halfweave.core.variants import Variant
from halfweave.measure.disagreement import Disagreement
from halfweave.problem.summary import Case, Summary
from halfweave.transforms.checksums.transformation import PROTECT

from .fronts import undominated
from .measurement import Check, Evaluation, Measurement
from .rivals import Rivals
from .rule import Assessment, Flaw, Rule, may_be_faster
from .simpler import ChangeCount, count_changes

Measurements = Iterable[Measurement] | Mapping[str, Measurement]  # by id, where that is known: hashing takes time

CLOSE = 0.95  # with this share of the fastest speedup, a variant may yet turn out to be as fast
_FAR_MORE_EXACT = 2  # times


class Pick(NamedTuple):
    """What the rule gives from one budget on."""

    budget: float
    best: Measurement | None
    candidate: Measurement | None
    smallest: Measurement | None = None  # only where nothing is timed

    @property
    def recommended(self) -> Measurement | None:
        return self.smallest or self.best


class History:
    """The latest measurement of each variant, in the order of their first ones."""

    def __init__(self, summary: Summary, measurements: Measurements = (), budget: float | None = None) -> None:
        """The default `budget` is the campaign's own."""
        self._budget = budget
        self.rule = Rule(summary, budget)
        self.goal = self.rule.goal
        self.objective = self.rule.objective
        self.original_id = self.rule.original_id
        self.latest: dict[str, Measurement]
        if isinstance(measurements, Mapping):
            self.latest = dict(measurements)
        else:
            self.latest = {measurement.key: measurement for measurement in measurements}
        # The original's measurement has the ranges, so all workers give a site the same encodings.
        original = self.latest.get(self.original_id)
        if original and original.fit and original.fit != summary.space.fit:
            summary = summary.model_copy(update={"space": summary.space.with_fit(original.fit)})
        self.summary = summary

    def plus(self, measurements: Iterable[Measurement]) -> "History":
        latest = self.latest | {measurement.key: measurement for measurement in measurements}
        return History(self.summary, latest, self._budget)

    def __contains__(self, variant: Variant) -> bool:
        return variant.key in self.latest

    @cached_property
    def successful(self) -> list[Measurement]:
        """Those that ran to the end, with finite results."""
        return [measurement for measurement in self.latest.values() if measurement.status == "ok"]

    @cached_property
    def assessments(self) -> dict[str, Assessment]:
        return {key: self.rule.assess(variant) for key, variant in self.latest.items()}

    @cached_property
    def rivals(self) -> Rivals:
        return Rivals(self.latest, self.original_id)

    @cached_property
    def disagreements(self) -> list[tuple[Case | None, Disagreement]]:
        """Where the original disagrees with its reference. The campaign's own inputs have no case."""
        original = self.latest.get(self.original_id)
        found: list[tuple[Case | None, Disagreement | None]] = [(None, self.summary.disagreement)]
        if original:
            found += [(case, check.disagreement) for case, check in self.checks(original)]
        return [(case, disagreement) for case, disagreement in found if disagreement]

    def loss(self, result: Evaluation) -> float:
        """Its error, turned so that less is better under every metric."""
        return math.inf if result.error is None else self.goal.loss(result.error)

    def worst_loss(self, variant: Measurement) -> float:
        """Other inputs count too, if it failed there. The share of the change counts as a share of its limit does."""
        results: list[Evaluation] = [variant]
        if self.validated(variant) is False:
            results += [check for _, check in self.checks(variant)]
        losses = list(map(self.loss, results))
        budget, limit = self.goal.budget, self.summary.quality.share_of_change
        if budget and limit:
            losses += [self.goal.loss(budget) * (result.share_of_change or 0) / limit for result in results]
        return max(losses)

    def gain(self, variant: Measurement) -> float:
        """How many times better it is than the original, in what the search trades against error."""
        return self.objective.gain(variant, self.latest.get(self.original_id))

    def gains_clearly(self, variant: Measurement) -> bool:
        return self.objective.gains_clearly(variant, self.latest.get(self.original_id))

    def holds(self, result: Evaluation) -> bool:
        """Whether it is within the budget on that one set of inputs."""
        return self.rule.flaw_of(result) is None

    def within_budget(self, variant: Measurement) -> bool:
        """Whether it holds on all the inputs that it has met."""
        return self.assessments[variant.key].is_within_budget

    def assessment_under_any_budget(self, variant: Measurement) -> Assessment:
        """What stands in its way if a budget allows its error."""
        if self.latest.get(variant.key) is variant:
            return self._assessments_under_any_budget[variant.key]
        return self._loosest_rule.assess(variant)

    @cached_property
    def _assessments_under_any_budget(self) -> dict[str, Assessment]:
        return {key: self._loosest_rule.assess(variant) for key, variant in self.latest.items()}

    def flaw_under_any_budget(self, variant: Measurement) -> Flaw | None:
        return self.assessment_under_any_budget(variant).flaw

    @cached_property
    def _loosest_rule(self) -> Rule:
        return Rule(self.summary, -math.inf if self.goal.is_floor else math.inf)

    def checks(self, variant: Measurement) -> list[tuple[Case, Check]]:
        return self.rule.checks(variant)

    def lacks_checks(self, variant: Measurement) -> bool:
        return len(self.checks(variant)) < len(self.summary.cases)

    def validated(self, variant: Measurement) -> bool | None:
        return self.rule.validated(variant)

    @cached_property
    def failed_elsewhere(self) -> list[Measurement]:
        """Those that hold on the campaign's own inputs, and not on others."""
        return [
            assessment.variant
            for assessment in self.assessments.values()
            if assessment.case and not assessment.is_within_budget
        ]

    @cached_property
    def front(self) -> list[Measurement]:
        return undominated([(self.loss(variant), -self.gain(variant), variant) for variant in self.successful])

    @cached_property
    def energy_front(self) -> list[Measurement]:
        points = [
            (self.loss(variant), variant.energy.ratio_at_most, variant) for variant in self.successful if variant.energy
        ]
        return undominated(points)

    @cached_property
    def eligible(self) -> list[Measurement]:
        """Those that are within the budget and could be proven, the largest gain first."""
        variants = (assessment.variant for assessment in self.assessments.values() if assessment.is_eligible)
        return sorted(variants, key=lambda variant: -self.gain(variant))

    @cached_property
    def eligible_ids(self) -> set[str]:
        return {key for key, assessment in self.assessments.items() if assessment.is_eligible}

    @cached_property
    def _right(self) -> list[Measurement]:
        return [variant for variant in self.eligible if self.assessments[variant.key].passed_checks]

    @cached_property
    def contenders(self) -> list[Measurement]:
        """Those that are `best`, or could be once their proofs are complete."""
        return self.rule.contenders(list(self.assessments.values()), self.rivals)

    @cached_property
    def best(self) -> Measurement | None:
        """The fastest that is proven, or else the original."""
        return self.rule.best(list(self.assessments.values()), self.rivals)

    @property
    def recommended(self) -> Measurement | None:
        """What the verdict leads with, and what is exported unless another is named."""
        return self.best if self.objective.is_timed else self.smallest

    @cached_property
    def leader(self) -> Measurement | None:
        """What will be recommended, if all goes well."""
        if not self.objective.is_timed:
            return self._simplest_of_smallest(self.eligible)
        return self.rule.leader(list(self.assessments.values()), self.rivals)

    @property
    def candidate(self) -> Measurement | None:
        if not self.objective.is_timed:
            return None
        return self._unless_like_a_failure(self.rule.candidate(self.best, self.leader))

    @cached_property
    def failed_in_program(self) -> list[Measurement]:
        return [variant for variant in self.successful if variant.program and not variant.program.accepted]

    def _unless_like_a_failure(self, variant: Measurement | None) -> Measurement | None:
        """One that is hardly more exact than a variant that has failed inside the program would fail there too."""
        if variant and not variant.program:
            for failed in self.failed_in_program:
                if self.loss(variant) >= self.loss(failed) / 2:
                    return None
        return variant

    @cached_property
    def protected(self) -> Measurement | None:
        """The fastest with checksums. It may be slower than the original, which is then the best."""
        return _first_protected(self._right)

    @cached_property
    def smallest(self) -> Measurement | None:
        if not self.objective.is_timed:
            return self._simplest_of_smallest(self._right)
        return self._smallest_of(self._right, self.best)

    def smallest_within(self, budget: float) -> Measurement | None:
        """Under another budget than the campaign's."""
        rule = Rule(self.summary, budget)
        return self._simplest_of_smallest(variant for variant in self.successful if rule.assess(variant).passed_checks)

    def _simplest_of_smallest(self, variants: Iterable[Measurement]) -> Measurement | None:
        space = self.summary.space
        return min(
            self._with_fewest_bytes(list(variants)),
            key=lambda variant: (count_changes(space, variant), self.loss(variant)),
            default=None,
        )

    def _with_fewest_bytes(self, variants: list[Measurement]) -> list[Measurement]:
        """Without those that fitted formats make far more exact in the same bytes."""
        fewest_bytes = min((variant.buffer_bytes or 0 for variant in variants), default=0)
        smallest = [variant for variant in variants if (variant.buffer_bytes or 0) == fewest_bytes]
        least_loss = min((self.loss(variant) for variant in smallest if variant.encodings), default=math.inf)
        return [variant for variant in smallest if self.loss(variant) <= _FAR_MORE_EXACT * least_loss]

    def _smallest_of(self, variants: list[Measurement], preferred: Measurement | None) -> Measurement | None:
        smallest = self._with_fewest_bytes(variants)
        if any(variant is preferred for variant in smallest):
            return preferred
        confirmed = [variant for variant in smallest if variant.confirmed]
        return min(confirmed or smallest, key=lambda variant: count_changes(self.summary.space, variant), default=None)

    def worst_error(self, variant: Measurement) -> float | None:
        """The tightest budget that it is within. None if there is none, as when it failed on some inputs."""
        results = [variant, *(check for _, check in self.checks(variant))]
        if any(result.error is None or self.rule.loses_change(result) for result in results):
            return None
        if variant.program and not variant.program.accepted:
            return None
        errors = [result.error for result in (*results, variant.program) if result and result.error is not None]
        return max(errors, key=self.goal.loss)

    @cached_property
    def picks(self) -> list[Pick]:
        """What the rule gives under any budget, the tightest first."""
        return self._fastest_picks() if self.objective.is_timed else self._smallest_picks()

    def _by_worst_error(self) -> list[tuple[float, Measurement]]:
        """The variants that some budget allows, each with the tightest such, in that order."""
        direction = -1 if self.goal.is_floor else 1
        worst_errors = ((self.worst_error(variant), variant) for variant in self.successful)
        errors = [(error, variant) for error, variant in worst_errors if error is not None]
        return sorted(errors, key=lambda pair: direction * pair[0])

    def _smallest_picks(self) -> list[Pick]:
        picks: dict[float, Pick] = {}
        passed: list[Assessment] = []
        best = smallest = None
        for error, variant in self._by_worst_error():
            assessment = self.assessment_under_any_budget(variant)
            if not assessment.passed_checks:
                continue
            passed.append(assessment)
            new_best = self._loosest_rule.best(passed, self.rivals)
            new_smallest = self._simplest_of_smallest([smallest or variant, variant])
            if new_best is not best or new_smallest is not smallest:
                best, smallest = new_best, new_smallest
                picks[error] = Pick(error, best, None, smallest)
        return list(picks.values())

    def _fastest_picks(self) -> list[Pick]:
        picks: dict[float, Pick] = {}
        assessed: list[Assessment] = []
        rule = self._loosest_rule
        fastest = 0.0
        last = leader = None

        def rank(variant: Measurement) -> tuple[ChangeCount, float]:
            return count_changes(self.summary.space, variant), -variant.gain

        for error, variant in self._by_worst_error():
            assessment = self.assessment_under_any_budget(variant)
            # Of the thousands that were timed once, only those near the fastest so far can lead.
            is_known = variant.confirmed or variant.key in (self.original_id, *self.rivals.compared)
            if not assessment.is_eligible or not (is_known or variant.gain > CLOSE * fastest):
                continue
            assessed.append(assessment)
            if not is_known and leader and variant.gain <= fastest and rank(variant) > rank(leader):
                continue  # it is neither the fastest nor simpler than the leader, so the pick stays
            if may_be_faster(variant):
                fastest = max(fastest, variant.gain)
            best = rule.best(assessed, self.rivals)
            leader = rule.leader(assessed, self.rivals)
            candidate = rule.candidate(best, leader)
            pick = Pick(error, best, self._unless_like_a_failure(candidate))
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
        tuned = [
            variant
            for variant in self.successful
            if variant.formats == original.formats and variant.arithmetic == original.arithmetic
            if variant.parameters == variant.setting and variant.clearly_faster
            if self.holds(variant) or self.loss(variant) <= self.loss(original)
        ]
        return max(tuned, key=lambda variant: variant.gain, default=original)

    @cached_property
    def winners(self) -> list[Measurement]:
        """Those that results name, and those that may yet take their places, the most important first."""
        return _each_once(
            self.leader,
            self.best,
            _first_protected(self.eligible),
            self.protected,
            self._smallest_of(self.eligible, self.leader),
            self.smallest,
            self.tuned_original,
        )

    @cached_property
    def reported(self) -> list[Measurement]:
        """What users are shown first: the winners, the fronts and the original."""
        members = [*self.front, *self.energy_front] if self.objective.is_timed else self._front_without_ties()
        members.sort(key=lambda variant: (not self.within_budget(variant), -self.gain(variant)))
        return _each_once(*self.winners, *members, self.latest.get(self.original_id))

    def _front_without_ties(self) -> list[Measurement]:
        """Variants that differ only in a site which matters to nothing have the very same error and bytes."""
        simplest_last = sorted(self.front, key=lambda variant: count_changes(self.summary.space, variant), reverse=True)
        return list({(variant.error, variant.buffer_bytes): variant for variant in simplest_last}.values())

    def without_screened(self) -> "History":
        """Only the variants whose errors are from the whole pass. What was timed against the others still counts."""
        whole = {key: variant for key, variant in self.latest.items() if not variant.is_screened}
        listed = History(self.summary, whole, self._budget)
        listed.rivals = self.rivals
        return listed


def _each_once(*variants: Measurement | None) -> list[Measurement]:
    return list({variant.key: variant for variant in variants if variant}.values())


def _first_protected(variants: Iterable[Measurement]) -> Measurement | None:
    return next((variant for variant in variants if PROTECT.chosen(variant)), None)
