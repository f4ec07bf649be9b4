"""The text of a cut and of a vote."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from halfweave.languages.opencl.prelude import Prelude
from halfweave.source.control_flow import Control
from halfweave.source.terms import Term
from halfweave.source.text import Rope, Span, splice_all
from halfweave.source.tokens import Token, Tokens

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


class Wrap(NamedTuple):
    """New text between or around two tokens, which other edits leave in place."""

    first: Span
    opening: Rope  # `first` itself, and the new text around it
    last: Span | None = None
    closing: str = ""

    @property
    def span(self) -> Span:
        return Span(self.first.start, (self.last or self.first).end)


def wrapped(rope: Rope, wraps: Sequence[Wrap]) -> Rope:
    """Statements inside each other can end in the same token, and what is added later comes nearer to it."""
    before: dict[Span, Rope] = defaultdict(list)
    after: dict[Span, list[Rope]] = defaultdict(list)  # the nearest last
    for wrap in sorted(wraps, key=lambda wrap: wrap.first.start):
        at = wrap.opening.index(wrap.first)
        before[wrap.first] += wrap.opening[:at]
        after[wrap.first].append(wrap.opening[at + 1 :])
        if wrap.last:
            after[wrap.last].append([wrap.closing])
    edits = [(token, [*before[token], token, *chain(*reversed(after[token]))]) for token in after]
    return splice_all(rope, edits) if edits else rope


def around_loop(loop: Control, before: str, each_round: str) -> list[Wrap]:
    """`before` declares what `each_round` uses."""
    tokens, text = loop.routine.terms.tokens, loop.routine.program.text
    at, body = tokens.index(loop.term.span.start), tokens.index(loop.body.span.start)
    first, line_break = tokens.code[at].span, text.line_break_at(loop.term.span.start)
    if loop.term.has_hint:
        first = _hint_before(tokens, at)
    outer = Wrap(first, ["{ ", before, line_break, first], _end_of(loop, loop.term), " }")
    # Some pragmas have to be the first thing in their block.
    if tokens.code[body].text == "{" and not _directives_before(tokens, body + 1):
        brace = tokens.code[body].span
        return [outer, Wrap(brace, [brace, line_break, "    ", each_round])]
    head = tokens.code[body - 1].span
    return [outer, Wrap(head, [head, " { ", each_round], _end_of(loop, loop.body), " }")]


def _directives_before(tokens: Tokens, at: int) -> list[list[Token]]:
    since, until = tokens.code[at - 1].span.end, tokens.code[at].span.start
    return [line for line in tokens.directives_within(since, until) if line[1:]]


def _hint_before(tokens: Tokens, at: int) -> Span:
    """Where a hint starts, which has to stand right before its loop, or the conditional that holds nothing more."""
    found, depth = None, 0
    for mark, word, *_ in reversed(_directives_before(tokens, at)):
        depth += (word.text == "endif") - word.text.startswith("if")
        if depth < 0:
            break
        found = found if depth or word.text.startswith("el") else mark.span
    backwards = (tokens.code[index] for index in range(at, -1, -1))
    words = (token.span for token in backwards if token.text in ("__attribute__", "_Pragma"))
    return found or next(words, tokens.code[at].span)


def around_condition(branch: Control, opening: str, closing: str) -> Wrap:
    """`opening` starts an argument, which is the condition's truth."""
    tokens = branch.routine.terms.tokens
    first = tokens.code[tokens.index(branch.term.span.start) + 1].span
    last = tokens.find((")",), first.end)
    assert last is not None
    return Wrap(first, [first, opening, "!!("], last.span, f"{closing})")


def _end_of(control: Control, statement: Term) -> Span:
    """Clang ends most statements before their semicolon."""
    tokens = control.routine.terms.tokens
    following = tokens.index(statement.span.end)
    return tokens.code[following - (tokens.code[following].text != ";")].span


class Stragglers(NamedTuple):
    """What a variant asks of one program."""

    cuts: Mapping[Control, Cut] = {}
    herds: Sequence[Control] = ()
    seed: int = 0

    def wraps(self, prelude: Prelude) -> list[Wrap]:
        prefix, wraps = prelude.prefix, []
        for number, (loop, cut) in enumerate(self.cuts.items(), 1):
            suffix = str(number) * (len(self.cuts) > 1)
            rounds, drawn = f"{prefix}rounds{suffix}", f"{prefix}drawn{suffix}"
            before, test = f"uint {rounds} = 0;", f"{rounds}++ == {cut.threshold}"
            if cut.probability < 1:
                prelude.define(_DRAW)
                own = (self.seed * 1_000_003 + loop.routine.line(loop.term)) % 2**32
                before += f" const bool {drawn} = {prefix}draw({own}u) < {round(cut.probability * 2**24)};"
                test += f" && {drawn}"
            ending = f"{{ {running_out(loop, f'{prefix}left')} break; }}" if cut.ending == RUN_OUT else "break;"
            wraps += around_loop(loop, before, f"if ({test}) {ending}")
        for routine in dict.fromkeys(branch.routine for branch in self.herds):
            prelude.define(_MAJORITY)
            brace = Span(start := routine.function.body.span.start, start + 1)
            wraps.append(Wrap(brace, [brace, f" __local int {prefix}votes;"]))
        return wraps + [around_condition(one, f"{prefix}majority(&{prefix}votes, ", ")") for one in self.herds]
