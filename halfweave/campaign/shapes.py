"""Fit the shape of an array that a campaign gives, in a file or a list, to its buffer."""

import math

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.layouts import Layout

from .model import Buffer

Shape = tuple[int, ...]


def shape_in_file(buffer: Buffer) -> Shape | None:
    return buffer.shape[::-1] if buffer.shape and buffer.transpose else buffer.shape


def transposed(array: Array, buffer: Buffer, layout: Layout, place: str) -> Array:
    """Reverse the axes of the elements. A vector's components stay together."""
    inner = _inner_shape(layout)
    if array.ndim - len(inner) < 2:
        file_shape = shape_in_file(buffer)
        if file_shape is None or len(file_shape) < 2:
            cause = f"{buffer.file} has no rows and columns of its own, so `transpose` needs a `shape` with them"
            raise InputError(cause, place)
        if array.size != math.prod((*file_shape, *inner)):
            return array  # `fitted_shape` says so
        array = array.reshape(*file_shape, *inner)
    axes = array.ndim - len(inner)
    return array.transpose(*reversed(range(axes)), *range(axes, array.ndim))


def fitted_shape(array: Array, buffer: Buffer, layout: Layout, place: str) -> Shape:
    """The buffer's shape in elements: the one that it states, which the array has to fit, or else the array's."""
    inner = _inner_shape(layout)
    found = array.shape or (1,)
    what = (buffer.file or "the list") + (", transposed," if buffer.transpose else "")
    if not array.size:
        raise InputError(f"{what} holds no numbers", place)
    ends_in_lanes = not inner or found[-1:] == inner

    if buffer.shape is None:
        if ends_in_lanes:
            return found[: len(found) - len(inner)] or (1,)
        if array.ndim > 1 or array.size % inner[0]:
            needs = f"a last axis of {inner[0]} for {layout.name}"
            raise InputError(f"{what} has the shape {list(found)}, and needs {needs}", place)
        return (array.size // inner[0],)

    whole = (*buffer.shape, *inner)
    # Where a side is flat there is only one way to read it, but rows and columns can be swapped.
    is_flat = len(found) == 1 or (len(buffer.shape) == 1 and ends_in_lanes)
    if _squeezed(found) == _squeezed(whole) or (is_flat and array.size == math.prod(whole)):
        return buffer.shape
    cause = f"{what} has the shape {list(found)}, and the buffer needs {list(whole)}"
    if buffer.file and not buffer.transpose and found == (*buffer.shape[::-1], *inner):
        cause += "; if the kernel takes it column by column, say transpose = true"
    raise InputError(cause, place)


def _inner_shape(layout: Layout) -> Shape:
    """The axis that a vector adds to an array. A struct's fields are in the dtype, and add none."""
    return () if layout.is_struct else layout.leaves[0].shape


def _squeezed(shape: Shape) -> list[int]:
    return [length for length in shape if length != 1]
