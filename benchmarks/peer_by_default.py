"""Halfweave with its default settings against Kernel Tuner's best strategy, on short passes and on long ones."""

import math
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from .common import Figures
from .contest.judge import Judge, device, front_of, fronts_over_time
from .contest.problem import Contest, Run, run_of
from .long_passes import CAMPAIGNS, FOLDER, searched
from .peer import KERNELS, SAMPLE_SECONDS, extrapolated

STRATEGY, SEED = "nsga2", 0
# The peer gets this many times Halfweave's time.
SHORT_PATIENCE, LONG_PATIENCE = 4, 10.5


class Outcome(NamedTuple):
    sooner: float  # the peer's time for a front as good as Halfweave's, over Halfweave's; at most all that it had
    text: str


def short_passes() -> Figures:
    platform, over_brute_force, over_strategy = device().platform, [], []
    for name in KERNELS:
        with tempfile.TemporaryDirectory() as scratch:
            contest = Contest(name, Path(scratch))
            ours = contest.tuned_by_default(SEED)
            sample = contest.tuned_by_peer(platform, "random_sample", SEED, SAMPLE_SECONDS)
            theirs = contest.tuned_by_peer(platform, STRATEGY, SEED, SHORT_PATIENCE * ours.seconds)
            outcome = _compare(contest, ours, theirs, repeats=4)
        brute_force = extrapolated(sample, contest.space.size)
        over_brute_force.append(brute_force / ours.seconds)
        over_strategy.append(outcome.sooner)
        yield f"{name}: {outcome.text}; its brute force takes {brute_force:.0f} s, {over_brute_force[-1]:.1f}×", None
    yield _summary("brute force (extrapolated)", over_brute_force, 30)
    yield _summary(f"{STRATEGY}, at least", over_strategy, 3)


def long_passes() -> Figures:
    ratios = []
    for name in CAMPAIGNS:
        results, seconds = searched(name)
        with tempfile.TemporaryDirectory() as scratch:
            contest = Contest(name, Path(scratch), FOLDER)
            theirs = contest.tuned_by_peer_on_passes(STRATEGY, SEED, LONG_PATIENCE * seconds)
            outcome = _compare(contest, run_of(results["variants"], seconds), theirs, repeats=1)
        ratios.append(outcome.sooner)
        yield f"{name}: {outcome.text}", None
    yield _summary(f"{STRATEGY}, at least", ratios, 10)


def _compare(contest: Contest, ours: Run, theirs: Run, repeats: int) -> Outcome:
    front, course = front_of(ours.trials, contest.budget), list(fronts_over_time(theirs.trials, contest.budget))
    judge = Judge(contest, [front, *(held for _, held in course)], repeats)
    their_front, their_end = course[-1][1], theirs.trials[-1].at
    reached_at = judge.first_moment_with(judge.volume(front), course)
    reached = "never" if math.isinf(reached_at) else f"after {reached_at:.0f} s"
    text = (
        f"Halfweave ends after {ours.seconds:.1f} s with {judge.best(front):.2f}× within the budget."
        f" In {their_end:.0f} s and {len(theirs.trials)} variants the peer gets {judge.best(their_front):.2f}×"
        f" and {judge.volume(their_front) / judge.volume(front):.0%} of the hypervolume;"
        f" it is as good {reached}, and has its own last front after"
        f" {judge.first_moment_with(judge.volume(their_front), course):.0f} s"
    )
    return Outcome(min(reached_at, their_end) / ours.seconds, text)


def _summary(title: str, ratios: list[float], target: float) -> tuple[str, bool]:
    mean = statistics.geometric_mean(ratios)
    return f"sooner than the peer's {title}: {mean:.1f}× (geometric mean), {min(ratios):.1f}× at worst", mean >= target
