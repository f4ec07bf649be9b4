"""The base of the formats that languages have no type for, such as bfloat16."""

import numpy as np
from numpy.typing import ArrayLike

from halfweave.core.arrays import Array

from .format import Format
from .portable_c import FunctionBody

_FROM_DOUBLE = """\
/* By way of float a value would be rounded twice, so the first step rounds to odd. */
@function ${name} $double_to_{name}(double $x)
{{
    float $f = (float)$x;
    return $to_{name}(@float_from_bits((@bits_of_float($f) - (fabs((double)$f) > fabs($x))) | ($f != $x)));
}}"""


def to_odd_float(values: ArrayLike) -> Array:
    """ml_dtypes narrows a double by way of float. Rounding to odd in that step makes it harmless."""
    with np.errstate(all="ignore"):
        exact = np.asarray(values).astype(np.float64)
        nearest = exact.astype(np.float32)
        toward_zero = nearest.view(np.uint32) - (np.abs(nearest) > np.abs(exact)).astype(np.uint32)
        return np.asarray(toward_zero | (nearest != exact)).view(np.float32)


class EncodedFormat(Format):
    """A format that kernels and hosts keep in an unsigned integer of its size, and convert with its own code.

    Float has to hold each of its values, with two bits to spare. The code is portable C.
    """

    computes_in = "float"

    summary: str  # for the comment on its type
    to_float: FunctionBody  # exact, from `@stored_bits`, which is a @u32
    from_float: FunctionBody  # the bits of the value nearest to `$x`, or of the even one at a tie
    # Both bodies work unchanged on vectors, since they have no `if`, no cast, and no comparison as a number.
    # Otherwise merged work-items convert lane by lane.
    converts_vectors = False

    def encode(self, values: ArrayLike) -> Array:
        return super().encode(to_odd_float(values))

    def c_definitions(self, *, explicit_cast: bool = False) -> str:
        """Return the type `$NAME` and the functions `$from_NAME` and `$to_NAME`, in portable C."""
        name = self.name
        typedef = f"typedef @u{self.bits} ${name}; /* {self.summary} */"
        decoder = self.to_float.definition(f"float $from_{name}(${name} $b)").replace("@stored_bits", "(@u32)$b")
        encoder = self.from_float.definition(f"${name} $to_{name}(float $x)", f"(${name})" if explicit_cast else "")
        return "\n".join([typedef, decoder, encoder])

    def c_from_double(self) -> str:
        """Return the function `$double_to_NAME` in portable C. It needs the other definitions before it."""
        return _FROM_DOUBLE.format(name=self.name)
