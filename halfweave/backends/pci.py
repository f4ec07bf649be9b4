"""The GPUs on this machine's PCI bus, whether or not a driver answers for them."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from halfweave.measure.meters import PCI_DEVICES


class Maker(NamedTuple):
    name: str
    node: str  # under /dev, which its kernel driver makes


NVIDIA = Maker("NVIDIA", "nvidiactl")
_MAKERS = {"0x10de": NVIDIA, "0x1002": Maker("AMD", "kfd"), "0x8086": Maker("Intel", "dri/renderD128")}  # by PCI id
_GPU_CLASSES = ("0x03", "0x12")  # PCI's displays and accelerators


def gpu_makers(pci: Path = PCI_DEVICES) -> set[Maker]:
    makers = set()
    for folder in pci.glob("*"):
        with suppress(OSError, KeyError):
            if (folder / "class").read_text().startswith(_GPU_CLASSES):
                makers.add(_MAKERS[(folder / "vendor").read_text().strip()])
    return makers
