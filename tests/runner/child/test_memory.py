"""Campaigns on a device with little memory. A real one's limit is lowered, and its allocations are counted."""

import weakref

import numpy as np
import pyopencl as cl
import pytest

from halfweave.backends.errors import OutOfMemory
from halfweave.core.errors import MachineError
from halfweave.runner.child.execution import buffers, memory
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.errors import MemoryFull
from halfweave.runner.child.execution.workload import Workload
from tests.support import SILENT

N = 2**17
X, Y = np.linspace(1, 2, N, dtype=np.float32), np.linspace(3, 4, N, dtype=np.float32)
DECLARED = 3 * 4 * N
SOURCE = """kernel void k(global const float *x, global float *y, global float *out, constant float *by)
{ int i = get_global_id(0); y[i] += x[i]; out[i] += y[i] * by[1]; }"""


class Allocation(cl.Buffer):
    """The driver's own class takes no weak reference."""


class SmallDevice:
    def __init__(self, lab, monkeypatch, total, free=None):
        self.peak, self._held, self._free = 0, weakref.WeakSet(), free or total
        self._context = context = lab.device.context
        monkeypatch.setattr(context, "limits", context.limits._replace(total_bytes=total))
        monkeypatch.setattr(context, "allocate", self._allocate)
        for module in (buffers, memory):
            monkeypatch.setattr(module, "PIECE_BYTES", 100_000)
        monkeypatch.setattr(buffers, "_BEYOND_CACHES", 0)

    def _allocate(self, size):
        needed = size + sum(buffer.size for buffer in self._held)
        if needed > self._free:
            raise OutOfMemory("the device is full")
        self.peak = max(self.peak, needed)
        buffer = Allocation(self._context.native, cl.mem_flags.READ_WRITE, size)
        self._held.add(buffer)
        return buffer


def workload_on(lab, **more):
    loaded = lab.campaign(SOURCE, {"x": X, "y": Y, "out": N, "by": np.array([1, 2], np.float32)} | more, size=N)
    return Workload(loaded.problem, loaded.space, lab.device, Builds(lab.device.context), lab.folder / "own", SILENT)


def output_in(workload, format_):
    variant = workload.space.variant([f"*={format_}"])
    return workload.executable(variant, "it", SILENT).checked_outputs()["out"][()]


def wanted_in(format_):
    stored = {"double": np.float64, "float": np.float32, "half": np.float16}[format_]
    computed = np.float64 if format_ == "double" else np.float32
    return (X.astype(stored).astype(computed) + Y.astype(stored).astype(computed)).astype(stored) * 2


@pytest.mark.parametrize("multiple", [1.1, 1.7, 2.6, 3.5])
def test_variants_take_turns_in_any_room_that_holds_their_buffers(lab, monkeypatch, multiple):
    device = SmallDevice(lab, monkeypatch, int(multiple * DECLARED))
    workload = workload_on(lab)
    workload.original.buffers.use_inputs_in_place(workload.run_original)
    for format_ in ["double"] * (multiple > 2) + ["float", "half", "float", "half"]:
        np.testing.assert_array_equal(output_in(workload, format_), wanted_in(format_))
    assert device.peak <= multiple * DECLARED


def test_with_room_to_spare_a_campaign_holds_under_three_times_its_buffers(lab, monkeypatch):
    device = SmallDevice(lab, monkeypatch, 100 * DECLARED)
    monkeypatch.setattr(memory, "_ALWAYS_ALLOWED", 0)
    monkeypatch.setattr(type(lab.device), "shares_host_memory", False)
    workload = workload_on(lab)
    for format_ in ("float", "double", "half", "bfloat16", "float"):
        output_in(workload, format_)
    assert 2 * DECLARED < device.peak <= 3 * DECLARED


def test_copies_move_to_the_host_when_other_programs_hold_the_memory(lab, monkeypatch):
    SmallDevice(lab, monkeypatch, 100 * DECLARED, free=int(1.2 * DECLARED))
    np.testing.assert_array_equal(output_in(workload_on(lab), "float"), wanted_in("float"))


def test_a_variant_that_is_too_wide_does_not_fit_and_the_next_one_runs(lab, monkeypatch):
    SmallDevice(lab, monkeypatch, int(1.9 * DECLARED))
    workload = workload_on(lab)
    output_in(workload, "half")
    with pytest.raises(MemoryFull, match="its buffers need 3 MiB, and the device has 3 MiB"):
        output_in(workload, "double")
    np.testing.assert_array_equal(output_in(workload, "half"), wanted_in("half"))
    assert any(isinstance(copy, Allocation) for copy in workload.memory.copies["x"].values())


def test_what_cannot_fit_is_refused_before_any_input_is_made(lab, monkeypatch):
    SmallDevice(lab, monkeypatch, 2**26)
    with pytest.raises(MachineError, match="its buffers need 102 MiB, and the device has 64 MiB"):
        workload_on(lab, x={"shape": 101 * 2**18, "init": "uniform(0, 1)"})
    assert not (lab.folder / "own").exists()
