"""A file in another language is named as such, and a mistake in OpenCL C gets Clang's message."""

import pytest

from halfweave.core.errors import InputError
from halfweave.core.folder import Folder
from halfweave.problem.source_file import SourceFile

SCALE = "__kernel void k(__global float *y) { y[get_global_id(0)] *= 2; }"
OTHERS = {
    "CUDA": "__global__ void scale(float *y) { y[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }",
    "HIP": "#include <hip/hip_runtime.h>\n__global__ void scale(float *y) { y[threadIdx.x] *= 2; }",
    "Metal": "#include <metal_stdlib>\nkernel void scale(device float *y, uint i [[thread_position_in_grid]]) {}",
    "GLSL": "#version 450\nlayout(local_size_x = 64) in;\nvoid main() { y[gl_GlobalInvocationID.x] *= 2.0; }",
    "HLSL": "RWStructuredBuffer<float> y;\n[numthreads(64, 1, 1)]\nvoid main(uint3 i : SV_DispatchThreadID) {}",
    "WGSL": "@group(0) @binding(0) var<storage, read_write> y: array<f32>;\n@compute fn main() {}",
    "SYCL": "#include <sycl/sycl.hpp>\nint main() { sycl::queue queue; }",
    "C host code": f'#include <CL/cl.h>\nconst char *source = "{SCALE}";\nint main(void) {{ return 0; }}',
    "C++ host code": f'#include <vector>\nstd::string source = R"cl(\n{SCALE}\n)cl";',
    "Python": f'import pyopencl as cl\n# if it builds, it\'s run\nsource = """\n{SCALE}\n"""',
    "Python with Triton": "import triton.language as tl\n@triton.jit\ndef scale(y):\n    i = tl.program_id(0)",
    "Python with Numba": "from numba import cuda\n@cuda.jit\ndef scale(y):\n    y[cuda.threadIdx.x] *= 2",
    "Fortran": "subroutine scale(y)\n  real :: y(:)\n  y = 2 * y\nend subroutine scale\n",
    "PTX": "// Generated\n.version 7.0\n.target sm_80\n.visible .entry scale(.param .u64 y) { ret; }",
    "SPIR-V": b"\x03\x02\x23\x07\x00\x00\x01\x00\xff\xfe\x11\x00\x02\x00\x06\x00\x00\x00",
}
FOR_BOTH = "// From CUDA's __global__ scale\n#ifdef __CUDACC__\n#define HELPER __device__\n#endif\n"


def parse(desk, name, text):
    desk.write(name, text)
    return SourceFile(Folder(desk.folder), name, (), None)


@pytest.mark.parametrize("language", OTHERS)
def test_another_language_is_named_whatever_the_ending(desk, language):
    with pytest.raises(InputError) as refusal:
        parse(desk, "k.cl", OTHERS[language])
    advice = ", whose files end in .cu" if language == "CUDA" else ""
    assert str(refusal.value) == f"k.cl: it is read as OpenCL C, and looks like {language}{advice}"


@pytest.mark.parametrize(("name", "language"), [("K.F90", "Fortran"), ("k.cpp", "C++ host code")])
def test_the_ending_tells_where_the_text_does_not(desk, name, language):
    with pytest.raises(InputError) as refusal:
        parse(desk, name, "template <typename T> T twice(T x) { return 2 * x; }")
    assert refusal.value.cause.endswith(f"looks like {language}")


@pytest.mark.parametrize("name", ["k.c", "k.txt", "k.py"])
def test_opencl_is_taken_under_any_name_but_cudas(desk, name):
    assert list(parse(desk, name, FOR_BOTH + SCALE).sources.kernels) == ["k"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.cl", SCALE.replace("float", "flaot")),
        ("k.c", "kernel void k(global const flaot *y) {}"),
        ("helpers.cl", "flaot twice(float x) { return 2 * x; }"),
    ],
)
def test_a_typo_gets_clangs_message(desk, name, text):
    with pytest.raises(InputError, match=rf"{name}:5:\d+: unknown type name 'flaot'"):
        parse(desk, name, FOR_BOTH + text)
