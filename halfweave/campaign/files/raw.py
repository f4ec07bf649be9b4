"""Raw binary: numbers, vectors or struct records, as C, NumPy's `tofile` and Fortran write them."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.formats import BFLOAT16, NUMBERS, dtype_of
from halfweave.core.layouts import Layout, as_array

from .fortran import Records, fortran_records
from .request import Request

_VECTOR = re.compile(rf"({'|'.join(NUMBERS)})(2|3|4|8|16)")
_FIELD = re.compile(r"\s*(\S+)\s+(\w+)\s*(?:\[(\d{1,9})\])?\s*;?\s*")
_SHORT_RECORD = 256  # bytes. Raw integers, such as 4, 4, 4, can look like records that are no longer than this.


def read_raw(path: Path, request: Request) -> Array:
    keys, layout = request.keys, request.layout
    if keys.dtype is None:
        example = f'"{layout.name}"'
        cause = (
            f"this is neither text nor a file that says what it holds, and raw binary needs `dtype`, as in {example}"
        )
        raise InputError(cause, request.file)
    is_record = isinstance(keys.dtype, str) and layout.is_struct and _names_struct(keys.dtype, layout)
    dtype = np.dtype(f"V{layout.size}") if is_record else _dtype(keys.dtype, request)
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
    if isinstance(keys.dtype, str) and keys.dtype.endswith("3") and values.ndim == 2:
        values = values[:, :3]
    return values.astype(np.float32) if values.dtype.name == BFLOAT16 else values


def _names_struct(name: str, layout: Layout) -> bool:
    return name.removeprefix("struct").strip() in ("", layout.name.removeprefix("struct ")) or name == layout.name


def _dtype(written: str | tuple[str, ...], request: Request) -> np.dtype[Any]:
    if isinstance(written, str):
        return _number_or_vector(written, request)
    fields = []
    for field in written:
        if not (match := _FIELD.fullmatch(field)):
            raise InputError(f"'{field}' is no field; write a type and a name, as in \"float at[3]\"", request.file)
        type_, name, length = match.groups()
        if _VECTOR.fullmatch(type_) and type_.endswith("3"):
            cause = f"write '{field}' as \"{type_[:-1]} {name}[3]\", and any padding as a field of its own"
            raise InputError(cause, request.file)
        fields.append((name, _number_or_vector(type_, request), (int(length),) if length else ()))
    try:
        return np.dtype(fields)
    except ValueError as error:
        raise InputError(f"`dtype` is wrong: {error}", request.file) from None


def _number_or_vector(name: str, request: Request) -> np.dtype[Any]:
    # OpenCL's names come first: NumPy's own "float" and "int" have 8 bytes. But float16, int8 and their like are
    # NumPy's numbers.
    if name in NUMBERS:
        return dtype_of(name)
    try:
        if (dtype := np.dtype(name)).kind in "iuf":
            return dtype
    except (TypeError, ValueError, SyntaxError):
        if vector := _VECTOR.fullmatch(name):
            return np.dtype((dtype_of(vector[1]), 4 if vector[2] == "3" else int(vector[2])))
    cause = f"unknown dtype '{name}'; use OpenCL's name or NumPy's, such as float, float4, int32 or >f8"
    struct = f", or the struct's own name, {request.layout.name}" if request.layout.is_struct else ""
    raise InputError(cause + struct, request.file)


def _records_to_read(content: Array, dtype: np.dtype[Any], request: Request) -> Records | None:
    """None for a file that is not Fortran's sequential kind."""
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


def _payload(records: Records, dtype: np.dtype[Any], request: Request) -> Array:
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


def _check_order_is_stated(request: Request) -> None:
    if request.keys.transpose is None and sum(length > 1 for length in request.shape or ()) > 1:
        raise InputError(
            "Fortran writes an array column by column; say transpose = true if the kernel takes it row by row,"
            " or transpose = false if the kernel takes it as it is",
            request.file,
        )


def _check_no_size_comes_first(record: Array, dtype: np.dtype[Any], request: Request) -> None:
    """After `write(10) n, x`, the integer n would pass for a subnormal number."""
    if request.keys.offset is not None or dtype.kind != "f" or record.size < dtype.itemsize:
        return
    if 0 < np.frombuffer(record, dtype, count=1)[0] < np.finfo(dtype).smallest_normal:
        number = request.keys.record or 1
        cause = f"the record seems to start with an integer, such as its size; say record = {number}"
        raise InputError(f"{cause}, and with `offset` how many of its bytes to skip", request.file)


def _fills_buffer(size: int, dtype: np.dtype[Any], request: Request) -> bool:
    if request.shape is None:
        return False
    is_number = dtype.kind != "V" or dtype.name == BFLOAT16
    return size == dtype.itemsize * (request.numbers or 0 if is_number else math.prod(request.shape))


def _big_endian(dtype: np.dtype[Any], request: Request) -> np.dtype[Any]:
    if dtype.base.kind == "V" and not dtype.names:
        raise InputError("this Fortran file is big-endian, so `dtype` has to list the fields' types", request.file)
    return dtype.newbyteorder(">")


def _counted(content: Array, dtype: np.dtype[Any], request: Request) -> Array:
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


def _check_not_padded(values: Array, request: Request) -> None:
    if request.shape is None and not request.channels and values.size % 12 == 0:
        name = request.layout.name
        cause = f'a {name} takes the room of four numbers; say dtype = "{name}" if the file has that padding'
        raise InputError(f"{cause}, or give `shape` if it has none", request.file)
