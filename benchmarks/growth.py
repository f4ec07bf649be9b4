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
from halfweave.problem.problem import Subject
from halfweave.results.results import sites_document
from halfweave.runner.child import start_deep_thread
from halfweave.transforms.bounds.independence import accesses_ignore_floats
from halfweave.transforms.bounds.program import instrument
from halfweave.transforms.instruments import ranges
from halfweave.transforms.instruments.divergence import Profiling
from halfweave.transforms.instruments.operations import Counting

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
    kernel = Subject.of_kernel(folder, "k.cl", (), None)
    json.dumps(sites_document(kernel.summary()))
    kernel.draft("k", "k.cl", ())

    document = json.loads((path / "campaign.json").read_text())
    (path / "aspect.json").write_text(json.dumps(document | {"aspect": "AccumulatorsStayWide"}))
    Subject.of_campaign(folder, "aspect.json", (), None).summary()

    subject = Subject.of_campaign(folder, "campaign.json", (), None)
    assert subject.plan is not None
    subject.summary("a device").model_dump_json()
    accesses_ignore_floats(subject.sources, subject.plan)

    vectors = {extra.name: 4 for extra in subject.space.offered("vector")}
    in_half = subject.space.variant(["*=half"])
    assert subject.weave(in_half.with_parameters(vectors), capabilities).standalone
    [woven] = subject.weave(in_half, capabilities).programs
    instrument(woven, subject.plan.kernels, detailed=False).woven.standalone()

    program, controls = woven.program, subject.extras.controls
    site_names = {index: site.name for index, site in subject.sites.site_of.items()}
    slots = {name: slot for slot, name in enumerate(subject.sites.declarations)}
    Counting(program, site_names, capabilities).woven().standalone()
    ranges.instrument(
        program, {index: slots[name] for index, name in site_names.items()}, capabilities
    ).woven.standalone()
    _ = controls.may_diverge
    Profiling(program, list(controls.named.values()), capabilities).woven().standalone()
