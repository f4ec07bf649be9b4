"""Put new text around a loop or a condition, and leave all that is inside it to other edits."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from halfweave.source.dependence.control_flow import Control
from halfweave.source.text import Rope, Span, splice_all
from halfweave.source.tokens import Token, Tokens
from halfweave.source.tree import Term

Edits = list[tuple[Span, Rope]]  # spans of the original text, and what takes the place of each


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
    """Apply the wraps. Nested statements can end in the same token, and the inner one's text comes nearer to it."""
    before: dict[Span, Rope] = defaultdict(list)
    after: dict[Span, list[Rope]] = defaultdict(list)  # the nearest last
    for wrap in sorted(wraps, key=lambda wrap: wrap.first.start):
        position = wrap.opening.index(wrap.first)
        before[wrap.first] += wrap.opening[:position]
        after[wrap.first].append(wrap.opening[position + 1 :])
        if wrap.last:
            after[wrap.last].append([wrap.closing])
    edits = [(token, [*before[token], token, *chain.from_iterable(reversed(after[token]))]) for token in after]
    return splice_all(rope, edits) if edits else rope


def opening_brace(body: Span) -> Span:
    return Span(body.start, body.start + 1)


def closing_brace(body: Span) -> Span:
    return Span(body.end - 1, body.end)


def around_loop(loop: Control, before: str, each_iteration: str) -> list[Wrap]:
    """Add statements before a loop, in a block with it, and at the start of its body."""
    tokens, text = loop.routine.tree.tokens, loop.routine.program.text
    keyword, body = tokens.index(loop.term.span.start), tokens.index(loop.body.span.start)
    first = _start_of_hint(tokens, keyword) if loop.term.has_hint else tokens.code[keyword].span
    line_break = text.line_break_at(loop.term.span.start)
    outer = Wrap(first, ["{ ", before, line_break, first], _last_token(tokens, loop.term), " }")
    # Some pragmas have to be the first thing in their block.
    if tokens.code[body].text == "{" and not _directives_before(tokens, body + 1):
        brace = tokens.code[body].span
        return [outer, Wrap(brace, [brace, line_break, "    ", each_iteration])]
    head = tokens.code[body - 1].span
    return [outer, Wrap(head, [head, " { ", each_iteration], _last_token(tokens, loop.body), " }")]


def around_condition(branch: Control, opening: str, closing: str) -> Wrap:
    """Make a condition's truth the last argument of a call, which `opening` starts and `closing` ends."""
    tokens = branch.routine.tree.tokens
    first = tokens.code[tokens.index(branch.term.span.start) + 1].span
    last = tokens.find((")",), first.end)
    assert last is not None
    return Wrap(first, [first, opening, "!!("], last.span, f"{closing})")


def _directives_before(tokens: Tokens, index: int) -> list[list[Token]]:
    since, until = tokens.code[index - 1].span.end, tokens.code[index].span.start
    return [directive for directive in tokens.directives_within(since, until) if len(directive) > 1]


def _start_of_hint(tokens: Tokens, keyword: int) -> Span:
    """A hint has to stand right before its loop. Find its first token, or that of an `#if` that holds nothing more."""
    first, depth = None, 0
    for sign, word, *_ in reversed(_directives_before(tokens, keyword)):
        if word.text == "endif":
            depth += 1
        elif word.text.startswith("if"):
            depth -= 1
        if depth < 0:
            break
        if depth == 0 and not word.text.startswith("el"):
            first = sign.span
    if first is not None:
        return first
    for index in range(keyword, -1, -1):
        if tokens.code[index].text in ("__attribute__", "_Pragma"):
            return tokens.code[index].span
    return tokens.code[keyword].span


def _last_token(tokens: Tokens, statement: Term) -> Span:
    """Clang ends most statements before their semicolon."""
    following = tokens.index(statement.span.end)
    return tokens.code[following if tokens.code[following].text == ";" else following - 1].span
