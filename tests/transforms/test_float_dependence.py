"""Which campaigns make the same accesses whatever their floating-point values are."""

import numpy as np
import pytest

from halfweave.transforms.bounds.independence import accesses_ignore_floats

SOURCE = """float first(__global const float *p) { return p[0]; }
void set(int *to, float value) { *to = value; }
__kernel void k(__global const float *x, __global int *ids, __global float *out) {
    int i = get_global_id(0);
    STATEMENTS
}
__kernel void gather(__global const int *ids, __global float *out) { out[0] = out[ids[0]]; }"""
BUFFERS = {"x": np.ones(8), "ids": 8, "out": 8}
LAUNCH = {"kernel": "k", "args": list(BUFFERS), "global": 8}


def ignores_floats(desk, statements, *steps, **buffers):
    source = SOURCE.replace("STATEMENTS", statements)
    problem = desk.campaign(source, BUFFERS | buffers, steps=[LAUNCH, *steps]).problem
    return accesses_ignore_floats(problem.sources, problem.plan)


@pytest.mark.parametrize(
    "statements",
    [
        "out[i] = x[ids[i]] + first(x + i);",
        "float v = x[i]; out[i] = v > 0 ? v : -v;",
        "float v = x[i]; int n = 0; while (v < 4 && n < 99) { v *= 2; n++; } out[i] = n;",
        "float t[2][2]; for (int j = 0; j < 4; j++) t[j / 2][j % 2] = x[j]; out[i] = t[1][i % 2];",
        "vstore2(vload2(i / 2, x), i / 2, out); atomic_add(ids, x[i] > 0);",
    ],
)
def test_floats_that_only_make_values_need_no_check(desk, statements):
    assert ignores_floats(desk, statements)


@pytest.mark.parametrize(
    "statements",
    [
        "out[(int)x[i]] = 1;",
        "out[(int)(get_global_size(0) * 0.1f)] = 1;",
        "if (x[i] > 0) out[i] = 1;",
        "float t[2]; if (x[i] > 0) t[2] = 1;",
        "if (x[i] > 0) return; out[i] = 1;",
        "for (int j = 0; j < 9; j++) { out[j] = 1; if (x[0] > 0) break; }",
        "float v = x[i]; int n = 0; while (v < 4) { v *= 2; n++; } out[n] = 1;",
        "out[i] = x[i] > 0 ? first(x + 1) : 0;",
        "out[i] = x[i] > 0 && ids[i];",
        "int j; set(&j, x[i]); out[j] = 1;",
        "int j = 0; frexp(x[i], &j); out[j] = 1;",
        "out[as_int(x[i]) & 15] = 1;",
        "union { float f; int n; } u; u.f = x[i]; out[u.n] = 1;",
        "__global float *p = x[i] > 0 ? out : out + 1; p[i] = 1;",
        "switch ((int)x[i]) { case 1: out[i] = 1; }",
        "if (x[i] > 0) goto end; out[i] = 1; end:;",
        "out[sizeof x[0]] = 1;",
        "atomic_inc(ids + (int)x[i]);",
        "out[i] = vload2((int)x[i], x).x;",
    ],
)
def test_an_access_that_a_float_can_move_or_skip_needs_a_check(desk, statements):
    assert not ignores_floats(desk, statements)


def test_floats_are_followed_through_other_kernels_copies_and_the_hosts_steps(desk):
    gather = {"kernel": "gather", "args": ["ids", "out"], "global": 1}
    assert ignores_floats(desk, "ids[i] = i;", gather)
    assert not ignores_floats(desk, "ids[i] = x[i];", gather)
    copied = [{"copy": "ids", "to": "more"}, gather | {"args": ["more", "out"]}]
    assert not ignores_floats(desk, "ids[i] = x[i];", *copied, more=8)
    assert ignores_floats(desk, "ids[i] = i;", {"let": {"n": "sum(ids)"}})
    assert not ignores_floats(desk, "out[i] = x[i];", {"let": {"n": "sum(out)"}})


@pytest.mark.parametrize(("takes", "ignores"), [("ids", True), ("x", False)])
def test_a_python_step_may_make_indices_of_any_floats_that_it_takes(desk, takes, ignores):
    assert ignores_floats(desk, "out[i] = x[ids[i]];", {"python": "sort", "takes": takes}, LAUNCH) == ignores
