"""The formats as a C host has them: a type for each, and functions that convert values and whole arrays.

For a storage format NAME these are `halfweave_NAME`, `halfweave_NAME_from_double` and `halfweave_NAME_to_double`, and
for arrays `halfweave_NAME_from_doubles`, `_from_floats`, `_to_doubles` and `_to_floats`. conversions.h and arrays.h
have quick ones for some formats. Any other format gets them from its own portable C. Those of the fitted formats are
in fitted.h, and take a scale and an offset too.
"""

from collections.abc import Collection
from importlib import resources

from halfweave.core.formats import FITTED_FORMATS, FORMATS, INTEGERS, STORAGE_FORMATS, is_unsigned
from halfweave.core.formats.encoded import EncodedFormat
from halfweave.core.formats.portable_c import fill

_WORDS = {
    "function": "static inline",
    "float": "float",
    "u8": "uint8_t",
    "u16": "uint16_t",
    "u32": "uint32_t",
    "u64": "uint64_t",
    "bits_of_float": "$bits_of_float",
    "float_from_bits": "$float_from_bits",
}

# A host may include the headers of several campaigns, so each of these has an include guard.
_FLOAT_BITS = """\
#ifndef HALFWEAVE_FLOAT_BITS
#define HALFWEAVE_FLOAT_BITS
#include <math.h>
static inline uint32_t $bits_of_float(float x) { uint32_t u; memcpy(&u, &x, sizeof u); return u; }
static inline float $float_from_bits(uint32_t u) { float x; memcpy(&x, &u, sizeof x); return x; }
#endif"""
_FORMAT = """\
#ifndef HALFWEAVE_FORMAT_{name}
#define HALFWEAVE_FORMAT_{name}
{definitions}
{from_double}
static inline ${name} ${name}_from_double(double value) {{ return $double_to_{name}(value); }}
static inline double ${name}_to_double(${name} bits) {{ return $from_{name}(bits); }}
{arrays}
#endif"""
_ARRAY = """\
static inline void {function}({target} *to, const {source} *from, size_t count)
{{
    for (size_t at = 0; at < count; at++)
        to[at] = {convert}(from[at]);
}}"""


def c_type(number: str) -> str:
    """Return the host's type for a format or an integer type."""
    if number in INTEGERS:
        bits = 8 * INTEGERS[number]
        return f"uint{bits}_t" if is_unsigned(number) else f"int{bits}_t"
    return f"halfweave_{number}" if number in STORAGE_FORMATS or number in FITTED_FORMATS else number


def conversion_code(formats: Collection[str] = STORAGE_FORMATS) -> str:
    """Return the part that every header shares, and what these formats need beyond it."""
    files = resources.files(__package__)
    shared = "\n\n".join(files.joinpath(name).read_text().strip() for name in ("conversions.h", "arrays.h"))
    further = [
        portable_conversions(format_)
        for name, format_ in FORMATS.items()
        if name in formats and isinstance(format_, EncodedFormat) and f" {c_type(name)};" not in shared
    ]
    if not FITTED_FORMATS.keys().isdisjoint(formats):
        further.append(files.joinpath("fitted.h").read_text().strip())
    return "\n\n".join([shared, *further])


def portable_conversions(format_: EncodedFormat) -> str:
    """Return a format's type and functions, from the same code that kernels convert it with."""
    name = format_.name
    arrays = []
    for host, narrowing in (("double", f"$double_to_{name}"), ("float", f"$to_{name}")):
        arrays += [
            _ARRAY.format(function=f"${name}_from_{host}s", target=f"${name}", source=host, convert=narrowing),
            _ARRAY.format(function=f"${name}_to_{host}s", target=host, source=f"${name}", convert=f"$from_{name}"),
        ]
    code = _FORMAT.format(
        name=name,
        definitions=format_.c_definitions(explicit_cast=True),
        from_double=format_.c_from_double(),
        arrays="\n".join(arrays),
    )
    return fill(f"{_FLOAT_BITS}\n\n{code}", _WORDS.__getitem__).replace("$", "halfweave_")
