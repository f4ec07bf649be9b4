"""Notice that a program says something new with a variant, as when its own check fails and it still exits with 0."""

import re
from pathlib import Path

_WORD = re.compile(rb"\b[A-Za-z]{4,}\b")  # shorter ones are units, days and months
_MOST_BYTES = 2**24


class Printed:
    """What runs with the program's own kernels have printed."""

    def __init__(self, output: Path) -> None:
        text = _text_in(output)
        self._words = set(_WORD.findall(text))
        self._is_steady = b"\0" not in text

    def note_original(self, output: Path) -> None:
        self._is_steady &= set(_WORD.findall(_text_in(output))) == self._words

    def new_line(self, output: Path) -> str | None:
        """The first line with a word that those have not printed, unless they differ among themselves."""
        for line in _text_in(output).splitlines() if self._is_steady else ():
            if not self._words.issuperset(_WORD.findall(line)):
                return line.decode(errors="replace").strip()[:200]
        return None


def _text_in(output: Path) -> bytes:
    """A very long one counts as binary."""
    return output.read_bytes() if output.stat().st_size <= _MOST_BYTES else b"\0"
