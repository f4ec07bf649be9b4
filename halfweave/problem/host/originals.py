"""What identifies the source that a variant was woven from, wherever its files lie."""

import hashlib
import re

from halfweave.core.frozen import Frozen

INCLUDE = re.compile(rb'^([ \t]*#[ \t]*include[ \t]*)(?:"([^"\n]+)"|<([^>\n]+)>)', re.MULTILINE)


class Original(Frozen):
    digest: str
    headers: tuple[str, ...]  # the digests of those that it includes
    defines: dict[str, str]
    flags: tuple[str, ...]


class VectorNeeds(Frozen):
    """What a kernel with vectors takes for granted."""

    same_buffers: tuple[tuple[int, int], ...] = ()  # the only arguments that may overlap, by their positions
    local_size: int | None = None  # in dimension 0
    local_size_argument: int | None = None  # the position of one that has to equal that size


def digest_of_text(text: bytes) -> str:
    """Hosts change line ends as they read a file, and a capture changes where includes point, so neither counts."""
    text = text.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").rstrip()
    return hashlib.sha256(INCLUDE.sub(rb"\1", text)).hexdigest()
