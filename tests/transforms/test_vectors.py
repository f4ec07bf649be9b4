"""Merged work-items give the scalar variant's bits, and what cannot be merged says why."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from halfweave.core.errors import InputError
from halfweave.runner.child.execution.builds import Builds
from halfweave.transforms.vectors.parameters import VECTOR_WIDTH
from tests.support import SILENT, assert_same_bits

HEAD = "#pragma OPENCL FP_CONTRACT OFF\n"
SIGNATURE = "__kernel void k(__global const double *x, __global const int *at, __global double *out, double a, int n)"
N = 77  # no width divides it
HELPERS = """
#define TAPS 3
#define AT(row, column) ((row) * 7 + (column))
__constant double weights[TAPS] = {0.25, 0.5, 0.125};
double soft(double v, double limit) { double r = v; if (v > limit) r = limit + (v - limit) / 4; return r * 3; }
double first_over(double v) { for (int j = 1; j < 9; j++) if (j * 0.3 > v) return j; return -v; }
double read(__global const double *p, int i) { return p[i]; }
"""
BODIES = {
    "arithmetic": "size_t i = get_global_id(0); out[i] = (a * x[i] - 0.3) / (x[i] + 2) + out[i];",
    "a guard": "int i; i = get_global_id(0); if (i >= n - 3) return; out[i] += a * x[i]; out[i] /= 3;",
    "borders": """uint i = get_global_id(0), left = i - 1;
        if (i == 0 || i == n - 1) { out[i] = 1; return; }
        if (left > 20 && i != 50) out[i] = x[i - 1] + x[i + 1] - 2 * x[i]; else out[i] = -x[left];""",
    "a wrapped index": "uint j = get_global_id(0) - 3; out[get_global_id(0)] = j > 5 ? a : (double)(long)j / 1e6;",
    "a wrapped guard": "int i = get_global_id(0); uint j = i - 3; if (j > 1) out[i] = a; else out[i] = x[i];",
    "loops": """int i = get_global_id(0); double sum = 0, kept[2] = {a, x[i]};
        #pragma unroll
        for (int j = 0; j < TAPS; j++) { sum += weights[j] * x[min(i + j, n - 1)]; kept[j % 2] *= sum; }
        int left = 2; do { sum -= kept[left - 1]; left--; } while (left > 0);
        out[i] = sum + kept[at[i] % 2];""",
    "masks": """int i = get_global_id(0), count = 0; double v = x[i], w = a; bool low = v < 1;
        if (v > 1.2) { double t = v * v; if (t > 3 && !low) { t -= 1; count++; } w = t; } else { v += a; count += 2; }
        out[i] = (low ? v : w) + count + (v > w) + low + (at[i] && v);""",
    "a gather and a scatter": "int i = get_global_id(0); out[at[i]] = x[at[n - 1 - i]] * (i > 0 ? x[i - 1] : a);",
    "a branch after a store": """int i = get_global_id(0); double v = x[i]; out[i] = v;
        if (at[i] % 3) { for (int j = 0; j < at[i]; j++) { if (j > 4) break; v += x[j]; } out[i] -= v / 2; }
        out[i] += v;""",
    "a guarded division": "int i = get_global_id(0), q = 0; if (at[i] != 0) q = 100 / at[i]; out[i] = q + (i << 2);",
    "helpers": "int i = get_global_id(0); out[i] = soft(x[i], 1) - soft(a, x[i]) + first_over(x[i]) + read(x, i);",
    "pointers and sizes": """__global const double *p = x + get_global_id(0); __global double *q = &out[0];
        q[get_global_id(0)] = *p * get_global_size(0) + sizeof(double) + sizeof n;""",
    "spaced increments": """int i = get_global_id(0), j = at[i], count = 0;
        j ++; if (x[i] > 1) count /* one less */ --; out[i] = j + 100 * count;""",
}
VARIANTS = [((), "float"), (("*=float",), "float"), (("x=half", "out=half"), "float")]
VARIANTS += [(("*=half",), "half"), (("*=bfloat16",), "float")]


def campaign(lab, body, size=N, **keys):
    random = np.random.default_rng(1)
    buffers = {"x": random.uniform(0.5, 2, N), "at": random.permutation(N).astype(np.int32), "out": random.random(N)}
    keys = {"args": ["x", "at", "out", 0.7, N], **keys}
    if lab.device and lab.device.description.kind == "gpu":  # whose quotients may be a few steps off otherwise
        keys.setdefault("options", ["-cl-fp32-correctly-rounded-divide-sqrt"])
    return lab.campaign(f"{HEAD}{HELPERS}{SIGNATURE}\n{{\n{body}\n}}\n", buffers, size=size, **keys)


def assert_merged_alike(loaded, cases):
    pairs = [
        [((*sets, *more), arithmetic) for more in ((), (f"vector-width={width}",))]
        for (sets, arithmetic), width in cases
    ]
    builds = Builds(loaded.device.context)
    builds.prepare([loaded.woven(*sets, arithmetic=arithmetic) for pair in pairs for sets, arithmetic in pair], SILENT)
    for pair in pairs:
        scalar, merged = (loaded.run(*sets, arithmetic=arithmetic, builds=builds)["out"] for sets, arithmetic in pair)
        assert_same_bits(merged, scalar)


@pytest.mark.parametrize("name", BODIES)
def test_merged_work_items_give_the_scalar_variants_bits(lab, name):
    turn = list(BODIES).index(name)
    cases = [(variant, (2, 4, 8, 16, 32)[(turn + at) % 5]) for at, variant in enumerate(VARIANTS)]
    assert_merged_alike(campaign(lab, BODIES[name]), cases if name in ("arithmetic", "masks") else cases[turn % 2 :: 2])


@pytest.mark.parametrize("name", ["arithmetic", "borders", "loops", "pointers and sizes"])
def test_a_gpus_wide_accesses_give_the_same_bits_whether_or_not_they_are_aligned(lab, name, monkeypatch):
    monkeypatch.setattr(lab.device, "capabilities", replace(lab.device.capabilities, is_gpu=True))
    loaded = campaign(lab, BODIES[name])
    assert "% sizeof(double4) == 0" in loaded.source("vector-width=4")
    assert_merged_alike(loaded, [(VARIANTS[0], 4), (VARIANTS[2], 2), (VARIANTS[3], 4)])


@pytest.mark.parametrize(("size", "local"), [(1, None), (8, None), (15, 5), (N, 7), ([7, 11], [7, 1])])
def test_any_size_works(lab, size, local):
    body = "int i = AT(get_global_id(1), get_global_id(0)); out[i] += a * x[i];"
    loaded = campaign(lab, body, size, local=local)
    x, wanted = (loaded.inputs()[name].copy() for name in ("x", "out"))
    wanted[: np.prod(size)] += 0.7 * x[: np.prod(size)]
    assert_same_bits(loaded.run("vector-width=4")["out"], wanted)


def test_a_helpers_vector_form_sees_the_names_and_pragmas_that_the_helper_sees(lab):
    source = f"""double late(double v, double a);
        {SIGNATURE} {{ int i = get_global_id(0); out[i] = late(x[i], a); }}
        {HEAD}__constant double third = 1.0 / 3;
        double late(double v, double a) {{ return v * a + third; }}"""
    x = np.random.default_rng(0).random(N)
    buffers = {"x": x, "at": {"values": [0]}, "out": N}
    loaded = lab.campaign(source, buffers, args=[*buffers, 0.7, N], size=N)
    assert_same_bits(loaded.run("vector-width=8")["out"], x * 0.7 + 1 / 3)


LEAVES = st.sampled_from(["x[i]", "x[n - 1 - i]", "a", "u", "v", "i", "at[i]", "0.3", "2.5f", "3"])
EXPRESSIONS = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("({} / ({} + a))".format, inner, inner)
        | st.builds("({} < {} ? {} : -{})".format, inner, inner, inner, inner)
    ),
    max_leaves=6,
)
STATEMENTS = st.recursive(
    st.builds("{} {}= {};".format, st.sampled_from(["u", "v", "out[i]"]), st.sampled_from(["", "+", "*"]), EXPRESSIONS),
    lambda inner: (
        st.builds("if ({} > {}) {{ {} }} else {{ {} }}".format, EXPRESSIONS, EXPRESSIONS, inner, inner)
        | st.builds("for (int j = 0; j < 2; j++) {{ {} {} }}".format, inner, inner)
    ),
    max_leaves=4,
)


@settings(max_examples=settings().max_examples // 4)
@given(st.lists(STATEMENTS, min_size=2, max_size=3), st.sampled_from(VARIANTS), st.sampled_from([2, 4, 8, 32]))
@pytest.mark.slow
def test_generated_kernels_are_merged_alike(lab, statements, variant, width):
    body = f"int i = get_global_id(0); double u = a; float v = x[i]; {' '.join(statements)} out[i] += u - v;"
    # In larger groups, Intel's compiler merges the scalar variant's work-items itself, and gets some branches wrong.
    assert_merged_alike(campaign(lab, body, local=1), [(variant, width)])


def test_the_path_for_vectors_is_vector_code_and_keeps_the_names_of_numbers(desk):
    source = campaign(desk, BODIES["loops"]).source("x=float", "vector-width=8")
    assert "(*(__global const hw_float8_at *)&x[i])" in source
    assert source.count("j < TAPS") == source.count("#pragma unroll") == 2


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("out[i] = x[i]; barrier(CLK_GLOBAL_MEM_FENCE);", "work together, through barrier"),
        ("out[i] = get_local_id(0);", "get_local_id would mean something else"),
        ("out[i] = get_global_id(n);", "a dimension that is not constant"),
        ("__local double tile[4]; tile[0] = a; out[i] = tile[0];", "'tile' is in __local memory"),
        ("if (i) out[i] = out[i - 1] + x[i];", r"updates out\[i\], and uses out\[i - 1\]"),
        ("out[at[i]] += x[i];", r"updates out\[at\[i\]\], which other work-items"),
        ("out[0] += x[i];", r"all work-items write to out\[0\]"),
        ("for (int j = 0; j < 2; j++) out[i + j] += a;", "which other work-items"),
        ("for (int j = 0; j < 2; j++) { int k = i + j; out[k] += a; }", "which other work-items"),
        ("out[i] = read(out, 0);", "which other work-items"),
        ("__global double *p = out + 1; out[i] = p[i];", "which other work-items"),
        ("for (int j = 0; j < at[i]; j++) out[i] += a;", "different numbers of iterations"),
        ("out[i] = a; if (x[i] > 1) return; out[i] = 2;", "may return where others go on"),
        ("double c; out[i] = sincos(x[i], &c);", "it calls sincos"),
        ("double2 v = (double2)(x[i], a); out[i] = v.y;", "a vector or a struct of its own, 'v'"),
        ("out += i; *out = a;", "moves the pointer 'out'"),
        ("a *= 2; out[i] = a;", "changes its parameter 'a'"),
        ("out[i++] = a;", "in the middle of an expression"),
        ("atomic_inc((__global int *)at);", "it calls atomic_inc"),
        ("out[i] = ({ x[i] * 2; });", "it uses `"),
        ("enum { L, R } side = at[i] & 1; out[i] = side == R;", "defines a type"),
        ("switch (n) { case 1: out[i] = a; }", "it uses `switch`"),
    ],
)
def test_what_cannot_be_shown_safe_is_declined_with_its_line_and_reason(desk, statement, reason):
    loaded = campaign(desk, f"int i = get_global_id(0);\n{statement}")
    assert not loaded.space.offered(VECTOR_WIDTH)
    with pytest.raises(InputError, match=rf"k cannot be vectorised: .*{reason}.* \(k.cl:12\)"):
        loaded.source("vector-width=4")


def test_one_buffer_under_two_parameters_is_seen(desk):
    args = {"args": ["out", "at", "out", 0.7, N]}
    assert campaign(desk, "int i = get_global_id(0); out[i] = x[i] + 1;", **args).space.offered(VECTOR_WIDTH)
    assert not campaign(desk, "int i = get_global_id(0); out[i] = x[i + 1];", 9, **args).space.offered(VECTOR_WIDTH)
