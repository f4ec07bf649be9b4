"""How merged threads are spelled in CUDA. Its own vectors have no operators, so lanes.h has a template that does."""

from collections.abc import Iterable
from functools import cache
from importlib import resources

from halfweave.core.formats import HALF
from halfweave.languages.lanes import LanesText
from halfweave.languages.prelude import Prelude

from .builtins import describe
from .words import fitted_struct

_HALF_PAIRS = r"""/* Two halves at a time, which is one instruction. */
#define $PAIRS($op) \
    template <int $N> __device__ inline auto operator $op($lanes<__half, $N> $a, $lanes<__half, $N> $b) { \
        for (int $i = 0; $i < $N; $i += 2) { \
            __half2 $left = __halves2half2($a.$lane[$i], $a.$lane[$i + 1]); \
            __half2 $pair = $left $op __halves2half2($b.$lane[$i], $b.$lane[$i + 1]); \
            $a.$lane[$i] = __low2half($pair); \
            $a.$lane[$i + 1] = __high2half($pair); \
        } \
        return $a; \
    }
$PAIRS(+) $PAIRS(-) $PAIRS(*)"""
_CONVERT = """\
template <class $To, class $T, int $N> __device__ inline auto $convert($lanes<$T, $N> $a)
    $EACH($To, $To($a.$lane[$i]))"""
_SELECT = """\
template <class $M, class $T, int $N>
__device__ inline auto $select($lanes<$M, $N> $mask_of, $lanes<$T, $N> $a, $lanes<$T, $N> $b)
    $EACH($T, $mask_of.$lane[$i] ? $a.$lane[$i] : $b.$lane[$i])"""
_IN_ANY = """\
$FUNCTION bool $in_any($lanes<$T, $N> $a) {
    bool $found = false;
    for (int $i = 0; $i < $N; $i++) $found |= $a.$lane[$i] != 0;
    return $found;
}"""
_BUILTIN = """\
template <int $N, class... $T> __device__ inline auto $@name_of_lanes($lanes<$T, $N>... $a)
    $EACH(decltype(@name($a.$lane[0]...)), @name($a.$lane[$i]...))"""
# A GPU has wide accesses only at aligned addresses.
_LOAD = """\
template <int $N, class $T> __device__ inline $lanes<$T, $N> $load(const $T *$from) {
    if ((size_t)$from % alignof($lanes<$T, $N>) == 0) return *(const $lanes<$T, $N> *)$from;
    $EACH($T, $from[$i])
}"""
_STORE = """\
$FUNCTION void $store($T *$to, $lanes<$T, $N> $x) {
    if ((size_t)$to % alignof($lanes<$T, $N>) == 0) *($lanes<$T, $N> *)$to = $x;
    else for (int $i = 0; $i < $N; $i++) $to[$i] = $x.$lane[$i];
}"""


class CudaLanes(LanesText):
    position_type = "unsigned"

    def __init__(self, prelude: Prelude) -> None:
        self._prelude = prelude

    def _define(self, code: str, name: str) -> str:
        self._prelude.define(_template())
        self._prelude.define(code)
        return self._prelude.prefix + name

    def type(self, base: str, lanes: int) -> str:
        if fitted_struct(base):
            return self._define(_template(), f"lanes<{base}, {lanes}>")
        scalar = self._prelude.builtin_type(base)
        if base == HALF:
            self._define(_HALF_PAIRS, "")
        return self._define(f"typedef $lanes<{scalar}, {lanes}> ${base}_x{lanes};", f"{base}_x{lanes}")

    def vector(self, type_: str, components: Iterable[str]) -> str:
        return f"{type_}({', '.join(components)})"

    def lane(self, vector: str, number: int) -> str:
        return f"{vector}.{self._prelude.prefix}lane[{number}]"

    def conversion(self, source: str, target: str, lanes: int) -> str:
        self.type(target, lanes)
        return f"{self._define(_CONVERT, 'convert')}<{self._prelude.builtin_type(target)}>"

    def select(self, mask: str, chosen: str, other: str) -> str:
        return f"{self._define(_SELECT, 'select')}({mask}, {chosen}, {other})"

    def in_all(self, mask: str) -> str:
        return f"!{self.in_any(f'~({mask})')}"

    def in_any(self, mask: str) -> str:
        return f"{self._define(_IN_ANY, 'in_any')}({mask})"

    def builtin(self, name: str, lanes: int) -> str | None:
        if not describe(name).is_lanewise:
            return None
        return self._define(_BUILTIN.replace("@name", name), f"{name}_of_lanes")

    def wide_conversion(self, function: str, lanes: int) -> str | None:
        if function not in self._prelude.fitted_conversions:
            return None
        name = f"each_{function.removeprefix(self._prelude.prefix)}"
        return self._define(_BUILTIN.replace("@name_of_lanes", name).replace("@name", function), name)

    def load(self, element: str, base: str, lanes: int, space: str) -> str:
        self.type(base, lanes)
        return f"{self._define(_LOAD, 'load')}<{lanes}>({self._address(element, base, 'const ')})"

    def store(self, element: str, base: str, lanes: int, space: str, value: str) -> str:
        return f"{self._define(_STORE, 'store')}({self._address(element, base, '')}, {value})"

    def _address(self, element: str, base: str, qualifier: str) -> str:
        """C++ has two types for each of these, and lanes have only one."""
        if base in ("char", "long", "ulong"):
            return f"({qualifier}{self._prelude.builtin_type(base)} *)&{element}"
        return f"&{element}"


@cache
def _template() -> str:
    return resources.files(__package__).joinpath("lanes.h").read_text("ascii").rstrip()
