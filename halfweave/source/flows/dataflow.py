"""Which sites decide the format of a kernel's operations and conversions. The search's models start from it."""

from collections.abc import Mapping

from halfweave.core.formats import width
from halfweave.core.frozen import Frozen


class Operand(Frozen):
    """A value whose format is the widest of some sites'."""

    sites: tuple[str, ...]
    least: int = 0  # bytes, which something other than a site forces on it
    computed: bool = False  # so it is no narrower than the variant's arithmetic

    def width(self, formats: Mapping[str, str]) -> int:
        return max([self.least, *(width(formats[site]) for site in self.sites)])


class Operations(Frozen):
    """All operations whose format the same sites decide."""

    result: Operand
    weight: float  # a guess at their share of the work


class Conversions(Frozen):
    """All copies from one such value to another. They cost something only where the two formats differ."""

    source: Operand
    target: Operand
    weight: float


class Dataflow(Frozen):
    operations: tuple[Operations, ...] = ()
    conversions: tuple[Conversions, ...] = ()
    stored: dict[str, int] = {}  # how many values each site has in buffers
    in_registers: tuple[str, ...] = ()  # the sites that are single values: no array, pointer or field
    calls: dict[str, Operand] = {}  # those of built-ins that have cheaper forms, by their parameter's name
    # With several kernels: those that a site or a transformation's parameter is in, if it belongs to functions alone.
    kernels_of: dict[str, tuple[str, ...]] = {}
