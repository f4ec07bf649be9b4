"""The answers that the preloaded library reads: 64-bit words, and texts that follow their lengths."""

import sys
from collections.abc import Iterable

Item = int | bytes
WORD_BYTES = 8


def packed(items: Iterable[Item]) -> bytes:
    return b"".join(_word(len(item)) + item if isinstance(item, bytes) else _word(item) for item in items)


def _word(number: int) -> bytes:
    return number.to_bytes(WORD_BYTES, sys.byteorder)
