"""A campaign gets a device that runs its language, and a CUDA campaign runs on a GPU or else on the emulator."""

import os
import subprocess
import sys

import numpy as np
import pytest

from halfweave.backends import pci
from halfweave.core.errors import MachineError
from halfweave.results.requests import MeasureRequest
from halfweave.runner.confinement import Confinement
from halfweave.runner.environment import child_environment, probes_folder
from halfweave.runner.handle import Runner
from halfweave.runner.parent.language import language_of_target
from halfweave.runner.target import Target
from tests import cuda_stand_in
from tests.support import confinable, halfweave, halfweave_json, open_device

X = np.linspace(1, 2, 1024, dtype=np.float32)
# 1 + 2⁻¹² is 1 in half, so a variant with `guard` in half traps.
SOURCE = """
__global__ void scale(const float *x, float *y, const float *guard)
{
    if (guard[0] == 1) __trap();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = 3 * x[i];
}
"""
CAMPAIGN = """
source = "scale.cu"
buffers.x = { file = "x.npy" }
buffers.y = { shape = [1024], output = true }
buffers.guard = { values = [1.000244140625] }
steps = [{ kernel = "scale", args = ["x", "y", "guard"], grid = [4], block = [256] }]
quality = { budget = 1e-3, reference = "original" }
search = { strategy = "exhaustive", formats = ["float", "half"], vectorize = false, cheap_math = false }
"""
ERROR_OF_X_IN_HALF = np.linalg.norm(X.astype(np.float16) - X) / np.linalg.norm(X)


@pytest.fixture
def campaign(desk):
    desk.write("scale.cu", SOURCE)
    desk.write("x.npy", X)
    return desk.write("campaign.toml", CAMPAIGN)


@pytest.fixture
def plug_in(monkeypatch):
    """Gives the processes that start from now on a GPU."""

    def plug(**settings):
        for name, value in cuda_stand_in.environment(**{"total_bytes": 2**23, **settings}).items():
            monkeypatch.setenv(name, value)

    return plug


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ('source = "k.cu"', "cuda"),
        ('source = [{ file = "k.cu", options = [] }, "other.cu"]', "cuda"),
        ('{"source": ["k.cu"]}', "cuda"),
        ('source = "k.cl"', "opencl"),
        ("source = [[3]]", "opencl"),
        ("source = ", "opencl"),
    ],
)
def test_a_campaigns_language_is_told_before_it_is_parsed(desk, text, language):
    assert language_of_target(Target.at(desk.write("campaign.toml", text))) == language


def test_listing_devices_for_opencl_loads_nothing_of_cuda(tmp_path, plug_in):
    plug_in()
    script = "import sys, halfweave.backends.registry as r; print(len(r.list_devices('opencl')), *sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", script], env=child_environment(tmp_path), text=True).split()
    assert int(said[0]) > 0 and "cuda" not in said


def test_each_language_gets_its_own_devices_and_a_gpu_comes_before_the_emulator(campaign, plug_in):
    plug_in()
    with Runner() as runner:
        assert runner.choose_device(None).languages == ("opencl",)
        gpu = runner.load(Target.at(campaign.with_name("scale.cu")), None).device
        assert (gpu.name, gpu.emulated, gpu.native_half) == ("NVIDIA Stand-in", False, True)
        assert runner.choose_device(gpu.address, language="cuda") == gpu
        assert runner.choose_device("emulator", language="cuda").emulated
        with pytest.raises(MachineError, match=r"Stand-in .* runs CUDA, and the source is OpenCL; for that, this mach"):
            runner.choose_device(str(gpu.number))
        with pytest.raises(MachineError, match=r"runs OpenCL, and the source is CUDA; .* Stand-in .* emulator"):
            runner.load(Target.at(campaign), "0")


@pytest.mark.slow
def test_the_emulator_stands_in_for_an_absent_gpu_and_not_for_a_broken_one(campaign, plug_in, monkeypatch):
    plug_in(init_status=100)
    monkeypatch.setattr(pci, "gpu_makers", lambda: {pci.NVIDIA})
    with Runner() as runner:
        setup = runner.load(Target.at(campaign), None)
    assert setup.device.emulated and setup.device.meter is None
    assert any("one is on the bus" in warning for warning in setup.summary.warnings)

    plug_in(init_status=803)
    with Runner() as runner:
        with pytest.raises(MachineError, match=r"SYSTEM_DRIVER_MISMATCH.*`--device emulator`"):
            runner.load(Target.at(campaign), None)
        assert runner.load(Target.at(campaign), "emulator").device.emulated


def test_without_the_cuda_extra_the_error_names_it(campaign, tmp_path, plug_in):
    plug_in()
    hiding = """
from importlib import metadata
def from_name(name, find=metadata.Distribution.from_name):
    return find("no-such-package" if "cuda" in name else name)
metadata.Distribution.from_name = from_name
"""
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(hiding)
    assert "`cuda` extra" in halfweave("tune", campaign, status=3, env={"PYTHONPATH": str(tmp_path / "site")}).stderr


@pytest.mark.slow
def test_a_confined_runner_measures_and_outlives_a_poisoned_context(campaign, plug_in):
    wish = os.environ.get("HALFWEAVE_TEST_DEVICE")
    if wish is None or "cuda" not in open_device(wish).description.languages:
        wish = None
        plug_in()
    confinement = confinable(Confinement(2**33, 300, with_device=True).reading(campaign.parent))
    with Runner() as free:
        device = free.choose_device(wish, language="cuda")
    with Runner(confinement.reading(probes_folder())) as runner:
        setup = runner.prepare(runner.load(Target.inside(campaign.parent, campaign.name), device), for_search=False)
        first_child = runner._child.started().process.pid

        def in_half(site):
            [outcome] = runner.measure(MeasureRequest(variants=(setup.summary.space.variant([f"{site}=half"]),)))
            return outcome.measurement

        trapped, sound = in_half("guard"), in_half("x")
        assert runner._child.started().process.pid != first_child
    assert trapped.status == "crashed"
    assert sound.error == pytest.approx(ERROR_OF_X_IN_HALF, rel=1e-3)


@pytest.mark.slow
def test_a_search_on_a_gpu_goes_on_past_the_variants_that_poison_its_context(campaign, plug_in):
    plug_in()
    campaign.write_text(CAMPAIGN.replace("vectorize", 'restrictions = ["bytes.y == 4"], vectorize'))
    results = halfweave_json("tune", campaign)
    assert (results["device"]["name"], results["device"]["emulated"]) == ("NVIDIA Stand-in", False)
    by_formats = {(entry["formats"]["guard"], entry["formats"]["x"]): entry for entry in results["variants"]}
    assert len(by_formats) == 4
    for x in ("float", "half"):
        assert "CUDA_ERROR_LAUNCH_FAILED" in by_formats["half", x]["message"]
        assert by_formats["float", x]["seconds"] > 0
    assert by_formats["float", "half"]["error"] == pytest.approx(ERROR_OF_X_IN_HALF, rel=1e-3)


@pytest.mark.slow
def test_the_doctor_and_the_list_of_devices_tell_of_a_driver_that_is_too_old(plug_in):
    plug_in(driver_version=12040)
    said = " ".join(halfweave("doctor").stdout.split())
    assert "does not work: its driver supports CUDA 12.4" in said and "To do: a GPU needs NVIDIA's driver" in said
    assert "tells nothing of its speed" in said
    devices = halfweave_json("devices")["devices"]
    assert [device["default_for"] for device in devices if device["default_for"]] == [["opencl"]]
