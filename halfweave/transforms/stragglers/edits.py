"""The text of a cut and of a vote."""

from collections.abc import Mapping, Sequence

from halfweave.languages.opencl.prelude import Prelude
from halfweave.source.control_flow import Control
from halfweave.source.text import Span
from halfweave.transforms.wraps import Wrap, around_condition, around_loop

from .counters import running_out
from .cuts import RUN_OUT, Cut

_DRAW = """\
/* A number under 2^24 that depends on the seed and on the work-item, and on nothing else. */
uint $draw(uint $seed)
{
    for (uint $axis = 0; $axis < 3; $axis++) {
        $seed = ($seed ^ $seed >> 16) * 0x7feb352du + (uint)get_global_id($axis) * 0x9e3779b9u;
        $seed = ($seed ^ $seed >> 15) * 0x846ca68bu;
    }
    return ($seed ^ $seed >> 16) >> 8;
}"""

_MAJORITY = """\
/* Whether half of the work-group, or more, says yes. All of it has to get here. */
bool $majority(volatile __local int *$votes, bool $yes)
{
    if ((get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0) *$votes = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if ($yes) atomic_inc($votes);
    barrier(CLK_LOCAL_MEM_FENCE);
    int $count = *$votes;
    barrier(CLK_LOCAL_MEM_FENCE);
    return 2 * $count >= get_local_size(0) * get_local_size(1) * get_local_size(2);
}"""


def straggler_wraps(cuts: Mapping[Control, Cut], herds: Sequence[Control], seed: int, prelude: Prelude) -> list[Wrap]:
    prefix, wraps = prelude.prefix, []
    for number, (loop, cut) in enumerate(cuts.items(), 1):
        suffix = str(number) if len(cuts) > 1 else ""
        rounds, drawn = f"{prefix}rounds{suffix}", f"{prefix}drawn{suffix}"
        before, test = f"uint {rounds} = 0;", f"{rounds}++ == {cut.threshold}"
        if cut.probability < 1:
            prelude.define(_DRAW)
            own_seed = (seed * 1_000_003 + loop.routine.line(loop.term)) % 2**32
            before += f" const bool {drawn} = {prefix}draw({own_seed}u) < {round(cut.probability * 2**24)};"
            test += f" && {drawn}"
        ending = f"{{ {running_out(loop, f'{prefix}left')} break; }}" if cut.ending == RUN_OUT else "break;"
        wraps += around_loop(loop, before, f"if ({test}) {ending}")
    for routine in dict.fromkeys(branch.routine for branch in herds):
        prelude.define(_MAJORITY)
        start = routine.function.body.span.start
        brace = Span(start, start + 1)
        wraps.append(Wrap(brace, [brace, f" __local int {prefix}votes;"]))
    return wraps + [around_condition(branch, f"{prefix}majority(&{prefix}votes, ", ")") for branch in herds]
