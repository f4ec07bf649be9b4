"""A .cu file is taken as it is, host code and all, and a mistake in it or in its campaign is told with its place."""

import pytest

from halfweave.core.errors import InputError
from halfweave.problem.source_file import draft
from tests.cuda.lab import ITEMS, half, numbers
from tests.support import assert_same_bits

WITH_HOST_CODE = """\
// A licence.
#include <iostream>
#include <cublas_v2.h>
#include <curand_kernel.h>
#include <stdarg.h>
#include "helpers.cuh"
using namespace std;

static std::vector<float> results;  // of the host
#define SQUARE(x) ((x) * (x))

template <class T> void print(const std::vector<T> &values) { for (auto v : values) cout << v; }

__global__ void k(const float *x, float *out)
{
    out[threadIdx.x] = SQUARE(x[threadIdx.x]) + OFFSET;
}

__global__ void with_a_library(float *out) { out[0] = curand_uniform(nullptr); }

int main(int count, char **words)
{
#pragma omp parallel
    { cublasHandle_t handle; print(results); }
#define LATE 1
    k<<<1, 64>>>(nullptr, nullptr);
}
"""
HELPERS = '#pragma once\n#ifndef _POSIX_TIMERS\n#error "no timer"\n#endif\n#define OFFSET 0.5f\nvoid check(int);\n'
SCALE = "template <class T, int N> __global__ void scale(T *out) { out[threadIdx.x] *= N; }\n"


@pytest.mark.parametrize("text", [WITH_HOST_CODE, "\ufeff" + WITH_HOST_CODE.replace("\n", "\r\n")], ids=["LF", "CRLF"])
def test_host_code_stays_in_the_file_and_is_not_compiled(cuda, text):
    cuda.write("helpers.cuh", HELPERS)
    campaign = cuda.campaign(text, {"x": numbers(), "out": ITEMS})
    assert campaign.source() == text
    assert campaign.source("x=half").endswith(text[text.index("__global__ void with_a_library") :])
    assert b"cublas" not in campaign.woven("x=half").standalone["k.cu"]
    assert_same_bits(campaign.run("x=half")["out"], half(numbers()) ** 2 + 0.5)


def test_a_kernel_with_errors_counts_only_if_it_is_launched(reader):
    reader.write("helpers.cuh", HELPERS)
    [warning] = reader.kernel(WITH_HOST_CODE).problem.summary().warnings
    assert warning.startswith("the kernel with_a_library is left out: k.cu:19: use of undeclared identifier")
    with pytest.raises(InputError, match=r"k.cu:19: .*curand_uniform.* not found, such as curand_kernel.h"):
        reader.campaign(WITH_HOST_CODE, {"out": 1}, kernel="with_a_library")


def test_types_come_by_way_of_a_librarys_header_and_a_toolkits_folder_is_passed_over(reader):
    reader.write("toolkit/crt/host_defines.h", "#error another version")
    source = "#include <cublas_v2.h>\n__global__ void k(__nv_bfloat16 *out) { out[0] = out[1]; }"
    assert reader.kernel(source, "-Itoolkit").sites["k.out"].declared == "bfloat16"


def test_a_host_function_may_have_the_kernels_name(cuda):
    source = "#include <cuda_gl_interop.h>\n" + PLAIN + "void k(float *out, int blocks) { k<<<blocks, 1>>>(out); }"
    assert cuda.campaign(source, {"out": 1}).run("out=half")["out"] == [1]


def test_a_class_template_may_name_itself(reader):
    source = """
    template <class T> struct Pair { T both[2]; __device__ static Pair zero() { Pair pair = {}; return pair; } };
    __global__ void k(float *out) { out[0] = Pair<float>::zero().both[1]; }"""
    assert reader.kernel(source).choices == {"Pair.both": ("float", "half"), "k.out": ("float", "half")}


def test_a_template_is_read_as_the_host_launches_it(reader):
    host = """
    template <class T> void run(T *p) { scale<T, 32><<<1, 32>>>(p); }
    void both(int *integers, double *doubles) { run(integers); run(doubles); }"""
    assert reader.kernel(SCALE + host).sites["scale.out"].declared == "double"
    assert reader.kernel(SCALE).sites["scale.out"].declared == "float"


def test_the_draft_runs(cuda):
    source = """
    __constant__ float gains[2][3];
    template <class T> __global__ void k(const T *x, T *y, int n) {
        extern __shared__ T tile[];
        tile[threadIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x];
        y[blockIdx.x * blockDim.x + threadIdx.x] = tile[threadIdx.x] * gains[1][2];
    }"""
    text = draft(cuda.kernel(source).problem.kernels, "k", "k.cu", [])
    campaign = cuda.load(cuda.write("draft.toml", text.replace("n = 1048576", "n = 512")))
    inputs = campaign.inputs()
    assert_same_bits(campaign.run()["y"], (inputs["x"] * inputs["gains"][1, 2]).astype("f4"))


def test_a_templates_argument_can_be_a_tuned_constant(cuda):
    keys = {"constants": {"factor": 2}, "search": {"parameters": {"factor": [3]}}}
    campaign = cuda.campaign(SCALE, {"out": numbers()}, kernel="scale<float, factor>", **keys)
    assert_same_bits(campaign.run("factor=3")["out"], numbers() * 3)


def test_a_templates_arguments_can_be_the_sources_own_names(cuda):
    source = "typedef float real;\nconstexpr int FACTOR = 3;\n" + SCALE
    campaign = cuda.campaign(source, {"out": numbers()}, kernel="scale<real, FACTOR>")
    assert_same_bits(campaign.run("*=half")["out"], half(half(numbers()) * 3))


def test_a_branch_for_another_gpu_is_not_woven_and_says_so(cuda):
    body = "#if __CUDA_ARCH__ >= 700\nout[0] = 1;\n#else\nout[0] = 2 * out[1];\n#endif\n"
    campaign = cuda.campaign(f"__global__ void k(float *out) {{\n{body}}}", {"out": 2}, block=1)
    assert campaign.run("out=half")["out"][0] == 1
    assert "#ifdef __CUDA_ARCH__\n#error" in campaign.source("out=half")


PLAIN = "__global__ void k(float *out) { out[0] = 1; }\n"
DYNAMIC = "__global__ void k(float *out) { extern __shared__ float tile[]; out[0] = tile[0]; }"
CONSTANT = "__constant__ float c[2];\n__global__ void k(float *out) { out[0] = c[1]; }"
MISTAKES = [
    (
        SCALE,
        {"kernel": "scale"},
        r"steps\[0\].kernel: 'scale' does not name exactly one kernel.*as in scale<float, 256>",
    ),
    (SCALE, {"kernel": "scale<float, nothing>"}, r"steps\[0\].kernel: .*'nothing'"),
    (SCALE, {"kernel": "scal<float, 2>"}, r"unknown kernel 'scal<float, 2>'; .*scale"),
    (PLAIN, {"kernel": "k; int x"}, r"steps\[0\].kernel: write a kernel's name"),
    (PLAIN, {"steps": [{"kernel": "k", "args": ["out"], "global": 4}]}, r"global: .*`grid` and `block`"),
    (PLAIN, {"block": None}, r"steps\[0\]: `block` is missing"),
    (PLAIN, {"grid": "5 / 2"}, r"grid\[0\]: in '5 / 2': an integer is needed"),
    (PLAIN, {"shared": 4}, r"shared: the kernel 'k' has no extern __shared__ array"),
    (DYNAMIC, {}, r"`shared` is missing: .* 'tile'"),
    (CONSTANT, {}, r"k.cu:1: nothing fills the __constant__ variable 'c'"),
    (PLAIN, {"options": ["-ccbin=/bin/sh"]}, r"unknown option '-ccbin=/bin/sh'"),
    (PLAIN.replace("1", "ONE"), {}, r"k.cu:1: use of undeclared identifier 'ONE'; .*-DONE=VALUE"),
    ("texture<float, 1> t;\n" + PLAIN.replace("1", "tex1Dfetch(t, 0)"), {}, r"k.cu:2: 't' is a texture"),
    ("#error set REAL\n" + PLAIN, {}, r"k.cu:1: #error set REAL"),
    ("struct M { float *data; };\n__global__ void k(M *out) {}", {}, r"k.cu:2: 'out' holds a pointer"),
    ("__kernel void k(__global float *out) { out[get_global_id(0)] = 1; }", {}, r"looks like OpenCL C"),
    (PLAIN, {"source": ["k.cu", "other.cl"]}, r"source: k.cu and other.cl are in different languages"),
]


@pytest.mark.parametrize(("source", "keys", "message"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_told_with_its_place(reader, source, keys, message):
    with pytest.raises(InputError, match=message):
        reader.campaign(source, {"out": 4}, **keys)


@pytest.mark.parametrize(
    ("buffer", "message"),
    [
        ({"symbol": "d", "shape": 2}, r"buffers.w.symbol: no __constant__ or __device__ variable is named 'd'"),
        ({"symbol": "c", "shape": 3}, r"buffers.w: it has 3 elements, and 'c' \(k.cu:1\) holds 2"),
    ],
)
def test_a_symbol_has_to_exist_and_hold_its_buffer(reader, buffer, message):
    with pytest.raises(InputError, match=message):
        reader.campaign(CONSTANT, {"out": 4, "w": buffer})
