"""Differences between source files."""

import difflib
from collections.abc import Mapping

Texts = Mapping[str, bytes]  # by file name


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
