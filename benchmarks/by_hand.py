"""The best variant that `tune` finds, against what its bytes allow and against kernels written by hand."""

import os
import statistics
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from halfweave.core.arrays import as_doubles
from halfweave.core.folder import Folder
from halfweave.core.variants import Variant
from halfweave.measure.timing import speedup_of, time_rounds
from halfweave.problem.problem import Problem
from halfweave.problem.source_file import SourceFile
from halfweave.report import wording
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.memory import Memory
from tests.support import SILENT, any_device

from .common import ROOT, Figures, cold_command

KERNELS = {"blend": "streaming", "triad": "streaming", "smooth": "stencil", "potential": "compute-bound"}
_ROUNDS, _OF_BYTES, _OF_HAND = 60, 0.85, 1.1


def _by_hand(folder: Path, scratch: Path, device: Any) -> dict[str, Problem]:
    """A kernel's name ends with the number of elements that each of its work-items has."""
    source = os.path.relpath(folder / "by_hand.cl", scratch)
    problems = {}
    for name in SourceFile(Folder(scratch), source, (), device.macros).sources.kernels:
        document: dict[str, Any] = tomllib.loads((folder / "campaign.toml").read_text()) | {"source": source}
        launch = document["steps"][0]
        launch["kernel"], launch["global"][0] = name, f"{launch['global'][0]} // {name.rpartition('_')[2]}"
        (scratch / "campaign.toml").write_text(tomlkit.dumps(document))
        problems[name] = Problem.read(Folder(scratch), "campaign.toml", (), device.macros)
    return problems


def _one(name: str, device: Any) -> Figures:
    folder = ROOT / "benchmarks" / "kernels" / name
    results = cold_command("tune", folder / "campaign.toml").document
    best = Variant(**next(one for one in results["variants"] if one["id"] == results["best"]))
    problem, builds = Problem.read(Folder(folder), "campaign.toml", (), device.macros), Builds(device.context)
    assert problem.plan is not None
    # All work in the same memory, as in a campaign.
    memory = Memory(device, {buffer: one.data() for buffer, one in problem.plan.inputs.items()})

    def executable(one: Problem, variant: Variant) -> Executable:
        assert one.plan is not None
        return Executable(name, one.weave(variant, device.capabilities), one.plan, builds, memory, SILENT)

    with tempfile.TemporaryDirectory() as scratch:
        hands = {
            hand: executable(one, one.space.original) for hand, one in _by_hand(folder, Path(scratch), device).items()
        }
    runners = [executable(problem, problem.space.original), executable(problem, best), *hands.values()]
    outputs = (as_doubles(next(iter(one.checked_outputs().values()))[()]).copy() for one in runners)
    reference = next(outputs)
    assert all(
        np.linalg.norm(one - reference) <= results["quality"]["budget"] * np.linalg.norm(reference) for one in outputs
    )
    runners[0].buffers.spare_copies(runners[0].run)
    original, own, *others = time_rounds([one.run for one in runners], _ROUNDS)

    gain, allowed = speedup_of(original, own), runners[0].buffer_bytes / runners[1].buffer_bytes
    changes = wording.changes(best, problem.space.original)
    yield f"{name}, {KERNELS[name]}: {changes}; {1e3 * statistics.median(own):.2f} ms", None
    is_streaming = KERNELS[name] == "streaming"
    yield (
        f"{name}: {wording.speedup(gain)}, with {allowed:.1f} times fewer bytes",
        gain.value >= 4 * _OF_BYTES if is_streaming else None,
    )
    behind = {hand: speedup_of(own, times) for hand, times in zip(hands, others, strict=True)}
    fastest = max(behind, key=lambda hand: behind[hand].value)
    yield f"{name}: by hand, {', '.join(f'{hand} {ratio.value:.2f}' for hand, ratio in behind.items())}", None
    yield (
        f"{name}: it takes {wording.speedup(behind[fastest])} the time of {fastest}",
        behind[fastest].value <= _OF_HAND,
    )


def run() -> Figures:
    for name in KERNELS:
        yield from _one(name, any_device())
