"""In CUDA, each site in a fitted format has a struct of its own, which is no number.

A `.cu` file also has code that is not woven: the host's, and other kernels. If that code could use a stored integer or
half as a value, it would compile and get wrong values. An enum class would still let a cast through, and a struct with
a plain integer in it would let `{300}` through, so this is a struct with an enum class in it. Sites with the same
format have different scales, and so different structs.
"""

from halfweave.core.formats import HALF, unsigned_like
from halfweave.core.layouts import vector_name
from halfweave.languages.fitted_types import FittedSite, FittedTypes
from halfweave.languages.prelude import Prelude

from . import words
from .words import LANE_NAMES

# The assignment to a volatile place is a template, so that the struct keeps its trivial copy assignment.
_STRUCT = """\
/* {format}: {summary}. Only the encode and decode functions of {site} convert it. */
struct {name} {{
    enum class $Bits : {bits} {{}} $bits;
    template <class = void> __host__ __device__ {name} operator=({name} $x) volatile {{ $bits = $x.$bits; return $x; }}
}};"""


class CudaFittedTypes(FittedTypes):
    def __init__(self, prelude: Prelude) -> None:
        self._prelude = prelude

    def type(self, site: FittedSite, lanes: int = 1) -> str:
        """`words.fitted_struct` knows a scalar's struct by its name when woven text is parsed again."""
        prelude, format_ = self._prelude, site.format
        scalar = f"{prelude.prefix}{format_.name}_{site.identifier}"
        prelude.define(
            _STRUCT.format(
                name=scalar, format=format_.name, summary=format_.summary, site=site.identifier, bits=_bits_type(site)
            )
        )
        if lanes == 1:
            return scalar
        vector = f"{prelude.prefix}{vector_name(format_.name, lanes)}_{site.identifier}"
        alignment = "" if lanes == 3 else f"__align__({format_.size * lanes}) "
        prelude.define(f"struct {alignment}{vector} {{ {scalar} {', '.join(LANE_NAMES[:lanes])}; }};")
        return vector

    def stored_number(self, site: FittedSite, value: str) -> str:
        bits = f"({_bits_type(site)}){value}.$bits"
        return self._prelude.from_bits(HALF, bits) if site.format.stored_as == HALF else bits

    def from_stored_number(self, site: FittedSite, number: str, lanes: int) -> str:
        return self.constant(site, f"__half_raw({number}).x" if site.format.stored_as == HALF else number)

    def constant(self, site: FittedSite, code: str) -> str:
        type_ = self.type(site)
        return f"{type_}{{{type_}::{self._prelude.prefix}Bits({code})}}"

    def read(self, site: FittedSite, lanes: int) -> tuple[str, str]:
        prelude, type_ = self._prelude, self.type(site, lanes)
        if lanes == 1:
            return f"{type_}{{(", f").{prelude.prefix}bits}}"
        read = ", ".join(f"{{$v.{lane}.$bits}}" for lane in LANE_NAMES[:lanes])
        return prelude.helper("read", type_, f"const volatile {type_} &$v", f"return {{{read}}};") + "(", ")"

    def hinted_access(self, site: FittedSite, builtin: str, *, stores: bool) -> str:
        """`__ldg`, `__stcs` and their kin take the integer with the same bits, and so keep their hint."""
        prelude, type_, bits = self._prelude, self.type(site), _bits_type(site)
        stem = builtin.lstrip("_")
        if stores:
            body = f"{builtin}(({bits} *)$to, ({bits})$x.$bits);"
            return prelude.helper(stem, "void", f"{type_} *$to, {type_} $x", body)
        loaded = self.constant(site, f"{builtin}((const {bits} *)$from)")
        return prelude.helper(stem, type_, f"const {type_} *$from", f"return {loaded};")


def _bits_type(site: FittedSite) -> str:
    stored = site.format.stored_as
    return words.scalar(unsigned_like(HALF) if stored == HALF else stored)
