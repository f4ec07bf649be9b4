"""What `halfweave doctor` finds out about CUDA, and what it tells users to install."""

from collections.abc import Iterator
from importlib import metadata

from halfweave.backends.backend import Advice, Finding

from .installation import INSTALL, PACKAGES, SERIES, missing_packages

_DRIVER = "NVIDIA's driver, version 580 or later; a container needs the capability compute"
_CPU_RUNTIME = "an OpenCL runtime for the processor: the `cpu` extra on x86-64, or the system package pocl-opencl-icd"


def advice() -> Advice:
    on_either = f"a GPU needs {_DRIVER}. `--device emulator` finds errors with none, and needs {_CPU_RUNTIME}"
    return Advice(
        no_device=INSTALL if missing_packages() else on_either,
        cpu_runtime=_CPU_RUNTIME,
        cpu_half="",
        gpu_drivers={"NVIDIA": "the `cuda` extra" if missing_packages() else _DRIVER},
    )


def examine_installation() -> Iterator[Finding]:
    """The driver is not tried here. One that does not start is listed as a device with a problem."""
    if missing := missing_packages():
        yield Finding("note", "CUDA", f"no .cu source can be tuned without {', '.join(missing)}", INSTALL)
        return
    versions = {package: metadata.version(package) for package in PACKAGES}
    others = [f"{package} {version}" for package, version in versions.items() if not version.startswith(f"{SERIES}.")]
    if others:
        yield Finding(
            "problem", "CUDA", f"it needs NVIDIA's packages in {SERIES}, and has {', '.join(others)}", INSTALL
        )
    else:
        yield Finding("ok", "CUDA", f"NVIDIA's compiler, headers and bindings are installed in version {SERIES}")
