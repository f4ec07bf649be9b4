"""The original, instrumented to record how long its loops run and which way its branches go.

The records are by warp, lane, loop or branch, and visit. Each is 1 more than the loop's iterations or than the
branch's truth, so 0 means that there was no such visit.
"""

from collections.abc import Iterable, Sequence

from halfweave.languages.capabilities import Capabilities
from halfweave.source.dependence.control_flow import Control
from halfweave.source.program import Program, Use
from halfweave.source.text import Rope
from halfweave.transforms.wraps import Wrap, around_condition, around_loop

from .instrument import Instrument

VISITS = 32  # of each work-item to each loop or branch
HEAD = 2  # the host puts the number of lanes, and of warps that there is room for, before the records

# One warp of each stretch is recorded. A fixed place in the stretch would always meet the same column of a grid.
_RECORDING = """\
typedef struct { volatile @global int *all, *own; @u32 visits[@count]; } $Seen;
@function void $begin($Seen *$seen, volatile @global int *$all)
{
    @u64 $lanes = $all[0], $room = $all[1];
    @u64 $size = @local_size(0) * @local_size(1) * @local_size(2), $each = ($size + $lanes - 1) / $lanes;
    @u64 $item = (@local_id(2) * @local_size(1) + @local_id(1)) * @local_size(0) + @local_id(0);
    @u64 $group = (@group_id(2) * @group_count(1) + @group_id(1)) * @group_count(0) + @group_id(0);
    @u64 $stretch = (@group_count(0) * @group_count(1) * @group_count(2) * $each + $room - 1) / $room;
    @u64 $number = $group * $each + $item / $lanes, $at = $number / $stretch;
    bool $is_noted = $number % $stretch == ($at * 0x9e3779b97f4a7c15UL >> 32) % $stretch;
    $seen->all = $all;
    $seen->own = $all + @head + ($at * $lanes + $item % $lanes) * @count * @visits;
    for (int $slot = 0; $slot < @count; $slot++) $seen->visits[$slot] = $is_noted ? 0 : @visits;
}
@function int $visit($Seen *$seen, int $slot, int $first)
{
    if ($seen->visits[$slot] == @visits) return -1;
    int $note = $slot * @visits + $seen->visits[$slot]++;
    $seen->own[$note] = $first;
    return $note;
}
@function void $round($Seen *$seen, int $note) { if ($note >= 0) $seen->own[$note]++; }
@function bool $goes($Seen *$seen, int $slot, bool $taken) { $visit($seen, $slot, 1 + $taken); return $taken; }
@function void $end($Seen *$seen) {}"""


class Profiling(Instrument):
    def __init__(self, program: Program, controls: Sequence[Control], capabilities: Capabilities) -> None:
        """`controls` are the loops and branches of all programs."""
        super().__init__(program, capabilities)
        self._controls = controls
        self._prelude.define(self._prelude.spell(_RECORDING, count=len(controls), visits=VISITS, head=HEAD))

    def use(self, use: Use) -> Rope:
        return [use.node.span]

    def wraps(self) -> Iterable[Wrap]:
        prefix, records = self._prelude.prefix, self._records
        for slot, control in enumerate(self._controls):
            if control.routine.program is not self._program:
                continue
            if control.is_loop:
                before = f"const int {prefix}note{slot} = {prefix}visit({records}, {slot}, 1);"
                yield from around_loop(control, before, f"{prefix}round({records}, {prefix}note{slot});")
            else:
                yield around_condition(control, f"{prefix}goes({records}, {slot}, ", ")")
