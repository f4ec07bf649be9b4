"""`halfweave devices` and `halfweave doctor`."""

import os

import pytest

from halfweave.cli.doctor import unused_gpus
from halfweave.core.devices import Device
from tests.support import halfweave, halfweave_json


@pytest.mark.slow
def test_a_profile_has_each_format_and_width_and_is_kept(runtime):
    def profile():
        devices = halfweave_json("devices", "--profile", "--device", runtime)["devices"]
        (device,) = (device for device in devices if device["profile"])
        return device["profile"]

    found = profile()
    rates = {(rate["format"], rate["width"]): rate for rate in found["rates"]}
    assert len(rates) == 4 * 5 and all(1e8 < rate["bytes_per_second"] < 1e14 for rate in rates.values())
    computed = {format_ for (format_, _), rate in rates.items() if rate["operations_per_second"]}
    kept = {entry["format"]: entry["kept"] for entry in found["subnormals"]}
    native = {"double", "float"} if runtime == "pocl" else {"double", "float", "half"}
    assert computed == kept.keys() == native
    assert kept["double"]  # as OpenCL demands
    assert {conversion["narrow"] for conversion in found["conversions"]} == {"float", "half", "bfloat16"}
    assert profile() == found
    assert "G operations a second" in halfweave("devices", "--profile", "--device", runtime).stdout


def test_the_doctor_explains_a_driver_that_does_not_load(desk):
    entry = desk.write("vendors/gone.icd", "libgone.so\r\n")
    hidden = {"OCL_ICD_VENDORS": str(entry.parent), "OCL_ICD_FILENAMES": ""}
    found = halfweave_json("doctor", env=hidden, status=3)
    problems = {finding["subject"]: finding for finding in found["findings"] if finding["level"] == "problem"}
    assert "libgone.so: cannot open shared object file" in problems[str(entry)]["text"]
    assert "pocl-opencl-icd" in problems["OpenCL"]["remedy"]


@pytest.mark.slow
def test_the_doctor_explains_a_missing_meter_and_emulated_half(runtime):
    said = " ".join(halfweave("doctor").stdout.split())
    assert "only estimated: this machine shows no RAPL counters" in said and "To do: on bare metal" in said
    assert ("so it is emulated" if runtime == "pocl" else "half arithmetic gives the right bits") in said


def test_a_gpu_on_the_bus_that_opencl_does_not_list_is_explained(desk):
    for address, kind, vendor in (
        ("1", "0x030200", "0x10de"),
        ("2", "0x030000", "0x1002"),
        ("3", "0x020000", "0x8086"),
    ):
        desk.write(f"pci/{address}/class", kind)
        desk.write(f"pci/{address}/vendor", f"{vendor}\n")
    node = desk.write("dev/kfd", "")
    amd, nvidia = unused_gpus([], desk.folder / "pci", node.parent)
    assert "rocm-opencl-runtime" in amd.remedy
    assert f"{os.sep}nvidiactl is missing" in nvidia.text


def test_a_board_that_only_opencl_lists_gets_a_note_on_cuda(desk):
    desk.write("pci/1/class", "0x030200")
    desk.write("pci/1/vendor", "0x10de")
    board = Device(name="NVIDIA H100", driver="535", platform="NVIDIA CUDA", kind="gpu", number=0)
    [finding] = unused_gpus([board], desk.folder / "pci")
    assert (finding.level, finding.text) == ("note", "it is on the bus, but no CUDA driver answers for it")
    assert "580 or later" in finding.remedy
