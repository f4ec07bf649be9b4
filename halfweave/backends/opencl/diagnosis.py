"""What `halfweave doctor` finds out about OpenCL's drivers, and what it tells users to install."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from halfweave.backends.backend import Advice, Finding

from .installation import VENDORS, unlisted_drivers

_LOADING_SECONDS = 60
_LOAD_DRIVER = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).clGetExtensionFunctionAddress"
_HIDING_DEVICES = ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def advice() -> Advice:
    pocl = "PoCL (the system package pocl-opencl-icd)"
    intel = 'Intel\'s CPU runtime (pip install "halfweave[cpu]")'
    return Advice(
        no_device=(
            f"install your GPU's OpenCL driver, or a CPU runtime: the `cpu` extra of this package on x86-64, or {pocl}"
        ),
        cpu_runtime=f"{intel}, or {pocl}" if platform.machine() == "x86_64" else pocl,
        cpu_half='on x86-64, Intel\'s runtime has it: pip install "halfweave[cpu]"',
        gpu_drivers={
            "NVIDIA": "NVIDIA's driver with libnvidia-opencl; a container needs the capability compute",
            "AMD": "ROCm's OpenCL runtime (rocm-opencl-runtime)",
            "Intel": "Intel's compute runtime (intel-opencl-icd)",
        },
    )


def examine_drivers() -> Iterator[Finding]:
    """Try each driver, since the loader passes over a library that does not load, and says nothing."""
    for name in _HIDING_DEVICES:
        if name in os.environ:
            text = f"it is set to '{os.environ[name]}', which may hide devices"
            yield Finding("note", name, text, "unset it if one is missing")

    named = os.environ.get("OCL_ICD_FILENAMES")
    without_icd_file = unlisted_drivers() if named is None else named.split(os.pathsep)
    library_at = {library: library for library in without_icd_file if library}
    for file in sorted(Path(os.environ.get("OCL_ICD_VENDORS") or VENDORS).glob("*.icd")):
        try:
            library_at[str(file)] = file.read_text(errors="replace").strip()
        except OSError as error:
            yield Finding("problem", str(file), f"it cannot be read: {error.strerror}", "make it readable")

    for place, library in library_at.items():
        if cause := _load_failure(library):
            remedy = "install that driver again, or remove this entry"
            yield Finding("problem", place, f"its driver does not load: {cause}", remedy)
        else:
            yield Finding("ok", place, "its driver loads")


def _load_failure(library: str) -> str | None:
    """Load it in a process of its own, since a broken driver can crash or hang."""
    command = [sys.executable, "-I", "-c", _LOAD_DRIVER, library]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_LOADING_SECONDS)
    except subprocess.TimeoutExpired:
        return "it hangs"
    if done.returncode == 0:
        return None
    return done.stderr.strip().rpartition("Error: ")[2] or "it crashes"
