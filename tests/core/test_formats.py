"""What every format that is not fitted has to do: in NumPy, in woven kernels, and in the exported header."""

import copy
import ctypes
import subprocess
from functools import cache

import ml_dtypes
import numpy as np
import pytest

from halfweave.core.formats import FORMATS, PLAIN_FORMATS, STORAGE_FORMATS, format_named
from halfweave.core.formats.encoded import EncodedFormat
from halfweave.export.c_formats import conversion_code, portable_conversions
from tests.support import assert_same_bits

pytestmark = pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")

NARROWER_THAN_DOUBLE = [name for name, format_ in PLAIN_FORMATS.items() if format_.bits < 64]
ENCODED = [name for name, format_ in FORMATS.items() if isinstance(format_, EncodedFormat)]
WIDE_TYPES = {"double": "f8", "float": "f4"}
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]


def values_of(patterns, name):
    """As doubles, by NumPy's or ml_dtypes' reading of the bits."""
    dtype = FORMATS[name].dtype
    return np.asarray(patterns).astype(f"u{dtype.itemsize}").view(dtype).astype("f8")


@cache
def hard_cases(name, wide):
    """Return values of the wide type and what each has to round to, which follows from the order of bit patterns.

    They are the format's own values, the ties between them, and the neighbours of each tie.
    """
    dtype, wide_dtype = FORMATS[name].dtype, WIDE_TYPES[wide]
    largest = int(np.array(ml_dtypes.finfo(dtype).max, dtype).view(f"u{dtype.itemsize}"))
    patterns = np.unique(np.linspace(0, largest, 2**15).round()).astype("i8")
    below, above = values_of(patterns, name), values_of(patterns + 1, name)
    steps = np.where(patterns == largest, below - values_of(largest - 1, name), above - below)
    ties = (below + steps / 2).astype(wide_dtype)
    beyond = np.array([np.finfo(wide_dtype).max, np.inf, np.nan])
    given = np.concatenate([below, np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf), beyond])
    wanted = np.concatenate([below, below, np.where(patterns % 2, above, below), above, [above[-1]] * 2, [np.nan]])
    return np.concatenate([given, -given]).astype(wide_dtype), np.concatenate([wanted, -wanted])


@pytest.mark.parametrize("name", PLAIN_FORMATS)
def test_its_size_and_limits_are_those_of_its_dtype(name):
    format_ = FORMATS[name]
    limits = ml_dtypes.finfo(format_.dtype)
    assert format_.bits == limits.bits == 8 * format_.size
    assert format_.significand_bits == limits.nmant + 1
    assert format_.smallest_normal == float(limits.smallest_normal)
    assert format_.smallest_subnormal == float(limits.smallest_subnormal)
    assert format_.overflows_from == float(limits.max) + 2.0 ** (limits.maxexp - limits.nmant - 2)
    assert FORMATS[format_.computes_in].holds(format_)
    assert {format_named(written.upper()) for written in (name, *format_.other_names)} == {name}


def test_the_registry_lists_the_widest_first():
    sizes = [format_.size for format_ in FORMATS.values()]
    assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize("name", NARROWER_THAN_DOUBLE)
def test_encoding_rounds_once_to_nearest_even(name):
    given, wanted = hard_cases(name, "double")
    encoded = FORMATS[name].encode(given)
    assert encoded.dtype == FORMATS[name].dtype
    assert_same_bits(encoded.astype("f8"), wanted)


def copying(lab, wide, given):
    source = f"__kernel void k(__global const {wide} *a, __global {wide} *out)"
    source += " { int i = get_global_id(0); out[i] = a[i]; }"
    return lab.campaign(source, {"a": given, "out": given.size}, size=given.size)


@pytest.mark.parametrize("wide", WIDE_TYPES)
@pytest.mark.parametrize("name", STORAGE_FORMATS)
def test_a_kernel_rounds_once_as_it_stores_and_loads_exactly(lab, name, wide):
    given, wanted = hard_cases(name, wide)
    campaign = copying(lab, wide, given)
    for merging in ([], ["vector-width=4"]):
        assert_same_bits(campaign.run(f"out={name}", *merging)["out"], wanted)
        assert_same_bits(campaign.run(f"a={name}", *merging)["out"], wanted)


@pytest.mark.parametrize("name", ENCODED)
def test_merged_work_items_can_convert_lane_by_lane(lab, monkeypatch, name):
    monkeypatch.setattr(FORMATS[name], "converts_vectors", False)
    given, wanted = hard_cases(name, "double")
    campaign = copying(lab, "double", given)
    for buffer in ("a", "out"):
        assert f"{name}(hw_v.s3)" in campaign.source(f"{buffer}={name}", "vector-width=4")
        assert_same_bits(campaign.run(f"{buffer}={name}", "vector-width=4")["out"], wanted)


@pytest.mark.parametrize("name", STORAGE_FORMATS)
def test_vectors_fields_arguments_and_literals_can_have_it(lab, name):
    source = """typedef struct { char tag; double x; } Pair;
        __constant double table[2] = {0.1, -3.3};
        __constant double2 both = (double2)(0.7, 1e-3);
        __kernel void k(__global const double *a, __global double *out, double s) {
            Pair pair; pair.x = a[0];
            double4 v = (double4)(a[1], a[2], a[3], a[4]);
            double literal = 2.2;
            vstore4(v, 0, out);
            out[4] = pair.x, out[5] = s, out[6] = literal, out[7] = table[0], out[8] = table[1];
            out[9] = both.x, out[10] = both.y;
        }"""
    campaign = lab.campaign(source, {"a": np.array([1.1, 5.3, -0.3, 9.9, 0.02]), "out": 11}, ["a", "out", 7.7])
    sites = ["table", "both", "Pair.x", "k.v", "k.literal", "k.s"]
    # None of these is near a tie, so NumPy's own conversion is right.
    wanted = np.array([5.3, -0.3, 9.9, 0.02, 1.1, 7.7, 2.2, 0.1, -3.3, 0.7, 1e-3]).astype(FORMATS[name].dtype)
    assert_same_bits(campaign.run(*(f"{site}={name}" for site in sites))["out"], wanted.astype("f8"))


@pytest.fixture(scope="module")
def header(tmp_path_factory):
    """The header's functions for each storage format, and as `own_NAME` those from each one's own portable C."""
    parts, names = [conversion_code()], list(STORAGE_FORMATS)
    for name in ENCODED:
        renamed = copy.copy(FORMATS[name])
        renamed.name = f"own_{name}"
        parts.append(portable_conversions(renamed))
        names.append(renamed.name)
    for name in names:
        parts.append(f"""void {name}_one_by_one(double *to, const double *from, size_t n) {{
            while (n--) to[n] = halfweave_{name}_to_double(halfweave_{name}_from_double(from[n])); }}""")
        for wide in WIDE_TYPES:
            parts.append(f"""void {name}_{wide}s({wide} *to, const {wide} *from, size_t n, void *bits) {{
                halfweave_{name}_from_{wide}s(bits, from, n); halfweave_{name}_to_{wide}s(to, bits, n); }}""")
    folder = tmp_path_factory.mktemp("header")
    (folder / "c.c").write_text("\n".join([*parts, ""]))
    subprocess.run(["cc", *STRICT, "-shared", "-fPIC", "-O1", "c.c", "-o", "c.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "c.so"))


@pytest.mark.parametrize("in_header", [*STORAGE_FORMATS, *(f"own_{name}" for name in ENCODED)])
def test_the_header_rounds_once_and_widens_exactly(header, in_header):
    name = in_header.removeprefix("own_")
    given, wanted = hard_cases(name, "double")
    got = np.zeros_like(given)
    header[f"{in_header}_one_by_one"](got.ctypes, given.ctypes, ctypes.c_size_t(given.size))
    assert_same_bits(got, wanted)
    for wide in WIDE_TYPES:
        given, wanted = hard_cases(name, wide)
        got, stored = np.zeros_like(given), np.zeros(given.size, f"u{FORMATS[name].size}")
        header[f"{in_header}_{wide}s"](got.ctypes, given.ctypes, ctypes.c_size_t(given.size), stored.ctypes)
        assert_same_bits(values_of(stored, name), wanted)
        assert_same_bits(got, wanted)
