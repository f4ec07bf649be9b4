"""What `halfweave doctor` finds out about CUDA, and what it tells users to install."""

from halfweave.backends.backend import Advice

from .installation import INSTALL, missing_packages

_DRIVER = "NVIDIA's driver, version 580 or later; a container needs the capability compute"
_CPU_RUNTIME = "an OpenCL runtime for the processor: the `cpu` extra on x86-64, or the system package pocl-opencl-icd"


def advice() -> Advice:
    on_either = f"a GPU needs {_DRIVER}. `--device emulator` finds errors with none, and needs {_CPU_RUNTIME}"
    return Advice(
        no_device=INSTALL if missing_packages() else on_either,
        cpu_runtime=_CPU_RUNTIME,
        cpu_half="",
        gpu_drivers={"NVIDIA": _DRIVER},
    )
