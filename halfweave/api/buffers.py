"""Save a caller's arrays as data files, and give the campaign's tables for them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from halfweave.core.arrays import Array, is_extension
from halfweave.core.errors import InputError
from halfweave.core.layouts import Layout, Parameter

from .arrays import as_uploaded


class BufferTables:
    """A caller gives each buffer as an array, or as the table that a campaign file would have."""

    def __init__(self, folder: Path, parameters: Mapping[str, Parameter]) -> None:
        """`parameters` give the buffers their types."""
        self._folder = folder
        self._parameters = parameters
        self._shapes: dict[str, tuple[int, ...]] = {}  # of the buffers that were given as arrays

    def layout_of(self, buffer: str) -> Layout | None:
        return self._parameters[buffer].layout if buffer in self._parameters else None

    def of_search(self, buffers: Mapping[str, Any], outputs: Sequence[str]) -> dict[str, Any]:
        """The tables under [buffers]."""
        return {
            name: {"output": name in outputs, **self._table(name, value, f"{name}.npy", place=name)}
            for name, value in buffers.items()
        }

    def of_other_inputs(self, buffers: Mapping[str, Any], number: int) -> dict[str, Any]:
        """The tables under a [[validate]]."""
        return {
            name: self._table(name, value, f"{name}-{number}.npy", place=f"other_inputs: {name}")
            for name, value in buffers.items()
        }

    def _table(self, name: str, value: Any, file: str, place: str) -> dict[str, Any]:
        if not str(name).isidentifier():
            raise InputError(f"{name!r} cannot be a buffer's name", "args")
        table = dict(value) if isinstance(value, Mapping) else {"file": value}
        if isinstance(table.get("values"), np.ndarray):
            table["values"] = as_uploaded(table["values"], self.layout_of(name), place)
        if "file" in table:
            array = np.asarray(table["file"])
            if not _is_array_of_numbers(array):
                raise InputError(f"a buffer takes an array of numbers, and this is a {type(value).__name__}", name)
            self._save(name, as_uploaded(array, self.layout_of(name), place), file)
            table["file"] = file
        return table

    def _save(self, name: str, array: Array, file: str) -> None:
        # The launch would not follow another shape, and what it leaves untouched would dilute the error.
        shape = self._shapes.setdefault(name, array.shape)
        if array.shape != shape:
            raise InputError(f"'{name}' has the shape {array.shape}, and needs {shape}", "other_inputs")
        np.save(self._folder / file, array.astype(np.float32) if is_extension(array.dtype) else array)


def _is_array_of_numbers(array: Array) -> bool:
    is_single_number = array.ndim == 0 and not array.dtype.names
    return not (is_single_number or array.dtype.hasobject or array.dtype.kind in "SU")
