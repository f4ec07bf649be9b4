"""Vectors, intrinsics, private sums, cuts and the profilers' instruments, in CUDA."""

import re

import numpy as np
import pytest

from halfweave.core.errors import InputError
from tests.cuda.lab import ITEMS, half, numbers, ptx_of
from tests.support import assert_same_bits, halfweave_json

AXPY = """
__device__ float clipped(float value) { return value > 3 ? 3 : value; }
template <class T> __global__ void k(const T *x, T *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    T t = x[i] * x[i + 1] + out[i];
    if (t < 6) t = sqrtf(t) - x[i];
    out[i] = clipped(t);
}"""


@pytest.mark.parametrize(
    ("format_", "arithmetic", "width"),
    [("float", "float", 4), ("half", "float", 2), ("half", "half", 4), ("half", "half", 16)],
)
def test_vectors_compute_what_single_threads_do(cuda, format_, arithmetic, width):
    x, start, n = numbers(1, 201), numbers(2, 200), 197
    campaign = cuda.campaign(AXPY, {"x": x, "out": start}, ["x", "out", n], grid=7, block=32, kernel="k<float>")
    got = campaign.run(f"*={format_}", f"k.vector-width={width}", arithmetic=arithmetic)["out"]

    stored = half if format_ == "half" else np.asarray
    step = half if arithmetic == "half" else np.asarray
    x, wanted = stored(x), stored(start).copy()
    t = stored(step(x[:n] * x[1 : n + 1]) + wanted[:n])
    wanted[:n] = np.minimum(np.where(t < 6, stored(step(np.sqrt(t)) - x[:n]), t), 3)
    assert_same_bits(got, wanted)


def test_vectors_of_halves_have_wide_accesses_and_work_on_pairs(cuda):
    source = (
        "__global__ void k(const float *x, float *out) { int i = blockIdx.x * 64 + threadIdx.x; out[i] += x[i] * 2; }"
    )
    ptx = ptx_of(cuda.campaign(source, {"x": ITEMS, "out": ITEMS}), "*=half", "k.vector-width=4", arithmetic="half")
    eight_bytes = r"\.global\S*\.(v4\.[bu]16|v2\.[bu]32|[bu]64)"
    assert len(re.findall(f"ld{eight_bytes}", ptx)) == 2
    assert len(re.findall(f"st{eight_bytes}", ptx)) == 1
    assert "mul.f16x2" in ptx
    assert "add.f16x2" in ptx


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("for (int j = i; j < 64; j += gridDim.x * blockDim.x) out[j] = 1;", "gridDim would mean something else"),
        ("out[i] = threadIdx.x;", "outside blockIdx.x * blockDim.x + threadIdx.x"),
        ("out[i] = __shfl_down_sync(~0u, out[i], 1);", "work together"),
        ("float &mine = out[i]; mine = 2;", "a reference"),
        ("dim3 all = threadIdx; out[i] = all.x;", "threadIdx"),
    ],
)
def test_threads_that_cannot_be_merged_say_why(reader, body, reason):
    source = f"__global__ void k(float *out) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; {body} }}"
    assert reason in reader.campaign(source, {"out": ITEMS}).space.parameters_by_name["k.vector-width"].declined


def test_intrinsics_and_fast_math(cuda):
    source = "__global__ void k(float *out) { out[threadIdx.x] = sinf(out[threadIdx.x]) + __expf(out[threadIdx.x]); }"
    campaign = cuda.campaign(source, {"out": numbers()})
    offered = {parameter.name: parameter.choices for parameter in campaign.space.parameters}
    assert (offered["k.sinf()"], offered["relaxed-math"]) == (("native",), ("fast",))
    assert "sin.approx" not in ptx_of(campaign)
    assert "sin.approx" in ptx_of(campaign, "k.sinf()=native")
    assert "sin.approx" in ptx_of(campaign, "relaxed-math=fast")
    assert "+ expf(" in campaign.source("k.__expf()@1=exact")
    with pytest.raises(InputError, match="CUDA C\\+\\+ has no 'mad'"):
        campaign.woven("relaxed-math=mad")


def test_a_private_sum_is_rounded_once(cuda):
    body = "int i = threadIdx.x; for (int j = 0; j < 64; j++) out[i] += x[j];"
    source = f"__global__ void k(const float *x, float *out) {{ {body} }}"
    campaign = cuda.campaign(source, {"x": numbers(), "out": ITEMS})
    assert_same_bits(campaign.run("out=half", "k.out.sum=float")["out"], np.full(ITEMS, half(np.cumsum(numbers())[-1])))


STRAGGLERS = """
__device__ float operator*(float2 a, float2 b) { float dot = a.x * b.x + a.y * b.y; return dot; }
__global__ void k(const float *x, float *out) {
    float t = x[threadIdx.x];
    int n = 0;
    while (t < 1000 && n < 100) { t *= 1.5f; n++; }
    out[threadIdx.x] = make_float2(n, 1) * make_float2(1, 0);
}"""


def test_a_loop_can_be_cut(cuda):
    campaign = cuda.campaign(STRAGGLERS, {"x": numbers(), "out": ITEMS})
    [cut] = [parameter.name for parameter in campaign.space.parameters if "cut" in parameter.name]
    whole = np.ceil(np.log(1000 / numbers().astype(float)) / np.log(1.5))
    assert_same_bits(campaign.run(f"{cut}=15:1:keep")["out"], np.minimum(whole, 15))


@pytest.mark.slow
def test_a_search_finds_each_sites_range_also_inside_an_operator(cuda):
    results = halfweave_json("tune", cuda.campaign_file(STRAGGLERS, {"x": numbers(), "out": ITEMS}), "--seconds", "40")
    ranges = {site["name"]: site["range"] for site in results["sites"]}
    counts = np.ceil(np.log(1000 / numbers().astype(float)) / np.log(1.5))
    assert ranges["x"]["highest"] == numbers().max()
    assert (ranges["operator*.dot"]["lowest"], ranges["operator*.dot"]["highest"]) == (counts.min(), counts.max())


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("struct T { int id = threadIdx.x; };", "T t; out[i] = t.id;"),
        ("__device__ int id(int t = threadIdx.x) { return t; }", "out[i] = id();"),
        ("__device__ int n[64]; struct S { __device__ ~S() { n[threadIdx.x] = 4; } };", "{ S s; } out[i] = n[i];"),
    ],
    ids=["a field's initialiser", "a default argument", "a destructor"],
)
def test_threads_are_not_merged_where_their_index_is_read_out_of_sight(reader, before, body):
    source = f"{before}\n__global__ void k(float *out) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; {body} }}"
    assert reader.campaign(source, {"out": ITEMS}).space.parameters_by_name["k.vector-width"].declined
