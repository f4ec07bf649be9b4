"""Raw binary: numbers, vectors or struct records, as C, NumPy's `tofile` and Fortran write them."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from halfweave.core.arrays import Array, is_extension
from halfweave.core.errors import InputError
from halfweave.core.layouts import as_array

from .dtypes import names_struct, names_vector_of_three, parse_dtype
from .fortran import Records, fortran_records
from .request import DataRequest

_SHORT_RECORD = 256  # bytes. Raw integers, such as 4, 4, 4, can look like records that are no longer than this.


def read_raw(path: Path, request: DataRequest) -> Array:
    keys, layout = request.keys, request.layout
    if keys.dtype is None:
        cause = "this is neither text nor a file that says what it holds, and raw binary needs `dtype`"
        raise InputError(f'{cause}, as in "{layout.name}"', request.file)
    is_record = isinstance(keys.dtype, str) and layout.is_struct and names_struct(keys.dtype, layout)
    dtype = np.dtype(f"V{layout.size}") if is_record else parse_dtype(keys.dtype, request)
    if layout.is_struct and not (is_record or dtype.names):
        cause = f'for a struct, `dtype` is "{layout.name}" if the file has its layout, or else a list of the fields'
        raise InputError(f'{cause}, as in ["int id", "double x"]', request.file)

    content: Array = np.memmap(path, np.uint8, "r")
    if records := _records_to_read(content, dtype, request):
        content = _payload(records, dtype, request)
        _check_order_is_stated(request)
        if records.byte_order == ">" and not re.search("[<>]", str(keys.dtype)):
            dtype = _big_endian(dtype, request)
        _check_no_size_comes_first(content, dtype, request)
    if keys.offset:
        if keys.offset >= content.size:
            what = "record" if records else "file"
            raise InputError(f"`offset` is {keys.offset}, and the {what} has only {content.size} bytes", request.file)
        content = content[keys.offset :]
    content = _counted(content, dtype, request)

    if is_record:
        return as_array(layout.unpack(np.ascontiguousarray(content)), (content.size // layout.size,))
    values = np.frombuffer(content, dtype)
    if values.ndim == 1 and layout.leaves[0].lanes == 3 and not layout.is_struct:
        _check_not_padded(values, request)
    if isinstance(keys.dtype, str) and names_vector_of_three(keys.dtype) and values.ndim == 2:
        values = values[:, :3]  # without the padding
    return values.astype(np.float32) if is_extension(values.dtype) else values


def _records_to_read(content: Array, dtype: np.dtype[Any], request: DataRequest) -> Records | None:
    """The file's records, or None for a file that is not Fortran's sequential kind."""
    if request.keys.offset is not None and request.keys.record is None:
        return None
    records = fortran_records(content)
    if request.keys.record is not None:
        if not records:
            raise InputError(
                "`record` is for Fortran's unformatted files, and this has no record markers", request.file
            )
        return records
    if not records:
        return None
    # A marker is a subnormal number to a float, so only integers can look like one by chance.
    if dtype.base.kind in "iu" and records.longest <= _SHORT_RECORD:
        if request.numbers is None:
            cause = (
                "this may be raw integers, or Fortran records between markers; give `shape`, or `offset = 0` for raw"
            )
            raise InputError(cause, request.file)
        if content.size == request.numbers * dtype.base.itemsize:
            return None
    return records


def _payload(records: Records, dtype: np.dtype[Any], request: DataRequest) -> Array:
    number, count = request.keys.record, len(records.lengths)
    if number is not None:
        if number > count:
            raise InputError(f"`record` is {number}, and the file has {count}", request.file)
        return records.payload(number - 1)
    # Equal records may be the rows of one array, or several arrays. The buffer's shape tells which.
    if count == 1 or (records.are_equal and _fills_buffer(int(records.lengths.sum()), dtype, request)):
        return records.payload()
    sizes = ", ".join(map(str, records.lengths[:5])) + (", …" if count > 5 else "")
    advice = ", or give `shape` if they make up one array" if records.are_equal else ""
    cause = f"this Fortran file has {count} records, of {sizes} bytes; pick one with `record`, counting from 1{advice}"
    raise InputError(cause, request.file)


def _check_order_is_stated(request: DataRequest) -> None:
    long_axes = [length for length in request.shape or () if length > 1]
    if request.keys.transpose is None and len(long_axes) > 1:
        raise InputError(
            "Fortran writes an array column by column; say transpose = true if the kernel takes it row by row,"
            " or transpose = false if the kernel takes it as it is",
            request.file,
        )


def _check_no_size_comes_first(record: Array, dtype: np.dtype[Any], request: DataRequest) -> None:
    """After `write(10) n, x`, the integer n would pass for a subnormal number."""
    is_fortran_real = dtype.kind == "f" and not is_extension(dtype)
    if request.keys.offset is not None or not is_fortran_real or record.size < dtype.itemsize:
        return
    if 0 < np.frombuffer(record, dtype, count=1)[0] < np.finfo(dtype).smallest_normal:
        number = request.keys.record or 1
        cause = f"the record seems to start with an integer, such as its size; say record = {number}"
        raise InputError(f"{cause}, and with `offset` how many of its bytes to skip", request.file)


def _fills_buffer(size: int, dtype: np.dtype[Any], request: DataRequest) -> bool:
    if request.shape is None:
        return False
    is_number = dtype.kind != "V" or is_extension(dtype)
    count = request.numbers if is_number else math.prod(request.shape)
    return size == dtype.itemsize * (count or 0)


def _big_endian(dtype: np.dtype[Any], request: DataRequest) -> np.dtype[Any]:
    if dtype.base.kind == "V" and not dtype.names:
        raise InputError("this Fortran file is big-endian, so `dtype` has to list the fields' types", request.file)
    return dtype.newbyteorder(">")


def _counted(content: Array, dtype: np.dtype[Any], request: DataRequest) -> Array:
    """The bytes of `count` values, or else all, which have to be whole values."""
    keys = request.keys
    what = f"{keys.dtype} values" if isinstance(keys.dtype, str) else f"records of {dtype.itemsize} bytes"
    after = f" after the offset of {keys.offset}" if keys.offset else ""
    if keys.count is not None:
        if keys.count * dtype.itemsize > content.size:
            raise InputError(f"its {content.size} bytes{after} are too few for {keys.count} {what}", request.file)
        return content[: keys.count * dtype.itemsize]
    if not dtype.itemsize or content.size % dtype.itemsize:
        cause = f"its {content.size} bytes{after} are not a whole number of {what}"
        raise InputError(f"{cause}; `offset` skips a header, and `count` leaves out what follows", request.file)
    return content


def _check_not_padded(values: Array, request: DataRequest) -> None:
    """A multiple of 12 numbers makes whole vectors of three, both with padding and without."""
    if request.shape is None and not request.channels and values.size % 12 == 0:
        name = request.layout.name
        cause = f'a {name} takes the room of four numbers; say dtype = "{name}" if the file has that padding'
        raise InputError(f"{cause}, or give `shape` if it has none", request.file)
