"""After the parse, a variant weaves in under 5 ms; a file with 400 sites is inspected in under 2 s."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from halfweave.core.folder import Folder
from halfweave.languages.capabilities import Capabilities
from halfweave.problem.problem import Problem

from .common import ROOT, Figures, cold_command

VARIANTS, SITES = 200, 400


def run() -> Figures:
    for campaign in sorted(ROOT.glob("examples/*/campaign.toml")):
        started = time.perf_counter()
        problem = Problem.read(Folder(campaign.parent), campaign.name, (), None)
        parse = time.perf_counter() - started
        choose, times = random.Random(0).choice, []
        for _ in range(VARIANTS):
            variant = problem.space.at(map(choose, problem.space.dimensions.values()))
            started = time.perf_counter()
            assert problem.weave(variant, Capabilities("builtin")).standalone
            times.append(time.perf_counter() - started)
        median = statistics.median(times)
        figure = f"{campaign.parent.name}, {len(problem.space.sites)} sites: {median * 1e3:.2f} ms a variant"
        yield f"{figure}, {median / parse:.1%} of the parse", median < 5e-3

    with tempfile.TemporaryDirectory() as folder:
        kernel = Path(folder, "large.cl")
        kernel.write_text(_large_kernel())
        runs = [cold_command("inspect", kernel) for _ in range(5)]
        empty = min(cold_command("inspect", ROOT / "examples/matmul/matmul.cl").seconds for _ in range(5))
    seconds = statistics.median(run.seconds for run in runs)
    figure = f"`inspect` of {len(runs[0].document['sites'])} sites: {seconds:.2f} s, start-up included"
    yield f"{figure}, {seconds / empty:.1f} times that of 3 sites", seconds < 2


def _large_kernel() -> str:
    lines = ["#define MIX(p, q) (0.25 * (p) + sqrt(fabs(q)))", "typedef double real;"]
    lines += ["__kernel void k(__global const real *a, __global real *out)", "{", "int i = get_global_id(0);"]
    lines.append("real v0 = a[i];")
    lines += [f"real v{n} = MIX(v{n - 1}, v{n // 2}) * a[i + {n}] - v{n // 3};" for n in range(1, SITES - 2)]
    return "\n".join([*lines, f"out[i] = v{SITES - 3};", "}"])
