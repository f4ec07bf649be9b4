"""Built-ins run in a variant's format where that keeps their meaning, and inexact ones have exact forms."""

import numpy as np
import pytest

from halfweave.core.errors import InputError
from halfweave.transforms.fast_math.parameters import CHEAPER_CALL, EXACT_CALL, called_function
from tests.support import assert_same_bits

CANCELLING = np.array([1e9, 1, 1, 1, 1, 1, -1e9, 1])
STEPS = np.arange(1.0, 9)
FINE = 1 + STEPS * 2.0**-40  # float rounds them all to 1
REFINED = "float fine[8]; for (int j = 0; j < 8; j++) fine[j] = 1 + x[j] * 0x1p-40f;"


def campaign_of(lab, body, x, head="", **keys):
    source = (
        f"{head}__kernel void k(__global const float *x, __global float *out) {{\nint i = get_global_id(0);\n{body} }}"
    )
    return lab.campaign(source, {"x": x, "out": len(x)}, size=len(x), **keys)


@pytest.mark.parametrize(
    ("call", "x", "wanted"),
    [
        ("work_group_reduce_add(x[i])", CANCELLING, np.full(8, 6.0)),
        ("work_group_scan_inclusive_add(x[i])", CANCELLING, np.cumsum(CANCELLING)),
        ("work_group_reduce_max(fine[i])", STEPS, np.full(8, FINE[7])),
        ("work_group_broadcast(fine[i], 2)", STEPS, np.full(8, FINE[2])),
        ("sub_group_reduce_min(fine[0])", STEPS, np.full(8, FINE[0])),
    ],
)
def test_group_functions_run_in_double(lab, call, x, wanted):
    if lab.device.description.answers_to("pocl") or lab.device.description.answers_to("nvidia"):
        pytest.skip("this driver has no work-group functions")
    campaign = campaign_of(lab, f"{REFINED} out[i] = {call};", x, local=8, options=["-cl-std=CL2.0"])
    assert_same_bits(campaign.run("*=double")["out"], wanted)
    if x is STEPS:
        assert_same_bits(campaign.run("*=half", arithmetic="half")["out"], np.ones(8))


@pytest.mark.parametrize(
    ("value", "index"),
    [
        ("shuffle(vload4(0, fine), (uint2)(3, 0)).x", 3),
        ("shuffle2(vload4(0, fine), vload4(1, fine), (uint8)(6)).s7", 6),
        ("select(vload2(0, fine), vload2(1, fine), (int2)(0, -1)).y", 3),
        ("convert_float_rtz(fine[5])", 5),
    ],
)
def test_built_ins_that_move_values_keep_a_double_whole(lab, value, index):
    campaign = campaign_of(lab, f"{REFINED} for (int j = 0; j < 8; j++) fine[j] += j; out[i] = {value};", STEPS)
    assert campaign.run("*=double")["out"][0] == FINE[index] + index
    assert campaign.run("*=half", arithmetic="half")["out"][0] == index + 1


def test_a_store_that_rounds_up_to_half_gets_the_double(lab):
    body = f"{REFINED} ushort h; vstore_half_rtp(fine[i], 0, (half *)&h); out[i] = vload_half(0, (half *)&h);"
    assert campaign_of(lab, body, STEPS).run("*=double")["out"].tolist() == [1 + 2**-10] * 8


@pytest.mark.parametrize(
    "body",
    [
        "float v = x[i]; float below = nextafter(v, 0.0f); out[i] = below < v;",
        "float above = nextafter(x[i], INFINITY), kept[1] = {above}; out[i] = kept[0] > x[i];",
        "float v = x[i]; out[i] = (nextafter(v, 4.0f) - v) * 0x1p23f;",
        "float tiny = x[i] * 1e-20f; out[i] = !isnormal(tiny * 1e-20f);",
    ],
)
def test_built_ins_that_depend_on_the_format_keep_their_meaning(lab, body):
    campaign = campaign_of(lab, body, np.array([1.0, 1.25, 1.5, 1.75]))
    assert "out" not in campaign.pins
    for setting in ("*=half", "*=bfloat16", "*=double"):
        assert campaign.run(setting)["out"].tolist() == [1] * 4


@pytest.mark.parametrize(
    ("inexact", "plain"),
    [
        ("native_recip(x[i] + 1)", "1 / (x[i] + 1)"),
        ("3 / half_divide(i + 1, 7)", "3 / ((float)(i + 1) / 7)"),
        ("native_sin(i) + half_powr(x[i], 3) * native_exp(x[i] * 0.3)", None),
        ("(int)(1000 * native_sqrt((float)i))", "(int)(1000 * sqrt((float)i))"),
    ],
)
def test_exact_forms_give_what_the_plain_functions_give(lab, inexact, plain):
    plain = plain or "sin((float)i) + powr(x[i], 3.0f) * exp((float)(x[i] * 0.3))"
    x, head = np.random.default_rng(0).uniform(0.01, 1, 16), "#pragma OPENCL FP_CONTRACT OFF\n"
    wanted = campaign_of(lab, f"out[i] = {plain};", x, head).run()["out"]
    campaign = campaign_of(lab, f"out[i] = {inexact};", x, head)
    for more in ([], ["vector-width=4"]):
        body = campaign.source("*=exact", *more).partition("__kernel")[2]
        assert "native_" not in body
        assert "half_" not in body
        np.testing.assert_allclose(campaign.run("*=exact", *more)["out"], wanted, rtol=5e-7)


def test_an_exact_form_gets_past_a_macro_and_into_vectors_and_integer_statements(lab):
    body = "int n = native_recip(0.25f * i + 0.5f); out[i] = sqrt((float2)(x[i], 1)).x + 0 * n;"
    x = np.linspace(1, 2, 8)
    campaign = campaign_of(lab, body, x, "#undef sqrt\n#define sqrt half_sqrt\n")
    assert "native_recip" not in campaign.source("native_recip=exact")
    np.testing.assert_allclose(campaign.run("*=exact")["out"], np.sqrt(x), rtol=5e-7)


@pytest.mark.parametrize("keys", [{}, {"search": {"cheap_math": False, "interface": "keep"}}, {"aspect": "a.lara"}])
def test_exact_forms_are_always_offered_and_never_counted(desk, keys):
    desk.write("a.lara", "aspectdef A\nselect function end\napply exec vectorize(2); end\nend")
    plain = campaign_of(desk, "out[i] = 1 / x[i];", np.ones(4), **keys).space
    head = "float unused(float v) { return native_log(v); } "
    space = campaign_of(desk, "out[i] = native_recip(x[i]) + half_exp(x[i]);", np.ones(4), head, **keys).space
    offered = [(call.name, call.choices, call.place, called_function(call.name)) for call in space.offered(EXACT_CALL)]
    assert offered == [
        ("k.native_recip()@3", ("exact",), "k.cl:3", "native_recip"),
        ("k.half_exp()@3", ("exact",), "k.cl:3", "half_exp"),
    ]
    assert not space.offered(CHEAPER_CALL)
    assert space.count == plain.count == len(list(space.variants()))
    variant = space.variant(["native_*()=exact"])
    assert variant.parameters == {"k.native_recip()@3": "exact"}
    assert space.holds(variant)
    assert space.variant(space.settings_of(variant)) == variant
    with pytest.raises(InputError, match="it is one of off, exact"):
        space.variant(["native_recip()=half"])
