"""Halfweave against Kernel Tuner, on spaces that are small enough to know their true fronts."""

import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from halfweave.core.variants import Variant

from .common import SEEDS, Figures
from .contest.judge import ZEROS, Judge, device, front_of, fronts_over_time
from .contest.problem import Contest, Run

KERNELS = ("wave", "matvec", "particles", "coulomb", "rk4")
# Its two strategies for fronts, and the two for a single objective that did best on recorded searches.
STRATEGIES = ("nsga2", "nsga3", "hybrid_vndx", "adaptive_tabu_greywolf")
# Listed, so that `auto` adds no fitted formats, which Kernel Tuner and `exhaustive` do not have.
FORMATS = ("double", "float", "half")
PATIENCE = 4  # Kernel Tuner's strategies get this many times Halfweave's time
SAMPLE_SECONDS = 6  # of Kernel Tuner's brute force, for each seed


class Score(NamedTuple):
    """How many times sooner Halfweave has its front than Kernel Tuner on one kernel, and how good that front is."""

    over_brute_force: float
    over_strategies: dict[str, float]
    shares: list[float]  # of the exhaustive front's hypervolume, for each place of zero


def run() -> Figures:
    platform, scores = device().platform, []
    for name in KERNELS:
        with tempfile.TemporaryDirectory() as scratch:
            score, lines = _score(Contest(name, Path(scratch)), platform)
        scores.append(score)
        yield from ((line, None) for line in lines)
    over = {name: [score.over_strategies[name] for score in scores] for name in STRATEGIES}
    best = min(over, key=lambda name: statistics.geometric_mean(over[name]))
    for title, target, ratios in (
        ("brute force (extrapolated)", 20, [score.over_brute_force for score in scores]),
        (f"best strategy, {best}, at least", 2, over[best]),
        ("best strategy for each kernel, at least", 2, [min(score.over_strategies.values()) for score in scores]),
    ):
        mean = statistics.geometric_mean(ratios)
        yield (
            f"sooner than Kernel Tuner's {title}: {mean:.1f}× (geometric mean), {min(ratios):.1f}× at worst",
            mean >= target,
        )
    for position, zero in enumerate(ZEROS):
        shares = [score.shares[position] for score in scores]
        figure = f"{statistics.geometric_mean(shares):.1%} (geometric mean), {min(shares):.1%} at worst"
        yield f"of the exhaustive front's hypervolume, with zero at {zero:g}: {figure}", min(shares) >= 0.97


def _score(contest: Contest, platform: str) -> tuple[Score, list[str]]:
    budget = contest.budget
    ours: list[Run] = []
    samples: list[Run] = []
    theirs: dict[str, list[Run]] = {strategy: [] for strategy in STRATEGIES}
    for seed in SEEDS:
        ours.append(contest.tuned(strategy="auto", seed=seed, formats=FORMATS))
        samples.append(contest.tuned_by_peer(platform, "random_sample", seed, SAMPLE_SECONDS))
        for strategy, runs in theirs.items():
            runs.append(contest.tuned_by_peer(platform, strategy, seed, PATIENCE * ours[-1].seconds))
    truth, repeat = (front_of(contest.tuned(strategy="exhaustive", seed=seed).trials, budget) for seed in SEEDS[:2])
    fronts = [front_of(run.trials, budget) for run in ours]
    courses = {name: [list(fronts_over_time(run.trials, budget)) for run in runs] for name, runs in theirs.items()}
    in_float = [contest.space.variant(["*=float"])]
    passing = (front for runs in courses.values() for course in runs for _, front in course)
    judge = Judge(contest, [truth, repeat, in_float, *fronts, *passing])

    def share(front: Sequence[Variant], zero: float) -> float:
        return judge.volume(front, zero) / judge.volume(truth, zero)

    def shares(of_seeds: Sequence[Sequence[Variant]]) -> list[float]:
        return [statistics.median(share(front, zero) for front in of_seeds) for zero in ZEROS]

    def in_percent(of_seeds: Sequence[Sequence[Variant]]) -> str:
        return " and ".join(f"{share:.1%}" for share in shares(of_seeds))

    seconds = statistics.median(run.seconds for run in ours)
    brute_force = statistics.median(extrapolated(run, contest.space.size) for run in samples)
    best, sampled = statistics.median(map(judge.best, fronts)), sum(len(run.trials) for run in samples)
    lines = [
        f"{contest.name}, {contest.space.size:,} variants: Halfweave {seconds:.1f} s, Kernel Tuner's brute force"
        f" {brute_force:.0f} s (extrapolated from {sampled}), {brute_force / seconds:.0f}×",
        f"  hypervolume: {in_percent(fronts)}; the exhaustive repeat {in_percent([repeat])};"
        f" all in float {in_percent([in_float])}",
        f"  best within the budget: {best:.2f}×; exhaustive {judge.best(truth):.2f}×",
        f"  9 in 10 of Kernel Tuner's errors are within {_disagreement(judge, theirs):.0%} of the woven kernels'",
    ]
    ratios = {}
    for name, by_seed in courses.items():
        reached = []
        for own, front, course in zip(ours, fronts, by_seed, strict=True):
            reached_at = judge.first_moment_with(judge.volume(front), course)
            reached.append(min(reached_at / own.seconds, PATIENCE))
        ratios[name] = statistics.median(reached)
        times = ", ".join(f"over {ratio:.1f}×" if ratio == PATIENCE else f"{ratio:.1f}×" for ratio in reached)
        last = in_percent([course[-1][1] for course in by_seed])
        lines.append(f"  {name} has a front as good after {times} that time, and ends with {last}")
    return Score(brute_force / seconds, ratios, shares(fronts)), lines


def extrapolated(sample: Run, size: int) -> float:
    first, last = sample.trials[0].at, sample.trials[-1].at
    return first + (size - 1) * (last - first) / (len(sample.trials) - 1)


def _disagreement(judge: Judge, theirs: dict[str, list[Run]]) -> float:
    """Kernel Tuner's variants are judged as their woven twins, which is fair only if they compute the same."""
    trials = [trial for runs in theirs.values() for trial in runs[0].trials if judge.errors.get(trial.variant.key)]
    return statistics.quantiles((abs(trial.error / judge.errors[trial.variant.key] - 1) for trial in trials), n=10)[-1]
