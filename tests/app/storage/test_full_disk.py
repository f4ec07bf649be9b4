"""The server and its workers on a real disk that is full."""

import io
import os
import shutil
import sqlite3
import time
from contextlib import closing

import numpy as np
import psycopg
import pytest

from tests.mishaps import LONG, LONG_KERNEL
from tests.servers import COMMAND, OWN_PAGE, PASSWORD, SMALL_CAMPAIGN, SMALL_KERNEL, browser, problem, serving, until
from tests.small_disk import small_disk
from tests.stores import Store, new_store, postgres
from tests.support import halfweave

pytestmark = pytest.mark.slow

# Longer than a worker waits for a server that is down, and than three leases.
SHORT_LEASES, OUTAGE_SECONDS = {"HALFWEAVE_LEASE_SECONDS": "2"}, 12
WITH_DATA = SMALL_CAMPAIGN.replace('shape = [65536], init = "uniform(1, 2)"', 'file = "x.npy"')


@pytest.fixture
def disk():
    with small_disk(96) as disk:
        yield disk


def with_data(mebibytes):
    file = io.BytesIO()
    np.save(file, np.random.default_rng().uniform(1, 2, mebibytes * 2**17))
    return WITH_DATA, {"scale.cl": SMALL_KERNEL, "x.npy": file.getvalue()}


def health(server):
    return server.api.get(f"{server.address}/healthz")


def under_way(server):
    id_ = server.submit(LONG, {"scale.cl": LONG_KERNEL})
    until(lambda: server.get(f"/campaigns/{id_}")["progress"]["measured"] > 5)
    return id_


def assert_outlasts(server, id_, disk):
    """Call it once the disk is full."""

    def progress():
        return server.get(f"/campaigns/{id_}")["progress"]

    time.sleep(2)
    disk.fill()
    before, started = progress(), time.monotonic()
    while time.monotonic() < started + OUTAGE_SECONDS:
        disk.fill()  # again, with whatever room a worker has given up
        time.sleep(0.1)
    assert server.get(f"/campaigns/{id_}")["state"] == "running" and progress()["measured"] < 256
    disk.make_room()
    assert server.ended(id_)["state"] == "done"
    assert [variant["status"] for variant in server.results(id_)["variants"]] == ["ok"] * 256
    # Seconds are charged no faster than they pass, so the outage would show here.
    assert progress()["seconds"] - before["seconds"] < time.monotonic() - started - OUTAGE_SECONDS / 2
    until(lambda: health(server).status_code == 200)
    assert server.ended(server.submit())["state"] == "done"


@pytest.mark.parametrize("temporary_too", [False, True], ids=["data folder", "all on one disk"])
def test_a_campaign_waits_for_room_and_nothing_is_damaged(disk, temporary_too, tmp_path):
    env = SHORT_LEASES | ({"TMPDIR": str(disk.path / "tmp")} if temporary_too else {})
    (disk.outside / "tmp").mkdir()
    with serving(Store(disk.path / "data"), env=env, command=[*disk.prefix, *COMMAND]) as server:
        earlier = server.ended(server.submit())["id"]
        results, id_ = server.results(earlier), under_way(server)
        files = disk.contents("data/blobs")
        disk.fill()
        assert "disk is full" in problem(health(server), 507)
        assert "disk is full" in server.get(f"/campaigns/{id_}")["message"]
        for upload in ((), with_data(2)):
            disk.fill()
            assert "disk is full" in problem(server.post(*upload), 507)
        assert_outlasts(server, id_, disk)
        assert server.results(earlier) == results and disk.contents("data/blobs") == files
    with closing(sqlite3.connect(shutil.copy(disk.outside / "data/halfweave.db", tmp_path))) as stored:
        assert stored.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_people_sign_in_and_delete_on_a_full_disk_also_after_a_restart(disk, desk):
    store, command = Store(disk.path / "data"), [*disk.prefix, *COMMAND]
    with serving(store, "--no-worker", command=command) as server:
        owner = server.team("lab", "owner")
        with_files, with_rows, waiting = owner.submit(*with_data(4)), owner.submit(), owner.submit()
        for _ in range(400):
            owner.send("POST", f"/campaigns/{with_rows}/comments", text=os.urandom(5000).hex())
        halfweave("admin", "backup", disk.path / "backup.zip", "--data", store.data, prefix=disk.prefix)
        time.sleep(2)  # for the reserve to follow the database
    backup = (disk.outside / "backup.zip").read_bytes()
    disk.fill()
    for words in (["backup", disk.path / "backup.zip"], ["add-user", "new"]):
        assert "disk is full" in halfweave("admin", *words, "--data", store.data, prefix=disk.prefix, status=3).stderr
    assert (disk.outside / "backup.zip").read_bytes() == backup

    with serving(store, command=command) as server, browser(server.address, headers=OWN_PAGE) as client:
        desk.write("scale.cl", SMALL_KERNEL)
        words = ["submit", desk.write("campaign.toml", SMALL_CAMPAIGN), "--server", server.address]
        disk.fill()
        assert "the server's disk is full" in halfweave(*words, "--token", owner.token, status=3).stderr
        assert client.post("/sign-in", json={"name": "owner", "password": PASSWORD}).status_code == 204
        assert "disk is full" in client.get("/").text
        for id_ in (with_rows, with_files):
            disk.fill()
            assert health(server).status_code == 507
            assert client.delete(f"/api/v1/campaigns/{id_}").status_code == 204
            until(lambda: health(server).status_code == 200, 20)
        until(lambda: client.get(f"/api/v1/campaigns/{waiting}").json()["state"] == "done")
        assert "disk is full" not in client.get("/").text


def test_a_worker_with_a_full_disk_says_so_and_goes_on(disk, tmp_path):
    command = [*disk.prefix, "env", f"TMPDIR={disk.path}", *COMMAND]
    with serving(Store(tmp_path / "data"), "--no-worker", env=SHORT_LEASES) as server, server.worker(command=command):
        id_ = under_way(server)
        until(lambda: disk.fill() or "its disk is full" in (server.get(f"/campaigns/{id_}")["message"] or ""))
        assert_outlasts(server, id_, disk)
        too_large = server.ended(server.submit(SMALL_CAMPAIGN.replace("65536", "20_000_000")))
        assert too_large["state"] == "failed" and "too small for this campaign" in too_large["message"]
        assert server.ended(server.submit(SMALL_CAMPAIGN + "seed = 3"))["state"] == "done"


@pytest.mark.deployment
def test_a_campaign_waits_for_room_on_postgresqls_own_disk(disk, tmp_path):
    (disk.outside / "tables").mkdir()
    if os.geteuid() == 0:
        shutil.chown(disk.outside / "tables", "nobody")
    with postgres(prefix=disk.prefix) as database, new_store(tmp_path / "data", database) as store:
        with psycopg.connect(database.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE TABLESPACE small LOCATION '{disk.path}/tables'")
            connection.execute(f"ALTER DATABASE {store.database_url.rpartition('/')[2]} SET TABLESPACE small")
        with serving(store, env=SHORT_LEASES) as server:
            earlier, id_ = server.ended(server.submit())["id"], under_way(server)
            disk.fill()
            until(lambda: health(server).status_code == 507)
            comment = {"text": os.urandom(5000).hex()}
            assert "disk is full" in problem(server.api.post(f"/campaigns/{id_}/comments", json=comment), 507)
            server.send("DELETE", f"/campaigns/{earlier}")
            assert_outlasts(server, id_, disk)
