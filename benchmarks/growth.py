"""Ten times the loops, lines or sites cost at most 12 times the time, for everything that reads the source.

Each size is analysed in a process of its own, after a small kernel has loaded all that is loaded once. The time is
that process's CPU time.
"""

import json
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from halfweave.core.folder import Folder
from halfweave.languages.capabilities import Capabilities
from halfweave.problem.problem import Problem
from halfweave.problem.source_file import SourceFile, draft
from halfweave.problem.summarise import summarise
from halfweave.results.results import sites_document
from halfweave.runner.child import start_deep_thread
from halfweave.transforms.bounds.independence import accesses_ignore_floats
from halfweave.transforms.bounds.program import instrument
from halfweave.transforms.instruments import ranges
from halfweave.transforms.instruments.divergence import Profiling
from halfweave.transforms.instruments.operations import Counting
from halfweave.transforms.stragglers.controls import Controls
from halfweave.transforms.vectors.parameters import VECTOR_WIDTH

from .common import Figures
from .growth_kernels import SHAPES, write_campaign

MOST = 12


def run() -> Figures:
    for name, (_, small) in SHAPES.items():
        # The smaller size runs before and after the larger, so that a change in the machine's speed meets both.
        times = [_seconds_in_new_process(name, size) for size in (small, 10 * small, small)]
        before, after = statistics.mean(times[::2]), times[1]
        figure = f"{small:,} {name}: {before:.2f} s; {10 * small:,}: {after:.2f} s; {after / before:.1f} times as long"
        yield figure, after <= MOST * before


def _seconds_in_new_process(shape: str, size: int) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_seconds, shape, size).result()


def _seconds(shape: str, size: int) -> float:
    times = []

    def work() -> None:
        for count in (2, size):
            with tempfile.TemporaryDirectory() as folder:
                write_campaign(Path(folder), shape, count)
                started = time.process_time()
                analyse(Path(folder))
                times.append(time.process_time() - started)

    start_deep_thread(work).join()
    return times[1]


def analyse(path: Path) -> None:
    """What `inspect`, `init` and `tune` do with a source, short of building it."""
    folder, capabilities = Folder(path), Capabilities()
    kernel = SourceFile(folder, "k.cl", (), None)
    json.dumps(sites_document(kernel.summary()))
    draft(kernel.kernels, "k", "k.cl", ())

    document = json.loads((path / "campaign.json").read_text())
    (path / "aspect.json").write_text(json.dumps(document | {"aspect": "AccumulatorsStayWide"}))
    summarise(Problem.read(folder, "aspect.json", (), None))

    problem = Problem.read(folder, "campaign.json", (), None)
    summarise(problem, "a device").model_dump_json()
    accesses_ignore_floats(problem.sources, problem.plan)

    vectors = {parameter.name: 4 for parameter in problem.space.offered(VECTOR_WIDTH)}
    in_half = problem.space.variant(["*=half"])
    assert problem.weave(in_half.with_parameters(vectors), capabilities).standalone
    [woven] = problem.weave(in_half, capabilities).programs
    instrument(woven, problem.plan.kernels, detailed=False).woven.standalone()

    program, controls = woven.program, problem.kernels.analysis(Controls)
    site_names = {index: site.name for index, site in problem.sites.site_of.items()}
    slots = {name: slot for slot, name in enumerate(problem.sites.declarations)}
    Counting(program, site_names, capabilities).woven().standalone()
    ranges.instrument(
        program, {index: slots[name] for index, name in site_names.items()}, capabilities
    ).woven.standalone()
    _ = controls.may_diverge
    Profiling(program, list(controls.named.values()), capabilities).woven().standalone()
