"""What real kernels are made of.

Inputs and results are small whole numbers, which every format holds exactly. So each variant has to give what
NumPy gives, and a wrong type, size, offset or conversion anywhere shows.
"""

import random
from typing import NamedTuple

import numpy as np
import pytest

from tests.support import EVERY_FORMAT

A = np.array([3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3], float)
I = np.arange(16)  # noqa: E741


class Construct(NamedTuple):
    body: str
    wanted: np.ndarray
    sites: str  # beside `a` and `out`
    before: str = ""


CONSTRUCTS = {
    "pointer aliases and arithmetic": Construct(
        """__global const float *p = a + 15, *q; __global float *to = &out[i];
           q = i % 2 ? p - i : a; q++; --q; *to = *q + (p - a) + (q != NULL);""",
        np.where(I % 2, A[::-1], 3) + 16,
        "",
    ),
    "a pointer to vectors as a condition": Construct(
        "__global const float4 *p = i < 4 ? (__global const float4 *)a : NULL; out[i] = (p ? 2 * p[i] : 1.0f).y;",
        np.where(I < 4, 2 * A[I % 4 * 4 + 1], 1),
        "",
    ),
    "helpers, prototypes and pointer parameters": Construct(
        "float total = 1; add(&total, twice(a, i)); out[i] = total;",
        2 * A + 1,
        "k.total add.x twice.return",
        """float twice(__global const float *, int); void add(float *sum, float x);
           inline static void unused(void) {}
           float twice(__global const float from[], int at) { return 2 * from[at]; }
           void add(float *sum, const float x) { *sum += x; }""",
    ),
    "local arrays": Construct(
        """__local float tile[4][4], first; tile[i / 4][i % 4] = a[i]; if (i == 0) first = a[0];
           barrier(CLK_LOCAL_MEM_FENCE); out[i] = tile[i % 4][i / 4] + first;""",
        A.reshape(4, 4).T.ravel() + 3,
        "k.tile k.first",
    ),
    "asynchronous copies": Construct(
        """__local float tile[16]; event_t done = async_work_group_copy(tile, a, 16, 0); wait_group_events(1, &done);
           prefetch(a, 4); out[i] = tile[15 - i];""",
        A[::-1],
        "",
    ),
    "arrays with initialisers": Construct(
        """float own[2][2] = {{a[i], 2}, {[1] = -3.0}}, none[3] = {0};
           out[i] = own[0][0] * table[i % 3] + own[1][1] + own[1][0] + none[2] + scale + pair.y;""",
        A * np.array([1, 2, 4])[I % 3] + 8,
        "table scale pair k.own k.none",
        "__constant float table[] = {1.0f, 2, 8 / 2.0}; __constant float scale = 5;\n"
        "__constant float2 pair = (float2)(1.0f, 6.0f);",
    ),
    "vectors and swizzles": Construct(
        """float4 v = (float4)(a[i], 2, (float2)(3.0f, i)), w = 1.0f; float3 t = v.zyx; v.xy = t.xy * 2; v.lo.y += 1;
           w.s3 = v.hi.x; w += 1; w = -w * v + a[i]; out[i] = w.x + w.y + w.w + t.z + dot(t, (float3)(1));""",
        -12 - 10 - 4 * I + 5 * A + 5,
        "k.v k.w k.t",
    ),
    "vectors made from one number": Construct(
        """float2 v = (float2)(a[i] + 1), w = (float2)(0), u = v * (float2)(2); w += (float2)a[i] + -(float2)(v.x);
           int2 n = (int2)(a[i]), m = n + (int2)(1); u = u + (float2)(((float2)(w.x)).y); out[i] = u.x + m.y;""",
        3 * A + 2,
        "k.v k.w k.u",
    ),
    "vload and vstore": Construct(
        """float part[8]; float4 v = vload4(i / 4, a); vstore4(v + 1.0f, 0, part); vstore3(vload3(0, a), 1, part + 1);
           out[i] = part[i % 4] + part[6];""",
        A + 5,
        "k.part k.v",
    ),
    "a vector's view of scalars": Construct(
        "float4 v = ((__global const float4 *)a)[i / 4]; out[i] = v.x + v.w;",
        np.repeat(A[::4] + A[3::4], 4),
        "k.v",
    ),
    "convert": Construct(
        """float2 v = convert_float2((int2)(i, 1)) + a[i]; double2 d = convert_double2(v);
           uchar2 c = convert_uchar2_sat(-v);
           int2 n = convert_int2_rtz(d); out[i] = convert_float(n.x) + convert_float(v.y) + c.x + (int)a[i];""",
        3 * A + I + 1,
        "k.v k.d",
    ),
    "vector comparisons and masks": Construct(
        """float2 v = (float2)(a[i], 5), w = v.yx; int2 less = v < w; float2 low = less ? v : w;
           float2 high = select(v, w, isless(v, w));
           out[i] = low.x + 2 * high.y + any(v == w) + select(v.x, w.x, i);""",
        np.minimum(A, 5) + 2 * np.maximum(A, 5) + (A == 5) + np.where(I, 5, A),
        "k.v k.w k.low k.high",
    ),
    "structs": Construct(
        """Body one = {1, {a[i], 2}, {3, 4}}, two = one, *p = &two; struct Point at = {.y = 6, .x = a[i]};
           p->mass[1] += p->at.x; two.at = moved(at); out[i] = two.mass[1] + p->at.y + one.at.y;""",
        2 * A + 12,
        "Point.x Point.y Body.mass",
        """struct Point { float x, y; }; typedef struct { char tag; struct Point at; double mass[2]; } Body;
           struct Point moved(struct Point p) { p.y += p.x; return p; }""",
    ),
    "several declarators": Construct(
        """float x = a[i], y, *p = &y, z[2] = {1, 2}; const float u = 2, v = u + 1;
           *p = x + z[1]; for (float s = 0, t = 2; s < t; s++) y += v; out[i] = y;""",
        A + 8,
        "k.x k.y k.z k.u k.v k.s",
    ),
    "macros": Construct(
        "DECLARE(x, AT(a)); real y = 2; SWAP(x, y); UPDATE; AT(out) = NAMED(x) + MAX(y, 4);",
        3 + np.maximum(A, 4),
        "k.x k.y k.t",
        """#define real float\n#define AT(p) p[i]\n#define DECLARE(name, from) real name = from
           #define SWAP(p, q) do { real t = p; \\\n p = q; q = t; } while (0)\n#define UPDATE x += 1
           #define NAMED(n) n\n#undef NAMED\n#define JOIN(p, q) p##q\n#define NAMED(n) JOIN(n, )
           #define MAX(p, q) ((p) > (q) ? (p) : (q))""",
    ),
    "typedefs of pointers and arrays": Construct(
        "input p = a; pair two = {p[i], 1}, other = {2, 3}; scalar s = two[0] + other[1]; out[i] = s;",
        A + 3,
        "k.two k.other k.s",
        "typedef float scalar; typedef __global const scalar *input; typedef scalar pair[2];",
    ),
    "sizeof": Construct(
        """float t[] = {1, 2, 3}, s = 0; for (int j = 0; j < sizeof t / sizeof(t[0]); j++) s += t[j];
           for (int j = 0; j < sizeof(t) / sizeof(float); j++) s += 1; out[i] = s + a[i];""",
        A + 9,
        "k.t k.s",
    ),
    "overloaded built-ins": Construct(
        """float x = a[i], y = 4; double d = 2;
           out[i] = fmax(x, y) + clamp(x, 2.0f, y) + mad(x, y, 1.0f) + ldexp(y, 1) + fmin(d, 3.0) + isnan(x)
                  + rint(native_sqrt(y)) + rint(native_divide(x, 1.0f)) + rint(half_recip(1.0f / y)) + ilogb(y);""",
        np.maximum(A, 4) + np.clip(A, 2, 4) + 5 * A + 19,
        "k.x k.y k.d",
    ),
    "built-ins with pointer results": Construct(
        """float x = a[i] + 0.5f, whole, c, zero = 0; int e; float part = fract(x, &whole); modf(x, &out[i]);
           float s = sincos(zero, &c); frexp(x, &e); out[i] += whole + 2 * part + s + rint(c) + e;""",
        2 * A + 2 + np.frexp(A + 0.5)[1],
        "k.x k.whole k.c k.zero k.part k.s",
    ),
    "side effects happen once": Construct(
        """float t[3] = {1, 2, 3}, x = a[i], y, z; int j = 0; t[j++] += x; t[j++]++; y = z = x++; y += ++z;
           out[i] = (j++, t[0]) + t[1] + x + y + j;""",
        4 * A + 9,
        "k.t k.x k.y k.z",
    ),
    "conditions": Construct(
        """float x = a[i] - 3, minus_zero = -0.0f; int n = 0; if (x) n += 1; if (!minus_zero) n += 2;
           while (x && n < 3) n++; n += (bool)minus_zero + (minus_zero != 0 ? 8 : 0); n *= x; out[i] = n;""",
        np.where(A == 3, 0, 3 * (A - 3)),
        "k.x k.minus_zero",
    ),
    "names used twice": Construct(
        "{ float x = a[i]; out[i] = x; }\n{ float x = 2; out[i] += x; }",
        A + 2,
        "k.x@4 k.x@5",
    ),
    "half storage of its own": Construct(
        """__local ushort bits[16]; vstore_half(a[i] + 1, i, (__local half *)bits); barrier(CLK_LOCAL_MEM_FENCE);
           out[i] = vload_half(15 - i, (__local half *)bits);""",
        A[::-1] + 1,
        "",
    ),
    "sizeof outside statements": Construct(
        """float t[3] = {1, 2, 3}; enum { COUNT = sizeof t / sizeof(float) }; Cell c = {a[i], 1};
           int n[16] = {[sizeof(Cell)] = 1}; out[i] = c.x + t[COUNT - 1] + BYTES + sizeof(t[0] * t[1]) + n[8];""",
        A + 3 + 8 + 4 + 1,
        "Cell.x Cell.y k.t",
        """typedef struct { float x, y; } Cell; typedef enum { BYTES = sizeof(Cell) } Sizes;
           _Static_assert(sizeof(Cell) == 8, "the host has two floats");""",
    ),
    "not a number": Construct(
        """float x = a[i], none = NAN; float2 v = (float2)(NAN, 1) + x, w = NAN;
           out[i] = isnan(none) + isnan(x * NAN) + isnan(v.x) + isnan(w.y) + fmax(x, NAN) + as_int(0);""",
        A + 4,
        "k.x k.none k.v k.w",
    ),
    "a pointer to a field that reaches its neighbours": Construct(
        """Point p = {a[i], 2, 3}; Quad q = {1, 2, 3, a[i]}; Pair r = {4, 5}; Apart s = {1, 2, 3};
           float3 v = vload3(0, &p.x); set(&s.x);
           out[i] = v.x + v.z + (*(float4 *)&q.x).w + second(&r.x) + s.x + s.y;""",
        2 * A + 3 + 5 + 6 + 3,
        "Point.x Quad.x Pair.x Apart.x Apart.y k.v second.return",
        """typedef struct { float x, y, z; } Point; typedef struct { float x; float y; } Pair;
           typedef struct __attribute__((aligned(32))) { float x, y, z, w; } Quad;
           typedef struct { float x; int id; float y; } Apart;
           float second(const float *v) { return v[1]; } void set(float *to) { *to = 6; }""",
    ),
    "arrays of vectors made from numbers": Construct(
        "float4 scale[2] = {1, 2}, own[2] = {i, a[i]}; out[i] = scale[1].z + own[0].w + own[1].y + table[1].y;",
        A + I + 6,
        "table k.scale k.own",
        "__constant float2 table[2] = {3, 4};",
    ),
    "initialisers without all their braces": Construct(
        """Body zero = {0.0f}, flat = {1, 2, 7, 3, 4, 5}, named = {.mass[1] = a[i], 2, .at.y = 3, 9, 4};
           Body two[2] = {[1].at = {1, 2}, 5, 6, [0] = flat}; struct Point row[2] = {1, 2, 3, i};
           out[i] = zero.v.y + flat.mass[1] + flat.v.y + flat.tag + named.mass[1] + named.v.x + named.mass[0]
                  + two[1].mass[0] + two[0].at.y + row[1].y;""",
        A + I + 4 + 5 + 7 + 2 + 4 + 6 + 2,
        "Point.x Point.y Body.mass Body.v",
        "struct Point { float x, y; }; typedef struct { struct Point at; int tag; double mass[2]; float2 v; } Body;",
    ),
    "an update whose right side changes its target": Construct(
        "float s = a[i], *p = &s; s += bump(&s); s += bump(p); out[i] = s;",
        A + 22,
        "k.s bump.return",
        "float bump(float *x) { *x += 10; return 1; }",
    ),
    "a component found by a function": Construct(
        "float2 f[2] = {1, 2}; f[at(i, a)].x += a[i]; out[i] = f[i % 2].x;",
        A + 1 + I % 2,
        "k.f",
        "int at(int i, __global const float *a) { int odd = i; odd %= 2; return min(odd, (int)a[0]); }",
    ),
    "a macro that is undefined again": Construct(
        "float x = a[i]; out[i] = TWICE(x);",
        2 * A,
        "k.x",
        "#define x 5\n#undef x\n#define TWICE(v) (x + v)\n#if 0\n#undef TWICE\n#endif",
    ),
    "extensions that are switched off": Construct(
        "float x = a[i]; out[i] = x * x + 1;",
        A * A + 1,
        "k.x",
        "#pragma OPENCL EXTENSION all : disable\n#pragma OPENCL EXTENSION cl_khr_fp16 : disable",
    ),
    "constants of OpenCL": Construct(
        "float low = INFINITY, x = a[i]; low = fmin(low, x); out[i] = (low < FLT_MAX) + floor(M_PI_F) + low;",
        A + 4,
        "k.low k.x",
    ),
}


def source_of(construct):
    signature = "__kernel void k(__global const float *a, __global float *out)"
    return f"{construct.before}\n{signature}\n{{ int i = get_global_id(0);\n{construct.body}\n}}\n"


@pytest.mark.parametrize("name", CONSTRUCTS)
def test_every_variant_of_a_construct_is_right(lab, name):
    construct = CONSTRUCTS[name]
    campaign = lab.campaign(source_of(construct), {"a": A, "out": 16}, size=16, local=16)
    assert set(campaign.sites) == {"a", "out", *construct.sites.split()}
    assert not campaign.pins
    assert campaign.source() == source_of(construct)

    choose = random.Random(name).choice
    mixes = [[f"{site}={choose(EVERY_FORMAT)}" for site in campaign.sites] for _ in range(2)]
    variants = [(["*=half"], "float"), (["*=half"], "half"), (["*=double"], "float"), (["*=bfloat16"], "float")]
    for settings, arithmetic in [*variants, (mixes[0], "float"), (mixes[1], "half")]:
        got = campaign.run(*settings, arithmetic=arithmetic)["out"]
        assert got.tolist() == construct.wanted.tolist(), campaign.source(*settings, arithmetic=arithmetic)


@pytest.mark.parametrize("format_", EVERY_FORMAT)
def test_buffers_that_are_half_already_can_change(lab, format_):
    source = """__kernel void k(__global const half *a, __global half *out) {
        int i = get_global_id(0);
        vstore_half2(vload_half2(i, a) + vload_half(0, a), i, out); }"""
    campaign = lab.campaign(source, {"a": A, "out": 16}, size=8)
    assert campaign.choices == {"a": ("half",), "out": ("half",)}
    assert campaign.run(f"*={format_}")["out"].tolist() == (A + 3).tolist()


@pytest.mark.parametrize("format_", EVERY_FORMAT)
def test_a_kernel_with_half_arithmetic_of_its_own_can_change(lab, format_):
    if not lab.device.capabilities.native_half:
        assert "cl_khr_fp16" not in lab.device.context.device.extensions
        return
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        __kernel void k(__global const half *a, __global float *out) {
            int i = get_global_id(0); half x = a[i] * 2.0h, y = x + 2048.0h; out[i] = y - 2048.0h + 1.0h; }"""
    campaign = lab.campaign(source, {"a": A, "out": 16}, size=16)
    assert campaign.run(f"k.x={format_}", f"out={format_}")["out"].tolist() == (2 * A + 1).tolist()


@pytest.mark.parametrize("format_", EVERY_FORMAT)
def test_a_kernel_may_call_another(lab, format_):
    source = """__kernel void scale(__global float *x, float by) { x[get_global_id(0)] *= by; }
        __kernel void k(__global float *out, float by) { scale(out, by + 1); }"""
    campaign = lab.campaign(source, {"out": A}, ["out", 2], size=16)
    assert campaign.run(f"*={format_}")["out"].tolist() == (3 * A).tolist()


@pytest.mark.parametrize("call", ["sqrt(x)", "sqrt((float2)(x)).y", "length((float2)(x - 1))"])
def test_a_macro_for_a_fast_built_in_does_not_reach_the_reference(lab, call):
    source = f"""#undef sqrt\n#undef length\n#define sqrt native_sqrt\n#define length fast_length
        __kernel void k(__global float *out) {{ float x = out[0]; out[0] = {call}; }}"""
    got = lab.campaign(source, {"out": np.array([2.0])}).run("*=double")["out"]
    assert got == pytest.approx(2**0.5, rel=1e-14)


def test_sources_share_the_sites_of_their_buffers_and_headers(lab):
    lab.write("inc/pair.h", "#pragma once\ntypedef struct { float x; double y; } Pair;\n")
    lab.write("inc/all.h", '#include "pair.h"\n#include "pair.h"\nfloat sum(Pair p) { return p.x + p.y; }\n')
    lab.write(
        "second.cl",
        "#include <all.h>\n"
        "__kernel void add(__global Pair *p, __global float *o) { int i = get_global_id(0); o[i] = sum(p[i]); }",
    )
    first = (
        '#include "inc/all.h"\n'
        "__kernel void k(__global float *a, __global Pair *p) { int i = get_global_id(0); p[i].x = a[i]; p[i].y = i; }"
    )
    steps = [
        {"kernel": "k", "args": ["a", "pairs"], "global": 16},
        {"kernel": "add", "args": ["pairs", "out"], "global": 16},
    ]
    keys = {"source": ["k.cl", "second.cl"], "options": "-Iinc", "steps": steps}
    campaign = lab.campaign(first, {"a": A, "pairs": 16, "out": 16}, **keys)
    assert set(campaign.sites) == {"a", "out", "Pair.x", "Pair.y", "sum.return"}
    for settings in (["*=half"], ["Pair.y=bfloat16"], ["Pair.x=double"]):
        assert campaign.run(*settings)["out"].tolist() == (A + I).tolist()


def test_the_branch_that_the_device_takes_is_woven(lab):
    source = """#ifdef cl_khr_fp16
        #define WHICH 1
        #else
        #define WHICH 2
        #endif
        __kernel void k(__global float *out) {
        #if WHICH == 1
            float with_half = 1; out[0] = with_half;
        #else
            float without = 2; out[0] = without;
        #endif
        }"""
    campaign = lab.campaign(source, {"out": 1})
    has_half = "cl_khr_fp16" in lab.device.context.device.extensions
    assert set(campaign.sites) == {"out", "k.with_half" if has_half else "k.without"}
    assert campaign.run("*=half")["out"] == (1 if has_half else 2)
