"""Memory, calls, variables and launches, and what the emulator refuses."""

import numpy as np
import pytest

from halfweave.backends.emulator.backend import EmulatorBackend
from halfweave.backends.errors import BuildFailed, ContextCorrupted, LaunchFailed
from tests.backends.emulator.emulated import emulator_on
from tests.support import first_runtime

VARIABLES = b"""
namespace ns { __constant__ float weights[4] = {1, 2}; }
__device__ int counts[2] = {10, 20}, *second = counts + 1;
template <int N> __global__ void __launch_bounds__(64) k(float *y) { y[0] = ns::weights[N]; y[1] = ++*second; }
"""


@pytest.fixture
def gpu():
    """On one runtime, since the other files have what can differ between them."""
    return emulator_on(first_runtime())


def test_it_is_one_emulated_device_whose_trial_kernel_runs(gpu):
    [device] = EmulatorBackend().devices()
    assert (device.name, device.languages, device.emulated) == ("emulator", ("cuda",), True)
    assert "NVRTC 13.0" in device.model
    assert gpu.context.probe().native_half


def test_calls_pass_structs_and_pointers_into_every_space(gpu):
    source = """
    struct Pair { char tag; double value; float more[3]; };
    __device__ __noinline__ Pair add(Pair pair, const float *p, int i) {
        __syncthreads();
        pair.more[i] += p[i]; pair.value += pair.more[1]; return pair; }
    __device__ float twice(float x) { return 2 * x; }
    __device__ float square(float x) { return x * x; }
    __device__ float (*functions[])(float) = {twice, square};
    __constant__ float constants[2] = {0, 1000};
    __global__ void k(float *x, const __grid_constant__ Pair given, int one) {
        __shared__ float shared[2];
        int t = threadIdx.x;
        float local[2] = {0, 10.f * t};
        shared[t] = 100 * t;
        const float *sources[] = {x + 1, shared, local, constants, given.more};
        Pair pair = given;
        for (int i = 0; i < 5 * one; i++) pair.more[1] = 0, pair = add(pair, sources[i], one);
        x[t] = functions[t](pair.value + pair.tag); }"""
    x = np.float32([0, 0, 1])
    pair = np.array([(-3, 0.5, (0, 4, 0))], np.dtype("i1, f8, 3f4", align=True))
    gpu.run(source, x, pair.tobytes(), np.int32(1), block=(2,))
    assert x[:2].tolist() == [2 * 1102.5, 1112.5**2]


def test_vectors_and_narrow_integers_load_and_store(gpu):
    source = """__global__ void k(const char4 *in, int4 *out) {
        char4 v = __ldg(in + threadIdx.x); __stcs(out + threadIdx.x, make_int4(v.w, v.z, (unsigned char)v.y, v.x)); }"""
    values, out = np.arange(-128, 128, dtype=np.int8).reshape(64, 4), np.zeros((64, 4), np.int32)
    gpu.run(source, values, out, block=(64,))
    np.testing.assert_array_equal(out.T, [values[:, 3], values[:, 2], values[:, 1].view("u1"), values[:, 0]])


def test_variables_start_as_declared_and_can_be_restored_and_bound(gpu):
    context = gpu.context
    program = context.compile(VARIABLES, symbols=["k<1>", "ns::weights", "counts"])
    saved, kernel, y = program.save_variables(), program.kernel("k<1>"), np.zeros(2, np.float32)
    context.run(kernel, (1,), y, repeats=2)
    assert y.tolist() == [2, 22]
    saved.restore()
    context.run(kernel, (1,), y)
    assert y.tolist() == [2, 21]

    counts = np.int32([5, 6])
    out, weights, counted = map(context.upload, (y, np.float32([7, 8]), counts))
    written = context.symbol("counts", counted, 8, is_written=True)
    kernel.set_arguments([out, written, context.symbol("ns::weights", weights, 8, is_written=False)])
    kernel.launch((1,))
    context.read(out, y)
    context.read(counted, counts)
    assert (y.tolist(), counts.tolist()) == ([8, 7], [5, 7])
    with pytest.raises(LaunchFailed, match="'counts' has 8 bytes, and is given 12"):
        kernel.set_arguments([context.symbol("counts", context.allocate(12), 12, is_written=False)], first=1)


@pytest.mark.parametrize(
    ("sizes", "shared", "cause"),
    [
        (((128,), (128,)), 0, "limit of 64 threads"),
        (((100,), (64,)), 0, "not a whole number of blocks"),
        (((1, 2**16), (1, 1)), 0, "a grid of 1 × 65536 × 1"),
        (((1,), (1,)), 2**18, "262,144 bytes of shared memory"),
        (((1,), (1,), (1,)), 0, "no offset"),
    ],
)
def test_launches_that_a_gpu_refuses(gpu, sizes, shared, cause):
    kernel = gpu.context.compile(VARIABLES, symbols=["k<1>"]).kernel("k<1>")
    kernel.set_arguments([None, gpu.context.local_memory(shared)])
    with pytest.raises(LaunchFailed, match=cause):
        kernel.launch(*sizes)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("*(float4 *)(x + 2) = make_float4(1, 2, 3, n);", "misaligned"),
        ("x[0] = ((double *)(tile + n))[0];", "misaligned"),
        ("atomicAdd((__half2 *)((__half *)x + n), __half2(1, 1));", "misaligned"),
        ("tile[n << 24] = 1;", "outside shared memory"),
        ('printf("%d", n); assert(n > 1);', "assertion fails: n > 1"),
        ("if (n) __trap();", "trap"),
    ],
)
def test_what_faults_on_a_gpu_does_here(gpu, statement, cause):
    source = f"__global__ void k(float *x, int n) {{ extern __shared__ float tile[]; {statement} }}"
    with pytest.raises(ContextCorrupted, match=cause):
        gpu.run(source, np.zeros(8, np.float32), np.int32(1), shared=64)


def test_what_it_lacks_is_named_and_stops_only_that_kernel(gpu):
    source = b"""
    __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    extern "C" {
    __global__ void texture(float *x, cudaTextureObject_t t) { *x = tex1Dfetch<float>(t, 0); }
    __global__ void modifier(int *x) { asm("prmt.b32.f4e %0, %0, 1, 2;" : "+r"(*x)); }
    __global__ void recursive(int *x) { *x = fibonacci(*x); }
    __global__ void heap(void **x) { *x = malloc(4); }
    __global__ void plain(int *x) { *x = 3; }
    }"""
    program, x = gpu.context.compile(source), np.zeros(1, np.int32)
    lacking = {
        "texture": "`tex.1d.v4.f32.s32`",
        "modifier": "`prmt.b32.f4e`",
        "recursive": "recursion",
        "heap": "`malloc`",
    }
    for name, what in lacking.items():
        with pytest.raises(BuildFailed, match=f"the emulator lacks .*{what}"):
            program.kernel(name)
    gpu.context.run(program.kernel("plain"), (1,), x)
    assert x == 3
