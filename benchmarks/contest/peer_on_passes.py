"""Kernel Tuner on a whole pass. It runs as a process of its own, on a job that `problem` describes.

Kernel Tuner times single launches, so it gets an empty kernel, and an observer makes the pass. That builds the woven
variant and runs it once, for both its time and its error: the least that any search on whole passes can pay.
"""

import json
import math
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from typing import Any

import kernel_tuner
import numpy as np
import pyopencl as cl
from kernel_tuner.observers import BenchmarkObserver

from halfweave.core.folder import Folder
from halfweave.core.formats import width
from halfweave.core.sites import Site
from halfweave.problem.problem import Problem
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.workload import Workload
from halfweave.runner.child.scoring.reference import WorkloadReference
from tests.support import SILENT, any_device

FAILED = 1e30
LARGEST_SPACE = 20_000  # it lists the whole space before it starts


class WholePass(BenchmarkObserver):  # type: ignore[misc]
    def __init__(self, workload: Workload, groups: dict[str, list[Site]]) -> None:
        self._workload = workload
        self._groups = groups
        self._reference = WorkloadReference(workload, None, None)
        self._formats: dict[str, str] = {}

    def register_configuration(self, params: dict[str, str]) -> None:
        self._formats = {
            site.name: site.nearest_to(params[group]) for group, sites in self._groups.items() for site in sites
        }

    def get_results(self) -> dict[str, Any]:
        variant = self._workload.space.original.with_formats(self._formats)
        executable = self._workload.executable(variant, "the variant", SILENT)
        error = self._reference.score(executable.checked_outputs(), every_metric=False).error
        return {
            "formats": variant.formats,
            "seconds": executable.record.device_seconds,
            "error": FAILED if error is None else error,
            "ended": time.time(),
        }


def choices_of(sites: list[Site]) -> list[str]:
    """No wider ones than are declared, which would only waste its time."""
    return [choice for choice in sites[0].choices if width(choice) <= width(sites[0].declared)]


def groups_of(sites: list[Site]) -> dict[str, list[Site]]:
    """Each site by itself. If that is too many, the variables of each kernel share one format."""
    is_small = math.prod(len(choices_of([site])) for site in sites) <= LARGEST_SPACE
    groups: dict[str, list[Site]] = {}
    for site in sites:
        name = site.name if is_small or site.buffers else site.name.partition(".")[0]
        groups.setdefault(name, []).append(site)
    return {f"group_{number}": members for number, members in enumerate(groups.values())}


def main(job: dict[str, Any], scratch: Path) -> None:
    path, device = Path(job["campaign"]), any_device()
    problem = Problem.read(Folder(path.parent), path.name, (), device.macros)
    workload = Workload(problem, problem.space, device, Builds(device.context), scratch, SILENT)
    groups = groups_of([site for site in problem.space.sites if not site.pinned])
    platforms = [platform.name.strip() for platform in cl.get_platforms()]
    results, _ = kernel_tuner.tune_kernel(
        "nothing",
        "__kernel void nothing(int unused) {}",
        1,
        [np.int32(0)],
        {group: choices_of(sites) for group, sites in groups.items()} | {"block_size_x": [1]},
        observers=[WholePass(workload, groups)],
        iterations=1,
        objectives={"seconds": False, "error": False},
        strategy=job["strategy"],
        strategy_options={"time_limit": job["seconds"], "max_fevals": 10**6},
        cache=str(scratch / "cache.json"),
        seed=job["seed"],
        lang="OpenCL",
        platform=platforms.index(device.description.platform),
        quiet=True,
    )
    measured = sorted({result["ended"]: result for result in results if "ended" in result}.items())
    # Building the empty kernel is not held against it.
    forgiven = accumulate(result["compile_time"] / 1e3 for _, result in measured)
    trials = [
        {name: result[name] for name in ("formats", "seconds", "error")} | {"at": ended - job["started"] - seconds}
        for (ended, result), seconds in zip(measured, forgiven, strict=True)
    ]
    Path(job["out"]).write_text(json.dumps(trials))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(json.loads(sys.stdin.read()), Path(folder))
