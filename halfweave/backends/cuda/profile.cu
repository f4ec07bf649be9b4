// The kernels that measure a GPU's profile. Each thread works on `Width` neighbouring values.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

// The type that values of a format are computed in.
template <class Stored> struct Loaded { using type = float; };
template <> struct Loaded<double> { using type = double; };

template <class T, int Width> struct alignas(sizeof(T) * Width) Pack { T lanes[Width]; };

extern "C" __global__ void nothing() {}

// Reads two buffers and writes one, so bandwidth limits it.
template <class T, int Width> __global__ void stream(const Pack<T, Width> *x, Pack<T, Width> *y)
{
    using Real = typename Loaded<T>::type;
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    Pack<T, Width> from = x[i], to = y[i];
#pragma unroll
    for (int lane = 0; lane < Width; lane++) to.lanes[lane] = T(Real(0.5) * Real(to.lanes[lane]) + Real(from.lanes[lane]));
    y[i] = to;
}

template <class T, class Through> struct RoundTrip {
    static __device__ T of(T value) { return T(typename Loaded<Through>::type(Through(value))); }
};
template <class T> struct RoundTrip<T, T> {
    static __device__ T of(T value) { return value; }
};

template <class T> __device__ T given_at(const T *given, int index) { return given[index]; }
template <> __device__ __half2 given_at(const __half2 *given, int index)
{
    return __half2half2(reinterpret_cast<const __half *>(given)[index]);
}

// Multiplies and adds in registers, so arithmetic limits it. Each result goes to the type `Through` and back.
template <class T, int Width, class Through, int Steps> __global__ void chain(const T *given, T *out, int rounds)
{
    constexpr int count = ACCUMULATORS * Width;
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    T a = given_at(given, 0), b = given_at(given, 1), values[count];
    // Each starts from memory, or the compiler would see that they are equal.
#pragma unroll
    for (int k = 0; k < count; k++) values[k] = given_at(given, 2 + k + int(i & 1));
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int step = 0; step < Steps; step++) {
#pragma unroll
            for (int k = 0; k < count; k++) values[k] = RoundTrip<T, Through>::of(values[k] * a + b);
        }
    }
    T total = values[0];
#pragma unroll
    for (int k = 1; k < count; k++) total = total + values[k];
    out[i] = total;
}
