"""Where this machine's OpenCL drivers are, and the environment variables that steer them."""

import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

VENDORS = Path("/etc/OpenCL/vendors")  # has an .icd file for each driver, which names its library
# PyOpenCL's own are left out, since PYOPENCL_BUILD_OPTIONS would change every build.
VARIABLE_PREFIXES = (
    *("OCL_ICD_", "POCL_", "CL_CONFIG_", "RUSTICL_"),
    *("CUDA_", "NVIDIA_", "GPU_", "AMD_", "HSA_", "ROCR_", "ZE_"),
    *("OverrideDefaultFP64Settings", "IGC_EnableDPEmulation"),  # with which Intel's GPUs emulate double
)
_NVIDIA_LIBRARY = "libnvidia-opencl.so.1"


def unlisted_drivers() -> list[str]:
    """Drivers that are installed without a usable .icd file: the `cpu` extra's, and NVIDIA's in containers."""
    prefixes = (sysconfig.get_path("data"), sys.base_prefix, sysconfig.get_config_var("userbase"))
    intel_libraries = [Path(prefix, "lib", "libintelocl.so") for prefix in prefixes]
    drivers = [str(library) for library in intel_libraries if library.exists()][:1]
    if Path("/dev/nvidiactl").exists() and not any(VENDORS.glob("*nvidia*.icd")):
        drivers.append(_NVIDIA_LIBRARY)
    return drivers


def drivers_for_program() -> dict[str, str]:
    """The variable that gives a user's program those drivers, if it would find no other.

    With other drivers it is left alone, because one more could change which platform the program picks.
    """
    vendors = Path(os.environ.get("OCL_ICD_VENDORS") or VENDORS)
    is_named = "OCL_ICD_FILENAMES" in os.environ or (vendors != VENDORS and not vendors.is_dir())
    drivers = unlisted_drivers()
    if is_named or any(vendors.glob("*.icd")) or not drivers:
        return {}
    return {"OCL_ICD_FILENAMES": os.pathsep.join(drivers)}


def prepare_environment(environment: dict[str, str], scratch: Path) -> None:
    environment.pop("POCL_EXTRA_BUILD_FLAGS", None)  # it would change every build
    environment["OCL_ICD_FILENAMES"] = os.environ.get("OCL_ICD_FILENAMES", os.pathsep.join(unlisted_drivers()))
    # An empty value asks for no further drivers, and can crash PyOpenCL's loader.
    if not environment["OCL_ICD_FILENAMES"]:
        del environment["OCL_ICD_FILENAMES"]
    # Each variant is built once, so caches would only fill the home folder.
    environment.update(PYOPENCL_NO_CACHE="1", POCL_CACHE_DIR=str(scratch / "pocl"), CUDA_CACHE_DISABLE="1")


def driver_paths(environment: Mapping[str, str]) -> Iterator[Path]:
    """The .icd files, and the folders of the libraries that they or the environment name."""
    libraries = _absolute_paths(environment.get("OCL_ICD_FILENAMES", ""))
    for vendors in (VENDORS, *_absolute_paths(environment.get("OCL_ICD_VENDORS", ""))):
        files = vendors.glob("*.icd") if vendors.is_dir() else [vendors]
        for file in files:
            yield file
            with suppress(OSError, ValueError):
                libraries.append(Path(file.read_text().strip()))
    yield from (library.resolve().parent for library in libraries if library.is_absolute())


def _absolute_paths(search_path: str) -> list[Path]:
    return [path for path in map(Path, search_path.split(os.pathsep)) if path.is_absolute()]
