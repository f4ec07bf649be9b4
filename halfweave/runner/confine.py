"""Give up all but what the rules in the first argument allow, then become the command in the others.

Landlock and seccomp bind the thread that asks for them and what descends from it, so this comes before any other.
"""

import ctypes
import errno
import json
import os
import resource
import socket
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

_REFUSED_CALLS = (
    # Ways around `connect`.
    *("sendmmsg", "io_uring_setup"),
    # What Landlock does not see of files.
    *("chmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchownat", "truncate", "utime", "utimes", "futimesat"),
    *("fchmod", "fchown", "fsetxattr", "fremovexattr", "utimensat"),
    *("setxattr", "lsetxattr", "setxattrat", "removexattr", "lremovexattr", "removexattrat"),
    # Other processes, and the user's keys.
    *("tkill", "pidfd_open", "pidfd_send_signal", "ptrace", "process_vm_readv", "process_vm_writev"),
    *("add_key", "keyctl", "request_key"),
    # The parent ends the process group, so nothing may leave it.
    *("setsid", "setpgid", "unshare", "setns"),
)
_SIGNALLING_CALLS = ("kill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
# F_SETOWN, F_SETOWN_EX, FIOSETOWN and SIOCSPGRP, which have a file send the signal.
_SIGNALLING_COMMANDS = (("fcntl", 8), ("fcntl", 15), ("ioctl", 0x8901), ("ioctl", 0x8902))
_UNKNOWN_CALL = -1
_CAPABILITIES_VERSION, _DAC_OVERRIDE = 0x20080522, 1 << 1


def _cap_sizes(memory: int) -> None:
    # Not the address space, of which GPU drivers reserve terabytes.
    for limit in (resource.RLIMIT_DATA, resource.RLIMIT_FSIZE):
        hard = resource.getrlimit(limit)[1]
        cap = memory if hard == resource.RLIM_INFINITY else min(memory, hard)
        resource.setrlimit(limit, (cap, cap))


def _drop_capabilities() -> None:
    """Root keeps only what lets it read an installation in someone's home folder."""
    libc = ctypes.CDLL(None)
    header = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0)
    sets = (ctypes.c_uint32 * 6)()  # effective, permitted and inheritable, in two halves
    libc.capget(header, sets)
    kept = sets[0] & _DAC_OVERRIDE
    if libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)):
        raise OSError("capset failed")


def _filter_calls() -> None:
    import pyseccomp as seccomp

    calls = seccomp.SyscallFilter(seccomp.ALLOW)
    refuse = partial(calls.add_rule, seccomp.ERRNO(errno.EACCES))
    for name in _REFUSED_CALLS:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != _UNKNOWN_CALL:
            refuse(name)
    # A database may trust whoever connects from this machine. To a driver that looks for its daemon, there is none.
    calls.add_rule(seccomp.ERRNO(errno.ENOENT), "connect")
    for name in _SIGNALLING_CALLS:
        refuse(name, seccomp.Arg(0, seccomp.NE, os.getpid()))
    for name, command in _SIGNALLING_COMMANDS:
        refuse(name, seccomp.Arg(1, seccomp.MASKED_EQ, 0xFFFFFFFF, command))
    refuse("prlimit64", seccomp.Arg(0, seccomp.NE, 0))
    # NVIDIA's driver listens on a local socket of its own.
    refuse("socket", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
    # A datagram needs no `connect`.
    for name in ("socket", "socketpair"):
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
            refuse(name, seccomp.Arg(1, seccomp.MASKED_EQ, 0xF, kind))
    calls.load()


def _fence_files(read: Sequence[str], write: Sequence[str], create: Sequence[str], browse: Sequence[str]) -> None:
    from landlock import FSAccess, Ruleset

    rules = Ruleset()
    reading = FSAccess.READ_FILE | FSAccess.READ_DIR | FSAccess.EXECUTE
    writing = FSAccess.all() & ~(FSAccess.MAKE_CHAR | FSAccess.MAKE_BLOCK)
    # A rule on a folder of /proc lasts only while that is open. Drivers name their threads there.
    os.set_inheritable(os.open("/proc/self", os.O_PATH), True)
    for paths, access in (
        (read, reading),
        ([*write, "/proc/self"], writing),
        (create, FSAccess.READ_FILE | FSAccess.MAKE_REG),
        (browse, FSAccess.READ_DIR),
    ):
        for path in paths:
            rules.allow(path, rules=access if Path(path).is_dir() else access & FSAccess.all_file())
    rules.apply()


def main() -> None:
    rules = json.loads(sys.argv[1])
    memory, strict = rules.pop("memory"), rules.pop("strict")
    steps: dict[str, Callable[[], None]] = {
        "memory cannot be capped": partial(_cap_sizes, memory),
        "capabilities cannot be dropped": _drop_capabilities,
        "seccomp is not available, or the library libseccomp is missing": _filter_calls,
        "Landlock is not available; it needs Linux 5.13 or later, with it enabled": partial(_fence_files, **rules),
    }
    for failure, step in steps.items():
        try:
            step()
        except Exception as error:  # each library has failures of its own
            if strict:
                sys.exit(f"{failure} ({getattr(error, 'strerror', None) or error})")
    os.execv(sys.argv[2], sys.argv[2:])


if __name__ == "__main__":
    main()
