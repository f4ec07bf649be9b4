"""The original, instrumented to count its floating-point operations and its accesses to buffers.

Only a sample of the work-items merge their counts, since atomics for all would take longer than the kernel.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from halfweave.languages.capabilities import Capabilities
from halfweave.source.flows.dataflow import Operand
from halfweave.source.flows.estimate import cost_of, operands_of
from halfweave.source.program import (
    Assignment,
    Cast,
    Constant,
    HalfAccess,
    Node,
    Operation,
    Program,
    Use,
    Wrapper,
    operands_in,
)
from halfweave.source.text import Rope, splice

from .instrument import Instrument, is_target_of

# For operations, and as many for accesses. Each slot is a private variable, and the time that compilers take grows
# faster than their number.
_MOST_SLOTS = 128

# One work-item of each stretch counts for all of it. A fixed place in it would always meet the same column of a grid.
_COUNTING = """\
typedef struct { volatile @global int *all; @u64 own[@count]; } $Seen;
@function void $begin($Seen *$seen, volatile @global int *$all)
{
    $seen->all = $all;
    @clearing
}
@function void $count($Seen *$seen, int $slot, @u32 $more) { $seen->own[$slot] += $more; }
@function void $merge(volatile @global @u32 *$all, @u64 $own)
{
    @u32 $low = $own, $carry = @fetch_add($all, $low) + $low < $low;
    @fetch_add($all + 1, (@u32)($own >> 32) + $carry);
}
@function void $end($Seen *$seen)
{
    @u64 $items = (@u64)@global_size(0) * @global_size(1) * @global_size(2);
    @u64 $row = (@u64)@global_id(2) * @global_size(1) + @global_id(1);
    @u64 $item = $row * @global_size(0) + @global_id(0);
    @u64 $shift = 63 - @leading_zeros($items >> 12 | 1), $mask = ((@u64)1 << $shift) - 1;
    if (($item & $mask) != (($item >> $shift) * 0x9e3779b97f4a7c15UL >> 32 & $mask)) return;
    @merging
}"""


class Access(NamedTuple):
    """The reads or the writes of floating-point values through one pointer."""

    declaration: int
    writes: bool


Counted = Operand | Access


class Counting(Instrument):
    def __init__(self, program: Program, site_of: Mapping[int, str], capabilities: Capabilities) -> None:
        super().__init__(program, capabilities)
        self._operands = operands_of(program, site_of)
        self._count_in_text: Counter[Counted] = Counter()
        self._slot_of: dict[Counted, int] = {}
        # The buffer has 64 bits for each slot. What shares a slot gets as much of its count as it has of its text.
        self.slots: list[dict[Counted, float]] = []
        # This first pass only finds what there is to count.
        for statement in program.statements:
            self.use(statement.use)
        self._assign_slots()
        self._define_counters()

    def _assign_slots(self) -> None:
        counts = self._count_in_text
        for kind in (Operand, Access):
            for sharing in _in_runs([counted for counted in counts if isinstance(counted, kind)]):
                self._slot_of |= dict.fromkeys(sharing, len(self.slots))
                total = sum(counts[counted] for counted in sharing)
                self.slots.append({counted: counts[counted] / total for counted in sharing})

    def _define_counters(self) -> None:
        prelude, slots = self._prelude, range(max(len(self.slots), 1))
        buffer = prelude.spell("(volatile @global @u32 *)$seen->all")
        clearing = " ".join(f"$seen->own[{slot}] = 0;" for slot in slots)
        merging = " ".join(f"$merge({buffer} + {2 * slot}, $seen->own[{slot}] << $shift);" for slot in slots)
        prelude.define(prelude.spell(_COUNTING, count=len(slots), clearing=clearing, merging=merging))

    def use(self, use: Use) -> Rope:
        if use.static:
            return [use.node.span]
        rope = self._node(use.node, is_read=not use.discarded)
        return self._with_access(rope, use.into, use.node, writes=True)

    def _node(self, node: Node, *, is_read: bool) -> Rope:
        if isinstance(node, Constant):
            return [node.span]
        parts = [(use.node.span, self.use(use)) for use in node.uses]
        for part in operands_in(node):
            part_is_read = is_read if isinstance(node, Wrapper) else not is_target_of(node, part)
            parts.append((part.span, self._node(part, is_read=part_is_read)))
        rope = splice(node.span, parts)
        if node in self._operands and (cost := cost_of(node)):
            rope = self._with_count(rope, self._operands[node], cost * node.type.lanes)
        match node:
            case Assignment():
                if node.operator:
                    rope = self._with_access(rope, node.home, node, writes=False)
                return self._with_access(rope, node.home, node, writes=True)
            case HalfAccess():
                return self._with_access(rope, node.pointer.node.home, node.value or node, writes=bool(node.value))
            case Operation() | Wrapper() | Cast():
                return rope
        return self._with_access(rope, node.home, node, writes=False) if is_read else rope

    def _with_access(self, rope: Rope, home: int | None, value: Node, *, writes: bool) -> Rope:
        """Count an access to a declaration's values, if those are in a buffer."""
        if home is None or not value.type.floating:
            return rope
        pointer = self._program.declarations[home]
        is_buffer = pointer.type.depth > 0 and not pointer.array and pointer.space in ("global", "constant")
        return self._with_count(rope, Access(home, writes), value.type.lanes) if is_buffer else rope

    def _with_count(self, rope: Rope, counted: Counted, count: int) -> Rope:
        self._count_in_text[counted] += count
        slot = self._slot_of.get(counted)  # None in the first pass, whose text is not used
        # After a cast to a vector, one pair of parentheses would make a list of its components.
        return [f"(({self._prelude.prefix}count({self._records}, {slot}, {count}), ", *rope, "))"]


def _in_runs(counted: Sequence[Counted]) -> list[Sequence[Counted]]:
    """Neighbours in the text share a slot if there are too many, since they mostly run equally often."""
    runs = min(len(counted), _MOST_SLOTS)
    return [counted[run * len(counted) // runs : (run + 1) * len(counted) // runs] for run in range(runs)]
