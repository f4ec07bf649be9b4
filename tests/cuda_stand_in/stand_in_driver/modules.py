"""Modules and their functions, which the emulator runs."""

import ctypes
import re
from functools import cache

from cuda.bindings import nvrtc

from halfweave.backends.emulator.faults import Fault, KernelFault
from halfweave.backends.emulator.launches import Runtime
from halfweave.backends.emulator.modules import LoadedModule
from halfweave.backends.opencl.devices import kind_of, native_devices

from .statuses import Poisoned, Status, require

SHARED_WITHOUT_OPTING_IN = 48 * 2**10
_ELF_HEADER_BYTES = 64
_FAULTS = {
    Fault.MISALIGNED: Status.MISALIGNED_ADDRESS,
    Fault.ILLEGAL_ADDRESS: Status.ILLEGAL_ADDRESS,
    Fault.ASSERTION: Status.ASSERT,
}

_ptx_of_cubin = {}
_get_cubin = nvrtc.nvrtcGetCUBIN


def _get_cubin_and_note_ptx(program, cubin):
    """Nothing here can run a GPU's machine code, so a cubin stands for the PTX that NVRTC made it from."""
    answer = _get_cubin(program, cubin)
    ptx = bytearray(nvrtc.nvrtcGetPTXSize(program)[1])
    nvrtc.nvrtcGetPTX(program, ptx)
    _ptx_of_cubin[bytes(cubin)] = ptx.rstrip(b"\0").decode("latin-1")
    return answer


nvrtc.nvrtcGetCUBIN = _get_cubin_and_note_ptx


@cache
def _runtime():
    return Runtime(next(device for device in native_devices() if kind_of(device) == "cpu"))


def _target_of(ptx):
    return int(re.search(r"^\.target sm_(\d+)", ptx, re.MULTILINE)[1])


def _known_ptx(image):
    # Cubins with the same header have the same size, so no more than the image is read.
    header = ctypes.string_at(image, _ELF_HEADER_BYTES)
    alike = (cubin for cubin in list(_ptx_of_cubin) if cubin.startswith(header))
    cubin = next((cubin for cubin in alike if cubin == ctypes.string_at(image, len(cubin))), None)
    require(cubin, Status.INVALID_IMAGE)
    return _ptx_of_cubin[cubin]


class Module:
    def __init__(self, image, capability):
        self.is_cubin = ctypes.string_at(image, 4) == b"\x7fELF"
        ptx = _known_ptx(image) if self.is_cubin else ctypes.string_at(image).decode("latin-1")
        # A cubin runs only in its own generation, and PTX in later ones too.
        require(_target_of(ptx) <= capability, Status.NO_BINARY_FOR_GPU if self.is_cubin else Status.INVALID_PTX)
        require(not self.is_cubin or _target_of(ptx) // 10 == capability // 10, Status.NO_BINARY_FOR_GPU)
        self.loaded = LoadedModule(_runtime(), ptx)
        variables = self.loaded.variables
        self.variables = {
            name: (variables.address_of(name), variables.bytes_of(name).size) for name in variables.offsets
        }
        self.functions = {}  # their handles, by name


class Function:
    def __init__(self, module, name):
        require(module.loaded.has_kernel(name), Status.NOT_FOUND)
        self.name = name
        self.kernel = module.loaded.kernel(name)
        self.most_dynamic_bytes = SHARED_WITHOUT_OPTING_IN - self.kernel.static_shared_bytes

    def run(self, grid, block, arguments, dynamic_bytes):
        try:
            return self.kernel.launch(grid, block, arguments, dynamic_bytes)
        except KernelFault as fault:
            raise Poisoned(_FAULTS.get(fault.fault, Status.LAUNCH_FAILED)) from None
