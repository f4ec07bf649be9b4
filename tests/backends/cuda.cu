// The contract's kernels, as in opencl.cl. CUDA has no `shift`, since no back end of it has images.
#ifndef FACTOR
#define FACTOR 1
#endif

__global__ void scale(const float *x, float *y, float by)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = FACTOR * by * x[i];
}

// Each thread of a 2-D launch writes the number of its block.
__global__ void groups(int *out)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * gridDim.x * blockDim.x + x] = blockIdx.y * gridDim.x + blockIdx.x;
}

__global__ void reverse_groups(int *values)
{
    extern __shared__ int shared[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    shared[threadIdx.x] = values[i];
    __syncthreads();
    values[i] = shared[blockDim.x - 1 - threadIdx.x];
}

__global__ void spin(float *x, int rounds)
{
    for (int i = 0; i < rounds; i++) x[0] = 0.5f * x[0] + 1;
}
