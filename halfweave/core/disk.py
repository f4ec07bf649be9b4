"""Tell a full disk from other failures, so that it is named as one."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import DiskFullError, HalfweaveError, InputError

# A write that fails part of the way can leave this much free, and a compiler's temporary files need about as much.
_LEAST_ROOM = 2**20
_FULL = "the disk is full"


def is_disk_full(error: BaseException | None) -> bool:
    if not isinstance(error, OSError):
        return isinstance(error, DiskFullError)
    # Python tries each temporary folder with a small write, and reports only that none has taken it.
    return error.errno in (errno.ENOSPC, errno.EDQUOT) or "No usable temporary directory" in str(error)


def has_room(folder: Path, size: int = _LEAST_ROOM) -> bool:
    stats = os.statvfs(folder)
    # Btrfs has no fixed number of inodes, and reports none.
    return shutil.disk_usage(folder).free >= size and (stats.f_favail > 0 or stats.f_files == 0)


def file_error(error: OSError, failure: str, place: str) -> HalfweaveError:
    """The error to show for a file. `failure` says what went wrong, as in "it cannot be written"."""
    if is_disk_full(error):
        return DiskFullError(f"{failure}: {_FULL}", place)
    return InputError(f"{failure}: {error.strerror or error}", place)


def no_temporary_room(folder: Path) -> DiskFullError:
    return DiskFullError(f"{_FULL} where temporary files go; free some room, or set TMPDIR", str(folder))


@contextmanager
def naming_full_disk() -> Iterator[None]:
    """Report a full disk as one, for any write inside that has no handler of its own."""
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        raise DiskFullError(_FULL, os.fsdecode(error.filename) if error.filename else None) from None


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="halfweave-") as folder:
        yield Path(folder)
