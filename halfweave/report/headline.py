"""A variant in a few figures: what a campaign's page and the terminal lead with, and what lists have in columns."""

from typing import Literal, NamedTuple

from halfweave.campaign.quality import Goal
from halfweave.core.frozen import Frozen
from halfweave.results.history import Pick
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results, speedup_of_precision
from halfweave.results.rule import Assessment, Flaw

from . import growth, proof, speed, wording

Role = Literal["best", "candidate", "smallest", "choice"]
Look = Literal["", "good", "warning", "bad"]

_TITLES: dict[Role, str] = {
    "best": "Best variant",
    "candidate": "Candidate, not proven",
    "smallest": "Smallest variant",
    "choice": "The team's choice",
}


class Lead(NamedTuple):
    """The variant that results begin with, and why it is that one."""

    role: Role
    variant: Measurement

    def title(self, results: Results) -> str:
        is_original = self.variant.key == results.history.original_id
        if self.role == "choice":
            return "The team's choice: the original" if is_original else _TITLES[self.role]
        title = "Keep the original" if is_original else _TITLES[self.role]
        return title if results.stopped else f"{title}, so far"


def lead_of(pick: Pick) -> Lead | None:
    if pick.smallest:
        return Lead("smallest", pick.smallest)
    if pick.candidate:
        return Lead("candidate", pick.candidate)
    return Lead("best", pick.best) if pick.best else None


def own_pick(results: Results) -> Pick:
    """What the rule gives under the campaign's own budget."""
    history = results.history
    if results.is_timed:
        return Pick(0, history.best, history.candidate)
    return Pick(0, history.best if history.smallest else None, None, history.smallest)


class Tile(NamedTuple):
    """One large figure, with the lines under it."""

    key: str
    label: str
    value: str
    notes: tuple[str, ...] = ()
    look: Look = ""


def tiles(results: Results, variant: Measurement, assessment: Assessment) -> list[Tile]:
    """None of them depends on the budget, but for what `assessment` says. Pages and terminals add the budget."""
    found = [
        _speedup(results, variant),
        _error(results, variant),
        _memory(results, variant),
        _energy(results, variant),
        _whole_program(results, variant),
        _proof(results, assessment),
    ]
    return [tile for tile in found if tile]


def _speedup(results: Results, variant: Measurement) -> Tile:
    interval = variant.speedup
    if interval is None:
        return Tile("speedup", "Speedup", wording.UNKNOWN, ("not measured on the emulator", "it takes an NVIDIA GPU"))
    notes = []
    if share := speed.share_of_precision(results.summary.space, variant):
        notes.append(share)
    if interval.low != interval.high:
        notes.append(f"95% interval {interval.low:.2f}–{interval.high:.2f}")
    if variant.speedup_over_tuned and results.history.tuned_original not in (variant, results.original):
        notes.append(f"{variant.speedup_over_tuned.value:.2f}× over the original with its best constants")
    return Tile("speedup", "Speedup", f"{interval.value:.2f}×", tuple(notes))


def _error(results: Results, variant: Measurement) -> Tile:
    notes = []
    worst = results.history.worst_error(variant)
    if worst is not None and wording.figure(worst) != wording.figure(variant.error):
        notes.append(f"{wording.figure(worst)} at worst on other inputs")
    if growth.is_still_growing(results, variant):
        notes.append(f"still grows at launch {wording.count(variant.growth[-1].launches)}")
    metric = wording.metric_title(results.goal.metric)
    label = metric if results.goal.is_floor else f"Error, {metric}"
    return Tile("error", label, wording.figure(variant.error), tuple(notes))


def about_budget(goal: Goal, error: float | None) -> str:
    """The line under an error. static/budget.js gives the same for the slider's budget."""
    if goal.budget is None:
        return "no budget"
    outcome = "met" if error is not None and goal.met_by(error) else "missed"
    return f"budget {wording.figure(goal.budget)}: {outcome}"


def share_of_memory(results: Results, variant: Measurement) -> float | None:
    original = results.original
    if not (original and original.buffer_bytes and variant.buffer_bytes):
        return None
    return variant.buffer_bytes / original.buffer_bytes


def _memory(results: Results, variant: Measurement) -> Tile:
    share, original = share_of_memory(results, variant), results.original
    if share is None or original is None or share == 1:
        return Tile("memory", "Memory", wording.size(variant.buffer_bytes), ("as in the original",) if share else ())
    sizes = f"{wording.size(original.buffer_bytes)} → {wording.size(variant.buffer_bytes)}"
    return Tile("memory", "Memory", wording.share_of_original(share), ("of the original's", sizes))


def _energy(results: Results, variant: Measurement) -> Tile | None:
    energy = variant.energy
    if not results.is_timed:
        return None
    if energy is None:
        return Tile("energy", "Energy", wording.UNKNOWN, ("not measured",))
    share = wording.share_of_original(energy.ratio)
    if energy.is_estimate:
        return Tile("energy", "Energy, estimated", share, ("of the original's", "by a model, not a meter"))
    notes = ("of the original's", f"{wording.figure(energy.joules)} J, measured by {energy.source}")
    return Tile("energy", "Energy", share, notes)


def _whole_program(results: Results, variant: Measurement) -> Tile | None:
    trial, original = variant.program, results.original
    if not (trial and trial.speedup):
        return None
    speedup = trial.speedup
    look: Look = "bad" if speedup.high < 1 else ""
    judged = "slower" if speedup.high < 1 else "faster" if speedup.low > 1 else "no clear gain"
    notes = [f"{judged}: {speedup.low:.2f}–{speedup.high:.2f}"]
    if trial.original_seconds and original and original.seconds:
        notes.append(f"the kernels take {wording.percent(min(original.seconds / trial.original_seconds, 1))} of it")
    if trial.reads != trial.original_reads:
        notes.append("it takes another number of steps")
    return Tile("program", "Whole program", f"{speedup.value:.2f}×", tuple(notes), look)


def standing(assessment: Assessment) -> tuple[str, Look]:
    if assessment.flaw is None:
        return "Proven", "good"
    if assessment.flaw is Flaw.NOT_TIMED:
        return "Checked", "good"
    return ("Not proven", "warning") if assessment.is_within_budget else ("Fails", "bad")


def _proof(results: Results, assessment: Assessment) -> Tile | None:
    if assessment.variant.key == results.history.original_id and assessment.flaw is None:
        return None
    word, look = standing(assessment)
    if look == "good":
        return Tile("proof", "Status", word, tuple(proof.checks_passed(results.summary, assessment.variant)), look)
    return Tile("proof", "Status", word, (proof.why_not(results.history.rule, assessment) or "",), look)


class Headline(Frozen):
    """The figures that a list of campaigns shows of one."""

    role: Role
    is_original: bool
    speedup: float | None
    speedup_of_precision: float | None
    metric: str
    error: float | None
    memory: float | None  # over the original's
    standing: str
    look: Look

    @classmethod
    def of(cls, results: Results) -> "Headline | None":
        """Of the team's choice, or else of what the search recommends."""
        lead = lead_of(own_pick(results))
        if results.choice and results.chosen:
            lead = Lead("choice", results.chosen)
            results = results.under_budget(results.choice.budget)
        if lead is None:
            return None
        variant = lead.variant
        word, look = standing(results.history.rule.assess(variant))
        precision = speedup_of_precision(results.summary.space, variant)
        return cls(
            role=lead.role,
            is_original=variant.key == results.history.original_id,
            speedup=variant.gain or None,
            speedup_of_precision=min(precision.value, variant.gain) if precision else None,
            metric=results.goal.metric,
            error=variant.error,
            memory=share_of_memory(results, variant),
            standing=word,
            look=look,
        )
