"""Turn a page of the manual into HTML, with the same anchors as on GitHub."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.anchors import anchors_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, get_lexer_by_name
from pygments.util import ClassNotFound

from .files import ROOT, address_of


class Heading(NamedTuple):
    level: int
    anchor: str
    text: str


@dataclass(frozen=True)
class Page:
    title: str
    sections: list[Heading]
    html: Markup


class _Renderer(RendererHTML):
    """Wide tables and code scroll sideways. `tabindex` lets the keyboard do that too."""

    def table_open(self, *_: object) -> str:
        return '<div class="scroll" tabindex="0"><table>\n'

    def table_close(self, *_: object) -> str:
        return "</table></div>\n"

    def fence(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        language = tokens[idx].info.strip().partition(" ")[0]
        try:
            lexer = get_lexer_by_name(language)
        except ClassNotFound:
            lexer = TextLexer()
        code = highlight(tokens[idx].content, lexer, HtmlFormatter(nowrap=True))
        return f'<pre tabindex="0"><code>{code}</code></pre>\n'


@cache
def render(file: Path) -> Page:
    markdown = MarkdownIt("commonmark", {"html": False}, renderer_cls=_Renderer).enable("table")
    markdown.use(anchors_plugin, max_level=6)
    tokens = markdown.parse(file.read_text("utf-8"))
    for token in tokens:
        # The security policy refuses inline styles, which is how a table's columns are aligned.
        if alignment := token.attrs.pop("style", None):
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        if token.children:
            _rewrite_links(token.children, file)
    title, *sections = (
        Heading(int(opening.tag[1]), str(opening.attrs["id"]), _plain_text(inline.children or []))
        for opening, inline in pairwise(tokens)
        if opening.type == "heading_open"
    )
    return Page(title.text, sections, Markup(markdown.renderer.render(tokens, markdown.options, {})))


def _plain_text(tokens: Sequence[Token]) -> str:
    return "".join(token.content for token in tokens)


def _rewrite_links(tokens: list[Token], page: Path) -> None:
    """Points links and pictures at their addresses on the server."""
    for position, token in enumerate(tokens):
        attribute = {"link_open": "href", "image": "src"}.get(token.type)
        if attribute is None:
            continue
        link = urlsplit(str(token.attrs[attribute]))
        if link.scheme or not link.path:
            continue
        target = Path(os.path.normpath(page.parent / unquote(link.path)))
        if address := address_of(target):
            token.attrs[attribute] = link._replace(path=address).geturl()
        elif token.type == "link_open":
            _name_the_file(tokens, position, target.relative_to(ROOT).as_posix())


def _name_the_file(tokens: list[Token], start: int, path: str) -> None:
    """Source files are not served, so a link to one becomes its text, followed by the file's path."""
    end = next(position for position in range(start, len(tokens)) if tokens[position].type == "link_close")
    is_named = path in _plain_text(tokens[start:end])
    suffix = "" if is_named else Markup(" (<code>{}</code>)").format(path)
    tokens[start] = Token("text", "", 0)
    tokens[end] = Token("html_inline", "", 0, content=str(suffix))
