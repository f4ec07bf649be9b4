"""Write the text that cuts a loop short, and that makes a work-group vote on a branch."""

from collections.abc import Mapping, Sequence

from halfweave.languages.prelude import Prelude
from halfweave.source.dependence.control_flow import Control
from halfweave.transforms.wraps import Wrap, around_condition, around_loop, opening_brace

from .counters import running_out
from .cuts import RUN_OUT, Cut

_DRAW = """\
/* A number under 2^24 that depends on the seed and on the work-item, and on nothing else. */
@function @u32 $draw(@u32 $seed)
{
    for (@u32 $axis = 0; $axis < 3; $axis++) {
        $seed = ($seed ^ $seed >> 16) * 0x7feb352du + (@u32)@global_id($axis) * 0x9e3779b9u;
        $seed = ($seed ^ $seed >> 15) * 0x846ca68bu;
    }
    return ($seed ^ $seed >> 16) >> 8;
}"""

_MAJORITY = """\
/* Whether half of the work-group, or more, says yes. All of it has to get here. */
@function bool $majority(volatile @local int *$votes, bool $yes)
{
    if ((@local_id(0) | @local_id(1) | @local_id(2)) == 0) *$votes = 0;
    @sync_group;
    if ($yes) @fetch_increment($votes);
    @sync_group;
    int $count = *$votes;
    @sync_group;
    return 2 * $count >= @local_size(0) * @local_size(1) * @local_size(2);
}"""


def cut_loops(cuts: Mapping[Control, Cut], seed: int, prelude: Prelude) -> list[Wrap]:
    prefix, wraps = prelude.prefix, []
    for number, (loop, cut) in enumerate(cuts.items(), 1):
        suffix = str(number) if len(cuts) > 1 else ""
        counter, is_drawn = f"{prefix}rounds{suffix}", f"{prefix}drawn{suffix}"
        declarations = prelude.spell(f"@u32 {counter} = 0;")
        test = f"{counter}++ == {cut.threshold}"
        if cut.probability < 1:
            prelude.define(prelude.spell(_DRAW))
            loop_seed = (seed * 1_000_003 + loop.routine.line(loop.term)) % 2**32
            declarations += f" const bool {is_drawn} = {prefix}draw({loop_seed}u) < {round(cut.probability * 2**24)};"
            test += f" && {is_drawn}"
        ending = "break;"
        if cut.ending == RUN_OUT:
            ending = f"{{ {running_out(loop, prefix + 'left')} break; }}"
        wraps += around_loop(loop, declarations, f"if ({test}) {ending}")
    return wraps


def herd_branches(branches: Sequence[Control], prelude: Prelude) -> list[Wrap]:
    prefix, wraps = prelude.prefix, []
    for kernel in dict.fromkeys(branch.routine for branch in branches):
        prelude.define(prelude.spell(_MAJORITY))
        brace = opening_brace(kernel.function.body.span)
        wraps.append(Wrap(brace, [brace, prelude.spell(f" @local_variable int {prefix}votes;")]))
    return wraps + [around_condition(branch, f"{prefix}majority(&{prefix}votes, ", ")") for branch in branches]
