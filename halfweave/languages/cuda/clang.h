// Gives Clang what NVRTC has built in, from NVIDIA's own headers and with none of the host's.
#pragma clang system_header

// With this defined, NVIDIA's headers would expect Clang's own CUDA support, which needs the host's C++ library.
#undef __clang__
#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#define __THROW
#define NULL 0

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;

#include <crt/host_defines.h>
#include <nv/target>

#undef __managed__
#define __managed__ __device__
// As a function, what it is given can be woven.
__host__ __device__ void assert(bool);

namespace std {
template <class _Type> __host__ __device__ constexpr __remove_reference_t(_Type) &&move(_Type &&);
template <class _Type> __host__ __device__ constexpr _Type &&forward(__remove_reference_t(_Type) &);
template <class _Type> class initializer_list {
    const _Type *_first = nullptr;
    size_t _count = 0;

public:
    constexpr size_t size() const { return _count; }
    constexpr const _Type *begin() const { return _first; }
    constexpr const _Type *end() const { return _first + _count; }
};
} // namespace std

#include <builtin_types.h>
#include <vector_functions.h>
#include <crt/device_functions.h>
#include <crt/math_functions.h>

extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
extern const __device__ int warpSize;

extern "C" {
__host__ __device__ int printf(const char *, ...);
__host__ __device__ void *memcpy(void *, const void *, size_t);
__host__ __device__ void *memset(void *, int, size_t);
__host__ __device__ void *malloc(size_t);
__host__ __device__ void free(void *);
__device__ clock_t clock();
__device__ long long clock64();
// Clang turns a launch in the host's code into a call of this.
int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
}
__host__ __device__ void *operator new(size_t, void *) noexcept;

#include <halfweave_standard.h>
