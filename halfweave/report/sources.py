"""A variant's source files, for reading and for download."""

import re
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.diff import DiffLexer

from halfweave.core.diffs import Texts, unified_diff

# The weaver's definitions have no empty line among them, and one after them.
_DEFINITIONS = re.compile(rb"/\* Definitions for the changes below, by Halfweave\. \*/.*?\r?\n\r?\n", re.DOTALL)


class Changes(NamedTuple):
    diff: Markup  # of the author's own code
    definitions: list[str]  # the lines that the weaver has put above it


def changes_in(original: Texts, variant: Texts) -> Changes:
    """The added definitions can be hundreds of lines, so they are kept out of the diff."""
    added = [match for text in variant.values() for match in _DEFINITIONS.findall(text)]
    diff = diff_html(_without_definitions(original), _without_definitions(variant))
    return Changes(diff, b"".join(added).decode(errors="replace").rstrip().splitlines())


def _without_definitions(texts: Texts) -> Texts:
    return {name: _DEFINITIONS.sub(b"", text) for name, text in texts.items()}


def diff_html(original: Texts, variant: Texts) -> Markup:
    diff = unified_diff(original, variant).decode(errors="replace")
    return Markup(highlight(diff, DiffLexer(), HtmlFormatter(nowrap=True)) if diff else "")


def joined(texts: Texts) -> bytes:
    """All sources as one text. Several each get a heading, since they are built separately."""
    if len(texts) == 1:
        return next(iter(texts.values()))
    return b"\n".join(f"// ==== {name!a} ====\n".encode() + text for name, text in texts.items())
