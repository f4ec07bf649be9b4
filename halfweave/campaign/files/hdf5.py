"""HDF5 files, which NetCDF-4 and MATLAB's version 7.3 are too."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError

from .request import DataRequest


def read_hdf5(path: Path, request: DataRequest) -> Array:
    with opened_hdf5(path, request) as file:
        datasets = datasets_of(file)
        if request.keys.key:
            request = request.with_keys(key=request.keys.key.lstrip("/"))
        name = request.choose(datasets, "dataset")
        attributes = datasets[name].attrs
        if np.any(attributes.get("scale_factor", 1) != 1) or np.any(attributes.get("add_offset", 0) != 0):
            cause = f"'{name}' is packed with scale_factor and add_offset; save the unpacked values, as `ncpdq -U` does"
            raise InputError(cause, request.file)
        return values_of(datasets[name], request)


@contextmanager
def opened_hdf5(path: Path, request: DataRequest) -> Iterator[Any]:
    import h5py

    with request.decoding("HDF5 file", path), h5py.File(path, "r", locking=False) as file:
        yield file


def datasets_of(file: Any) -> dict[str, Any]:
    """The file's datasets, by their paths. Links to other files are not followed."""
    import h5py

    names: list[str] = []
    file.visit_links(names.append)
    linked = (name for name in names if isinstance(file.get(name, getlink=True), h5py.HardLink))
    return {name: file[name] for name in linked if isinstance(file[name], h5py.Dataset)}


def values_of(dataset: Any, request: DataRequest) -> Array:
    name = dataset.name.lstrip("/")
    # Other files would be missing from an archive, and HDF5 reads a virtual dataset's missing parts as zeros.
    if dataset.external or dataset.is_virtual:
        raise InputError(f"'{name}' keeps its values in other files; copy them into this one", request.file)
    if dataset.shape is None:
        raise InputError(f"'{name}' holds no numbers", request.file)
    request.check_unpacked_size(dataset.nbytes)
    return np.asarray(dataset[()])
