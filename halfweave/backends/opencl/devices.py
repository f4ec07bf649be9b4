"""List this machine's OpenCL devices, and describe them from their drivers' answers."""

import ctypes
from contextlib import suppress
from typing import Any, Literal

import pyopencl as cl

from halfweave.backends.context import Hardware
from halfweave.backends.cuda_driver import l2_cache_bytes
from halfweave.core.devices import Device
from halfweave.measure.meters import PCI_DEVICES

_LARGEST_CACHE = 2**28  # an MI300X's
# Work-items for each compute unit, which hide most latencies. Intel counts single vector engines as such units.
_ITEMS_FOR_UNIT, _ITEMS_FOR_INTELS_UNIT = 256, 64
_PCI_BUS_INFO = 0x410F  # of cl_khr_pci_bus_info
_GET_DEVICE_INFO = 3  # its place in a driver's table of functions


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
        double=None if "fp64" in device.extensions else False,  # only a trial can tell that it works
    )


def hardware_of(device: Any) -> Hardware:
    is_gpu = kind_of(device) == "gpu"
    for_unit = _ITEMS_FOR_INTELS_UNIT if "Intel" in device.vendor else _ITEMS_FOR_UNIT
    return Hardware(
        vendor=device.vendor,
        pci_address=pci_address(device),
        nominal_mhz=float(device.max_clock_frequency) or None,
        is_integrated=is_gpu and bool(device.host_unified_memory) and "NVIDIA" not in device.vendor,
        items_to_fill=for_unit * device.max_compute_units if is_gpu else 0,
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
        if "cl_khr_pci_bus_info" in device.extensions and (numbers := queried_numbers(device, _PCI_BUS_INFO, 4)):
            return "{:04x}:{:02x}:{:02x}.{}".format(*numbers)
    return None


def queried_numbers(device: Any, question: int, count: int) -> list[int] | None:
    """Ask the driver itself, for what PyOpenCL does not know. Each of its objects starts with its table's address."""
    pointer, size = ctypes.c_void_p, ctypes.c_size_t
    table = ctypes.cast(device.int_ptr, ctypes.POINTER(ctypes.POINTER(pointer)))[0]
    query = ctypes.CFUNCTYPE(ctypes.c_int32, pointer, ctypes.c_uint32, size, pointer, pointer)(table[_GET_DEVICE_INFO])
    numbers = (ctypes.c_uint32 * count)()
    status = query(device.int_ptr, question, ctypes.sizeof(numbers), numbers, None)
    return None if status else list(numbers)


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
