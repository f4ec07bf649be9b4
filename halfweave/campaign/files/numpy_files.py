"""NumPy's .npy and .npz files."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError

from .request import DataRequest

SAVED_BY_HALFWEAVE = b"Saved by Halfweave"  # the zip file's comment


def read_numpy(path: Path, request: DataRequest) -> Array:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            name = request.choose(loaded.files, "array")
            request.check_unpacked_size(sum(entry.file_size for entry in loaded.zip.infolist()))
            return np.asarray(loaded[name])
    except (ValueError, EOFError, OSError, zipfile.BadZipFile, zlib.error) as error:
        # NumPy takes whatever lacks its signature for a pickle, and advises to allow those.
        cause = "it is of another kind, or holds Python objects" if "pickle" in str(error) else str(error)
        raise InputError(f"not a readable NumPy file: {cause}", request.file) from None


def save_arrays(path: str | Path, arrays: Mapping[str, Array]) -> None:
    """Write a .npz file. np.savez cannot take every name, since one of its own parameters is `file`."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = SAVED_BY_HALFWEAVE
        for name, values in arrays.items():
            # With no date, equal arrays give equal files, whose measurements can be reused.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)
