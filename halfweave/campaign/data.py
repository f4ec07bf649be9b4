"""A buffer's contents at the start of a pass."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.chunks import spans_of
from halfweave.core.errors import InputError, suggest
from halfweave.core.folder import Folder
from halfweave.core.formats import dtype_of
from halfweave.core.layouts import Data, FieldPath, Layout, Leaf

from .elements import as_declared, assignments_of, element_of, flattened
from .expressions import Expression, Scope
from .files import MAX_BUFFER_BYTES, DataRequest, read_array
from .images import ImageFormat
from .model import Buffer
from .shapes import Shape, fitted_shape, shape_in_file, transposed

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

    def check(self) -> Shape:
        """Find the mistakes that show without making all the data, and give the shape."""
        if self.buffer.shape is not None:
            self._check_size(self.buffer.shape)
        if self._is_given:
            return self._given()[0]
        assert self.buffer.shape is not None
        self._computed((1,) * len(self.buffer.shape), trial=True)
        return self.buffer.shape

    def data(self) -> Data:
        if self._is_given:
            return self._given()[1]
        assert self.buffer.shape is not None
        return self._computed(self.buffer.shape)

    @property
    def _is_given(self) -> bool:
        """Whether the campaign gives the values themselves, and no `init` that computes them."""
        return self.buffer.file is not None or self.buffer.values is not None

    def _check_size(self, shape: Shape) -> None:
        if math.prod(shape) * self.layout.size > MAX_BUFFER_BYTES:
            raise InputError(f"{list(shape)} elements are over the limit of {MAX_BUFFER_BYTES >> 30} GiB", self.place)

    def _as_declared(self, values: Any, leaf: Leaf, place: str | None) -> Array:
        return as_declared(self.image.stored(values, place) if self.image else values, leaf, place)

    def _computed(self, shape: Shape, *, trial: bool = False) -> Data:
        if self.buffer.init is None:
            return {}
        # Each buffer has its own stream, so that adding or moving one leaves the others as they were.
        random = np.random.default_rng([self.seed, *self.name.encode()])
        arrays = {leaf.path: np.zeros((*shape, *leaf.shape), dtype_of(leaf.base)) for leaf in self.layout.leaves}
        for leaf, where, expression in assignments_of(
            self.buffer.init, self.layout, f"{self.place}.init", complete=False
        ):
            target = arrays[leaf.path][where]
            for span in spans_of(target) if expression.can_go_in_chunks else [slice(0, len(target))]:
                scope = self._scope(expression, len(shape), target[span].shape, span.start, random)
                values = expression.value(scope, finite=not trial)
                if not trial:
                    target[span] = self._as_declared(values, leaf, expression.place)
        return {path: array.reshape(-1, *array.shape[len(shape) :]) for path, array in arrays.items()}

    def _scope(self, expression: Expression, axes: int, size: Shape, first: int, random: np.random.Generator) -> Scope:
        """For values of this size, which start at `first` along the first axis."""
        indices = dict(zip(_INDICES[:axes], np.indices(size, sparse=True), strict=False))
        indices["i"] += first
        if both := sorted(expression.names & indices.keys() & self.constants.keys()):
            raise InputError(f"'{both[0]}' is both an index and a constant; rename the constant", expression.place)
        return {
            **self.constants,
            **indices,
            "uniform": lambda low, high: random.uniform(low, high, size),
            "normal": lambda mean, deviation: random.normal(mean, deviation, size),
            "integers": lambda low, high: random.integers(low, high, size),
        }

    def _given(self) -> tuple[Shape, Data]:
        if self.buffer.values is not None:
            place = f"{self.place}.values"
            if any(isinstance(value, dict) for value in flattened(self.buffer.values)):
                return self._from_tables(list(flattened(self.buffer.values)), place)
            array = self._listed(self.buffer.values, place)
        else:
            place = f"{self.place}.file"
            array = self._from_file(self.buffer.file or "", place)
        shape = fitted_shape(array, self.buffer, self.layout, place)
        self._check_size(shape)
        count = math.prod(shape)
        data = {}
        for leaf in self.layout.leaves:
            values = field_at(array, leaf.path, place)
            if values.size != count * math.prod(leaf.shape):
                raise InputError(f"the field '{'.'.join(leaf.path)}' needs the shape {list(leaf.shape)}", place)
            data[leaf.path] = self._as_declared(values, leaf, place).reshape(count, *leaf.shape)
        return shape, data

    def _from_file(self, file: str, place: str) -> Array:
        request = DataRequest(
            file=file,
            keys=self.buffer,
            buffer=self.name,
            layout=self.declared or self.layout,
            shape=shape_in_file(self.buffer),
            channels=self.image.order if self.image else None,
        )
        try:
            array = read_array(self.folder, request)
        except InputError as error:
            names_a_key = "`" in error.cause or " = " in error.cause
            if self.declared and names_a_key:
                raise InputError(f"{error.cause}. A reference's keys go in `reference_keys`", error.place) from None
            raise
        return transposed(array, self.buffer, self.layout, place) if self.buffer.transpose else array

    def _listed(self, values: list[Any], place: str) -> Array:
        def evaluated(value: Any) -> Any:
            if isinstance(value, list):
                return [evaluated(inner) for inner in value]
            return Expression(value, place).number(self.constants)

        try:
            return np.array(evaluated(values))
        except ValueError:
            raise InputError("the rows differ in length", place) from None

    def _from_tables(self, tables: list[Any], place: str) -> tuple[Shape, Data]:
        shape = self.buffer.shape or (len(tables),)
        if math.prod(shape) != len(tables):
            raise InputError(
                f"there are {len(tables)} elements, and the shape {list(shape)} needs {math.prod(shape)}",
                place,
            )
        elements = [
            element_of(assignments_of(table, self.layout, f"{place}[{position}]", complete=False), self.constants)
            for position, table in enumerate(tables)
        ]
        zeros = self.layout.unpack(self.layout.pack({}, 1))
        return shape, {
            path: np.concatenate([element.get(path, zero) for element in elements]) for path, zero in zeros.items()
        }


def field_at(array: Array, path: FieldPath, place: str) -> Array:
    for name in path:
        if array.dtype.names is None:
            raise InputError("a struct needs data with named fields: a structured dtype, or tables", place)
        if name not in array.dtype.names:
            raise InputError(f"the data has no field '{name}'; {suggest(name, array.dtype.names)}", place)
        array = array[name]
    return array
