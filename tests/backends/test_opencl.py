"""What the OpenCL back end makes of drivers that this machine lacks, from constructed answers."""

from types import SimpleNamespace

import pyopencl as cl

from halfweave.backends.errors import ContextCorrupted
from halfweave.backends.opencl.devices import describe, pci_address
from halfweave.backends.opencl.errors import device_error


def gpu(name, extensions, **answers):
    platform = SimpleNamespace(name="A platform")
    return SimpleNamespace(
        name=name, type=cl.device_type.GPU, driver_version="1", platform=platform, extensions=extensions, **answers
    )


def test_two_amd_boards_of_one_architecture_are_two_models():
    small, large = (
        describe(gpu("gfx1030", "cl_amd_device_attribute_query", board_name_amd=board, max_compute_units=units), 0)
        for board, units in (("Radeon RX 6800", 30), ("Radeon RX 6900 XT", 40))
    )
    assert small.model != large.model
    assert small.answers_to("6800") and not large.answers_to("6800") and large.answers_to("gfx1030")


def test_nvidias_slot_holds_the_device_and_the_function():
    board = gpu("A board", "cl_nv_device_attribute_query", pci_domain_id_nv=1, pci_bus_id_nv=0xAF, pci_slot_id_nv=0x19)
    assert pci_address(board) == "0001:af:03.1"


def test_the_error_that_follows_a_stray_access_on_nvidias_driver_corrupts_the_context():
    assert isinstance(device_error(SimpleNamespace(code=cl.status_code.OUT_OF_RESOURCES)), ContextCorrupted)
