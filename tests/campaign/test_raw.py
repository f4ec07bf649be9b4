"""Raw binary, and what real C, Fortran and R programs write."""

import shutil
import subprocess

import numpy as np
import pytest
import scipy.io

from halfweave.core.errors import InputError
from tests.campaign.loading import loaded
from tests.support import unavailable

TABLE = np.array([[1.5, -2, 3], [4, 5e-3, 6e-120]])


def run(desk, *command):
    if "/" not in command[0] and not shutil.which(command[0]):
        unavailable(f"{command[0]} is not installed")
    subprocess.run(command, cwd=desk.folder, check=True)


def test_offset_and_count_pick_an_array_out_of_a_file(desk):
    desk.write("a.bin", b"HEAD\2\0" + TABLE.tobytes() + b"end")
    buffer = {"file": "a.bin", "dtype": "double", "offset": "2 * 3"}
    assert loaded(desk, buffer | {"count": 6, "shape": [2, 3]}).tolist() == TABLE.tolist()
    for keys, message in [
        ({}, "51 bytes after the offset of 6 are not a whole number of double values; .* `count`"),
        ({"count": 7}, "too few for 7 double values"),
        ({"offset": 57}, "`offset` is 57, and the file has only 57 bytes"),
        ({"offset": -1}, "out.offset: "),
    ]:
        with pytest.raises(InputError, match=message):
            loaded(desk, buffer | keys)


def test_a_column_major_file_fills_a_row_major_buffer(desk):
    cube = np.arange(24.0).reshape(2, 3, 4)
    desk.write("a.bin", cube.tobytes("F"))
    buffer = {"file": "a.bin", "dtype": "double", "transpose": True}
    assert loaded(desk, buffer | {"shape": [2, 3, 4]}).tolist() == cube.tolist()
    with pytest.raises(InputError, match="`transpose` needs a `shape`"):
        loaded(desk, buffer)


def test_vectors_of_three_are_padded_or_not(desk):
    values = np.arange(12, dtype="f4")
    desk.write("a.bin", values.tobytes())
    with pytest.raises(InputError, match='say dtype = "float3" if the file has that padding, or give `shape`'):
        loaded(desk, {"file": "a.bin", "dtype": "float"}, "float3")
    assert loaded(desk, {"file": "a.bin", "dtype": "float3"}, "float3").tolist() == values.reshape(3, 4)[:, :3].tolist()
    assert loaded(desk, {"file": "a.bin", "dtype": "float", "shape": 4}, "float3").ravel().tolist() == values.tolist()


@pytest.mark.parametrize(
    "values",
    [np.zeros(64, "i4"), np.zeros(6), np.full(99, 100, "u1"), np.full(8, 12.078431, "f4"), np.full(6, -257, "i2")],
)
def test_plain_data_is_not_taken_for_text_or_for_records(desk, values):
    desk.write("a.dat", values.tobytes())
    assert loaded(desk, {"file": "a.dat", "dtype": values.dtype.name}).tolist() == values.tolist()


def test_random_numbers_are_not_taken_for_any_other_kind_of_file(desk):
    random = np.random.default_rng(0)
    for size in [1, 2, 3, 5, 100] * 8:
        values = random.normal(size=size).astype("f4")
        desk.write("a.dat", values.tobytes())
        assert loaded(desk, {"file": "a.dat", "dtype": "float"}).tolist() == values.tolist()


def test_integers_that_look_like_a_fortran_record_need_a_shape(desk):
    desk.write("a.bin", np.array([4, 7, 4], "i4").tobytes())
    buffer = {"file": "a.bin", "dtype": "int"}
    with pytest.raises(InputError, match="raw integers, or Fortran records"):
        loaded(desk, buffer, "int")
    for keys, values in (({"shape": 3}, [4, 7, 4]), ({"offset": 0}, [4, 7, 4]), ({"shape": 1}, [7])):
        assert loaded(desk, buffer | keys, "int").tolist() == values


BODY = "typedef struct { char tag; double mass; struct { short id; float at[3]; } inner; } Body;"


def test_records_are_read_as_a_c_program_wrote_them(desk):
    desk.write(
        "write.c",
        f"""#include <stdio.h>
        {BODY}
        int main(void) {{
            int count = 2;
            Body bodies[] = {{{{1, 2.5, {{3, {{4, 5, 6}}}}}}, {{-1, 1e300, {{7, {{8, 9, 10}}}}}}}};
            FILE *file = fopen("bodies.bin", "wb");
            fwrite(&count, sizeof count, 1, file);
            fwrite(bodies, sizeof(Body), 2, file);
            return fclose(file);
        }}""",
    )
    run(desk, "gcc", "write.c", "-o", "write")
    run(desk, "./write")
    got = loaded(desk, {"file": "bodies.bin", "dtype": "Body", "offset": 4}, "Body", BODY)
    assert (got["tag"].tolist(), got["mass"].tolist()) == ([1, -1], [2.5, 1e300])
    assert (got["inner"]["id"].tolist(), got["inner"]["at"].tolist()) == ([3, 7], [[4, 5, 6], [8, 9, 10]])
    with pytest.raises(InputError, match='for a struct, `dtype` is "Body"'):
        loaded(desk, {"file": "bodies.bin", "dtype": "float"}, "Body", BODY)


def test_packed_records_are_matched_by_name(desk):
    fields = [("id", ">i2"), ("unused", "u1"), ("at", "f8", 3)]
    desk.write("a.bin", np.array([(1, 0, (2, 3, 4)), (5, 0, (6, 7, 8))], fields).tobytes())
    buffer = {"file": "a.bin", "dtype": [">i2 id", "uchar unused", "double at[3]"]}
    got = loaded(desk, buffer, "P", "typedef struct { float3 at; int id; } P;")
    assert (got["id"].tolist(), got["at"].tolist()) == ([1, 5], [[2, 3, 4], [6, 7, 8]])


def test_scipys_fortran_files_lose_their_markers(desk):
    with scipy.io.FortranFile(desk.folder / "a.dat", "w") as file:
        file.write_record(TABLE)
    assert loaded(desk, {"file": "a.dat", "dtype": "double"}).tolist() == TABLE.ravel().tolist()


FORTRAN = """
real(8) :: a(2, 3) = reshape([1.5d0, 4d0, -2d0, 5d-3, 3d0, 6d-120], [2, 3])
write(11, *) a
write(12, *) a(1, :)
write(12, *) a(2, :)
write(13, '(3D25.17)') transpose(a)
write(14, '(4E25.17)') a
write(15) a
write(16) shape(a)
write(16) a
write(17) a(:, 1)
write(17) a(:, 2)
write(17) a(:, 3)
write(18) shape(a), a
end
"""


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["-fconvert=big-endian"], ["-fmax-subrecord-length=20"]])
def test_what_gfortran_writes_comes_back(desk, options):
    desk.write("write.f90", FORTRAN)
    run(desk, "gfortran", *options, "write.f90", "-o", "write")
    run(desk, "./write")
    by_columns = {"shape": [2, 3], "transpose": True}
    binary = by_columns | {"dtype": "double"}
    for unit, keys in {
        11: by_columns,
        12: {},
        13: {},
        14: by_columns,
        15: binary,
        16: binary | {"record": 2},
        17: binary,
        18: binary | {"record": 1, "offset": 8},
    }.items():
        assert loaded(desk, {"file": f"fort.{unit}", **keys}).tolist() == TABLE.tolist(), unit
    for unit, keys, message in [
        (15, {"shape": [2, 3]}, "column by column; say transpose = true"),
        (16, {}, "2 records, of 8, 48 bytes; pick one with `record`"),
        (18, {}, "seems to start with an integer"),
        (17, {}, "3 records, .* or give `shape`"),
    ]:
        with pytest.raises(InputError, match=message):
            loaded(desk, {"file": f"fort.{unit}", "dtype": "double", **keys})


R = """
m <- matrix(c(1.5, -2, 3, 4, 5e-3, 6e-120), 2, byrow = TRUE)
write.csv(m, "csv.csv")
write.csv2(m, "csv2.csv")
write.table(m, "table.txt")
write.table(m, "untitled.txt", col.names = FALSE)
write.table(m, "unquoted.txt", quote = FALSE)
write(m, "write.txt")
writeBin(as.vector(m), "bin.dat")
write.table(m[1, ], "vector.txt")
write.csv(data.frame(a = c(NA, Inf), b = c(TRUE, FALSE), row.names = c("Mazda RX 4", "Fiat 128")), "frame.csv")
saveRDS(m, "m.rds")
"""


@pytest.mark.slow
def test_what_r_writes_comes_back(desk):
    run(desk, "Rscript", "-e", R.strip().replace("\n", ";"))
    by_columns = {"shape": [2, 3], "transpose": True}
    files = {name: {} for name in ("csv.csv", "csv2.csv", "table.txt", "untitled.txt")}
    files |= {"unquoted.txt": {"index": True}, "write.txt": by_columns, "bin.dat": by_columns | {"dtype": "double"}}
    for name, keys in files.items():
        assert loaded(desk, {"file": name, **keys}).tolist() == TABLE.tolist(), name
    assert loaded(desk, {"file": "vector.txt"}).tolist() == TABLE[0].tolist()
    assert loaded(desk, {"file": "frame.csv", "missing": -1}).tolist() == [[-1, 1], [np.inf, 0]]
    for name, message in {"unquoted.txt": "index = true", "frame.csv": "'NA' .* `missing", "m.rds": "R's .rds"}.items():
        with pytest.raises(InputError, match=message):
            loaded(desk, {"file": name, "dtype": "double"})
