"""Files, stored once under the hash of their content."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO


class Blobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def path(self, digest: str) -> Path:
        return self._folder / digest[:2] / digest

    def read(self, digest: str) -> bytes:
        return self.path(digest).read_bytes()

    def put(self, content: IO[bytes]) -> str:
        with tempfile.TemporaryDirectory(dir=self._folder) as folder, Path(folder, "new").open("w+b") as draft:
            shutil.copyfileobj(content, draft)
            draft.seek(0)
            digest = hashlib.file_digest(draft, "sha256").hexdigest()
            if not (path := self.path(digest)).exists():
                # The row that names it is committed next, and must never outlive it.
                os.fsync(draft.fileno())
                path.parent.mkdir(exist_ok=True)
                Path(draft.name).replace(path)
        return digest

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder for files that are yet to be checked. Nothing of a refused upload stays."""
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            yield Path(folder).absolute()

    def put_files(self, folder: Path, names: list[str]) -> dict[str, str]:
        digests = {}
        for name in names:
            with (folder / name).open("rb") as content:
                digests[name] = self.put(content)
        return digests

    def read_all(self, digests: Mapping[str, str]) -> dict[str, bytes]:
        return {name: self.read(digest) for name, digest in digests.items()}
