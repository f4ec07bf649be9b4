"""The original, instrumented to note how long its loops run and which way its branches go.

The notes are by lane group, lane, loop or branch, and visit. 0 means that there was no such visit.
"""

from collections.abc import Iterable, Sequence

from halfweave.languages.capabilities import Capabilities
from halfweave.source.control_flow import Control
from halfweave.source.text import Rope
from halfweave.source.tree import Program, Use
from halfweave.transforms.wraps import Wrap, around_condition, around_loop

from .instrument import Instrument

VISITS = 32  # of each work-item to each loop or branch
HEAD = 2  # the host puts the number of lanes, and of lane groups that there is room for, before the notes

# One lane group of each stretch is noted. A fixed place in it would always meet the same column of a grid.
_SEEN = """\
typedef struct {{ volatile __global int *all, *own; uint visits[{count}]; }} $Seen;
void $begin($Seen *$seen, volatile __global int *$all)
{{
    ulong $lanes = $all[0], $room = $all[1];
    ulong $size = get_local_size(0) * get_local_size(1) * get_local_size(2), $each = ($size + $lanes - 1) / $lanes;
    ulong $item = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
    ulong $group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    ulong $stretch = (get_num_groups(0) * get_num_groups(1) * get_num_groups(2) * $each + $room - 1) / $room;
    ulong $number = $group * $each + $item / $lanes, $at = $number / $stretch;
    bool $is_noted = $number % $stretch == ($at * 0x9e3779b97f4a7c15UL >> 32) % $stretch;
    $seen->all = $all;
    $seen->own = $all + {head} + ($at * $lanes + $item % $lanes) * {count} * {visits};
    for (int $slot = 0; $slot < {count}; $slot++) $seen->visits[$slot] = $is_noted ? 0 : {visits};
}}
int $visit($Seen *$seen, int $slot, int $first)
{{
    if ($seen->visits[$slot] == {visits}) return -1;
    int $note = $slot * {visits} + $seen->visits[$slot]++;
    $seen->own[$note] = $first;
    return $note;
}}
void $round($Seen *$seen, int $note) {{ if ($note >= 0) $seen->own[$note]++; }}
bool $goes($Seen *$seen, int $slot, bool $taken) {{ $visit($seen, $slot, 1 + $taken); return $taken; }}
void $end($Seen *$seen) {{}}"""


class Profiling(Instrument):
    """A note is 1 more than a loop's rounds, or than a branch's truth."""

    def __init__(self, program: Program, controls: Sequence[Control], capabilities: Capabilities) -> None:
        """`controls` are those of all programs."""
        super().__init__(program, capabilities)
        self._controls = controls
        self._prelude.define(_SEEN.format(count=len(controls), visits=VISITS, head=HEAD))

    def use(self, use: Use) -> Rope:
        return [use.node.span]

    def wraps(self) -> Iterable[Wrap]:
        prefix, seen = self._prelude.prefix, self._seen
        for slot, control in enumerate(self._controls):
            if control.routine.program is not self._program:
                continue
            if control.is_loop:
                before = f"const int {prefix}note{slot} = {prefix}visit({seen}, {slot}, 1);"
                yield from around_loop(control, before, f"{prefix}round({seen}, {prefix}note{slot});")
            else:
                yield around_condition(control, f"{prefix}goes({seen}, {slot}, ", ")")
