"""The conversion time that is reported is within a factor of two of the exported header's, built by `cc -O2`."""

import ctypes
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from halfweave.core.formats import DOUBLE, FITTED_FORMATS, FLOAT, FORMATS, HALF, STORAGE_FORMATS
from halfweave.core.formats.fitted import Encoding
from halfweave.core.layouts import Layout, Member
from halfweave.export.c_formats import conversion_code
from halfweave.measure.conversion_time import stand_in

from .common import Figures

COUNTS, ROUNDS, FACTOR = (2**16, 2**23), 7, 2
PAIRS = [*product((DOUBLE, FLOAT), (*STORAGE_FORMATS, *FITTED_FORMATS)), (DOUBLE, FLOAT)]
_ENCODING = Encoding(scale=2.0**-6)
# Arrays go through the header's array functions, and a struct's fields through those for one value.
_ARRAYS = """
void narrow_{wide}_{narrow}(void *to, void *from, size_t n) {{ halfweave_{narrow}_from_{wide}s(to, from, n{more}); }}
void widen_{wide}_{narrow}(void *to, void *from, size_t n) {{ halfweave_{narrow}_to_{wide}s(to, from, n{more}); }}
"""
_STRUCTS = """
typedef struct { double x, y; } Wide;
typedef struct { halfweave_half x, y; } Narrow;
void narrow_struct(Narrow *to, Wide *from, size_t n) {
    for (size_t i = 0; i < n; i++)
        to[i] = (Narrow){halfweave_half_from_double(from[i].x), halfweave_half_from_double(from[i].y)};
}
void widen_struct(Wide *to, Narrow *from, size_t n) {
    for (size_t i = 0; i < n; i++)
        to[i] = (Wide){halfweave_half_to_double(from[i].x), halfweave_half_to_double(from[i].y)};
}
"""


def run() -> Figures:
    library = _built()
    cases = [(f"{wide}_{narrow}", Layout.of(wide), _layout_of(narrow)) for wide, narrow in PAIRS]
    for name, wide, narrow in [*cases, ("struct", _struct(DOUBLE), _struct(HALF))]:
        for direction, source, target in (("narrow", wide, narrow), ("widen", narrow, wide)):
            yield _figure(getattr(library, f"{direction}_{name}"), source, target, narrow)


def _figure(function: Callable[..., object], source: Layout, target: Layout, narrow: Layout) -> tuple[str, bool]:
    ratios, parts = [], []
    for count, kind in product(COUNTS, ("ordinary", "subnormal")):
        scale = 1 if kind == "ordinary" else FORMATS[narrow.leaves[0].base].smallest_normal
        values = scale * np.random.default_rng(0).uniform(-1, 1, count)
        read = source.pack({leaf.path: values for leaf in source.leaves}, count)
        written = np.full(count * target.size, 0, np.uint8)
        header = partial(function, written.ctypes, read.ctypes, ctypes.c_size_t(count))
        header_seconds, reported_seconds = _fastest(header, stand_in(source, target, count))
        ratios.append(reported_seconds / header_seconds)
        parts.append(f"{ratios[-1]:.2f} on {count:,} {kind} ({header_seconds / count * 1e9:.2f} ns each)")
    figure = f"{source.name} to {target.name}, reported time over the header's: {', '.join(parts)}"
    return figure, all(1 / FACTOR <= ratio <= FACTOR for ratio in ratios)


def _built() -> ctypes.CDLL:
    more = dict.fromkeys(FITTED_FORMATS, f", {_ENCODING.scale}, {_ENCODING.offset}")
    functions = [_ARRAYS.format(wide=wide, narrow=narrow, more=more.get(narrow, "")) for wide, narrow in PAIRS]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "host.c").write_text("\n".join([conversion_code(FORMATS), *functions, _STRUCTS]))
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "host.c", "-o", "host.so"], cwd=folder, check=True)
        return ctypes.CDLL(str(Path(folder, "host.so")))


def _layout_of(format_: str) -> Layout:
    return Layout.of(format_, encoding=_ENCODING if format_ in FITTED_FORMATS else None)


def _struct(base: str) -> Layout:
    field = Layout.of(base)
    members = (Member("x", 0, (), field), Member("y", field.size, (), field))
    return Layout.of_struct(f"a struct of two {base}", 2 * field.size, members)


def _fastest(*works: Callable[[], object]) -> list[float]:
    """They take turns, so that each meets the same machine."""
    seconds = np.zeros((ROUNDS, len(works)))
    for round_ in range(ROUNDS):
        for position, work in enumerate(works):
            started = time.perf_counter()
            work()
            seconds[round_, position] = time.perf_counter() - started
    return list(seconds.min(axis=0))
