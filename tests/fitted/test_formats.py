"""Each fitted format gives the oracle's bits: in NumPy, in woven OpenCL and CUDA, and in the exported header."""

import ctypes
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from halfweave.core.formats import FITTED_FORMATS
from halfweave.core.formats.fitted import Encoding
from halfweave.core.formats.fixed import SPELLINGS
from halfweave.export.c_formats import conversion_code
from tests.cuda.lab import CudaLab, emulator
from tests.support import assert_same_bits

from .oracle import DTYPES, NAMES, WIDE, decoded, every_code, hard_values, held, ranges_for

pytestmark = pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
every_format = pytest.mark.parametrize("name", NAMES)
float_and_double = pytest.mark.parametrize("wide", WIDE)


def encodings(name, wide):
    return [FITTED_FORMATS[name].fitted_to(*range_, wide, with_room=False) for range_ in ranges_for(name, wide)]


def test_the_registry_has_these():
    assert {name: format_.dtype for name, format_ in FITTED_FORMATS.items()} == DTYPES


@every_format
@float_and_double
def test_numpy_rounds_once_and_decodes_every_code(name, wide):
    format_ = FITTED_FORMATS[name]
    for encoding in encodings(name, wide):
        values, codes = hard_values(name, **dict(encoding), wide=wide), every_code(name)
        stored = format_.encode_with(values, encoding)
        assert_same_bits(decoded(stored, name, **dict(encoding)), held(values, name, **dict(encoding)))
        assert_same_bits(format_.decode(codes, encoding), decoded(codes, name, **dict(encoding)))


@pytest.mark.parametrize("name", ["e4m3", "e5m2"])
def test_the_oracle_has_ml_dtypes_codes(name):
    values = hard_values(name, 1, 0, "float")
    assert_same_bits(held(values, name, 1, 0), values.astype(DTYPES[name]).astype(np.float64))


@every_format
@float_and_double
@given(st.floats(-(2**40), 2**40, width=32), st.floats(0, 2**20, width=32), st.integers(-40, 20))
def test_a_fitted_range_is_held_with_room_and_little_waste(name, wide, low, width, exponent):
    format_, low, high = FITTED_FORMATS[name], low * 2.0**exponent, (low + width) * 2.0**exponent
    encoding = format_.fitted_to(low, high, wide, with_room=True)
    lowest, highest = format_.limits(encoding)
    assert lowest <= low - (high - low) / 4 and high + (high - low) / 4 <= highest
    assert np.log2(encoding.scale) % 1 == 0 and encoding.offset % encoding.scale == 0
    if wide == "float":
        values = decoded(every_code(name), name, **dict(encoding))
        assert_same_bits(values.astype(np.float32), values)
    if format_.has_offset and high - low > max(abs(high) / 100, 1e-20):
        assert highest - lowest < 4 * (high - low)


def test_what_float_cannot_scale_has_no_encoding():
    assert [format_.fitted_to(0, 3e38, "float", with_room=True) for format_ in FITTED_FORMATS.values()] == [None] * 5


@pytest.mark.parametrize("keys", [{"scale": 3}, {"scale": 0}, {"scale": -1}, {"scale": 2, "offset": 2}])
def test_an_encoding_that_would_not_convert_exactly_is_refused(keys):
    with pytest.raises(ValueError, match="has to be"):
        Encoding(**keys)


def round_trips(campaign, name, values, mergings):
    """The host encodes `a` for the kernel to decode, and the kernel encodes `out` for the host to decode."""
    for merging in mergings:
        for buffer in ("a", "out"):
            settings = (f"{buffer}={name}", *merging)
            encoding = campaign.space.variant(settings).encodings[buffer]
            assert_same_bits(campaign.run(*settings)["out"].ravel(), held(values, name, **dict(encoding)))


def copying(lab, name, wide, range_, lanes=1, **keys):
    encoding = FITTED_FORMATS[name].fitted_to(*range_, wide, with_room=False)
    values, type_ = hard_values(name, **dict(encoding), wide=wide), f"{wide}{lanes if lanes > 1 else ''}"
    buffers = {"a": values.reshape(-1, lanes) if lanes > 1 else values, "out": values.size // lanes}
    keys["ranges"] = {"a": range_, "out": range_}
    if isinstance(lab, CudaLab):
        source = f"__global__ void k(const {type_} *a, {type_} *out)"
        source += " { int i = blockIdx.x * blockDim.x + threadIdx.x; out[i] = a[i]; }"
        return lab.campaign(source, buffers, grid=values.size // lanes // 16, block=16, **keys), values
    source = f"__kernel void k(__global const {type_} *a, __global {type_} *out)"
    source += " { int i = get_global_id(0); out[i] = a[i]; }"
    return lab.campaign(source, buffers, size=values.size // lanes, **keys), values


@every_format
@float_and_double
def test_opencl_converts_every_code_and_tie(lab, name, wide):
    usual, far = ranges_for(name, wide)
    campaign, values = copying(lab, name, wide, usual)
    round_trips(campaign, name, values, [[], ["vector-width=16"]])
    campaign, values = copying(lab, name, wide, far, lanes=4)
    round_trips(campaign, name, values, [[]])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_is_right_and_stays_loud_under_fast_math(lab, monkeypatch, spelling):
    chosen = replace(lab.device.capabilities, fixed_spelling=spelling, fixed_vector_spelling=spelling)
    monkeypatch.setattr(lab.device, "capabilities", chosen)
    for name, options in (("fixed16", ["-cl-fast-relaxed-math"]), ("fixed8", [])):
        campaign, values = copying(lab, name, "float", (290, 310), options=options)
        round_trips(campaign, name, values, [[], ["vector-width=8"]])
    source = "__kernel void k(__global const float *a, __global float *out)"
    source += " { int i = get_global_id(0); out[i] = a[i] * 0.5f + 150; }"
    buffers, ranges = {"a": np.resize(np.float32([300, 500]), 64), "out": 64}, {"a": (290, 310), "out": (0, 400)}
    campaign = lab.campaign(source, buffers, size=64, ranges=ranges, options=["-cl-fast-relaxed-math"])
    for more in ([], ["vector-width=8"], ["out=fixed16"]):
        assert_same_bits(campaign.run("a=fixed16", *more)["out"], np.resize([300, np.nan], 64))


def test_doubles_keep_their_digits_where_literals_are_floats(lab):
    campaign, values = copying(lab, "fixed16", "double", (1e9 - 1, 1e9 + 1), options=["-cl-single-precision-constant"])
    round_trips(campaign, "fixed16", values, [[]])


@every_format
@float_and_double
@pytest.mark.slow
def test_cuda_converts_every_code_and_tie(tmp_path, name, wide):
    lab, (usual, far) = CudaLab(tmp_path, emulator()), ranges_for(name, wide)
    campaign, values = copying(lab, name, wide, usual)
    round_trips(campaign, name, values, [[], ["vector-width=4"]] if wide == "float" else [[]])
    campaign, values = copying(lab, name, wide, far, lanes=2)
    round_trips(campaign, name, values, [[]])


@pytest.fixture(scope="module", params=["-O2", "-DHALFWEAVE_PORTABLE"])
def header(request, tmp_path_factory):
    parts = [conversion_code(NAMES)]
    for name in NAMES:
        for wide in WIDE:
            for direction in ("from", "to"):
                function = f"{name}_{direction}_{wide}s"
                parts.append(f"""void {function}(void *to, const void *from, size_t n, double s, double o) {{
                    halfweave_{function}(to, from, n, s, o); }}""")
    folder = tmp_path_factory.mktemp("header")
    (folder / "c.c").write_text("\n".join([*parts, ""]))
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", request.param]
    subprocess.run(["cc", *strict, "-shared", "-fPIC", "c.c", "-o", "c.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "c.so"))


@every_format
@float_and_double
def test_the_header_converts_every_code_and_tie(header, name, wide):
    def converted(direction, source, dtype, encoding):
        target, numbers = np.zeros(source.size, dtype), map(ctypes.c_double, (encoding.scale, encoding.offset))
        addresses = (ctypes.c_void_p(array.ctypes.data) for array in (target, source))
        header[f"{name}_{direction}_{wide}s"](*addresses, ctypes.c_size_t(source.size), *numbers)
        return target

    for encoding in encodings(name, wide):
        values, codes = hard_values(name, **dict(encoding), wide=wide)[:-1], every_code(name)
        stored = converted("from", values, DTYPES[name], encoding)
        assert_same_bits(decoded(stored, name, **dict(encoding)), held(values, name, **dict(encoding)))
        assert_same_bits(converted("to", codes, WIDE[wide], encoding), decoded(codes, name, **dict(encoding)))
