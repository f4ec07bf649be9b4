"""Source as lines of HTML, with the sites marked in it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup
from pygments import lex
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Literal, Name, is_token_subtype

from halfweave.core.sites import Mark, Site
from halfweave.languages.registry import language_of

_WHOLE_FILE_LINES = 150  # a longer file is cut down
_CONTEXT_LINES = 2  # that stay on either side of a site
_COLOURED_BYTES = 200_000  # Pygments takes about a second for so many
_CSS_CLASSES = (
    (Comment.Preproc, "keyword"),
    (Comment, "remark"),
    (Keyword, "keyword"),
    (Name.Builtin, "keyword"),
    (Literal, "literal"),
)
_LEXERS = {"cuda": "cuda"}  # by language; the others are coloured as C


class ListedLine(NamedTuple):
    number: int
    html: Markup
    sites: list[Site]  # that are declared on it
    skipped: int  # lines before it


def lines_of(text: bytes) -> list[str]:
    return re.split(r"\r\n|\r|\n", text.decode("utf-8-sig", "replace").rstrip())


class _Token(NamedTuple):
    css_class: str
    text: str


@lru_cache(maxsize=16)
def _tokens_by_line(text: bytes, language: str) -> list[list[_Token]]:
    """Each line's words and what is between them."""
    lexer = get_lexer_by_name(_LEXERS.get(language, "c") if len(text) < _COLOURED_BYTES else "text", stripnl=False)
    lines: list[list[_Token]] = [[]]
    for token_type, value in lex("\n".join(lines_of(text)), lexer):
        css_class = next((name for family, name in _CSS_CLASSES if is_token_subtype(token_type, family)), "")
        for part in re.findall(r"\n|\w+|[^\w\n]+", value):
            if part == "\n":
                lines.append([])
            else:
                lines[-1].append(_Token(css_class, part))
    return lines[:-1]


def listing(
    file: str, text: bytes, sites: Iterable[Site] | None = None, noted: Iterable[int] = ()
) -> Iterator[ListedLine]:
    """With `sites`, a long file is cut down to their surroundings, and those of the `noted` lines."""
    marks_by_line: dict[int, list[tuple[Mark, Site]]] = defaultdict(list)
    for site in sites or ():
        for mark in site.marks:
            if mark.file == file:
                marks_by_line[mark.line].append((mark, site))
    lines = _tokens_by_line(text, language_of(file).name)
    is_whole = sites is None or len(lines) <= _WHOLE_FILE_LINES
    near = {line + step for line in (*marks_by_line, *noted) for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    last_shown = 0
    for number, tokens in enumerate(lines, 1):
        if not (is_whole or number in near):
            continue
        placed = [(_position(tokens, mark), site) for mark, site in marks_by_line.get(number, [])]
        placed.sort(key=lambda pair: pair[0] or 0)
        declared = {site.name: site for _, site in placed}
        html = _html(tokens, {position for position, _ in placed})
        yield ListedLine(number, html, list(declared.values()), skipped=number - last_shown - 1)
        last_shown = number


def _position(tokens: list[_Token], mark: Mark) -> int | None:
    """Which token of its line a mark is. None where a macro has made the name."""
    positions = [position for position, token in enumerate(tokens) if token.text == mark.word]
    return positions[mark.nth] if mark.nth < len(positions) else None


def _html(tokens: list[_Token], marked: set[int | None]) -> Markup:
    parts: list[str] = []
    for position, token in enumerate(tokens):
        if position in marked:
            parts.append(Markup("<mark>{}</mark>").format(token.text))
        elif token.css_class:
            parts.append(Markup('<span class="{}">{}</span>').format(token.css_class, token.text))
        else:
            parts.append(token.text)
    return Markup().join(parts)
