"""What a buffer asks of its data file."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from halfweave.campaign.file_keys import FileKeys
from halfweave.core.errors import InputError, suggest
from halfweave.core.layouts import Layout

MAX_BUFFER_BYTES = 16 * 2**30


@dataclass(frozen=True)
class DataRequest:
    """A file to read, and what is known of the buffer that it is to fill."""

    file: str  # as the campaign names it
    keys: FileKeys
    buffer: str  # its name
    layout: Layout
    shape: tuple[int, ...] | None  # in elements and in the file's order, if the campaign gives one
    channels: str | None  # of an image, as in "rgba"

    @property
    def ending(self) -> str:
        return PurePath(self.file).suffix.lower()

    @property
    def numbers(self) -> int | None:
        """How many numbers the buffer holds, if the campaign gives its shape."""
        per_element = sum(math.prod(leaf.shape) for leaf in self.layout.leaves)
        return math.prod(self.shape) * per_element if self.shape else None

    def place(self, line: int) -> str:
        return f"{self.file}:{line}"

    def with_keys(self, **changes: object) -> "DataRequest":
        return replace(self, keys=self.keys.model_copy(update=changes))

    def choose(self, names: Collection[str], what: str) -> str:
        """Pick the array that `key` names, or else the only one, or else the one with the buffer's name."""
        if not names:
            raise InputError(f"it holds no {what}", self.file)
        name = self.keys.key or (next(iter(names)) if len(names) == 1 else self.buffer)
        if name not in names:
            advice = "" if self.keys.key else ", so name one with `key`"
            raise InputError(f"it has no {what} '{name}'{advice}; {suggest(name, names)}", self.file)
        return name

    @contextmanager
    def decoding(self, what: str, path: Path) -> Iterator[None]:
        """Report any failure as a damaged file, which a library meets with whichever exception it runs into."""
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
