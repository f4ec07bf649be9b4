// Smooths a field with a five-point stencil, whose weights are in constant memory.
#include <cstdio>
#include <cstdlib>
#include <vector>

__constant__ float c_weights[2]; // of the centre, and of each neighbour

__global__ void smooth(const float *__restrict__ in, float *__restrict__ out, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;

    int at = y * n + x;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1) {
        out[at] = in[at];
        return;
    }
    float around = in[at - 1] + in[at + 1] + in[at - n] + in[at + n];
    out[at] = c_weights[0] * in[at] + c_weights[1] * around;
}

int main()
{
    const int n = 1024, steps = 4;
    std::vector<float> field(n * n);
    for (float &value : field) value = rand() / (float)RAND_MAX;
    const float weights[2] = {0.5f, 0.125f};

    float *now, *next;
    cudaMalloc(&now, n * n * sizeof(float));
    cudaMalloc(&next, n * n * sizeof(float));
    cudaMemcpy(now, field.data(), n * n * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(c_weights, weights, sizeof weights);

    dim3 block(64, 4), grid(n / 64, n / 4);
    for (int step = 0; step < steps; step++) {
        smooth<<<grid, block>>>(now, next, n);
        std::swap(now, next);
    }
    cudaError_t status = cudaMemcpy(field.data(), now, n * n * sizeof(float), cudaMemcpyDeviceToHost);
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        return 1;
    }
    printf("centre: %g\n", field[n / 2 * n + n / 2]);
}
