"""The CUDA back end's use of the driver, through the real bindings on the stand-in."""

import gc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from halfweave.backends.errors import ContextCorrupted, LaunchFailed, OutOfMemory
from halfweave.backends.registry import backend_for
from halfweave.core.errors import MachineError
from tests.backends.subjects import read
from tests.cuda_stand_in import plugged_in

CUDA = backend_for("cuda")
SOURCE = b"""
extern "C" __global__ void put(int *out, int at) { if (at < 0) __trap(); out[at + threadIdx.x] = 7; }
"""


@contextmanager
def opened(**settings):
    with plugged_in(**settings) as gpu:
        yield CUDA.open(0), gpu


def put(context, at=0):
    kernel, out = context.compile(SOURCE).kernel("put"), context.upload(np.int32([0, 0]))
    kernel.set_arguments([out, np.int32(at)])
    kernel.launch((1,))
    return read(context, out, np.int32).tolist()


def loaded(gpu, kind):
    return [thing for thing in gpu.objects.values() if type(thing).__name__ == kind]


def test_the_stand_in_is_strict_about_contexts_and_bounds():
    with opened() as (context, gpu):
        from cuda.bindings import driver

        assert ThreadPoolExecutor().submit(driver.cuMemAlloc, 4).result()[0].name == "CUDA_ERROR_INVALID_CONTEXT"
        buffer = context.allocate(8)
        assert driver.cuMemsetD8Async(buffer.address, 0, 9, 0)[0].name == "CUDA_ERROR_UNKNOWN"
        assert "in no one allocation" in gpu.misuses.pop()


def test_a_gpu_is_described_as_linux_and_nvml_know_it():
    with opened() as (context, _):
        [device] = CUDA.devices()
        assert (device.name, device.kind, device.languages) == ("NVIDIA Stand-in", "gpu", ("cuda",))
        assert device.address == context.hardware.pci_address == "0001:cb:00.0"
        assert (context.hardware.nominal_mhz, context.cache_bytes()) == (1980, 2**16)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"driver_version": 12080}, "supports CUDA 12.8, and CUDA 13 needs NVIDIA's driver 580 or later"),
        ({"capability": 70}, "compute capability 7.0, and CUDA 13 needs 7.5"),
        ({"init_status": 803}, "does not start: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
    ],
)
def test_a_gpu_that_cannot_work_is_listed_with_the_cause(settings, cause):
    with plugged_in(**settings):
        [device] = CUDA.devices()
        assert cause in device.problem
        with pytest.raises(MachineError, match=cause):
            CUDA.open(0)


def test_a_driver_with_no_gpu_lists_none():
    with plugged_in(init_status=100):
        assert CUDA.devices() == []


@pytest.mark.parametrize(("capability", "gets_cubin"), [(75, True), (130, False)])
def test_a_gpu_that_is_newer_than_nvrtc_gets_ptx(capability, gets_cubin):
    with opened(capability=capability) as (context, gpu):
        assert put(context) == [7, 0]
        assert {module.is_cubin for module in loaded(gpu, "Module")} == {gets_cubin}


def test_the_context_follows_its_user_to_another_thread():
    with opened() as (context, _):
        assert ThreadPoolExecutor().submit(put, context, 1).result() == [0, 7]


def test_memory_and_modules_go_with_their_last_reference_and_after_their_work():
    with opened() as (context, gpu):
        kernel, held = context.compile(SOURCE).kernel("put"), [context.allocate(2**20)]
        kernel.set_arguments([held[0], np.int32(0)])
        kernel.launch((1,))
        modules = len(loaded(gpu, "Module"))
        assert gpu.memory.used == 2**20
        ThreadPoolExecutor().submit(held.clear).result()
        assert gpu.memory.used == 0
        del kernel
        assert len(loaded(gpu, "Module")) == modules - 1


def test_a_launchs_time_leaves_out_its_way_to_the_gpu_and_its_events_are_used_again():
    with opened(launch_microseconds=50_000) as (context, gpu):
        kernel, out = context.compile(SOURCE).kernel("put"), context.allocate(4)
        kernel.set_arguments([out, np.int32(0)])
        times = []
        for _ in range(4):
            event = kernel.launch((1,))
            context.finish()
            times.append(context.seconds([event]))
        assert 0 < min(times) < 0.025
        assert len(loaded(gpu, "Event")) == 4


def test_nothing_waits_for_a_stream_that_is_held(monkeypatch):
    """Not after a launch that the driver refuses, nor for a buffer that is collected in the middle of one."""
    with opened() as (context, gpu):
        from cuda.bindings import driver

        kernel, out = context.compile(SOURCE).kernel("put"), context.allocate(4)
        kernel.set_arguments([out, np.int32(0)])
        garbage, record = [context.allocate(1000)], driver.cuEventRecord

        def collect_and_record(*arguments):
            garbage.clear()
            gc.collect()
            return record(*arguments)

        monkeypatch.setattr(driver, "cuEventRecord", collect_and_record)
        kernel.launch((1,))
        assert gpu.memory.used == 4
        [function] = (function for function in loaded(gpu, "Function") if function.name == "put")
        function.kernel.most_threads = 1  # as if it had too few registers
        with pytest.raises(LaunchFailed, match="CUDA_ERROR_INVALID_VALUE"):
            kernel.launch((2,), (2,))
        context.finish()
        assert [stream.stalls for stream in gpu.streams] == [0]


@pytest.mark.parametrize(("at", "status"), [(2, "CUDA_ERROR_ILLEGAL_ADDRESS"), (-1, "CUDA_ERROR_LAUNCH_FAILED")])
def test_a_sticky_error_corrupts_the_context(at, status):
    with opened() as (context, _):
        with pytest.raises(ContextCorrupted, match=status):
            put(context, at)
        with pytest.raises(ContextCorrupted, match=status):
            context.allocate(4)


def test_a_lack_of_memory_and_refusals_leave_the_context_sound():
    with opened() as (context, _):
        kept = context.allocate(2**20)
        with pytest.raises(OutOfMemory, match="CUDA_ERROR_OUT_OF_MEMORY"):
            context.allocate(context.limits.total_bytes)
        with pytest.raises(LaunchFailed, match="outside a buffer"):
            context.write(kept, np.int32([1]), kept.size - 3)
        kernel = context.compile(SOURCE).kernel("put")
        with pytest.raises(LaunchFailed, match="argument 1 is not given"):
            kernel.launch((1,))
        kernel.set_arguments([kept, np.int32(0)])
        with pytest.raises(LaunchFailed, match=r"a grid of \[1, 65536\]"):
            kernel.launch((1, 2**16), (1, 1))
        with pytest.raises(LaunchFailed, match="no offset"):
            kernel.launch((1,), (1,), (1,))
        assert put(context) == [7, 0]


@pytest.mark.slow
def test_the_probe_and_the_complete_profile_cover_every_format():
    with opened(total_bytes=2**23) as (context, _):
        capabilities = context.probe()
        assert capabilities.double and capabilities.native_half and capabilities.is_gpu
        profile = context.profile(capabilities, lambda: None, complete=True)
    computed = {rates.format for rates in profile.rates if rates.operations_per_second}
    assert len(profile.rates) == 4 * 3 and all(rates.bytes_per_second > 0 for rates in profile.rates)
    assert computed == {entry.format for entry in profile.subnormals if entry.kept} == {"double", "float", "half"}
    assert {conversion.narrow for conversion in profile.conversions} == {"float", "half", "bfloat16"}
