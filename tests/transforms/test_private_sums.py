"""Sums into global memory that stay in a variable while their loops run, and those that cannot."""

import numpy as np
import pytest

from tests.support import assert_same_bits

SIGNATURE = "__kernel void k(__global const float *a, __global float *out, int n)"


def source_of(body, before=""):
    return f"{before}{SIGNATURE}\n{{ int i = get_global_id(0), j = 0;\n{body}\n}}"


@pytest.mark.parametrize(
    "loop",
    [
        "for (j = 0; j < n; j++) out[i] += a[j];",
        "for (int k = 0; k < n; k++) { float term = a[k]; out[i] = out[i] + term; }",
        "for (j = 0, out[i] = i; j < n; j++) out[i] += a[j];",
        "for (int k = 0; k < 3; k++) { out[i] += a[k]; for (j = 1; j < n / 3; j++) out[i] += a[j]; }",
        "int2 p = i; for (; j < n; j++) out[p.x] += a[j];",
        "while (j < n) { out[i] += a[j]; j++; }",
        "if (n < 0) out[i] = 0; else for (; j < n; j++) out[i] += a[j];",
    ],
)
def test_a_private_sum_rounds_to_the_buffer_only_at_its_end(lab, loop):
    campaign = lab.campaign(source_of(loop), {"a": np.ones(5001), "out": np.arange(4.0)}, ["a", "out", 5001], 4)
    assert [(sum_.name, sum_.choices) for sum_ in campaign.space.sums] == [("k.out.sum", ("float",))]
    assert campaign.run("out=half")["out"].tolist() == [2048] * 4
    assert_same_bits(campaign.run("out=half", "k.out.sum=float")["out"], (np.arange(4) + 5001).astype(np.float16))
    assert campaign.run("k.out.sum=double")["out"].tolist() == [5001, 5002, 5003, 5004]


def test_a_sum_of_vectors_can_be_private(lab):
    source = "__kernel void k(__global float2 *out) { int i = get_global_id(0);\n"
    source += "for (int j = 0; j < 3000; j++) out[i] += (float2)(1); }"
    assert lab.campaign(source, {"out": 1}).run("out=half", "k.out.sum=float")["out"].tolist() == [[3000, 3000]]


def test_a_loop_that_never_runs_touches_nothing(lab):
    # The element lies past the end for the last work-items, where a store would be caught.
    source = source_of("for (j = i; j < n; j++) out[i] += a[j];")
    campaign = lab.campaign(source, {"a": np.ones(2), "out": 2}, ["a", "out", 2], 8)
    assert campaign.run("out=half", "k.out.sum=float")["out"].tolist() == [2, 1]


@pytest.mark.parametrize(
    "body",
    [
        "for (; j < n; j++) { out[i] += a[j]; barrier(CLK_GLOBAL_MEM_FENCE); }",
        "for (; j < n; j++) { out[i] += a[j]; wait(); }",
        "for (; j < n; j++) out[i] += out[j];",
        "__global float *p = out + 1; for (; j < n; j++) out[i] += p[j];",
        "for (; j < n; j++) { out[i] += a[j]; if (a[j] < 0) return; }",
        "for (; j < n; j++) if (a[j] > 0) out[i] += a[j];",
        "for (; j < n; j++) { out[i] += a[j]; i++; }",
        "int2 p = i; for (; j < n; j++) { out[p.x] += a[j]; p.x++; }",
        "int2 p = i; for (; j < n; j++) { out[p.x] += a[j]; (p).lo = j; }",
        "for (; j < n; j++) out[i + j] += a[j];",
        "for (; j < n; j++) out[0] += a[j];",
        "int *p = &i; for (; j < n; j++) { out[i] += a[j]; *p = j; }",
    ],
)
def test_no_sum_is_offered_where_the_difference_could_be_seen(desk, body):
    source = source_of(body, "void wait(void) { barrier(CLK_GLOBAL_MEM_FENCE); }\n")
    assert desk.campaign(source, {"a": 4, "out": 4}, ["a", "out", 4]).space.sums == ()


def test_no_sum_is_offered_if_the_host_passes_its_buffer_twice(desk):
    source = source_of("for (; j < n; j++) out[i] += a[j];")
    assert desk.campaign(source, {"out": 4}, ["out", "out", 4]).space.sums == ()


def test_a_sum_does_not_count_in_the_space(desk):
    source = source_of("for (; j < n; j++) out[i] += a[j];")
    space = desk.campaign(source, {"a": 4, "out": 4}, ["a", "out", 4]).space
    assert (len(space.sums), space.size) == (1, 4)
