"""A storage format that is added to the registry needs no edit where data is packed, read from files or costed."""

import ml_dtypes
import numpy as np
import pytest

from halfweave.api.buffers import BufferTables
from halfweave.campaign.file_keys import FileKeys
from halfweave.campaign.files import DataRequest, read_array
from halfweave.core import formats
from halfweave.core.folder import Folder
from halfweave.core.formats.format import Format
from halfweave.core.layouts import Layout, as_array
from halfweave.measure.conversion_time import stand_in
from halfweave.measure.energy import estimate
from halfweave.measure.work import Work

VALUES = [0.5, -1.5, 3]


class Saturating(Format):
    """Eight bits, with an encoding that differs from its NumPy type's own cast."""

    bits = 8
    computes_in = "float"
    dtype = None

    def __init__(self, name, dtype):
        self.name = name
        self.dtype = np.dtype(dtype)

    def encode(self, values):
        return super().encode(np.clip(values, -448, 448))


# NumPy takes the first for raw bytes, and the second for one of its own floats.
@pytest.fixture(params=["float8_e4m3fn", "float8_e5m2"])
def format_(request, monkeypatch):
    added = Saturating(f"new_{request.param}", getattr(ml_dtypes, request.param))
    monkeypatch.setitem(formats.FORMATS, added.name, added)
    monkeypatch.setitem(formats.NUMBERS, added.name, added.size)
    return added


def test_a_buffer_is_packed_by_the_formats_own_encoding(format_):
    layout = Layout.of(format_.name)
    raw = layout.pack({(): np.array([*VALUES, 1e9])}, 4)
    assert raw.size == 4
    assert as_array(layout.unpack(raw), (4,)).tolist() == [*VALUES, 448]


@pytest.mark.parametrize("marker", [b"", b"\1\0\0\0"], ids=["raw", "a Fortran record for each"])
def test_a_raw_file_of_it_gives_floats(format_, tmp_path, marker):
    (tmp_path / "a.bin").write_bytes(b"".join(marker + value.tobytes() + marker for value in format_.encode(VALUES)))
    keys = FileKeys(dtype=format_.name, offset=None if marker else 0)
    got = read_array(Folder(tmp_path), DataRequest("a.bin", keys, "a", Layout.of("float"), (3,), None))
    np.testing.assert_array_equal(got, np.float32(VALUES), strict=True)


def test_an_array_of_it_is_saved_so_that_numpy_reads_it(format_, tmp_path):
    tables = BufferTables(tmp_path, {}).of_search({"a": format_.encode(VALUES)}, outputs=[])
    assert np.load(tmp_path / tables["a"]["file"]).tolist() == VALUES


@pytest.mark.parametrize("avx2", [True, False])
def test_its_conversion_has_a_stand_in(format_, monkeypatch, avx2):
    monkeypatch.setattr("halfweave.measure.conversion_time.has_avx2", lambda: avx2)
    for wide in ("double", "half", "bfloat16"):
        stand_in(Layout.of(wide), Layout.of(format_.name), 8)()
        stand_in(Layout.of(format_.name), Layout.of(wide), 8)()


def test_an_operation_in_it_costs_what_one_in_half_does(format_):
    variant, original = Work(bytes=0, operations={format_.name: 9}), Work(bytes=0, operations={"half": 9})
    assert estimate(variant, original, seconds=1, speedup=1, bandwidth=0).ratio == 1
