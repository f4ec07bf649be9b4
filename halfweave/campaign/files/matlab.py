"""MATLAB's .mat files. A variable has the indices that MATLAB shows, whichever version saved it."""

import math
from pathlib import Path
from typing import Any

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError

from .hdf5 import opened_hdf5, values_of
from .request import DataRequest
from .sparse import SPARSE_PARTS, part_of_sparse

_NUMERIC_CLASSES = {
    "double": "f8",
    "single": "f4",
    "logical": "u1",
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}


def read_matlab(path: Path, request: DataRequest) -> Array:
    # No variable has a slash in its name, so "A/data" is a part of the sparse matrix A.
    variable, _, part = (request.keys.key or "").rpartition("/")
    if variable and part in SPARSE_PARTS:
        request = request.with_keys(key=variable)
    else:
        part = ""
    with path.open("rb") as file:
        is_hdf5 = file.read(10) == b"MATLAB 7.3"
    matrix = _from_hdf5(path, request) if is_hdf5 else _from_older_version(path, request)
    if part or hasattr(matrix, "tocsr"):
        return part_of_sparse(matrix, part, request)
    # MATLAB has no arrays with one axis.
    is_vector = matrix.ndim == 2 and 1 in matrix.shape and request.layout.leaves[0].lanes == 1
    array: Array = matrix.reshape(-1) if is_vector else matrix
    return array


def _from_older_version(path: Path, request: DataRequest) -> Any:
    import scipy.io

    with request.decoding("MATLAB file", path):
        variables = {name: (shape, class_) for name, shape, class_ in scipy.io.whosmat(path, appendmat=False)}
        name = request.choose(variables, "variable")
        shape, class_ = variables[name]
        if class_ != "sparse":
            _check_class(name, class_, request)
            request.check_unpacked_size(8 * math.prod(shape))
        matrix = scipy.io.loadmat(path, appendmat=False, variable_names=[name], spmatrix=False)[name]
    # MATLAB stores doubles that are whole numbers as small integers.
    return matrix.astype(_NUMERIC_CLASSES[class_]) if class_ != "sparse" and matrix.dtype.kind in "iu" else matrix


def _from_hdf5(path: Path, request: DataRequest) -> Any:
    with opened_hdf5(path, request) as file:
        name = request.choose([name for name in file if not name.startswith("#")], "variable")
        if hasattr(file.get(name, getlink=True), "path"):
            raise InputError(f"'{name}' is a link; copy its values into this file", request.file)
        variable = file[name]
        _check_class(name, bytes(variable.attrs["MATLAB_class"]).decode(), request)
        if "MATLAB_empty" in variable.attrs:
            raise InputError(f"'{name}' holds no numbers", request.file)
        if "MATLAB_sparse" in variable.attrs:
            import scipy.sparse

            values, rows, starts = (values_of(variable[part], request) for part in ("data", "ir", "jc"))
            shape = (int(variable.attrs["MATLAB_sparse"]), len(starts) - 1)
            matrix = scipy.sparse.csc_array((values, rows, starts), shape)
            matrix.check_format()
            return matrix
        values = values_of(variable, request)
        if values.dtype.names:
            raise InputError(f"'{name}' is complex; save its real and imaginary parts apart", request.file)
        return values.T  # HDF5 lists a column-major array's axes in reverse


def _check_class(name: str, class_: str, request: DataRequest) -> None:
    if class_ not in _NUMERIC_CLASSES:
        raise InputError(f"'{name}' is a {class_} array; save the numbers as a variable of their own", request.file)
