// Sums an array, one sum for each block: first in registers, then across each warp, then across the warps.
#include <cstdio>
#include <vector>

template <typename T> __device__ T warp_sum(T value)
{
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}

template <typename T, int BLOCK> __global__ void reduce(const T *in, T *sums, int n)
{
    extern __shared__ T of_warps[];

    // Each block takes one stretch of the array, so its sum does not depend on the block's size.
    int length = n / gridDim.x;
    const T *stretch = in + (size_t)blockIdx.x * length;
    T sum = 0;
    for (int i = threadIdx.x; i < length; i += BLOCK) sum += stretch[i];

    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 32) {
        T total = warp_sum(threadIdx.x < BLOCK / 32 ? of_warps[threadIdx.x] : T(0));
        if (threadIdx.x == 0) sums[blockIdx.x] = total;
    }
}

int main()
{
    const int blocks = 256, n = blocks * 4096;
    std::vector<float> values(n, 0.25f), sums(blocks);

    float *d_values, *d_sums;
    cudaMalloc(&d_values, n * sizeof(float));
    cudaMalloc(&d_sums, blocks * sizeof(float));
    cudaMemcpy(d_values, values.data(), n * sizeof(float), cudaMemcpyHostToDevice);
    reduce<float, 256><<<blocks, 256, 256 / 32 * sizeof(float)>>>(d_values, d_sums, n);
    cudaError_t status = cudaMemcpy(sums.data(), d_sums, blocks * sizeof(float), cudaMemcpyDeviceToHost);
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        return 1;
    }
    printf("first sum: %g\n", sums[0]);
}
