"""What each of CUDA's built-in functions does, told from its name."""

import re
from dataclasses import replace
from functools import lru_cache

from halfweave.core.formats import DOUBLE, FLOAT
from halfweave.source.builtins import Builtin, BuiltinKind

# Each is for double, and for float with an `f` at its end.
_MATHS = frozenset(
    """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 erf erfc
    erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp lgamma
    llrint llround log log10 log1p log2 logb lrint lround modf nearbyint norm3d norm4d normcdf normcdfinv pow rcbrt
    remainder remquo rhypot rint rnorm3d rnorm4d round rsqrt scalbln scalbn sin sinh sinpi sqrt tan tanh tanpi tgamma
    trunc y0 y1 yn""".split()
)
_WITH_TWO_RESULTS = ("sincos", "sincosf", "sincospi", "sincospif", "__sincosf")
_OVERLOADED = frozenset("abs min max isfinite isinf isnan signbit".split())
_SHUFFLES = ("__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync")
_OF_GROUPS = re.compile(r"cooperative_groups::.*::(reduce|(in|ex)clusive_scan|shfl\w*)")
_MAKES_VECTOR = re.compile(r"make_(float|double)([234])")
# The intrinsics, with the function that each approximates.
INTRINSICS = {f"__{name}f": name for name in "cos exp exp10 log log10 log2 pow sin tan tanh".split()}
_DIVISIONS = ("__fdividef", "fdividef")

_POSITIONS = ("threadIdx", "blockIdx")
_SIZES = ("blockDim", "gridDim")
_CASTS = frozenset(
    """__half2float __float2half __float2half_rn __double2half __bfloat162float __float2bfloat16 __float2bfloat16_rn
    __double2bfloat16 __half22float2 __float22half2_rn __bfloat1622float2 __float22bfloat162_rn""".split()
)
_LOADS = ("__ldg", "__ldca", "__ldcg", "__ldcs", "__ldlu", "__ldcv")
_STORES = ("__stwb", "__stcg", "__stcs", "__stwt")
_REINTERPRETING = re.compile(r"__\w+_as_\w+|__double2(hi|lo)int|__hiloint2double|memcpy|memset")
# Arithmetic on fixed types. Any name that is not known here may do anything.
_ARITHMETIC = re.compile(
    r"__[fd](add|sub|mul|div|rcp|sqrt|rsqrt)_r[nzud]|__fmaf?_(ieee_)?r[nzud]|__saturatef|nextafterf?|nanf?"
    r"|__(u?(mul24|mul64hi|mulhi|sad|r?hadd)|brev|byte_perm|clz|ffs|popc|funnelshift_\w+|dp[24]a\w*)(ll)?"
    r"|u?(ll)?(min|max)|l?l?abs|make_\w+|dim3::dim3|__builtin_\w+"
    r"|__(u?(int|ll|short)|floats?|double|half|halves|bfloat16|lows?|highs?)\d*2\w+"
    r"|__h(add|sub|mul|div|fma|neg|abs|min|max|eq|ne|lt|le|gt|ge|b\w+2|is\w+)\w*|h2?(exp|log|sin|cos|sqrt|rsqrt|rcp|tanh)\d*"
    r"|operator[-+*/]"
)
_QUICK = frozenset("abs fabs fmin fmax min max floor ceil".split())
_SLOW_COST = 8

_PURE = Builtin(
    kind=BuiltinKind.OTHER,
    is_repeatable=True,
    is_position=False,
    is_own_position=False,
    varies=False,
    depends_on_groups=False,
    depends_on_slices=False,
    is_collective=False,
    cooperates=False,
    synchronises=False,
    is_generic=False,
    is_generic_in_vectors=False,
    is_lanewise=False,
    only_copies=False,
    exact_form=None,
    is_inexact=False,
    has_cheaper_forms=False,
    converts_to=None,
    cost=1,
    lanes=None,
    accesses_halves=False,
    has_float_pixels=False,
    compares_bits=False,
    copies_values=False,
    is_exchange=False,
)
_TOGETHER = replace(_PURE, is_repeatable=False, is_collective=True, cooperates=True, synchronises=True)
_UNKNOWN = replace(_TOGETHER, varies=True, depends_on_groups=True, depends_on_slices=True)


@lru_cache(maxsize=4096)
def describe(name: str) -> Builtin:
    if name in (*_POSITIONS, *_SIZES):
        return _query(name)
    if name in _SHUFFLES:
        return replace(_UNKNOWN, is_generic=True, only_copies=True, cost=0)
    if _OF_GROUPS.fullmatch(name):
        return replace(_UNKNOWN, only_reads_references=True)
    if name.startswith("atomic"):
        return _atomic(name)
    if name in _LOADS:
        return replace(_PURE, kind=BuiltinKind.LOAD, follows_pointer=True)
    if name in _STORES:
        return replace(_PURE, kind=BuiltinKind.STORE, follows_pointer=True, is_repeatable=False)
    if name in ("printf", "assert"):
        return replace(_PURE, kind=BuiltinKind.PRINT, is_repeatable=False)
    if name in ("__syncthreads", "__syncwarp"):
        return _TOGETHER
    return _arithmetic(name) or _UNKNOWN


def _query(name: str) -> Builtin:
    return replace(
        _PURE,
        kind=BuiltinKind.QUERY,
        is_position=name in _POSITIONS,
        is_own_position=name == "threadIdx",
        varies=name == "threadIdx",
        depends_on_groups=True,
        depends_on_slices=True,  # CUDA has no launch with an offset
    )


def _atomic(name: str) -> Builtin:
    is_exchange = name.startswith(("atomicExch", "atomicCAS"))
    return replace(
        _PURE,
        kind=BuiltinKind.ATOMIC,
        is_repeatable=False,
        varies=True,
        synchronises=True,
        follows_pointer=name == "atomicAdd",
        copies_values=is_exchange,
        is_exchange=is_exchange,
    )


def _arithmetic(name: str) -> Builtin | None:
    plain = _plain_name(name)
    if name in INTRINSICS or name in _DIVISIONS:
        exact = INTRINSICS.get(name, "divide")
        return replace(_PURE, is_generic=True, is_lanewise=True, is_inexact=True, exact_form=exact, cost=_SLOW_COST)
    if plain in _MATHS or plain in _OVERLOADED:
        return replace(
            _PURE,
            kind=BuiltinKind.MINIMUM if name == "min" else BuiltinKind.OTHER,
            is_generic=True,
            is_lanewise=not re.match("is|sign|ilog|ll?r[io]", plain),  # whose result has its operands' type
            has_cheaper_forms=plain in INTRINSICS.values(),
            cost=2 if plain == "fma" else 1 if plain in _QUICK else _SLOW_COST,
        )
    if name in _WITH_TWO_RESULTS:
        return replace(_PURE, cost=2 * _SLOW_COST)
    if _MAKES_VECTOR.fullmatch(name):
        return replace(_PURE, is_generic=True, makes_vector=True, cost=0)
    if name in _CASTS:
        return replace(_PURE, kind=BuiltinKind.CONVERSION, is_cast=True)
    if _REINTERPRETING.fullmatch(name):
        return replace(_PURE, kind=BuiltinKind.REINTERPRETATION, is_repeatable=not name.startswith("mem"))
    if name.startswith("nextafter"):
        return replace(_PURE, kind=BuiltinKind.NEXT_AFTER)
    return _PURE if _ARITHMETIC.fullmatch(name) else None


def _plain_name(name: str) -> str:
    """`erf` and `modf` end in an `f` of their own."""
    return name if name in _MATHS or name in _OVERLOADED else name.removesuffix("f")


def exact_in(name: str, base: str) -> str | None:
    """Return the function that computes in float or double what this one does. None is for a division."""
    if name in _DIVISIONS:
        return None
    plain = INTRINSICS.get(name) or _plain_name(name)
    if plain not in _MATHS:
        return name
    return {FLOAT: f"{plain}f", DOUBLE: plain}[base]


def intrinsic_for(name: str) -> str:
    return f"__{_plain_name(name)}f"
