"""What a buffer asks of its data file."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath

from halfweave.campaign.file_keys import FileKeys
from halfweave.core.errors import InputError, suggest
from halfweave.core.layouts import Layout

MAX_BUFFER_BYTES = 16 * 2**30


@dataclass(frozen=True)
class Request:
    file: str  # as the campaign names it
    keys: FileKeys
    buffer: str
    layout: Layout
    shape: tuple[int, ...] | None
    channels: str | None  # of an OpenCL image, as in "rgba"

    @property
    def ending(self) -> str:
        return PurePath(self.file).suffix.lower()

    @property
    def numbers(self) -> int | None:
        """How many the buffer holds, if the campaign gives its shape."""
        per_element = sum(math.prod(leaf.shape) for leaf in self.layout.leaves)
        return math.prod(self.shape) * per_element if self.shape else None

    def choose(self, names: Collection[str], what: str) -> str:
        """Among a file's arrays: the one that `key` names, or the only one, or the one with the buffer's name."""
        if not names:
            raise InputError(f"it holds no {what}", self.file)
        name = self.keys.key or (next(iter(names)) if len(names) == 1 else self.buffer)
        if name not in names:
            advice = "" if self.keys.key else ", so name one with `key`"
            raise InputError(f"it has no {what} '{name}'{advice}; {suggest(name, names)}", self.file)
        return name

    @contextmanager
    def decoding(self, what: str, path: Path) -> Iterator[None]:
        """A library meets a damaged file with whichever exception its code happens to run into."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise InputError(f"not a readable {what}: {str(error).replace(str(path), self.file)}", self.file) from None

    def check_unpacked_size(self, size: int) -> None:
        """A small file can stand for an array that fills the memory."""
        if size > MAX_BUFFER_BYTES:
            raise InputError(f"it unpacks to more than the limit of {MAX_BUFFER_BYTES >> 30} GiB", self.file)
