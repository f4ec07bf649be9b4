"""The environment of a child process, which decides the OpenCL drivers that it sees."""

import logging
import os
import sys
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

from ..disk import file_error
from ..measure.meters import POWERCAP

# Everything else is dropped: tokens, and settings such as PYOPENCL_BUILD_OPTIONS that change every build.
_NAMES = ("PATH", "HOME", "LANG", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "CONDA_PREFIX", "DISPLAY")
_PREFIXES = (
    *("LC_", "LD_", "DYLD_", "XDG_", "OCL_ICD_", "POCL_", "CL_CONFIG_", "RUSTICL_"),
    *("CUDA_", "NVIDIA_", "GPU_", "AMD_", "HSA_", "ROCR_", "ZE_"),
)
_SECRETS = ("KEY", "TOKEN", "SECRET", "PASSWORD")  # such as NVIDIA_API_KEY
_NVIDIA = "libnvidia-opencl.so.1"
VENDORS = Path("/etc/OpenCL/vendors")

logger = logging.getLogger(__name__)


def child_environment(scratch: Path) -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if (name in _NAMES or name.startswith(_PREFIXES)) and not any(word in name for word in _SECRETS)
    }
    environment.pop("POCL_EXTRA_BUILD_FLAGS", None)
    if "OCL_ICD_FILENAMES" not in environment and (drivers := unlisted_drivers()):
        environment["OCL_ICD_FILENAMES"] = os.pathsep.join(drivers)
    if environment.get("OCL_ICD_FILENAMES") == "":  # It asks for no further drivers, and can crash PyOpenCL's loader.
        del environment["OCL_ICD_FILENAMES"]
    return environment | {
        "PYOPENCL_NO_CACHE": "1",
        # Each variant is built once, so drivers' caches would only fill the home folder.
        "POCL_CACHE_DIR": str(scratch / "pocl"),
        "CUDA_CACHE_DISABLE": "1",
        "TMPDIR": str(scratch),
        "OPENBLAS_NUM_THREADS": "1",  # idle threads spin, and a CPU device needs those cores
        # Scoring makes arrays of one size again and again. Handed back to the system, each would fault in anew.
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_ARENA_MAX": "1",  # a thread's own arena holds nothing over 64 MiB
        "MALLOC_TRIM_THRESHOLD_": str(2**32),
    }


def unlisted_drivers() -> list[str]:
    """Drivers that are installed without a usable .icd file: the `cpu` extra's, and NVIDIA's in containers."""
    prefixes = (sysconfig.get_path("data"), sys.base_prefix, sysconfig.get_config_var("userbase"))
    intel = [path for prefix in prefixes if (path := Path(prefix, "lib", "libintelocl.so")).exists()]
    has_nvidia = Path("/dev/nvidiactl").exists() and not any(VENDORS.glob("*nvidia*.icd"))
    return [*map(str, intel[:1]), *[_NVIDIA] * has_nvidia]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "halfweave"


def check_cache() -> None:
    """Warns if nothing can be kept there."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=cache_folder(), buffering=0) as file:
            file.write(b"?")
    except OSError as error:
        warn_of_cache(error)


def warn_of_cache(error: OSError) -> None:
    _warn_once(str(file_error(error, "the cache cannot be written", str(cache_folder()))))


@cache
def _warn_once(failure: str) -> None:
    logger.warning("warning: %s. What is measured now will have to be measured again; XDG_CACHE_HOME moves it", failure)


def probes_folder() -> Path:
    """What devices were found to do. It holds nothing of any campaign."""
    return cache_folder() / "devices"


def powercap_folder() -> Path:
    return Path(os.environ.get("HALFWEAVE_POWERCAP_DIR", POWERCAP))
