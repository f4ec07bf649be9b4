"""Kernels with hundreds of sites or accesses, on a device."""

import json
import zipfile

import numpy as np
import pytest

from halfweave.core.errors import InputError
from halfweave.results.requests import MeasureRequest
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.profilers.operations import OperationProfiler
from halfweave.runner.child.profilers.ranges import RangeProfiler
from halfweave.runner.handle import Runner
from halfweave.runner.parent import original as study
from halfweave.runner.target import Target
from halfweave.transforms.bounds.access import CannotCheck
from tests.support import SILENT, halfweave

X = np.array([-3, 0.5, 2, 7])


def chain(count):
    """t0 is x, and each further one is 1 more."""
    lines = "\n".join(f"double t{n + 1} = t{n} + 1;" for n in range(count))
    return f"""__kernel void k(__global const double *x, __global double *out) {{
        double t0 = x[get_global_id(0)];\n{lines}\nout[get_global_id(0)] = t{count}; }}"""


def test_operations_that_share_counters_are_all_counted(lab):
    loaded = lab.campaign(chain(300), {"x": X, "out": 4}, size=4)
    builds, memory = Builds(lab.device.context), loaded.memory()
    original = Executable("it", loaded.woven(), loaded.problem.plan, builds, memory, SILENT)
    original.run()
    counts = OperationProfiler(loaded.problem, builds, memory, SILENT, original).counts()
    work = counts.work_of(loaded.space.variant(["k.t1??=float"]), original)
    assert (work.operations, work.bytes) == ({"double": 4 * 200, "float": 4 * 100}, 2 * 4 * 8)


def test_each_of_many_sites_gets_its_range(lab):
    loaded = lab.campaign(chain(300), {"x": X, "out": 4}, size=4)
    ranges = RangeProfiler(loaded.problem, Builds(lab.device.context), loaded.memory(), SILENT).ranges()
    for n in range(301):
        found, values = ranges[f"k.t{n}"], X + n
        assert (found.lowest, found.highest, found.smallest) == (n - 3, n + 7, min(abs(values[values != 0])))


@pytest.mark.slow
def test_a_stray_read_among_hundreds_of_accesses_is_found(desk, runtime):
    lines = "".join(f"out[0] += x[{4 if n == 150 else n % 4}];\n" for n in range(200))
    source = f"__kernel void k(__global const double *x, __global double *out) {{\n{lines}}}"
    campaign = desk.campaign_file(source, {"x": X, "out": 1})
    with Runner() as runner, pytest.raises(InputError, match=r"reads x\[4\] at k.cl:152"):
        runner.prepare(runner.load(Target.at(campaign), runtime))


def test_a_pointer_that_is_chosen_among_many_keeps_its_own_bounds(desk, runtime):
    choices = "".join(f"n == {n} ? {'x' if n == 25 else 'out'} : " for n in range(30))
    source = f"""__kernel void k(__global double *x, __global double *out, int n) {{
        __global double *chosen = {choices}out; out[0] = chosen[5]; }}"""
    campaign = desk.campaign_file(source, {"x": X, "out": 8}, ["x", "out", 25])
    with Runner() as runner, pytest.raises(InputError, match=r"reads x\[5\] at k.cl:2"):
        runner.prepare(runner.load(Target.at(campaign), runtime))


def test_a_long_walk_through_pointers_is_not_given_checks(desk):
    from halfweave.transforms.bounds.program import instrument

    source = f"""typedef struct Node {{ struct Node *next; float value; }} Node;
        __kernel void k(__global float *out) {{ Node node = {{&node, 1}}; *out = node.next{"->next" * 30}->value; }}"""
    with pytest.raises(CannotCheck, match="it follows too many pointers in one expression"):
        instrument(desk.kernel(source).woven().programs[0], ["k"], detailed=False)


@pytest.mark.slow
def test_the_original_is_timed_after_counting_has_run_out_of_time(desk, runtime, monkeypatch):
    monkeypatch.setattr(study, "_SHARE_FOR_COUNTING", 0)
    monkeypatch.setattr(study, "_BUILD_SECONDS", 0.001)
    campaign = desk.campaign_file(chain(2), {"x": X, "out": 4}, size=4)
    with Runner() as runner:
        summary = runner.prepare(runner.load(Target.at(campaign), runtime)).summary
        [(original, _)] = runner.measure(MeasureRequest(variants=(summary.space.original,), confirm=True))
    assert any("operations were not counted" in warning for warning in summary.warnings)
    assert original.status == "ok"
    assert original.seconds > 0


@pytest.mark.slow
def test_a_kernel_with_hundreds_of_sites_gets_a_front(desk):
    buffers = {"x": {"shape": 4096, "init": "uniform(1, 2)"}, "out": 4096}
    campaign = desk.campaign_file(chain(200), buffers, size=4096, search={"seconds": 20})
    report, archive, saved = (desk.folder / name for name in ("r.html", "r.zip", "r.json"))
    printed = halfweave("tune", campaign, "--report", report, "--save", archive, "--save", saved).stdout
    results = json.loads(saved.read_text())
    assert results["space"] == 3**203
    assert any(variant["on_front"] and 0 < variant["error"] < 1e-3 for variant in results["variants"])
    assert "These are 20 of 203 sites" in printed
    assert len(printed.splitlines()) < 70
    assert "k.t200" in report.read_text()
    assert zipfile.is_zipfile(archive)
