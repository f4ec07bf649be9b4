"""Uploaded files, stored once under the hash of their content.

They come and go only inside a write transaction, so none is removed while a new row comes to name it.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path


def digests_of(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Also flushes each file: the row that names it is committed next, and must never outlive it."""
    digests = {}
    for name in names:
        with (folder / name).open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
            os.fsync(file.fileno())
    return digests


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._staging = self.folder / "staging"
        self._staging.mkdir(parents=True, exist_ok=True)

    def path(self, digest: str) -> Path:
        return self.folder / digest[:2] / digest

    def stored(self) -> list[Path]:
        return list(self.folder.glob("??/*"))

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Gives a folder for files that are yet to be checked. Nothing of a refused upload stays."""
        with tempfile.TemporaryDirectory(dir=self._staging) as folder:
            yield Path(folder)

    def clear_staging(self) -> None:
        """Removes what a server that was killed has left there."""
        for folder in self._staging.iterdir():
            shutil.rmtree(folder, ignore_errors=True)

    def adopt(self, folder: Path, digests: Mapping[str, str]) -> None:
        for name, digest in digests.items():
            self.path(digest).parent.mkdir(exist_ok=True)
            with suppress(FileExistsError):
                self.path(digest).hardlink_to(folder / name)

    def remove(self, digests: Iterable[str]) -> None:
        for digest in digests:
            self.path(digest).unlink(missing_ok=True)
