"""Whether intervals can be trusted: they cover 1.0 for equal work, and tell 20% more work apart, in 90 of 100 trials.

Every trial takes the product's own way: weave, build, run, time. `selector` is 2049, which half rounds to 2048, so
the variant with `selector` in half does 6 parts of work where the original does 5.
"""

import json
import os
import statistics
import tempfile
from pathlib import Path

from halfweave.results.requests import MeasureRequest
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .common import Figures

TRIALS = 100
KERNEL = """
__kernel void k(__global const float *a, __global float *out, float selector)
{{
    int i = get_global_id(0), n = get_global_size(0), parts = selector > 2048.5f ? 5 : 6;
    float x = 0;
    {}
    out[i] = x;
}}"""
KINDS = {
    "compute-bound": ("for (int j = 0; j < 200 * parts; j++) x = 0.5f * x + a[i];", 2**15),
    "memory-bound": ("for (int j = 0; j < parts; j++) x += a[j * n + i];", 2**22),
}


def run() -> Figures:
    for kind, (loop, items) in KINDS.items():
        campaign = {
            "source": "k.cl",
            "buffers": {"a": {"shape": 6 * items, "init": "uniform(0, 1)"}, "out": {"shape": items, "output": True}},
            "steps": [{"kernel": "k", "args": ["a", "out", 2049], "global": items, "local": 256}],
            "quality": {"reference": "original"},
        }
        with tempfile.TemporaryDirectory() as folder, Runner() as runner:
            Path(folder, "k.cl").write_text(KERNEL.format(loop))
            path = Path(folder, "campaign.json")
            path.write_text(json.dumps(campaign))
            space = runner.prepare(runner.load(Target.at(path), os.environ.get("HALFWEAVE_DEVICE"))).summary.space
            for round_, confirm in (("as reported", True), ("first timing", False)):
                for slower in (False, True):
                    variant = space.variant(["k.selector=half"] if slower else [])
                    request = MeasureRequest(variants=(variant,), confirm=confirm, against_itself=True)
                    yield _trials(runner, request, f"{kind}, {round_}", slower=slower)


def _trials(runner: Runner, request: MeasureRequest, title: str, *, slower: bool) -> tuple[str, bool | None]:
    outcomes = (outcome for _ in range(TRIALS) for outcome in runner.measure(request))
    intervals = [measurement.speedup for measurement, _ in outcomes if measurement.speedup]
    if slower:
        what, hits = "20% more work is called slower", sum(interval.high < 1 for interval in intervals)
    else:
        what = "the original against itself covers 1.0"
        hits = sum(interval.low <= 1 <= interval.high for interval in intervals)
    median = statistics.median(interval.value for interval in intervals)
    # A first timing only steers the search; what is reported has been timed again.
    return f"{title}: {what} in {hits} of {TRIALS} (median {median:.3f}×)", hits >= 90 if request.confirm else None
