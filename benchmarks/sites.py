"""Halfweave's strategies and Kernel Tuner's for fronts on a kernel with 32 sites, for a minute each."""

import statistics
import tempfile
from pathlib import Path

from .common import SEEDS, Figures
from .contest.judge import ZEROS, Judge, device, front_of
from .contest.problem import Contest

SECONDS = 60
# Kernel Tuner lists its whole space before it starts, which 3**32 configurations rule out. So it gets the sites in
# nine groups, as someone who knows the data would make them: the species by their abundance.
_GROUPS = [
    ["n2", "o2", "h2o", "co2"],
    ["co"],
    ["ar"],
    ["ch4", "h2"],
    ["oh"],
    ["no", "o", "h", "ho2"],
    ["kelvins", "enthalpy", "pressure"],
    ["t", "capacity", "moles"],
    [f"of_{name}" for name in "n2 o2 h2o co2 co ar ch4 oh h2 no o h ho2".split()],
]


def run() -> Figures:
    platform, ties = device().platform, {site: group[0] for group in _GROUPS for site in group}
    with tempfile.TemporaryDirectory() as scratch:
        contest = Contest("mixture", Path(scratch))
        runs = {
            name: [contest.tuned(strategy=name, seed=seed, seconds=SECONDS) for seed in SEEDS]
            for name in ("auto", "delta", "nsga2")
        }
        runs["exhaustive"] = [contest.tuned(strategy="exhaustive", seed=0, seconds=SECONDS)]  # its order has no seed
        for name in ("nsga2", "nsga3"):
            runs[f"Kernel Tuner's {name}"] = [
                contest.tuned_by_peer(platform, name, seed, SECONDS, ties) for seed in SEEDS
            ]
        fronts = {name: [front_of(run.trials, contest.budget) for run in by_seed] for name, by_seed in runs.items()}
        judge = Judge(contest, [front for by_seed in fronts.values() for front in by_seed])
    volumes = {
        name: [statistics.median(judge.volume(front, zero) for front in by_seed) for zero in ZEROS]
        for name, by_seed in fronts.items()
    }
    for name, by_seed in runs.items():
        shares = [volume / auto for volume, auto in zip(volumes[name], volumes["auto"], strict=True)]
        figure = (
            f"{name}: {' and '.join(f'{share:.1%}' for share in shares)} of auto's hypervolume,"
            f" {statistics.median(map(judge.best, fronts[name])):.2f}× within the budget,"
            f" {statistics.median(len(run.trials) for run in by_seed)} variants"
            f" in {statistics.median(run.seconds for run in by_seed):.0f} s"
        )
        yield figure, None if name == "auto" else max(shares) <= 1
