"""HDF5, MATLAB, Matrix Market and TIFF files, written by their own libraries."""

import bz2
import gzip
import lzma
import pickle
import subprocess
import sys
import zipfile

import h5py
import hdf5storage
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import tifffile
from PIL import Image

from halfweave.core.errors import InputError
from tests.campaign.loading import loaded, saved

TABLE = np.array([[1.5, 0, 3], [0, 5e-3, 6]])
CUBE = np.arange(60).reshape(2, 5, 6) / 7
GREY = np.array([[10, 20], [30, 40]], np.uint8)


def hdf5(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, compression="gzip")


def pages(path, arrays, **options):
    first, *others = map(Image.fromarray, arrays)
    first.save(path, "TIFF", save_all=True, append_images=others, **options)


def appended(path, arrays):
    for array in arrays:
        tifffile.imwrite(path, array, append=True)


def matlab_73(path, **variables):
    hdf5storage.savemat(str(path), variables, appendmat=False, store_python_metadata=False)


def assert_gives(desk, name, values, type_="double", **keys):
    """Whatever the file is called, and whatever `dtype` says."""
    desk.write("data.bin", (desk.folder / name).read_bytes())
    for buffer in ({"file": name}, {"file": name, "dtype": "uchar"}, {"file": "data.bin", "dtype": "double"}):
        assert loaded(desk, buffer | keys, type_).tolist() == np.asarray(values).tolist()


WRITTEN = {
    "a.npy": (np.save, CUBE),
    "a.npz": (np.savez, CUBE),
    "a.h5": (lambda path, a: hdf5(path, **{"run/1/a": a}), CUBE),
    "big-endian.h5": (lambda path, a: hdf5(path, a=a.astype(">f8")), CUBE),
    "v4.mat": (lambda path, a: scipy.io.savemat(path, {"a": a}, format="4"), TABLE),
    "v5.mat": (lambda path, a: scipy.io.savemat(path, {"a": a}), CUBE),
    "v7.mat": (lambda path, a: scipy.io.savemat(path, {"a": a}, do_compression=True), TABLE),
    "v73.mat": (lambda path, a: matlab_73(path, a=a), CUBE),
    "vector.mat": (lambda path, a: scipy.io.savemat(path, {"a": a}), TABLE[0]),
    "logical.mat": (lambda path, a: scipy.io.savemat(path, {"a": a}), TABLE > 1),
    "dense.mtx": (scipy.io.mmwrite, TABLE),
    "symmetric.mtx": (scipy.io.mmwrite, TABLE @ TABLE.T),
    "doubles.tif": (tifffile.imwrite, CUBE),
    "signed.tif": (tifffile.imwrite, np.array([[-128, 127], [-1, 0]], "i1")),
    "lzw.tif": (lambda path, a: tifffile.imwrite(path, a, compression="lzw", predictor=True), CUBE.astype("f4")),
    "colour16.tif": (
        lambda path, a: tifffile.imwrite(path, a, photometric="rgb"),
        np.arange(18, dtype="u2").reshape(2, 3, 3) * 3000,
    ),
    "imagej.tif": (
        lambda path, a: tifffile.imwrite(path, a, imagej=True),
        np.arange(180, dtype="u1").reshape(2, 3, 5, 6),
    ),
    "mask.tif": (tifffile.imwrite, CUBE > 3),
    "appended.tif": (appended, CUBE),
    "pillow.tif": (pages, np.stack([GREY, GREY + 1, GREY + 2])),
    "pillow lzw.tif": (lambda path, a: pages(path, a, compression="tiff_lzw"), CUBE.astype("f4")),
    "colour pages.tif": (pages, np.arange(36, dtype="u1").reshape(2, 2, 3, 3)),
    **{
        f"grey.{ending}": (lambda path, a: Image.fromarray(a).save(path), GREY)
        for ending in ("png", "bmp", "gif", "pgm", "tif")
    },
    "frames.gif": (
        lambda path, a: Image.fromarray(a[0]).save(path, save_all=True, append_images=[Image.fromarray(a[1])]),
        np.stack([GREY, GREY + 1]),
    ),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_a_file_gives_the_values_that_went_in(desk, name):
    write, values = WRITTEN[name]
    write(desk.folder / name, values)
    assert_gives(desk, name, values)


@pytest.mark.parametrize("write", [hdf5, matlab_73, lambda path, **variables: scipy.io.savemat(path, variables)])
def test_one_of_several_arrays_goes_by_key_or_by_the_buffers_name(desk, write):
    write(desk.folder / "two", first=TABLE, second=CUBE)
    with pytest.raises(InputError, match="name one with `key`; known: first, second"):
        loaded(desk, {"file": "two"})
    assert_gives(desk, "two", CUBE, key="second")
    write(desk.folder / "named", first=CUBE, out=TABLE)
    assert_gives(desk, "named", TABLE)


def test_a_compound_dataset_is_a_struct(desk):
    hdf5(desk.folder / "a.h5", bodies=np.array([(7.5, 3), (1.5, 4)], [("mass", "f8"), ("id", "i2")]))
    got = loaded(desk, {"file": "a.h5", "key": "/bodies"}, "B", "typedef struct { int id; float mass; } B;")
    assert got.tolist() == [(3, 7.5), (4, 1.5)]


@pytest.mark.parametrize(("name", "prefix"), [("a.mtx", ""), ("a.mat", "A/"), ("v73.mat", "A/")])
def test_a_sparse_matrix_gives_the_array_that_is_asked_for(desk, name, prefix):
    path, matrix = desk.folder / name, scipy.sparse.csc_array(TABLE)
    if name == "a.mtx":
        scipy.io.mmwrite(path, matrix)
    elif name == "a.mat":
        scipy.io.savemat(path, {"A": matrix})
    else:
        matlab_73(path, other=TABLE)
        with h5py.File(path, "a") as file:
            del file["other"]
            group = file.create_group("A")
            group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=2)
            group.update(data=matrix.data, ir=matrix.indices.astype("u8"), jc=matrix.indptr.astype("u8"))
    with pytest.raises(InputError, match="a sparse matrix of 2 × 3; say which of its arrays with `key`"):
        loaded(desk, {"file": name})
    assert_gives(desk, name, TABLE, shape=[2, 3])
    parts = {
        "data": [1.5, 3, 5e-3, 6],
        "indices": [0, 2, 1, 2],
        "indptr": [0, 2, 4],
        "row": [0, 0, 1, 1],
        "dense": TABLE,
    }
    for part, values in parts.items():
        assert_gives(desk, name, values, key=prefix + part)


def test_a_symmetric_sparse_matrix_has_both_triangles(desk):
    desk.write("a.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n% a path\n3 3 2\n2 1\n3 2\n")
    assert_gives(desk, "a.mtx", [[0, 1, 0], [1, 0, 1], [0, 1, 0]], key="dense")


def test_a_stack_of_colour_pictures_fills_vectors(desk):
    stack = np.arange(36, dtype="u1").reshape(2, 2, 3, 3)
    pages(desk.folder / "a.tif", stack)
    assert_gives(desk, "a.tif", np.concatenate([stack, np.full((2, 2, 3, 1), 255)], -1), "uchar4")


def test_pages_of_different_sizes_go_by_key(desk):
    appended(desk.folder / "a.tif", [CUBE[0], TABLE])
    with pytest.raises(InputError, match="name one with `key`; known: 0, 1"):
        loaded(desk, {"file": "a.tif"})
    assert_gives(desk, "a.tif", TABLE, key="1")


def test_transpose_gives_a_kernel_its_data_column_by_column(desk):
    scipy.io.savemat(desk.folder / "a.mat", {"a": CUBE})
    assert loaded(desk, {"file": "a.mat", "transpose": True}).ravel().tolist() == CUBE.ravel("F").tolist()
    with pytest.raises(InputError, match="say transpose = true"):
        loaded(desk, {"file": "a.mat", "shape": [6, 5, 2]})
    with pytest.raises(InputError, match=r"transposed, has the shape \[6, 5, 2\], and the buffer needs \[2, 5, 6\]"):
        loaded(desk, {"file": "a.mat", "shape": [2, 5, 6], "transpose": True})
    pixels = np.arange(24, dtype="u1").reshape(2, 3, 4)
    Image.fromarray(pixels).save(desk.folder / "a.png")
    assert loaded(desk, {"file": "a.png", "transpose": True}, "uchar4").tolist() == pixels.swapaxes(0, 1).tolist()


def zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model/data.pkl", "")


def netcdf(path):
    with scipy.io.netcdf_file(path, "w") as file:
        file.createDimension("x", 3)
        file.createVariable("a", "d", ["x"])[:] = TABLE[0]


@pytest.mark.parametrize(
    ("write", "what"),
    [
        (lambda path: path.write_bytes(gzip.compress(TABLE.tobytes())), "a gzip file"),
        (lambda path: path.write_bytes(bz2.compress(TABLE.tobytes())), "a compressed file"),
        (lambda path: path.write_bytes(lzma.compress(TABLE.tobytes())), "a compressed file"),
        (lambda path: path.write_bytes(pickle.dumps(TABLE)), "a Python pickle"),
        (zipped, "a zip file"),
        (netcdf, "a classic NetCDF file"),
        (lambda path: scipy.io.wavfile.write(path, 8000, TABLE[0]), "a sound"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\nsize 12\n"), "a Git LFS pointer"),
    ],
)
def test_a_container_that_is_not_read_is_never_taken_for_raw_bytes(desk, write, what):
    path = desk.folder / "a.bin"
    write(path)
    with pytest.raises(InputError, match=f"a.bin: this is {what}.* `offset = 0`"):
        loaded(desk, {"file": "a.bin", "dtype": "uchar"}, "uchar")
    assert bytes(loaded(desk, {"file": "a.bin", "dtype": "uchar", "offset": 0}, "uchar")) == path.read_bytes()


@pytest.mark.parametrize(
    "name", ["a.npz", "a.h5", "v5.mat", "v7.mat", "v73.mat", "dense.mtx", "doubles.tif", "appended.tif", "pillow.tif"]
)
def test_a_file_that_is_cut_short_is_refused(desk, name):
    write, values = WRITTEN[name]
    path = desk.folder / name
    write(path, values)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=f"{name}: "):
        loaded(desk, {"file": name})


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"ome": True}, {"compression": "zlib"}, None])
def test_a_stack_that_is_cut_short_never_gives_fewer_pages(desk, options):
    stack, path = np.random.default_rng(0).integers(0, 60_000, (20, 16, 16), "u2"), desk.folder / "a.tif"
    if options is None:
        pages(path, stack)
    else:
        tifffile.imwrite(path, stack, **options)
    whole = path.read_bytes()
    for share in (0.1, 0.3, 0.5, 0.7):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match=r"a\.tif: "):
            loaded(desk, {"file": "a.tif"})


def test_a_matrix_market_file_is_checked_where_scipy_does_not(desk):
    coordinate, dense = "%%MatrixMarket matrix coordinate {} general\n", "%%MatrixMarket matrix array real symmetric\n"
    desk.write("a.mtx", coordinate.format("real") + "2 2 2\n1 1 1.5\n2 2 2.5 ")
    assert loaded(desk, {"file": "a.mtx", "key": "data"}).tolist() == [1.5, 2.5]
    for text, message in [
        (coordinate.format("real") + "1 1 1\n1 1 0.15-119\n", "not a row of real numbers"),
        (coordinate.format("integer") + "1 1 1\n1 1 1.5\n", "not a row of integer numbers"),
        (dense + "2 2\n1.5\n2.5\n", "it has 2 entries, and its header says 3"),
    ]:
        desk.write("a.mtx", text)
        with pytest.raises(InputError, match=message):
            loaded(desk, {"file": "a.mtx", "key": "data"})


def test_an_hdf5_file_cannot_bring_in_other_files(desk):
    hdf5(desk.folder / "other.h5", a=TABLE)
    desk.write("other.bin", TABLE.tobytes())
    with h5py.File(desk.folder / "a.h5", "w") as file:
        file["linked"] = h5py.ExternalLink(desk.folder / "other.h5", "a")
        file.create_dataset("external", TABLE.shape, "f8", external=[(desk.folder / "other.bin", 0, TABLE.nbytes)])
        layout = h5py.VirtualLayout(TABLE.shape, "f8")
        layout[:] = h5py.VirtualSource(desk.folder / "other.h5", "a", TABLE.shape)
        file.create_virtual_dataset("virtual", layout)
    for key, message in (("linked", "no dataset"), ("external", "in other files"), ("virtual", "in other files")):
        with pytest.raises(InputError, match=message):
            loaded(desk, {"file": "a.h5", "key": key})


def test_what_would_be_misread_or_fill_the_memory_is_refused(desk):
    with h5py.File(desk.folder / "a.h5", "w") as file:
        file.create_dataset("huge", (2**20, 2**20), "f8", chunks=(64, 64))
        file.create_dataset("packed", data=GREY).attrs["scale_factor"] = 0.1
    scipy.io.savemat(desk.folder / "a.mat", {"text": "words", "complex": TABLE * 1j, "fields": {"a": 1}})
    matlab_73(desk.folder / "v73.mat", text="words", complex=TABLE * 1j)
    banner = "%%MatrixMarket matrix coordinate real general\n"
    desk.write("huge.mtx", banner + "1000000 1000000 1\n1 1 1.5\n")
    desk.write("fortran.mtx", banner + "1 1 1\n1 1 1.5D+03\n")
    for file, key, message in [
        ("a.h5", "huge", "more than the limit of 16 GiB"),
        ("a.h5", "packed", "packed with scale_factor"),
        ("a.mat", "text", "'text' is a char array"),
        ("a.mat", "fields", "'fields' is a struct array"),
        ("a.mat", "complex", "expected real numbers"),
        ("v73.mat", "text", "'text' is a char array"),
        ("v73.mat", "complex", "'complex' is complex"),
        ("huge.mtx", "dense", "more than the limit of 16 GiB"),
        ("fortran.mtx", "data", "fortran.mtx:3: '1 1 1.5D.03' is not a row of real numbers"),
    ]:
        with pytest.raises(InputError, match=message):
            loaded(desk, {"file": file, "key": key})


def test_several_outputs_take_their_reference_from_one_matlab_file(desk):
    scipy.io.savemat(desk.folder / "right.mat", {"out": TABLE, "more": TABLE[0]})
    buffers = {"out": {"shape": [2, 3]}, "more": {"shape": 3, "output": True}}
    source = "__kernel void k(__global float *out, __global float *more) {}"
    expected = desk.campaign(source, buffers, quality={"reference": "right.mat"}).problem.plan.expected
    assert expected["out"].data()[()].tolist() == TABLE.ravel().tolist()
    assert expected["more"].data()[()].tolist() == TABLE[0].tolist()


def test_a_campaign_with_no_such_file_loads_none_of_their_libraries(desk):
    desk.write("a.npy", saved(np.save, TABLE))
    desk.campaign_file("__kernel void k(__global float *out) {}", {"out": {"file": "a.npy"}})
    script = """
import sys, pathlib
from halfweave.core.folder import Folder
from halfweave.problem.problem import Problem
Problem.read(Folder(pathlib.Path()), "campaign.json", (), None)
print(sorted({"h5py", "PIL", "python_calamine", "scipy", "tifffile", "numpy"} & sys.modules.keys()))"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=desk.folder, text=True) == "['numpy']\n"
