"""Which format an operation runs in, and which C type carries it out. docs/variants.md has the rules."""

from collections.abc import Sequence
from typing import NamedTuple

from halfweave.core.formats import DOUBLE, FLOAT, FORMATS, HALF, width
from halfweave.languages.capabilities import Capabilities
from halfweave.transforms.values import Value

from .constants import Numbers, rounded, survive


class Arithmetic(NamedTuple):
    """How one operation is computed."""

    format: str  # that its result is rounded to
    type: str  # that C computes it in, which is wider where half is emulated

    @property
    def unrounded(self) -> str | None:
        return None if self.type == self.format else self.type


def operation_format(operands: Sequence[Value], original: str, narrowest: str) -> str:
    """Return the widest format among the variables, widened further until the constants survive in it.

    `original` is the operation's format in the original, and `narrowest` is the variant's arithmetic.
    """
    formats = {_operand_format(operand) for operand in operands if not operand.constant} or {FLOAT}
    least_width = max(map(width, (narrowest, *formats)))
    constants = tuple(number for operand in operands for number in constant_values(operand, original))
    for format_ in (HALF, FLOAT):
        if width(format_) >= least_width and (not constants or survive(constants, format_)):
            return format_
    return DOUBLE


def computing_type(format_: str, operator: str, capabilities: Capabilities, *, is_builtin: bool) -> str:
    if format_ != HALF:
        return format_
    if is_builtin:
        return FLOAT
    if capabilities.native_half:
        return HALF
    # A device's float division may be 2.5 ULP off, which is too coarse to round to half from.
    return DOUBLE if operator == "/" and capabilities.double else FLOAT


def constant_values(operand: Value, original: str) -> Numbers:
    """Return the values that an operation of the original gets from a constant. A variable gives none."""
    return rounded(operand.constant.values, original) if operand.constant else ()


def _operand_format(operand: Value) -> str:
    """An integer counts as a float, and a format that languages have no type for as the one that it computes in."""
    if operand.format is None:
        return FLOAT
    if operand.fitted:
        return operand.fitted.decodes_to
    format_ = FORMATS[operand.format]
    return format_.name if format_.is_declarable else format_.computes_in
