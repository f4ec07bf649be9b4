"""The checksum program for one variant of a product, and how a host uses it."""

import math
import textwrap
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from halfweave.core.formats import DOUBLE, FLOAT
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.language import ChecksumSettings, Language

from . import checksum_kernel
from .formulas import Factor, Product
from .limits import MOST_SUSPECTS
from .rounding import Rounding, Roundings

# These follow the language's program, which is checksums.cl for OpenCL.
# Its stages:
BEFORE, RESTORE = 0, -1
CORRECTION_STAGES = 3  # the last ones
# The ints in its `status` buffer:
AGAIN, FAULTS, REPLACED = 0, 1, 2
STATUS_INTS = 6 + 2 * MOST_SUSPECTS
# The vectors in its `work` buffer:
ROWS, COLUMNS, NOTES, C_ROWS = 0, 1, 2, 8
_VECTORS = 12  # before those for the tiles' partial sums

TRIES = 3  # of a product whose checksums keep failing


class InjectedFaults(NamedTuple):
    """Tells the runner to flip bits in a product's result, `rate` of them on average."""

    kernel: str
    product: Product
    rate: float


@dataclass(frozen=True)
class ChecksumProgram:
    kernel: str  # that computes the product
    formula: str
    product: Product
    names: tuple[str, ...]  # of the kernel's parameters
    formats: tuple[str, str, str]  # of a, b and c
    roundings: Roundings
    capabilities: Capabilities
    language: Language

    @property
    def name(self) -> str:
        """The name of the program's only kernel."""
        return checksum_kernel(self.kernel)

    @property
    def file(self) -> str:
        return self.name + self.language.suffix

    @property
    def real(self) -> str:
        """The format that the checks compute in."""
        return DOUBLE if self.capabilities.double else FLOAT

    @property
    def keeps_old(self) -> bool:
        """Whether the product adds to its result's old values, so that a repeat needs a copy of them."""
        return self.product.beta.number != 0

    @property
    def last_stage(self) -> int:
        return 14 if self.keeps_old else 12

    @property
    def tile(self) -> tuple[int, int]:
        """The rows and the columns that one work-item sums. A processor wants long rows, and a GPU many work-items."""
        return (32, 32) if self.capabilities.is_gpu else (64, 1024)

    @property
    def launch(self) -> tuple[int, int]:
        """The global and the local size. Any others give the same result."""
        return (16384, 64) if self.capabilities.is_gpu else (64, 1)

    def work_values(self, longest: int) -> int:
        """Return the length of the `work` buffer, given the longest side of any of the matrices."""
        length = padded(longest)
        return 2 * length * (_VECTORS + sum(math.ceil(length / side) for side in self.tile))

    @property
    def host_change(self) -> str:
        """The instructions for a host, which also stand at the top of the program."""
        product = self.product
        band, span = self.tile
        items, group = self.launch
        matrices = ", ".join(self.names[position] for position in product.positions)
        old = "a buffer as large as the result" if self.keeps_old else "which may be NULL"
        alpha, beta = self._in_words(product.alpha), self._in_words(product.beta)
        return (
            f"Build {self.file} as a program of its own. Around each launch of {self.kernel}, enqueue {self.name}"
            f" on the same in-order queue, with global size {items} and local size {group}: with stage {BEFORE}"
            f" before it, and with each stage from 1 to {self.last_stage} after it. Then read status[{AGAIN}]."
            f" While that is more than the number of repeats so far, repeat: enqueue stage {RESTORE}, the product and"
            f" the stages after it. Give up after {TRIES} tries."
            f" status[{FAULTS}] counts the faults that a try has found. The arguments are the"
            f" buffers {matrices}; old, {old}; work, a buffer of 2 L ({_VECTORS + 2} + L / {band} + L / {span})"
            f" {self.real}s, where L is the longest side plus 7; status, a buffer of {STATUS_INTS} ints; the result's"
            f" rows m and columns n, and the inner length k, as uints; {alpha} and"
            f" {beta} as {self.real}s, rounded as the product rounds them; and the stage, an int."
        )

    def _in_words(self, factor: Factor) -> str:
        if factor.position is None:
            return f"{factor.number:g}"
        name = self.names[factor.position]
        return name if factor.number == 1 else f"{factor.number:g} times {name}"

    @cached_property
    def text(self) -> bytes:
        instructions = textwrap.indent(textwrap.fill(self.host_change, 110), "   ")
        comment = f"/* Checksums for {self.kernel}, by Halfweave: {self.formula}\n\n{instructions} */"
        settings = ChecksumSettings(self.name, comment, self.formats, self.real, self._constants())
        return self.language.checksum_program(settings).encode()

    def _constants(self) -> dict[str, int | float]:
        band, span = self.tile
        constants: dict[str, int | float] = {
            "A_TRANSPOSED": int(self.product.a.transposed),
            "B_TRANSPOSED": int(self.product.b.transposed),
            "KEEPS_OLD": int(self.keeps_old),
            "LAST_STAGE": self.last_stage,
            "BAND": band,
            "SPAN": span,
        }
        roundings = self.roundings
        # A sum overflows if one of its terms does.
        summing = roundings.sum._replace(overflow=min(roundings.sum.overflow, roundings.operation.overflow))
        for name, rounding in (("OPERAND", roundings.operand), ("SUM", summing), ("RESULT", roundings.result)):
            constants[f"{name}_UNIT"] = rounding.unit
            constants[f"{name}_TINY"] = rounding.tiny
            constants[f"{name}_OVERFLOW"] = rounding.overflow
        own = Rounding.worst_of([self.real])
        constants |= {"CHECK_UNIT": own.unit, "CHECK_TINY": own.tiny, "TRIES": TRIES, "MOST_SUSPECTS": MOST_SUSPECTS}
        return constants


def padded(length: int) -> int:
    """Round a side's length up to whole vectors of eight."""
    return (length + 7) // 8 * 8
