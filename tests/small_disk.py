"""A real file system of a few megabytes, in a mount namespace of its own, that a test can fill."""

import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import unavailable


class SmallDisk:
    def __init__(self, path, pid):
        self.path = path  # as a command sees it that runs under `prefix`
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        self.prefix = ["nsenter", "--target", str(pid), "--mount", *user]
        self.outside = Path(f"/proc/{pid}/root{path}")  # as the test sees it

    def fill(self, leaving=0):
        with (self.outside / "filler").open("ab", buffering=0) as filler:
            for size in (2**20, 4096):
                with suppress(OSError):
                    while True:
                        filler.write(bytes(size))
                os.fsync(filler)
            filler.truncate(filler.tell() - leaving)

    def make_room(self):
        (self.outside / "filler").unlink()

    def contents(self, folder):
        files = (self.outside / folder).rglob("*")
        return {str(file.relative_to(self.outside)): file.read_bytes() for file in files if file.is_file()}


@contextmanager
def small_disk(mebibytes):
    user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    script = f'mount -t tmpfs -o size={mebibytes}m small "$0" && echo mounted && cat'
    # Not among pytest's folders, which PostgreSQL's user may not be able to enter.
    with tempfile.TemporaryDirectory() as folder:
        command = ["unshare", "--mount", *user, "sh", "-c", script, folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            if not holder.stdout.readline():
                unavailable("this system lets no test mount a small disk in a namespace of its own")
            yield SmallDisk(Path(folder), holder.pid)
