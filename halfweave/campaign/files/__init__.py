"""Read a buffer's data file. Each library is loaded only when a file of its kind is read."""

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.folder import Folder

from .hdf5 import read_hdf5
from .kinds import DATA_ENDINGS, FileKind, kind_of
from .matlab import read_matlab
from .numpy_files import SAVED_BY_HALFWEAVE, read_numpy, save_arrays
from .pictures import read_picture, read_tiff
from .raw import read_raw
from .request import MAX_BUFFER_BYTES, DataRequest
from .sparse import read_matrix_market
from .spreadsheets import read_spreadsheet
from .text import read_text

__all__ = ["DATA_ENDINGS", "MAX_BUFFER_BYTES", "SAVED_BY_HALFWEAVE", "DataRequest", "read_array", "save_arrays"]

_TABLE_KEYS = {"skip", "header", "index", "columns", "missing"}
# Each kind's reader, and the keys that apply to it.
_READERS = {
    FileKind.NUMPY: (read_numpy, {"key"}),
    FileKind.HDF5: (read_hdf5, {"key"}),
    FileKind.MATLAB: (read_matlab, {"key"}),
    FileKind.MATRIX_MARKET: (read_matrix_market, {"key"}),
    FileKind.SPREADSHEET: (read_spreadsheet, {"key", *_TABLE_KEYS}),
    FileKind.TEXT: (read_text, {"decimal", "delimiter", *_TABLE_KEYS}),
    FileKind.TIFF: (read_tiff, {"key"}),
    FileKind.PICTURE: (read_picture, set()),
    FileKind.RAW: (read_raw, {"offset", "count", "record"}),
}
# A file that says what its numbers are needs no `dtype`, and a campaign may give `key` and `decimal` to any file.
_FOR_ANY_KIND = {"dtype", "transpose", "key", "decimal"}


def read_array(folder: Folder, request: DataRequest) -> Array:
    path = folder.file(request.file, MAX_BUFFER_BYTES)
    kind = kind_of(path, request)
    read, keys = _READERS[kind]
    if idle := sorted(request.keys.given - keys - _FOR_ANY_KIND):
        raise InputError(f"this is {kind.value}, which `{idle[0]}` does not apply to", request.file)
    return read(path, request)
