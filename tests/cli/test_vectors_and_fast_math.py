"""Vectors and cheaper mathematics, from the aspect to the export."""

import json

import numpy as np
import pytest

from halfweave.core.errors import InputError
from halfweave.transforms.fast_math.parameters import CHEAPER_CALL
from tests.support import any_device, assert_same_bits, halfweave, halfweave_json

SOURCE = """#pragma OPENCL FP_CONTRACT OFF
double bell(double v) { return exp(-v * v); }
__kernel void k(__global const double *x, __global double *out)
{
    int i = get_global_id(0);
    out[i] = bell(x[i]) + sqrt(x[i]) * sqrt(x[i] + 1);
}
__kernel void total(__global double *out) { out[0] += out[get_global_id(0)]; }
"""
BUFFERS = {"x": {"shape": 1001, "init": "uniform(1, 2)"}, "out": 1001}


def offered(desk, rules, **keys):
    desk.write("a.lara", f"aspectdef A {rules} end")
    loaded = desk.campaign(SOURCE, BUFFERS, size=1001, aspect="a.lara", **keys)
    return {parameter.name: parameter.choices for parameter in loaded.space.parameters if parameter.choices}, loaded


def test_a_call_changes_alone_and_only_where_it_runs_in_float(desk):
    loaded = desk.campaign(SOURCE, BUFFERS, size=1001)
    assert [call.name for call in loaded.space.offered(CHEAPER_CALL)] == ["bell.exp()", "k.sqrt()@6", "k.sqrt()@6.2"]
    source = loaded.source("*=float", "k.sqrt()@6.2=half", "exp()=native")
    assert "native_exp(-v * v)" in source and "+ sqrt(x[i]) * half_sqrt(x[i] + 1)" in source
    assert loaded.source("*()=native") == SOURCE


def test_an_aspect_offers_what_it_selects_and_says_what_is_declined(desk):
    steps = [{"kernel": "k", "args": ["x", "out"], "global": 1001}, {"kernel": "total", "args": ["out"], "global": 9}]
    rules = """exec vectorize(4, 2); exec relax("fast");
        select call end apply exec approximate("native"); end select function{"bell"} end apply exec keep(); end"""
    choices, loaded = offered(desk, rules, steps=steps)
    native = dict.fromkeys(("k.sqrt()@6", "k.sqrt()@6.2"), ("native",))
    assert choices == {"k.vector-width": (2, 4), **native, "relaxed-math": ("fast",)}
    assert loaded.space.count == len({variant.key for variant in loaded.space.variants()}) == 3 * 2 * 2 * 2
    assert "a.lara: total cannot be vectorised: all work-items write to out[0] (k.cl:8)" in loaded.summary().warnings
    assert offered(desk, "select vardecl end apply exec tune(); end")[0] == {}
    assert offered(desk, rules, search={"interface": "keep"})[0] == native


@pytest.mark.parametrize(("rules", "cause"), [("exec vectorize(3);", "any of 2, 4, 8"), ('exec relax("x");', '"mad"')])
def test_a_wrong_choice_is_refused_at_its_line(desk, rules, cause):
    with pytest.raises(InputError, match=f"a.lara:1.*{cause}"):
        offered(desk, rules)


@pytest.mark.slow
def test_auto_tries_both_and_each_reported_speedup_is_taken_apart(desk):
    source = SOURCE.replace("double", "float").replace("FP_CONTRACT OFF", "FP_CONTRACT ON")
    buffers = {"x": {"shape": 50_000, "init": "uniform(1, 2)"}, "out": 50_000}
    campaign = desk.campaign_file(source, buffers, size=50_000, search={"formats": ["float"], "other_seeds": 0})
    results = halfweave_json("tune", campaign)
    tried = {name for variant in results["variants"] for name in variant["parameters"]}
    assert tried >= {"k.vector-width", "bell.exp()", "relaxed-math"}
    assert {variant["status"] for variant in results["variants"]} == {"ok"}
    assert all(
        bool(variant["speedup_from"]) == bool(variant["parameters"])
        for variant in results["variants"]
        if variant["confirmed"]
    )
    assert results["roofline"]["bound"] != "memory"


@pytest.mark.slow
def test_a_host_that_follows_the_export_gets_what_was_measured(desk):
    campaign = desk.campaign_file(SOURCE, BUFFERS | {"x": np.linspace(1, 2, 1001)}, size=1001)
    saved, out = desk.folder / "out.npz", desk.folder / "out"
    settings = ("--set", "vector-width=8", "--set", "relaxed-math=mad")
    variant = halfweave_json("run", campaign, *settings, "--save", saved)
    assert list(variant["speedup_from"]) == ["formats", "vectors", "mathematics"]
    changes = halfweave("export", campaign, *settings, "--out", out).stdout
    assert "divided by 8" in changes and "a ulong at position 2" in changes and "no change" not in changes
    interface = json.loads((out / "interface.json").read_text())
    assert [kernel["vector_width"] for kernel in interface["kernels"]] == [8, 1]
    assert interface["build_options"] == "-cl-mad-enable"

    context = any_device().context
    import pyopencl as cl

    flags, got = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, np.zeros(1001)
    x, y = (cl.Buffer(context.native, flags, hostbuf=values) for values in (np.linspace(1, 2, 1001), got))
    program = cl.Program(context.native, (out / "k.cl").read_text()).build(interface["build_options"])
    program.k(context.queue, (128,), (32,), x, y, np.uint64(1001))
    cl.enqueue_copy(context.queue, got, y)
    assert_same_bits(got, np.load(saved)["out"])
    halfweave("check", campaign, "--against", out, "--speedup", "0")
