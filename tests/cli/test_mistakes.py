"""Each mistake gives one message with its place and its cause, and the exit status for its kind."""

import json

import numpy as np
import pytest

from tests.support import CASES, copy_of_case, halfweave


def message_of(*arguments, status=2, **keys):
    done = halfweave(*arguments, status=status, **keys)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("case", "file", "old", "new", "message"),
    [
        ("matvec", "matvec.cl", "= 0.0;", "= 0.0", "matvec.cl:8:21: expected ';' at end of declaration"),
        ("heat", "grid.h", "double", "duble", "heat.cl:4:38: unknown type name 'duble'"),
        ("heat", "heat.cl", "grid.h", "gird.h", "heat.cl:1:10: 'gird.h' file not found"),
        ("gemm", "all.lara", "apply", "aply", "unexpected 'aply'; expected 'apply'"),
        ("matvec", "campaign.toml", "n = 512", "n = = 512", "campaign.toml:5:5: not valid TOML: Invalid value"),
        (
            "matvec",
            "campaign.toml",
            "budget",
            "budgte",
            "campaign.toml: quality: unknown key 'budgte'; did you mean 'budget'?",
        ),
        (
            "matvec",
            "campaign.toml",
            '"x", "y", 1.37',
            '"z", "y", 1.37',
            "campaign.toml: steps[0].args[1]: unknown buffer 'z'; known: A, x, y",
        ),
        (
            "matvec",
            "campaign.toml",
            "1.37, ",
            "",
            "campaign.toml: steps[0].args: the kernel 'matvec' takes 5 arguments (A, x, y, alpha, n), not 4",
        ),
        (
            "matvec",
            "campaign.toml",
            'init = "((i * 53) % 127) / 127 - 0.5"',
            'file = "x.npy"',
            "campaign.toml: buffers.x.file: x.npy has the shape [100], and the buffer needs [512]",
        ),
        ("matvec", "campaign.toml", "[64]", "[512, 1]", "steps[0].local: `local` and `global` need the same number"),
    ],
)
def test_a_mistake_in_a_file(tmp_path, case, file, old, new, message):
    campaign = copy_of_case(case, tmp_path)
    np.save(campaign.with_name("x.npy"), np.zeros(100))
    broken = campaign.with_name(file)
    broken.write_text(broken.read_text().replace(old, new, 1))
    line = message_of("tune", campaign)
    assert message in line
    assert line.startswith(f"error: {'heat.cl' if file == 'grid.h' else file}:")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "sum=half"], "--set sum=half: unknown site 'sum'; did you mean 'matvec.sum'?"),
        (["--set", "A=haf"], "--set A=haf: unknown format 'haf'; did you mean 'half'?"),
        (["--arithmetic", "double"], "--arithmetic: it is float or half, not double"),
        (["--save", "no/such.npz"], "no/such.npz: its folder does not exist"),
    ],
)
def test_a_mistake_in_a_flag(flags, message):
    assert message_of("run", CASES / "matvec" / "campaign.toml", *flags) == f"error: {message}"


@pytest.mark.parametrize(
    "command", [["tune", CASES / "matvec" / "campaign.toml"], ["devices"]], ids=["tune", "devices"]
)
def test_a_machine_without_a_device(tmp_path, command):
    line = message_of(*command, status=3, env={"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""})
    assert "this machine has no" in line
    assert "pocl-opencl-icd" in line


@pytest.mark.slow
def test_an_original_that_writes_past_its_output_is_bad_input(desk):
    campaign = desk.campaign_file(
        "__kernel void k(__global float *out) { out[get_global_id(0)] = 1; }", {"out": 4}, size=8
    )
    wanted = "error: campaign.json: buffers.out: the original writes out[4] at k.cl:1, and out has 4 elements"
    assert message_of("tune", campaign) == wanted


def test_with_json_a_mistake_is_a_document_too(tmp_path):
    done = halfweave("inspect", tmp_path / "missing.cl", "--json", status=2)
    assert json.loads(done.stdout)["error"]["place"] == "missing.cl"


def test_with_json_a_wrong_flag_is_a_document_too():
    done = halfweave("tune", "campaign.toml", "--reprot", "--json", status=2)
    assert "--reprot" in json.loads(done.stdout)["error"]["cause"]


def test_saved_outputs_are_not_replaced_while_they_are_the_campaigns_reference(desk):
    source, saved = "__kernel void k(__global float *out) { out[0] = 2; }", desk.folder / "right.npz"
    halfweave("run", desk.campaign_file(source, {"out": np.ones(1)}), "--save", saved)
    campaign = desk.campaign_file(source.replace("2", "3"), {"out": np.ones(1)}, quality={"reference": saved.name})
    assert "one of the campaign's own files" in message_of("run", campaign, "--save", saved)
    assert np.load(saved)["out"].tolist() == [2]
