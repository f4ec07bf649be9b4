"""What only CUDA's driver tells of an NVIDIA board. Any back end's device may be such a board."""

import ctypes

_L2_CACHE_SIZE = 38  # CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE


def l2_cache_bytes(pci_address: str) -> int | None:
    """None if the driver is missing, or does not know the board. It makes no context."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, size = ctypes.c_int(), ctypes.c_int()
    failed = (
        driver.cuInit(0)
        or driver.cuDeviceGetByPCIBusId(ctypes.byref(device), pci_address.encode())
        or driver.cuDeviceGetAttribute(ctypes.byref(size), _L2_CACHE_SIZE, device)
    )
    return None if failed else size.value
