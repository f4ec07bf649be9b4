"""Compile OpenCL C to PTX with NVIDIA's own optimiser and code generator, as its driver does, and with no GPU.

The driver's front end is Clang too. Here the one that comes with PoCL takes its place, and optimises nothing.
"""

import ctypes
import subprocess
from importlib.metadata import files
from pathlib import Path

from tests.support import unavailable

_VERSION = "\n!nvvmir.version = !{!99999}\n!99999 = !{i32 2, i32 0}\n"


def _llvm_text(source):
    clangs = sorted(Path("/usr/lib").glob("llvm-*/bin/clang")) or unavailable("Clang is not installed")
    target = ["-x", "cl", "-cl-std=CL1.2", "-target", "nvptx64-nvidia-nvcl", "-nogpulib", "-Xclang", "-cl-ext=+all"]
    output = ["-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-"]
    done = subprocess.run([clangs[-1], *target, *output, "-"], input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.replace("nvptx64-nvidia-nvcl", "nvptx64-nvidia-cuda").replace("spir_kernel", "") + _VERSION


def ptx_of(source):
    nvvm = ctypes.CDLL(next(file.locate() for file in files("nvidia-nvvm") if file.name.startswith("libnvvm.so")))
    program, module = ctypes.c_void_p(), _llvm_text(source).encode()

    def text(what):
        size = ctypes.c_size_t()
        getattr(nvvm, f"nvvmGet{what}Size")(program, ctypes.byref(size))
        content = ctypes.create_string_buffer(size.value)
        getattr(nvvm, f"nvvmGet{what}")(program, content)
        return content.value.decode()

    nvvm.nvvmCreateProgram(ctypes.byref(program))
    nvvm.nvvmAddModuleToProgram(program, module, ctypes.c_size_t(len(module)), b"kernel")
    # For older GPUs it takes only the text of LLVM 7.
    status = nvvm.nvvmCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=compute_100"))
    assert status == 0, text("ProgramLog")
    return text("CompiledResult")
