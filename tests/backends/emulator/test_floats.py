"""Floating-point instructions give IEEE 754's bits."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from tests.backends.emulator.exact import MODES, TYPES, assert_same_bits, rounded, samples, square_root

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COUNT = 450
# Each is a sum of terms. The same text serves fractions, and floats for what is not finite.
OPERATIONS = {
    "add": ("%1, %2", lambda a, b, c: (a, b)),
    "sub": ("%1, %2", lambda a, b, c: (a, -b)),
    "mul": ("%1, %2", lambda a, b, c: (a * b,)),
    "fma": ("%1, %2, %3", lambda a, b, c: (a * b, c)),
    "div": ("%1, %2", lambda a, b, c: (a / b,)),
    "rcp": ("%1", lambda a, b, c: (1 / a,)),
    "sqrt": ("%1", lambda a, b, c: (square_root(a) if isinstance(a, Fraction) else np.sqrt(a),)),
}


def ieee_result(terms_of, values, dtype, mode):
    # Each number that is not 0 or special stands in as 1 or -1, so that nothing overflows.
    signs = terms_of(*(np.sign(value) if np.isfinite(value) and value else value for value in values))
    if not np.isfinite(sum(signs)):
        return sum(signs)
    exact = sum(terms_of(*(Fraction(value) if np.isfinite(value) else Fraction(1) for value in values)))
    if any(signs) and exact:
        return rounded(exact, dtype, mode)
    are_negative = [np.signbit(term) for term in signs]
    return -0.0 if (any(are_negative) if mode == "rm" else all(are_negative)) else 0.0


def operands(dtype):
    a, b, c = (samples(dtype, COUNT, seed) for seed in range(3))
    c[::5] = -(a * b)[::5]
    b[1::25] = a[1::25]
    return a, b, c


@pytest.mark.parametrize("type_", TYPES)
def test_arithmetic_is_rounded_once_in_every_mode(gpu, type_):
    dtype, is_narrow = TYPES[type_], type_.endswith("16")
    cases = {
        f"{name}.{mode}.{type_} %0, {text}": (terms_of, mode)
        for name, (text, terms_of) in list(OPERATIONS.items())[: 4 if is_narrow else None]
        for mode in MODES[: 1 if is_narrow else None]
    }
    sources = operands(dtype)
    rows = np.array(sources, np.float64).T
    for instruction, got in gpu.execute(list(cases), dtype, *sources).items():
        terms_of, mode = cases[instruction]
        assert_same_bits(got, [ieee_result(terms_of, row, dtype, mode) for row in rows], instruction)


@pytest.mark.parametrize("type_", ["f16", "bf16"])
def test_each_half_of_a_pair_gets_what_a_single_value_does(gpu, type_):
    dtype = TYPES[type_]
    forms = ["add.{} %0, %1, %2", "fma.rn.relu.{} %0, %1, %2, %3", "min.{} %0, %1, %2", "neg.{} %0, %1"]
    forms.append("set.gt.{0}.{0} %0, %1, %2")
    a, b, c = operands(dtype)
    pairs = gpu.execute([form.format(type_ + "x2") for form in forms], np.uint32, *(x.view("u4") for x in (a, b, c)))
    added, fused, least, negated, greater = (got.view(dtype) for got in pairs.values())
    assert_same_bits(added, a + b)
    exact = np.array([ieee_result(OPERATIONS["fma"][1], row, dtype, "rn") for row in np.array([a, b, c], "f8").T])
    assert_same_bits(fused, np.where(exact <= 0, 0, exact))
    np.testing.assert_array_equal(least.astype("f4"), np.fmin(a.astype("f4"), b.astype("f4")))
    assert_same_bits(negated, -a)
    assert_same_bits(greater, a.astype("f4") > b.astype("f4"))


@pytest.mark.parametrize("type_", ["f16", "bf16"])
def test_every_narrow_value_widens_exactly(gpu, type_):
    values = np.arange(2**16, dtype=np.uint16).view(TYPES[type_])
    [got] = gpu.execute([f"cvt.f32.{type_} %0, %1"], np.float32, values).values()
    assert_same_bits(got, values)


@pytest.mark.parametrize(("target", "source"), [("f16", "f32"), ("f16", "f64"), ("bf16", "f64"), ("f32", "f64")])
def test_narrowing_rounds_once_in_every_mode(gpu, target, source):
    narrow = samples(TYPES[target], COUNT, 0)
    ties = (narrow.astype("f8") + np.nextafter(narrow, np.zeros_like(narrow)).astype("f8")) / 2
    ties = ties.astype(TYPES[source])
    values = np.concatenate([samples(TYPES[source], COUNT, 1), ties, np.nextafter(ties, 9), np.nextafter(ties, 0)])
    results = gpu.execute([f"cvt.{mode}.{target}.{source} %0, %1" for mode in MODES], TYPES[target], values)
    for mode, got in zip(MODES, results.values(), strict=True):
        wanted = [rounded(Fraction(x), got.dtype, mode) if x and math.isfinite(x) else x for x in values.tolist()]
        assert_same_bits(got, wanted, mode)


@pytest.mark.parametrize("target", TYPES)
def test_integers_round_once_in_every_mode(gpu, target):
    random = np.random.default_rng(0)
    values = random.integers(-(2**63), 2**63, 200) >> random.integers(0, 64, 200)
    values[:4] = 0, 2**62 + 2**38 + 1, -(2**63), 2**63 - 1
    cases = {f"cvt.{mode}.{target}.{sign}64 %0, %1": (mode, sign) for mode in MODES for sign in "su"}
    for instruction, got in gpu.execute(list(cases), TYPES[target], values).items():
        mode, sign = cases[instruction]
        integers = values.view("u8" if sign == "u" else "i8").tolist()
        assert_same_bits(got, [x and rounded(Fraction(x), got.dtype, mode) for x in integers], instruction)


def test_conversions_to_integers_round_and_saturate(gpu):
    values = np.float32([2.5, -2.5, 3.5, -0.2, 1e10, -1e10, np.inf, np.nan, 3e9])
    roundings = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}
    cases = {f"cvt.{mode}.{sign}32.f32 %0, %1": (mode, sign) for mode in roundings for sign in "su"}
    for instruction, got in gpu.execute(list(cases), np.uint32, values).items():
        mode, sign = cases[instruction]
        limits = np.iinfo("u4" if sign == "u" else "i4")
        wanted = np.nan_to_num(roundings[mode](values.astype("f8"))).clip(limits.min, limits.max)
        np.testing.assert_array_equal(got.view(limits.dtype), wanted, instruction)


@pytest.mark.parametrize(("type_", "dtype"), [("e4m3", ml_dtypes.float8_e4m3fn), ("e5m2", ml_dtypes.float8_e5m2)])
def test_eight_bit_formats_saturate_and_come_back(gpu, type_, dtype):
    values = np.arange(0, 2**16, 8, dtype=np.uint16).view(np.float16).astype(np.float32)
    there = f"{{.reg .b16 t; cvt.rn.satfinite.{type_}x2.f32 t, %1, %2;"
    [got] = gpu.execute(
        [f"{there} cvt.rn.f16x2.{type_}x2 %0, t; }} mov.b32 %0, %0"], "u4", values, values * 1.01
    ).values()
    largest = float(ml_dtypes.finfo(dtype).max)
    wanted = np.stack([values * 1.01, values], axis=1).clip(-largest, largest).astype(dtype)
    assert_same_bits(got.view(np.float16), wanted.ravel())


def test_ftz_flushes_sources_and_results_and_sat_clamps(gpu):
    a, b = np.float32([1e-40, -1e-20, 1e-20, 3, np.nan, 0.5]), np.float32([1e30, 1e-20, 1e-10, 1, 1, 0.5])
    kept, flushed, clamped = gpu.execute([f"mul{m}.f32 %0, %1, %2" for m in ("", ".ftz", ".sat")], "f4", a, b).values()
    assert_same_bits(kept, a * b)
    assert_same_bits(flushed, [0, -0.0, *(a * b)[2:]])
    assert_same_bits(clamped, [a[0] * b[0], 0, a[2] * b[2], 1, 0, 0.25])


def test_comparisons_and_extremes_treat_nans_and_zeros_as_ptx_says(gpu):
    a, b = (x.ravel() for x in np.meshgrid(*[np.float32([-0.0, 0, 1, np.nan])] * 2))
    has_nan = np.isnan(a) | np.isnan(b)
    ordered = {"eq": a == b, "ne": (a != b) & ~has_nan, "lt": a < b, "le": a <= b, "gt": a > b, "ge": a >= b}
    truths = ordered | {f"{name}u": holds | has_nan for name, holds in ordered.items()}
    wanted = {f"set.{name}.f32.f32 %0, %1, %2": holds for name, holds in truths.items()}
    wanted["set.nan.f32.f32 %0, %1, %2"] = has_nan
    wanted["min.f32 %0, %1, %2"] = np.where(a == b, np.where(np.signbit(a), a, b), np.fmin(a, b))
    wanted["max.f32 %0, %1, %2"] = np.where(a == b, np.where(np.signbit(a), b, a), np.fmax(a, b))
    wanted["max.NaN.f32 %0, %1, %2"] = np.where(has_nan, np.nan, wanted["max.f32 %0, %1, %2"])
    for instruction, got in gpu.execute(list(wanted), np.float32, a, b).items():
        assert_same_bits(got, wanted[instruction], instruction)


LIBRARY = {
    "exp(x)": np.exp,
    "log(x)": np.log,
    "sin(x * 1048576)": lambda x: np.sin(x * 1048576),
    "tanh(x)": np.tanh,
    "pow(x, x)": lambda x: x**x,
    "rsqrt(x)": lambda x: x**-0.5,
    "cbrt(x)": np.cbrt,
    "atan2(x, 2 * x * x)": lambda x: np.arctan2(1, 2 * x),
    "erf(x)": np.vectorize(math.erf),
    "round(x)": lambda x: np.floor(x + 0.5),
}


@pytest.mark.parametrize(("type_", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_nvidias_maths_library_keeps_its_documented_accuracy(gpu, type_, dtype):
    x = np.random.default_rng(0).uniform(0.01, 20, 256).astype(dtype)
    got = np.zeros((len(LIBRARY), x.size), dtype)
    lines = " ".join(f"y[{n} * 256 + threadIdx.x] = {call};" for n, call in enumerate(LIBRARY))
    source = f"__global__ void k({type_} *y, {type_} *in) {{ {type_} x = in[threadIdx.x]; {lines} }}"
    gpu.run(source, got, x, block=(256,))
    for values, function in zip(got, LIBRARY.values(), strict=True):
        np.testing.assert_array_max_ulp(values, function(x.astype(np.float64)).astype(dtype), 4)


def test_fast_intrinsics_keep_theirs(gpu):
    x = np.random.default_rng(0).uniform(0.5, 2, 256).astype(np.float32)
    got = np.zeros((256, 5), np.float32)
    source = """__global__ void k(float (*y)[5], float *in) {
        float x = in[threadIdx.x], *out = y[threadIdx.x];
        out[0] = expf(x), out[1] = logf(x), out[2] = sinf(x), out[3] = cosf(x), out[4] = 3 / x; }"""
    gpu.run(source, got, x, block=(256,), options=["--use_fast_math"])
    x = x.astype(np.float64)
    np.testing.assert_allclose(got.T, [np.exp(x), np.log(x), np.sin(x), np.cos(x), 3 / x], rtol=2**-21, atol=2**-21.4)
