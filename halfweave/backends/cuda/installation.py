"""Whether NVIDIA's driver and the `cuda` extra are installed, and the environment variables that steer them.

A command loads this before it starts its child, so what is slow to import waits until it is needed.
"""

DRIVER = "libcuda.so.1"
PACKAGES = ("cuda-bindings", "nvidia-cuda-nvrtc", "nvidia-cuda-runtime", "nvidia-cuda-crt", "nvidia-cuda-cccl")
SERIES = "13.0"  # of all of those
INSTALL = 'install the `cuda` extra (pip install "halfweave[cuda]")'
VARIABLE_PREFIXES = ("CUDA_", "NVIDIA_")
# With these a launch would wait for its kernel, the driver for a debugger, or a cubin be passed over for its PTX.
_FOR_DEBUGGING = ("CUDA_LAUNCH_BLOCKING", "CUDA_DEVICE_WAITS_ON_EXCEPTION", "CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT")
_FOR_CORE_DUMPS = ("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "CUDA_ENABLE_USER_TRIGGERED_COREDUMP")


def has_driver() -> bool:
    """This loads it, which takes far less time than importing the bindings."""
    import ctypes

    try:
        ctypes.CDLL(DRIVER)
    except OSError:
        return False
    return True


def missing_packages() -> list[str]:
    """Of those in the `cuda` extra."""
    from importlib import metadata

    missing = []
    for package in PACKAGES:
        try:
            metadata.distribution(package)
        except metadata.PackageNotFoundError:
            missing.append(package)
    return missing


def prepare_environment(environment: dict[str, str]) -> None:
    for name in (*_FOR_DEBUGGING, *_FOR_CORE_DUMPS):
        environment.pop(name, None)
    # Each variant is built once, so a cache would only fill the home folder.
    environment["CUDA_CACHE_DISABLE"] = "1"
    # Otherwise a kernel is loaded at its first launch, which is timed, and may have to wait for a stream that is held.
    environment["CUDA_MODULE_LOADING"] = "EAGER"
    environment.pop("CUDA_MODULE_DATA_LOADING", None)
