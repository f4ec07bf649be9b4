"""Build the library that is preloaded into a program. It is built on first use, and kept in the cache."""

import hashlib
import os
import platform
import shlex
import subprocess
from pathlib import Path

from halfweave import export
from halfweave.core.cache_folder import cache_folder
from halfweave.core.disk import file_error
from halfweave.core.errors import MachineError
from halfweave.core.writing import replacing

_SOURCES = Path(__file__).with_name("preload")
_CONVERSIONS = Path(export.__path__[0])  # the library rounds with the functions of the exported header
_FLAGS = ("-std=gnu11", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-Bsymbolic", "-pthread")
_LIBRARIES = ("-ldl", "-lm")


def built_library() -> Path:
    files = sorted([*_SOURCES.iterdir(), *_CONVERSIONS.glob("*.h")])
    machine = " ".join([platform.machine(), *platform.libc_ver(), *_FLAGS])  # a home folder may be shared
    digest = hashlib.sha256(b"".join([machine.encode(), *map(Path.read_bytes, files)])).hexdigest()
    library = cache_folder() / "preload" / f"{digest[:24]}.so"
    if any(separator in str(library) for separator in " :"):
        cause = "LD_PRELOAD takes no path with a space or a colon; set XDG_CACHE_HOME to a folder without them"
        raise MachineError(cause, str(cache_folder()))
    if not library.exists():
        _build(library)
    return library


def _build(library: Path) -> None:
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise file_error(error, "the cache cannot be written", str(cache_folder())) from None
    compiler = shlex.split(os.environ.get("CC") or "cc")
    with replacing(library) as draft:
        sources = sorted(_SOURCES.glob("*.c"))
        command = [*compiler, *_FLAGS, f"-I{_CONVERSIONS}", *map(str, sources), "-o", str(draft), *_LIBRARIES]
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        except FileNotFoundError:
            cause = "a C compiler is needed once, to build what is preloaded into the program; install gcc, or set CC"
            raise MachineError(cause, compiler[0]) from None
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "error" in line] or [done.stderr.strip()]
            raise MachineError(f"the preloaded library does not build: {errors[0]}", compiler[0])
