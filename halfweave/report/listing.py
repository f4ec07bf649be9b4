"""Source as lines of HTML, with the sites marked in it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup
from pygments import lex
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Literal, is_token_subtype

from halfweave.core.sites import Mark, Site

_WHOLE, _CONTEXT = 150, 2  # lines: of a file that is shown whole, and around each site of a longer one
_COLOURED_BYTES = 200_000  # Pygments takes about a second for so many
_KINDS = ((Comment.Preproc, "keyword"), (Comment, "remark"), (Keyword, "keyword"), (Literal, "literal"))


class Line(NamedTuple):
    number: int
    html: Markup
    sites: list[Site]  # that are declared on it
    skipped: int  # lines before it


def lines_of(text: bytes) -> list[str]:
    return re.split(r"\r\n|\r|\n", text.decode("utf-8-sig", "replace").rstrip())


@lru_cache(maxsize=16)
def _tokens(text: bytes) -> list[list[tuple[str, str]]]:
    """Each line's words and what is between them, with their kinds."""
    plain = "\n".join(lines_of(text))
    lexer = get_lexer_by_name("c" if len(text) < _COLOURED_BYTES else "text", stripnl=False)
    lines: list[list[tuple[str, str]]] = [[]]
    for token, value in lex(plain, lexer):
        kind = next((name for family, name in _KINDS if is_token_subtype(token, family)), "")
        for part in re.findall(r"\n|\w+|[^\w\n]+", value):
            lines.append([]) if part == "\n" else lines[-1].append((kind, part))
    return lines[:-1]


def listing(file: str, text: bytes, sites: Iterable[Site] | None = None, noted: Iterable[int] = ()) -> Iterator[Line]:
    """With `sites`, a long file is cut down to their surroundings, and those of the `noted` lines."""
    marks: dict[int, list[tuple[Mark, Site]]] = defaultdict(list)
    for site in sites or ():
        for mark in (mark for mark in site.marks if mark.file == file):
            marks[mark.line].append((mark, site))
    lines, last = _tokens(text), 0
    near = {line + step for line in (*marks, *noted) for step in range(-_CONTEXT, _CONTEXT + 1)}
    for number, tokens in enumerate(lines, 1):
        if sites is None or len(lines) <= _WHOLE or number in near:
            own = marks.get(number, [])
            declared = {site.name: site for _, site in sorted(own, key=lambda pair: _place(tokens, pair[0]) or 0)}
            html = _html(tokens, {_place(tokens, mark) for mark, _ in own})
            yield Line(number, html, list(declared.values()), number - last - 1)
            last = number


def _place(tokens: list[tuple[str, str]], mark: Mark) -> int | None:
    """None where a macro has made the name."""
    places = [at for at, (_, part) in enumerate(tokens) if part == mark.word]
    return places[mark.nth] if mark.nth < len(places) else None


def _html(tokens: list[tuple[str, str]], marked: set[int | None]) -> Markup:
    return Markup().join(
        Markup("<mark>{}</mark>").format(part)
        if at in marked
        else Markup('<span class="{}">{}</span>').format(kind, part)
        if kind
        else part
        for at, (kind, part) in enumerate(tokens)
    )
