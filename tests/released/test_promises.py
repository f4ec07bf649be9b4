"""Programs written against each release still work, and what it stored still opens."""

import csv
import gzip
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import halfweave as package
from tests.capture.programs import around
from tests.released import surface
from tests.servers import OWN_PAGE, PASSWORD, Holder, browser, serving
from tests.stores import Store, new_store, postgres, program
from tests.support import halfweave, halfweave_json

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/surface.txt"))
assert RELEASES
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
WITH_CAPTURE = [release for release in RELEASES if (release / "program.zip").exists()]
assert WITH_CAPTURE


def expected_of(release):
    return json.loads(gzip.decompress((release / "expected.json.gz").read_bytes()))


def assert_holds(now, then, place):
    """Fields may have been added."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{place}: {key} is gone"
            assert_holds(now[key], value, f"{place}.{key}")
    elif place.endswith(".measurements"):  # T4 lists its fields
        assert_holds(*({field["name"]: field for field in fields} for fields in (now, then)), place)
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for at, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{place}[{at}]")
    else:
        assert now == then, place


def parsed(route, text):
    if route.endswith("csv"):
        return list(csv.DictReader(io.StringIO(text)))
    return text if route.endswith(("/source", ".cl")) else json.loads(text)


def assert_whole(store, release):
    expected = expected_of(release)
    with serving(store) as server, browser(server.address, headers=OWN_PAGE) as client:
        owner = Holder(server.address, expected["token"])
        for route, text in expected["answers"].items():
            assert_holds(parsed(route, owner.api.get(route).raise_for_status().text), parsed(route, text), route)
        first = expected["campaigns"][0]
        for words, found in (("#first", [first]), ("ESCAPE-TÍME mandelbrot owner", [expected["campaigns"][1]])):
            assert [campaign["id"] for campaign in owner.api.get("/campaigns", params={"q": words}).json()] == found
        assert (
            owner.get(f"/campaigns/{first}")["choice"] in client.get(f"/campaigns/{first}?link={expected['link']}").text
        )
        assert [team["is_default"] for team in owner.get("/teams")] == [True]
        assert client.get(f"/campaigns/{first}", params={"link": expected["link"]}).status_code == 200
        assert client.post("/sign-in", json={"name": "owner", "password": PASSWORD}).status_code == 204
        for id_ in expected["campaigns"]:
            best = owner.results(id_)["variants"][-1]["id"]
            assert client.get(f"/campaigns/{id_}/variants/{best}").status_code == 200
            assert owner.api.get(f"/campaigns/{id_}/variants/{best}/export").status_code == 200
        released = surface.of_routes(json.loads((release / "openapi.json").read_text()))
        assert surface.breaks(released, surface.of_routes(client.get("/openapi.json").json())) == []
        owner.send("POST", f"/campaigns/{expected['paused']}/resume")
        assert owner.ended(expected["paused"])["progress"]["measured"] == 8
        assert "older_checks" not in {
            variant["not_proven"] for variant in owner.results(expected["paused"])["variants"]
        }


@each_release
def test_no_name_flag_or_key_is_gone(release):
    assert surface.breaks({*(release / "surface.txt").read_text().splitlines()}, surface.of_package()) == []


def test_a_removal_and_a_new_duty_are_breaks_and_an_addition_is_none():
    released = {"f", "f(a=)", "f needs a", "g"}
    assert surface.breaks(released, {"f", "f(a=)", "g", "h", "h needs b"}) == []
    assert surface.breaks(released, {"f", "g", "g needs b"}) == ["gone: f(a=)", "new: g needs b"]


@each_release
@pytest.mark.slow
def test_its_data_folder_opens_and_its_routes_answer_as_they_did(release, tmp_path):
    shutil.unpack_archive(release / "data.zip", tmp_path / "data")
    assert_whole(Store(tmp_path / "data"), release)


@each_release
@pytest.mark.slow
def test_its_backup_restores(release, tmp_path):
    halfweave("admin", "restore", release / "backup.zip", "--data", tmp_path / "data")
    assert_whole(Store(tmp_path / "data"), release)


@each_release
@pytest.mark.deployment
def test_its_postgresql_dump_opens(release, tmp_path):
    shutil.unpack_archive(release / "data.zip", tmp_path / "old")
    shutil.copytree(tmp_path / "old" / "blobs", tmp_path / "data" / "blobs")
    with postgres() as database, new_store(tmp_path / "data", database) as store:
        dump = gzip.decompress((release / "postgresql.sql.gz").read_bytes())
        subprocess.run([program("psql"), "-qv", "ON_ERROR_STOP=1", store.database_url], input=dump, check=True)
        assert_whole(store, release)


@each_release
@pytest.mark.deployment
def test_its_backup_restores_into_postgresql(release, tmp_path):
    with postgres() as database, new_store(tmp_path / "data", database) as store:
        halfweave("admin", "restore", release / "backup.zip", "--data", store.data, env=store.env)
        assert_whole(store, release)


@each_release
def test_its_archive_loads_and_runs(release):
    expected = expected_of(release)
    then = json.loads(expected["answers"][f"/campaigns/{expected['campaigns'][2]}/results"])
    assert_holds(package.load(release / "archive.zip").to_dict(), then, "results")
    assert halfweave_json("run", release / "archive.zip")["id"] == then["best"]


@each_release
def test_its_export_is_still_understood(release, tmp_path):
    shutil.unpack_archive(release / "export.zip", tmp_path)
    then = json.loads((tmp_path / "export" / "interface.json").read_text())
    now = halfweave_json("export", tmp_path / "campaign.toml", "--set", then["settings"][0], "--out", tmp_path / "new")
    assert now.keys() >= then.keys()
    assert_holds(now, {key: then[key] for key in ("format", "kernels", "buffers", "header")}, "interface.json")
    # Another device or a later weaver may spell the kernel its own way.
    shutil.copy(tmp_path / "new" / "scale.cl", tmp_path / "export")
    then["device"]["half_access"] = now["device"]["half_access"]
    (tmp_path / "export" / "interface.json").write_text(json.dumps(then))
    checked = halfweave_json("check", tmp_path / "campaign.toml", "--against", tmp_path / "export", "--speedup", "0")
    assert checked["variant"]["id"] == then["variant"]["id"]


@pytest.mark.parametrize("release", WITH_CAPTURE, ids=lambda folder: folder.name)
@pytest.mark.slow
def test_its_capture_runs_its_export_applies_and_its_proof_loads(release, tmp_path):
    shutil.unpack_archive(release / "program.zip", tmp_path)
    tenth_in_half = float(np.float16(0.1))
    measured = halfweave_json("run", tmp_path / "captured" / "campaign.toml", "--set", "x=half")
    assert measured["error"] == pytest.approx(abs(tenth_in_half - 0.1) / 0.1, rel=1e-3)
    applied = around([sys.executable, tmp_path / "program.py"], "apply", tmp_path / "export")
    assert float(applied.stdout) == 4 * tenth_in_half
    then = json.loads((tmp_path / "proven.json").read_text())
    assert_holds(package.load(tmp_path / "proven.zip").to_dict(), then, "results")
