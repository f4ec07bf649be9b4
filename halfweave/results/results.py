"""A campaign's results, and the document that holds them."""

import statistics
from functools import cached_property
from typing import Any

from halfweave.core.devices import Device
from halfweave.core.formats import widest_first
from halfweave.core.variants import Variant
from halfweave.measure.timing import EQUAL, Interval
from halfweave.problem.precision import changes_precision
from halfweave.problem.space import Space
from halfweave.problem.summary import Summary

from . import pending
from .choice import TeamChoice
from .durations import seconds_for_longer_search
from .expectations import Expectations
from .fitting import beyond_stated_ranges, values_of
from .history import History, Measurements
from .kernels import KernelShare, kernel_shares, main_bound
from .measurement import Evaluation, Measurement
from .objectives import objective_of
from .requests import Stopped
from .roofline import Roofline
from .rule import Rule
from .sensitivity import Effect, Sensitivity, sensitivities
from .simplifying import is_finished

FORMAT = 1
_MUCH_BUSY = 0.25  # of the variants
# The fields of a measurement that its document leaves out.
_INTERNAL = {"cost", "timeout", "checks", "ranges", "tuned_original", "case", "worst_of_each", "spreads", "pictures"}
_INTERNAL |= {"confirmations", "comparisons", "disagreement", "bounds_problem", "shares_of_change"}
_INTERNAL |= {"first_errors", "gave_up", "reused", "screened_on", "fit"}
_INTERNAL_OF_SITES = {"literals", "marks", "not_fitted", "can_be_fitted", "also_tried"}


def sites_document(summary: Summary, *, with_space: bool = True) -> dict[str, Any]:
    space = summary.space
    return {
        "sites": [site.model_dump(mode="json", exclude=_INTERNAL_OF_SITES) for site in space.sites],
        **({"space": space.size} if with_space else {}),
        "ties": [list(tie) for tie in space.ties],
        "private_sums": [sum_.model_dump(mode="json") for sum_ in space.sums],
        "extras": [parameter.model_dump(mode="json") for parameter in space.parameters],
        "tuned_constants": [
            {"name": name, "original": space.tuning.own[name], "choices": list(choices)}
            for name, choices in space.tuning.choices.items()
        ],
        "other_inputs": [case.name for case in summary.cases],
        "warnings": list(summary.warnings),
    }


def speedup_of_precision(space: Space, variant: Measurement) -> Interval | None:
    """How many times faster it is than with its other changes alone. None if that was not timed."""
    if variant.speedup is None or not variant.parameters:
        return variant.speedup
    return variant.speedup_of_precision if changes_precision(space, variant) else EQUAL


def variant_document(variant: Measurement, summary: Summary, rule: Rule | None = None) -> dict[str, Any]:
    rule = rule or Rule(summary)
    of_precision = speedup_of_precision(summary.space, variant)
    return {
        "id": variant.key,
        **variant.variant.model_dump(),
        **_public(variant),
        "parameters": summary.space.tuning.own | variant.parameters,
        "speedup_of_precision": of_precision.model_dump() if of_precision else None,
        "whole_seconds": variant.whole_seconds,
        **standing_document(rule, variant),
        "validation": [
            {"inputs": case.name, **_public(check), "within_budget": rule.flaw_of(check) is None}
            for case, check in rule.checks(variant)
        ],
    }


def standing_document(rule: Rule, variant: Measurement) -> dict[str, Any]:
    assessment = rule.assess(variant)
    return {
        "within_budget": assessment.is_within_budget,
        "validated": rule.validated(variant),
        "proven": assessment.is_proven,
        "not_proven": assessment.flaw.value if assessment.flaw else None,
        "failed_on": assessment.case.name if assessment.case else None,
    }


def _public(result: Evaluation) -> dict[str, Any]:
    return result.model_dump(mode="json", exclude=_INTERNAL) | {"share_of_change": result.share_of_change}


def _as_reported(history: History) -> History:
    """The history without two figures that would make speedups look too high.

    The original is first timed alone, on a machine that may be cold. And a speedup over a tuned original no longer
    says anything once a better one is known.
    """
    changed = []
    paired = [variant.original_seconds for variant in history.successful if variant.original_seconds is not None]
    original = history.latest.get(history.original_id)
    if paired and original and original.seconds:
        seconds = statistics.median(paired)
        scale = seconds / original.seconds  # exactly 1 for results from an archive, which holds them as reported
        by_kernel = {kernel: own * scale for kernel, own in original.kernel_seconds.items()}
        changed.append(original.model_copy(update={"seconds": seconds, "kernel_seconds": by_kernel}))
    tuned_id = _id_of(history.tuned_original)
    for variant in history.successful:
        if variant.tuned_original not in (None, tuned_id):
            changed.append(variant.model_copy(update={"speedup_over_tuned": None}))
    return history.plus(changed)


class Results:
    """All that reports and exports read of one search, finished or not."""

    def __init__(
        self,
        summary: Summary,
        device: Device | None,
        measurements: Measurements,
        stopped: Stopped | None,
        choice: TeamChoice | None = None,
        budget: float | None = None,
    ) -> None:
        """The default `budget` is the campaign's own."""
        self.summary = summary
        self.device = device
        self.stopped = stopped
        self.choice = choice
        self.is_timed = objective_of(summary).is_timed
        self.tried = _as_reported(History(summary, measurements, budget))
        self.goal = self.tried.goal
        self.screened = [variant for variant in self.tried.latest.values() if variant.is_screened]
        # Only variants whose errors are from the whole pass are listed.
        self.history = self.tried.without_screened() if self.screened else self.tried
        self.original = self.history.latest.get(self.history.original_id)
        self.chosen = self.history.latest.get(choice.variant) if choice else None

    def under_budget(self, budget: float | None) -> "Results":
        """The same measurements, judged by another budget."""
        if budget is None or budget == self.goal.budget:
            return self
        return Results(self.summary, self.device, self.tried.latest, self.stopped, self.choice, budget)

    def choice_of(self, variant: Variant) -> TeamChoice | None:
        """The team's choice, if it is this variant."""
        return self.choice if self.choice and self.choice.variant == variant.key else None

    def budget_for(self, variant: Variant, given: float | None) -> float | None:
        """If none is given, the team's choice is judged by the budget that it was chosen under."""
        choice = self.choice_of(variant)
        return choice.budget if choice and given is None else given

    def comparable_seconds(self, variant: Measurement) -> float | None:
        """The original's time over its speedup, which places it on a roofline whatever the machine's drift."""
        if not (self.original and self.original.seconds and variant.gain):
            return None
        return self.original.seconds / variant.gain

    @cached_property
    def seconds_for_longer_search(self) -> int:
        return seconds_for_longer_search(self.summary, self.tried.successful)

    @cached_property
    def roofline(self) -> Roofline | None:
        profile = self.device.profile if self.device else None
        return Roofline.of(self.original, self.summary.space, profile) if self.original and profile else None

    @cached_property
    def kernels(self) -> list[KernelShare]:
        """Those with the largest share of the original's time first."""
        profile = self.device.profile if self.device else None
        return kernel_shares(self.tried, profile) if self.original else []

    @cached_property
    def sensitivities(self) -> list[Sensitivity]:
        return sensitivities(self.tried)

    @cached_property
    def sensitivity_of(self) -> dict[str, Sensitivity]:
        return {sensitivity.site.name: sensitivity for sensitivity in self.sensitivities}

    @cached_property
    def fitted_sites(self) -> list[str]:
        """Those that have a fitted format in some variant."""
        fitted = {site for variant in self.history.latest.values() for site in variant.encodings}
        return [site.name for site in self.summary.space.sites if site.name in fitted]

    @property
    def offered_formats(self) -> tuple[str, ...]:
        """The formats that some site can change to."""
        return widest_first({format_ for sensitivity in self.sensitivities for format_ in sensitivity.effects})

    @property
    def reference(self) -> str:
        return "original" if self.summary.against_original else self.summary.quality.reference

    @cached_property
    def stayed_busy(self) -> bool:
        """Whether other programs kept every speedup from being proven."""
        history = self.history
        if history.best and history.best is not self.original:
            return history.best.busy  # it needs no speedup if the original misses the budget
        timed = [variant for variant in history.successful if variant.pairs]
        if confirmed := [variant for variant in timed if variant.confirmed]:
            if history.leader and history.leader in confirmed:
                return history.leader.busy
            return _mostly_busy(confirmed)
        return _mostly_busy(timed)

    @property
    def warnings(self) -> list[str]:
        if not self.stopped:
            return list(self.summary.warnings)
        found = {site: values_of(self.tried, site) for site in self.fitted_sites}
        return [*self.summary.warnings, *beyond_stated_ranges(self.summary.space, found), *self._what_was_left_undone()]

    def _what_was_left_undone(self) -> list[str]:
        history = self.history
        found = []
        is_long = self.summary.has_long_pass  # so the rest of the front is only proven with time to spare
        unconfirmed = [
            variant for variant in pending.unconfirmed(history, only_winners=is_long) if not variant.confirmed
        ]
        if count := sum(variant is not self.original for variant in unconfirmed):
            step = "timed again" if self.is_timed else "run again, with bounds checks"
            found.append(f"the time ran out before {count} of the front's variants could be {step}")
        if count := sum(variant is not self.original for variant in pending.unchecked(history, only_winners=is_long)):
            found.append(f"the time ran out before {count} of the front's variants could be checked on other inputs")
        best = history.best
        is_proven = best and best is not self.original and history.assessments[best.key].is_proven
        if is_proven and not is_finished(Expectations(self.tried).history):
            cause = "the time ran out" if self.stopped == "time" else "the device was busy, or the time ran out,"
            found.append(f"{cause} before each of the best's changes was timed by itself, so some may gain nothing")
        busy = sum(variant.busy for variant in self.tried.successful)
        if not self.stayed_busy and busy > _MUCH_BUSY * len(self.tried.successful):
            found.append(f"the device was busy while {busy} variants were timed, so a faster one may have been missed")
        settings = self.summary.space.tuned_originals
        if untried := sum(variant not in self.tried for variant in settings):
            found.append(
                f"the original was not timed with {untried} of the {len(settings) + 1} combinations of constants,"
                " so the speedup over the best-tuned original may be too high"
            )
        return found

    def document(self) -> dict[str, Any]:
        history = self.history
        front = {variant.key for variant in history.front}
        energy_front = {variant.key for variant in history.energy_front}
        variants = [
            {
                **variant_document(variant, self.summary, history.rule),
                "on_front": key in front,
                "on_energy_front": key in energy_front,
            }
            for key, variant in history.latest.items()
        ]
        sites = sites_document(self.summary)
        for site, sensitivity in zip(sites["sites"], self.sensitivities, strict=True):
            site |= _sensitivity_document(history.rule, sensitivity)
        return {
            "format": FORMAT,
            "name": self.summary.name,
            "device": self.device.document() if self.device else None,
            "emulated": self.summary.emulated,
            "quality": {
                **self.goal.model_dump(),
                "reference": self.reference,
                "share_of_change": self.summary.quality.share_of_change,
            },
            "disagreements": [
                {"inputs": case.name if case else None, **disagreement.model_dump(mode="json")}
                for case, disagreement in history.disagreements
            ],
            "huge_elements": self.summary.huge_elements,
            "busy": self.stayed_busy,
            "program": self.summary.program,
            "ranges_from": self.original.ranges.share if self.original and self.original.ranges else None,
            **sites,
            "warnings": self.warnings,
            "stopped": self.stopped,
            "roofline": _roofline_document(self.roofline, self.kernels) if self.roofline else None,
            "divergence": [divergence.model_dump(mode="json") for divergence in self.summary.divergence],
            "kernels": self._kernels_document(),
            "variants": variants,
            "screened": len(self.screened),
            "original": history.original_id,
            "best": _id_of(history.best),
            "choice": self.choice.model_dump() if self.choice else None,
            "candidate": _id_of(history.candidate),
            "protected": _id_of(history.protected),
            "smallest": _id_of(history.smallest),
            "tuned_original": _id_of(history.tuned_original),
        }

    def _kernels_document(self) -> list[dict[str, Any]]:
        if self.is_timed or self.original is None:
            return [_kernel_document(kernel) for kernel in self.kernels]
        unknown = dict.fromkeys(("seconds", "share", "bound", "share_of_bandwidth", "share_of_arithmetic"))
        return [{"name": name, "launches": count, **unknown} for name, count in self.original.launches.items()]


def _id_of(variant: Variant | None) -> str | None:
    return variant.key if variant else None


def _mostly_busy(variants: list[Measurement]) -> bool:
    return 2 * sum(variant.busy for variant in variants) > len(variants)


def _kernel_document(kernel: KernelShare) -> dict[str, Any]:
    return {
        "name": kernel.name,
        "launches": kernel.launches,
        "seconds": kernel.seconds,
        "share": kernel.share,
        "bound": kernel.bound,
        "share_of_bandwidth": kernel.standing.of_bandwidth if kernel.standing else None,
        "share_of_arithmetic": kernel.standing.of_arithmetic if kernel.standing else None,
    }


def _roofline_document(roofline: Roofline, kernels: list[KernelShare]) -> dict[str, Any]:
    return {
        "bound": main_bound(kernels) or roofline.standing.bound,
        "share_of_bandwidth": roofline.standing.of_bandwidth,
        "share_of_arithmetic": roofline.standing.of_arithmetic,
        "most_from_bytes": roofline.from_bytes,
        "most_from_arithmetic": roofline.from_arithmetic,
    }


def _sensitivity_document(rule: Rule, sensitivity: Sensitivity) -> dict[str, Any]:
    return {
        "range": sensitivity.range.model_dump(exclude={"histogram"}) if sensitivity.range else None,
        "alone": {format_: _effect_document(rule, effect) for format_, effect in sensitivity.effects.items()},
    }


def _effect_document(rule: Rule, effect: Effect) -> dict[str, Any]:
    measured: dict[str, Any] = dict.fromkeys(("variant", "status", "error", "within_budget", "failed_on"))
    if effect.alone and effect.alone.is_screened:  # which is not listed, and not known to be within the budget
        measured |= {"status": effect.alone.status, "error": effect.alone.error}
    elif effect.alone:
        assessment = rule.assess(effect.alone)
        measured = {
            "variant": effect.alone.key,
            "status": effect.alone.status,
            "error": effect.alone.error,
            "within_budget": assessment.is_within_budget,
            "failed_on": assessment.case.name if assessment.case else None,
        }
    return {
        **measured,
        "screened_on": effect.alone.screened_on if effect.alone else None,
        "overflow": effect.overflow,
        "underflow": effect.underflow,
    }
