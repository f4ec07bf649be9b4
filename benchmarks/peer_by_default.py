"""Halfweave with its default settings against Kernel Tuner's best strategy, on short passes and on long ones."""

import math
import statistics
import tempfile
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

from .common import Figures
from .contest.judge import Judge, device, front_of, fronts_over_time
from .contest.problem import Contest, Run, run_of
from .long_passes import CAMPAIGNS, FOLDER, searched
from .peer import KERNELS, SAMPLE_SECONDS, extrapolated

STRATEGY = "nsga3"  # the best of the strategies in `peer`
SEED = 0
# Kernel Tuner gets this many times Halfweave's time.
SHORT_PATIENCE, LONG_PATIENCE = 4, 10.5
# Where vectors or cheaper mathematics gain much, Kernel Tuner never catches up. So Halfweave also goes without.
WAYS = ("by default", "with formats alone")


class Outcome(NamedTuple):
    """How long Kernel Tuner takes for a front as good as one of Halfweave's."""

    sooner: float  # its time over Halfweave's
    is_capped: bool  # it never gets there, so that is only the time that it had


def short_passes() -> Figures:
    platform, over_brute_force, outcomes = device().platform, [], []
    for name in KERNELS:
        with tempfile.TemporaryDirectory() as scratch:
            contest = Contest(name, Path(scratch))
            ours = contest.tuned_by_default(SEED), contest.tuned(strategy="auto", seed=SEED)
            sample = contest.tuned_by_peer(platform, "random_sample", SEED, SAMPLE_SECONDS)
            theirs = contest.tuned_by_peer(platform, STRATEGY, SEED, SHORT_PATIENCE * ours[0].seconds)
            outcomes.append((yield from _compare(contest, ours, theirs, repeats=4)))
        brute_force = extrapolated(sample, contest.space.size)
        over_brute_force.append(Outcome(brute_force / ours[0].seconds, is_capped=False))
        yield f"  its brute force takes {brute_force:.0f} s, {over_brute_force[-1].sooner:.1f}×", None
    yield _summary("by default, sooner than Kernel Tuner's brute force (extrapolated)", over_brute_force, 30)
    yield from _summaries(outcomes, 3)


def long_passes() -> Figures:
    outcomes = []
    for name in CAMPAIGNS:
        searches = searched(name), searched(name, search={"vectorize": False, "cheap_math": False})
        ours = [run_of(results["variants"], seconds) for results, seconds in searches]
        with tempfile.TemporaryDirectory() as scratch:
            contest = Contest(name, Path(scratch), FOLDER)
            theirs = contest.tuned_by_peer_on_passes(STRATEGY, SEED, LONG_PATIENCE * ours[0].seconds)
            outcomes.append((yield from _compare(contest, ours, theirs, repeats=1)))
    yield from _summaries(outcomes, 10)


def _compare(
    contest: Contest, ours: Sequence[Run], theirs: Run, repeats: int
) -> Generator[tuple[str, None], None, list[Outcome]]:
    """`ours` has a run for each of the `WAYS`."""
    fronts = [front_of(run.trials, contest.budget) for run in ours]
    course = list(fronts_over_time(theirs.trials, contest.budget))
    judge = Judge(contest, [*fronts, *(held for _, held in course)], repeats)
    their_front, their_end = course[-1][1], theirs.trials[-1].at
    their_volume = judge.volume(their_front)
    yield (
        f"{contest.name}: in {their_end:.0f} s and {len(theirs.trials)} variants Kernel Tuner gets"
        f" {judge.best(their_front):.2f}× within the budget, and has nearly its last front after"
        f" {judge.first_moment_with(their_volume, course):.0f} s",
        None,
    )
    outcomes = []
    for way, run, front in zip(WAYS, ours, fronts, strict=True):
        reached_at = judge.first_moment_with(judge.volume(front), course)
        outcomes.append(Outcome(min(reached_at, their_end) / run.seconds, math.isinf(reached_at)))
        reached = "never" if math.isinf(reached_at) else f"after {reached_at:.0f} s"
        yield (
            f"  {way}, Halfweave ends after {run.seconds:.1f} s with {judge.best(front):.2f}× and"
            f" {judge.volume(front) / their_volume:.0%} of that hypervolume; Kernel Tuner is as good {reached}",
            None,
        )
    return outcomes


def _summaries(outcomes: Sequence[Sequence[Outcome]], target: float) -> Figures:
    for way, of_way in zip(WAYS, zip(*outcomes, strict=True), strict=True):
        yield _summary(f"{way}, sooner than Kernel Tuner's {STRATEGY}", of_way, target)


def _summary(title: str, outcomes: Sequence[Outcome], target: float) -> tuple[str, bool]:
    ratios = [outcome.sooner for outcome in outcomes]
    mean = statistics.geometric_mean(ratios)
    text = f"{title}: {mean:.1f}× (geometric mean), {min(ratios):.1f}× at worst"
    if capped := sum(outcome.is_capped for outcome in outcomes):
        text += f"; in {capped} of {len(outcomes)} it never got there, and counts with the time that it had"
    return text, mean >= target
