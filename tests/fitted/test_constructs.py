"""Whatever a kernel does with a fitted buffer gives the right values, or the format is refused with the reason."""

import numpy as np
import pytest

from halfweave.core.errors import InputError
from tests.cuda.lab import CudaLab, emulator
from tests.support import assert_same_bits

from .oracle import held

N = 64
X = np.random.default_rng(0).uniform(295, 305, N).astype(np.float32)
RANGES = {"x": [280, 320], "out": [250, 700]}
some_formats = pytest.mark.parametrize("name", ["fixed16", "scaled_half", "e4m3"])


@pytest.fixture
def cuda(tmp_path):
    return CudaLab(tmp_path, emulator())


def rounders(campaign, settings):
    variant = campaign.space.variant(settings)
    return [
        lambda values, site=site: held(values, variant.formats[site], **dict(variant.encodings[site])).astype("f4")
        for site in (setting.partition("=")[0] for setting in settings)
    ]


@some_formats
def test_updates_helpers_constants_and_copies_in_opencl(lab, name):
    source = """#pragma OPENCL FP_CONTRACT OFF
        void bump(__global float *at, float by) { *at += by; }
        __kernel void k(__global const float *x, __global float *out) {
            int i = get_global_id(0), next = 8 * i + 2;
            out[8 * i] = x[i];
            out[8 * i + 1] = 300.1f;
            out[next] = x[i] > 300 ? x[i] : 290;
            out[next++] += x[i];
            out[next] = (int)x[i];
            float old = out[next]++;
            out[8 * i + 4] = old;
            bump(out + 8 * i + 4, 0.3f * x[i]);
            out[8 * i + 5] = out[8 * i];
            vstore2(vload2(i / 2, x) * 2, 4 * i + 3, out);
        }"""
    campaign = lab.campaign(source, {"x": X, "out": 8 * N}, size=N, ranges=RANGES)
    settings = [f"x={name}", f"out={name}"]
    in_x, in_out = rounders(campaign, settings)
    x = in_x(X)
    whole, pairs = in_out(np.trunc(x)), 2 * x.reshape(-1, 2).repeat(2, axis=0)
    columns = [x, np.full(N, 300.1, "f4"), in_out(np.where(x > 300, x, 290)) + x, whole + 1]
    columns += [whole + np.float32(0.3) * x, x, *pairs.T]
    assert_same_bits(campaign.run(*settings)["out"], in_out(np.stack(columns, axis=1).ravel()))


@some_formats
def test_fields_and_vectors_of_a_struct_each_have_their_own_range(lab, name):
    source = """typedef struct { char tag; float kelvin; float3 drift; } Cell;
        __kernel void k(__global const float *x, __global Cell *out, Cell given) {
            int i = get_global_id(0);
            Cell cell = {1, x[i], given.drift * 2};
            cell.drift.y = 1e-9f;
            out[i] = cell;
        }"""
    ranges = {"Cell.kelvin": [280, 320], "Cell.drift": [-1e-8, 1e-8]}
    given = {"tag": 0, "kelvin": 300, "drift": [1.1e-9, 0, -3e-9]}
    campaign = lab.campaign(source, {"x": X, "out": N}, ["x", "out", given], size=N, ranges=ranges)
    settings = [f"Cell.kelvin={name}", f"Cell.drift={name}"]
    kelvin, drift = rounders(campaign, settings)
    got = campaign.run(*settings)["out"]
    assert_same_bits(got["kelvin"], kelvin(X))
    first, _, last = 2 * drift(np.float32(given["drift"]))
    assert_same_bits(got["drift"], np.tile(drift([first, np.float32(1e-9), last]), (N, 1)))


def test_a_buffer_with_no_data_starts_as_zeros_and_not_as_its_offset(lab):
    source = "__kernel void k(__global const float *x, __global float *out) {"
    source += " int i = get_global_id(0); for (int j = 0; j < 3; j++) out[i] += x[j]; }"
    campaign = lab.campaign(source, {"x": X, "out": 2}, ranges={"out": [-1, 1000]})
    [in_out] = rounders(campaign, ["out=fixed16"])
    assert campaign.space.variant(["out=fixed16"]).encodings["out"].offset != 0
    assert_same_bits(campaign.run("out=fixed16")["out"], [in_out(in_out(in_out(X[0]) + X[1]) + X[2]), 0])
    assert_same_bits(campaign.run("out=fixed16", "k.out.sum=float")["out"], [in_out(X[0] + X[1] + X[2]), 0])


def test_the_hosts_fills_copies_and_reads_convert(lab):
    source = "__kernel void k(__global const float *x, __global float *out, float top) { out[1] = x[0] + top; }"
    steps = [
        {"copy": "x", "to": "out"},
        {"fill": "x", "value": 281.3},
        {"let": {"top": "out[2]"}},
        {"kernel": "k", "args": ["x", "out", "top"], "global": 1},
    ]
    campaign = lab.campaign(source, {"x": X, "out": N}, steps=steps, ranges=RANGES)
    in_x, in_out = rounders(campaign, ["x=fixed16", "out=fixed8"])
    wanted = in_out(in_x(X))
    wanted[1] = in_out(in_x(np.float32(281.3)) + wanted[2])
    assert_same_bits(campaign.run("x=fixed16", "out=fixed8")["out"], wanted)


@some_formats
@pytest.mark.slow
def test_references_auto_templates_volatile_and_symbols_in_cuda(cuda, name):
    source = """__constant__ float gain[2] = {1.5f, 2.0f};
        template <class T> __device__ T twice(T v) { return v + v; }
        __host__ __device__ float first(const float *from) { return from[0]; }
        __global__ void k(const float *x, float *out) {
            int i = threadIdx.x;
            auto own = x[i];
            float &place = out[4 * i];
            place = twice(x[i]);
            volatile float *seen = out;
            seen[4 * i + 1] = own * gain[0];
            out[4 * i + 2] = seen[4 * i + 1];
            __stcs(&out[4 * i + 3], __shfl_xor_sync(~0u, __ldg(&x[i]), 1) + first(x));
        }"""
    buffers = {"x": X, "out": 4 * N, "w": {"symbol": "gain", "values": [1.3, 2]}}
    campaign = cuda.campaign(source, buffers, ranges=RANGES | {"w": [1, 2]})
    settings = [f"x={name}", f"out={name}", f"w={name}"]
    in_x, in_out, in_w = rounders(campaign, settings)
    x = in_x(X)
    scaled = x * in_w(np.float32(1.3))
    wanted = np.stack([x + x, scaled, scaled, x[np.arange(N) ^ 1] + x[0]], axis=1)
    assert_same_bits(campaign.run(*settings)["out"], in_out(wanted.ravel()))


CELL = "struct Cell { float mass; float spin[2]; };\n"
DEFAULTED = "struct C { float m; C() = default; __device__ C(float a) : m(a) {} };"
ZEROED = [
    "Cell c = {1};",
    "Cell c = {1, {2}};",
    "Cell c{};",
    "Cell c = Cell();",
    "Cell all[2] = {{1, {2, 3}}}; Cell c = all[1];",
]


@pytest.mark.parametrize("statement", ZEROED)
def test_zeros_that_the_compiler_writes_rule_out_an_offset(tmp_path, statement):
    source = f"{CELL}__global__ void k(Cell *out) {{ {statement} out[0] = c; }}"
    campaign = CudaLab(tmp_path, None).campaign(source, {"out": 1}, ranges={"Cell.spin": [1, 2]})
    with pytest.raises(InputError, match=r"cannot be fixed16: the compiler may fill it with zeros.*k\.cu:2"):
        campaign.woven("Cell.spin=fixed16")
    assert "hw_scaled_half_Cell_spin spin[2]" in campaign.source("Cell.spin=scaled_half")


@pytest.mark.parametrize(
    ("source", "site", "reason"),
    [
        ("struct C { float m; __device__ C() : m{} {} }; __global__ void k(C *out) { *out = C(); }", "C.m", "zeros"),
        ("struct C { float m; }; __device__ C spare; __global__ void k(C *out) { *out = spare; }", "C.m", "zeros"),
        (
            "__global__ void k(float *out) { float few[2] = {1}, *p = out[0] ? few : out; out[0] = p[1]; }",
            "out",
            "zeros",
        ),
        (f"{DEFAULTED} __global__ void k(C *out) {{ C c{{}}; *out = c; }}", "C.m", "zeros"),
        ("__global__ void k(float *out) { atomicAdd(out, 1.0f); }", "out", "atomicAdd updates it atomically"),
        ("__global__ void k(float *out) { float v = 2 * out[0]; out[0] = v; }", "k.v", "only for a campaign's buffers"),
    ],
)
def test_what_cannot_be_fitted_says_why(tmp_path, source, site, reason):
    campaign = CudaLab(tmp_path, None).campaign(source, {"out": 1})
    with pytest.raises(InputError, match=reason):
        campaign.woven(f"{site}=fixed16")
    assert "fixed16" not in campaign.sites[site].also_tried


@pytest.mark.parametrize(
    ("initialiser", "is_whole"),
    [("c = {.a = 1}", False), ("all[2] = {[0] = {{1, 2}}, [1] = 0}, c = all[1]", False), ("c = {.a = {1, 2}}", True)],
)
def test_a_designator_without_braces_leaves_zeros(desk, initialiser, is_whole):
    source = f"typedef struct {{ float a[2]; }} C; __kernel void k(__global C *out) {{ C {initialiser}; *out = c; }}"
    assert (desk.campaign(source, {"out": 1}).sites["C.a"].why_not("fixed16") is None) == is_whole


def test_a_whole_initialiser_is_no_obstacle(tmp_path):
    source = f"{CELL}__global__ void k(Cell *out) {{ Cell c = {{1, {{2, 3}}}}, d; d = c; out[0] = d; }}"
    assert CudaLab(tmp_path, None).campaign(source, {"out": 1}).sites["Cell.spin"].not_fitted == ()


@pytest.mark.parametrize(
    ("ranges", "cause"),
    [
        ({"y": [0, 1]}, r"ranges\.y: unknown site 'y'"),
        ({"x": [2, 1]}, r"ranges\.x: a range is \[low, high\]"),
        ({"x": [1]}, r"ranges\.x"),
        ({"x": [0, "inf"]}, r"ranges\.x"),
        ({"k.v": [0, 1]}, "a range is for a buffer"),
    ],
)
def test_a_bad_range_is_refused_with_its_place(desk, ranges, cause):
    source = "__kernel void k(__global const float *x, __global float *out) { float v = x[0]; out[0] = v; }"
    with pytest.raises(InputError, match=cause):
        desk.campaign(source, {"x": X, "out": 1}, ranges=ranges)
