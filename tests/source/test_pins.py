"""What cannot change its format is pinned, with the reason."""

import numpy as np
import pytest

from halfweave.core.errors import InputError

# Each has the site `free` too, which is beside the trouble and must not be pinned with it.
PINS = {
    "as_uint reinterprets its bits": ("float x = 2 * free; n[0] = as_uint(x);", ["k.x"]),
    "it holds reinterpreted bits": ("float x = as_float(n[0]); out[0] = x + free;", ["k.x"]),
    "its bits are reinterpreted as int": ("n[0] = *(__global int *)a;", ["a"]),
    "its bits are reinterpreted from int": ("__global float *p = (__global float *)n; out[0] = 2 * *p;", ["k.p"]),
    "its bits are reinterpreted as char": ("float x[2] = {2 * free}; n[0] = ((char *)x)[3];", ["k.x"]),
    "atomic_xchg updates it atomically": ("atomic_xchg(a, free);", ["a"]),
    "a pointer to one field of its struct is also used to access other fields": (
        "struct P { float x; int id; } p[2] = {{1, 2}, {2 * free, 3}}; float *f = &p[0].x; out[0] = 2 * f[2];",
        ["P.x"],
    ),
    "a component is updated through an expression with side effects": (
        "float2 v[2] = {1, 2}; int j = 0; v[j++].x += free; out[0] = v[0].x + j;",
        ["k.v"],
    ),
    "an initialiser does not show which field it sets": (
        "struct P { float x; } p[2] = {[0 ... 1].x = 2}; out[0] = p[1].x;",
        ["P.x"],
    ),
    "it is in a union": ("union Bits { float f; int i; } u; u.f = 2 * free; n[0] = u.i;", ["Bits.f"]),
}


def source_of(body):
    return f"""__kernel void k(__global float *a, __global int *n, __global float *out) {{
        float free = 1.5f; out[1] = 2 * a[0];
        {body} out[2] = n[0] % 100 + free; }}"""


@pytest.mark.parametrize("reason", PINS)
def test_only_what_must_not_change_is_pinned(lab, reason):
    body, pinned = PINS[reason]
    campaign = lab.campaign(source_of(body), {"a": np.array([2.0]), "n": np.array([0x40400000]), "out": 3})
    assert campaign.pins == dict.fromkeys(pinned, f"{reason} (k.cl:3)")
    assert campaign.choices[pinned[0]] == ("float",)
    assert campaign.run("*=half")["out"].tolist() == campaign.run()["out"].tolist()


def test_a_sum_by_compare_and_swap_pins_its_buffer_and_not_its_terms(lab):
    source = """
        void add(volatile __global float *to, float term) {
            union { uint bits; float number; } old, sum;
            do { old.number = *to; sum.number = old.number + term; }
            while (atomic_cmpxchg((volatile __global uint *)to, old.bits, sum.bits) != old.bits);
        }
        __kernel void k(__global const float *a, __global float *out) { add(out, a[get_global_id(0)]); }"""
    campaign = lab.campaign(source, {"a": np.arange(100.0), "out": 1}, size=100)
    assert set(campaign.sites) - set(campaign.pins) == {"a", "add.term"}
    assert campaign.run("*=half")["out"] == 4950


def test_a_buffer_that_kernels_see_as_different_types_is_pinned(desk):
    source = "__kernel void k(__global float *out, __global int *bits) { out[0] = bits[1]; }"
    campaign = desk.campaign(source, {"out": 2}, ["out", "out"])
    assert campaign.pins == {"out": "the buffer 'out' is bound to parameters of different types"}


def test_overloads_keep_their_parameters(lab):
    source = """
        int __attribute__((overloadable)) which(float x) { return 1; }
        int __attribute__((overloadable)) which(double x) { return 2; }
        __kernel void k(__global float *out) { double d = 0; out[0] = which(out[0]) + 10 * which(d); }"""
    campaign = lab.campaign(source, {"out": 1})
    assert set(campaign.pins) == {"which.x@2", "which.x@3"}
    assert campaign.run("*=half")["out"] == campaign.run("out=double", "k.d=float")["out"] == 21


def test_a_glob_passes_over_a_pin_and_a_name_does_not(desk):
    kernel = desk.kernel("__kernel void k(__global float *a, __global int *n) { float x = -a[0]; *n = as_int(x); }")
    assert kernel.space.variant(["*=half"]).formats == {"k.a": "half", "k.x": "float"}
    with pytest.raises(InputError, match=r"the site 'k\.x' is pinned: as_int reinterprets its bits \(k\.cl:1\)"):
        kernel.space.variant(["k.x=half"])
