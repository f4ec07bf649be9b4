"""How merged work-items are spelled in OpenCL C, whose own vectors have all the operators."""

from collections.abc import Iterable

from halfweave.core.formats import FLOAT, FORMATS, HALF, STORAGE_FORMATS, unsigned_like, width
from halfweave.core.formats.encoded import EncodedFormat
from halfweave.languages.lanes import LanesText
from halfweave.languages.prelude import Prelude

from . import words

# In these three, `#` stands for the number of lanes.
_WIDE_FROM_HALF = "float# $from_half_x#(ushort# $h) { return vload_half#(0, (const half *)&$h); }"
_WIDE_TO_HALF = "ushort# $to_half_x#(float# $x) { ushort# $h; vstore_half#_rte($x, 0, (half *)&$h); return $h; }"
_WIDE_DOUBLE_TO_HALF = """\
@halves $double_to_half_x#(double# $x)
{
    ulong# $u = as_ulong#($x), $low = 0x1fffffff;
    return @to_half(convert_float#(as_double#(($u | (($u & $low) + $low)) & ~$low)));
}"""

# A GPU has wide accesses only at aligned addresses, so its compiler splits any that may not be.
_WIDE_LOAD = """\
@vector @name(@pointer @scalar *$from) {
    if ((size_t)$from % sizeof(@vector) == 0) return *(@pointer @vector *)$from;
    return @elements;
}"""
_WIDE_STORE = """\
void @name(@pointer @scalar *$to, @vector $x) {
    if ((size_t)$to % sizeof(@vector) == 0) *(@pointer @vector *)$to = $x;
    else { @stores }
}"""

_STREAMING_STORE = """\
/* A launch that writes 32 MiB or more bypasses the caches, which saves reading each line first. */
void $stream_@vector(__global @scalar *$to, @vector $x, ulong $items) {
#if defined(__clang__) && __clang_major__ >= 4
    ulong $bytes = $items * get_global_size(1) * get_global_size(2) * sizeof(@scalar);
    if ($bytes >= 32 << 20 && (size_t)$to % sizeof $x == 0)
        __builtin_nontemporal_store($x, (__global @vector *)$to);
    else
#endif
        *(__global @unaligned *)$to = $x;
}"""


class OpenCLLanes(LanesText):
    position_type = "size_t"

    def __init__(self, prelude: Prelude) -> None:
        self._prelude = prelude

    def type(self, base: str, lanes: int) -> str:
        return self._prelude.builtin_type(base, lanes)

    def vector(self, type_: str, components: Iterable[str]) -> str:
        return self._prelude.vector(type_, components)

    def lane(self, vector: str, number: int) -> str:
        return self._prelude.lane(vector, number)

    def conversion(self, source: str, target: str, lanes: int) -> str:
        return self._prelude.vector_conversion(source, target, lanes)

    def select(self, mask: str, chosen: str, other: str) -> str:
        return f"{mask} ? {chosen} : {other}"

    def in_all(self, mask: str) -> str:
        return f"all({mask})"

    def in_any(self, mask: str) -> str:
        return f"any({mask})"

    def builtin(self, name: str, lanes: int) -> str:
        return f"{name}{lanes}" if name.startswith("as_") else name

    def wide_conversion(self, function: str, lanes: int) -> str | None:
        if with_lanes := self._prelude.fitted_conversions.get(function):
            return with_lanes(lanes)
        if not function.startswith(self._prelude.prefix):
            return None
        match function.removeprefix(self._prelude.prefix).split("_", 1):
            case ["from", name] if name in STORAGE_FORMATS:
                return self._wide_conversion(name, lanes, decodes=True)
            case ["to", name] if name in STORAGE_FORMATS:
                return self._wide_conversion(name, lanes, decodes=False)
            case ["double", "to_half"]:
                to_half = self._wide_conversion(HALF, lanes, decodes=False)
                halves = words.vector(HALF if self._prelude.half_type else "ushort", lanes)
                self._prelude.define(
                    self._prelude.spell(_WIDE_DOUBLE_TO_HALF.replace("#", str(lanes)), halves=halves, to_half=to_half)
                )
                return f"{function}_x{lanes}"
        return None

    def _wide_conversion(self, name: str, lanes: int, *, decodes: bool) -> str:
        """Return the quickest function from a vector in a storage format to one of floats, or the other way."""
        format_ = FORMATS[name]
        source, target = (name, FLOAT) if decodes else (FLOAT, name)
        function = f"from_{name}_x{lanes}" if decodes else f"to_{name}_x{lanes}"
        if isinstance(format_, EncodedFormat) and format_.converts_vectors:
            self._prelude.define(self._on_vectors(format_, function, lanes, decodes=decodes))
        elif name == HALF and not self._prelude.half_type:
            code = _WIDE_FROM_HALF if decodes else _WIDE_TO_HALF
            self._prelude.define(code.replace("#", str(lanes)))
        elif name == HALF and not self._prelude.capabilities.hidden_half:
            return self._prelude.vector_cast(target, lanes)
        else:
            return self._prelude.conversion(source, target, lanes)
        return self._prelude.prefix + function

    def _on_vectors(self, format_: EncodedFormat, function: str, lanes: int, *, decodes: bool) -> str:
        """Return a format's own code for one of its conversions, with vectors in place of its scalars."""
        stored = unsigned_like(format_.name)
        if decodes:
            code = format_.to_float.definition(f"@float ${function}({stored}{lanes} $b)")
        else:
            signature = f"{stored}{lanes} ${function}(@float $x)"
            code = format_.from_float.definition(signature, self._prelude.vector_cast(stored, lanes))
        vector_words = {word: f"{scalar}{lanes}" for word, scalar in words.WORDS_WITH_LANES.items()}
        return self._prelude.spell(code, stored_bits=f"convert_uint{lanes}($b)", **vector_words)

    def load(self, element: str, base: str, lanes: int, space: str) -> str:
        if not self._prelude.capabilities.is_gpu:
            return f"*(__{space} const {self._unaligned_type(base, lanes)} *)&{element}"
        vector = words.vector(base, lanes)
        elements = self.vector(vector, (f"$from[{lane}]" for lane in range(lanes)))
        name, pointer = f"{self._prelude.prefix}load_{space}_{vector}", f"__{space} const"
        self._prelude.define(
            self._prelude.spell(_WIDE_LOAD, name=name, pointer=pointer, scalar=base, vector=vector, elements=elements)
        )
        return f"{name}(&{element})"

    def store(self, element: str, base: str, lanes: int, space: str, value: str) -> str:
        if not self._prelude.capabilities.is_gpu:
            return f"*(__{space} {self._unaligned_type(base, lanes)} *)&{element} = {value}"
        vector = words.vector(base, lanes)
        stores = " ".join(f"$to[{lane}] = {self.lane('$x', lane)};" for lane in range(lanes))
        name, pointer = f"{self._prelude.prefix}store_{space}_{vector}", f"__{space}"
        self._prelude.define(
            self._prelude.spell(_WIDE_STORE, name=name, pointer=pointer, scalar=base, vector=vector, stores=stores)
        )
        return f"{name}(&{element}, {value})"

    def streaming_store(self, base: str, lanes: int) -> str | None:
        if self._prelude.capabilities.is_gpu:
            return None
        vector, unaligned = words.vector(base, lanes), self._unaligned_type(base, lanes)
        self._prelude.define(self._prelude.spell(_STREAMING_STORE, scalar=base, vector=vector, unaligned=unaligned))
        return f"{self._prelude.prefix}stream_{vector}"

    def _unaligned_type(self, base: str, lanes: int) -> str:
        """Under PoCL, vloadn and vstoren take three times as long as an access through this type."""
        vector = words.vector(base, lanes)
        self._prelude.define(f"typedef {vector} __attribute__((aligned({width(base)}))) ${vector}_at;")
        return f"{self._prelude.prefix}{vector}_at"

    def hint(self, lanes: int) -> str:
        # Without the hint, Intel's compiler takes the vectors apart to make its own.
        return f"__attribute__((vec_type_hint({words.vector(FLOAT, lanes)}))) "
