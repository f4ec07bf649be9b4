// Shows whether the device runs a kernel at all.
extern "C" __global__ void trial(int *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 3 * i;
}
