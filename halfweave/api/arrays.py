"""NumPy arrays as buffers.

Halfweave takes an array's values by index and by field name, and converts them to the kernel's types. PyOpenCL uploads
its bytes as they lie. An array for which those two would give the kernel different data is refused.
"""

import math
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.formats import dtype_of
from halfweave.core.layouts import Layout, Leaf, as_array


def as_uploaded(array: Array, layout: Layout | None, place: str) -> Array:
    """An argument's values, with a vector as the last axis. The layout is unknown if no kernel takes it."""
    if is_column_major(array):
        raise InputError(
            "this array is column-major or transposed, so its memory is in another order than its indices. Give"
            " a.ravel('K') for the order in memory, which PyOpenCL uploads, or np.ascontiguousarray(a) for row by row",
            place,
        )
    if array.dtype != array.dtype.newbyteorder("="):
        raise InputError(
            "this array's bytes are swapped. Give a.astype(a.dtype.newbyteorder('=')) for its values, or"
            " a.view(a.dtype.newbyteorder('=')) for its bytes, which PyOpenCL uploads",
            place,
        )
    if layout is None:
        return array
    if layout.is_struct:
        _check_fields(array, layout, place)
    elif array.dtype.names:
        _check_lanes(array.dtype, layout, place)
    elif layout.leaves[0].lanes == 3 and array.ndim == 1 and array.size % 4 == 0:
        if array.size % 3 == 0:
            raise InputError(
                f"a {layout.name} takes the room of four numbers. Give a.reshape(-1, 4) if this array has that"
                " padding, as PyOpenCL needs, or a.reshape(-1, 3) if it has none",
                place,
            )
        array = array.reshape(-1, 4)
    return with_plain_vectors(array, layout)


def as_expected(array: Array, shape: tuple[int, ...], layout: Layout | None, name: str) -> Array:
    """A reference's values for an output of this shape. They are never uploaded, so only their indices count."""
    values = with_plain_vectors(array, layout) if layout else array
    if is_column_major(array) and values.size == math.prod(shape) and values.ndim > len(shape):
        raise InputError(
            f"'{name}' has the shape {shape}, and its reference is column-major or transposed, with the shape"
            f" {array.shape}. Give a.ravel('K') for the order in memory, or a.ravel() for row by row",
            "reference",
        )
    return values


def is_column_major(array: Array) -> bool:
    """Whether any two axes lie in memory in the other order than their indices.

    A slice with gaps or a reversed one is not: any copy of it has the order of its indices.
    """
    strides = [abs(stride) for stride, length in zip(array.strides, array.shape, strict=True) if stride and length > 1]
    return array.size > 0 and strides != sorted(strides, reverse=True)


def with_plain_vectors(array: Array, layout: Layout) -> Array:
    """Make each vector a last axis. A host's vector types are structured dtypes, and those of three are padded."""
    if not layout.is_struct:
        return _as_lanes(array, layout.leaves[0].lanes)
    fields = _fields(array, layout)
    if not fields:
        return array
    plain = {leaf.path: _as_lanes(field, leaf.lanes) if leaf.lanes > 1 else field for leaf, field in fields.items()}
    if all(plain[leaf.path] is field for leaf, field in fields.items()):
        return array
    flat = {path: field.reshape(array.size, *field.shape[array.ndim :]) for path, field in plain.items()}
    return as_array(flat, array.shape)


def _as_lanes(array: Array, lanes: int) -> Array:
    if array.dtype.names:
        array = structured_to_unstructured(array)
        if lanes > 1 and array.shape[-1] > lanes and array.shape[-1] % lanes == 0:
            array = array.reshape(*array.shape[:-1], -1, lanes)
    return array[..., :3] if lanes == 3 and array.shape[-1:] == (4,) else array


def _fields(array: Array, layout: Layout) -> dict[Leaf, Array]:
    """A view for each leaf of a struct. There are none if one is missing, which the campaign's own check reports."""
    fields = {}
    for leaf in layout.leaves:
        field = array
        for name in leaf.path:
            if name not in (field.dtype.names or ()):
                return {}
            field = field[name]
        fields[leaf] = field
    return fields


def _check_lanes(dtype: np.dtype[Any], layout: Layout, place: str) -> None:
    """A dtype that stands for a vector needs fields of one type, one straight after the other."""
    assert dtype.names and dtype.fields
    lanes = [dtype.fields[name][:2] for name in dtype.names]  # each with its type and its offset
    first = lanes[0][0]
    room = {len(lanes), 4} if len(lanes) == layout.leaves[0].lanes == 3 else {len(lanes)}
    is_row = lanes == [(first, lane * first.itemsize) for lane in range(len(lanes))]
    if not is_row or dtype.itemsize / first.itemsize not in room:
        raise InputError(
            f"the kernel takes {layout.name}, and this dtype's fields differ in type, or have gaps or another order."
            " Give numpy.lib.recfunctions.structured_to_unstructured(a) for their values, or"
            f" a.view('{dtype_of(layout.leaves[0].base)}') for the bytes, which PyOpenCL uploads",
            place,
        )


def _check_fields(array: Array, layout: Layout, place: str) -> None:
    fields = _fields(array, layout)
    if not fields or not array.size:
        return
    offsets = [field.ctypes.data - array.ctypes.data for field in fields.values()]
    if offsets != sorted(offsets):
        difference = "fields are in another order than"
    elif _has_kernels_types(fields) and not _lies_as_struct(array, layout, fields, offsets):
        difference = "offsets or size differ from"
    else:
        return
    spec = _dtype_spec(layout)
    raise InputError(
        f"this dtype's {difference} those of the struct {layout.name}, whose dtype is d = np.dtype({spec})."
        " Give numpy.lib.recfunctions.require_fields(a, d) to match the fields by name, or np.frombuffer(a, d) for"
        " the bytes, which PyOpenCL uploads",
        place,
    )


def _has_kernels_types(fields: dict[Leaf, Array]) -> bool:
    """With other types, such as float64 for float, an array can only be meant by its values."""
    return all(_number_type(field.dtype) == dtype_of(leaf.base) for leaf, field in fields.items())


def _lies_as_struct(array: Array, layout: Layout, fields: dict[Leaf, Array], offsets: list[int]) -> bool:
    return (
        array.itemsize == layout.size
        and offsets == [leaf.offset for leaf in fields]
        and all(_has_strides(field, array.ndim, leaf) for leaf, field in fields.items())
    )


def _number_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype[0] if dtype.names else dtype


def _has_strides(field: Array, outer_axes: int, leaf: Leaf) -> bool:
    """An array inside a struct may be flat in the dtype, and a vector may be a dtype of its own."""
    axes = zip(field.shape[outer_axes:], field.strides[outer_axes:], leaf.shape, leaf.strides, strict=False)
    return all(stride == wanted for length, stride, own, wanted in axes if length == own > 1)


def _dtype_spec(layout: Layout) -> dict[str, Any]:
    """A struct's dtype, as np.dtype takes it."""
    formats: list[Any] = []
    for member in layout.members:
        inner, shape = member.layout, member.lengths
        if inner.is_struct:
            element: Any = _dtype_spec(inner)
        else:
            leaf = inner.leaves[0]
            element = dtype_of(leaf.base).name
            if leaf.lanes > 1:
                # Only in an array does the padding of a vector of three need room of its own.
                shape = (*shape, 4 if leaf.lanes == 3 and shape else leaf.lanes)
        formats.append((element, shape) if shape else element)
    names = [member.name for member in layout.members]
    offsets = [member.offset for member in layout.members]
    return {"names": names, "formats": formats, "offsets": offsets, "itemsize": layout.size}
