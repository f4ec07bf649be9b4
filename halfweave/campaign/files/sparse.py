"""Matrix Market files, and the arrays that a kernel takes a sparse matrix as."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...formats import Array
from .request import Request

# SciPy's names. The entries are sorted by row and then by column, and count from 0.
SPARSE_PARTS = ("data", "indices", "indptr", "row", "col", "dense")


def read_matrix_market(path: Path, request: Request) -> Array:
    import scipy.io

    if request.keys.key not in (None, *SPARSE_PARTS):
        raise InputError(f"`key` has to be one of {', '.join(SPARSE_PARTS)}", request.file)
    try:
        rows, _, entries, *_ = scipy.io.mminfo(path)
        request.check_unpacked_size(8 * max(rows, entries))
        _check_entries(path, request)
        matrix = scipy.io.mmread(path, spmatrix=False)
    except (OSError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"not a readable Matrix Market file: {error}", request.file) from None
    if isinstance(matrix, np.ndarray) and not request.keys.key:
        return matrix.reshape(-1) if 1 in matrix.shape and request.layout.leaves[0].lanes == 1 else matrix
    return part_of_sparse(matrix, request.keys.key or "", request)


def _check_entries(path: Path, request: Request) -> None:
    """SciPy stops reading a number at the first letter that it does not know, so 1.5D+03 and 1,5 would be 1.5 and 1."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.startswith(b"%") and line.translate(None, b"0123456789+-.eE \t\r\nINFATYinfaty"):
                shown = line.strip()[:40].decode(errors="replace")
                cause = f"'{shown}' is not a row of numbers as Matrix Market has them, such as 1 2 1.5e-3"
                raise InputError(cause, f"{request.file}:{number}")


def part_of_sparse(matrix: Any, part: str, request: Request) -> Array:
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
