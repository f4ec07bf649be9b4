"""Matrix Market files, and the arrays that a kernel takes a sparse matrix as."""

import io
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError

from .request import DataRequest

# SciPy's names. The entries are sorted by row and then by column, and count from 0.
SPARSE_PARTS = ("data", "indices", "indptr", "row", "col", "dense")


def read_matrix_market(path: Path, request: DataRequest) -> Array:
    import scipy.io

    if request.keys.key not in (None, *SPARSE_PARTS):
        raise InputError(f"`key` has to be one of {', '.join(SPARSE_PARTS)}", request.file)
    with request.decoding("Matrix Market file", path):
        matrix = scipy.io.mmread(_checked_text(path, request), spmatrix=False)
    if isinstance(matrix, np.ndarray) and not request.keys.key:
        return matrix.reshape(-1) if 1 in matrix.shape and request.layout.leaves[0].lanes == 1 else matrix
    return part_of_sparse(matrix, request.keys.key or "", request)


def _checked_text(path: Path, request: DataRequest) -> io.BytesIO:
    """SciPy reads a number up to the first character that it does not expect, and missing entries as zeros."""
    import scipy.io

    rows, _, entries, format_, field, symmetry = scipy.io.mminfo(path)
    request.check_unpacked_size(8 * max(rows, entries))
    if format_ == "array" and symmetry != "general":
        entries = rows * (rows - 1 if symmetry == "skew-symmetric" else rows + 1) // 2
    number = rb"[-+]?\d+" if "integer" in field else rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)"
    row = re.compile(rb"\s*%b(\s+%b)*\s*" % (number, number), re.IGNORECASE)
    found = 0
    with path.open("rb") as file:
        for line_number, line in enumerate(file, 1):
            if not line.startswith(b"%") and line.strip():
                found += 1
                if not row.fullmatch(line):
                    cause = f"'{line.strip()[:40].decode(errors='replace')}' is not a row of {field} numbers"
                    raise InputError(cause, request.place(line_number))
    found -= 1  # the first row gives the size
    if found != entries:
        raise InputError(f"it has {found} entries, and its header says {entries}", request.file)
    return io.BytesIO(path.read_bytes() + b"\n")  # SciPy can crash on a last line with no end


def part_of_sparse(matrix: Any, part: str, request: DataRequest) -> Array:
    import scipy.sparse

    entries = scipy.sparse.csr_array(matrix)
    entries.sum_duplicates()
    if part in ("", "dense"):
        size = math.prod(entries.shape)
        # A buffer that is meant for the entries alone would take the whole matrix without complaint.
        if not part and request.numbers != size:
            variable = f"{request.keys.key}/" if request.keys.key else ""
            parts = ", ".join(f'"{variable}{name}"' for name in SPARSE_PARTS)
            rows, columns = entries.shape
            cause = f"this is a sparse matrix of {rows} × {columns}; say which of its arrays with `key`: {parts}"
            raise InputError(cause, request.file)
        request.check_unpacked_size(size * entries.dtype.itemsize)
        return np.asarray(entries.toarray())
    return np.asarray(getattr(entries.tocoo() if part in ("row", "col") else entries, part))
