// Layer normalisation, as in a language model: one warp for each token, which reads four channels at a time.
#include <cstdio>
#include <vector>

struct Moments {
    float sum, squares;

    __device__ void add(float value)
    {
        sum += value;
        squares += value * value;
    }
};

__device__ float across_warp(float value)
{
    for (int mask = 16; mask > 0; mask /= 2) value += __shfl_xor_sync(0xffffffff, value, mask);
    return value;
}

__device__ float4 normalise(const float4 &x, float mean, float scale, const float4 &gain, const float4 &bias)
{
    return make_float4((x.x - mean) * scale * gain.x + bias.x, (x.y - mean) * scale * gain.y + bias.y,
                       (x.z - mean) * scale * gain.z + bias.z, (x.w - mean) * scale * gain.w + bias.w);
}

__global__ void layernorm(const float4 *in, const float4 *gain, const float4 *bias, float4 *out, int tokens, int channels)
{
    int token = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (token >= tokens) return;
    size_t row = (size_t)token * (channels / 4);

    Moments moments = {0, 0};
    for (int i = lane; i < channels / 4; i += 32) {
        auto four = in[row + i];
        moments.add(four.x);
        moments.add(four.y);
        moments.add(four.z);
        moments.add(four.w);
    }
    float mean = across_warp(moments.sum) / channels;
    float variance = across_warp(moments.squares) / channels - mean * mean;
    float scale = rsqrtf(variance + 1e-5f);
    for (int i = lane; i < channels / 4; i += 32) out[row + i] = normalise(in[row + i], mean, scale, gain[i], bias[i]);
}

static float4 *upload(const std::vector<float> &values)
{
    float4 *buffer;
    cudaMalloc(&buffer, values.size() * sizeof(float));
    cudaMemcpy(buffer, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
    return buffer;
}

int main()
{
    const int tokens = 1024, channels = 768;
    std::vector<float> activations(tokens * channels), ones(channels, 1), zeros(channels, 0);
    for (size_t i = 0; i < activations.size(); i++) activations[i] = i % 7;

    float4 *d_in = upload(activations), *d_out = upload(activations);
    float4 *d_gain = upload(ones), *d_bias = upload(zeros);
    layernorm<<<tokens / 4, 128>>>(d_in, d_gain, d_bias, d_out, tokens, channels);
    cudaError_t status = cudaMemcpy(activations.data(), d_out, channels * sizeof(float), cudaMemcpyDeviceToHost);
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        return 1;
    }
    printf("first channel: %g\n", activations[0]);
}
