"""Every pass finds program-scope and static variables as the program defines them."""

import numpy as np
import pytest

from halfweave.core.errors import InputError
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.profilers.divergence import DivergenceProfiler
from halfweave.runner.child.profilers.operations import OperationProfiler
from halfweave.runner.child.profilers.ranges import RangeProfiler
from tests.support import SILENT

KERNEL = "__kernel void k(__global const float *x, __global float *out)"
LOOP = "for (int j = 0; j < 4; j++)"
# Each gives 10 from a fresh program, and something else from a used one.
SOURCES = {
    "at file scope": f"__global float total = 0; {KERNEL} {{ {LOOP} total += x[j]; out[0] = total; }}",
    "arrays, structs and pointers": f"""
        float sums[100]; struct {{ char calls; float4 start; }} state = {{0, (float4)(2)}};
        __global float *next = sums; extern int elsewhere; const float two = 2;
        {KERNEL} {{ {LOOP} *next++ += x[j];
            out[0] = sums[0] + sums[1] + sums[2] + sums[3] + state.calls++ + state.start.w - two;
            state.start *= 2; }}""",
    "static in functions": f"""
        #define ADD(value) (x += (value))
        float added(float2 v) {{ static float x = -1, unused; ADD(v.x); return x; }}
        __attribute__((reqd_work_group_size(1, 1, 1))) {KERNEL} {{
            {LOOP} out[0] = added(x[j]);
            {{ static __global int x; out[0] += ++x; }} }}""",
    "static, of a function's own types": f"""{KERNEL} {{
        enum {{ COUNT = 2 }}; typedef struct Sum {{ float parts[COUNT]; }} Sum;
        static Sum sum = {{{{1, -1}}}}; static struct {{ int calls; }} state;
        {LOOP} sum.parts[j % COUNT] += x[j];
        struct Sum copy = sum; out[0] = copy.parts[0] + copy.parts[1] + state.calls++; }}""",
}


def campaign_of(lab, source):
    buffers = {"x": np.arange(1.0, 5), "out": 1}
    return lab.campaign(source, buffers, local=1, options=["-cl-std=CL2.0"])


def out_of(executable):
    return executable.checked_outputs()["out"][()].astype(float).tolist()


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("together", [False, True])
def test_every_pass_of_every_variant_starts_afresh(lab, source, together):
    campaign = campaign_of(lab, source)
    builds, memory = Builds(lab.device.context), campaign.memory()
    variants = [campaign.woven(setting) for setting in ("*=float", "*=half", "*=double")]
    if together:
        builds.prepare(variants, SILENT)
        assert len({builds.kernels(variant, {"k"})["k"].program for variant in variants}) == 1
    for woven in variants * 2:
        executable = Executable("it", woven, campaign.problem.plan, builds, memory, SILENT)
        assert [out_of(executable), out_of(executable)] == [[10], [10]]
    assert campaign.source() == source
    assert b"program_scope" not in variants[1].standalone["k.cl"]


def test_instrumented_builds_start_afresh(lab):
    campaign = campaign_of(lab, SOURCES["static in functions"])
    shared = (Builds(lab.device.context), campaign.memory(), SILENT)
    original = Executable("it", campaign.woven(), campaign.problem.plan, *shared)
    original.run()
    for _ in range(2):
        assert RangeProfiler(campaign.problem, *shared).ranges()["out"].highest == 10
        for instrumented in (OperationProfiler, DivergenceProfiler):
            assert out_of(instrumented(campaign.problem, *shared, original)) == [10]


def test_variables_last_through_the_launches_of_a_pass(lab):
    source = f"""float total; __kernel void add(__global const float *x); __kernel void idle(void) {{}}
        __kernel void add(__global const float *x) {{ total += x[3]; }}
        {KERNEL} {{ barrier(CLK_GLOBAL_MEM_FENCE); if (!get_global_id(0)) {{ idle(); add(x); out[0] = total; }} }}"""
    steps = [{"kernel": "k", "args": ["x", "out"], "global": size, "local": 2} for size in (2, 4, 2)]
    campaign = lab.campaign(source, {"x": np.arange(1.0, 5), "out": 1}, steps=steps, options=["-cl-std=CL2.0"])
    assert [campaign.run()["out"].tolist() for _ in range(2)] == [[12], [12]]


def test_a_vector_variant_that_reads_a_variable_runs(lab):
    source = f"float gain = 2; {KERNEL} {{ int i = get_global_id(0); out[i] = gain * x[i]; }}"
    campaign = lab.campaign(source, {"x": np.arange(5.0), "out": 5}, size=5, options=["-cl-std=CL2.0"])
    assert campaign.run("k.vector-width=4")["out"].tolist() == [0, 2, 4, 6, 8]


def test_a_vector_variant_starts_afresh(lab):
    if not lab.device.context.shares_variables:
        pytest.skip("on this runtime, no kernel sees what another stores in a variable")
    source = f"""float gain = 1;
        {KERNEL} {{ int i = get_global_id(0); out[i] = gain * x[i]; }}
        __kernel void raise() {{ gain *= 2; }}"""
    steps = [{"kernel": "raise", "args": [], "global": 1}, {"kernel": "k", "args": ["x", "out"], "global": 4}]
    campaign = lab.campaign(source, {"x": np.arange(4.0), "out": 4}, steps=steps, options=["-cl-std=CL2.0"])
    builds = Builds(lab.device.context)
    for _ in range(2):
        assert campaign.run("k.vector-width=4", builds=builds)["out"].tolist() == [0, 2, 4, 6]


def test_a_static_variable_that_cannot_be_restored_is_refused(lab):
    campaign = campaign_of(lab, f"{KERNEL} {{ int n[2];\nstatic char seen[sizeof n]; out[0] = seen[0]++; }}")
    with pytest.raises(InputError, match=r"k\.cl:2.*uses 'n'; move them to file scope"):
        campaign.run()
