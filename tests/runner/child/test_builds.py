"""Variants that share a program compute what each computes alone."""

import pytest

from halfweave.runner.child.execution.builds import Builds
from tests.support import SILENT, assert_same_bits

SETTINGS = ("*=double", "*=float", "*=half", "*=bfloat16", "out=half")
KERNEL = "__kernel void k(__global const float *a, __global float *out) {{ int i = get_global_id(0); {} }}"
SOURCES = {
    "types, constants and helpers": (
        """#ifndef GUARD
        #define GUARD
        typedef float real;
        struct outer { struct inner { real x; } in; enum { ONE = 1, TWO } kind; };
        __constant real third = 1.0f / 3;
        real scaled(real x) { return x * third; }
        #endif
        """
        + KERNEL.format("struct outer o = {{a[i]}, TWO}; out[i] = scaled(o.in.x) * o.kind;"),
        True,
    ),
    "a macro that changes": (
        "#ifndef SIZE\n#define SIZE 2\n#endif\nfloat first() { return SIZE * M_PI_F; }\n"
        "#undef SIZE\n#define SIZE 5\n#undef M_PI_F\n#define M_PI_F 3\n"
        + KERNEL.format("out[i] = a[i] * first() + SIZE * M_PI_F;"),
        True,
    ),
    "contraction off throughout": (
        "#pragma OPENCL FP_CONTRACT OFF\n" + KERNEL.format("out[i] = a[i] * a[i] - 1;"),
        True,
    ),
    "contraction off halfway": (
        "float f(float x) { return x * x - 1; }\n#pragma OPENCL FP_CONTRACT OFF\n" + KERNEL.format("out[i] = f(a[i]);"),
        False,
    ),
    "one of Clang's pragmas": (
        "float f(float x) { return x * x - 1; }\n#pragma clang fp contract(off)\n" + KERNEL.format("out[i] = f(a[i]);"),
        False,
    ),
    "a test for a function's name": (
        "#ifdef f\n#define BY 2\n#else\n#define BY 3\n#endif\nfloat f() { return BY; }\n"
        + KERNEL.format("out[i] = f();"),
        False,
    ),
    "a counter": (KERNEL.format("out[i] = a[i] + __COUNTER__;"), False),
    "a name that is a component too": (
        "__constant float x = 2;\n" + KERNEL.format("float2 v = a[i]; out[i] = v.x * x;"),
        False,
    ),
}


@pytest.mark.parametrize(("source", "shared"), SOURCES.values(), ids=SOURCES)
def test_variants_built_together_give_the_bits_that_they_give_alone(lab, source, shared):
    campaign = lab.campaign(source, {"a": {"shape": 64, "init": "uniform(1, 1.001)"}, "out": 64}, size=64)
    builds, variants = Builds(lab.device.context), [campaign.woven(setting) for setting in SETTINGS]
    builds.prepare(variants, SILENT)
    programs = {builds.kernels(variant, {"k"})["k"].program for variant in variants}
    assert (len(programs) == 1) == shared
    for setting in SETTINGS:
        assert_same_bits(campaign.run(setting, builds=builds)["out"], campaign.run(setting)["out"])


def test_a_batch_is_cut_to_the_time_that_there_is_and_what_is_built_takes_none(lab):
    campaign = lab.campaign(KERNEL.format("out[i] = a[i];"), {"a": 1, "out": 1})
    builds, variants = Builds(lab.device.context), [campaign.woven(setting) for setting in SETTINGS]
    assert builds.prepare(variants[:3], SILENT) == 3
    assert builds.prepare(variants, SILENT, seconds=0) == 3
    assert builds.prepare(variants[::-1], SILENT, seconds=0) == 1
