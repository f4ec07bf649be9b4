"""What each of OpenCL C's built-in functions does, told from its name."""

import re
from functools import lru_cache

from halfweave.core.formats import FORMATS
from halfweave.source.builtins import Builtin, BuiltinKind

LANES = (1, 2, 3, 4, 8, 16)

# Built-ins that exist for every floating-point type, and take all such arguments in the same one.
# nextafter, isnormal and bitselect are not among them: in another type they would mean something else.
GENERIC = frozenset(
    """acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi
    erf erfc exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ilogb ldexp lgamma
    lgamma_r log log2 log10 log1p logb mad maxmag minmag modf pow pown powr remainder remquo rint
    rootn round rsqrt sin sincos sinh sinpi sqrt tan tanh tanpi tgamma trunc clamp degrees max min mix
    radians sign smoothstep step cross distance dot length normalize isequal isnotequal isgreater
    isgreaterequal isless islessequal islessgreater isfinite isinf isnan isordered isunordered
    signbit select shuffle shuffle2""".split()
)

# Built-ins that exist for float alone, with what takes their place in double.
FLOAT_ONLY = {
    **{
        f"{family}_{name}": name
        for family in ("native", "half")
        for name in """cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan""".split()
    },
    **{f"fast_{name}": name for name in ("distance", "length", "normalize")},
}

_INEXACT = frozenset(name for name in FLOAT_ONLY if name.startswith(("native_", "half_")))
_WITH_CHEAPER_FORMS = GENERIC.intersection(FLOAT_ONLY[name] for name in _INEXACT)

SHUFFLES = ("shuffle", "shuffle2")
_GROUP_ARITHMETIC = re.compile(r"(work|sub)_group_(non_uniform_|clustered_)?(reduce_|scan_|all_equal)\w*")
_GROUP_COPY = re.compile(r"(intel_)?(work|sub)_group_(non_uniform_|clustered_)?(broadcast|shuffle|rotate)\w*")

_KINDS_BY_NAME = {
    **dict.fromkeys(SHUFFLES, BuiltinKind.SHUFFLE),
    "async_work_group_copy": BuiltinKind.COPY,
    "async_work_group_strided_copy": BuiltinKind.COPY,
    "bitselect": BuiltinKind.REINTERPRETATION,
    "clamp": BuiltinKind.CLAMP,
    "min": BuiltinKind.MINIMUM,
    "nan": BuiltinKind.NAN,
    "nextafter": BuiltinKind.NEXT_AFTER,
    "prefetch": BuiltinKind.PREFETCH,
    "printf": BuiltinKind.PRINT,
    "select": BuiltinKind.SELECT,
}
_KINDS_BY_PREFIX = {
    "as_": BuiltinKind.REINTERPRETATION,
    "atom_": BuiltinKind.ATOMIC,
    "atomic_": BuiltinKind.ATOMIC,
    "convert_": BuiltinKind.CONVERSION,
    "get_": BuiltinKind.QUERY,
    "read_image": BuiltinKind.IMAGE_READ,
    "vload": BuiltinKind.LOAD,
    "vstore": BuiltinKind.STORE,
    "write_image": BuiltinKind.IMAGE_WRITE,
}
# The loads and stores that can be rewritten for another format. Other rounding modes and aligned forms cannot.
_ACCESS_LANES = {
    pattern.format(lanes if lanes > 1 else ""): lanes
    for pattern in ("vload{}", "vstore{}", "vload_half{}", "vstore_half{}", "vstore_half{}_rte")
    for lanes in LANES
}

# How the names of each family start.
# Any of a GPU's own instructions may wait for other work-items, or tell them apart.
_INSTRUCTIONS = ("intel_sub_group_", "__builtin_amdgcn_", "__nvvm_")
COLLECTIVE = ("barrier", "work_group_", "sub_group_", "async_", "wait_group", *_INSTRUCTIONS)
_ACTING = ("atom_", "atomic_", "printf", "vstore", "write_", "read_pipe", *COLLECTIVE)
_ATOMIC_COPIES = ("atom_xchg", "atomic_xchg", "atomic_exchange", "atomic_init", "atomic_load", "atomic_store")
_VARYING = tuple("get_global_id get_local_id get_global_linear get_local_linear get_sub_group atom sub_group_".split())
_OF_GROUPS = tuple("get_global_linear get_local_ get_enqueued_ get_group_id get_num_groups get_global_offset".split())
_OF_LAUNCH = tuple("get_global_linear get_global_size get_global_offset get_group_id get_num_groups".split())
_COOPERATING = (*COLLECTIVE, "get_sub_group", "mem_fence", "read_mem_")
_OF_HALVES = ("vload_half", "vloada_half", "vstore_half", "vstorea_half")
# Their vector forms mean something else than the scalar one in each lane.
_ACROSS_LANES = ("is", "signbit", "select", "dot", "cross", "length", "distance", "normalize", "fast_")

_SYNCHRONISING = re.compile("barrier|fence|atom|work_group_|sub_group_|wait_group")
_LANEWISE = frozenset(
    [name for name in (*GENERIC, *FLOAT_ONLY) if not name.startswith(_ACROSS_LANES)]
    + "abs abs_diff add_sat sub_sat hadd rhadd clz popcount mul24 mad24 mul_hi mad_hi rotate bitselect".split()
    + ["nextafter"]
)
_QUICK = frozenset("fabs fmin fmax min max clamp floor ceil dot mix".split())
_SLOW_COST = 8


@lru_cache(maxsize=4096)
def describe(name: str) -> Builtin:
    return Builtin(
        kind=_kind(name),
        is_repeatable=repeatable(name),
        is_position=name in ("get_global_id", "get_local_id", "get_group_id"),
        is_own_position=name in ("get_global_id", "get_local_id"),
        varies=name.startswith((*_VARYING, *_INSTRUCTIONS)),
        depends_on_groups=name.startswith((*_OF_GROUPS, *_INSTRUCTIONS)),
        depends_on_slices=name.startswith((*_OF_LAUNCH, *_INSTRUCTIONS)),
        is_collective=name.startswith(COLLECTIVE),
        cooperates=name.startswith(_COOPERATING),
        synchronises=bool(_SYNCHRONISING.search(name)) or name.startswith(_INSTRUCTIONS),
        is_generic=_is_generic(name),
        is_generic_in_vectors=_is_generic(name) and not name.startswith("intel_"),  # none for vectors of doubles
        is_lanewise=name in _LANEWISE,
        only_copies=_only_copies(name),
        exact_form=FLOAT_ONLY.get(name),
        is_inexact=name in _INEXACT,
        has_cheaper_forms=name in _WITH_CHEAPER_FORMS,
        converts_to=next((format_ for format_ in FORMATS if name.startswith(f"convert_{format_}")), None),
        cost=_cost(name),
        lanes=_ACCESS_LANES.get(name),
        accesses_halves=name.startswith(_OF_HALVES),
        has_float_pixels=name in ("read_imagef", "write_imagef"),
        compares_bits=name.startswith("atomic_compare_exchange"),
        copies_values=name.startswith(_ATOMIC_COPIES),
        is_exchange="xchg" in name,
    )


def repeatable(name: str) -> bool:
    return not name.startswith(_ACTING)


def _is_generic(name: str) -> bool:
    is_of_group = bool(_GROUP_COPY.fullmatch(name) or _GROUP_ARITHMETIC.fullmatch(name))
    return is_of_group or name in GENERIC or name in FLOAT_ONLY


def _only_copies(name: str) -> bool:
    return name == "select" or name in SHUFFLES or bool(_GROUP_COPY.fullmatch(name))


def _kind(name: str) -> BuiltinKind:
    if name in _KINDS_BY_NAME:
        return _KINDS_BY_NAME[name]
    if name.startswith(_INSTRUCTIONS) and not _is_generic(name):
        return BuiltinKind.INSTRUCTION
    return next((kind for prefix, kind in _KINDS_BY_PREFIX.items() if name.startswith(prefix)), BuiltinKind.OTHER)


def _cost(name: str) -> int:
    if _only_copies(name):
        return 0
    if name in ("fma", "mad"):
        return 2
    return 1 if name in _QUICK or _GROUP_ARITHMETIC.fullmatch(name) else _SLOW_COST
