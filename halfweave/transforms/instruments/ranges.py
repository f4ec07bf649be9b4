"""The original, instrumented to record the range of the values that each site is given.

A record is 32 bits that sort as its value does: a float's own, or a double's upper half.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import DOUBLE
from halfweave.core.garbage import collector_paused
from halfweave.languages.capabilities import Capabilities
from halfweave.source.program import (
    Assignment,
    Constant,
    Node,
    Operation,
    Program,
    Use,
    Wrapper,
    every_node,
    operands_in,
)
from halfweave.source.text import Rope, splice
from halfweave.transforms.woven import Woven

from .instrument import Instrument, is_target_of

NOTES = 3  # records for each site, which only fall: the lowest value, the highest one negated, the smallest magnitude
NOTHING = 2**31 - 1  # a record until its first value

_IN_PRIVATE_MEMORY = """\
typedef struct { volatile @global int *all; int own[@count]; } $Seen;
@function void $begin($Seen *$seen, volatile @global int *$all)
{
    $seen->all = $all;
    @clearing
}
@function void $merge(volatile @global int *$all, int $own) { if ($own < *$all) @fetch_min($all, $own); }
@function void $end($Seen *$seen)
{
    @merging
}
@function void $note(int *$own, int $bits, int $infinity)
{
    int $size = $bits & @nothing, $value = $bits < 0 ? -$size : $size, $finite = $size < $infinity;
    $own[0] = min($own[0], $finite ? $value : @nothing);
    $own[1] = min($own[1], $finite ? -$value : @nothing);
    $own[2] = min($own[2], $finite & ($size > 0) ? $size : @nothing);
}"""
# Beyond this many sites, private records take minutes to compile and overflow PoCL's stack. They go straight to the
# buffer instead, where a record seldom falls after the first work-items.
_MOST_PRIVATE_SITES = 128
_IN_BUFFER = """\
typedef struct { volatile @global int *own; } $Seen;
@function void $begin($Seen *$seen, volatile @global int *$all) { $seen->own = $all; }
@function void $end($Seen *$seen) {}
@function @noinline void $note(volatile @global int *$own, int $bits, int $infinity)
{
    int $size = $bits & @nothing, $value = $bits < 0 ? -$size : $size;
    if ($size >= $infinity) return;
    if ($value < $own[0]) @fetch_min($own, $value);
    if (-$value < $own[1]) @fetch_min($own + 1, -$value);
    if ($size > 0 && $size < $own[2]) @fetch_min($own + 2, $size);
}"""


@dataclass(frozen=True)
class RangeInstrumented:
    woven: Woven
    constants: Mapping[int, list[float]]  # by slot: the values that are known without running anything
    unseen: set[int]  # the slots that built-ins write through a pointer
    unseen_reads: set[int]  # those that are read where no code can be added, as in a constructor's initialisers


@collector_paused()
def instrument(
    program: Program,
    slots: Mapping[int, int],
    capabilities: Capabilities,
    *,
    with_reads: bool = False,
    centres: Mapping[int, float] | None = None,
) -> RangeInstrumented:
    """`slots` numbers the sites, by their declarations, which are float or double.

    `with_reads` records the values that are read too. The records of a slot in `centres` are of their distance from it.
    """
    recording = _RangeRecording(program, slots, capabilities, centres or {}, with_reads=with_reads)
    return RangeInstrumented(recording.woven(), recording.constants, recording.unseen, recording.unseen_reads)


def values_of(records: Array, declared: str, *, outwards: bool = False) -> Array:
    """Return values with the range that one site's records stand for, or none if it was given no finite value.

    A double's are cut off towards zero. With `outwards`, there are also the largest values that they can stand for.
    """
    lowest, negated_highest, smallest = records.tolist()
    keys = [] if lowest == NOTHING else [lowest, -negated_highest]
    if smallest != NOTHING:
        keys.append(smallest if negated_highest < 0 else -smallest)
    bits = np.abs(np.array(keys, np.int64))
    magnitudes = (bits << 32).view(np.float64) if declared == DOUBLE else bits.astype(np.int32).view(np.float32)
    values = np.asarray(np.copysign(magnitudes, keys))
    if outwards and declared == DOUBLE:
        return np.concatenate([values, (values.view(np.int64) | 0xFFFFFFFF).view(np.float64)[values != 0]])
    return values


class _RangeRecording(Instrument):
    def __init__(
        self,
        program: Program,
        slots: Mapping[int, int],
        capabilities: Capabilities,
        centres: Mapping[int, float],
        *,
        with_reads: bool,
    ) -> None:
        super().__init__(program, capabilities)
        self._centres = centres
        self._with_reads = with_reads
        self.constants: dict[int, list[float]] = defaultdict(list)
        self._slots: dict[int | None, int] = dict(slots.items())
        skipped = (statement for statement in program.statements if self._skipped.any_holds(statement.use.node.span))
        self.unseen_reads = {self._slots[node.home] for node in every_node(skipped) if node.home in self._slots}
        # No expression shows the second result of sincos and its kin, so it is recorded where it is read.
        outputs = (
            node.output for node in every_node(program.statements) if isinstance(node, Operation) and node.output
        )
        self.unseen = {self._slots[output.home] for output in outputs if output.home in self._slots}

        prelude, sites = self._prelude, max(slots.values(), default=0) + 1
        if sites > _MOST_PRIVATE_SITES:
            self._pointer_type = prelude.spell("volatile @global int *")
            prelude.define(prelude.spell(_IN_BUFFER, nothing=NOTHING))
        else:
            self._pointer_type = "int *"
            self._define_private_records(NOTES * sites)

    def _define_private_records(self, count: int) -> None:
        """No loops, so that the compiler keeps each record in a register and drops those that a kernel never makes."""
        clearing = " ".join(f"$seen->own[{index}] = {NOTHING};" for index in range(count))
        merging = " ".join(f"$merge($seen->all + {index}, $seen->own[{index}]);" for index in range(count))
        code = self._prelude.spell(_IN_PRIVATE_MEMORY, count=count, nothing=NOTHING, clearing=clearing, merging=merging)
        self._prelude.define(code)

    def use(self, use: Use) -> Rope:
        node = use.node
        if isinstance(node, Constant):
            self._add_constant(node, use.into)
            return self._node(node)
        rope = self._node(node) if use.discarded else self._value(node)
        return rope if use.static else self._recorded(rope, use.into, node.type.lanes)

    def _add_constant(self, node: Constant, into: int | None) -> None:
        if into in self._slots:
            self.constants[self._slots[into]] += node.values

    def _value(self, node: Node) -> Rope:
        """Return the text of an expression that is read."""
        rope = self._node(node)
        if node.type.floating and (self._with_reads or self._slots.get(node.home) in self.unseen):
            return self._recorded(rope, node.home, node.type.lanes)
        return rope

    def _node(self, node: Node) -> Rope:
        if isinstance(node, Constant):
            self._add_constant(node, self._program.literals.get(node.span))
            return [node.span]
        parts = [(use.node.span, self.use(use)) for use in node.uses]
        for part in operands_in(node):
            is_place = isinstance(node, Wrapper) or is_target_of(node, part)
            parts.append((part.span, self._node(part) if is_place else self._value(part)))
        rope = splice(node.span, parts)
        if not isinstance(node, Assignment):
            return rope
        if self._with_reads and node.operator and node.home in self._slots:
            if node.repeatable:
                rope = ["(", *self._value(node.target), ", ", *rope, ")"]
            else:
                self.unseen_reads.add(self._slots[node.home])
        # `x++` gives the old value, and it is the new one that counts.
        gives_old_value = node.value is None and node.span.start == node.target.span.start
        return self._recorded(rope, node.home, node.type.lanes, f" {node.operator} 1" if gives_old_value else "")

    def _recorded(self, rope: Rope, home: int | None, lanes: int, step: str = "") -> Rope:
        """Pass a value through a helper that records it, after `step`, for the site of this declaration."""
        if home is None or home not in self._slots:
            return rope
        prelude, base = self._prelude, self._program.declarations[home].type.base
        if base == DOUBLE:
            prelude.enable_double()
        type_ = prelude.builtin_type(base, lanes)
        if centre := self._centres.get(self._slots[home]):
            step += f" - {prelude.number(centre, base)}"
        components = ["$x"] if lanes == 1 else [prelude.lane("$x", lane) for lane in range(lanes)]
        body = " ".join(self._record(component + step, base) for component in components)
        helper = prelude.helper("noted", type_, f"{self._pointer_type}$own, {type_} $x", f"{body} return $x;")
        return [f"{helper}({self._records}->own + {NOTES * self._slots[home]}, ", *rope, ")"]

    def _record(self, value: str, base: str) -> str:
        """Return the call that records a scalar, given its 32 bits and those of infinity."""
        if base == DOUBLE:
            return f"$note($own, (int)({self._prelude.bit_cast('long')}({value}) >> 32), 0x7ff00000);"
        return f"$note($own, {self._prelude.bit_cast('int')}({value}), 0x7f800000);"
