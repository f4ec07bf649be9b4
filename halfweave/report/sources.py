"""A variant's source files, for reading and for download."""

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.diff import DiffLexer

from halfweave.core.diffs import Texts, unified_diff


def diff_html(original: Texts, variant: Texts) -> Markup:
    diff = unified_diff(original, variant).decode(errors="replace")
    return Markup(highlight(diff, DiffLexer(), HtmlFormatter(nowrap=True)) if diff else "")


def joined(texts: Texts) -> bytes:
    """All sources as one text. Several each get a heading, since they are built separately."""
    if len(texts) == 1:
        return next(iter(texts.values()))
    return b"\n".join(f"// ==== {name!a} ====\n".encode() + text for name, text in texts.items())
