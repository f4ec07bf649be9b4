"""The best variant that `tune` finds, against what its bytes allow and against kernels written by hand."""

import os
import statistics
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from halfweave.core.arrays import Array, as_doubles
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
        launch["kernel"] = name
        launch["global"][0] = f"{launch['global'][0]} // {name.rpartition('_')[2]}"
        (scratch / "campaign.toml").write_text(tomlkit.dumps(document))
        problems[name] = Problem.read(Folder(scratch), "campaign.toml", (), device.macros)
    return problems


def _figures_of(name: str, device: Any) -> Figures:
    folder = ROOT / "benchmarks" / "kernels" / name
    results = cold_command("tune", folder / "campaign.toml").document
    best = Variant(**next(variant for variant in results["variants"] if variant["id"] == results["best"]))
    problem = Problem.read(Folder(folder), "campaign.toml", (), device.macros)
    builds = Builds(device.context)
    # All work in the same memory, as in a campaign.
    memory = Memory(device, problem.plan, {buffer: input_.data() for buffer, input_ in problem.plan.inputs.items()})

    def executable_of(campaign: Problem, variant: Variant) -> Executable:
        return Executable(name, campaign.weave(variant, device.capabilities), campaign.plan, builds, memory, SILENT)

    with tempfile.TemporaryDirectory() as scratch:
        campaigns = _by_hand(folder, Path(scratch), device)
        by_hand = {kernel: executable_of(campaign, campaign.space.original) for kernel, campaign in campaigns.items()}
    original, tuned = executable_of(problem, problem.space.original), executable_of(problem, best)
    reference = _first_output(original)
    for executable in (tuned, *by_hand.values()):
        distance = np.linalg.norm(_first_output(executable) - reference)
        assert distance <= results["quality"]["budget"] * np.linalg.norm(reference)
    original.buffers.use_inputs_in_place(original.run)
    runs = [executable.run for executable in (original, tuned, *by_hand.values())]
    original_times, tuned_times, *times_by_hand = time_rounds(runs, _ROUNDS)

    gain = speedup_of(original_times, tuned_times)
    fewer_bytes = original.buffer_bytes / tuned.buffer_bytes
    changes = wording.changes(best, problem.space.original)
    yield f"{name}, {KERNELS[name]}: {changes}; {1e3 * statistics.median(tuned_times):.2f} ms", None
    is_streaming = KERNELS[name] == "streaming"
    yield (
        f"{name}: {wording.speedup(gain)}, with {fewer_bytes:.1f} times fewer bytes",
        gain.value >= 4 * _OF_BYTES if is_streaming else None,
    )
    behind = {kernel: speedup_of(tuned_times, times) for kernel, times in zip(by_hand, times_by_hand, strict=True)}
    fastest = max(behind, key=lambda kernel: behind[kernel].value)
    yield f"{name}: by hand, {', '.join(f'{kernel} {ratio.value:.2f}' for kernel, ratio in behind.items())}", None
    yield (
        f"{name}: it takes {wording.speedup(behind[fastest])} the time of {fastest}",
        behind[fastest].value <= _OF_HAND,
    )


def _first_output(executable: Executable) -> Array:
    data, *_ = executable.checked_outputs().values()
    return as_doubles(data[()]).copy()


def run() -> Figures:
    for name in KERNELS:
        yield from _figures_of(name, any_device())
