"""The checksum program for one variant of a product, and how a host uses it."""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from typing import NamedTuple

import numpy as np

from halfweave.core.formats import DOUBLE, FLOAT, width
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl import words

from .formulas import Factor, Product
from .limits import MOST_SUSPECTS
from .rounding import Rounding, Roundings

# These follow checksums.cl.
BEFORE, RESTORE = 0, -1  # stages
MENDING_STAGES = 3  # the last
AGAIN, FAULTS, REPLACED, STATUS_INTS = 0, 1, 2, 6 + 2 * MOST_SUSPECTS
ROWS, COLUMNS, NOTES, C_ROWS, _VECTORS = 0, 1, 2, 8, 12
TRIES = 3


class InjectedFaults(NamedTuple):
    kernel: str
    product: Product
    rate: float


@dataclass(frozen=True)
class Guard:
    kernel: str
    formula: str
    product: Product
    names: tuple[str, ...]  # of the kernel's parameters
    formats: tuple[str, str, str]  # of a, b and c
    roundings: Roundings
    capabilities: Capabilities

    @property
    def name(self) -> str:
        return f"{self.kernel}_checksums"

    @property
    def file(self) -> str:
        return f"{self.name}.cl"

    @property
    def real(self) -> str:
        return DOUBLE if self.capabilities.double else FLOAT

    @property
    def keeps_old(self) -> bool:
        return self.product.beta.number != 0

    @property
    def last_stage(self) -> int:
        return 14 if self.keeps_old else 12

    @property
    def tile(self) -> tuple[int, int]:
        """A processor wants long rows, and a GPU many work-items."""
        return (32, 32) if self.capabilities.is_gpu else (64, 1024)

    @property
    def launch(self) -> tuple[int, int]:
        """The global and the local size. Any others give the same result."""
        return (16384, 64) if self.capabilities.is_gpu else (64, 1)

    def work_values(self, longest: int) -> int:
        length = padded(longest)
        return 2 * length * (_VECTORS + sum(-(-length // side) for side in self.tile))

    @property
    def duty(self) -> str:
        product, names, (band, span) = self.product, self.names, self.tile

        def spelt(factor: Factor) -> str:
            name = factor.position is not None and names[factor.position]
            return (
                f"{factor.number:g}" if not name else name if factor.number == 1 else f"{factor.number:g} times {name}"
            )

        matrices = ", ".join(names[at] for at in (product.a.position, product.b.position, product.c))
        items, group = self.launch
        old = "a buffer as large as the result" if self.keeps_old else "which may be NULL"
        return (
            f"Build {self.file} as a program of its own. Around each launch of {self.kernel}, enqueue {self.name}"
            f" on the same in-order queue, with global size {items} and local size {group}: with stage {BEFORE}"
            f" before it, and with each stage from 1 to {self.last_stage} after it. Then read status[{AGAIN}]."
            f" While that is more than the number of repeats so far, repeat: enqueue stage {RESTORE}, the product and"
            f" the stages after it. Give up after {TRIES} tries."
            f" status[{FAULTS}] counts the faults that a try has found. The arguments are the"
            f" buffers {matrices}; old, {old}; work, a buffer of 2 L ({_VECTORS + 2} + L / {band} + L / {span})"
            f" {self.real}s, where L is the longest side plus 7; status, a buffer of {STATUS_INTS} ints; the result's"
            f" rows m and columns n, and the inner length k, as uints; {spelt(product.alpha)} and"
            f" {spelt(product.beta)} as {self.real}s, rounded as the product rounds them; and the stage, an int."
        )

    @cached_property
    def text(self) -> bytes:
        real, product, roundings = self.real, self.product, self.roundings

        def number(value: float) -> str:
            return words.number(np.inf if value > np.finfo(f"f{width(real)}").max else value, real)

        summing = roundings.sum._replace(overflow=min(roundings.sum.overflow, roundings.operation.overflow))
        rounded = {"OPERAND": roundings.operand, "SUM": summing, "RESULT": roundings.result}
        values = {
            "CHECK": self.name,
            **{f"{name}_FORMAT": format_.upper() for name, format_ in zip("ABC", self.formats, strict=True)},
            "C_BITS": {2: "ushort", 4: "uint", 8: "ulong"}[width(self.formats[2])],
            "A_TRANSPOSED": int(product.a.transposed),
            "B_TRANSPOSED": int(product.b.transposed),
            "KEEPS_OLD": int(self.keeps_old),
            "LAST_STAGE": self.last_stage,
            **dict(zip(("BAND", "SPAN"), self.tile, strict=True)),
            **{
                f"{name}_{field.upper()}": number(value)
                for name, rounding in rounded.items()
                for field, value in rounding._asdict().items()
            },
            "CHECK_UNIT": number(Rounding.of([real]).unit),
            "CHECK_TINY": number(Rounding.of([real]).tiny),
            "TRIES": TRIES,
            "MOST_SUSPECTS": MOST_SUSPECTS,
            "convert_real8": f"convert_{real}8",
        }
        lines = [
            f"/* Checksums for {self.kernel}, by Halfweave: {self.formula}",
            "",
            textwrap.indent(textwrap.fill(self.duty, 110), "   ") + " */",
            *["#pragma OPENCL EXTENSION cl_khr_fp64 : enable"] * (real == DOUBLE),
            *(f"typedef {real}{lanes} real{lanes};" for lanes in ("", 4, 8)),
            "/* A unit is one rounding's largest relative error, and tiny an underflow's absolute one. */",
            *(f"#define {name} {value}" for name, value in values.items()),
            "",
            resources.files(__package__).joinpath("checksums.cl").read_text("utf-8"),
        ]
        return "\n".join(lines).encode()


def padded(length: int) -> int:
    return -(-length // 8) * 8
