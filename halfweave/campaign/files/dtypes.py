"""A campaign's `dtype`, which says what the bytes of a raw file are: numbers, vectors or records."""

import re
from typing import Any

import numpy as np

from halfweave.core.errors import InputError
from halfweave.core.formats import NUMBERS, dtype_of
from halfweave.core.layouts import Layout

from .request import DataRequest

_VECTOR = re.compile(rf"({'|'.join(NUMBERS)})(2|3|4|8|16)")
_FIELD = re.compile(r"\s*(\S+)\s+(\w+)\s*(?:\[(\d{1,9})\])?\s*;?\s*")


def names_struct(name: str, layout: Layout) -> bool:
    """Whether it stands for the buffer's own struct: by its name, with or without `struct`, or by that word alone."""
    return name.removeprefix("struct").strip() in ("", layout.name.removeprefix("struct ")) or name == layout.name


def names_vector_of_three(name: str) -> bool:
    vector = _VECTOR.fullmatch(name)
    return vector is not None and vector[2] == "3"


def parse_dtype(written: str | tuple[str, ...], request: DataRequest) -> np.dtype[Any]:
    if isinstance(written, str):
        return _number_or_vector(written, request)
    fields = []
    for field in written:
        if not (match := _FIELD.fullmatch(field)):
            raise InputError(f"'{field}' is no field; write a type and a name, as in \"float at[3]\"", request.file)
        type_, name, length = match.groups()
        if names_vector_of_three(type_):
            cause = f"write '{field}' as \"{type_[:-1]} {name}[3]\", and any padding as a field of its own"
            raise InputError(cause, request.file)
        fields.append((name, _number_or_vector(type_, request), (int(length),) if length else ()))
    try:
        return np.dtype(fields)
    except ValueError as error:
        raise InputError(f"`dtype` is wrong: {error}", request.file) from None


def _number_or_vector(name: str, request: DataRequest) -> np.dtype[Any]:
    # The kernel's names come first: NumPy's own "float" and "int" have 8 bytes. But float16, int8 and their like are
    # NumPy's numbers, and no vectors.
    if name in NUMBERS:
        return dtype_of(name)
    try:
        dtype = np.dtype(name)
        if dtype.kind in "iuf":
            return dtype
    except (TypeError, ValueError, SyntaxError):
        if vector := _VECTOR.fullmatch(name):
            return np.dtype((dtype_of(vector[1]), 4 if vector[2] == "3" else int(vector[2])))
    cause = f"unknown dtype '{name}'; use OpenCL's name or NumPy's, such as float, float4, int32 or >f8"
    struct = f", or the struct's own name, {request.layout.name}" if request.layout.is_struct else ""
    raise InputError(cause + struct, request.file)
