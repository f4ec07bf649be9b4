"""A `__constant__` variable needs a buffer if, and only if, a launched kernel can read it."""

import pytest

from halfweave.core.errors import InputError
from tests.cuda.lab import numbers
from tests.support import assert_same_bits

CONSTANTS = "__constant__ float narrow;\n__constant__ double wide;\n"
KERNEL = "template <class T> __global__ void k(T *out) { out[threadIdx.x] *= %s; }\n"
SPECIALISED = """\
template <class T> __device__ T gain() { return narrow; }
template <> __device__ double gain<double>() { return wide; }
"""
# Each has the text above the kernel, and the kernel's expression. `k<float>` reads only `narrow`.
BY_TYPE = {
    "a function's specialisation": (SPECIALISED, "gain<T>()"),
    "a class's specialisation": (
        "template <class T> struct Gain { __device__ static T value() { return narrow; } };\n"
        "template <> struct Gain<double> { __device__ static double value() { return wide; } };\n",
        "Gain<T>::value()",
    ),
    "if constexpr": (
        "template <class T> __device__ T gain() {\n"
        "    if constexpr (T(1) / 3 == 1 / 3.0) return wide; else return narrow; }\n",
        "gain<T>()",
    ),
    "a method that is not called": (
        "struct Gain { __device__ float low() { return narrow; } __device__ double high() { return wide; } };\n",
        "Gain().low()",
    ),
}
# In each of these, `k<float>` reads `wide` where no call in its text says so.
HIDDEN = {
    "a destructor": ("struct Last { float *to; __device__ ~Last() { *to = wide; } };\n", "(Last{out}, 1)"),
    "a default member initialiser": ("struct Gain { double value = wide; };\n", "Gain().value"),
    "a default argument": ("__device__ double gain(double value = wide) { return value; }\n", "gain()"),
    "another variable's initialiser": ("__device__ const double *gain = &wide;\n", "*gain"),
    "a generic lambda's call": (SPECIALISED, "[](auto x) { return gain<decltype(x)>(); }(1.0)"),
    "a generic lambda's method": (
        "struct Gain { __device__ double high() { return wide; } };\n",
        "[](auto gain) { return gain.high(); }(Gain())",
    ),
}


@pytest.mark.parametrize("case", BY_TYPE)
def test_a_constant_that_the_launched_instantiation_does_not_read_needs_no_buffer(cuda, case):
    above, expression = BY_TYPE[case]
    source = CONSTANTS + above + KERNEL % expression
    campaign = cuda.campaign(source, {"out": numbers(), "g": {"symbol": "narrow", "values": [2]}}, kernel="k<float>")
    assert_same_bits(campaign.run()["out"], 2 * numbers())
    with pytest.raises(InputError, match="nothing fills the __constant__ variable 'narrow'"):
        cuda.campaign(source, {"out": numbers()}, kernel="k<float>")


@pytest.mark.parametrize("case", HIDDEN)
def test_a_constant_that_is_read_indirectly_still_needs_one(reader, case):
    above, expression = HIDDEN[case]
    source = CONSTANTS.replace("narrow", "narrow = 1") + above + KERNEL % expression
    with pytest.raises(InputError, match="nothing fills the __constant__ variable 'wide'"):
        reader.campaign(source, {"out": 4}, kernel="k<float>")


def test_a_specialisation_does_not_need_the_constant_of_its_template(cuda):
    source = CONSTANTS + SPECIALISED + KERNEL % "gain<T>()"
    campaign = cuda.campaign(source, {"out": numbers(), "g": {"symbol": "wide", "values": [2]}}, kernel="k<double>")
    assert_same_bits(campaign.run()["out"], 2 * numbers())
