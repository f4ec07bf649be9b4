"""A runner keeps to its device, and says if that has gone, or does not work for a confined process."""

import shutil
import subprocess

import numpy as np
import pytest

from halfweave.backends.opencl.installation import VENDORS
from halfweave.core.errors import MachineError
from halfweave.results.requests import MeasureRequest
from halfweave.runner.confined_trial import problem_when_confined
from halfweave.runner.confinement import Confinement
from halfweave.runner.environment import probes_folder
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target
from tests.support import confinable, halfweave, open_device, unavailable

SOURCE = "__kernel void k(__global float *out, __local float *tile) { tile[0] = 1; out[get_global_id(0)] = tile[0]; }"
FUSSY_DRIVER = """
#include <dlfcn.h>
#include <stdio.h>
void *clGetExtensionFunctionAddress(const char *name) {
    if (!fopen(SETTING, "r")) return 0;
    void *(*of_driver)(const char *) = dlsym(dlopen(DRIVER, RTLD_NOW), "clGetExtensionFunctionAddress");
    return of_driver(name);
}
"""


@pytest.fixture
def vendors(tmp_path, monkeypatch):
    """A copy of the drivers' list, on a machine with both runtimes."""
    if not (open_device("pocl") and open_device("intel(r) opencl")):
        unavailable("it takes both CPU runtimes")
    folder = shutil.copytree(VENDORS, tmp_path / "vendors")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(folder))
    return folder


def lose_child(runner):
    runner._child.stop()


@pytest.mark.slow
def test_a_device_that_drops_out_is_not_replaced_by_the_one_that_takes_its_number(vendors, desk, monkeypatch):
    campaign = desk.campaign_file(SOURCE, {"out": 4}, args=["out", {"local": 1}], size=4)
    with Runner() as runner:
        setup = runner.prepare(runner.load(Target.at(campaign), "intel(r) opencl"), for_search=False)
        assert setup.device.number == 0
        monkeypatch.setenv("OCL_ICD_FILENAMES", "")
        lose_child(runner)
        with pytest.raises(MachineError, match=r"stopped working: its driver no longer lists .*Intel"):
            runner.measure(MeasureRequest(variants=(setup.summary.space.original,)))


@pytest.mark.slow
def test_a_device_is_found_again_under_another_number(vendors, monkeypatch):
    with Runner() as runner:
        before = runner.choose_device("pocl")
    monkeypatch.setenv("OCL_ICD_FILENAMES", "")
    with Runner() as runner:
        after = runner.choose_device(before)
    assert (before.number, after.number, after.model) == (1, 0, before.model)


@pytest.mark.slow
def test_a_driver_that_fails_only_when_confined_is_found_out(vendors, tmp_path_factory, monkeypatch):
    """The real driver is behind one that first reads a file of its own, as a licence or a setting."""
    confinement = confinable(Confinement(2**32, 60, with_device=True))
    with Runner() as runner:
        device = runner.choose_device("pocl")
    assert problem_when_confined(device, confinement) is None

    setting, library = tmp_path_factory.mktemp("settings") / "driver.conf", tmp_path_factory.mktemp("lib") / "driver.so"
    setting.touch()
    listing = next(vendors.glob("*pocl*.icd"))
    command = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    command += [f'-DSETTING="{setting}"', f'-DDRIVER="{listing.read_text().strip()}"']
    subprocess.run(command, input=FUSSY_DRIVER, text=True, check=True)
    listing.write_text(f"{library}\n")
    assert "no longer lists" in problem_when_confined(device, confinement)
    assert problem_when_confined(device, confinement.reading(setting)) is None
    doctor = halfweave("doctor").stdout
    assert f"device {device.number}: it does not work confined" in doctor
    assert "HALFWEAVE_READABLE" in doctor


@pytest.mark.slow
def test_a_confined_runner_measures(lab):
    source = "kernel void k(global const float *x, global float *out) { int i = get_global_id(0); out[i] = x[i]; }"
    x = np.linspace(1, 2, 4096, dtype=np.float32)
    campaign = lab.campaign_file(source, {"x": x, "out": x.size}, size=x.size)
    confinement = confinable(Confinement(2**33, 300, with_device=True).reading(lab.folder))
    with Runner() as free:
        device = free.choose_device(lab.device.description)
    with Runner(confinement.reading(probes_folder())) as runner:
        space = runner.prepare(runner.load(Target.inside(lab.folder, campaign.name), device)).summary.space
        ((measurement, _),) = runner.measure(MeasureRequest(variants=(space.variant(["*=half"]),)))
    assert measurement.error == pytest.approx(np.linalg.norm(x.astype(np.float16) - x) / np.linalg.norm(x), rel=1e-4)


def test_a_work_group_that_the_device_cannot_take_has_not_crashed(lab):
    room = lab.device.context.limits.local_bytes
    campaign = lab.campaign_file(SOURCE, {"out": 4}, args=["out", {"local": room // 6}], size=4, local=1)
    with Runner() as runner:
        space = runner.prepare(runner.load(Target.at(campaign), lab.device.description), for_search=False).summary.space
        ((measurement, _),) = runner.measure(MeasureRequest(variants=(space.variant(["*=double"]),)))
    assert measurement.status == "does_not_fit"
    assert f"and the device has {room:,}" in measurement.message


@pytest.mark.slow
def test_a_kernel_in_double_goes_to_another_device_if_the_default_one_has_none(vendors, desk, monkeypatch):
    """The default device's stored probe is edited to say so."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(desk.folder / "cache"))
    with Runner() as runner:
        default = runner.choose_device(None)
    (probe,) = (file for file in probes_folder().iterdir() if '"double": true' in file.read_text())
    probe.write_text(probe.read_text().replace('"double": true', '"double": false'))
    for real, stays in (("float", True), ("double", False)):
        campaign = desk.campaign_file(SOURCE.replace("float", real), {"out": 4}, args=["out", {"local": 1}], size=4)
        with Runner() as runner:
            setup = runner.prepare(runner.load(Target.at(campaign), None), for_search=False)
        assert setup.device.is_same_as(default) == stays
        assert any("has no double" in warning for warning in setup.summary.warnings)
        assert not setup.summary.against_original
