"""The original, instrumented to count its floating-point operations and its accesses to buffers.

Only a sample of the work-items merge their counts, since atomics for all would take longer than the kernel.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from halfweave.languages.capabilities import Capabilities
from halfweave.source.dataflow import Operand
from halfweave.source.flows import cost_of, operands_of
from halfweave.source.text import Rope, splice
from halfweave.source.tree import Assignment, Cast, Constant, HalfAccess, Node, Operation, Program, Use, Wrapper

from .instrument import Instrument, inner

# For operations, and as many for accesses. Each slot is a private variable, and the time that compilers take grows
# faster than their number.
_MOST_SLOTS = 128

# One work-item of each stretch counts for all of it. A fixed place in it would always meet the same column of a grid.
_SEEN = """\
typedef struct {{ volatile __global int *all; ulong own[{count}]; }} $Seen;
void $begin($Seen *$seen, volatile __global int *$all)
{{
    $seen->all = $all;
    {clearing}
}}
void $count($Seen *$seen, int $slot, uint $more) {{ $seen->own[$slot] += $more; }}
void $merge(volatile __global uint *$all, ulong $own)
{{
    uint $low = $own, $carry = atomic_add($all, $low) + $low < $low;
    atomic_add($all + 1, (uint)($own >> 32) + $carry);
}}
void $end($Seen *$seen)
{{
    ulong $items = (ulong)get_global_size(0) * get_global_size(1) * get_global_size(2);
    ulong $row = (ulong)get_global_id(2) * get_global_size(1) + get_global_id(1);
    ulong $item = $row * get_global_size(0) + get_global_id(0);
    ulong $shift = 63 - clz($items >> 12 | 1), $mask = ((ulong)1 << $shift) - 1;
    if (($item & $mask) != (($item >> $shift) * 0x9e3779b97f4a7c15UL >> 32 & $mask)) return;
    {merging}
}}"""


class Access(NamedTuple):
    """Of values, through one pointer."""

    declaration: int
    writes: bool


Counted = Operand | Access


class Counting(Instrument):
    def __init__(self, program: Program, site_of: Mapping[int, str], capabilities: Capabilities) -> None:
        super().__init__(program, capabilities)
        self._operands = operands_of(program, site_of)
        self._in_text: Counter[Counted] = Counter()
        self._slot_of: dict[Counted, int] = {}
        for statement in program.statements:
            self.use(statement.use)
        # The buffer of notes has a ulong for each. What shares a slot gets as much of its count as it has of its text.
        self.slots: list[dict[Counted, float]] = []
        for kind in (Operand, Access):
            for sharing in _in_runs([what for what in self._in_text if isinstance(what, kind)]):
                self._slot_of |= dict.fromkeys(sharing, len(self.slots))
                total = sum(self._in_text[what] for what in sharing)
                self.slots.append({what: self._in_text[what] / total for what in sharing})
        slots = range(len(self.slots) or 1)
        self._prelude.define(
            _SEEN.format(
                count=len(slots),
                clearing=" ".join(f"$seen->own[{at}] = 0;" for at in slots),
                merging=" ".join(
                    f"$merge((volatile __global uint *)$seen->all + {2 * at}, $seen->own[{at}] << $shift);"
                    for at in slots
                ),
            )
        )

    def use(self, use: Use) -> Rope:
        if use.static:
            return [use.node.span]
        rope = self._node(use.node, is_value=not use.discarded)
        return self._accessed(rope, use.into, use.node, writes=True)

    def _node(self, node: Node, *, is_value: bool) -> Rope:
        if isinstance(node, Constant):
            return [node.span]
        parts = [(use.node.span, self.use(use)) for use in node.uses]
        for part in inner(node):
            is_target = isinstance(node, Assignment) and part is node.target
            parts.append(
                (part.span, self._node(part, is_value=is_value if isinstance(node, Wrapper) else not is_target))
            )
        rope = splice(node.span, parts)
        if node in self._operands and (cost := cost_of(node)):
            rope = self._counted(rope, self._operands[node], cost * node.type.lanes)
        match node:
            case Assignment():
                rope = self._accessed(rope, node.home, node, writes=False) if node.operator else rope
                return self._accessed(rope, node.home, node, writes=True)
            case HalfAccess():
                return self._accessed(rope, node.pointer.node.home, node.value or node, writes=bool(node.value))
            case Operation() | Wrapper() | Cast():
                return rope
        return self._accessed(rope, node.home, node, writes=False) if is_value else rope

    def _accessed(self, rope: Rope, home: int | None, value: Node, *, writes: bool) -> Rope:
        if home is None or not value.type.floating:
            return rope
        pointer = self._program.declarations[home]
        is_buffer = pointer.type.depth and not pointer.array and pointer.space in ("global", "constant")
        return self._counted(rope, Access(home, writes), value.type.lanes) if is_buffer else rope

    def _counted(self, rope: Rope, what: Counted, count: int) -> Rope:
        self._in_text[what] += count
        slot = self._slot_of.get(what)  # None in the first pass, which only finds what there is to count
        # After a cast to a vector, one pair of parentheses would make a list of its components.
        return [f"(({self._prelude.prefix}count({self._seen}, {slot}, {count}), ", *rope, "))"]


def _in_runs(counted: Sequence[Counted]) -> list[Sequence[Counted]]:
    """Neighbours in the text share a slot if there are too many, since they mostly run equally often."""
    runs = min(len(counted), _MOST_SLOTS)
    return [counted[at * len(counted) // runs : (at + 1) * len(counted) // runs] for at in range(runs)]
