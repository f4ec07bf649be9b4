"""A buffer's contents at the start of a pass."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, suggest
from halfweave.core.folder import Folder
from halfweave.core.formats import dtype_of
from halfweave.core.layouts import Data, FieldPath, Layout, Leaf

from .elements import Part, as_declared, flattened, spread
from .expressions import Expression, Scope
from .files import MAX_BUFFER_BYTES, Request, read_array
from .images import ImageFormat
from .model import Buffer

_INDICES = "ijk"


@dataclass(frozen=True)
class Input:
    """A buffer of the campaign, with the element type that its parameter declares."""

    name: str
    buffer: Buffer
    layout: Layout
    image: ImageFormat | None
    folder: Folder
    constants: Scope
    seed: int
    place: str
    declared: Layout | None = None  # of a reference's output, whose `layout` has doubles for all its floats

    def check(self) -> tuple[int, ...]:
        """Find the mistakes that show without making all the data, and give the shape."""
        if self.buffer.shape is not None:
            self._check_size(self.buffer.shape)
        if self.buffer.file is not None or self.buffer.values is not None:
            return self._given()[0]
        assert self.buffer.shape is not None
        self._computed((1,) * len(self.buffer.shape), trial=True)
        return self.buffer.shape

    def data(self) -> Data:
        if self.buffer.file is not None or self.buffer.values is not None:
            return self._given()[1]
        assert self.buffer.shape is not None
        return self._computed(self.buffer.shape)

    def _check_size(self, shape: tuple[int, ...]) -> None:
        if math.prod(shape) * self.layout.size > MAX_BUFFER_BYTES:
            raise InputError(f"{_show(shape)} elements are over the limit of {MAX_BUFFER_BYTES >> 30} GiB", self.place)

    def _declared(self, values: Any, leaf: Leaf, place: str | None) -> Array:
        return as_declared(self.image.stored(values, place) if self.image else values, leaf, place)

    def _computed(self, shape: tuple[int, ...], *, trial: bool = False) -> Data:
        if self.buffer.init is None:
            return {}
        # Each buffer has its own stream, so that adding or moving one leaves the others as they were.
        random = np.random.default_rng([self.seed, *self.name.encode()])
        arrays = {leaf.path: np.zeros((*shape, *leaf.shape), dtype_of(leaf.base)) for leaf in self.layout.leaves}
        for leaf, where, expression in spread(self.buffer.init, self.layout, f"{self.place}.init", complete=False):
            target = arrays[leaf.path][where]
            values = expression.value(self._scope(expression, len(shape), target.shape, random), finite=not trial)
            if not trial:
                target[...] = self._declared(values, leaf, expression.place)
        return {path: array.reshape(-1, *array.shape[len(shape) :]) for path, array in arrays.items()}

    def _scope(self, expression: Expression, axes: int, size: tuple[int, ...], random: np.random.Generator) -> Scope:
        indices = dict(zip(_INDICES[:axes], np.indices(size, sparse=True), strict=False))
        if both := sorted(expression.names & indices.keys() & self.constants.keys()):
            raise InputError(f"'{both[0]}' is both an index and a constant; rename the constant", expression.place)
        return {
            **self.constants,
            **indices,
            "uniform": lambda low, high: random.uniform(low, high, size),
            "normal": lambda mean, deviation: random.normal(mean, deviation, size),
            "integers": lambda low, high: random.integers(low, high, size),
        }

    def _given(self) -> tuple[tuple[int, ...], Data]:
        if self.buffer.values is not None:
            place = f"{self.place}.values"
            if any(isinstance(value, dict) for value in flattened(self.buffer.values)):
                return self._from_tables(list(flattened(self.buffer.values)), place)
            array = self._listed(self.buffer.values, place)
        else:
            place = f"{self.place}.file"
            array = self._from_file(self.buffer.file or "", place)
        shape = self._shape_of(array, place)
        self._check_size(shape)
        count = math.prod(shape)
        data = {}
        for leaf in self.layout.leaves:
            values = _field(array, leaf.path, place)
            if values.size != count * math.prod(leaf.shape):
                raise InputError(f"the field '{'.'.join(leaf.path)}' needs the shape {_show(leaf.shape)}", place)
            data[leaf.path] = self._declared(values, leaf, place).reshape(count, *leaf.shape)
        return shape, data

    def _from_file(self, file: str, place: str) -> Array:
        shape, channels = self.buffer.shape, self.image.order if self.image else None
        file_shape = shape[::-1] if shape and self.buffer.transpose else shape
        request = Request(file, self.buffer, self.name, self.declared or self.layout, file_shape, channels)
        try:
            array = read_array(self.folder, request)
        except InputError as error:
            if self.declared and ("`" in error.cause or " = " in error.cause):
                raise InputError(f"{error.cause}. A reference's keys go in `reference_keys`", error.place) from None
            raise
        return self._transposed(array, file_shape, place) if self.buffer.transpose else array

    def _transposed(self, array: Array, file_shape: tuple[int, ...] | None, place: str) -> Array:
        """The elements change places. A vector's components stay together."""
        inner = () if self.layout.is_struct else self.layout.leaves[0].shape
        if array.ndim - len(inner) < 2:
            if file_shape is None or len(file_shape) < 2:
                cause = (
                    f"{self.buffer.file} has no rows and columns of its own, so `transpose` needs a `shape` with them"
                )
                raise InputError(cause, place)
            if array.size != math.prod((*file_shape, *inner)):
                return array  # the check of its shape says so
            array = array.reshape(*file_shape, *inner)
        axes = array.ndim - len(inner)
        return array.transpose(*reversed(range(axes)), *range(axes, array.ndim))

    def _listed(self, values: list[Any], place: str) -> Array:
        def evaluated(value: Any) -> Any:
            if isinstance(value, list):
                return [evaluated(inner) for inner in value]
            return Expression(value, place).number(self.constants)

        try:
            return np.array(evaluated(values))
        except ValueError:
            raise InputError("the rows differ in length", place) from None

    def _from_tables(self, tables: list[Any], place: str) -> tuple[tuple[int, ...], Data]:
        shape = self.buffer.shape or (len(tables),)
        if math.prod(shape) != len(tables):
            raise InputError(
                f"there are {len(tables)} elements, and the shape {_show(shape)} needs {math.prod(shape)}",
                place,
            )
        elements = [
            one_element(spread(table, self.layout, f"{place}[{at}]", complete=False), self.constants)
            for at, table in enumerate(tables)
        ]
        zeros = self.layout.unpack(self.layout.pack({}, 1))
        return shape, {
            path: np.concatenate([element.get(path, zero) for element in elements]) for path, zero in zeros.items()
        }

    def _shape_of(self, array: Array, place: str) -> tuple[int, ...]:
        inner = () if self.layout.is_struct else self.layout.leaves[0].shape
        wanted, found = self.buffer.shape, array.shape or (1,)
        what = (self.buffer.file or "the list") + (", transposed," if self.buffer.transpose else "")
        if not array.size:
            raise InputError(f"{what} holds no numbers", place)
        if wanted is None:
            if inner and found[-1:] != inner:
                if array.size % inner[0] or array.ndim > 1:
                    needs = f"a last axis of {inner[0]} for {self.layout.name}"
                    raise InputError(f"{what} has the shape {_show(found)}, and needs {needs}", place)
                return (array.size // inner[0],)
            return found[: len(found) - len(inner)] or (1,)
        whole = (*wanted, *inner)
        # Where a side is flat there is only one way to read it, but rows and columns can be swapped.
        flat = len(found) == 1 or (len(wanted) == 1 and (not inner or found[-1:] == inner))
        if _squeezed(found) != _squeezed(whole) and not (flat and array.size == math.prod(whole)):
            cause = f"{what} has the shape {_show(found)}, and the buffer needs {_show(whole)}"
            if self.buffer.file and not self.buffer.transpose and found == (*wanted[::-1], *inner):
                cause += "; if the kernel takes it column by column, say transpose = true"
            raise InputError(cause, place)
        return wanted


def one_element(parts: list[Part], scope: Scope, *, finite: bool = True) -> dict[FieldPath, Array]:
    """A single element, in the declared types."""
    element = {part.leaf.path: np.zeros((1, *part.leaf.shape), dtype_of(part.leaf.base)) for part in parts}
    for leaf, where, expression in parts:
        element[leaf.path][where] = as_declared(expression.number(scope, finite=finite), leaf, expression.place)
    return element


def _field(array: Array, path: FieldPath, place: str) -> Array:
    for name in path:
        if array.dtype.names is None:
            raise InputError("a struct needs data with named fields: a structured dtype, or tables", place)
        if name not in array.dtype.names:
            raise InputError(f"the data has no field '{name}'; {suggest(name, array.dtype.names)}", place)
        array = array[name]
    return array


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _show(shape: tuple[int, ...]) -> str:
    return str(list(shape))
