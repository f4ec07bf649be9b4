"""Try a campaign's winners inside the program, and go on to more exact ones for as long as they fail there."""

from collections.abc import Callable
from dataclasses import replace

from halfweave.core.errors import InputError
from halfweave.export.bundle import exported_files
from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.program import Trial
from halfweave.results.record import CampaignRecord
from halfweave.results.results import Results

from .program import Program
from .replacement import Replacement

_MOST_TRIES, _MOST_SEARCHES = 5, 2  # the latter after the first
_MARGIN = 10  # by which a variant has to be more exact than one that has failed for another reason than its error

SearchAgain = Callable[[Results, float], CampaignRecord]  # goes on from these results, under this tighter budget


def proven_in(
    program: Program,
    record: CampaignRecord,
    before_each: Callable[[Measurement], None],
    search_again: SearchAgain | None = None,
) -> CampaignRecord:
    """The program's last run is with its own kernels, so that it leaves its own files behind."""
    # Earlier ones, in another program or with another check, say nothing about this one.
    trials: dict[str, Trial] = {}
    searches = 0

    def try_variant(variant: Measurement) -> None:
        before_each(variant)
        trials[variant.key] = _trial(program, record, variant)

    while len(trials) < _MOST_TRIES and not any(trial.accepted for trial in trials.values()):
        history = _with_trials(record.results, trials).without_screened()
        budget = _budget_for_replay(history)
        variant = _next_to_try(history, budget)
        if variant is None and trials and search_again and searches < _MOST_SEARCHES and _can_be_met(history, budget):
            searches += 1
            record = search_again(record.results, budget)
            if not record.results.stopped:
                break
            history = _with_trials(record.results, trials).without_screened()
            variant = _next_to_try(history, budget)
        if (variant := variant or _next_to_try(history, history.goal.budget)) is None:
            break
        try_variant(variant)

    results = record.results
    history = _with_trials(results, trials).without_screened()
    if results.stopped and history.smallest and history.smallest.key not in (*trials, history.original_id):
        try_variant(history.smallest)
    if program.has_run_variant:
        program.run_original()
    summary = results.summary.model_copy(update={"program": program.name})
    return replace(
        record, results=Results(summary, results.device, _with_trials(results, trials).latest, results.stopped)
    )


def _with_trials(results: Results, trials: dict[str, Trial]) -> History:
    latest = results.tried.latest
    variants = {key: variant.model_copy(update={"program": trials.get(key)}) for key, variant in latest.items()}
    return History(results.summary.model_copy(update={"program": None}), variants)


def _trial(program: Program, record: CampaignRecord, variant: Measurement) -> Trial:
    try:
        replacement = Replacement.of_files(exported_files(record, variant), f"variant {variant.key}")
    except InputError as error:
        return Trial(accepted=False, problem=error.cause)
    return program.try_variant(replacement)


def _next_to_try(history: History, budget: float | None) -> Measurement | None:
    assert budget is not None
    variant = history.best if budget == history.goal.budget else history.pick_for(budget).best
    is_new = variant is not None and variant.key != history.original_id and history.within_budget(variant)
    return variant if is_new else None


def _can_be_met(history: History, budget: float) -> bool:
    """With rules for single outputs, there is no one budget to tighten."""
    original = history.latest[history.original_id]
    return not history.summary.quality.outputs and history.loss(original) < history.goal.loss(budget)


def _budget_for_replay(history: History) -> float:
    """The error in a replay that should meet the budget inside the program, by how errors have grown there."""
    goal = history.goal
    assert goal.budget is not None
    allowed, losses = goal.loss(goal.budget), []
    for variant in history.latest.values():
        if variant.program:
            inside = variant.program.error
            growth = _MARGIN if inside is None or goal.met_by(inside) else goal.loss(inside) / allowed
            losses.append(history.loss(variant) / growth)
    return goal.error_of(min(allowed, *losses)) if losses else goal.budget
