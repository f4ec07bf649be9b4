"""The reference where the device cannot take every site in double."""

from dataclasses import replace

import numpy as np
import pytest

from halfweave.report.accuracy import reference
from halfweave.results.results import Results
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.workload import Workload
from halfweave.runner.child.scoring.reference import WorkloadReference
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target
from tests.support import SILENT, open_device, unavailable

X = np.linspace(1, 2, 64, dtype=np.float32)
TILED = """kernel void k(global const float *x, global float *out, local float *tile)
{ int i = get_global_id(0); tile[i] = x[i] / 3; out[i] = tile[i] * x[i]; }"""
STATIC = TILED.replace(", local float *tile)\n{", ")\n{ volatile local float tile[COUNT];")


def reference_of(loaded):
    folder = loaded.problem.reader.folder.root / "scratch"
    workload = Workload(loaded.problem, loaded.space, loaded.device, Builds(loaded.device.context), folder, SILENT)
    WorkloadReference(workload, None, None)
    again = WorkloadReference(workload, None, None)  # as after a crash
    assert not again.is_original
    return again.scorer._scorers[0].reference.values, again.warnings


@pytest.mark.parametrize("is_static", [False, True])
def test_a_tile_that_fills_local_memory_stays_in_float(lab, is_static):
    count = lab.device.context.limits.local_bytes // 6
    source, tile = (STATIC.replace("COUNT", str(count)), []) if is_static else (TILED, [{"local": count}])
    loaded = lab.campaign(source, {"x": X, "out": 64}, args=["x", "out", *tile], size=64, local=64)
    values, (warning,) = reference_of(loaded)
    np.testing.assert_array_equal(values, (X.astype(float) / 3).astype(np.float32).astype(float) * X)
    assert "the reference is in double except for k.tile, since otherwise it does not" in warning


def test_results_name_the_sites_that_it_leaves_out(lab):
    tile = {"local": lab.device.context.limits.local_bytes // 6}
    campaign = lab.campaign_file(TILED, {"x": X, "out": 64}, args=["x", "out", tile], size=64, local=64)
    with Runner() as runner:
        setup = runner.prepare(runner.load(Target.at(campaign), lab.device.description), for_search=False)
    assert reference(Results(setup.summary, setup.device, [], None)) == "the kernel in double, but for k.tile"


def test_buffers_that_fill_the_device_stay_in_float(lab, monkeypatch):
    context = lab.device.context
    monkeypatch.setattr(context, "limits", context.limits._replace(total_bytes=3 * X.nbytes))
    loaded = lab.campaign(TILED, {"x": X, "out": 64}, args=["x", "out", {"local": 64}], size=64, local=64)
    values, (warning,) = reference_of(loaded)
    assert values.dtype == np.float32 and "except for x, out, since" in warning


@pytest.mark.slow
def test_another_device_computes_it_for_one_with_no_double(lab, monkeypatch):
    if not (open_device("pocl") and open_device("intel(r) opencl")):
        unavailable("it takes both CPU runtimes")
    monkeypatch.setattr(lab.device, "capabilities", replace(lab.device.capabilities, double=False))
    compile_ = lab.device.context.compile

    def without_double(source, *others):
        assert b"double" not in source
        return compile_(source, *others)

    monkeypatch.setattr(lab.device.context, "compile", without_double)
    loaded = lab.campaign(TILED, {"x": X, "out": 64}, args=["x", "out", {"local": 64}], size=64, local=64)
    values, (warning,) = reference_of(loaded)
    np.testing.assert_array_equal(values, X.astype(float) / 3 * X)
    assert warning.startswith("the device has no double, so the reference is computed on ")
