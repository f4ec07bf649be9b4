"""How a kernel's arguments lie in memory, and the way between those bytes and NumPy arrays."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from .arrays import Array, is_extension
from .formats import FITTED_FORMATS, FORMATS, dtype_of, round_to, width
from .formats.fitted import Encoding

FieldPath = tuple[str, ...]
ParameterAt = tuple[str, int]  # a kernel, and a position among its parameters
# A buffer's contents: an array for each leaf of its element type, with the elements on the first axis.
Data = Mapping[FieldPath, Array]


class KernelName(NamedTuple):
    """A kernel as a campaign's step names it."""

    written: str
    expression: str  # with the campaign's constants filled in, as in `reduce<float, 256>`
    place: str


@dataclass(frozen=True)
class Leaf:
    """A number, a vector or an array of them inside an element."""

    path: FieldPath  # empty unless the element is a struct
    base: str  # a format or an integer type
    offset: int = 0
    shape: tuple[int, ...] = ()  # the lengths of arrays, then a vector's lanes
    strides: tuple[int, ...] = ()
    lanes: int = 1
    encoding: Encoding | None = None  # of a fitted format

    def decode(self, stored: Array) -> Array:
        return FITTED_FORMATS[self.base].decode(stored, self.encoding) if self.encoding else stored

    def cast(self, values: Array) -> Array:
        if self.encoding:
            return FITTED_FORMATS[self.base].encode_with(values, self.encoding)
        if self.base in FORMATS:
            return round_to(values, self.base)
        return values.astype(dtype_of(self.base), copy=False)


@dataclass(frozen=True)
class Member:
    """A field of a struct."""

    name: str
    offset: int
    lengths: tuple[int, ...]  # of an array
    layout: "Layout"

    @property
    def size(self) -> int:
        return math.prod(self.lengths) * self.layout.size

    def leaves(self) -> Iterator[Leaf]:
        strides = [math.prod(self.lengths[axis + 1 :]) * self.layout.size for axis in range(len(self.lengths))]
        for leaf in self.layout.leaves:
            yield Leaf(
                path=(self.name, *leaf.path),
                base=leaf.base,
                offset=self.offset + leaf.offset,
                shape=(*self.lengths, *leaf.shape),
                strides=(*strides, *leaf.strides),
                lanes=leaf.lanes,
                encoding=leaf.encoding,
            )


@dataclass(frozen=True)
class Layout:
    """The type of one element in memory: a number, a vector or a struct."""

    name: str
    size: int
    leaves: tuple[Leaf, ...]
    members: tuple[Member, ...] = ()

    @classmethod
    def of_struct(cls, name: str, size: int, members: tuple[Member, ...]) -> "Layout":
        return cls(name, size, tuple(leaf for member in members for leaf in member.leaves()), members)

    @classmethod
    def of(cls, base: str, lanes: int = 1, *, padded: bool = True, encoding: Encoding | None = None) -> "Layout":
        """A number or a vector. If `padded`, a vector of three takes the room of four."""
        size = width(base)
        if lanes == 1:
            return cls(base, size, (Leaf((), base, encoding=encoding),))
        leaf = Leaf((), base, shape=(lanes,), strides=(size,), lanes=lanes, encoding=encoding)
        return cls(vector_name(base, lanes), size * (4 if lanes == 3 and padded else lanes), (leaf,))

    @property
    def is_struct(self) -> bool:
        return not self.leaves or bool(self.leaves[0].path)

    @property
    def is_fitted(self) -> bool:
        return any(leaf.encoding for leaf in self.leaves)

    def values_in(self, raw: Array) -> dict[FieldPath, Array]:
        """Each leaf's values. Only those of a fitted format are copied."""
        views = self.unpack(raw)
        return {leaf.path: leaf.decode(views[leaf.path]) for leaf in self.leaves}

    def unpack(self, raw: Array) -> dict[FieldPath, Array]:
        """Each leaf's numbers as they are stored, as a view of the bytes."""
        count = raw.nbytes // self.size
        return {
            leaf.path: np.ndarray(
                (count, *leaf.shape), dtype_of(leaf.base), raw.data, leaf.offset, (self.size, *leaf.strides)
            )
            for leaf in self.leaves
        }

    def pack(self, data: Data, count: int) -> Array:
        """The bytes of `count` elements, each value rounded once. What `data` leaves out is zero."""
        raw = np.zeros(count * self.size, np.uint8)
        self.pack_into(raw, {leaf.path: np.zeros(1) for leaf in self.leaves if leaf.encoding} | dict(data))
        return raw

    def pack_into(self, raw: Array, data: Data) -> None:
        views = self.unpack(raw)
        for leaf in self.leaves:
            if leaf.path in data:
                values = data[leaf.path]
                with np.errstate(all="ignore"):
                    views[leaf.path][...] = leaf.cast(values) if _needs_encoding(leaf.base) else values


def vector_name(base: str, lanes: int) -> str:
    return f"{base}x{lanes}" if base in FITTED_FORMATS else f"{base}{lanes}"


def _needs_encoding(base: str) -> bool:
    """The types that both kernels and NumPy have are rounded once as they are assigned, which saves a copy."""
    format_ = FORMATS.get(base)
    return format_ is not None and (not format_.is_declarable or is_extension(format_.dtype))


@dataclass(frozen=True)
class Parameter:
    """A parameter of a kernel."""

    name: str
    kind: Literal["buffer", "local", "value", "image", "sampler"]
    declaration: int
    layout: Layout  # of an element; an image's comes from the campaign instead
    const: bool = False
    space: str = "private"
    narrowed_to: str | None = None  # a value's format inside the kernel, if it arrives in another
    # In CUDA, a kernel's own parameters are followed by its `extern __shared__` array, and by the variables that the
    # host fills. Those have their name in C++ here.
    symbol: str | None = None
    lengths: tuple[int, ...] = ()  # of such a variable that is an array

    @property
    def is_argument(self) -> bool:
        """Whether it is in the kernel's list of parameters."""
        return self.symbol is None


def as_array(data: Data, shape: tuple[int, ...], *, widen: bool = True) -> Array:
    """A buffer as users see it: floats as float64, a vector as the last axis, a struct as a structured dtype.

    Without `widen`, floats keep their types, and those that NumPy lacks become float32.
    """
    if () in data:
        values = data[()].astype(np.float32) if is_extension(data[()].dtype) else data[()]
        with np.errstate(invalid="ignore"):  # packed bits can spell a signalling NaN
            wide = values.astype(np.float64) if widen and values.dtype.kind not in "iu" else values
        return wide.reshape(*shape, *values.shape[1:])
    fields = {
        name: as_array({path[1:]: values for path, values in data.items() if path[0] == name}, shape, widen=widen)
        for name in dict.fromkeys(path[0] for path in data)
    }
    array = np.zeros(shape, [(name, field.dtype, field.shape[len(shape) :]) for name, field in fields.items()])
    for name, field in fields.items():
        array[name] = field
    return array
