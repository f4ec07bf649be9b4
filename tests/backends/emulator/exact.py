"""IEEE 754's results, from exact fractions."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np

TYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
MODES = ("rn", "rz", "rm", "rp")


def rounded(exact, dtype, mode):
    """A fraction that is not 0, as the float that has its value in this type."""
    info = ml_dtypes.finfo(dtype)
    size = abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    if size < Fraction(2) ** exponent:
        exponent -= 1
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    is_outwards = mode == ("rp" if exact > 0 else "rm")
    to_integer = round if mode == "rn" else math.ceil if is_outwards else math.floor
    result = to_integer(size / unit) * unit
    if result > Fraction(float(info.max)):
        result = math.inf if mode == "rn" or is_outwards else info.max
    return float(result) if exact > 0 else -float(result)


def square_root(value):
    """So near to the root, and on its side of any double, that it rounds alike."""
    scaled = int(value * 4**1200)
    root = math.isqrt(scaled)
    return Fraction(2 * root + (root * root != scaled), 2**1201)


def samples(dtype, count, seed):
    """Edge cases, any bits, and values near enough to each other to cancel."""
    random, info = np.random.default_rng(seed), ml_dtypes.finfo(dtype)
    edges = [0, 1, 3, info.max, info.tiny, info.smallest_subnormal, info.eps, np.inf, np.nan]
    third = count // 3
    values = [
        (random.choice(np.array(edges, np.float64), third) * random.choice([-1, 1], third)).astype(dtype),
        random.integers(0, 256, third * np.dtype(dtype).itemsize, np.uint8).view(dtype),
        random.normal(size=count - 2 * third).astype(dtype),
    ]
    mixed = np.concatenate(values)
    random.shuffle(mixed[third // 2 :: 2])
    return mixed


def assert_same_bits(got, wanted, what=""):
    """Any NaN stands for any other."""
    with np.errstate(all="ignore"):
        wanted = np.asarray(wanted).astype(got.dtype)
        bits = f"u{got.itemsize}"
        wrong = np.flatnonzero((got.view(bits) != wanted.view(bits)) & ~(np.isnan(got) & np.isnan(wanted)))
    assert not wrong.size, f"{what}: at {wrong[:5]}, {got[wrong[:5]]} should be {wanted[wrong[:5]]}"
