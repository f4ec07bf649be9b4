"""Allow one measurement at a time on a device, across all processes of a host."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from halfweave.runner.environment import lock_folder

from .channel import Channel


@contextmanager
def exclusive(hardware: str, channel: Channel) -> Iterator[None]:
    """The system lets go of the lock when its process dies, however that happens."""
    path = lock_folder() / hashlib.sha256(hardware.encode()).hexdigest()[:12]
    mask = os.umask(0)  # a confined process cannot change a file's mode
    try:
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o444))
    finally:
        os.umask(mask)
    lock = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            channel.waiting()
            fcntl.flock(lock, fcntl.LOCK_EX)
            channel.working("the runner")
        yield
    finally:
        os.close(lock)
