"""The folder that a campaign's files are read from."""

import filecmp
import hashlib
import math
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .errors import InputError


@dataclass(frozen=True)
class Folder:
    """Finds files by the names that a campaign gives them, and refuses those that it may not read."""

    root: Path
    # A server confines a campaign to its own files. People at their own command line may reach further.
    boundary: Path | None = None
    # A file is copied there when it is first read, and read from there ever after, so editing it changes no search.
    copies: Path | None = None
    largest_copy: float = math.inf  # in bytes

    def allows(self, path: Path) -> bool:
        return self.boundary is None or path.resolve().is_relative_to(self.boundary.resolve())

    def path(self, name: str) -> Path:
        path = self.root.absolute() / name
        if "\0" in name or not self.allows(path):
            raise InputError("this path reaches outside the campaign's files", name)
        return path

    def name_of(self, path: str) -> str:
        return os.path.relpath(path, self.root)

    def file(self, name: str, limit: int) -> Path:
        """The path to read, once the file is known to be readable and no larger than `limit` bytes."""
        path = self.as_read(name)
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            where = "among the campaign's files" if self.boundary else f"in {self.root.absolute()}"
            raise InputError("no such file" if Path(name).is_absolute() else f"no such file {where}", name)
        if not os.access(path, os.R_OK):
            raise InputError("no permission to read this file", name)
        if path.stat().st_size > limit:
            raise InputError(f"the file is over the limit of {limit / 2**20:g} MiB", name)
        if self.copies and path == self.path(name) and path.stat().st_size <= self.largest_copy:
            return self._copy(self.copies, name)
        return path

    def _copy(self, copies: Path, name: str) -> Path:
        copy, draft = self._copy_of(copies, name), copies / "draft"
        copy.parent.mkdir(parents=True, exist_ok=True)
        # A child that is killed in the middle must not leave half of it for the next.
        shutil.copy2(self.path(name), draft)
        return draft.replace(copy)

    def as_read(self, name: str) -> Path:
        """Where the file is as it was when it was first read."""
        if self.copies:
            copy = self._copy_of(self.copies, name)
            if os.path.isfile(copy):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
                return copy
        return self.path(name)

    def _copy_of(self, copies: Path, name: str) -> Path:
        return copies / "root" / os.path.realpath(self.path(name)).lstrip("/")

    def edited_since(self, limit: int) -> dict[str, bytes]:
        """The copies that differ from their files, by those files' paths, for a compiler that opens files itself."""
        if self.copies is None:
            return {}
        root = self.copies / "root"
        edited = {}
        for copy in root.rglob("*"):
            path = "/" / copy.relative_to(root)
            if copy.is_file() and copy.stat().st_size <= limit and not (path.is_file() and filecmp.cmp(copy, path)):
                edited[str(path)] = copy.read_bytes()
        return edited

    def read(self, name: str, limit: int) -> bytes:
        return self.file(name, limit).read_bytes()

    def read_text(self, name: str, limit: int) -> str:
        return decode(self.read(name, limit), name)


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def decode(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError("the text is not UTF-8; save the file as UTF-8", f"{name}:{line}") from None
