"""How OpenCL C spells types, numbers, the placeholders of portable C, and conversions of halves."""

import math
from dataclasses import dataclass

from halfweave.core.formats import DOUBLE, FLOAT, INTEGERS, round_to

FP16, FP64 = "cl_khr_fp16", "cl_khr_fp64"

# The placeholders that have a vector form, whose name ends in the number of lanes.
WORDS_WITH_LANES = {
    "float": "float",
    "u8": "uchar",
    "u16": "ushort",
    "u32": "uint",
    "u64": "ulong",
    "bits_of_float": "as_uint",
    "float_from_bits": "as_float",
    "bits_of_double": "as_ulong",
    "double_from_bits": "as_double",
}
WORDS = WORDS_WITH_LANES | {
    "function": "",
    "noinline": "__attribute__((noinline))",
    "global": "__global",
    "local": "__local",
    "local_variable": "__local",
    "global_id": "get_global_id",
    "local_id": "get_local_id",
    "group_id": "get_group_id",
    "global_size": "get_global_size",
    "local_size": "get_local_size",
    "group_count": "get_num_groups",
    "sync_group": "barrier(CLK_LOCAL_MEM_FENCE)",
    "fetch_add": "atomic_add",
    "fetch_min": "atomic_min",
    "fetch_increment": "atomic_inc",
    "leading_zeros": "clz",
}


def enabling(extension: str) -> str:
    return f"#pragma OPENCL EXTENSION {extension} : enable"


def vector(base: str, lanes: int) -> str:
    return f"{base}{lanes}" if lanes > 1 else base


def number(value: float, type_: str) -> str:
    """Return the shortest literal of exactly this value."""
    if type_ in INTEGERS:
        return f"({type_}){int(value)}"
    if math.isnan(value):
        as_float = "NAN"
    elif math.isinf(value):
        as_float = "INFINITY" if value > 0 else "-INFINITY"
    elif type_ == DOUBLE:
        return repr(float(value))
    else:
        as_float = f"{round_to(value, FLOAT)[()]!s}f"
    return as_float if type_ == FLOAT else f"({type_}){as_float}"


@dataclass(frozen=True)
class HalfSpelling:
    """One way to convert between float and the bits of a half: the bodies of two functions."""

    load: str
    store: str
    condition: str | None = None  # under which a compiler has it

    @property
    def functions(self) -> str:
        return f"float $from_half($half $h) {{ {self.load} }}\n$half $to_half(float $x) {{ {self.store} }}"


# `$` stands for the prefix of the prelude's names.
PORTABLE = "vload"
SPELLINGS = {
    "builtin": HalfSpelling(
        "return __builtin_load_halff((const half *)&$h);",
        "$half $h; __builtin_store_halff($x, (half *)&$h); return $h;",
        "defined(__clang__) && __clang_major__ >= 6",
    ),
    "cast": HalfSpelling("return (float)as_half($h);", "return as_ushort((half)$x);", f"defined({FP16})"),
    PORTABLE: HalfSpelling(
        "return vload_half(0, (const half *)&$h);",
        "$half $h; vstore_half_rte($x, 0, (half *)&$h); return $h;",
    ),
}
