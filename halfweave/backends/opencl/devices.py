"""List this machine's OpenCL devices, and describe them from their drivers' answers."""

from contextlib import suppress
from typing import Any, Literal

import pyopencl as cl

from halfweave.backends.cuda_driver import l2_cache_bytes
from halfweave.core.devices import Device
from halfweave.measure.meters import PCI_DEVICES

_LARGEST_CACHE = 2**28  # an MI300X's


def native_devices() -> list[Any]:
    """PyOpenCL's objects. A driver that both the environment and an .icd file name shows its devices twice."""
    devices = []
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                devices += platform.get_devices()
    return list(dict.fromkeys(devices))


def describe(device: Any, number: int) -> Device:
    name = device.name
    if "cl_amd_device_attribute_query" in device.extensions:
        # ROCm names only the architecture, which boards of different speeds share.
        with suppress(cl.Error):
            name = f"{device.board_name_amd} {name.strip()}, {device.max_compute_units} compute units"
    return Device(
        name=" ".join(name.split()),
        driver=device.driver_version.strip(),
        platform=device.platform.name.strip(),
        kind=kind_of(device),
        number=number,
        address=pci_address(device),
    )


def kind_of(device: Any) -> Literal["gpu", "cpu", "other"]:
    if device.type & cl.device_type.GPU:
        return "gpu"
    return "cpu" if device.type & cl.device_type.CPU else "other"


def pci_address(device: Any) -> str | None:
    """The board's address as Linux writes it, if the driver tells it."""
    if kind_of(device) == "cpu":
        return None
    with suppress(cl.Error, AttributeError):
        if "cl_nv_device_attribute_query" in device.extensions:
            # Its slot is the device's number on the bus, and a GPU is that device's first function.
            return f"{device.pci_domain_id_nv:04x}:{device.pci_bus_id_nv:02x}:{device.pci_slot_id_nv:02x}.0"
        if "cl_amd_device_attribute_query" in device.extensions:
            topology = device.topology_amd  # which names no domain
            ending = f"{topology.bus & 255:02x}:{topology.device:02x}.{topology.function}"
            addresses = [path.name for path in PCI_DEVICES.glob(f"*:{ending}")]
            return addresses[0] if len(addresses) == 1 else None
    return None


def cache_bytes(device: Any) -> int:
    """The size of a GPU's last cache. NVIDIA's and AMD's drivers answer OpenCL's query with that of a first one."""
    if "Intel" in device.vendor:
        return int(device.global_mem_cache_size)
    address = pci_address(device)
    told = l2_cache_bytes(address) if address and "NVIDIA" in device.vendor else None
    return told or min(_LARGEST_CACHE, int(device.global_mem_size) // 32)


def shares_variables(device: Any) -> bool:
    """Without the feature, PoCL still builds program-scope variables, but each compiled kernel has its own."""
    try:
        return bool(device.max_global_variable_size)
    except cl.Error:  # OpenCL 1.2 has no such query
        return False
