"""Room that is set aside beside an SQLite database, which needs some for its journal even to delete."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from halfweave.core.disk import has_room

_LEAST, _MOST = 2 * 2**20, 256 * 2**20
_FOR_A_FEW_ROWS = 256 * 2**10


class Reserve:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._path = database.with_name(f"{database.name}.reserve")

    def top_up(self) -> None:
        """It follows the database's size, which no journal exceeds, and never takes the last of the disk."""
        lacking = self._wanted() - _size_of(self._path)
        if lacking > 0 and has_room(self._path.parent, 2 * lacking):
            self._resize(self._wanted() + _LEAST)

    @contextmanager
    def released(self, *, all_of_it: bool) -> Iterator[None]:
        """Frees it only if the disk is short of room, and no more than is needed: what filled the disk may take it."""
        held = _size_of(self._path)
        needed = held if all_of_it else min(held, _FOR_A_FEW_ROWS)
        if not held or has_room(self._path.parent, needed):
            yield
            return
        self._resize(held - needed)
        try:
            yield
        finally:
            within_reach = held - needed + shutil.disk_usage(self._path.parent).free
            self._resize(min(held, self._wanted() + _LEAST, within_reach))

    def _wanted(self) -> int:
        return min(_LEAST + _size_of(self._database), _MOST)

    def _resize(self, size: int) -> None:
        with suppress(OSError), self._path.open("ab") as file:
            if size > _size_of(self._path):
                os.posix_fallocate(file.fileno(), 0, size)
            file.truncate(size)


def _size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
