"""A campaign's results, and the document that holds them."""

import statistics
from functools import cached_property
from typing import Any

from halfweave.core.devices import Device
from halfweave.core.formats import widest_first
from halfweave.problem.summary import Summary

from .history import History, Measurements
from .measurement import Evaluation, Measurement
from .requests import Stopped
from .roofline import Roofline
from .rule import Rule
from .sensitivity import Sensitivity, sensitivities
from .simplifying import is_finished

FORMAT = 1
_MUCH_BUSY = 0.25  # of the variants
_INTERNAL = {"cost", "timeout", "checks", "ranges", "tuned_original", "case", "worst_of_each", "spreads", "pictures"}
_INTERNAL |= {"confirmations", "comparisons", "disagreement", "bounds_problem", "shares_of_change"}


def sites_document(summary: Summary, *, with_space: bool = True) -> dict[str, Any]:
    space = summary.space
    return {
        "sites": [site.model_dump(mode="json", exclude={"literals", "marks"}) for site in space.sites],
        **({"space": space.size} if with_space else {}),
        "ties": [list(tie) for tie in space.ties],
        "private_sums": [sum_.model_dump(mode="json") for sum_ in space.sums],
        "extras": [extra.model_dump(mode="json") for extra in space.extras],
        "tuned_constants": [
            {"name": name, "original": space.tuning.own[name], "choices": list(choices)}
            for name, choices in space.tuning.choices.items()
        ],
        "other_inputs": [case.name for case in summary.cases],
        "warnings": list(summary.warnings),
    }


def variant_document(variant: Measurement, summary: Summary, rule: Rule | None = None) -> dict[str, Any]:
    rule = rule or Rule(summary)
    return {
        "id": variant.key,
        **variant.variant.model_dump(),
        **_public(variant),
        "parameters": summary.space.tuning.own | variant.parameters,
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
        "not_proven": assessment.flaw and assessment.flaw.value,
        "failed_on": assessment.case and assessment.case.name,
    }


def _public(result: Evaluation) -> dict[str, Any]:
    return result.model_dump(mode="json", exclude=_INTERNAL) | {"share_of_change": result.share_of_change}


def _as_reported(history: History) -> History:
    """Without two figures that would flatter.

    The original is first timed alone, on a machine that may be cold. And a speedup over a tuned original no longer
    says anything once a better one is known.
    """
    changed = []
    paired = [one.original_seconds for one in history.working if one.original_seconds is not None]
    if paired and (original := history.latest.get(history.original_id)) and original.seconds:
        changed.append(original.model_copy(update={"seconds": statistics.median(paired)}))
    tuned = history.tuned_original
    for one in history.working:
        if one.tuned_original not in (None, tuned and tuned.key):
            changed.append(one.model_copy(update={"speedup_over_tuned": None}))
    return history.plus(changed)


class Results:
    def __init__(
        self,
        summary: Summary,
        device: Device | None,
        measurements: Measurements,
        stopped: Stopped | None,
    ) -> None:
        self.summary = summary
        self.device = device
        self.stopped = stopped
        self.goal = summary.quality.goal
        self.history = _as_reported(History(summary, measurements))
        self.original = self.history.latest.get(self.history.original_id)

    def comparable_seconds(self, one: Measurement) -> float | None:
        """The original's time over its speedup. Its own time is from other rounds than its neighbours' in a table."""
        return self.original.seconds / one.gain if self.original and self.original.seconds and one.gain else None

    @cached_property
    def roofline(self) -> Roofline | None:
        profile = self.device.profile if self.device else None
        return Roofline.of(self.original, self.summary.space, profile) if self.original and profile else None

    @cached_property
    def sensitivities(self) -> list[Sensitivity]:
        return sensitivities(self.history)

    @cached_property
    def sensitivity_of(self) -> dict[str, Sensitivity]:
        return {one.site.name: one for one in self.sensitivities}

    @property
    def offered_formats(self) -> tuple[str, ...]:
        """Those that some site can change to."""
        return widest_first({format_ for one in self.sensitivities for format_ in one.effects})

    @property
    def reference(self) -> str:
        return "original" if self.summary.against_original else self.summary.quality.reference

    @cached_property
    def stayed_busy(self) -> bool:
        """Whether other programs kept every speedup from being proven."""
        history = self.history
        if history.best and history.best is not self.original:
            return history.best.busy  # it needs no speedup if the original misses the budget
        timed = [variant for variant in history.working if variant.pairs]
        if confirmed := [variant for variant in timed if variant.confirmed]:
            leader = history.leader if history.leader in confirmed else None
            return leader.busy if leader else 2 * sum(variant.busy for variant in confirmed) > len(confirmed)
        return 2 * sum(variant.busy for variant in timed) > len(timed)

    @property
    def warnings(self) -> list[str]:
        history, found = self.history, list(self.summary.warnings)
        if not self.stopped:
            return found
        if hurried := sum(not variant.confirmed for variant in history.unconfirmed if variant is not self.original):
            found.append(f"the time ran out before {hurried} of the front's variants were timed again")
        if unchecked := sum(variant is not self.original for variant in history.unchecked):
            found.append(f"the time ran out before {unchecked} of the front's variants were checked on other inputs")
        best = history.best
        if best and best is not self.original and history.assessments[best.key].is_proven and not is_finished(history):
            cause = "the time ran out" if self.stopped == "time" else "the device was busy, or the time ran out,"
            found.append(f"{cause} before each of the best's changes was timed by itself, so some may gain nothing")
        busy = sum(variant.busy for variant in history.working)
        if not self.stayed_busy and busy > _MUCH_BUSY * len(history.working):
            found.append(f"the device was busy while {busy} variants were timed, so a faster one may have been missed")
        settings = self.summary.space.tuned_originals
        if untried := sum(variant not in history for variant in settings):
            found.append(
                f"the original was not timed with {untried} of the {len(settings) + 1} combinations of constants,"
                " so the speedup over the best-tuned original may be too high"
            )
        return found

    def document(self) -> dict[str, Any]:
        history = self.history
        front, energy_front = ({one.key for one in members} for members in (history.front, history.energy_front))
        variants = [
            {
                **variant_document(one, self.summary, history.rule),
                "on_front": key in front,
                "on_energy_front": key in energy_front,
            }
            for key, one in history.latest.items()
        ]
        sites = sites_document(self.summary)
        for site, sensitivity in zip(sites["sites"], self.sensitivities, strict=True):
            site |= _sensitivity_document(history.rule, sensitivity)
        return {
            "format": FORMAT,
            "name": self.summary.name,
            "device": self.device and self.device.document(),
            "quality": {
                **self.goal.model_dump(),
                "reference": self.reference,
                "share_of_change": self.summary.quality.share_of_change,
            },
            "disagreements": [
                {"inputs": case and case.name, **found.model_dump(mode="json")} for case, found in history.disagreements
            ],
            "huge_elements": self.summary.huge_elements,
            "busy": self.stayed_busy,
            **sites,
            "warnings": self.warnings,
            "stopped": self.stopped,
            "roofline": self.roofline and _roofline_document(self.roofline),
            "divergence": [one.model_dump(mode="json") for one in self.summary.divergence],
            "variants": variants,
            "original": history.original_id,
            "best": history.best and history.best.key,
            "candidate": history.candidate and history.candidate.key,
            "protected": history.protected and history.protected.key,
            "smallest": history.smallest and history.smallest.key,
            "tuned_original": history.tuned_original and history.tuned_original.key,
        }


def _roofline_document(roofline: Roofline) -> dict[str, Any]:
    return {
        "bound": roofline.standing.bound,
        "share_of_bandwidth": roofline.standing.of_bandwidth,
        "share_of_arithmetic": roofline.standing.of_arithmetic,
        "most_from_bytes": roofline.from_bytes,
        "most_from_arithmetic": roofline.from_arithmetic,
    }


def _sensitivity_document(rule: Rule, sensitivity: Sensitivity) -> dict[str, Any]:
    return {
        "range": sensitivity.range and sensitivity.range.model_dump(),
        "alone": {
            format_: {
                "variant": alone and alone.key,
                "status": alone and alone.status,
                "error": alone and alone.error,
                "within_budget": alone and rule.assess(alone).is_within_budget,
                "failed_on": alone and (case := rule.assess(alone).case) and case.name,
                "overflow": overflow,
                "underflow": underflow,
            }
            for format_, (alone, overflow, underflow) in sensitivity.effects.items()
        },
    }
