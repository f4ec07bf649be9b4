"""Time and memory grow at most about tenfold with ten times the data, and memory not with the variants' outputs."""

import statistics
import tempfile
from pathlib import Path

from .common import SEEDS, Figures, cold_command
from .contest.problem import Contest

_ROWS, _COLUMNS = 1024, 1026
_ABOUT_TENFOLD = 11


def run() -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        contest, medians = Contest("wave", Path(scratch)), []
        for rows in (_ROWS, 10 * _ROWS):
            # A time limit that either search met would hide its growth.
            runs = [cold_command("tune", contest.campaign({"rows": rows}, seed=seed, seconds=3600)) for seed in SEEDS]
            figures = [(seconds, peak / 2**20, len(results["variants"])) for results, seconds, peak in runs]
            median = [statistics.median(column) for column in zip(*figures, strict=True)]
            medians.append(median)
            yield f"{rows:,} rows: {median[0]:.1f} s and {median[1]:,.0f} MiB, for {median[2]} variants", None
        for column, title in enumerate(("time", "memory")):
            growth = medians[1][column] / medians[0][column]
            yield f"{title} grows {growth:.1f}× with ten times the data", growth <= _ABOUT_TENFOLD

        short, long = (
            cold_command("tune", contest.campaign(strategy="exhaustive", seconds=limit)) for limit in (8, 60)
        )
    counts = [len(results["variants"]) for results, _, _ in (short, long)]
    added_share = (long.peak - short.peak) / (counts[1] - counts[0]) / (8 * _ROWS * _COLUMNS)
    peaks = f"{short.peak / 2**20:,.0f} MiB for {counts[0]} variants, {long.peak / 2**20:,.0f} MiB for {counts[1]}"
    yield f"{peaks}: each further one adds {added_share:.1%} of an output's size", added_share < 0.05
