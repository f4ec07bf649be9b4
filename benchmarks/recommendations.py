"""Whether fresh searches agree on what is best, and whether a busy machine can get a wrong speedup proven."""

import os
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from halfweave.core.folder import Folder
from halfweave.core.variants import Variant
from halfweave.measure.timing import Interval, speedup_of, time_rounds
from halfweave.problem.problem import Problem
from halfweave.report import wording
from halfweave.results.simpler import changes_of, without
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.memory import Memory
from tests.support import SILENT, any_device

from .common import ROOT, Figures, cold_command

EXAMPLES = ("stencil", "nbody", "options")
_SEARCHES, _MOST_APART = 10, 1.05
_SEARCHES_FOR_NOTHING, _OF_THOSE_ORIGINAL = 20, 19
_ROUNDS = 200
_MOST_ABOVE_QUIET = 1.15
# The longest burst and the longest pause, in seconds. Each is drawn anew, from a fifth of that on.
_BURSTS = ((0.02, 0.03), (0.3, 0.5), (3, 4))
_LOAD = """
import random, sys, time
random.seed(0)
while True:
    end = time.monotonic() + random.uniform(0.2, 1) * float(sys.argv[1])
    while time.monotonic() < end:
        pass
    time.sleep(random.uniform(0.2, 1) * float(sys.argv[2]))
"""


class _Timer:
    """Times any variants of a campaign in the same rounds, apart from any search."""

    def __init__(self, campaign: Path) -> None:
        self._device = device = any_device()
        self._problem = Problem.read(Folder(campaign.parent), campaign.name, (), device.macros)
        self.space = self._problem.space
        self._builds = Builds(device.context)
        self._memory = Memory(
            device, self._problem.plan, {name: input_.data() for name, input_ in self._problem.plan.inputs.items()}
        )

    def times(self, variants: Sequence[Variant], rounds: int = _ROUNDS) -> list[list[float]]:
        runs = []
        for variant in variants:
            plan = self._problem.under(variant.setting).plan
            woven = self._problem.weave(variant, self._device.capabilities)
            executable = Executable("the variant", woven, plan, self._builds, self._memory, SILENT)
            executable.run()
            runs.append(executable.run)
        return time_rounds(runs, rounds)


def _misses_budget(variant: Variant, results: Sequence[Any]) -> bool:
    """Whether any of these searches found that."""
    return any(
        listed["id"] == variant.key and not listed["within_budget"]
        for document in results
        for listed in document["variants"]
    )


def _variant(results: Any, key: str, timer: _Timer) -> Variant:
    listed = next(variant for variant in results["variants"] if variant["id"] == key)
    own = timer.space.tuning.own
    parameters = {name: value for name, value in listed["parameters"].items() if own.get(name) != value}
    return Variant(
        formats=listed["formats"], arithmetic=listed["arithmetic"], parameters=parameters, encodings=listed["encodings"]
    )


def agreement() -> Figures:
    for name in os.environ.get("HALFWEAVE_BENCHMARK_EXAMPLES", ",".join(EXAMPLES)).split(","):
        yield from _agreement_on(name)


def _agreement_on(name: str) -> Figures:
    campaign = ROOT / "examples" / name / "campaign.toml"
    runs = [cold_command("tune", campaign) for _ in range(_SEARCHES)]
    results = [run.document for run in runs]
    timer = _Timer(campaign)
    chosen = [_variant(document, document["best"], timer) for document in results]
    bests = list({best.key: best for best in chosen}.values())
    counts = Counter(best.key for best in chosen)
    original, *times = timer.times([timer.space.original, *bests])
    speeds = [speedup_of(times[0], own).value for own in times]
    idle = 0
    for best, own in zip(bests, times, strict=True):
        gains = _gains_of_changes(timer, best, results)
        if any(gain.low <= 1 for gain in gains):
            idle += counts[best.key]
        least = wording.speedup(min(gains, key=lambda gain: gain.value, default=None))
        what = f"{wording.speedup(speedup_of(original, own))} with {wording.changes(best, timer.space.original)}"
        yield f"{name}, {counts[best.key]} times: {what}; the change that gains least gives {least}", None
    apart = max(speeds) / min(speeds)
    seconds = statistics.median(run.seconds for run in runs)
    yield (
        f"{name}: {_SEARCHES} searches of {seconds:.0f} s, with bests {apart - 1:.1%} apart",
        apart <= _MOST_APART,
    )
    yield f"{name}: {idle} of them carry a change that gains nothing", not idle


def _gains_of_changes(timer: _Timer, best: Variant, results: Sequence[Any]) -> list[Interval]:
    simpler = [without(timer.space, best, [change]) for change in changes_of(timer.space, best)]
    simpler = [variant for variant in simpler if not _misses_budget(variant, results)]
    own, *others = timer.times([best, *simpler])
    return [speedup_of(times, own) for times in others]


def nothing_to_gain() -> Figures:
    campaign = ROOT / "benchmarks" / "kernels" / "hash" / "campaign.toml"
    results = [cold_command("tune", campaign).document for _ in range(_SEARCHES_FOR_NOTHING)]
    originals = sum(document["best"] == document["original"] and not document["busy"] for document in results)
    variants = statistics.median(len(document["variants"]) for document in results)
    figure = f"{originals} of {len(results)} searches of about {variants:.0f} variants recommend the original"
    yield figure, originals >= _OF_THOSE_ORIGINAL


@contextmanager
def _bursts(burst: float, pause: float) -> Iterator[None]:
    """Load every core, at the same moments."""
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", _LOAD, str(burst), str(pause)]))
            stack.callback(process.kill)
        yield


def busy() -> Figures:
    for name in EXAMPLES:
        campaign = ROOT / "examples" / name / "campaign.toml"
        timer = _Timer(campaign)
        for burst, pause in _BURSTS:
            with _bursts(burst, pause):
                results = cold_command("tune", campaign).document
            what = f"{name}, bursts of up to {burst:g} s"
            proven = [
                listed for listed in results["variants"] if listed["proven"] and listed["id"] != results["original"]
            ]
            if not proven:
                yield f"{what}: nothing is proven. {results['verdict'][:70]}…", True
                continue
            variants = [_variant(results, listed["id"], timer) for listed in proven]
            above = []
            for listed, variant in zip(proven, variants, strict=True):
                original_times, own_times = timer.times([timer.space.original, variant], _ROUNDS // 5)
                quiet = speedup_of(original_times, own_times)
                above.append(listed["speedup"]["value"] / quiet.value)
            figure = f"{len(proven)} proven speedups are {min(above):.2f} to {max(above):.2f} times the quiet machine's"
            yield f"{what}: {figure}", max(above) <= _MOST_ABOVE_QUIET
