"""Write files whole or not at all, and never over one of the user's."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .disk import file_error
from .errors import InputError

IsOurs = Callable[[Path], bool]  # whether Halfweave wrote this file, as the kind that is to be written


def check_replaceable(path: Path, is_ours: IsOurs, what: str) -> None:
    """Check before the work, so that a mistyped path does not cost its results. `what` is as in "a report"."""
    try:
        _check_writable(path)
        # An empty file, as `mktemp` makes, has nothing to lose.
        if path.is_file() and path.stat().st_size and not is_ours(path):
            raise InputError(f"this is not {what} as Halfweave wrote it; move it, or write somewhere else", str(path))
    except OSError as error:
        raise file_error(error, "it cannot be written", str(path)) from None


def _check_writable(path: Path) -> None:
    folder = _target_of(path).parent
    if path.is_dir():
        raise InputError("this is a folder; name a file", str(path))
    if _is_stream(path):
        return
    if not folder.is_dir():
        raise InputError("its folder does not exist", str(path))
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError("no permission to write there", str(path))


def _target_of(path: Path) -> Path:
    """The file to replace. Following a link keeps it a link."""
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """Whether it is something like /dev/stdout or a named pipe, which cannot be replaced."""
    return path.exists() and not path.is_file()


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[Path]:
    """Give a new file to write, which takes the place of `path` only once all of it is on the disk."""
    try:
        if _is_stream(path):
            yield path
            return
        target = _target_of(path)
        draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}")
        try:
            draft.touch(mode or 0o666, exist_ok=False)
            if mode is None and target.exists():
                shutil.copymode(target, draft)
            yield draft
            _flush(draft)
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()
    except OSError as error:
        raise file_error(error, "it cannot be written", str(path)) from None


def _flush(path: Path) -> None:
    """Force the file onto the disk, since some file systems find that they are full only then."""
    with path.open("rb") as file:
        os.fsync(file)


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write all the files before any is replaced. The first is replaced last."""
    with ExitStack() as stack:
        for path, content in contents.items():
            draft = stack.enter_context(replacing(path))
            draft.write_bytes(content)
            if draft != path:
                _flush(draft)
