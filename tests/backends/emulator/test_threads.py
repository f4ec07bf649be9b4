"""Threads work together as on a GPU: barriers, shuffles, votes and atomics."""

import ml_dtypes
import numpy as np
import pytest

from halfweave.backends.errors import ContextCorrupted

LANES = np.arange(32)


def test_each_thread_of_a_grid_knows_its_place(gpu):
    source = """__global__ void k(int (*out)[2][3][5][3][4][2]) {
        int lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane));
        int *own = out[blockIdx.z][blockIdx.y][blockIdx.x][threadIdx.z][threadIdx.y][threadIdx.x];
        own[0] += gridDim.x * 100 + gridDim.z * 10 + blockDim.z; own[1] = lane; }"""
    out = np.zeros((4 * 2 * 3, 60, 2), np.int32)
    gpu.run(source, out, grid=(3, 2, 4), block=(4, 3, 5))
    assert (out[..., 0] == 345).all()
    assert (out[..., 1] == np.arange(60) % 32).all()


def test_a_tiled_product_keeps_its_registers_across_barriers(gpu):
    source = """__global__ void k(const float *a, const float *b, float *c, int n) {
        __shared__ float rows[8][8];
        extern __shared__ float columns[][8];
        int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 8 + x, row = blockIdx.y * 8 + y;
        float sum = 0;
        for (int start = 0; start < n; start += 8) {
            rows[y][x] = a[row * n + start + x]; columns[y][x] = b[(start + y) * n + column];
            __syncthreads();
            for (int i = 0; i < 8; i++) sum += rows[y][i] * columns[i][x];
            __syncthreads();
        }
        c[row * n + column] = sum; }"""
    a, b, c = np.random.default_rng(0).integers(-9, 9, (3, 40, 40)).astype(np.float32)
    gpu.run(source, a, b, c, np.int32(40), grid=(5, 5), block=(8, 8), shared=256)
    np.testing.assert_array_equal(c, a @ b)


def test_barriers_reduce_over_the_threads_that_have_not_exited(gpu):
    source = """__global__ void k(int (*out)[4]) {
        int t = threadIdx.x;
        if (t >= 70) return;
        out[t][0] = __syncthreads_count(t % 3 == 0); out[t][1] = __syncthreads_and(t < 70);
        out[t][2] = __syncthreads_and(t != 40); out[t][3] = __syncthreads_or(t == 69); }"""
    out = np.zeros((70, 4), np.int32)
    gpu.run(source, out, block=(100,))
    assert (out == [24, 1, 0, 1]).all()


def test_collectives_of_a_warp(gpu):
    x = np.random.default_rng(0).integers(-5, 5, 32).astype(np.int32)
    odd = LANES % 2 == 1
    wanted = {
        "__shfl_sync(~0u, x, 11, 8)": x[LANES // 8 * 8 + 3],
        "__shfl_up_sync(~0u, x, 3, 16)": x[np.where(LANES % 16 >= 3, LANES - 3, LANES)],
        "__shfl_down_sync(~0u, x, 5)": x[np.where(LANES < 27, LANES + 5, LANES)],
        "__shfl_xor_sync(~0u, (double)x, 9)": x[LANES ^ 9],
        "__ballot_sync(~0u, x > 0)": sum(1 << lane for lane in range(32) if x[lane] > 0),
        "__all_sync(~0u, x > 0) + 2 * __any_sync(~0u, x > 0) + 4 * __uni_sync(~0u, x > 9)": 6,
        "__match_any_sync(~0u, x)": (x[:, None] == x) @ (1 << LANES),
        "__reduce_min_sync(~0u, x)": x.min(),
        "__reduce_add_sync(0x55555555u << t % 2, x)": np.where(odd, x[odd].sum(), x[~odd].sum()),
        "t % 2 ? __activemask() : 0": np.where(odd, 0xAAAAAAAA, 0),
    }
    lines = " ".join(f"out[{n}][threadIdx.x] = (int)({call});" for n, call in enumerate(wanted))
    source = f"__global__ void k(int (*out)[64], int *in) {{ int t = threadIdx.x % 32, x = in[t]; {lines} }}"
    out = np.zeros((len(wanted), 2, 32), np.int32)
    gpu.run(source, out, x, block=(64,))
    for (call, values), got in zip(wanted.items(), out, strict=True):
        assert (got == np.array(values).astype(np.int32)).all(), call


def test_volatile_accesses_of_a_warp_are_in_lockstep(gpu):
    source = """__global__ void k(int *x) {
        __shared__ volatile int sums[32];
        int t = threadIdx.x;
        sums[t] = x[t];
        for (int step = 1; step < 32; step *= 2) if (t >= step) sums[t] += sums[t - step];
        x[t] = sums[31 - t]; }"""
    x = np.arange(32, dtype=np.int32)
    gpu.run(source, x, block=(32,))
    np.testing.assert_array_equal(x, np.cumsum(LANES)[::-1])


def test_a_warp_that_polls_lets_a_later_one_run(gpu):
    source = """__global__ void k(volatile int *x) {
        if (threadIdx.x == 0) { while (!x[0]) {} x[1] = x[0] + 1; }
        if (threadIdx.x == 40) x[0] = 7; }"""
    x = np.zeros(2, np.int32)
    gpu.run(source, x, block=(64,))
    assert x.tolist() == [7, 8]


def test_warps_keep_abreast_between_barriers(gpu):
    source = """__global__ void k(int *x) {
        __shared__ int common;
        if (threadIdx.x == 0) common = 5;
        __syncthreads();
        int own = __shfl_xor_sync(~0u, common, 1);
        if (threadIdx.x == 0) common = own + 1;
        __syncthreads();
        x[threadIdx.x] = own + common; }"""
    x = np.zeros(128, np.int32)
    gpu.run(source, x, block=(128,))
    assert (x == 11).all()


def test_a_warp_that_waits_in_vain_is_a_fault(gpu):
    source = "__global__ void k(int *x) { if (threadIdx.x < 16) *x = __shfl_sync(~0u, *x, 0); __syncthreads(); }"
    with pytest.raises(ContextCorrupted, match="lanes of its mask"):
        gpu.run(source, np.zeros(1, np.int32), block=(32,))


def test_no_atomic_update_is_lost(gpu):
    source = """__global__ void k(int *i, unsigned long long *l, float *f, double *d, __half *h, __nv_bfloat16 *b) {
        __shared__ int count;
        int t = blockIdx.x * blockDim.x + threadIdx.x;
        if (threadIdx.x == 0) count = 0;
        __syncthreads();
        if (atomicAdd(&count, 1) == 63) atomicAdd(i, 1);
        atomicMin(i + 1, 5 - t); atomicInc((unsigned *)i + 2, 999); atomicOr(i + 3, 1 << t % 9);
        atomicAdd(i + 5, atomicCAS(i + 4, 0, 1) == 0);
        atomicAdd(l, 1ull << 33); atomicAdd(f, 0.5f); atomicAdd((float2 *)f + 1, make_float2(1, 2)); atomicAdd(d, 0.25);
        atomicAdd(h + t % 8, __half(1)); atomicAdd((__half2 *)h + 4, __half2(1, -2)); atomicAdd(b + t % 64, 1.f); }"""
    types = {"i4": 6, "u8": 1, "f4": 4, "f8": 1, "f2": 10, ml_dtypes.bfloat16: 64}
    arrays = [np.zeros(count, dtype) for dtype, count in types.items()]
    gpu.run(source, *arrays, grid=(200,), block=(64,))
    assert [array.tolist() for array in arrays] == [
        [200, -12794, 800, 511, 1, 1],
        [12800 << 33],
        [6400, 0, 12800, 25600],
        [3200],
        [1600] * 8 + [2048, -4096],  # where a half stops counting
        [200] * 64,
    ]
