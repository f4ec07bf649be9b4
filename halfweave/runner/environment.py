"""A child process's environment, which decides the drivers that it sees, and the folders that it shares."""

import os
from contextlib import suppress
from pathlib import Path

from halfweave.backends.registry import BACKENDS
from halfweave.core.cache_folder import cache_folder
from halfweave.measure.meters import POWERCAP

# Only these and the drivers' variables are passed on, since any other may hold a token or change every build.
_NAMES = ("PATH", "HOME", "LANG", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "CONDA_PREFIX", "DISPLAY")
_PREFIXES = ("LC_", "LD_", "DYLD_", "XDG_")
_SECRETS = ("KEY", "TOKEN", "SECRET", "PASSWORD")  # such as NVIDIA_API_KEY


def child_environment(scratch: Path) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if _is_passed_on(name)}
    for backend in BACKENDS:
        backend.prepare_environment(environment, scratch)
    return environment | {
        "TMPDIR": str(scratch),
        "OPENBLAS_NUM_THREADS": "1",  # idle threads spin, and a CPU device needs those cores
        # Scoring makes arrays of one size again and again. Handed back to the system, each would fault in anew.
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_ARENA_MAX": "1",  # a thread's own arena holds nothing over 64 MiB
        "MALLOC_TRIM_THRESHOLD_": str(2**32),
    }


def _is_passed_on(name: str) -> bool:
    if any(word in name for word in _SECRETS):
        return False
    is_for_driver = any(name.startswith(backend.variable_prefixes) for backend in BACKENDS)
    return is_for_driver or name in _NAMES or name.startswith(_PREFIXES)


def probes_folder() -> Path:
    """Where it is kept what devices were found to do. It holds nothing of any campaign."""
    return cache_folder() / "devices"


def powercap_folder() -> Path:
    return Path(os.environ.get("HALFWEAVE_POWERCAP_DIR", POWERCAP))


def lock_folder() -> Path:
    # It does not follow TMPDIR, since every user's runs have to meet at one file.
    folder = Path("/tmp/halfweave-locks")
    with suppress(FileExistsError):
        folder.mkdir()
        folder.chmod(0o1777)
    return folder
