"""What cannot be woven in CUDA C++ is pinned with its reason, and the rest of the kernel still compiles."""

import pytest

from halfweave.backends import nvrtc

# What comes before the kernel, its statements, a site, and the reason for its pin.
CASES = {
    "two types": (
        "template <class T> __device__ T twice(T v) { return v + v; }",
        "t = twice(t) + twice(2);",
        "twice.v",
        "its template is also used with other types",
    ),
    "overloads": (
        "__device__ float f(float v) { return v; }\n__device__ double f(double v) { return 2 * v; }",
        "t = f(t);",
        "f.v",
        "chooses among overloads",
    ),
    "a declared template": (
        "template <class T> __device__ T f(T);\ntemplate <class T> __device__ T f(T v) { return v; }",
        "t = f(t);",
        "f.v",
        "another declaration of its template",
    ),
    "a pointer as a template's argument": (
        "template <class P> __device__ float first(P p) { return p[0]; }",
        "float pair[2] = {t, t}; t = first(pair);",
        "k.pair",
        "its type is not written as a name",
    ),
    "a recursion that a specialisation ends": (
        "template <int N> struct S { static __device__ float f(float v) { return v + S<N - 1>::f(v); } };\n"
        "template <> struct S<0> { static __device__ float f(float v) { return 0; } };",
        "t = S<3>::f(t);",
        "S::f.return@1",
        "another function in its place",
    ),
    "a function pointer": (
        "__device__ float f(float v) { return v; }",
        "float (*g)(float) = f; out[1] = g(1);",
        "f.v",
        "used through a pointer",
    ),
    "a lambda": ("", "float u = t; auto add = [&](float v) { return v + u; }; t = add(t);", "k.u", "a lambda"),
    "a range": ("", "float all[2] = {t, 1}; for (float one : all) t += one;", "k.all", "Halfweave cannot rewrite"),
    "a dropped branch": (
        "template <bool B> __device__ float f(float v) { if constexpr (B) return v * 2.f; else return 0; }",
        "t = f<false>(t);",
        "f.v",
        "Halfweave cannot analyse",
    ),
    "decltype": ("", "float u = t; decltype(u) v = 2; t = u * v;", "k.u", "typeof|cannot follow"),
    "constexpr": ("constexpr __device__ float f(float v) { return v * v; }", "t = f(t);", "f.v", "constexpr"),
    "bits": ("", "float u = t + 1; t = __float_as_int(u);", "k.u", "reinterprets its bits"),
    "a cast to a reference": ("", "float u = t + 1; t = reinterpret_cast<int &>(u);", "k.u", "reference"),
    "a chosen place": ("", "float u = 1, v = 2; (t > 0 ? u : v) = 3; t = u + v;", "k.u", "as an lvalue"),
    "a second result": ("", "float s, c; sincosf(t, &s, &c); t = s * c;", "k.s", "needs its exact type"),
    "an exchange": ("__device__ float last;", "t = atomicExch(&last, t);", "last", "atomically"),
    "assembly": ("", 'float u = t; asm("neg.f32 %0, %0;" : "+f"(u)); t = u;', "k.u", "inline assembly"),
    "shared bytes": ("", "extern __shared__ char raw[]; float *p = (float *)raw; p[0] = t;", "k.p", "sized as bytes"),
    "two dynamic arrays": (
        "",
        "extern __shared__ float a[]; extern __shared__ int b[]; a[0] = t + 1; t = b[1];",
        "k.a",
        "extern __shared__",
    ),
    "a constructor": (
        "#include <cuda_fp16.h>",
        "__half2 pair(t, t); t = __low2float(pair);",
        "k.pair",
        "calls a constructor",
    ),
    "a base class": (
        "struct Base { float a; };\nstruct Derived : Base { float b; };",
        "Derived d = {{t}, 2}; t = d.a + d.b;",
        "Base.a",
        "base class",
    ),
    "a specialisation for another type": (
        "template <class T> __device__ T zero() { return 0; }\n"
        "template <> __device__ double zero<double>() { return 1; }",
        "t += zero<float>();",
        "zero.return@1",
        "another declaration of its template",
    ),
    "an operator that __half2 has too": (
        "__device__ float2 operator+(float2 a, float2 b) { return make_float2(a.x + b.x, a.y + b.y); }",
        "float2 v = make_float2(t, 1); t = (v + v).x;",
        "operator+.a",
        "chooses among overloads",
    ),
    "a pointer to a member": (
        "struct S { float a, b; };",
        "S s{t, 3}; float S::*chosen = &S::b; t = s.a / (s.*chosen);",
        "S.b",
        "a pointer to a member|cannot follow",
    ),
    "a size in a constant": (
        "struct Q { float a, b; };\nconst int FLOATS = sizeof(Q) / sizeof(float);",
        "Q q = {t, 3}; t = q.a * FLOATS;",
        "Q.a",
        "sizeof",
    ),
    "a size as a template's argument": (
        "struct Q { float a, b; };\ntemplate <int N> __device__ int number() { return N; }",
        "Q q = {t, 3}; t = q.a * number<sizeof(Q)>();",
        "Q.a",
        "sizeof",
    ),
    "a constant struct": (
        "struct C { float a, b; };\nconstexpr C K{0.1f, 3.f};",
        "C c = {t, K.b}; t = c.a / c.b;",
        "C.a",
        "in a compile-time constant",
    ),
    "a named reference type": ("typedef int &Bits;", "float u = t + 1; t = (Bits)u >> 20;", "k.u", "reference"),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_pinned_and_the_rest_compiles(reader, case):
    before, statements, site, reason = CASES[case]
    kernel = reader.kernel(f"{before}\n__global__ void k(float *out) {{ float t = out[0]; {statements} out[0] = t; }}")
    assert site in kernel.pins, kernel.sites
    assert any(part in kernel.pins[site] for part in reason.split("|")), kernel.pins[site]
    assert "k.out" not in kernel.pins
    [woven] = kernel.woven("*=half").programs
    assert b".entry" in nvrtc.compile(woven.standalone(), woven.build_words, woven.symbols, "compute_90").ptx.encode()
