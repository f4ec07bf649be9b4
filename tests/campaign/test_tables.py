"""Tables in text and in spreadsheets, as NumPy, pandas and spreadsheet programs write them."""

import io
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from halfweave.core.errors import InputError
from tests.campaign.loading import loaded, saved
from tests.support import Lab, assert_same_bits

FOUR = [1.5, 3.25, 5.75, 7.5]
SQUARE = [[1.5, 2.5], [3.5, 4.5]]
TALL = [[1.5, 2.5], [3.5, 4.5], [5.5, 6.5]]
FRAME = pd.DataFrame(TALL, columns=["a", "b"])


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


CLEAR = {
    "savetxt.txt": (saved(np.savetxt, FOUR * 2), {"dtype": "double"}, FOUR * 2),
    "savetxt.bin": (saved(np.savetxt, SQUARE, header="x y", footer="end"), {"dtype": "double"}, SQUARE),
    "tofile.dat": ("1.5,3.25,5.75,7.5", {"dtype": "uchar"}, FOUR),
    "no ending": ("1.5\n3.25\n5.75\n7.5\n", {}, FOUR),
    "frame.csv": (pd.DataFrame(TALL).to_csv(), {}, TALL),
    "frame.tsv": (pd.DataFrame(TALL).to_csv(sep="\t"), {}, TALL),
    "series.csv": (pd.Series(FOUR).to_csv(), {}, FOUR),
    "integers.csv": (pd.Series([5, 7]).to_csv(), {}, [5, 7]),
    "titled.csv": (FRAME.to_csv(), {}, TALL),
    "dated.csv": (FRAME.set_index(pd.date_range("2020", periods=3)).to_csv(), {}, TALL),
    "saved twice.csv": (pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(index=False), {}, TALL),
    "german.csv": (FRAME.to_csv(sep=";", decimal=","), {}, TALL),
    "quoted commas.csv": (FRAME.to_csv(decimal=",", index=False), {}, TALL),
    "mask.csv": (pd.DataFrame({"a": [True, False], "b": [False, True]}).to_csv(), {}, [[1, 0], [0, 1]]),
    "frame.xlsx": (saved(pd.DataFrame(TALL).to_excel), {}, TALL),
    "at C3.xlsx": (workbook(run=[["Run 12"], [], [None, None, "a", "b"], *([None, None, *r] for r in TALL)]), {}, TALL),
    "two sheets.xlsx": (workbook(notes=[["none"]], run=SQUARE), {"key": "run"}, SQUARE),
    "indented.txt": ("\t1.5\t2.5\n\t3.5\t4.5\n", {}, SQUARE),
    "indented blanks.txt": ("\t1.5 2.5\n\t\t3.5 4.5\n", {}, SQUARE),
    "caption.csv": ("Run 12 results,\r\n,\r\na,b\r\n1.5,2.5\r\n3.5,4.5\r\n", {}, SQUARE),
    "caption.txt": ("Run 12 of 30\ntime (s)  x (m)\n1.5 2.5\n3.5 4.5\n", {}, SQUARE),
    "units.csv": ("sep=;\nt;x\ns;m\n1.5;2.5\n3.5;4.5\n;\n", {}, SQUARE),
    "no unit.csv": ("t,x\n-,m\n1.5,2.5\n3.5,4.5\n", {}, SQUARE),
    "legacy.csv": ("Température °C,µ\r\n1.5,2.5\r\n3.5,4.5\r\n".encode("cp1252"), {}, SQUARE),
    "old mac.csv": ("1.5,2.5\r3.5,4.5\r", {}, SQUARE),
    "double spaced.csv": ("1.5\r\r\n3.25\r\r\n5.75\r\r\n7.5\r\r\n", {}, FOUR),
    "printf.csv": ("1.5, 2.5, \n3.5, 4.5, \n", {}, SQUARE),
    "fortran.dat": ("  1.0D-03  2.5D+00\n  3.0D-03  4.5D+00\n", {}, [[0.001, 2.5], [0.003, 4.5]]),
    "tiny.dat": (" 0.15-119 \u22122\n", {}, [1.5e-120, -2]),
    "not finite.txt": ("-nan(ind)\nInfinity\n-inf\n", {}, [np.nan, np.inf, -np.inf]),
    "octave.mat": ("# name: A\n# type: matrix\n# rows: 2\n# columns: 2\n 1.5 2.5\n 3.5 4.5\n\n", {}, SQUARE),
    "row starts.txt": ("0\n2\n5\n", {}, [0, 2, 5]),
    "two levels.csv": (FRAME.set_index([[0, 0, 1], [5, 6, 5]]).to_csv(), {}, TALL),
    "two levels, numbered.csv": (pd.DataFrame(TALL).set_index([[0, 0, 1], [5, 6, 5]]).to_csv(), {}, TALL),
    "labelled twice.csv": (pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(), {}, TALL),
    "r with text.txt": ('"a" "s"\n"0.1" 1.5 "u"\n"0.2" 2.5 "v"\n', {"columns": "a"}, SQUARE[0]),
    "long header.dat": (saved(np.savetxt, FOUR, header="about the run\n" * 400), {"dtype": "uchar"}, FOUR),
    "cyrillic.dat": ("# Температура и давление\n1.5\n2.5\n", {}, SQUARE[0]),
    "truth.dat": ("True\nFalse\n", {"dtype": "uchar"}, [1, 0]),
    "hashes.xlsx": (workbook(run=[["c", "x"], ["#1", 1.5], ["B", 2.5]]), {"columns": "x"}, SQUARE[0]),
    "full lines.txt": (
        "1 2 3\n4 5 6\n7 8 9\n10 11 12\n",
        {"shape": [2, 6], "transpose": True},
        [range(1, 13, 2), range(2, 13, 2)],
    ),
    "header.txt": (saved(np.savetxt, SQUARE, header="x y"), {"columns": "y"}, [2.5, 4.5]),
    "last row.csv": (FRAME.shift(-1).to_csv(index=False), {"missing": 0}, [*TALL[1:], [0, 0]]),
    "by title.csv": ("name,a,b\nx,1.5,2.5\ny,3.5,4.5\n", {"columns": "b"}, [2.5, 4.5]),
    "by number.csv": ("2.5,x,1.5\n4.5,y,3.5\n", {"columns": [2, 0]}, SQUARE),
}


@pytest.mark.parametrize("name", CLEAR)
def test_a_table_gives_its_values(desk, name):
    content, keys, values = CLEAR[name]
    desk.write(name, content)
    np.testing.assert_array_equal(loaded(desk, {"file": name, **keys}), np.array(values, float), strict=True)


NAN = np.nan
# What the message says, and what each of the keys that it names then gives.
AMBIGUOUS = {
    "commas.csv": (
        "1,5\r\n3,25\r\n5,75\r\n7,5\r\n",
        ":1: '1,5' may be one number or two; say decimal",
        [({"decimal": ","}, FOUR), ({"decimal": "."}, [[1, 5], [3, 25], [5, 75], [7, 5]])],
    ),
    "some commas.csv": ("1,5\n3\n", ':2: .* say decimal = ","', [({"decimal": ","}, [1.5, 3])]),
    "commas and blanks.txt": ("1,5 2,5\n3,5 4,5\n", ':1: .* say decimal = ","', [({"decimal": ","}, SQUARE)]),
    "thousands.csv": ("1,234;2\n3;4\n", ":1: .* say decimal .* thousands", [({"decimal": ","}, [[1.234, 2], [3, 4]])]),
    "series.csv": (
        pd.Series(FOUR).to_csv(index=False),
        ":1: '0' may be values, or the titles .* header = false or header = true",
        [({"header": True}, FOUR), ({"header": False}, [0, *FOUR]), ({"shape": [5]}, [0, *FOUR])],
    ),
    "frame.csv": (pd.DataFrame(TALL).to_csv(index=False), ":1: '0,1' may be", [({"header": True}, TALL)]),
    "frame.xlsx": (saved(pd.DataFrame(TALL).to_excel, index=False), ":1: '0,1' may be", [({"header": True}, TALL)]),
    "index.csv": (
        pd.DataFrame(SQUARE).to_csv(header=False),
        ":1: the first column may be values, .* index = false or index = true",
        [({"index": True}, SQUARE), ({"index": False}, [[0, 1.5, 2.5], [1, 3.5, 4.5]])],
    ),
    "labels.csv": ("name,a,b\nx,1.5,2.5\ny,3.5,4.5\n", ":2: 'x' .* index = true", [({"index": True}, SQUARE)]),
    "dates.csv": (
        FRAME.set_index(pd.date_range("2020", periods=3, name="day")).to_csv(),
        ":2: '2020-01-01' .* index = true",
        [({"index": True}, TALL)],
    ),
    "years.csv": (
        ",2020,2021\nx,1.5,2.5\ny,3.5,4.5\n",
        ":1: a cell is empty; .*say header = true",
        [({"header": True}, SQUARE)],
    ),
    "count.txt": ("4\n1.5\n3.25\n5.75\n7.5\n", ":1: .* the size of what follows", [({"header": True}, FOUR)]),
    "size.txt": ("2 2\n1.5\n3.25\n5.75\n7.5\n", ":2: .* skip = 1", [({"skip": 1}, FOUR)]),
    "gaps.csv": (
        pd.DataFrame([[1, NAN], [NAN, 2]]).to_csv(),
        ":2: a cell is empty; `missing",
        [({"missing": "nan"}, [[1, NAN], [NAN, 2]]), ({"missing": -1}, [[1, -1], [-1, 2]])],
    ),
    "first row.csv": (
        FRAME.shift(1).to_csv(index=False),
        ":2: this row is empty",
        [({"missing": 0}, [[0, 0], *SQUARE]), ({"shape": [2, 2]}, SQUARE)],
    ),
    "first label.csv": (
        FRAME.shift(1).set_axis(list("xyz")).to_csv(),
        ":2: a cell is empty",
        [({"missing": 0}, [[0, 0], *SQUARE])],
    ),
    "r subset.txt": ("a b\n2 1.5 2.5\n4 3.5 4.5\n", ":2: the first column may be", [({"index": True}, SQUARE)]),
    "empty cell.csv": (
        "1.5\n\n2.5\n3.5\n",
        ":2: this row is empty; give `shape` .* `missing",
        [({"shape": [3]}, [1.5, 2.5, 3.5]), ({"missing": 0}, [1.5, 0, 2.5, 3.5])],
    ),
    "empty row.csv": (
        "1.5,2.5\n,\n3.5,4.5\n",
        ":2: this row is empty",
        [({"shape": [2, 2]}, SQUARE), ({"missing": 0}, [[1.5, 2.5], [0, 0], [3.5, 4.5]])],
    ),
    "wrapped.dat": ("1.5 3.25 5.75\n7.5\n", ":2: this row has 1 values.* give `shape`", [({"shape": [4]}, FOUR)]),
    "aligned.txt": ("1.5\t\t2.5\n3.5\t\t4.5\n", ":1: a cell is empty", [({"delimiter": " "}, SQUARE)]),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_an_ambiguous_table_names_the_cause_and_the_key_that_settles_it(desk, name):
    content, message, readings = AMBIGUOUS[name]
    desk.write(name, content)
    for keys in ({}, {"shape": [11]}):
        with pytest.raises(InputError, match=name + message):
            loaded(desk, {"file": name, **keys})
    for keys, values in readings:
        np.testing.assert_array_equal(loaded(desk, {"file": name, **keys}), np.array(values, float), strict=True)


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("a\tb\r\n1.5\t2.5\r\n".encode("utf-16"), {}, 'not UTF-8; save it as UTF-8, which Excel calls "CSV UTF-8"'),
        ("1.5\r\n2.5\r\n".encode("utf-16"), {"dtype": "ushort"}, "not UTF-8"),
        ("1\u00a0234\n2\u00a0345\n", {}, ":1: .* without thousands separators"),
        ("1 234\t2 345\n3 456\t4 567\n", {}, ":1: .* without thousands separators"),
        ("1,2;\n3,4;\n", {}, ":1: '1,2' is not a number"),
        ("1.5\n#WERT!\n2.5\n", {}, ":2: '#WERT!' is not a number"),
        ("1.5x 2\n3 4\n", {}, ":1: '1.5x' is not a number"),
        ("about 1.5\n2.5\n3.5\n", {}, ":1: 'about 1.5' is not a number"),
        ('""\n2.5\n3.5\n', {}, ":1: a cell is empty"),
        ("oops 2\n3 4\n", {}, ":1: 'oops' is not a number"),
        ("1.5 2\n3 1e999\n", {}, ":2: '1e999' is not a number"),
        ("1.5 2\n3 ****\n", {}, ":2: .* too wide for its format"),
        ("1.5,2\n3,4\nTotal,6\n", {}, ":3: 'Total' is not a number"),
        ("a,b\n1,5,2,5\n", {}, ":1: this row has 2 titles, and the next has 4 values"),
        ("a,b\n1,2\n", {"columns": "c"}, "it has no column 'c'; known: a, b"),
        ("1,2\n", {"columns": [2]}, "it has no column 2; they count from 0 to 1"),
        ("1,2\n", {"count": 1}, "this is text, which `count` does not apply to"),
        ("# name: A\n 1.5 2\n# name: B\n 3 4\n", {}, ":3: Octave's text format .*save -v7"),
        ("# name: A\n# type: diagonal matrix\n2.5\n2.5\n", {}, ":2: Octave's text format"),
        ("c,x\n#1,1.5\nB,2.5\n", {"columns": "x"}, ":2: this line may be a comment or a row"),
        (" T F\n F T\n", {}, "Fortran's logicals"),
        ("only words\n", {}, "holds no numbers"),
        ("", {}, "the file is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_damaged_table_is_refused_with_its_line(desk, content, keys, message):
    desk.write("t.txt", content)
    with pytest.raises(InputError, match=message):
        loaded(desk, {"file": "t.txt", **keys})


def test_two_columns_of_integers_are_clear_for_a_buffer_of_integers(desk):
    desk.write("edges.csv", "1,5\n3,25\n")
    assert loaded(desk, {"file": "edges.csv"}, "int").tolist() == [[1, 5], [3, 25]]
    desk.write("thousands.csv", "1,500\n3,250\n")
    with pytest.raises(InputError, match="may be one number or two"):
        loaded(desk, {"file": "thousands.csv"}, "int")


def test_integers_keep_all_their_digits_beside_floats(desk):
    frame = pd.DataFrame({"label": ["a", "b"], "id": np.array([2**53 + 1, 2**64 - 1], "u8"), "x": [0.1, -0.0]})
    desk.write("t.csv", frame.to_csv())
    got = loaded(desk, {"file": "t.csv"}, "P", "typedef struct { double x; ulong id; } P;")
    assert got["id"].tolist() == [2**53 + 1, 2**64 - 1]
    assert_same_bits(got["x"], [0.1, -0.0])


def test_the_header_of_savetxt_names_a_structs_fields(desk):
    desk.write("t.txt", saved(np.savetxt, SQUARE, header="y x"))
    got = loaded(desk, {"file": "t.txt"}, "P", "typedef struct { float x, y; } P;")
    assert got.tolist() == [(2.5, 1.5), (4.5, 3.5)]


WRITERS = {
    "savetxt.txt": lambda table: saved(np.savetxt, table),
    "savetxt.csv": lambda table: saved(np.savetxt, table, delimiter=","),
    "pandas.csv": lambda table: pd.DataFrame(table).to_csv(),
    "pandas.tsv": lambda table: pd.DataFrame(table).add_prefix("c").to_csv(sep="\t", index=False),
}


@pytest.mark.parametrize("name", WRITERS)
@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=5), elements=st.floats(allow_nan=False)))
def test_any_table_comes_back_bit_for_bit(tmp_path_factory, name, table):
    desk = Lab(tmp_path_factory.mktemp("table"), None)
    desk.write(name, WRITERS[name](table))
    assert_same_bits(loaded(desk, {"file": name, "shape": table.shape}), table)


@pytest.mark.parametrize("shape", [(60_000, 3), (1, 180_000), (2, 90_000)])
@pytest.mark.parametrize("name", WRITERS)
def test_a_table_of_several_megabytes_comes_back_whole(desk, name, shape):
    table = np.random.default_rng(0).normal(size=shape)
    desk.write(name, WRITERS[name](table))
    np.testing.assert_array_equal(loaded(desk, {"file": name}), table.squeeze(), strict=True)


def test_a_mistake_far_down_has_its_line(desk):
    desk.write("t.csv", "a,b\n" + "1.5,2.5\n" * 200_000 + "1.5,2..5\n")
    with pytest.raises(InputError, match=r"t.csv:200002: '2..5' is not a number"):
        loaded(desk, {"file": "t.csv"})


def test_text_is_not_held_in_memory_whole(desk):
    path = desk.write("t.csv", saved(np.savetxt, np.random.default_rng(0).random((100_000, 8)), delimiter=","))
    plan = desk.campaign("__kernel void k(__global double *out) {}", {"out": {"file": "t.csv"}}).problem.plan
    tracemalloc.start()
    try:
        plan.inputs["out"].data()
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size
    finally:
        tracemalloc.stop()


def test_a_reference_takes_the_same_keys(desk):
    desk.write("right.csv", pd.Series(FOUR).to_csv(index=False))
    source, buffers = "__kernel void k(__global float *out) {}", {"out": 4}
    with pytest.raises(InputError, match=r"header = true. A reference's keys go in `reference_keys`"):
        desk.campaign(source, buffers, quality={"reference": "right.csv"}).summary()
    quality = {"reference": "right.csv", "reference_keys": {"header": True}}
    assert desk.campaign(source, buffers, quality=quality).problem.plan.expected["out"].data()[()].tolist() == FOUR
