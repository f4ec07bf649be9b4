"""A pin follows the bits that it is there for, and no further."""

import numpy as np
import pytest

IDS = np.arange(1, 9, dtype=np.int32)
HELPERS = """
    typedef struct { float weight, tag; } Item;
    float same(float value) { return value; }
    void put(float *to, float value) { *to = value; }
    float __attribute__((overloadable)) passed(float value) { return value; }
"""
# Each takes `from` to `to`, and may use the number `x[i]` beside it.
ROUTES = {
    "assignments": "float a, b; a = b = from; to = +a;",
    "a vector literal": "float4 v = (float4)(x[i], 2 * x[i], 0, from); to = v.w;",
    "nested literals and swizzles": "float4 v = (float4)((float2)(from, x[i]), 1, 2).wzyx; to = v.hi.s1;",
    "a component": "float4 v = 0; v.x = x[i]; v.z = from; float4 *p = &v; to = p->even.y;",
    "a struct's initialiser": "Item a = {x[i], from}, b = a; to = b.tag;",
    "a compound literal": "to = ((Item){.tag = from, .weight = x[i]}).tag;",
    "an array's initialiser": "float a[2] = {0, from}; to = a[1];",
    "a choice": "float other = 0; to = x[i] > 0 ? from : other;",
    "a helper's argument and result": "to = same(from);",
    "a helper's pointer": "float a; put(&a, from); to = a;",
    "an overloaded helper": "to = passed(from);",
    "casts to the same type": "float a = (float)from; to = convert_float(a);",
    "vload and vstore": "float a[2]; vstore2((float2)(from, 0), 0, a); float2 v = vload2(0, a); to = v.x;",
    "select": "float a = select(0.0f, from, 1); to = a;",
    "shuffle": "float2 v = shuffle((float2)(from, 0), (uint2)(1, 0)); to = v.y;",
    "local memory": "__local float a[8], b[8]; a[i] = from; barrier(CLK_LOCAL_MEM_FENCE); b[i] = a[i]; to = b[i];",
    "a union of floats": "union { float2 v; float a[2]; } u; u.v.y = from; float a = u.a[1]; to = a;",
    "an exchange": "__local float a[8]; atomic_xchg(a + i, from); float b = atomic_xchg(a + i, 0.0f); to = b;",
    "an array with no name": "to = ((float[]){0, from})[1];",
    "a range of initialisers": "Item a[2] = {[0 ... 1].tag = from}; to = a[1].tag;",
    "a statement expression": "float a = ({ float b = from; b; }); to = a;",
}


def kernel(parameters, body):
    return f"{HELPERS}__kernel void k(__global const float *x, {parameters}) {{ int i = get_global_id(0); {body} }}"


def assert_ids(campaign, pick=lambda out: out):
    for setting in ("*=half", "*=double"):
        assert pick(campaign.run(setting)["out"]).astype(np.float32).view(np.int32).tolist() == IDS.tolist()


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_bits_are_kept_on_their_way_to_a_buffer(lab, route):
    body = f"float from = as_float(i + 1), to; {route} out[i] = to;"
    buffers = {"x": np.linspace(1, 2, 8), "out": 8}
    campaign = lab.campaign(
        kernel("__global float *out", body), buffers, size=8, local=8, options=["-cl-denorms-are-zero"]
    )
    assert "out" in campaign.pins
    assert "x" not in campaign.pins
    assert_ids(campaign)


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_bits_are_kept_on_their_way_from_a_buffer(desk, route):
    body = f"float from = ids[i], to; {route} out[i] = as_int(to) * x[i];"
    pins = desk.kernel(kernel("__global const float *ids, __global float *out", body)).pins
    assert pins.keys() & {"k.ids", "k.x", "k.out"} == {"k.ids"}


def test_ids_in_a_component_stay_and_the_reason_tells_the_way(lab):
    source = """__kernel void k(__global const float *x, __global float4 *out) {
        int i = get_global_id(0);
        float4 h = (float4)(x[i], 2 * x[i], 3 * x[i], 0);
        h.w = as_float(i + 1);
        out[i] = h;
    }"""
    campaign = lab.campaign(source, {"x": np.linspace(1, 2, 8), "out": 8}, size=8)
    assert campaign.pins == {
        "k.h": "it holds reinterpreted bits (k.cl:4)",
        "out": "it is copied from 'k.h' (k.cl:5), which is pinned because it holds reinterpreted bits (k.cl:4)",
    }
    assert_ids(campaign, lambda out: out[:, 3])


def test_the_reference_keeps_an_index_that_is_packed_into_an_input(lab):
    source = """__kernel void k(__global const float4 *p, __constant float *mass, __global float *out) {
        int i = get_global_id(0);
        float4 q = p[i];
        out[i] = q.x * mass[as_int(q.w)];
    }"""
    p, mass = np.ones((8, 4), np.float32), np.array([1.0, 2, 4, 8])
    p[:, 0], p[:, 3] = IDS, (IDS % 4).view(np.float32)
    campaign = lab.campaign(source, {"p": p, "mass": mass, "out": 8}, size=8, options=["-cl-denorms-are-zero"])
    assert set(campaign.pins) == {"p", "k.q"}
    assert campaign.space.all_double.formats["p"] == "float"
    for setting in ("*=half", "*=double"):
        assert campaign.run(setting)["out"].tolist() == (IDS * mass[IDS % 4]).tolist()


def test_bits_are_followed_through_sources_swaps_copies_and_asynchronous_copies(lab):
    lab.write("tag.cl", "__kernel void tag(__global float *to) { int i = get_global_id(0); to[i] = as_float(i + 1); }")
    source = """__kernel void k(__global const float *from, __global float *to) {
        __local float staged[8];
        event_t done = async_work_group_copy(staged, from, 8, 0);
        wait_group_events(1, &done);
        to[get_global_id(0)] = staged[get_global_id(0)];
    }"""
    steps = [
        {"kernel": "tag", "args": ["first"], "global": 8},
        {"swap": ["first", "second"]},
        {"copy": "second", "to": "third"},
        {"kernel": "k", "args": ["third", "out"], "global": 8, "local": 8},
    ]
    buffers = dict.fromkeys(("first", "second", "third", "out"), 8)
    file = lab.campaign_file(source, buffers, steps=steps)
    file.write_text(file.read_text().replace('"k.cl"', '["k.cl", "tag.cl"]'))
    campaign = lab.load(file)
    assert campaign.pins.keys() == campaign.sites.keys()
    assert_ids(campaign)


@pytest.mark.parametrize(
    "body",
    [
        "union { int n; float f; } u = {n[0]}; float a = u.f; out[0] = a;",
        "int id = n[0]; float a = *(float *)&id; out[0] = a;",
        "float a = nan((uint)n[0]); out[0] = a;",
        "float a = bitselect(0.0f, 1.0f, as_float(n[0])); out[0] = a;",
        "float a = out[0], b = a; atomic_cmpxchg(n, as_int(b), as_int(a + x[0]));",
        "__local atomic_float a; atomic_store(&a, as_float(n[0])); out[0] = atomic_load(&a);",
        "__local atomic_float a; float seen = out[0]; atomic_compare_exchange_weak(&a, &seen, seen + x[0]);",
        "write_imagef(image, (int2)0, (float4)(x[0], 0, 0, as_float(n[0]))); out[0] = read_imagef(image, (int2)0).w;",
    ],
)
def test_every_way_to_get_at_bits_starts_a_pin(desk, body):
    source = kernel("__global int *n, __global float *out, __read_write image2d_t image", body)
    pins = desk.kernel(source, "-cl-std=CL2.0").pins
    assert pins.keys() & {"k.out", "k.x"} == {"k.out"}


@pytest.mark.parametrize(
    "body",
    [
        "out[0] = 2 * as_float(n[0]); n[1] = as_int(x[0] + 1);",
        "float4 q = (float4)(x[0], 0, 0, as_float(n[0])); out[0] = q.x;",
        "Item item = {x[0], as_float(n[0])}; out[0] = item.weight;",
        "out[0] = passed(x[0]);",
        "union { float2 v; float a[2]; } u; u.v = x[0]; out[0] = u.a[1];",
        "Item item = {x[0], 1}; out[0] = ((float *)&item)[0];",
        "__local float a; out[0] = atomic_xchg(&a, x[0]);",
        "out[0] = x[0] > 0 ? x[0] : nan(0u);",
    ],
)
def test_numbers_beside_a_pin_stay_free(desk, body):
    assert not desk.kernel(kernel("__global int *n, __global float *out", body)).pins.keys() & {"k.out", "k.x"}


def test_an_expression_that_passes_bits_on_keeps_its_type_beside_doubles(lab):
    body = "out[i] = (float4)(x[i], 2 * x[i], 0, as_float(i + 1));"
    source, options = kernel("__global float4 *out", body), ["-cl-denorms-are-zero"]
    campaign = lab.campaign(source, {"x": np.ones(8), "out": 8}, size=8, options=options)
    assert "double4" not in campaign.source("*=double")
    assert_ids(campaign, lambda out: out[:, 3])


def test_a_buffer_that_holds_bits_has_no_private_sum(desk):
    body = "for (int j = 0; j < 4; j++) out[i] += x[j];"
    assert desk.kernel(kernel("__global float4 *out", body)).space.sums
    assert not desk.kernel(kernel("__global float4 *out", f"{body} out[i].w = as_float(i);")).space.sums


def test_a_long_way_is_told_in_short(desk):
    copies = "".join(f"float v{at + 1} = v{at};\n" for at in range(300))
    pins = desk.kernel(f"__kernel void k(__global int *n, float v0) {{\n{copies}*n = as_int(v300); }}").pins
    assert len(pins) == 301
    assert pins["k.v0"] == (
        "it is copied to 'k.v1' (k.cl:2), which is copied to 'k.v2' (k.cl:3), which is copied to 'k.v3' (k.cl:4), "
        "and further copies lead to 'k.v300', which is pinned because as_int reinterprets its bits (k.cl:302)"
    )
