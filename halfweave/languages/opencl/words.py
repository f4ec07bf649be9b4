"""How OpenCL C spells types, numbers and conversions of halves."""

import math
from dataclasses import dataclass

from halfweave.core.formats import DOUBLE, FLOAT, HALF, INTEGERS, round_to


def vector(base: str, lanes: int) -> str:
    return base + (str(lanes) if lanes > 1 else "")


def mask_type(format_: str, lanes: int) -> str:
    """The integer type that selects among values of a format, and that comparing such vectors gives."""
    return vector({HALF: "short", FLOAT: "int", DOUBLE: "long"}[format_], lanes)


def number(value: float, type_: str) -> str:
    """The shortest literal of exactly this value."""
    if type_ in INTEGERS:
        return f"({type_}){int(value)}"
    if not math.isfinite(value):
        name = "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
        return name if type_ == FLOAT else f"({type_}){name}"
    if type_ == DOUBLE:
        return repr(float(value))
    digits = f"{round_to(value, FLOAT)[()]!s}f"
    return digits if type_ == FLOAT else f"({type_}){digits}"


@dataclass(frozen=True)
class Spelling:
    """One way to convert between float and the bits of a half: the bodies of two functions."""

    load: str
    store: str
    condition: str | None = None  # when a compiler has it


# `$` stands for the prefix of the prelude's names.
PORTABLE = "vload"
SPELLINGS = {
    "builtin": Spelling(
        "return __builtin_load_halff((const half *)&$h);",
        "$half $h; __builtin_store_halff($x, (half *)&$h); return $h;",
        "defined(__clang__) && __clang_major__ >= 6",
    ),
    "cast": Spelling("return (float)as_half($h);", "return as_ushort((half)$x);", "defined(cl_khr_fp16)"),
    PORTABLE: Spelling(
        "return vload_half(0, (const half *)&$h);",
        "$half $h; vstore_half_rte($x, 0, (half *)&$h); return $h;",
    ),
}
