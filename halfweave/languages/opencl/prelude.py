"""The definitions at the top of a woven kernel: only those that its variant needs."""

from halfweave.core.formats import BFLOAT16, DOUBLE, FLOAT, HALF, NUMBERS
from halfweave.languages.capabilities import Capabilities

from . import words
from .words import vector

STORAGE_FORMATS = (HALF, BFLOAT16)

_FP16 = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable"
_FP64 = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable"

_NATIVE_HALF = """\
float $from_half(half $h) { return (float)$h; }
half $to_half(float $x) { return (half)$x; }"""

_STORED_HALF = """\
float $from_half($half $h) {{ {0.load} }}
$half $to_half(float $x) {{ {0.store} }}"""

# For merged work-items, by the scalar function's name. `#` stands for the width.
_WIDE = {
    "from_half": "float# $from_half_x#(ushort# $h) { return vload_half#(0, (const half *)&$h); }",
    "to_half": "ushort# $to_half_x#(float# $x) { ushort# $h; vstore_half#_rte($x, 0, (half *)&$h); return $h; }",
    "from_bfloat16": "float# $from_bfloat16_x#(ushort# $b) { return as_float#(convert_uint#($b) << 16); }",
    "to_bfloat16": """\
ushort# $to_bfloat16_x#(float# $x)
{
    uint# $u = as_uint#($x);
    return convert_ushort#((($u & 0x7fffffff) > 0x7f800000 ? $u | 0x400000 : $u + 0x7fff + ($u >> 16 & 1)) >> 16);
}""",
    "double_to_half": """\
{type} $double_to_half_x#(double# $x)
{
    ulong# $u = as_ulong#($x), $low = 0x1fffffff;
    return {to_half}(convert_float#(as_double#(($u | (($u & $low) + $low)) & ~$low)));
}""",
}

_STREAMING = """\
/* A launch that writes 32 MiB or more bypasses the caches, which saves reading each line first. */
void $stream_{vector}(__global {scalar} *$to, {vector} $x, ulong $items) {{
#if defined(__clang__) && __clang_major__ >= 4
    ulong $bytes = $items * get_global_size(1) * get_global_size(2) * sizeof({scalar});
    if ($bytes >= 32 << 20 && (size_t)$to % sizeof $x == 0)
        __builtin_nontemporal_store($x, (__global {vector} *)$to);
    else
#endif
        *(__global {unaligned} *)$to = $x;
}}"""

_BFLOAT16 = """\
typedef ushort $bfloat16; /* the upper 16 bits of a float */
float $from_bfloat16($bfloat16 $b) { return as_float((uint)$b << 16); }
$bfloat16 $to_bfloat16(float $x)
{
    uint $u = as_uint($x);
    return (($u & 0x7fffffff) > 0x7f800000 ? $u | 0x400000 : $u + 0x7fff + ($u >> 16 & 1)) >> 16;
}"""

_FROM_DOUBLE = {
    HALF: """\
/* By way of float a value would be rounded twice, so the first step rounds to odd. */
{type} $double_to_half(double $x)
{{
    ulong $u = as_ulong($x), $low = 0x1fffffff;
    return $to_half((float)as_double(($u | (($u & $low) + $low)) & ~$low));
}}""",
    BFLOAT16: """\
/* By way of float a value would be rounded twice, so the first step rounds to odd. */
{type} $double_to_bfloat16(double $x)
{{
    float $f = (float)$x;
    return $to_bfloat16(as_float((as_uint($f) - (fabs((double)$f) > fabs($x))) | ($f != $x)));
}}""",
}


class Prelude:
    """Asking for a name is what puts its definition into the prelude."""

    def __init__(self, capabilities: Capabilities, source: str, *, half_type: bool) -> None:
        self.half_type = half_type  # halves are of the type `half`, not 16 bits in a ushort
        self._capabilities = capabilities
        self._definitions: dict[str, None] = {}
        self._helpers: dict[str, str] = {}
        # A kernel that was woven before has the usual names already.
        self.prefix = next(name for n in range(len(source) + 1) if (name := f"hw{n or ''}_") not in source)

    def text(self) -> str:
        if not self._definitions:
            return ""
        lines = ["/* Definitions for the changes below, by Halfweave. */", *self._definitions, "", ""]
        return "\n".join(lines).replace("$", self.prefix)

    @property
    def extensions(self) -> set[str]:
        """Those that the text below the prelude relies on."""
        uses_half = self.half_type and self._half() in self._definitions
        return {
            name for name, used in (("cl_khr_fp16", uses_half), ("cl_khr_fp64", _FP64 in self._definitions)) if used
        }

    def type(self, format_: str, lanes: int = 1) -> str:
        if format_ == DOUBLE:
            return vector(DOUBLE, lanes)
        if format_ == FLOAT:
            return vector(FLOAT, lanes)
        self.define(_BFLOAT16 if format_ == BFLOAT16 else self._half())
        if format_ == HALF and self.half_type:
            return vector(HALF, lanes)
        if lanes > 1:
            self.define(f"typedef ushort{lanes} ${format_}{lanes};")
        return self.prefix + vector(format_, lanes)

    def enable_double(self) -> None:
        self.define(_FP64)

    def conversion(self, source: str, target: str, lanes: int) -> str:
        """The function between a storage format and float, or from double to a storage format."""
        if source in STORAGE_FORMATS:
            name = f"from_{source}"
        else:
            name = f"double_to_{target}" if source == DOUBLE else f"to_{target}"
        source_type, target_type = self.type(source, lanes), self.type(target, lanes)
        if source == DOUBLE:
            self.enable_double()
            self.define(_FROM_DOUBLE[target].format(type=self.type(target)))
        if lanes > 1:
            parts = ", ".join(f"${name}($v.s{lane:x})" for lane in range(lanes))
            self.define(f"{target_type} ${name}{lanes}({source_type} $v) {{ return ({target_type})({parts}); }}")
        return self.prefix + vector(name, lanes)

    @property
    def lacks_half_builtins(self) -> bool:
        return self._capabilities.hidden_half

    def unaligned(self, scalar: str, lanes: int) -> str:
        """A vector type that may start at any element. Under PoCL, vloadn and vstoren take three times as long."""
        self.define(f"typedef {scalar}{lanes} __attribute__((aligned({NUMBERS[scalar]}))) ${scalar}{lanes}_at;")
        return f"{self.prefix}{scalar}{lanes}_at"

    def streaming_store(self, scalar: str, lanes: int) -> str:
        unaligned = self.unaligned(scalar, lanes)
        self.define(_STREAMING.format(scalar=scalar, vector=vector(scalar, lanes), unaligned=unaligned))
        return f"{self.prefix}stream_{scalar}{lanes}"

    def wide_conversion(self, function: str, lanes: int) -> str | None:
        """What does the work of this function of the prelude for merged work-items, if there is such a thing."""
        name = function.removeprefix(self.prefix)
        if name == function or name not in _WIDE:
            return None
        if self.half_type and name in ("from_half", "to_half"):
            source, target = (HALF, FLOAT) if name == "from_half" else (FLOAT, HALF)
            return self.conversion(source, target, lanes) if self.lacks_half_builtins else f"convert_{target}{lanes}"
        text = _WIDE[name]
        if name == "double_to_half":
            text = text.replace("{to_half}", self.wide_conversion(f"{self.prefix}to_half", lanes) or "")
        self.define(text.replace("{type}", "half#" if self.half_type else "ushort#").replace("#", str(lanes)))
        return f"{function}_x{lanes}"

    def helper(self, stem: str, result: str, parameters: str, body: str) -> str:
        """A function for what an expression cannot do in place."""
        rest = f"({parameters}) {{ {body} }}"
        name = self._helpers.setdefault(result + rest, f"{self.prefix}{stem}_{len(self._helpers) + 1}")
        self.define(f"{result} {name}{rest}")
        return name

    def define(self, definition: str) -> None:
        self._definitions[definition] = None

    def _half(self) -> str:
        if self.half_type:
            hidden = ["#define cl_khr_fp16 1", _FP16, "#undef cl_khr_fp16"]
            return "\n".join([*(hidden if self._capabilities.hidden_half else [_FP16]), _NATIVE_HALF])
        spelling = words.SPELLINGS[self._capabilities.spelling]
        lines = [_STORED_HALF.format(words.SPELLINGS[words.PORTABLE])]
        if spelling.condition:
            pragma = [_FP16] if "cl_khr_fp16" in spelling.condition else []
            lines = [
                f"#if {spelling.condition}",
                *pragma,
                _STORED_HALF.format(spelling),
                "#else",
                *lines,
                "#endif",
            ]
        return "\n".join(["typedef ushort $half; /* the bits of an IEEE 754 half */", *lines])
