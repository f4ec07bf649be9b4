"""Input data, as users have it."""

import numpy as np
import pytest
from PIL import Image

from halfweave.core.errors import InputError
from tests.campaign.loading import loaded, saved

TABLE = np.array([[1.5, -2, 3], [4, 5e-3, 6]])
PIXELS = np.arange(24, dtype=np.uint8).reshape(2, 3, 4) * 10


def png(pixels):
    return saved(Image.fromarray(pixels).save, "PNG")


FILES = {
    "c.npy": (saved(np.save, TABLE), {}),
    "fortran.npy": (saved(np.save, np.asfortranarray(TABLE)), {}),
    "big-endian.npy": (saved(np.save, TABLE.astype(">f8")), {}),
    "flat.npy": (saved(np.save, TABLE.ravel()), {"shape": [2, 3]}),
    "one.npz": (saved(np.savez_compressed, TABLE), {}),
    "by name.npz": (saved(np.savez, other=[1], out=TABLE), {}),
    "by key.npz": (saved(np.savez, other=[1], mine=TABLE), {"key": "mine"}),
    "raw.bin": (TABLE.tobytes(), {"dtype": "double", "shape": [2, 3]}),
    "raw.dat": (TABLE.astype(">f8").tobytes(), {"dtype": ">f8", "shape": [2, 3]}),
    "spaces.txt": (b"# a comment\n  1.5  -2 3\n\n4 5e-3\t6 \n".replace(b"\t", b" "), {}),
    "plain.csv": (b"1.5,-2,3\n4,0.005,6", {}),
    "EXCEL.CSV": ('x,y,z\r\n"1.5",-2,3\r\n4,5.00E-03,6\r\n,,\r\n'.encode("utf-8-sig"), {}),
    "german.csv": (b"1,5;-2;3\n4;0,005;6\n", {"decimal": ","}),
    "caption.csv": (b"Run of May\n1.5,-2,3\n4,0.005,6\n", {}),
    "tabs.tsv": (b"1.5\t-2\t3\n4\t.005\t+6\n", {}),
}


@pytest.mark.parametrize("name", FILES)
def test_each_way_to_save_a_table_gives_its_numbers(desk, name):
    content, keys = FILES[name]
    desk.write(name, content)
    np.testing.assert_array_equal(loaded(desk, {"file": name, **keys}), TABLE, strict=True)


@pytest.mark.parametrize(
    ("name", "content", "keys", "message"),
    [
        (
            "t.npy",
            saved(np.save, TABLE),
            {"shape": [3, 2]},
            r"out.file: t.npy has the shape \[2, 3\], .* needs \[3, 2\]",
        ),
        ("t.npy", saved(np.save, TABLE)[:-5], {}, "t.npy: not a readable NumPy file"),
        ("t.npy", saved(np.save, TABLE + 1j), {}, "expected real numbers"),
        ("t.npy", saved(np.save, np.array([{}])), {}, "t.npy: not a readable NumPy file"),
        ("t.npz", saved(np.savez, a=[1], b=[2]), {}, "name one with `key`"),
        ("t.csv", b"1,500;2\n3;4\n", {}, "t.csv:1: '1,500' is not a number; .* say decimal .* thousands"),
        ("t.csv", b"1,2\n3\n", {}, "t.csv:2: this row has 1 values"),
        ("t.csv", b"1,,2\n", {}, "t.csv:1: a cell is empty"),
        ("t.csv", b"NA\n1\n2\n", {}, "t.csv:1: 'NA' is not a number"),
        ("t.csv", b'1\n""\n2\n', {}, "t.csv:2: a cell is empty"),
        ("t.csv", b"mass\n1,5\n2,25\n", {}, "t.csv:2: '1,5' may be one number or two; say decimal"),
        ("t.csv", b"1\n#N/A\n", {}, "t.csv:2: '#N/A' is not a number"),
        ("t.csv", "1,2".encode("utf-16"), {}, "t.csv:1: the text is not UTF-8"),
        ("t.bin", bytes(5), {"dtype": "float"}, "5 bytes are not a whole number of float"),
        ("t.bin", b"1234", {}, "raw binary needs `dtype`"),
        ("t.png", b"no picture", {}, "t.png: not a readable picture"),
        ("t.png", png(PIXELS), {"shape": [2, 3]}, "the picture is in colour"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_trusted_gets_a_message(desk, name, content, keys, message):
    desk.write(name, content)
    with pytest.raises(InputError, match=message):
        loaded(desk, {"file": name, **keys})


@pytest.mark.parametrize(
    ("type_", "value", "cause"),
    [("int", 0.5, "0.5 is not an integer"), ("uchar", 256, "outside the range"), ("float", 1e39, "too large")],
)
def test_a_value_that_the_type_cannot_hold_is_refused(desk, type_, value, cause):
    with pytest.raises(InputError, match=cause):
        loaded(desk, {"values": [1, value]}, type_)


def test_pictures_give_their_pixels(desk):
    desk.write("colour.png", png(PIXELS))
    desk.write("grey.png", png(PIXELS[..., 0]))
    desk.write("deep.png", png(PIXELS[..., 0].astype(np.uint16) * 200))
    np.testing.assert_array_equal(loaded(desk, {"file": "colour.png"}, "uchar4"), PIXELS)
    np.testing.assert_array_equal(loaded(desk, {"file": "colour.png"}, "float3"), PIXELS[..., :3])
    np.testing.assert_array_equal(loaded(desk, {"file": "grey.png"}, "float"), PIXELS[..., 0])
    np.testing.assert_array_equal(loaded(desk, {"file": "deep.png"}, "float"), PIXELS[..., 0] * 200.0)


def test_init_has_indices_and_constants(desk):
    got = loaded(desk, {"shape": [2, "n", 2], "init": "100 * i + 10 * j + k + n * (i == j)"}, constants={"n": 3})
    assert got.tolist() == [[[3, 4], [10, 11], [20, 21]], [[100, 101], [113, 114], [120, 121]]]


def test_random_inputs_follow_their_distribution_and_the_seed(desk):
    buffer = {"shape": 20_000, "init": {"x": "uniform(2, 4)", "y": "normal(5, 3)", "z": "integers(1, 4)"}}
    x, y, z = loaded(desk, buffer, "double3").T
    assert 2 <= x.min() < 2.01 and 3.99 < x.max() < 4
    assert (y.mean(), y.std()) == pytest.approx((5, 3), abs=0.1)
    assert set(z) == {1, 2, 3}
    assert (loaded(desk, buffer, "double3").T[0] == x).all()
    assert (loaded(desk, buffer, "double3", search={"seed": 1}).T[0] != x).all()


STRUCT = "typedef struct { char tag; float2 at; double mass; } Body;"


def test_a_struct_is_matched_by_field_name(desk):
    desk.write("b.npy", np.array([(7.5, (1, 2), 3)], [("mass", "f4"), ("at", "f8", 2), ("tag", "i8")]))
    tables = {"values": [{"tag": 3, "at": [1, 2], "mass": 7.5}]}
    computed = {"shape": 1, "init": {"tag": 3, "at": {"x": 1, "y": "i + 2"}, "mass": "15 / 2"}}
    for buffer in ({"file": "b.npy"}, tables, computed):
        (body,) = loaded(desk, buffer, "Body", STRUCT)
        assert (body["tag"], body["at"].tolist(), body["mass"]) == (3, [1, 2], 7.5)


def test_the_columns_of_a_csv_file_are_a_structs_fields(desk):
    desk.write("p.csv", "y,x\n1,2\n3,4\n")
    points = loaded(desk, {"file": "p.csv"}, "P", "typedef struct { float x; int y; } P;")
    assert points.tolist() == [(2, 1), (4, 3)]


@pytest.mark.parametrize("maximum", [15, 100, 255, 1023, 4095, 65535])
def test_a_pgm_gives_its_stored_values_whatever_its_maximum(desk, maximum):
    values = np.array([[0, 1, 7], [maximum // 2, maximum - 1, maximum]])
    desk.write("binary.pgm", f"P5 3 2 {maximum}\n".encode() + values.astype(">u2" if maximum > 255 else "u1").tobytes())
    desk.write("plain.pgm", f"P2 3 2 {maximum}\n{' '.join(map(str, values.flat))}\n")
    for file in ("binary.pgm", "plain.pgm"):
        assert loaded(desk, {"file": file}).tolist() == values.tolist()


def test_a_ppm_gives_its_stored_values_or_is_refused(desk):
    desk.write("low.ppm", "P3 1 1 100\n1 50 100\n")
    assert loaded(desk, {"file": "low.ppm"}).tolist() == [[[1, 50, 100]]]
    desk.write("deep.ppm", b"P6 1 1 65535\n" + bytes(range(6)))
    with pytest.raises(InputError, match="16 bits a channel"):
        loaded(desk, {"file": "deep.ppm"})


def test_a_comment_may_follow_the_values_of_a_row(desk):
    desk.write("a.txt", "1 2 # first, of two\n3 4 #\n")
    assert loaded(desk, {"file": "a.txt"}).tolist() == [[1, 2], [3, 4]]
