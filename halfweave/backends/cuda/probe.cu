// Shows whether double and half give the right bits.
#include <cuda_fp16.h>

extern "C" __global__ void third(double *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] /= 3;
}

// `out` has a row for each operation. These forms are never fused.
extern "C" __global__ void compute(const __half *left, const __half *right, __half *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, row = gridDim.x * blockDim.x;
    out[i] = __hadd_rn(left[i], right[i]);
    out[row + i] = __hsub_rn(left[i], right[i]);
    out[2 * row + i] = __hmul_rn(left[i], right[i]);
}
