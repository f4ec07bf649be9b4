"""What the commands make of a stray access, in the original and in a variant."""

import numpy as np
import pytest

from tests.recommending.campaigns import ONLY_FORMATS, alone, kernel, recommended, tuned
from tests.support import halfweave, halfweave_json

HISTOGRAM = """__kernel void k(__global const float *x, __global int *out) {
    __local int own[16];
    int l = get_local_id(0);
    if (l < 16) own[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&own[(int)(x[get_global_id(0)] * 16)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 16) atomic_add(&out[l], own[l]);
}"""
UNDER_ONE = (np.arange(65536) + 0.5) / 65536
X_AND_OUT = "__global const float *x, __global float *out"


def histogram(desk, x=UNDER_ONE, **keys):
    return desk.campaign_file(HISTOGRAM, {"x": x, "out": 16}, size=65536, local=256, quality={"budget": 1e-2}, **keys)


@pytest.mark.slow
def test_check_fails_a_variant_whose_index_rounds_up_past_a_local_array(desk):
    checked = halfweave_json("check", histogram(desk), "--set", "x=half", "--speedup", 0, status=1)
    assert (checked["variant"]["status"], checked["variant"]["within_budget"]) == ("out_of_bounds", False)
    assert "writes own[16] at k.cl:6" in checked["variant"]["message"]


@pytest.mark.slow
def test_a_search_recommends_no_such_variant_and_says_why(desk):
    results = tuned(histogram(desk))
    assert alone(results, "x", "half")["status"] == "out_of_bounds"
    assert [variant["formats"]["x"] for variant in recommended(results)] == ["float", "float"]


@pytest.mark.slow
def test_a_variant_that_strays_only_on_other_inputs_is_not_recommended(desk):
    desk.write("near one.npy", UNDER_ONE)
    validate = [{"name": "near one", "buffers": {"x": {"file": "near one.npy"}}}]
    results = tuned(histogram(desk, UNDER_ONE / 2, validate=validate, search=ONLY_FORMATS))
    narrow = results["variants"][alone(results, "x", "half")["variant"]]
    assert (narrow["status"], narrow["failed_on"]) == ("ok", "near one")
    assert narrow["validation"][0]["status"] == "out_of_bounds"
    assert [variant["formats"]["x"] for variant in recommended(results)] == ["float", "float"]


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("out[i] = 0.5f * x[i] + 0.25f * (x[i - 1] + x[i + 1]);", "buffers.x: the original reads x[-1] at k.cl:3"),
        ("out[i + 1] = x[i];", "buffers.out: the original writes out[64] at k.cl:3"),
        ("float w[2] = {1, 2}; out[i] = x[i] * w[i % 3];", "k.cl:3: the original reads w[2] at k.cl:3"),
    ],
)
def test_an_original_that_leaves_its_arrays_is_bad_input(desk, body, told):
    campaign = desk.campaign_file(kernel(X_AND_OUT, body), {"x": np.ones(64), "out": 64}, size=64)
    assert told in halfweave("tune", campaign, status=2).stderr


@pytest.mark.slow
def test_an_original_that_never_ends_is_reported_as_that_and_not_as_a_slow_check(desk):
    source = kernel("volatile __global float *out", "while (out[0] == 0) {}")
    told = halfweave("run", desk.campaign_file(source, {"out": 1}, search={"timeout": 1}), status=1).stderr
    assert "a pass of the original did not end within 1 s" in told


@pytest.mark.slow
def test_a_stray_read_that_no_output_depends_on_is_a_warning(desk):
    source = kernel(X_AND_OUT, "float next = x[i + 1]; out[i] = i < 63 ? next : 0;")
    results = tuned(desk.campaign_file(source, {"x": np.ones(64), "out": 64}, size=64, search=ONLY_FORMATS))
    [warning] = (warning for warning in results["warnings"] if "x[64]" in warning)
    assert warning.endswith("its outputs do not depend on that")
    assert recommended(results)[1]["formats"]["x"] == "half"
