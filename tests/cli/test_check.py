"""`halfweave check`, and the archives that it and `run` take."""

import json
import zipfile

import numpy as np
import pytest

from halfweave.runner.environment import probes_folder
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL
from tests.support import halfweave, halfweave_json


@pytest.fixture
def campaign(desk):
    desk.write("scale.cl", SMALL_KERNEL)
    return desk.write("campaign.toml", SMALL_CAMPAIGN)


def failures(*arguments, status=1):
    document = halfweave_json("check", *arguments, status=status)
    assert document["passed"] == (status == 0)
    return [check["about"] for check in document["checks"] if not check["passed"]], document["warnings"]


@pytest.mark.slow
def test_an_exported_variant_passes_until_its_kernel_loses_accuracy_or_speed(campaign, desk):
    exported = desk.folder / "exported"
    halfweave("export", campaign, "--set", "x=half", "--out", exported)
    assert failures(campaign, "--against", exported, "--speedup", 0, status=0) == ([], [])

    interface = json.loads((exported / "interface.json").read_text())
    interface["variant"]["speedup"] = {"value": 1000, "low": 900, "high": 1100}
    (exported / "interface.json").write_text(json.dumps(interface))
    desk.write("scale.cl", SMALL_KERNEL.replace("by * x[i]", "by * (x[i] - 1.5) * (x[i] > 1.49) * (x[i] < 1.51)"))
    failed, _ = failures(campaign, "--against", exported)
    assert failed == [
        "error on its own inputs",
        "error on seed 1",
        "error on seed 2",
        "speedup",
        "the exported scale.cl",
    ]

    desk.write("campaign.toml", SMALL_CAMPAIGN.replace("x = ", "z = ").replace('"x"', '"z"'))
    assert "unknown site 'x'" in halfweave("check", campaign, "--against", exported, status=2).stderr


@pytest.mark.slow
def test_it_passes_on_a_machine_where_another_spelling_of_half_is_the_fastest(campaign, desk, monkeypatch):
    def fastest(spelling):
        (probed,) = probes_folder().glob("device-*.json")
        probed.write_text(json.dumps(json.loads(probed.read_text()) | {"spelling": spelling}))

    monkeypatch.setenv("XDG_CACHE_HOME", str(desk.folder / "cache"))
    halfweave("weave", campaign)
    fastest("vload")
    halfweave("export", campaign, "--set", "x=half", "--out", desk.folder / "exported")
    fastest("builtin")
    assert "__builtin_load_halff" in halfweave("weave", campaign, "--set", "x=half").stdout
    assert failures(campaign, "--against", desk.folder / "exported", "--speedup", 0, status=0) == ([], [])


@pytest.mark.slow
def test_other_inputs_alone_can_fail_it(campaign, desk):
    desk.write("campaign.toml", f'{SMALL_CAMPAIGN}\n[[validate]]\nname = "large"\nbuffers.x.init = 1e6')
    assert failures(campaign, "--set", "x=half", "--speedup", 0)[0] == ["error on large"]
    assert "name the variant to check" in halfweave("check", campaign, status=2).stderr


@pytest.mark.slow
def test_a_reference_from_a_file(campaign, desk):
    text = SMALL_CAMPAIGN.replace('"uniform(1, 2)"', "2").replace("[quality]", '[quality]\nreference = "y.npy"')
    desk.write("campaign.toml", text)
    desk.write("y.npy", np.full(65536, 0.5))
    assert halfweave_json("run", campaign)["error"] == pytest.approx(0.2)
    desk.write("campaign.toml", f"{text}\n[[validate]]\nbuffers.x.init = 3")
    assert "validate[0]: `reference` is missing" in halfweave("inspect", campaign, status=2).stderr


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (None, "not a readable zip file"),
        ({"campaign.toml": ""}, "it has no halfweave.json at its top"),
        ({"halfweave.json": '{"format": 2}'}, "halfweave.json: format: input should be 1"),
    ],
)
def test_a_zip_that_is_no_archive(desk, members, message):
    path = desk.write("a.zip", "no zip")
    if members:
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in members.items():
                archive.writestr(name, text)
    assert message in halfweave("run", path, status=2).stderr
