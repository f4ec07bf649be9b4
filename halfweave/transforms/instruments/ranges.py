"""The original, instrumented to note the range of the values that each site is given.

A note is 32 bits that sort as its value does: a float's own, or a double's upper half.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import DOUBLE, FLOAT
from halfweave.core.garbage import collector_paused
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl.words import vector
from halfweave.source.text import Rope, splice
from halfweave.source.tree import Assignment, Constant, Node, Operation, Program, Use, Wrapper
from halfweave.transforms.weaving import Woven

from .instrument import Instrument, every_node, inner

NOTES = 3  # for each site: the lowest value, the highest one negated, and the smallest magnitude. Each only falls.
NOTHING = 2**31 - 1

_SEEN = """\
typedef struct {{ volatile __global int *all; int own[{count}]; }} $Seen;
void $begin($Seen *$seen, volatile __global int *$all)
{{
    $seen->all = $all;
    {clearing}
}}
void $merge(volatile __global int *$all, int $own) {{ if ($own < *$all) atomic_min($all, $own); }}
void $end($Seen *$seen)
{{
    {merging}
}}
void $note(int *$own, int $bits, int $infinity)
{{
    int $size = $bits & {nothing}, $value = $bits < 0 ? -$size : $size, $finite = $size < $infinity;
    $own[0] = min($own[0], $finite ? $value : {nothing});
    $own[1] = min($own[1], $finite ? -$value : {nothing});
    $own[2] = min($own[2], $finite & ($size > 0) ? $size : {nothing});
}}"""
# Beyond this many sites, private notes take minutes to compile and overflow PoCL's stack. They go straight to the
# buffer instead, where a note seldom falls after the first work-items.
_MOST_PRIVATE_SITES = 128
_SEEN_IN_BUFFER = """\
typedef struct {{ volatile __global int *own; }} $Seen;
void $begin($Seen *$seen, volatile __global int *$all) {{ $seen->own = $all; }}
void $end($Seen *$seen) {{}}
__attribute__((noinline)) void $note(volatile __global int *$own, int $bits, int $infinity)
{{
    int $size = $bits & {nothing}, $value = $bits < 0 ? -$size : $size;
    if ($size >= $infinity) return;
    if ($value < $own[0]) atomic_min($own, $value);
    if (-$value < $own[1]) atomic_min($own + 1, -$value);
    if ($size > 0 && $size < $own[2]) atomic_min($own + 2, $size);
}}"""
_BITS = {FLOAT: "as_int({}), 0x7f800000", DOUBLE: "(int)(as_long({}) >> 32), 0x7ff00000"}


@dataclass(frozen=True)
class Instrumented:
    woven: Woven
    constants: Mapping[int, list[float]]  # by slot: the values that are known without running anything
    unseen: set[int]  # the slots that built-ins write through a pointer


@collector_paused()
def instrument(program: Program, slots: Mapping[int, int], capabilities: Capabilities) -> Instrumented:
    """`slots` numbers the sites, by their declarations, which are float or double."""
    notes = _Notes(program, slots, capabilities)
    return Instrumented(notes.woven(), notes.constants, notes.unseen)


def values_of(notes: Array, declared: str) -> Array:
    """Values with the range that one site's notes stand for. There are none if it was given none that is finite."""
    lowest, negated, smallest = notes.tolist()
    keys = [] if lowest == NOTHING else [lowest, -negated]
    if smallest != NOTHING:
        keys.append(smallest if negated < 0 else -smallest)
    sizes = np.abs(np.array(keys, np.int64))
    magnitudes = (sizes << 32).view(np.float64) if declared == DOUBLE else sizes.astype(np.int32).view(np.float32)
    return np.asarray(np.copysign(magnitudes, keys))


class _Notes(Instrument):
    def __init__(self, program: Program, slots: Mapping[int, int], capabilities: Capabilities) -> None:
        super().__init__(program, capabilities)
        self.constants: dict[int, list[float]] = defaultdict(list)
        self._slots: dict[int | None, int] = dict(slots.items())
        # No expression shows the second result of sincos and its kin, so it is noted where it is read.
        outputs = (node.output for node in every_node(program) if isinstance(node, Operation) and node.output)
        self.unseen = {self._slots[output.home] for output in outputs if output.home in self._slots}
        places = range(NOTES * (max(slots.values(), default=0) + 1))
        self._pointer = "int *"
        if len(places) > NOTES * _MOST_PRIVATE_SITES:
            self._pointer = "volatile __global int *"
            self._prelude.define(_SEEN_IN_BUFFER.format(nothing=NOTHING))
            return
        # Written out, so that the compiler keeps each note in a register and drops those that a kernel never takes.
        self._prelude.define(
            _SEEN.format(
                count=len(places),
                nothing=NOTHING,
                clearing=" ".join(f"$seen->own[{at}] = {NOTHING};" for at in places),
                merging=" ".join(f"$merge($seen->all + {at}, $seen->own[{at}]);" for at in places),
            )
        )

    def use(self, use: Use) -> Rope:
        node = use.node
        if isinstance(node, Constant):
            self._constant(node, use.into)
            return self._node(node)
        rope = self._node(node) if use.discarded else self._value(node)
        return rope if use.static else self._noted(rope, use.into, node.type.lanes)

    def _constant(self, node: Constant, into: int | None) -> None:
        if into in self._slots:
            self.constants[self._slots[into]] += node.values

    def _value(self, node: Node) -> Rope:
        rope = self._node(node)
        is_read = node.type.floating and node.home in self._slots and self._slots[node.home] in self.unseen
        return self._noted(rope, node.home, node.type.lanes) if is_read else rope

    def _node(self, node: Node) -> Rope:
        if isinstance(node, Constant):
            self._constant(node, self._program.literals.get(node.span))
            return [node.span]
        parts = [(use.node.span, self.use(use)) for use in node.uses]
        for part in inner(node):
            is_place = isinstance(node, Wrapper) or (isinstance(node, Assignment) and part is node.target)
            parts.append((part.span, self._node(part) if is_place else self._value(part)))
        rope = splice(node.span, parts)
        if not isinstance(node, Assignment):
            return rope
        gives_old_value = node.value is None and node.span.start == node.target.span.start
        return self._noted(rope, node.home, node.type.lanes, f" {node.operator} 1" * gives_old_value)

    def _noted(self, rope: Rope, home: int | None, lanes: int, step: str = "") -> Rope:
        if home is None or home not in self._slots:
            return rope
        base = self._program.declarations[home].type.base
        if base == DOUBLE:
            self._prelude.enable_double()
        type_ = vector(base, lanes)
        components = ["$x"] if lanes == 1 else [f"$x.s{lane:x}" for lane in range(lanes)]
        body = " ".join(f"$note($own, {_BITS[base].format(component + step)});" for component in components)
        helper = self._prelude.helper("noted", type_, f"{self._pointer}$own, {type_} $x", f"{body} return $x;")
        return [f"{helper}({self._seen}->own + {NOTES * self._slots[home]}, ", *rope, ")"]
