"""A stand-in for NVIDIA's libcuda.so.1, which the real cuda-bindings load. The emulator runs its kernels.

It follows cuda.h, and takes the strict reading wherever that leaves a choice. No test of it shows what a GPU does.
"""

import atexit
import ctypes
import gc
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from halfweave.backends.cuda.installation import DRIVER, has_driver, missing_packages
from tests.support import any_device, unavailable

_HERE = Path(__file__).parent
_PACKAGE = "stand_in_driver"


def build(folder):
    """Its Python goes beside the library, where a confined process can read it."""
    shutil.copytree(_HERE / _PACKAGE, folder / _PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
    command = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{DRIVER}", f'-DFOLDER="{folder}"', _HERE / "libcuda.c"]
    subprocess.run([*command, "-o", folder / DRIVER], check=True)


@cache
def _folder():
    if missing_packages() or not shutil.which("gcc"):
        unavailable("the stand-in driver needs the cuda extra and gcc")
    any_device()  # whose runtime the emulator needs
    folder = Path(tempfile.mkdtemp(prefix="halfweave-stand-in-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    build(folder)
    return folder


def environment(**settings):
    """The variables with which a new process finds it. The settings are those of `Settings`."""
    folders = filter(None, [str(_folder()), os.environ.get("LD_LIBRARY_PATH")])
    named = {f"CUDA_STAND_IN_{name.upper()}": str(value) for name, value in settings.items()}
    return {"LD_LIBRARY_PATH": os.pathsep.join(folders), **named}


@cache
def _loaded():
    if has_driver():
        unavailable("this process has NVIDIA's own driver")
    ctypes.CDLL(str(_folder() / DRIVER)).load_python()
    return sys.modules[f"{_PACKAGE}.entry_points"]


@contextmanager
def plugged_in(**settings):
    """Give this process a new GPU for a while, and then check that the driver was not misused."""
    entry_points = _loaded()
    gpu = entry_points.gpu = entry_points.Gpu(entry_points.Settings(**settings))
    try:
        yield gpu
        gc.collect()
        assert gpu.misuses == []
    finally:
        entry_points.gpu = entry_points.Gpu(entry_points.Settings(init_status=entry_points.Status.NO_DEVICE))
