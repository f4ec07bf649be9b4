"""An administrator's commands reach the server's own installation, or refuse."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.servers import serving
from tests.stores import Store, new_store
from tests.support import ROOT, halfweave

pytestmark = pytest.mark.slow

COMMANDS = (["add-user", "new"], ["users"], ["add-worker", "new"], ["reset-password", "admin"], ["backup", "good.zip"])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def back_up(store, folder):
    with serving(store, "--no-worker") as server:
        server.submit()
    halfweave("admin", "backup", "good.zip", "--data", store.data, env=store.env, cwd=folder)


def assert_refused(data, env, folder, message, commands=COMMANDS):
    before = contents(folder)
    for words in commands:
        refused = halfweave("admin", *words, "--data", data, env=env, cwd=folder, status=2)
        assert message in refused.stderr and refused.stdout == ""
    assert contents(folder) == before


@pytest.mark.deployment
def test_without_its_database_setting_no_command_touches_a_postgresql_installation(shared_postgres, tmp_path):
    with new_store(tmp_path / "data", shared_postgres) as store:
        back_up(store, tmp_path)
        assert shared_postgres.password not in (store.data / "database.json").read_text()
        every = (*COMMANDS, ["restore", "good.zip"])
        assert_refused(store.data, {}, tmp_path, "HALFWEAVE_DATABASE_URL: this data folder belongs with", every)
        assert "belongs with" in halfweave("serve", "--port", 0, "--data", store.data, status=2).stderr
        empty = {"HALFWEAVE_DATABASE_URL": shared_postgres.new_database()}
        assert_refused(store.data, empty, tmp_path, "no server has used this database")

        # The same database under another name of its host is still the same.
        renamed = {"HALFWEAVE_DATABASE_URL": store.database_url.replace("127.0.0.1", "localhost")}
        halfweave("admin", "backup", "good.zip", "--data", store.data, env=renamed, cwd=tmp_path)

        # As a server of version 0.1.0 left the folder, and then as its `admin backup` left it.
        (store.data / "database.json").unlink()
        assert_refused(store.data, {}, tmp_path, "has uploaded files and no database", COMMANDS[-1:])
        with serving(Store(tmp_path / "other"), "--no-worker"):
            shutil.copy(tmp_path / "other" / "halfweave.db", store.data)
        assert_refused(store.data, {}, tmp_path, "no server has used this database", COMMANDS[-1:])
        assert "admin" in halfweave("admin", "users", "--data", store.data, env=store.env).stdout


def test_a_command_with_other_settings_makes_nothing_and_spares_the_backup(tmp_path):
    store, other = Store(tmp_path / "data"), Store(tmp_path / "other")
    back_up(store, tmp_path)
    with serving(other, "--no-worker"):
        pass
    backup = COMMANDS[-1:]
    assert_refused(tmp_path / "mistyped", {}, tmp_path, "no server has used this data folder")
    assert_refused(tmp_path / "mistyped", {}, tmp_path, "it cannot be restored", [["restore", "mistyped.zip"]])
    assert not (tmp_path / "mistyped").exists()
    mistyped = {"HALFWEAVE_DATABASE_URL": f"sqlite:///{tmp_path}/mistyped.db"}
    assert_refused(store.data, mistyped, tmp_path, "no server has used this database", backup)
    others = {"HALFWEAVE_DATABASE_URL": other.database_url}
    assert_refused(store.data, others, tmp_path, "not the database of the data folder", COMMANDS[:1])
    assert_refused(other.data, {}, tmp_path, "a backup of another installation", backup)

    shutil.copy(ROOT / "tests" / "released" / "0.1.0" / "archive.zip", tmp_path / "results.zip")
    (tmp_path / "notes.txt").write_text("mine")
    assert_refused(
        store.data, {}, tmp_path, "this is not a backup", [["backup", "results.zip"], ["backup", "notes.txt"]]
    )
    next(store.data.glob("blobs/??/*")).unlink()
    assert_refused(store.data, {}, tmp_path, "so a backup would not restore", backup)


def test_a_released_installation_is_backed_up_over_its_own_backup(tmp_path):
    released = ROOT / "tests" / "released" / "0.1.0"
    shutil.unpack_archive(released / "data.zip", tmp_path / "data")
    backup = shutil.copy(released / "backup.zip", tmp_path)
    assert "campaigns: 4" in halfweave("admin", "backup", backup, "--data", tmp_path / "data").stderr
    with closing(sqlite3.connect(tmp_path / "data" / "halfweave.db")) as database:
        assert database.execute("PRAGMA auto_vacuum").fetchone() == (1,)
