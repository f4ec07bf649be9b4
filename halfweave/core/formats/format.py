"""What the engine has to know of a floating-point format."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halfweave.core.arrays import Array


class Format(ABC):
    """A floating-point format. Variants and results store its name, and `FORMATS` gives the object.

    A new format is an `EncodedFormat` or a `FittedFormat`, and a line in this package's registry.
    """

    name: str
    other_names: tuple[str, ...]  # that users may write
    bits: int
    significand_bits: int  # with the leading one
    smallest_normal: float
    overflows_from: float  # halfway between the largest number and the next power of two
    computes_in: str  # the format that its values are in while they are operated on, unless a variant says otherwise
    is_declarable: bool = False  # kernels have a type for it, so it can be a site's original format

    @property
    @abstractmethod
    def dtype(self) -> np.dtype[Any]:
        """NumPy's type for its values."""

    @property
    def size(self) -> int:
        """The bytes that a value takes."""
        return self.bits // 8

    @property
    def is_storage_only(self) -> bool:
        """Whether a kernel converts it whenever it loads or stores a value."""
        return self.computes_in != self.name

    @property
    def smallest_subnormal(self) -> float:
        return self.smallest_normal * 2.0 ** (1 - self.significand_bits)

    def holds(self, other: "Format") -> bool:
        """Whether each value of the other format is one of this format too."""
        return (
            self.significand_bits >= other.significand_bits
            and self.smallest_subnormal <= other.smallest_subnormal
            and self.overflows_from >= other.overflows_from
        )

    def encode(self, values: ArrayLike) -> Array:
        """Round once, to nearest even."""
        with np.errstate(all="ignore"):
            return np.asarray(values).astype(self.dtype, copy=False)
