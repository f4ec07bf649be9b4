"""Keep a file's line ends and encoding through an edit, since a browser's text area knows only LF and Unicode."""

import codecs
import re
from collections import Counter, defaultdict, deque


def usual_line_end(text: str) -> str:
    counts = Counter(re.findall(r"\r\n|\r|\n", text))
    return max(counts, key=counts.__getitem__, default="\n")


def with_lf(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def saved_as(original: bytes, edited: str) -> bytes:
    """Gives the edited file. Lines that read as before keep their bytes, and the others get the usual line end."""
    mark = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    old_bytes = original.removeprefix(mark).splitlines(keepends=True)
    old = [with_lf(line.decode(errors="replace")) for line in old_bytes]
    new = re.findall(r".*\n|.+", with_lf(edited))
    # Lines such as "}" repeat, so those behind the last change are matched from the end.
    behind = 0
    while behind < min(len(old), len(new)) and old[-behind - 1] == new[-behind - 1]:
        behind += 1
    old_end, new_end = len(old) - behind, len(new) - behind
    known: dict[str, deque[bytes]] = defaultdict(deque)
    for line, line_bytes in zip(old[:old_end], old_bytes, strict=False):
        known[line].append(line_bytes)
    line_end = usual_line_end(original.decode("latin-1"))
    lines = [
        known[line].popleft() if known[line] else line.replace("\n", line_end).encode(errors="replace")
        for line in new[:new_end]
    ]
    return b"".join([mark, *lines, *old_bytes[old_end:]])
