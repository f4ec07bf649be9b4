"""How CUDA spells types, numbers and the placeholders of portable C."""

import math
import re

from halfweave.core.formats import DOUBLE, FITTED_FORMATS, FLOAT, HALF, INTEGERS, round_to

BFLOAT16 = "bfloat16"
LANE_NAMES = ("x", "y", "z", "w")

SCALARS = {
    HALF: "__half",
    BFLOAT16: "__nv_bfloat16",
    "char": "signed char",
    "uchar": "unsigned char",
    "ushort": "unsigned short",
    "uint": "unsigned",
    "long": "long long",
    "ulong": "unsigned long long",
}
HEADERS = {HALF: "cuda_fp16.h", BFLOAT16: "cuda_bf16.h"}

WORDS = {
    "float": "float",
    "u8": SCALARS["uchar"],
    "u16": SCALARS["ushort"],
    "u32": SCALARS["uint"],
    "u64": SCALARS["ulong"],
    "bits_of_float": "__float_as_uint",
    "float_from_bits": "__uint_as_float",
    "bits_of_double": "__double_as_longlong",
    "double_from_bits": "__longlong_as_double",
    "function": "__device__ inline",
    "noinline": "",
    "global": "",
    "local": "",
    "local_variable": "__shared__",
    "sync_group": "__syncthreads()",
    "leading_zeros": "__clzll",
}
# CUDA has no function for these, so the prelude defines one. `#` stands for the axis.
POSITIONS = {
    "local_id": "threadIdx.#",
    "group_id": "blockIdx.#",
    "local_size": "blockDim.#",
    "group_count": "gridDim.#",
    "global_id": "(size_t)blockIdx.# * blockDim.# + threadIdx.#",
    "global_size": "(size_t)gridDim.# * blockDim.#",
}
# CUDA's own atomics take no pointer to volatile.
ATOMICS = {
    "fetch_add": "$Int $fetch_add(volatile $Int *$p, $Int $x) { return atomicAdd(($Int *)$p, $x); }",
    "fetch_min": "$Int $fetch_min(volatile $Int *$p, $Int $x) { return atomicMin(($Int *)$p, $x); }",
    "fetch_increment": "$Int $fetch_increment(volatile $Int *$p) { return atomicAdd(($Int *)$p, 1); }",
}

_SIXTEEN_BITS = {
    "__half": (HALF, 1),
    "__half2": (HALF, 2),
    "__nv_bfloat16": (BFLOAT16, 1),
    "__nv_bfloat162": (BFLOAT16, 2),
}
_VECTOR = re.compile(r"(u?(?:char|short|int|long)|float|double)(?:long)?([234])")
_FITTED_STRUCT = re.compile(rf"hw\d*_({'|'.join(FITTED_FORMATS)})_\w*")


def number_type(struct: str) -> tuple[str, int] | None:
    if struct == "dim3":
        return "uint", 3
    if vector := _VECTOR.fullmatch(struct):
        return vector[1], int(vector[2])
    return _SIXTEEN_BITS.get(struct)


def fitted_struct(struct: str) -> str | None:
    """Return the stored number's type, if weaving gives this name to the struct of a site in a fitted format."""
    found = _FITTED_STRUCT.fullmatch(struct)
    return FITTED_FORMATS[found[1]].stored_as if found else None


def scalar(base: str) -> str:
    return SCALARS.get(base, base)


def number(value: float, type_: str) -> str:
    """Return the shortest literal of exactly this value."""
    if type_ in INTEGERS:
        return f"({scalar(type_)}){int(value)}"
    if math.isnan(value):
        as_float = "NAN"
    elif math.isinf(value):
        as_float = "INFINITY" if value > 0 else "-INFINITY"
    elif type_ == DOUBLE:
        return repr(float(value))
    else:
        as_float = f"{round_to(value, FLOAT)[()]!s}f"
    return as_float if type_ == FLOAT else f"({scalar(type_)}){as_float}"
