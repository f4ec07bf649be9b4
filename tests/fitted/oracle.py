"""What the fitted formats hold, from the order of their codes alone. This imports nothing of Halfweave."""

import ml_dtypes
import numpy as np

DTYPES = {
    "fixed16": np.int16,
    "fixed8": np.int8,
    "scaled_half": np.float16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
}
NAMES = list(DTYPES)
WIDE = {"float": np.float32, "double": np.float64}


def every_code(name):
    dtype = np.dtype(DTYPES[name])
    return np.arange(2 ** (8 * dtype.itemsize), dtype=f"u{dtype.itemsize}").view(dtype)


def decoded(codes, name, scale, offset):
    with np.errstate(invalid="ignore"):
        scaled = codes.astype(np.float64) * scale
    return np.where(codes == np.iinfo(codes.dtype).min, np.nan, scaled + offset) if name.startswith("fixed") else scaled


def held(values, name, scale, offset):
    """The nearest value of the format, or that of the even code at a tie. Beyond its range, NaN or infinity."""
    values, codes = np.asarray(values, np.float64), every_code(name)
    is_fixed = name.startswith("fixed")
    all_values = decoded(codes, name, scale, offset)
    kept = np.isfinite(all_values) & (is_fixed | ~np.signbit(all_values))
    order = np.argsort(all_values[kept])
    steps, is_even = all_values[kept][order], (codes[kept][order].view(f"u{codes.itemsize}") % 2 == 0)
    # One more step at each end stands for all that is out of range.
    steps = np.concatenate([[2 * steps[0] - steps[1]], steps, [2 * steps[-1] - steps[-2]]])
    is_even = np.concatenate([[not is_even[0]], is_even, [not is_even[-1]]])
    wanted = values if is_fixed else np.abs(values)
    above = np.clip(np.searchsorted(steps, wanted), 1, steps.size - 1)
    tie = (steps[above - 1] + steps[above]) / 2
    nearest = np.where((wanted > tie) | ((wanted == tie) & is_even[above]), above, above - 1)
    beyond = np.nan if name in ("fixed16", "fixed8", "e4m3") else np.inf
    result = np.where((nearest == 0) | (nearest == steps.size - 1), beyond, steps[nearest])
    return np.where(np.isnan(values), np.nan, result if is_fixed else np.copysign(result, values))


def hard_values(name, scale, offset, wide):
    """Every value, every tie, the neighbours of each tie, and what lies beyond both ends."""
    steps = np.unique(decoded(every_code(name), name, scale, offset))
    steps = steps[np.isfinite(steps)]
    steps = np.concatenate([[2 * steps[0] - steps[1]], steps, [2 * steps[-1] - steps[-2]]])
    ties = ((steps[1:] + steps[:-1]) / 2).astype(WIDE[wide])
    largest = np.finfo(WIDE[wide]).max
    far = [0.0, -0.0, 1e-30 * scale, -offset, largest, -largest, np.inf, -np.inf, np.nan]
    values = np.concatenate([steps, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), far])
    return np.resize(values.astype(WIDE[wide]), -(-values.size // 64) * 64)


# Ranges with physical units, and for double some that float cannot hold.
RANGES = {
    "float": {"fixed": [(290, 310), (-3e-9, 1e-9)], "scaled": [(0, 101_325e3), (-2e-9, 2e-9)]},
    "double": {"fixed": [(290, 310), (1e9 - 1, 1e9 + 1)], "scaled": [(0, 101_325e3), (0, 1e-200)]},
}


def ranges_for(name, wide):
    return RANGES[wide]["fixed" if name.startswith("fixed") else "scaled"]
