"""Each kernel here is right with `d` = 0, and leaves an array with another `d`."""

import io

import numpy as np
import pytest

from halfweave.runner.child.bounds.checked_pass import CheckedPass, CheckedTexts
from halfweave.runner.child.bounds.checker import BoundsChecker
from halfweave.runner.child.bounds.noise import differ_beyond_noise
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.execution.buffers import Buffers
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.messages import decode
from halfweave.transforms.bounds.access import CannotCheck, OutOfBounds
from halfweave.transforms.bounds.program import instrument
from halfweave.transforms.woven_variant import WovenVariant
from tests.support import SILENT, assert_same_bits

N = 64


def checker_of(loaded):
    return BoundsChecker(loaded.problem, Builds(loaded.device.context), loaded.memory())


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


@pytest.mark.parametrize("standard", ["CL1.2", pytest.param("CL2.0", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_each_way_to_reach_memory_passes_inside_its_array_and_is_found_outside(lab, runtime, standard):
    if (runtime, standard) == ("pocl", "CL2.0"):
        pytest.skip("under OpenCL C 2.0, PoCL cannot build a vload from global memory")
    kernels = [
        f"__kernel void k{number}({PARAMETERS}, __global const int *wrong)"
        f" {{ int i = get_global_id(0), d = *wrong == {number}; {statements} }}"
        for number, (statements, *_) in enumerate(CONSTRUCTS.values())
    ]
    buffers = {"x": np.arange(N, dtype=np.float32), "out": N, "counts": N, "c": np.ones(8, np.float32)}
    steps = [
        {"kernel": f"k{number}", "args": [*buffers, {"local": 16}, "wrong"], "global": N, "local": 16}
        for number in range(len(kernels))
    ]
    buffers["wrong"] = np.array([-1], np.int32)
    loaded = lab.campaign(HEAD + "\n".join(kernels), buffers, steps=steps, options=[f"-cl-std={standard}"])
    memory, original = loaded.memory(), loaded.space.original
    checker = BoundsChecker(loaded.problem, Builds(lab.device.context), memory)
    assert checker.check(original, SILENT) is None
    for number, (name, (_, *wanted)) in enumerate(CONSTRUCTS.items()):
        memory.inputs["wrong"] = {(): np.array([number], np.int32)}
        memory.copies["wrong"].clear()
        found = checker.check(original, SILENT)
        assert found and [found.array, found.length, found.index, found.writes] == wanted, name
        line = LINES_IN_HELPERS.get(name, HEAD.count("\n") + number + 1)
        assert (found.kernel, found.line) == (f"k{number}", line), name


def test_a_private_pointer_that_a_loop_moves_raises_no_false_alarm(lab):
    source = """typedef struct { float v[3]; float w; int id; } Body;
    __kernel void k(__global float *out, __global const int *moves) {
        int i = get_global_id(0);
        Body b[2] = {{{0}}}, *p = b + i % 2;
        for (int j = 0; j < moves[0]; j++) p += moves[j];
        p->w = 1;
        out[i] = b[1].w;
    }"""
    assert found_in(lab.campaign(source, {"out": N, "moves": 4}, size=N, local=16)) is None


def test_a_variant_is_told_its_authors_file_and_line_and_the_buffer_after_a_swap(lab):
    lab.write(
        "table.h",
        "#define NEXT(a, i) \\\n    a[(i) + 1]\n\nfloat next(__global float *t, int i)\n{ return NEXT(t, i); }\n",
    )
    source = """#include "table.h"
    __kernel void k(__global float *from, __global float *to, int step) {
        int i = get_global_id(0);
        to[i] = next(from, step == 1 ? i : 0);
    }"""
    launch = {"kernel": "k", "args": ["a", "out", "t"], "global": N}
    steps = [{"for": "t", "range": [3], "steps": [launch, {"swap": ["a", "out"]}]}]
    loaded = lab.campaign(source, {"a": np.ones(N), "out": N}, steps=steps)
    for settings, arithmetic in [
        ((), "float"),
        (["*=half"], "half"),
        (["*=bfloat16"], "float"),
        (["*=double"], "float"),
    ]:
        found = found_in(loaded, *settings, arithmetic=arithmetic)
        assert found.sentence == "reads from[64] at table.h:5, and from (the buffer 'out') has 64 elements"


def test_an_access_in_a_function_that_weaving_adds_has_the_line_of_its_statement(lab):
    source = """__kernel void k(__global float *out, __global const float *x) {
        int i = get_global_id(0);
        if (i == 0)
            for (int j = 0; j <= 64; ) out[j++] += x[0];
    }"""
    loaded = lab.campaign(source, {"out": N, "x": np.ones(N)}, size=N)
    found = found_in(loaded, "*=half")
    assert (found.array, found.line, found.index, found.length) == ("out", 4, N, N)


def test_a_float_index_into_a_table_and_a_search_for_a_threshold_stray_only_in_half(lab):
    source = """__kernel void k(__global const float *x, __constant int *table, __global int *out) {
        out[0] = table[(int)x[0] - 2040];
    }
    __kernel void search(__global const float *edges, __global int *out) {
        int j = 0;
        while (edges[j] <= 1.0f) j++;
        out[0] = j;
    }"""
    buffers = {"x": np.array([2051.5]), "table": 12, "edges": np.array([0.5, 1.0001]), "out": 1}
    steps = [
        {"kernel": "k", "args": ["x", "table", "out"], "global": 1},
        {"kernel": "search", "args": ["edges", "out"], "global": 1},
    ]
    loaded = lab.campaign(source, buffers, steps=steps)
    assert found_in(loaded) is None
    assert found_in(loaded, "x=half").sentence == "reads table[12] at k.cl:2, and table has 12 elements"
    assert found_in(loaded, "edges=half").sentence == "reads edges[2] at k.cl:6, and edges has 2 elements"


def test_a_tuned_constant_is_checked_with_its_own_array_sizes(lab):
    source = """__kernel void k(__global float *out) {
        __local float tile[TILE];
        tile[get_local_id(0)] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = tile[0];
    }"""
    keys = {"constants": {"tile": 16}, "options": ["-DTILE={tile}"], "search": {"parameters": {"tile": [8, 16]}}}
    loaded = lab.campaign(source, {"out": N}, size=N, local=16, **keys)
    assert found_in(loaded) is None
    assert checker_of(loaded).needs_own_check(loaded.space.variant(["tile=8"]))
    assert found_in(loaded, "tile=8").sentence == "writes tile[8] at k.cl:3, and tile has 8 elements"


def test_a_pixel_outside_an_image_is_found_unless_a_sampler_deals_with_it(lab):
    source = """__constant sampler_t EDGE = CLK_ADDRESS_CLAMP_TO_EDGE;
    void put(__write_only image2d_t to, int2 at, float4 value) { write_imagef(to, at, value); }
    __kernel void k(__read_only image2d_t in, __write_only image2d_t out, int right, int up) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        put(out, at + (int2)(right, 0), read_imagef(in, EDGE, at + 9) + read_imagef(in, at - (int2)(0, up)));
    }"""
    buffers = {name: {"shape": [4, 8], "image": "rgba/float"} for name in ("in", "out")}

    def found(right, up):
        return found_in(lab.campaign(source, buffers, [*buffers, right, up], size=[8, 4]))

    assert found(0, 0) is None
    assert found(1, 0).sentence == "writes out at x = 8 at k.cl:2, and out has 8 pixels along x"
    assert found(0, 1).sentence == "reads in at y = -1 at k.cl:5, and in has 4 pixels along y"


def test_the_instrumented_build_computes_the_same_bits(lab):
    source = """float poly(float *c, float x) { return c[0] + x * (c[1] + x * c[2]); }
    __kernel void k(__global const float *x, __global float *out) {
        int i = get_global_id(0);
        float c[3] = {x[1], x[2], x[3]};
        out[i] = x[i] * x[63 - i] + poly(c, x[i]);
        for (int j = 0; j < 5; j++) out[i] += x[j] * x[i];
    }"""
    loaded = lab.campaign(source, {"x": np.random.default_rng(1).normal(size=N), "out": N}, size=N)
    for settings in ([], ["*=half"]):
        memory = loaded.memory()
        checker = BoundsChecker(loaded.problem, Builds(lab.device.context), memory)
        assert checker.check(loaded.space.variant(settings), SILENT) is None
        layouts = loaded.woven(*settings).buffer_layouts(loaded.problem.plan)
        assert_same_bits(Buffers(memory, loaded.problem.plan, layouts).read("out")[()], loaded.run(*settings)["out"])


@pytest.mark.parametrize("width", [4, 32])
def test_vectors_touch_no_element_that_the_scalar_form_does_not(lab, width):
    """The vector text itself is instrumented here, on a size that leaves a tail, with guards at both borders."""
    source = """__kernel void k(__global const float *x, __global float *out, int n) {
        int i = get_global_id(0);
        if (i >= n) return;
        float left = i > 0 ? x[i - 1] : 0;
        if (i + 1 < n && x[i + 1] > 0) left += x[i + 1];
        out[i] = x[i] > 0 ? left : x[(int)(x[i] * -3)];
    }"""
    x = np.random.default_rng(2).uniform(-1, 1, 77)
    loaded = lab.campaign(source, {"x": x, "out": 77}, ["x", "out", 77], size=128)
    woven = loaded.woven(f"k.vector-width={width}")
    assert woven.widths == {"k": width}
    program = instrument(woven.programs[0], {"k"}, detailed=False)
    texts = CheckedTexts(loaded.problem.plan, woven, WovenVariant((program.woven,)), {"k": program.legend}, False)
    assert not CheckedPass(texts, Builds(lab.device.context), loaded.memory(), SILENT).strays()


@pytest.mark.parametrize(
    ("statements", "depends"),
    [
        ("float next = x[i + 1]; out[i] = i < 63 ? next : 0;", False),
        ("out[i] = vload2(0, x + i).x;", False),
        ("out[i] = x[i + 1] * (i < 63);", True),  # zero times a NaN
        ("out[i] = x[i + 1] > 1e30f;", True),
        ("out[i] = counts[i + 1] == 1;", True),
        ("out[i + 1] = x[i];", True),
        ("counts[i + 1] = 42; out[i] = counts[i + 1] == 42;", True),
        ("counts[i - 1] = 1; out[i] = 1;", True),
        ("float a[2] = {1, 2}; a[i % 3] = 1; out[i] = a[0];", True),
        ("out[i] = atomic_inc(counts + (x[i + 1] < 0) * 0);", False),  # the order of the work-items varies
    ],
)
def test_outputs_depend_on_a_stray_access_only_if_it_can_reach_them(lab, statements, depends):
    source = f"""__kernel void k(__global const float *x, __global int *counts, __global float *out) {{
        int i = get_global_id(0); {statements}
    }}"""
    loaded = lab.campaign(source, {"x": np.ones(N), "counts": N, "out": N}, size=N, local=N)
    checker = checker_of(loaded)
    assert checker.check(loaded.space.original, SILENT)
    assert checker.outputs_depend_on_it(loaded.space.original, SILENT) == depends


def test_outputs_that_vary_between_equal_runs_are_blamed_only_beyond_that_noise():
    def runs(*values):
        return [{"out": np.array([value, 5], np.float32)} for value in values]

    assert not differ_beyond_noise(runs(1, 1.001, 1.002), runs(1.004, 1.003, 1.005))
    assert differ_beyond_noise(runs(1, 1.001, 1.002), runs(np.nan, np.nan, np.nan))
    assert differ_beyond_noise(runs(0.0, 0.0, 0.0), runs(-0.0, -0.0, -0.0))


def test_a_pointer_that_comes_from_data_cannot_be_checked_and_is_not_followed(lab):
    source = "__kernel void k(__global ulong *out) {\n out[0] = *(__global ulong *)(out[1] + 8); }"
    with pytest.raises(CannotCheck, match=r"k\.cl:2: it is not known which array"):
        found_in(lab.campaign(source, {"out": 2}))


def test_a_kernel_that_another_calls_is_checked_in_both_roles(lab):
    source = """__kernel void fill(__global float *to, int at);
    __kernel void k(__global float *out) { fill(out + 1, get_global_id(0)); }
    __kernel void fill(__global float *to, int at) { to[at] = sizeof(to[999]); }"""
    steps = [{"kernel": "fill", "args": ["out", 3], "global": 1}, {"kernel": "k", "args": ["out"], "global": 4}]
    found = found_in(lab.campaign(source, {"out": 4}, steps=steps))
    assert (found.kernel, found.sentence) == ("k", "writes out[4] at k.cl:3, and out has 4 elements")


@pytest.mark.parametrize("standard", ["CL1.2", "CL2.0", "CL3.0"])
def test_conditionals_pragmas_and_unusual_syntax_are_kept_apart_from_the_checks(lab, standard):
    source = """\ufeff#define float float
    typedef struct { union { int n; float f; }; const int fixed; uchar tail[1]; } Record;
    __constant float ONE = 1;
    static inline int none(void) { return 0; }
    int __attribute__((overloadable)) get(__global int *p) { return *p; }
    int __attribute__((overloadable)) get(__local int *p) { return p[1]; }
    #ifdef OTHER
    __kernel void k(__global int *out, int unused) {
    #else
    __kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(
    #if 0
        int a, int b,
    #endif
        __global int *restrict out /* , */) {
    #endif
        #pragma OPENCL FP_CONTRACT OFF
        __local int shared[2];
        __global int *nothing = 0, *rows[] = {out, [1] = out + 4};
        __global Record *record = (__global Record *)out;
        Record copy = *record;
        int (*grid)[2] = 0, cells[2][2] = {{0}}, size = none() + "ab"[copy.fixed];
        grid = cells; grid++;
        shared[1] = (*grid)[1] + record->tail[5] + ONE + (nothing ? *nothing : 0);
        #pragma unroll
        for (int j = 0; j < 2; j++) if (j) do rows[j]++; while (0); else size++;
        out[7] = get(shared) + get(rows[1] +
    #ifdef OTHER
            9,
    #endif
            PAST);
    }"""

    def found(past):
        return found_in(lab.campaign(source, {"out": 8}, local=1, options=[f"-cl-std={standard}", f"-DPAST={past}"]))

    assert found(2) is None
    assert found(3).sentence == "reads out[8] at k.cl:5, and out has 8 elements"


@pytest.mark.slow
def test_generic_pointers_and_the_atomics_of_opencl_2_are_checked(lab, runtime):
    if runtime == "pocl":
        pytest.skip("PoCL has no generic pointers")
    source = """int sum(int *p, int n) { int s = 0; while (n--) s += *p++; return s; }
    __kernel void k(__global int *out, __global atomic_int *counts, int n, int at) {
        int own[2] = {1, 2}, expected = 0;
        out[0] = sum(own, n) + sum(out, 1);
        atomic_compare_exchange_strong_explicit(
            counts + at, &expected, 1, memory_order_relaxed, memory_order_relaxed, memory_scope_work_group);
    }"""

    def found(n, at):
        return found_in(
            lab.campaign(source, {"out": 1, "counts": 8}, ["out", "counts", n, at], options=["-cl-std=CL2.0"])
        )

    assert found(2, 1) is None
    assert found(3, 1).sentence == "reads own[2] at k.cl:1, and own has 2 elements"
    assert (found(2, -1).array, found(2, -1).index) == ("counts", -1)


def test_prepared_variants_share_a_program_and_their_passes_have_a_timeout_of_their_own(lab):
    source = "__kernel void k(__global float *out) { out[get_global_id(0)] += 1; }"
    loaded = lab.campaign(source, {"out": N}, size=N, search={"timeout": 2})
    checker, variants = checker_of(loaded), [loaded.space.original, loaded.space.variant(["out=half"])]
    checker.prepare(variants, SILENT)
    programs = {checker._pass(variant, SILENT, detailed=False)._kernels["k"].program for variant in variants}
    assert len(programs) == 1
    assert not checker.needs_own_check(variants[1])
    sent, checker.timeout = io.StringIO(), 200
    assert checker.check(variants[1], Channel(sent, input)) is None
    phases = map(decode, sent.getvalue().splitlines())
    assert min(phase.seconds_left for phase in phases if phase.doing.startswith("a pass")) > 100
