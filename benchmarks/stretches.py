"""Speedups from stretches and from turns, against those from pairs of whole passes.

All are timed in one process and the same memory, since a speedup can move by a tenth from one process to the next.
"""

import io
import math
import os
import statistics
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from halfweave.core.folder import Folder
from halfweave.core.variants import Variant
from halfweave.measure.timing import Interval, time_rounds
from halfweave.problem.problem import Problem
from halfweave.results.requests import MeasureRequest
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.session import Session
from halfweave.runner.messages import MeasurementNote, StartSession, decode
from tests.support import any_device

from .common import Figures, variant_of
from .long_passes import CAMPAIGNS, campaign_file, entry_of, searched

TRIALS = int(os.environ.get("HALFWEAVE_BENCHMARK_TRIALS", "100"))  # in all, for each way of timing
WAYS = ("stretch", "turns")


def run() -> Figures:
    trials = math.ceil(TRIALS / len(CAMPAIGNS))
    covered: Counter[str] = Counter()
    for name in CAMPAIGNS:
        results, _ = searched(name)
        with campaign_file(name, {}, {}) as path:
            pairs, timed = _timed(path, _leader(results), trials)
        truth = statistics.median(pairs)
        low, _, high = statistics.quantiles(pairs, n=4)
        yield (
            f"{name}: {truth:.2f}× by {len(pairs)} pairs of whole passes, with quartiles of {low:.2f} and {high:.2f}",
            None,
        )
        for way, speedups in timed.items():
            hits = sum(speedup.low <= truth <= speedup.high for speedup in speedups)
            covered[way] += hits
            off = statistics.median(speedup.value for speedup in speedups) / truth - 1
            yield (
                f"  by {way}, the median is {off:+.1%} off, and {hits} of {trials} intervals cover it",
                abs(off) <= 0.05,
            )
    for way, hits in covered.items():
        yield f"by {way}: {hits} of {trials * len(CAMPAIGNS)} intervals cover it", hits >= 0.9 * trials * len(CAMPAIGNS)


def _leader(results: Any) -> Variant:
    """Never the original, whose speedup is 1 by definition, and so tests nothing."""
    leader = entry_of(results, "candidate" if results["candidate"] else "best")
    if leader["id"] == results["original"]:
        others = [entry for entry in results["variants"] if entry is not leader and entry["status"] == "ok"]
        leader = max(others, key=lambda entry: entry["speedup"]["value"])
    return variant_of(leader)


def _timed(path: Path, variant: Variant, trials: int) -> tuple[list[float], dict[str, list[Interval]]]:
    """The three ways alternate, since a shared machine changes a speedup from one minute to the next."""
    device, replies = any_device(), io.StringIO()
    problem, channel = Problem.read(Folder(path.parent), path.name, (), device.macros), Channel(replies, input)
    pairs: list[float] = []
    timed: dict[str, list[Interval]] = {way: [] for way in WAYS}
    with tempfile.TemporaryDirectory() as scratch:
        session = Session(problem, device, channel, StartSession(scratch=scratch, bandwidth=None, reference_crash=None))
        session.study_original()
        whole = [
            session.workload.executable(timed_variant, "it", channel).run
            for timed_variant in (problem.space.original, variant)
        ]
        for _ in range(trials):
            pairs += (before / after for before, after in zip(*time_rounds(whole, 2), strict=True))
            for way, speedups in timed.items():
                session.measurer.measure(MeasureRequest(variants=(variant,), confirm=way == "turns"), math.inf, None)
                note = decode(replies.getvalue().splitlines()[-1])
                assert isinstance(note, MeasurementNote) and note.measurement.speedup
                speedups.append(note.measurement.speedup)
    return pairs, timed
