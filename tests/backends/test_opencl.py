"""What the OpenCL back end makes of drivers that this machine lacks, from constructed answers."""

from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

from halfweave.backends.errors import ContextCorrupted, LaunchFailed
from halfweave.backends.opencl.devices import describe, hardware_of, native_devices, queried_numbers
from halfweave.backends.opencl.errors import device_error
from halfweave.backends.opencl.programs import OpenCLKernel
from tests.backends.subjects import listed, read
from tests.support import RUNTIMES, any_device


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


def test_a_driver_is_asked_for_what_pyopencl_does_not_know():
    device = any_device().context.device
    assert queried_numbers(device, cl.device_info.MAX_COMPUTE_UNITS, 1) == [device.max_compute_units]
    assert queried_numbers(device, 0xFFFF, 1) is None


def test_a_laptops_gpu_has_no_double_and_shares_the_processors_memory():
    answers = {"vendor": "Intel(R) Corporation", "max_clock_frequency": 1300, "max_compute_units": 96}
    iris = gpu("Iris Xe", "cl_khr_fp16", host_unified_memory=1, **answers)
    assert describe(iris, 0).double is False
    assert (hardware_of(iris).is_integrated, hardware_of(iris).items_to_fill) == (True, 6144)


def test_a_driver_that_is_listed_twice_shows_its_devices_once(monkeypatch):
    any_device()
    platforms, once = cl.get_platforms(), native_devices()
    monkeypatch.setattr(cl, "get_platforms", lambda: platforms * 2)
    assert native_devices() == once != []


class OutOfResources(cl.Error):
    code = cl.status_code.OUT_OF_RESOURCES

    def __str__(self):
        return "OUT_OF_RESOURCES"


@pytest.mark.parametrize(
    ("items", "local_bytes", "is_broken", "wanted"),
    [
        (1024, 0, False, LaunchFailed),
        (64, 65536, False, LaunchFailed),
        (1024, 0, True, ContextCorrupted),
        (64, 0, False, ContextCorrupted),
    ],
    ids=["registers", "local memory", "after a stray access", "with no cause in the launch"],
)
def test_a_launch_that_lacks_resources_is_told_from_a_broken_context(
    monkeypatch, items, local_bytes, is_broken, wanted
):
    def fail(*_):
        raise OutOfResources

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", fail)
    limits = {cl.kernel_work_group_info.WORK_GROUP_SIZE: 256, cl.kernel_work_group_info.LOCAL_MEM_SIZE: local_bytes}
    queue = SimpleNamespace(device=SimpleNamespace(local_mem_size=49152), finish=fail if is_broken else lambda: None)
    kernel = OpenCLKernel(queue, None, SimpleNamespace(get_work_group_info=lambda question, _: limits[question]))
    with pytest.raises(wanted):
        kernel.launch((items,), (items,))


def test_the_error_that_follows_a_stray_access_on_nvidias_driver_corrupts_the_context():
    assert isinstance(device_error(SimpleNamespace(code=cl.status_code.OUT_OF_RESOURCES)), ContextCorrupted)


@pytest.mark.parametrize("runtime", [RUNTIMES[0], pytest.param(RUNTIMES[1], marks=pytest.mark.slow)])
def test_large_buffers_on_a_processor_start_at_different_places_in_a_page(runtime):
    """At the same place, a stream took 2.5 times as long in the processes where two of them evicted each other."""
    source = b"__kernel void where(__global uint *out) { out[0] = (size_t)out % 4096; }"
    size = 2**23 + 4096
    with listed(runtime) as device:
        context = device.open()
        kernel = context.compile(source).kernel("where")
        buffers = [context.allocate(size) for _ in range(8)]
        places = set()
        for buffer in buffers:
            kernel.set_arguments([buffer])
            kernel.launch((1,))
            places.add(int(read(context, buffer, np.uint32)[0]))
    assert [buffer.size for buffer in buffers] == [size] * 8
    # PoCL's own buffers start anywhere in a page, so some can meet by chance.
    assert len(places) >= 3
    assert all(place % 128 == 0 for place in places)
