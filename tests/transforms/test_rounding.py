"""The rules for a variant, one by one, at the values where a shortcut would show."""

import numpy as np
import pytest

from tests.support import assert_same_bits


def near_ties(format_, declared):
    """Each tie between two 16-bit values, with its neighbours in the declared type."""
    bits = np.arange(0x7C00 if format_ == "half" else 0x7F80, dtype=np.uint16)
    values = bits.view(np.float16) if format_ == "half" else (bits.astype(np.uint32) << 16).view(np.float32)
    values = values.astype(np.float64)[:: 1 if format_ == "half" else 7]
    steps = np.spacing(values.astype(np.float16)) if format_ == "half" else np.spacing(values.astype("f4")) * 2.0**16
    ties = (values + np.minimum(steps, 32 if format_ == "half" else np.inf).astype(np.float64) / 2).astype(declared)
    positive = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [0, np.inf, np.nan, 3.4e38]])
    return np.concatenate([positive, -positive]).astype(declared)


@pytest.mark.parametrize("interface", ["free", "keep"])
def test_a_scalar_argument_rounds_once(lab, interface):
    source = "__kernel void k(__global double *out, double x) { out[0] = x; }"
    campaign = lab.campaign(source, {"out": 1}, ["out", 1 + 2**-11 + 2**-40], search={"interface": interface})
    assert campaign.run("k.x=half")["out"] == 1 + 2**-10


def test_inputs_are_first_rounded_to_the_declared_type(lab):
    source = "__kernel void k(__global float *a, __global float *out, float x) { out[0] = a[0]; out[1] = x; }"
    campaign = lab.campaign(source, {"a": np.array([0.1]), "out": 2}, ["a", "out", 0.1])
    assert campaign.run("*=double")["out"].tolist() == [float(np.float32(0.1))] * 2


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("x + y", 2048),  # in half
        ("x + n", 2049),  # with an integer variable, in float
        ("x + 1", 2048),
        ("x + b", 2049),  # half with bfloat16, in float
        ("x * 1e-9 * 1e9", float(np.float32(2048) * np.float32(1e-9) * np.float32(1e9))),  # half lacks the constant
        ("(double)(x + y) + y", 2048),  # the cast does nothing
        ("(float)x + y", 2049),  # this one stays
        ("x + 1.5 > x", 1),
        ("x + 0.5 > x", 0),
        ("fma(y, y, x)", 2048),  # 2049 in float, then rounded
    ],
)
def test_an_operation_runs_in_the_widest_format_of_its_operands(lab, expression, wanted):
    source = (
        f"""__kernel void k(__global double *out, double x, double y, double b, int n) {{ *out = {expression}; }}"""
    )
    campaign = lab.campaign(source, {"out": 1}, ["out", 2048, 1, 1, 1])
    assert campaign.run("k.x=half", "k.y=half", "k.b=bfloat16", arithmetic="half")["out"] == wanted


def test_double_literals_in_float_code_are_a_site(lab):
    source = """#pragma OPENCL FP_CONTRACT OFF
        __kernel void k(__global float *out) { int i = get_global_id(0); out[i] = out[i] * 0.1 - 0.3; }
        float exact(float x, double y) { float z = 0.5; return x * 0.5f + y * 0.1 + z; }"""
    x = np.linspace(2, 4, 64, dtype=np.float32)
    assert [name for name in lab.kernel(source).sites if "literals" in name] == ["k.literals"]
    campaign = lab.campaign(source, {"out": x}, size=64)
    assert campaign.choices["k.literals"] == ("double", "float")
    in_double, in_float = (x.astype(float) * 0.1 - 0.3).astype("f4"), x * np.float32(0.1) - np.float32(0.3)
    assert (in_double != in_float).any()
    assert_same_bits(campaign.run()["out"], in_double)
    assert_same_bits(campaign.run("k.literals=float")["out"], in_float)
    assert "out[i] * 0.1f - 0.3f;" in campaign.source("k.literals=float")
