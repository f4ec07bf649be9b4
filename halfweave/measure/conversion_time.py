"""How long the exported header takes to convert a buffer, found without a C compiler.

NumPy's casts stand in for the header's loops, over as many bytes. With AVX2, the header's array functions run at the
speed of a cast between integers of the same widths. Its functions for one value, which serve a struct's fields and
other processors, take about as long as NumPy's half does on ordinary values. NumPy is far slower on subnormal ones and
the header is not, so the buffer's own values play no part. `benchmarks/conversions.py` compares the two.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import FORMATS, dtype_of, width
from halfweave.core.layouts import Layout


def stand_in(source: Layout, target: Layout, count: int) -> Callable[[], None]:
    """Work that takes as long as the header does to turn `count` elements of one layout into the other."""
    # np.zeros would leave the pages untouched, and the first conversion would pay for them.
    read = np.full(count * source.size, 0, np.uint8)
    written = np.full(count * target.size, 0, np.uint8)
    if source.is_struct:
        pairs = list(zip(source.unpack(read).values(), target.unpack(written).values(), strict=True))
    else:  # the padding of a vector of three is converted with it
        pairs = [(read.view(dtype_of(source.leaves[0].base)), written.view(dtype_of(target.leaves[0].base)))]
    casts = []
    for (values, results), before, after in zip(pairs, source.leaves, target.leaves, strict=True):
        stored = [FORMATS[leaf.base] for leaf in (before, after) if _is_storage_only(leaf.base)]
        as_integers = not source.is_struct and has_avx2() and any(format_.bits == 16 for format_ in stored)
        casts.append((_viewed(values, before.base, as_integers), _viewed(results, after.base, as_integers)))
    for values, _ in casts:
        values[...] = 1

    def convert() -> None:
        for values, results in casts:
            np.copyto(results, values, casting="unsafe")

    return convert


@cache
def has_avx2() -> bool:
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    return not {"AVX2", "X86_V3"}.isdisjoint([*extensions.get("baseline", ()), *extensions.get("found", ())])


def _is_storage_only(base: str) -> bool:
    return base in FORMATS and FORMATS[base].is_storage_only


def _viewed(values: Array, base: str, as_integers: bool) -> Array:
    if as_integers:
        return values.view(f"u{width(base)}")
    if not _is_storage_only(base):
        return values
    # The header's functions for one value take about as long in every format.
    return values.view(np.float16) if width(base) == 2 else np.empty(values.shape, np.float16)
