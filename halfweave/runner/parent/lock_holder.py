"""Find out which process holds a device's lock, to tell users what they are waiting for."""

import os
import pwd
from contextlib import suppress
from pathlib import Path

_COMMANDS = ("tune", "run", "check", "export", "devices", "doctor", "worker", "serve")


def holder_of_awaited_lock(waiter: int) -> str:
    """It is described without its command's arguments, which may hold a token."""
    with suppress(OSError, ValueError, LookupError):
        # Each line is NUMBER: [->] KIND ADVISORY WRITE PID FILE…, with the arrow for a process that waits.
        lines = [line.split() for line in Path("/proc/locks").read_text().splitlines()]
        awaited = {words[6] for words in lines if words[1] == "->" and int(words[5]) == waiter}
        for words in lines:
            if words[1] == "FLOCK" and words[5] in awaited:
                return _described(_parent_of(int(words[4])))
    return "a process that is not visible from here, as in another container"


def _parent_of(pid: int) -> int:
    """The lock is held by a runner, which users know by the command that started it."""
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def _described(pid: int) -> str:
    process = Path(f"/proc/{pid}")
    words = os.fsdecode((process / "cmdline").read_bytes()).split("\0")
    command = next((word for word in words[:5] if word in _COMMANDS), None)
    program = f"`halfweave {command}`" if command else ascii(Path(words[0]).name)
    uid = process.stat().st_uid
    user = str(uid)
    with suppress(KeyError):
        user = pwd.getpwuid(uid).pw_name
    return f"{program}, process {pid} of the user {user}"
