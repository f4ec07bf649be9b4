"""Put new text around a loop or a condition, and leave all that is inside it to other edits."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from halfweave.source.control_flow import Control
from halfweave.source.terms import Term
from halfweave.source.text import Rope, Span, splice_all
from halfweave.source.tokens import Token, Tokens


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
