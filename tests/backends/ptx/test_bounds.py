"""PTX with bounds checks is valid for NVIDIA's assembler. tests/runner/test_cuda_bounds.py has what the checks find."""

import shutil
import subprocess
from importlib import metadata

import pytest

from halfweave.backends import nvrtc
from halfweave.backends.ptx.bounds import Described, with_checks
from halfweave.backends.ptx.module import parse_module
from halfweave.backends.ptx.printing import with_kernels
from halfweave.backends.ptx.syntax import Unsupported
from tests.support import unavailable

SOURCE = b"""
#include <cuda_fp16.h>
struct Weights { float of[8]; };
__constant__ signed char table[4] = {1, 2};
__device__ float scale[2], *scales = scale;
__device__ __noinline__ Weights shift(Weights w, const float *p, int i) { w.of[i] += p[i]; return w; }
__device__ float twice(float x) { return 2 * x; }
__device__ float (*functions[2])(float) = {twice};

extern "C" __global__ void k(float *x, __half2 *h, const __grid_constant__ Weights given, int n) {
    extern __shared__ float4 dynamic[];
    __shared__ float fixed[32];
    float local[4] = {x[0], x[1]};
    fixed[n] = sin((double)given.of[n]); dynamic[n] = ((float4 *)x)[n];
    __syncthreads();
    const float *pointers[] = {x, fixed, local, scales, given.of};
    float *p = n > 3 ? x : fixed;
    x[n] = functions[n](shift(given, pointers[n], n).of[n + 1]) + table[n] + p[n] + dynamic[0].y;
    atomicAdd(h + n, h2exp(h[0]));
    switch (n) { case 0: x[9] = 1; break; case 1: x[7] = 5; break; case 2: h[3] = h[4]; break; case 3: x[8]++; break; }
    printf("%d", n); assert(n);
}

extern "C" __global__ void copies(float *x) {
    asm volatile("cp.async.ca.shared.global [0], [%0], 4;" : : "l"(x));
}
"""


class PlainNames:
    buffers = {0: Described("x", 4), 1: Described("h", 4)}

    def line(self, places):
        return "k.cu", places[0].line if places else 0

    def describe(self, variable, lines, access_bytes):
        return Described(variable.name, access_bytes)


def ptxas():
    try:
        return next(file.locate() for file in metadata.files("nvidia-cuda-nvcc") if file.name == "ptxas")
    except metadata.PackageNotFoundError:
        return shutil.which("ptxas") or unavailable("ptxas is not installed")


# From 100 on, NVRTC has another code generator.
@pytest.mark.parametrize("capability", [75, 120])
def test_the_assembler_takes_checked_kernels(tmp_path, capability):
    module = parse_module(nvrtc.compile(SOURCE, [], [], f"compute_{capability}", line_info=True).ptx)
    for detailed in (False, True):
        text, legend = with_checks(module, module.functions["k"], PlainNames(), detailed=detailed)
        assert {"x", "h", "table", "scale", "dynamic"} <= {array.name for array in legend.arrays}
        without_copies = with_kernels(module, {"k": text, "copies": ""})
        (tmp_path / "k.ptx").write_text(without_copies)
        done = subprocess.run(
            [ptxas(), f"-arch=sm_{capability}", "k.ptx"], cwd=tmp_path, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")


def test_an_access_that_has_no_check_is_named():
    module = parse_module(nvrtc.compile(SOURCE, [], [], "compute_90").ptx)
    with pytest.raises(Unsupported, match=r"cp\.async\.ca\.shared\.global"):
        with_checks(module, module.functions["copies"], PlainNames(), detailed=False)
