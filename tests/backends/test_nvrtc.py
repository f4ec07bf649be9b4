"""NVRTC gives PTX or a cubin, the names of symbols in them, and its errors."""

import pytest

from halfweave.backends import nvrtc
from halfweave.backends.errors import BuildFailed
from halfweave.transforms.builds.together import Part

SOURCE = b"""
__constant__ float weights[3];
namespace ns { __device__ int count; __global__ void k(int *x) { *x = count; } }
template <typename T, int N> __global__ void reduce(T *x) { *x = N * weights[1]; }
extern "C" __global__ void plain(int *x) { *x = FACTOR; }
"""
# As the Itanium C++ ABI mangles them.
NAMES = {
    "reduce<float, 256>": "_Z6reduceIfLi256EEvPT_",
    "ns::k": "_ZN2ns1kEPi",
    "plain": "plain",
    "weights": "weights",
    "ns::count": "_ZN2ns5countE",
}


def test_symbols_are_instantiated_and_their_names_told():
    compiled = nvrtc.compile(SOURCE, ["-DFACTOR=3"], NAMES, "compute_90")
    assert compiled.names == NAMES
    assert all(name in compiled.ptx for name in NAMES.values())
    assert compiled.cubin is None


def test_a_real_architecture_gives_a_cubin_and_its_ptx():
    compiled = nvrtc.compile(SOURCE, ["-DFACTOR=3"], ["plain"], "sm_80", line_info=True)
    assert compiled.cubin.startswith(b"\x7fELF")
    assert ".target sm_80" in compiled.ptx
    assert ".loc\t1 5 " in compiled.ptx


@pytest.mark.parametrize(("options", "symbol"), [(["-DFACTOR=missing"], "plain"), (["-DFACTOR=3"], "missing")])
def test_a_failed_build_has_the_error_on_one_line(options, symbol):
    with pytest.raises(BuildFailed, match=r'^[^\n]*error: identifier "missing" is undefined[^\n]*$'):
        nvrtc.compile(SOURCE, options, [symbol], "compute_90")


def test_a_macro_may_have_a_name_that_the_built_in_header_uses():
    source = b"__global__ void k(T *x) { *x = TWICE(FLAG); }"
    compiled = nvrtc.compile(source, ["-DT=double", "-DFLAG", "-DTWICE(x)=2 * x"], ["k"], "compute_90")
    assert compiled.names == {"k": "_Z1kPd"}


def test_parts_are_programs_of_their_own():
    parts = [Part(b"#define FACTOR %d\n" % n + SOURCE, frozenset(), frozenset(), ("plain",)) for n in (1234, 5678)]
    first, second = nvrtc.compile_together(parts, [], "compute_90")
    assert ("1234" in first.ptx, "5678" in first.ptx, "5678" in second.ptx) == (True, False, True)
    assert second.names == {"plain": "plain"}


def test_macros_are_the_compilers_own_and_those_of_the_options():
    told = nvrtc.macros(["__CUDA_ARCH__", "PAIR", "EMPTY", "UNDEFINED"], ["-DPAIR=(1, 2)", "-DEMPTY="], "compute_80")
    assert told == {"__CUDA_ARCH__": "800", "PAIR": "(1, 2)", "EMPTY": ""}
    assert nvrtc.macros(["UNDEFINED"], []) == {}
