"""Launches and the host's work between them, on a device."""

import numpy as np
import pytest

from halfweave.core.errors import InputError

KERNELS = """
__kernel void add(__global float *x, float y) { x[get_global_id(0)] += y; }
__kernel void halve(__global const float *from, __global float *to) { int i = get_global_id(0); to[i] = from[i] / 2; }
__kernel void total(__global const float *x, __global float *sum, __local float *part) {
    int i = get_local_id(0), n = get_local_size(0);
    part[i] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i == 0) { for (int j = 1; j < n; j++) part[0] += part[j]; sum[0] = part[0]; }
}"""


def launch(kernel, *args, size=4):
    return {"kernel": kernel, "args": list(args), "global": size}


def loop(variable, range_, *steps):
    return {"for": variable, "range": range_, "steps": list(steps)}


def test_loops_nest_and_an_empty_launch_is_skipped(lab):
    steps = [loop("a", [4, -1, -2], loop("b", [0, "a"], launch("add", "out", "10 * a + b", size="b")))]
    wanted = np.zeros(4)
    for a in range(4, -1, -2):
        for b in range(a):
            wanted[:b] += 10 * a + b
    assert lab.campaign(KERNELS, {"out": 4}, steps=steps).run()["out"].tolist() == wanted.tolist()


@pytest.mark.parametrize("rounds", [1, 2, 3])
def test_output_goes_with_the_name_through_swaps(lab, rounds):
    steps = [loop("t", [rounds], launch("halve", "out", "other"), {"swap": ["out", "other"]})]
    campaign = lab.campaign(KERNELS, {"out": np.full(4, 8.0), "other": 4}, steps=steps)
    assert list(campaign.sites) == ["out"]
    assert campaign.run("other=half")["out"].tolist() == [8 / 2**rounds] * 4


def test_copy_converts_between_formats_and_fill_rounds(lab):
    steps = [
        {"fill": "a", "value": 0.1},
        launch("add", "a", 0),
        {"copy": "a", "to": "b"},
        launch("halve", "b", "out"),
    ]
    campaign = lab.campaign(KERNELS, {"a": 4, "b": 4, "out": 4}, steps=steps)
    for settings in (["a=half"], ["b=half"], ["a=half", "b=half"], ["a=half", "b=double"]):
        assert campaign.run(*settings)["out"].tolist() == [float(np.float16(0.1)) / 2] * 4


def test_let_reads_the_variants_own_buffers(lab):
    steps = [
        {**launch("total", "out", "sums", {"local": "n"}), "local": "n"},
        {"let": {"mean": "sums[0] / n"}},
        launch("add", "out", "-mean"),
    ]
    campaign = lab.campaign(KERNELS, {"out": np.array([2048.0, 1, 0, 0]), "sums": 1}, steps=steps, constants={"n": 4})
    assert campaign.run()["out"][-1] == -512.25
    assert campaign.run("sums=half")["out"][-1] == campaign.run("total.part=half")["out"][-1] == -512


@pytest.mark.parametrize(("limit", "wanted"), [(100, 0.5), (2, 4)])
def test_while_ends_by_its_condition_or_its_limit(lab, limit, wanted):
    steps = [{"while": "max(out) >= 1", "limit": limit, "steps": [launch("halve", "out", "out")]}]
    assert lab.campaign(KERNELS, {"out": np.full(4, 16.0)}, steps=steps).run("*=half")["out"][0] == wanted


STRUCTS = {
    "plain": "typedef struct { char tag; float3 at; Inner inner[2]; double mass; } Body;",
    "packed": "typedef struct __attribute__((packed)) { char tag; float3 at; Inner inner[2]; double mass; } Body;",
    "aligned": "typedef struct { char tag; float3 at; Inner inner[2]; "
    "double mass __attribute__((aligned(64))); } Body;",
}


@pytest.mark.parametrize("kind", STRUCTS)
def test_the_host_lays_structs_out_as_the_device_does(lab, kind):
    source = f"""typedef struct {{ short id; float w[3]; }} Inner; {STRUCTS[kind]}
        typedef struct {{ char sign; double by; float2 shift; }} Step;
        __kernel void k(__global Body *out, Step step, float4 v) {{
            int i = get_global_id(0);
            out[i].at.z += step.shift.y + v.w;
            out[i].inner[1].w[2] = out[i].tag + out[i].inner[1].id;
            out[i].mass *= step.sign * step.by;
        }}"""
    bodies = {"shape": 3, "init": {"tag": "i", "at": [1, 2, "i"], "inner": {"id": 7, "w": 5}, "mass": "i + 1"}}
    args = ["out", {"sign": -1, "by": 4, "shift": [8, 16]}, [0, 0, 0, 32]]
    campaign = lab.campaign(source, {"out": bodies}, args, 3)
    for settings in ([], ["*=half"], ["*=double"], ["Body.at=bfloat16", "Inner.w=double", "Step.by=half"]):
        got = campaign.run(*settings)["out"]
        assert got["at"].tolist() == [[1, 2, 48], [1, 2, 49], [1, 2, 50]]
        assert got["inner"]["w"].tolist() == [[[5, 5, 5], [5, 5, 7 + i]] for i in range(3)]
        assert (got["tag"].tolist(), got["mass"].tolist()) == ([0, 1, 2], [-4, -8, -12])


def test_images_are_read_through_samplers_and_are_pinned(lab):
    source = """__kernel void k(__read_only image2d_t picture, sampler_t sampler, __write_only image2d_t out) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        float4 right = read_imagef(picture, sampler, at + (int2)(1, 0));
        write_imagef(out, at, right * 255); }"""
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4) * 10
    lab.write("p.npy", pixels)
    buffers = {
        "picture": {"file": "p.npy", "image": "rgba/unorm_int8"},
        "out": {"shape": [2, 3], "image": "rgba/float"},
    }
    campaign = lab.campaign(source, buffers, ["picture", {"sampler": ["clamp_to_edge", "nearest"]}, "out"], [3, 2])
    assert campaign.pins == dict.fromkeys(["picture", "out"], "it is an image (k.cl:1)")
    wanted = pixels[:, [1, 2, 2]]
    np.testing.assert_allclose(campaign.run()["out"], wanted, rtol=1e-6)
    np.testing.assert_allclose(campaign.run("*=half")["out"], (wanted / 255).astype("f2").astype(float) * 255, 1e-6)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([launch("ad", "out", 1)], r"steps\[0\].kernel: unknown kernel 'ad'; did you mean 'add'\?"),
        ([launch("add", "out", "out")], r"steps\[0\].args\[1\]: the parameter 'y' takes a value of type float"),
        ([launch("add", 1, 1)], r"args\[0\]: the parameter 'x' takes a buffer's name"),
        ([launch("total", "out", "out", 4)], r"args\[2\]: the parameter 'part' takes local memory"),
        ([launch("add", "out", "t")], r"args\[1\]: in 't': unknown name 't'"),
        ([launch("add", "out", 1, size=2.5)], r"global\[0\]: in '2.5': an integer is needed"),
        ([{**launch("add", "out", 1), "local": 3}], r"local: the global size \[4\] is not a multiple of \[3\]"),
        ([launch("add", "out", 1, size=0)], "no kernel is ever launched"),
        ([launch("halve", "out", "long"), {"swap": ["out", "long"]}], "'out' has 4 elements, and 'long' has 5"),
        ([{"kernal": "add"}], r"steps\[0\]: a step is a table with one of the keys"),
        ([loop("a", [10**4], loop("b", [10**4], launch("add", "out", 1)))], "more than the limit of 200,000 steps"),
    ],
)
def test_steps_that_do_not_fit_are_refused_before_anything_runs(desk, steps, message):
    with pytest.raises(InputError, match=message):
        desk.campaign(KERNELS, {"out": 4, "long": 5}, steps=steps)


def test_a_budget_is_no_truth_value(desk):
    with pytest.raises(InputError, match=r"quality\.budget: true is no value for this key"):
        desk.campaign("__kernel void k(__global float *out) {}", {"out": 1}, quality={"budget": True})


@pytest.mark.parametrize(("metric", "warnings"), [("nrmse", 1), ("max_rel", 0)])
def test_a_setting_that_the_metric_does_not_read_gets_a_warning(desk, metric, warnings):
    quality = {"metric": metric, "floor": 1, "budget": 1}
    campaign = desk.campaign("__kernel void k(__global float *out) {}", {"out": 1}, quality=quality)
    assert sum("`floor` has no effect" in warning for warning in campaign.summary().warnings) == warnings
