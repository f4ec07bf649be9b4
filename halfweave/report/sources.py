"""A variant's source files, for reading and for download."""

import difflib
from collections.abc import Mapping

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.diff import DiffLexer

Texts = Mapping[str, bytes]


def unified_diff(original: Texts, variant: Texts) -> bytes:
    lines = [
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for name, text in variant.items()
        for line in difflib.diff_bytes(
            difflib.unified_diff,
            original.get(name, b"").splitlines(keepends=True),
            text.splitlines(keepends=True),
            f"a/{name}".encode(),
            f"b/{name}".encode(),
        )
    ]
    return b"".join(lines)


def diff_html(original: Texts, variant: Texts) -> Markup:
    diff = unified_diff(original, variant).decode(errors="replace")
    return Markup(highlight(diff, DiffLexer(), HtmlFormatter(nowrap=True)) if diff else "")


def joined(texts: Texts) -> bytes:
    """One text. Several sources each get a heading, since they are built separately."""
    if len(texts) == 1:
        return next(iter(texts.values()))
    return b"\n".join(f"// ==== {name!a} ====\n".encode() + text for name, text in texts.items())
