"""Read a buffer's data file. Each library is loaded only when a file of its kind is read."""

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.folder import Folder

from .hdf5 import read_hdf5
from .kinds import DATA_ENDINGS, Kind, kind_of
from .matlab import read_matlab
from .numpy_files import SAVED_BY_HALFWEAVE, read_numpy, save_arrays
from .pictures import read_picture, read_tiff
from .raw import read_raw
from .request import MAX_BUFFER_BYTES, Request
from .sparse import read_matrix_market
from .spreadsheets import read_spreadsheet
from .text import read_text

__all__ = ["DATA_ENDINGS", "MAX_BUFFER_BYTES", "SAVED_BY_HALFWEAVE", "Request", "read_array", "save_arrays"]

_TABLE_KEYS = {"skip", "header", "index", "columns", "missing"}
_READERS = {
    Kind.NUMPY: (read_numpy, {"key"}),
    Kind.HDF5: (read_hdf5, {"key"}),
    Kind.MATLAB: (read_matlab, {"key"}),
    Kind.MATRIX_MARKET: (read_matrix_market, {"key"}),
    Kind.SPREADSHEET: (read_spreadsheet, {"key", *_TABLE_KEYS}),
    Kind.TEXT: (read_text, {"decimal", "delimiter", *_TABLE_KEYS}),
    Kind.TIFF: (read_tiff, {"key"}),
    Kind.PICTURE: (read_picture, set()),
    Kind.RAW: (read_raw, {"offset", "count", "record"}),
}
# A file that says what its numbers are needs no `dtype`, and a campaign may give `key` and `decimal` to any file.
_FOR_ANY_KIND = {"dtype", "transpose", "key", "decimal"}


def read_array(folder: Folder, request: Request) -> Array:
    path = folder.file(request.file, MAX_BUFFER_BYTES)
    kind = kind_of(path, request)
    read, keys = _READERS[kind]
    if idle := sorted(request.keys.given - keys - _FOR_ANY_KIND):
        raise InputError(f"this is {kind.value}, which `{idle[0]}` does not apply to", request.file)
    return read(path, request)
