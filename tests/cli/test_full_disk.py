"""The command line on a real disk that is full."""

import json
import os
import subprocess

import pytest

from tests.servers import COMMAND, FOUR_FORMATS, SMALL_CAMPAIGN, SMALL_KERNEL
from tests.small_disk import small_disk
from tests.support import halfweave, halfweave_json

pytestmark = pytest.mark.slow


@pytest.fixture
def disk():
    with small_disk(48) as disk:
        yield disk


@pytest.fixture
def campaign(desk):
    desk.write("scale.cl", SMALL_KERNEL)
    return desk.write("campaign.toml", SMALL_CAMPAIGN)


def test_earlier_files_stay_whole_and_the_other_writes_are_made(disk, campaign, tmp_path):
    out = disk.path
    commands = [
        ["tune", campaign, "--save", out / "r.zip", "--save", tmp_path / "r.csv", "--report", out / "r.html"],
        ["run", campaign, "--save", out / "y.npz"],
        ["export", campaign, "--set", "y=half", "--out", out / "exported"],
    ]
    for words in commands:
        halfweave(*words, prefix=disk.prefix)
    (tmp_path / "r.csv").unlink()
    # Each write gets part of the way.
    disk.fill(leaving=8192)
    before = disk.contents(".")
    for words in [*commands, ["export", campaign, "--set", "y=float", "--out", out / "new" / "folder"]]:
        said = halfweave(*words, prefix=disk.prefix, status=3).stderr
        assert said.count("it cannot be written: the disk is full") == (2 if words[0] == "tune" else 1)
    assert disk.contents(".") == before and not (disk.outside / "new").exists()
    assert (tmp_path / "r.csv").read_text().count("\n") == 1 + 8

    disk.fill()
    for words in (
        ["init", campaign.with_name("scale.cl"), "--out", out / "draft.toml"],
        ["inspect", campaign, "--json"],
    ):
        redirected = [*disk.prefix, "sh", "-c", f'exec "$@" > {out}/printed', "sh"]
        assert "the disk is full" in halfweave(*words, prefix=redirected, status=3).stderr
    assert not (disk.outside / "draft.toml").exists()

    disk.make_room()
    for words in commands:
        halfweave(*words, prefix=disk.prefix)


def test_a_cache_that_cannot_be_written_says_so_and_keeps_what_it_had(disk, campaign, tmp_path):
    on_disk = {"env": {"XDG_CACHE_HOME": str(disk.path)}, "prefix": disk.prefix}
    assert "cache" not in halfweave("run", campaign, "--set", "y=half", **on_disk).stderr
    disk.fill()
    done = halfweave("tune", campaign, "--json", **on_disk)
    assert done.stderr.count("the cache cannot be written: the disk is full") == 1
    assert json.loads(done.stdout)["stopped"] == "exhausted"
    disk.make_room()
    assert "Reusing" in halfweave("tune", campaign, **on_disk).stderr

    said = halfweave("devices", env={"XDG_CACHE_HOME": str(campaign)}).stderr
    assert "the cache cannot be written: Not a directory" in said


def test_a_search_whose_temporary_folder_fills_up_blames_no_variant_and_goes_on_later(disk, campaign, runtime):
    campaign.write_text(FOUR_FORMATS + "seed = 5")
    words, environment = ["tune", str(campaign), "--device", runtime], {"TMPDIR": str(disk.path)}
    command = [*disk.prefix, *COMMAND, *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as tune:
        next(line for line in tune.stderr if "measured" in line)
        while tune.poll() is None:
            disk.fill()
        said = tune.stderr.read()
    assert (tune.returncode, f"error: {disk.path}: the disk is full" in said) == (3, True), said

    disk.make_room()
    done = halfweave(*words, "--json", env=environment, prefix=disk.prefix)
    assert "Reusing" in done.stderr
    assert [variant["status"] for variant in json.loads(done.stdout)["variants"]] == ["ok"] * 64


def test_inputs_that_do_not_fit_the_temporary_folder_name_the_disk(disk, campaign):
    campaign.write_text(SMALL_CAMPAIGN.replace("65536", "8_000_000"))
    answer = halfweave_json("run", campaign, env={"TMPDIR": str(disk.path)}, prefix=disk.prefix, status=3)
    assert answer["error"]["place"] == str(disk.path) and "the disk is full" in answer["error"]["cause"]
