"""The OpenCL C that bounds checks call. `$` stands for the prefix of its names, and `@` marks a constant."""

from collections.abc import Mapping
from string import Template

# Every name has the prefix, since the author's -D options are in force here too.
_BOUNDS = """\
#pragma clang diagnostic ignored "-Weverything"
typedef struct {
    ulong $low, $size;      /* the bytes that may be touched */
    ulong $start, $length;  /* the array that a report names: its address, and its number of elements */
    uint $array, $element;  /* its number, and the bytes of an element */
} $Bounds;

typedef struct {
    __global uint *$report;
    uint $launch, $strays, $gave_up;
    $Bounds $returned;
    /* The arrays that pointers in memory point into, and the range of those pointers. */
    uint $stored;
    $Bounds $targets[@TARGETS];
    ulong $lowest[@TARGETS], $highest[@TARGETS];
} $State;

$Bounds $bounds(ulong $start, ulong $size, uint $array, uint $element)
{
    $Bounds $b = {$start, $size, $start, $size / $element, $array, $element};
    return $b;
}

/* A product with a huge index could wrap around into the array. */
bool $is_modest(long $index) { return (ulong)$index + (1UL << 40) < 1UL << 41; }

bool $inside($Bounds $b, ulong $base, long $index, ulong $stride, ulong $offset, ulong $size)
{
    ulong $at = $base - $b.$low + $index * $stride + $offset;
    return $is_modest($index) & ($b.$size >= $size) & ($at <= $b.$size - $size);
}

/* An array in a struct. If the struct itself is outside its array, that is the fault to name. */
$Bounds $field($Bounds $outer, ulong $start, ulong $size, uint $array, uint $element)
{
    return $inside($outer, $start, 0, 0, 0, $size) ? $bounds($start, $size, $array, $element) : $outer;
}
"""

_STORED_POINTERS = """
void $store(__private $State *$s, ulong $pointer, $Bounds $b)
{
    uint $count = min($s->$stored, (uint)@TARGETS), $k = 0;
    while ($k < $count && ($s->$targets[$k].$low != $b.$low || $s->$targets[$k].$size != $b.$size)) $k++;
    if ($b.$array == @UNKNOWN_ARRAY) return;
    if ($k == $count) {
        $k = $s->$stored++ % @TARGETS;
        $s->$targets[$k] = $b;
        $s->$lowest[$k] = $b.$low;
        $s->$highest[$k] = $b.$low + $b.$size;
    }
    $s->$lowest[$k] = min($s->$lowest[$k], $pointer);
    $s->$highest[$k] = max($s->$highest[$k], $pointer);
}

/* The end of one array can be the start of the next. Such a pointer may reach into both. */
$Bounds $look_up(__private $State *$s, ulong $pointer)
{
    $Bounds $b = $bounds(0, 0, @UNKNOWN_ARRAY, 1);
    ulong $low = ~0UL, $high = 0;
    for (uint $k = 0; $k < min($s->$stored, (uint)@TARGETS); $k++) {
        $Bounds $t = $s->$targets[$k];
        if ($pointer < $s->$lowest[$k] || $pointer > $s->$highest[$k]) continue;
        if ($high == 0 || $pointer - $t.$low < $t.$size) $b = $t;
        $low = min($low, $t.$low);
        $high = max($high, $t.$low + $t.$size);
    }
    if ($high != 0) {
        $b.$low = $low;
        $b.$size = $high - $low;
    }
    return $b;
}
"""

_FLAG = """
void $flag(__private $State *$s)
{
    $s->$report[@STRAYED] = 1;
    $s->$gave_up = 1;
}
"""

_NOTES = """
__attribute__((noinline)) void $note(__private $State *$s, uint $site, uint $array, long $index, ulong $length)
{
    volatile __global uint *$report = $s->$report;
    $report[@STRAYED] = 1;
    if (++$s->$strays > $report[@MOST_STRAYS]) $report[@GAVE_UP] = $s->$gave_up = 1;
    if (!$report[@LOCATING]) {
        $s->$gave_up |= $report[@GAVE_UP];
        return;
    }
    if (atomic_min($report + @FIRST_LAUNCH, $s->$launch) < $s->$launch) return;
    volatile __global uint *$slot = $report + @HEADER_WORDS + ((size_t)$site * @ARRAYS + $array) * @SLOT_WORDS;
    ulong $distance = $index < 0 ? ~$index : $index - $length;
    uint $side = $index < 0 ? @BEFORE : @AFTER;
    atomic_min($slot + $side, (uint)($distance >> 32));
    if ($distance >> 32 == $report[@UPPER_WORD]) atomic_min($slot + $side + 1, (uint)$distance);
    $slot[@LENGTH] = $length >> 32;
    $slot[@LENGTH + 1] = $length;
}

void $harm(__private $State *$s) { $s->$report[@HARMFUL] = 1; }

uchar $fill(__private $State *$s, uint $byte, uint $lane)
{
    return $s->$report[@FILL] == @ONES ? $byte % $lane == 0 : $s->$report[@FILL];
}

void $fill_all(__private $State *$s, __private void *$to, uint $size, uint $lane)
{
    for (uint $k = 0; $k < $size; $k++) ((__private uchar *)$to)[$k] = $fill($s, $k, $lane);
}

/* Notes the first element that is outside the array. `$site` is odd for a write. */
__attribute__((noinline)) void $stray(
    __private $State *$s, uint $site, $Bounds $b, ulong $base, long $index, long $stride, ulong $offset, ulong $size)
{
    long $bytes = $base - $b.$start + $offset, $element = $b.$element, $first;
    if ($is_modest($index)) {
        $bytes += $index * $stride;
        $first = ($bytes < 0 ? $bytes - ($element - 1) : $bytes) / $element;
    } else if ($stride >= $element) {
        $first = mad_sat($index, $stride / $element, $bytes / $element);
    } else {
        $first = $index / ($element / $stride) + $bytes / $element;
    }
    $note($s, $site, $b.$array, $first < 0 ? $first : max($first, (long)$b.$length), $b.$length);
    if ($site % 2) $harm($s);
}
"""

_ADDRESS = """
__attribute__((overloadable)) ulong $address(const volatile SPACE void *$p) { return (size_t)$p; }
"""

# An access can lie across an end of its array, as a vector's does. The bytes inside are still read or written.
_READ = """
__attribute__((overloadable, noinline)) void $read(__private $State *$s, uint $site, $Bounds $b,
    const volatile SPACE void *$p, long $index, ulong $stride, ulong $offset, ulong $size,
    __private void *$to, uint $lane)
{
    $stray($s, $site, $b, $address($p), $index, $stride, $offset, $size);
    $fill_all($s, $to, $size, $lane);
    for (ulong $k = 0; $k < $size; $k++)
        if ($inside($b, $address($p), $index, $stride, $offset + $k, 1))
            ((__private uchar *)$to)[$k] = ((const SPACE uchar *)$p)[$index * $stride + $offset + $k];
}
"""

_WRITE = """
__attribute__((overloadable, noinline)) void $write(__private $State *$s, uint $site, $Bounds $b,
    const volatile SPACE void *$p, long $index, ulong $stride, ulong $offset, ulong $size, __private void *$from)
{
    $stray($s, $site, $b, $address($p), $index, $stride, $offset, $size);
    for (ulong $k = 0; $k < $size; $k++)
        if ($inside($b, $address($p), $index, $stride, $offset + $k, 1))
            ((SPACE uchar *)$p)[$index * $stride + $offset + $k] = ((__private uchar *)$from)[$k];
}
"""

# With generic pointers, all addresses are generic ones, so that they can be compared. PoCL may claim them falsely.
_NEEDS_NAMED_SPACES = """\
#if defined(POCL_DEVICE_ADDRESS_BITS) || !(__OPENCL_C_VERSION__ == 200 || defined(__opencl_c_generic_address_space))"""
_MOST_TARGETS = 64


class _Constants(Template):
    delimiter = "@"


def prelude(constants: Mapping[str, int], *, detailed: bool, stores_pointers: bool) -> str:
    """Without details, a stray access only sets a flag, which builds and runs much faster."""
    parts = [_BOUNDS, _in_each_space(_ADDRESS, constant=True)]
    if stores_pointers:
        parts.append(_STORED_POINTERS)
    if detailed:
        parts += [_NOTES, _in_each_space(_READ, constant=True), _in_each_space(_WRITE, constant=False)]
    else:
        parts.append(_FLAG)
    targets = _MOST_TARGETS if stores_pointers else 1
    return _Constants("\n".join([*parts, ""])).substitute(constants, TARGETS=targets)


def _in_each_space(function: str, *, constant: bool) -> str:
    """A pointer with no space is a generic one where there are those, and else a private one."""
    named = [function.replace("SPACE", space) for space in ("__global", "__local")]
    lines = [function.replace("SPACE", ""), _NEEDS_NAMED_SPACES, *named, "#endif"]
    if constant:
        lines.append(function.replace("SPACE", "__constant"))
    return "\n".join(lines)
