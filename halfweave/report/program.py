"""What became of the variants that were tried inside the user's program."""

from halfweave.campaign.quality import Goal
from halfweave.results.measurement import Measurement
from halfweave.results.program import Trial
from halfweave.results.results import Results

from . import wording


def about_trial(results: Results, variant: Measurement) -> str | None:
    trial, original = variant.program, results.original
    if not (trial and trial.speedup and trial.original_seconds and original and original.seconds):
        return None
    checked = ", and your check passes" if trial.verified else ""
    share = min(original.seconds / trial.original_seconds, 1)
    slower = " So as it stands, the variant makes the program slower." if trial.speedup.high < 1 else ""
    other_work = ""
    if trial.reads != trial.original_reads:
        counts = f"{trial.reads:,} times in place of {trial.original_reads:,}"
        other_work = f" It takes another course, and reads back {counts}, so that is not the same work."
    return (
        f"Inside {results.summary.program}, what is read back has {wording.error(results.goal, trial.error)}{checked}."
        f" The whole program runs at {wording.speedup(trial.speedup)}; these kernels take"
        f" {'under 1%' if share < 0.01 else f'{share:.0%}'} of its {trial.original_seconds:.3g} s."
        f"{other_work}{slower}"
    )


def how_it_fails(trial: Trial, goal: Goal) -> str:
    return trial.problem or f"what is read back has {wording.error(goal, trial.error)}"


def about_failures(results: Results) -> str | None:
    failed = results.history.failed_in_program
    if not failed:
        return None
    fastest = max(failed, key=lambda variant: variant.gain)
    assert fastest.program is not None
    how = how_it_fails(fastest.program, results.goal)
    return (
        f"{wording.counted(len(failed), 'variant')} held in the replay and failed inside {results.summary.program}."
        f" With the fastest, {fastest.key}, {how}."
    )
