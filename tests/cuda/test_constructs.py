"""Each construct of CUDA C++ is woven so that it computes what NumPy does with the same roundings."""

import ml_dtypes
import numpy as np
import pytest

from halfweave.runner.child.execution.builds import Builds
from tests.cuda.lab import ITEMS, half, numbers
from tests.support import assert_same_bits

X = numbers(1)
F = np.float32


def kernel(body, before=""):
    return f"{before}\n__global__ void k(const float *x, float *out) {{ int i = threadIdx.x; {body} }}\n"


def check(cuda, source, settings, wanted, **keys):
    campaign = cuda.campaign(source, {"x": X, "out": ITEMS}, **keys)
    assert campaign.source() == source
    assert_same_bits(campaign.run(*settings)["out"], wanted)
    return campaign


def test_declarations_of_one_template_parameter_change_separately(cuda):
    source = """
    template <class T> __device__ T third(T value) { return value / 3; }
    namespace math { template <typename T, int N> __global__ void k(const T *x, T *out) {
        T wide = x[threadIdx.x], narrow = wide * N;
        out[threadIdx.x] = third(narrow) + wide;
    } }"""
    wanted = half(half(X * F(5)) / F(3)) + X
    campaign = check(cuda, source, ["k.narrow=half", "third.*=half"], wanted, kernel="math::k<float, 5>")
    assert "third<float>(narrow)" in campaign.source("k.narrow=half", "third.*=half")


def test_instantiations_that_differ_in_numbers_share_their_sites(cuda):
    source = "template <int N> __global__ void k(float *out) { float t = out[threadIdx.x] / N; out[threadIdx.x] = t; }"
    steps = [{"kernel": f"k<{n}>", "args": ["out"], "grid": 1, "block": ITEMS} for n in (3, 7)]
    campaign = cuda.campaign(source, {"out": X}, steps=steps)
    assert list(campaign.sites) == ["out", "k.t"]
    assert_same_bits(campaign.run("k.t=half")["out"], half(half(X / F(3)) / F(7)))


def test_a_reference_shares_the_format_of_what_it_refers_to(cuda):
    helpers = """
    __device__ void twice(float &value) { value *= 2; }
    __device__ float plus_one(const float &value) { return value + 1; }"""
    source = kernel("float t = x[i] / 3; float &same = t; twice(same); out[i] = plus_one(x[i]) + t;", helpers)
    campaign = check(cuda, source, ["k.t=half"], (X + F(1)) + half(X / F(3)) * F(2))
    assert set(campaign.sites["twice.value"].members) == {"k.t", "k.same", "twice.value"}
    assert campaign.sites["plus_one.value"].members == ("plus_one.value",)


def test_a_compound_assignment_reads_its_target_after_a_call_has_changed_it(cuda):
    helper = "__device__ float taken(float &value) { float old = value; value = 1; return old; }"
    check(cuda, kernel("float t = x[i]; t += taken(t); out[i] = t;", helper), ["k.t=half"], half(half(X) + F(1)))


def test_auto_keeps_its_own_format_whatever_its_initialiser_becomes(cuda):
    source = kernel("auto t = x[i]; t /= 3; auto u = t * 5; auto *p = &x[i]; out[i] = u + *p;")
    check(cuda, source, ["x=half"], half(X) / F(3) * F(5) + half(X))
    check(cuda, source, ["k.u=half"], half(X / F(3) * F(5)) + X)


def test_structs_with_constructors_methods_and_defaults(cuda):
    struct = """
    template <class T> struct Mean {
        T sum, count = 1;
        __device__ explicit Mean(T first) : sum(first / 3) {}
        __device__ void add(T value) { sum += value; this->count++; }
        __device__ T operator()() const { return sum / count; }
        void print() const { std::cout << sum; }
    };"""
    source = kernel("Mean<float> mean(x[i]); mean.add(0.1f); out[i] = mean();", struct)
    check(cuda, source, ["Mean.sum=half", "Mean.count=half"], half(half(X / F(3)) + F(0.1)) / F(2))


@pytest.mark.parametrize("format_", ["half", "bfloat16", "double"])
def test_vectors_with_the_authors_operators(cuda, format_):
    source = """
    inline __host__ __device__ float3 operator*(float3 a, float s) { return make_float3(a.x * s, a.y * s, a.z * s); }
    inline __host__ __device__ float2 operator*(float2 a, float s) { return {a.x * s, a.y * s}; }
    inline __device__ void operator+=(float3 &a, const float3 &b) { a.x += b.x; a.y += b.y; a.z += b.z; }
    __global__ void k(const float3 *x, float3 *out) {
        float3 total = {1, 2, 3};
        total += x[threadIdx.x] * 3;
        out[threadIdx.x] = total;
    }"""
    x = numbers(shape=(ITEMS, 3))
    campaign = cuda.campaign(source, {"x": x, "out": ITEMS})
    assert not campaign.pins
    stored = {"half": np.float16, "bfloat16": ml_dtypes.bfloat16, "double": np.float64}[format_]
    computed = np.float64 if format_ == "double" else F

    def rounded(values):
        return values.astype(stored).astype(computed)

    assert_same_bits(campaign.run(f"*={format_}")["out"], rounded(rounded(rounded(x) * 3) + computed([1, 2, 3])))


def test_a_buffer_of_floats_that_is_read_four_at_a_time(cuda):
    body = "float4 v = __ldg(reinterpret_cast<const float4 *>(x) + i % 16); out[i] = v.x + v.w;"
    fours = half(X).reshape(16, 4)
    check(cuda, kernel(body), ["x=half"], np.tile(fours[:, 0] + fours[:, 3], 4))


def test_volatile_shared_memory(cuda):
    body = """
    __shared__ float tile[64];
    volatile float *shared = tile;
    shared[i] = x[i];
    __syncthreads();
    if (i < 32) shared[i] += shared[i + 32];
    if (i >= 32) shared[i] = shared[i];
    __syncthreads();
    out[i] = shared[i];"""
    tile = half(X)
    tile[:32] = half(tile[:32] + tile[32:])
    campaign = check(cuda, kernel(body), ["k.tile=half"], tile)
    assert_same_bits(campaign.run("k.tile=half", arithmetic="half")["out"], tile)


@pytest.mark.parametrize("format_", ["half", "double"])
def test_the_bytes_of_dynamic_shared_memory_follow_its_format(cuda, format_):
    body = "extern __shared__ float tile[]; tile[i] = x[i]; __syncthreads(); out[i] = tile[63 - i];"
    check(cuda, kernel(body), [f"k.tile={format_}"], (half(X) if format_ == "half" else X)[::-1], shared=ITEMS)


def test_symbols_are_buffers_and_initialised_constants_are_sites(cuda):
    variables = """
    namespace data { __constant__ float weights[8]; }
    __constant__ float steps[2] = {0.1f, 0.7f};
    __device__ float totals[64];
    const float HOSTS = 0.3f;"""
    source = variables + "__global__ void k() { totals[threadIdx.x] += data::weights[2] * steps[1] + HOSTS; }"
    buffers = {"w": {"symbol": "data::weights", "values": [1, 2, 0.1]}, "out": {"symbol": "totals", "shape": ITEMS}}
    campaign = cuda.campaign(source, buffers)
    assert list(campaign.sites) == ["w", "steps", "out"]
    assert_same_bits(campaign.run("*=half")["out"], np.full(ITEMS, half(half(0.1) * half(0.7) + F(0.3))))


def test_a_device_variable_starts_each_pass_as_it_was_initialised(cuda):
    source = "__device__ float seen = 2; __global__ void k(float *out) { out[0] = seen; seen += 1; }"
    campaign = cuda.campaign(source, {"out": 1}, block=1)
    builds = Builds(cuda.device.context)
    assert [campaign.run(builds=builds)["out"][0] for _ in range(2)] == [2, 2]


def test_shuffles_and_atomic_sums_run_in_the_variants_formats(cuda):
    body = """
    float sum = x[i];
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(0xffffffff, sum, step);
    if (i % 32 == 0) atomicAdd(&out[i], sum);"""
    sums = half(X)
    for step in (16, 8, 4, 2, 1):
        sums = half(sums + sums[np.arange(ITEMS) ^ step])
    campaign = check(cuda, kernel(body), ["*=half"], np.where(np.arange(ITEMS) % 32 == 0, sums, 0))
    assert not campaign.pins


def test_the_maths_library_follows_the_format(cuda):
    source = kernel("float sqrt = x[i]; out[i] = sqrtf(sqrt) + __fdividef(fmaxf(sqrt, 2), 3) + __expf(0 * sqrt);")
    wide = X.astype(np.float64)
    check(cuda, source, ["*=double"], np.sqrt(wide) + np.maximum(wide, 2) / 3 + 1)


def test_a_kernel_that_is_written_in_half_can_be_widened(cuda):
    source = """
    #include <cuda_fp16.h>
    extern "C" __global__ void k(const __half *x, __half *out) {
        __half t = x[threadIdx.x] * x[threadIdx.x];
        t += __float2half(0.5f);
        out[threadIdx.x] = __half2float(t) / 3;
    }"""
    campaign = cuda.campaign(source, {"x": half(X), "out": ITEMS})
    x = half(X)
    assert_same_bits(campaign.run()["out"], half(half(half(x * x) + F(0.5)) / F(3)))
    assert_same_bits(campaign.run("*=float")["out"], (x * x + F(0.5)) / F(3))


def test_a_struct_as_an_argument_is_packed_in_the_variants_layout(cuda):
    source = """
    struct Line { char tag; float3 slope; float shift; };
    __global__ void k(Line line, float *out) { out[threadIdx.x] = line.slope.z * threadIdx.x + line.shift; }"""
    campaign = cuda.campaign(source, {"out": ITEMS}, [{"tag": 1, "slope": [1, 2, 0.1], "shift": 0.7}, "out"])
    assert_same_bits(campaign.run("Line.*=half")["out"], half(0.1) * np.arange(ITEMS, dtype=F) + half(0.7))


def test_halves_are_divided_exactly_and_added_in_half(cuda):
    campaign = cuda.campaign(kernel("out[i] = x[i] / x[63 - i] + 2 * x[i];"), {"x": X, "out": ITEMS})
    x = X.astype(np.float16)
    assert_same_bits(campaign.run("*=half", arithmetic="half")["out"], x / x[::-1] + np.float16(2) * x)


FOUR = np.full(ITEMS, 4, F)
# What comes before the kernel, its statements, and what C++ says that they give.
CORNERS = {
    "a specialised function as a default argument": (
        "template <class T> constexpr __device__ int width() { return 1; }\n"
        "template <> constexpr __device__ int width<float>() { return 4; }\n"
        "template <class T, int N = width<T>()> __device__ int f() { return N; }",
        "out[i] = f<float>();",
        FOUR,
    ),
    "a specialised destructor": (
        "template <class T> struct A { int *p; __device__ ~A() { *p = 1; } };\n"
        "template <> __device__ A<float>::~A() { *p = 4; }",
        "int n; { A<float> a{&n}; } out[i] = n;",
        FOUR,
    ),
    "a specialised variable": (
        "template <class T> constexpr int W = 1;\ntemplate <> constexpr int W<float> = 4;",
        "out[i] = W<float>;",
        FOUR,
    ),
    "an alignment from a constant": (
        "constexpr int B = 16;\nstruct alignas(B) S { float a; };",
        "out[i] = S{x[i]}.a;",
        X,
    ),
    "a vector in braces": ("", "float2 v = float2{x[i], 3}; out[i] = v.x / v.y;", X / 3),
    "a short list": ("", "float2 v = {0}; v.x = x[i]; out[i] = v.x + v.y;", X),
    "braces left out": ("", "float2 v[2] = {x[i], 1, 2, 3}; out[i] = v[0].x + v[1].x;", X + 2),
    "an empty initialiser": ("struct M { float a; __device__ M() : a() {} };", "M m; out[i] = m.a + x[i];", X),
    "a second result": ("", "float whole; float part = modff(x[i], &whole); out[i] = part + 2 * whole;", X + X // 1),
    "a method's template": (
        "struct S { float a; template <class U> __device__ U times(U m) const { return a * m; } };",
        "S s{x[i]}; float t = 3; out[i] = s.times(t);",
        3 * X,
    ),
    "a forwarding reference": (
        "template <class T> __device__ void third(T &&r) { r /= 3; }",
        "float t = x[i]; third(t); out[i] = t;",
        X / 3,
    ),
    "the address of a reference": (
        "__device__ float before(const float &a) { return (&a)[-1]; }",
        "float pair[2] = {x[i], 1}; out[i] = before(pair[1]);",
        X,
    ),
    "a structured binding": ("struct S { float a, b; };", "S s = {x[i], 3}; auto [p, q] = s; out[i] = p / q;", X / 3),
}


@pytest.mark.parametrize("corner", CORNERS)
def test_the_corners_of_the_language_mean_the_same_in_half_and_in_double(cuda, corner):
    before, body, wanted = CORNERS[corner]
    campaign = cuda.campaign(kernel(body, before), {"x": X, "out": ITEMS})
    np.testing.assert_allclose(campaign.run("*=double")["out"], wanted, rtol=2**-22)
    np.testing.assert_allclose(campaign.run("*=half")["out"], wanted, rtol=2**-9)


def test_a_site_in_a_call_operator_can_be_set(cuda):
    third = "struct Third { __device__ float operator()(float a) const { return a + 0; } };"
    check(cuda, kernel("out[i] = Third()(x[i]);", third), ["Third::operator().a=half"], half(X))
