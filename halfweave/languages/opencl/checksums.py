"""The checksum program for a matrix product: `checksums.cl`, under the definitions that fit it to one product."""

import math
from importlib import resources

import numpy as np

from halfweave.core.errors import InputError
from halfweave.core.formats import DOUBLE, dtype_of, unsigned_like
from halfweave.languages.language import ChecksumSettings

from . import words

_MATRIX_FORMATS = ("double", "float", "half", "bfloat16")  # that checksums.cl loads and stores


def checksum_program(settings: ChecksumSettings) -> str:
    for format_ in settings.formats:
        if format_ not in _MATRIX_FORMATS:
            raise InputError(f"checksums cannot read a matrix in {format_}, only in {', '.join(_MATRIX_FORMATS)}")
    real, (a, b, c) = settings.real, settings.formats
    macros = {
        "CHECK": settings.kernel,
        "A_FORMAT": a.upper(),
        "B_FORMAT": b.upper(),
        "C_FORMAT": c.upper(),
        "C_BITS": unsigned_like(c),
        **{name: _literal(value, real) for name, value in settings.constants.items()},
        "convert_real8": f"convert_{real}8",
    }
    lines = [settings.comment]
    if real == DOUBLE:
        lines.append(words.enabling(words.FP64))
    lines += [f"typedef {words.vector(real, lanes)} {words.vector('real', lanes)};" for lanes in (1, 4, 8)]
    lines.append("/* A unit is one rounding's largest relative error, and tiny an underflow's absolute one. */")
    lines += [f"#define {name} {value}" for name, value in macros.items()]
    return "\n".join([*lines, "", resources.files(__package__).joinpath("checksums.cl").read_text("utf-8")])


def _literal(value: int | float, real: str) -> str:
    if isinstance(value, int):
        return str(value)
    return words.number(math.inf if value > np.finfo(dtype_of(real)).max else value, real)
