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

_MOST_TRIES = 5


def proven_in(program: Program, record: CampaignRecord, before_each: Callable[[Measurement], None]) -> CampaignRecord:
    """The program's last run is with its own kernels, so that it leaves its own files behind."""
    results = record.results
    # Trials in another program, or with another check, say nothing about this one.
    untried = {key: variant.model_copy(update={"program": None}) for key, variant in results.tried.latest.items()}
    history = History(results.summary.model_copy(update={"program": None}), untried)

    def tried(variant: Measurement) -> History:
        before_each(variant)
        return history.plus([variant.model_copy(update={"program": _trial(program, record, variant)})])

    for _ in range(_MOST_TRIES):
        if (variant := _next_to_try(history.without_screened())) is None:
            break
        history = tried(variant)
    smallest = history.without_screened().smallest
    if smallest and not smallest.program and smallest.key != history.original_id:
        history = tried(smallest)
    if program.has_run_variant:
        program.run_original()
    summary = results.summary.model_copy(update={"program": program.name})
    return replace(record, results=Results(summary, results.device, history.latest, results.stopped))


def _trial(program: Program, record: CampaignRecord, variant: Measurement) -> Trial:
    try:
        replacement = Replacement.of_files(exported_files(record, variant), f"variant {variant.key}")
    except InputError as error:
        return Trial(accepted=False, problem=error.cause)
    return program.try_variant(replacement)


def _next_to_try(history: History) -> Measurement | None:
    trials = [variant for variant in history.latest.values() if variant.program]
    if any(variant.program and variant.program.accepted for variant in trials):
        return None
    likely = history.pick_for(_budget_for_replay(history, trials)).best if trials else None
    for variant in (likely, history.best):
        if variant and variant.key != history.original_id and history.within_budget(variant):
            return variant
    return None


def _budget_for_replay(history: History, failed: list[Measurement]) -> float:
    """The error in a replay that should meet the budget inside the program, if errors grow there as these have."""
    goal = history.goal
    assert goal.budget is not None
    allowed = loss = goal.loss(goal.budget)
    for variant in failed:
        assert variant.program is not None
        inside = variant.program.error
        if inside is not None and not goal.met_by(inside):
            loss = min(loss, history.loss(variant) * allowed / goal.loss(inside))
        else:
            loss = min(loss, history.loss(variant) / 2)
    return goal.error_of(loss)
