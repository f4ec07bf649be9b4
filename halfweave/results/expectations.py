"""What to expect of screened variants on the whole pass. It only steers a search, and is never reported.

An error on a part is carried on at the rate at which it grew there. Variants that have gone further correct that: they
show how much of such growth lasts, and what is in store for every variant that has the same changes.
"""

import math
from functools import cached_property
from typing import NamedTuple

from halfweave.core.formats import FITTED_FORMATS, FLOAT, FORMATS, width
from halfweave.core.variants import Variant
from halfweave.measure.timing import Interval
from halfweave.transforms.registry import find_type
from halfweave.transforms.sums.transformation import PRIVATE_SUM

from .history import History
from .measurement import Measurement

_USUAL_EXPONENT = 0.25  # of growth with the launches, where screening has only one point. Random errors have 0.5.
_LASTING = 0.7  # the share of the exponent that is taken to last, until a whole pass tells
_TELLING_GROWTH = 1.5
_NEAR_BUDGET = 1e-2  # of it. Far smaller errors have other causes than those that decide.
_BEYOND_LUCK = 1.3  # times the rival's speedup
MORE_LAUNCHES = 1.15  # times the original's, from which a solver counts as slowed


class Changes(NamedTuple):
    """What a variant changes about the results. Vectors and tuned constants are taken to change nothing."""

    narrowed: dict[str, str]
    others: frozenset[tuple[str, object]]  # that can only add to the error
    remedies: frozenset[tuple[str, object]]  # that can take from it

    @classmethod
    def of(cls, variant: Variant, original: Variant) -> "Changes":
        narrowed, others, remedies = {}, set[tuple[str, object]](), set[tuple[str, object]]()
        for site, format_ in variant.formats.items():
            if width(format_) > width(original.formats[site]):
                remedies.add((site, format_))
            elif format_ != original.formats[site]:
                narrowed[site] = format_
        for name, choice in variant.parameters.items():
            type_ = find_type(name)
            if type_ is PRIVATE_SUM:
                remedies.add((name, choice))
            elif type_ and type_.changes_results:
                others.add((name, choice))
        if variant.arithmetic != FLOAT:
            others.add(("arithmetic", variant.arithmetic))
        return cls(narrowed, frozenset(others), frozenset(remedies))

    def include(self, other: "Changes") -> bool:
        """Whether these go at least as far as the others, in every way."""
        return (
            self.remedies == other.remedies
            and self.others >= other.others
            and all(_is_as_narrow(self.narrowed.get(site), format_) for site, format_ in other.narrowed.items())
        )


def _is_as_narrow(format_: str | None, other: str) -> bool:
    """A fitted format may hold values that a wider storage format cannot."""
    if format_ in FITTED_FORMATS and FORMATS[other].is_storage_only:
        return format_ == other
    return format_ is not None and (format_ == other or width(format_) < width(other))


class Expectations:
    def __init__(self, history: History) -> None:
        """The history is as it was measured."""
        self._history = history
        self._original = history.summary.space.original
        self._changes: dict[str, Changes] = {}
        # Those that have gone further than screening.
        self.known = [
            variant
            for key, variant in history.latest.items()
            if key != history.original_id and variant.status in ("ok", "nonfinite")
            if variant.gave_up or not variant.is_screened
        ]

    @cached_property
    def history(self) -> History:
        """With expected figures in place of those from parts."""
        screened = [variant for variant in self._history.successful if variant.is_screened and not variant.gave_up]
        slow = [variant for variant in self._history.successful if variant.gave_up == "time"]
        if not (screened or slow):
            return self._history
        return _behind_rival(self._history.plus(map(self._expected, [*screened, *slow])))

    def changes(self, variant: Variant) -> Changes:
        if variant.key not in self._changes:
            self._changes[variant.key] = Changes.of(variant, self._original)
        return self._changes[variant.key]

    def known_within(self, variant: Variant) -> list[Measurement]:
        """The known variants whose changes it includes."""
        changes = self.changes(variant)
        return [known for known in self.known if known.key != variant.key and changes.include(self.changes(known))]

    def known_beyond(self, variant: Variant) -> list[Measurement]:
        """The known variants that include its changes, and have not disappointed."""
        changes = self.changes(variant)
        return [known for known in self.known if not self.disappoints(known) and self.changes(known).include(changes)]

    def disappoints(self, known: Measurement) -> bool:
        return not self._history.within_budget(known) or self._slowdown(known) > MORE_LAUNCHES

    def is_one_change(self, variant: Variant) -> bool:
        changes, dimensions = self.changes(variant), self._history.summary.space.dimensions
        return sum(sites[0] in changes.narrowed for sites in dimensions) + len(changes.others) == 1

    def loss_from_screening(self, variant: Measurement) -> float:
        """Its loss on the whole pass, by its own first errors and by how others' have turned out."""
        if not variant.first_errors:
            return self._history.loss(variant)
        return self._first_loss(variant) * math.pow(self._growth(variant), self._lasting) * self._shrinking

    def _expected(self, variant: Measurement) -> Measurement:
        history, within = self._history, self.known_within(variant)
        if variant.gave_up == "time":
            return _failing(variant)
        loss = min([self.loss_from_screening(variant), *map(history.loss, self.known_beyond(variant))])
        # Independent rounding errors add in squares.
        alone = [known for known in within if self.is_one_change(known) and known.error is not None]
        surprises = (max(history.loss(known) - self.loss_from_screening(known), 0) for known in alone)
        loss = max([math.hypot(loss, *surprises), *map(self._worst_loss, within)])
        if loss == math.inf:
            return _failing(variant)
        shares = max(
            (known.shares_of_change for known in within), key=lambda of: max(of.values(), default=0), default={}
        )
        slowdown = max([1, *map(self._slowdown, within)])
        speedup = Interval(**{end: value / slowdown for end, value in variant.speedup}) if variant.speedup else None
        return variant.model_copy(
            update={"error": history.goal.error_of(loss), "shares_of_change": shares, "speedup": speedup}
        )

    def _worst_loss(self, known: Measurement) -> float:
        if known.gave_up == "time":
            return math.inf
        return max(map(self._history.loss, [known, *(check for _, check in self._history.checks(known))]))

    def _slowdown(self, known: Measurement) -> float:
        """A solver may need more iterations, which costs no bytes."""
        original = self._history.latest[self._history.original_id]
        if known.setting or not self._history.objective.is_timed or not (known.launches and original.launches):
            return 1
        return sum(known.launches.values()) / sum(original.launches.values())

    def _first_loss(self, variant: Measurement) -> float:
        return self._history.goal.loss(variant.first_errors[-1].error)

    def _growth(self, variant: Measurement) -> float:
        """By how much its error would grow from its screening to the end, at the rate that it had there."""
        first, last = variant.first_errors[0], variant.first_errors[-1]
        losses = [self._history.goal.loss(point.error) for point in (first, last)]
        exponent = _USUAL_EXPONENT
        if last.launches > first.launches and all(losses):
            exponent = math.log(losses[1] / losses[0]) / math.log(last.launches / first.launches)
        return math.pow(max(sum(variant.launches.values()) / last.launches, 1), min(max(exponent, 0), 1))

    @cached_property
    def _telling(self) -> list[tuple[float, float]]:
        """For variants that have made a whole pass: how much their errors grew, and how much they were to."""
        goal = self._history.goal
        least = _NEAR_BUDGET * goal.loss(goal.budget) if goal.budget is not None else 0
        return [
            (self._history.loss(known) / self._first_loss(known), self._growth(known))
            for known in self.known
            if known.first_errors and known.error is not None and not known.is_screened
            if self._first_loss(known) > least
        ]

    @cached_property
    def _lasting(self) -> float:
        """The most hopeful that was seen, since a variant that is given up on here never gets to show otherwise."""
        shares = (
            math.log(max(grown, 1)) / math.log(growth) for grown, growth in self._telling if growth > _TELLING_GROWTH
        )
        return min(min(shares, default=_LASTING), 1)

    @cached_property
    def _shrinking(self) -> float:
        """A solver's error on its way may be far larger than at its end."""
        return min([1, *(grown for grown, _ in self._telling)])


def _behind_rival(history: History) -> History:
    """Once the leaders have met and the rival is confirmed, a first timing that is a little higher is put down to luck.

    Among a hundred, some always are, and each would take whole passes to come down to the rival's speedup.
    """
    rivals = history.rivals
    if rivals.current not in history.eligible_ids or not history.latest[rivals.current].confirmed:
        return history
    rival = history.latest[rivals.current]
    lucky = (
        variant.model_copy(update={"speedup": rival.speedup})
        for variant in history.eligible
        if variant.is_screened and variant.key not in rivals.compared
        if rival.gain < variant.gain < _BEYOND_LUCK * rival.gain
    )
    return history.plus(lucky)


def _failing(variant: Measurement) -> Measurement:
    return variant.model_copy(update={"status": "nonfinite", "error": None})
