"""Each kernel here is right with `d` = 0, and leaves an array with another `d`."""

import numpy as np
import pytest

from halfweave.bounds import OutOfBounds
from halfweave.runner.bounds import BoundsChecker, CannotCheck
from halfweave.runner.builds import Builds
from tests.support import SILENT

N = 64


def checker_of(loaded):
    return BoundsChecker(loaded.subject, Builds(loaded.device.context), loaded.memory())


def found_in(loaded, *settings, arithmetic="float"):
    return checker_of(loaded).check(loaded.space.variant(settings, arithmetic), SILENT)


def test_a_stencil_with_no_boundary_test_is_named_with_its_line_and_index(lab):
    source = """__kernel void k(__global const double *x, __global double *out, int n) {
        int i = get_global_id(0);
        out[i] = 0.5 * x[i] + 0.25 * (x[i - 1] + x[i + 1]);
    }"""
    loaded = lab.campaign(source, {"x": np.ones(4096), "out": 4096}, ["x", "out", 4096], size=4096, local=64)
    checker, original = checker_of(loaded), loaded.space.original
    found = checker.check(original, SILENT)
    assert found == OutOfBounds(
        array="x", buffer="x", kernel="k", file="k.cl", line=3, index=-1, length=4096, writes=False
    )
    assert found.sentence == "reads x[-1] at k.cl:3, and x has 4,096 elements"
    assert checker.outputs_depend_on_it(original, SILENT)


def test_inputs_that_round_to_one_in_half_overrun_a_histogram(lab):
    source = """__kernel void k(__global const float *x, __global int *out) {
        __local int own[16];
        int l = get_local_id(0);
        if (l < 16) own[l] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&own[(int)(x[get_global_id(0)] * 16)]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < 16) atomic_add(&out[l], own[l]);
    }"""
    loaded = lab.campaign(source, {"x": (np.arange(8192) + 0.5) / 8192, "out": 16}, size=8192, local=64)
    checker, half = checker_of(loaded), loaded.space.variant(["x=half"])
    checker.prepare([loaded.space.original, half], SILENT)
    assert checker.check(loaded.space.original, SILENT) is None
    assert checker.needs_own_check(half)
    found = checker.check(half, SILENT)
    assert (found.sentence, found.buffer) == ("writes own[16] at k.cl:6, and own has 16 elements", None)
    assert checker.outputs_depend_on_it(half, SILENT)


# One program has all of these, each in a kernel of its own, since builds are what takes the time.
HEAD = """\
#define AT(a, i) a[(i)]
typedef struct { float v[3]; float w; int id; } Body;
typedef struct { __global const float *data; int n; } View;
__constant float TABLE[4] = {1, 2, 3, 4};
float at(__global const float *p, int i) { return p[i]; }
__global const float *shifted(__global const float *p, int by) { return p + by; }
float last(float row[], int n) { return row[n - 1]; }
void advance(__global const float **p, int by) { *p += by; }
"""
PARAMETERS = "__global const float *x, __global float *out, __global int *counts, __constant float *c, __local float *l"
# The statements, and the array, its length, the index, and whether it is written. They run as `i` goes up to 63.
CONSTRUCTS = {
    "star": ("out[i] = *(x + i + d);", "x", N, N, False),
    "index first": ("out[i] = (i - d)[x];", "x", N, -1, False),
    "write": ("out[i + d] = 1;", "out", N, N, True),
    "compound": ("out[i - d] += x[i];", "out", N, -1, True),
    "increment": ("counts[i + d]++;", "counts", N, N, True),
    "walking": ("__global const float *p = x; while (p != x + 64 + d) out[i] += *p++;", "x", N, N, False),
    "one-based": ("__global const float *p = x - 1, *e = &x[64]; out[i] = p[i + 1 - d] + e[-1];", "x", N, -1, False),
    "chosen": ("float a[2] = {0}, b[5] = {0}; out[i] = (i % 2 ? a : b)[i % 2 ? 1 + d : 4];", "a", 2, 2, False),
    "reassigned": ("float a[2], b[5], *p = b; p[4] = 1; p = a; p[1 + d] = 2; out[i] = a[1];", "a", 2, 2, True),
    "returned": ("out[i] = *shifted(x, i + d);", "x", N, N, False),
    "as vectors": ("out[i] = ((__global const float4 *)x)[i / 4 + d].y;", "x", N, N, False),
    "lanes": ("((__global float4 *)out + i / 4 + d)->xy = 1;", "out", N, N, True),
    "as bytes": ("out[i] = ((__global const uchar *)counts)[4 * i + 3 + d];", "counts", N, N, False),
    "rows": ("float t[2][3] = {{0}}; t[1][i % 3 + d] = 1; out[i] = (&t[0][0])[5] + t[0][i % 6];", "t", 6, 6, True),
    "field": ("Body b = {{0}}, *p = &b; p->v[i % 3 + d] = 1; out[i] = b.w;", "p.v", 3, 3, True),
    "arrow": ("Body b[2] = {{{0}}}; (b + i % 2 + d)->w = 1; out[i] = b[1].w;", "b", 2, 2, True),
    "struct": ("Body b[2] = {{{0}}}, e = b[i % 2 + d]; b[i % 2] = e; out[i] = e.w;", "b", 2, 2, False),
    "in a struct": ("View v = {x, 64}, u = v; u.data += 2; out[i] = u.data[i - 2 + d];", "x", N, N, False),
    "lent": ("__global const float *p = x; advance(&p, i + d); out[i] = *p;", "x", N, N, False),
    "as a number": ("out[i] = ((__global const float *)((size_t)x + 4))[i - 1 + d];", "x", N, N, False),
    "local": ("l[get_local_id(0) + d] = 1; barrier(CLK_LOCAL_MEM_FENCE); out[i] = l[0];", "l", 16, 16, True),
    "constant": ("out[i] = c[i % 8 + d];", "c", 8, 8, False),
    "program scope": ("out[i] = TABLE[i % 4 - d];", "TABLE", 4, -1, False),
    "macro": ("out[i] = AT(x, i + d);", "x", N, N, False),
    "vload": ("out[i] = vload3(0, x + min(i, 61 + d)).x;", "x", N, N, False),
    "vstore": ("vstore4((float4)(1), i / 4 + d, out);", "out", N, N, True),
    "vload_half": ("out[i] = vload_half(2 * i + 1 + d, (__global const half *)counts);", "counts", N, N, False),
    "vstore_half": ("vstore_half2(1.0f + (float2)(0), i + d, (__global half *)counts);", "counts", N, N, True),
    "atomic": ("out[i] = atomic_add(counts + i + d, 1);", "counts", N, N, True),
    "sincos": ("float s = sincos(x[i], &out[i + d]);", "out", N, N, True),
    "frexp": ("int e[2]; out[i] = frexp(x[i], e + i % 2 + d);", "e", 2, 2, True),
    "async": (
        "event_t e[1]; e[d / 2] = async_work_group_copy(l, x + 16 * get_group_id(0) + d, 16, 0);"
        " wait_group_events(1, e); out[i] = l[i % 16];",
        *("x", N, N, False),
    ),
    "strided": (
        "event_t e = async_work_group_strided_copy(out, l, 8 + d, 9, 0); wait_group_events(1, &e);",
        *("out", N, 72, True),
    ),
    "vector index": ("float4 v = 1; v[i % 4 + d] = 2; out[i] = v[i % 4];", "v", 4, 4, True),
    "huge": ("out[i] = x[((long)d << 62) + i];", "x", N, 2**62, False),
    "far before": ("out[i] = x[i - d * 10000000000L];", "x", N, 63 - 10**10, False),
    "unsigned": ("out[i] = x[(uint)i - d];", "x", N, 2**32 - 1, False),
    "endless": ("int j = 60; while (x[j] != 63 + d) j++; out[i] = j;", "x", N, N, False),
    "helper": ("out[i] = at(x, i + d);", "x", N, N, False),
    "array parameter": ("float r[3] = {1, 2, 3}; out[i] = last(r, 3 + d);", "r", 3, 3, False),
}
LINES_IN_HELPERS = {"helper": 5, "array parameter": 7}


@pytest.mark.parametrize("standard", ["CL1.2", "CL2.0"])
def test_each_way_to_reach_memory_passes_inside_its_array_and_is_found_outside(lab, standard):
    kernels = [
        f"__kernel void k{number}({PARAMETERS}, int d) {{ int i = get_global_id(0); {statements} }}"
        for number, (statements, *_) in enumerate(CONSTRUCTS.values())
    ]
    buffers = {"x": np.arange(N, dtype=np.float32), "out": N, "counts": N, "c": np.ones(8, np.float32)}
    steps = [
        {"kernel": f"k{number}", "args": [*buffers, {"local": 16}, f"wrong == {number}"], "global": N, "local": 16}
        for number in range(len(kernels))
    ]
    keys = {"steps": steps, "options": [f"-cl-std={standard}"], "constants": {"wrong": -1}}
    loaded = lab.campaign(HEAD + "\n".join(kernels), buffers, **keys)
    checker, original = checker_of(loaded), loaded.space.original
    assert checker.check(original, SILENT) is None
    for number, (name, (_, *wanted)) in enumerate(CONSTRUCTS.items()):
        found = checker.check(original.with_parameters({"wrong": number}), SILENT)
        assert found and [found.array, found.length, found.index, found.writes] == wanted, name
        line = LINES_IN_HELPERS.get(name, HEAD.count("\n") + number + 1)
        assert (found.kernel, found.line) == (f"k{number}", line), name
