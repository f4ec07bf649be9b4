"""The environment of a child process, which decides the OpenCL drivers that it sees."""

import os
import sys
import sysconfig
from pathlib import Path

from halfweave.core.cache_folder import cache_folder
from halfweave.measure.meters import POWERCAP

# Everything else is dropped: tokens, and settings such as PYOPENCL_BUILD_OPTIONS that change every build.
_NAMES = ("PATH", "HOME", "LANG", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "CONDA_PREFIX", "DISPLAY")
_PREFIXES = (
    *("LC_", "LD_", "DYLD_", "XDG_", "OCL_ICD_", "POCL_", "CL_CONFIG_", "RUSTICL_"),
    *("CUDA_", "NVIDIA_", "GPU_", "AMD_", "HSA_", "ROCR_", "ZE_"),
)
_SECRETS = ("KEY", "TOKEN", "SECRET", "PASSWORD")  # such as NVIDIA_API_KEY
_NVIDIA = "libnvidia-opencl.so.1"
VENDORS = Path("/etc/OpenCL/vendors")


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


def probes_folder() -> Path:
    """What devices were found to do. It holds nothing of any campaign."""
    return cache_folder() / "devices"


def powercap_folder() -> Path:
    return Path(os.environ.get("HALFWEAVE_POWERCAP_DIR", POWERCAP))
