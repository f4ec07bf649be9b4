"""A backup restores all of an installation, or nothing."""

import zipfile

import pytest

from tests.servers import OWN_PAGE, PASSWORD, SMALL_CAMPAIGN, Holder, browser, secret_of, serving
from tests.stores import new_store
from tests.support import halfweave

pytestmark = pytest.mark.slow


def admin(store, *words, status=0):
    return halfweave("admin", *words, "--data", store.data, env=store.env, status=status)


def everything(holder, id_):
    route = f"/campaigns/{id_}"
    sources = [f"{route}/variants/{variant['id']}/source" for variant in holder.results(id_)["variants"]]
    own = [f"{route}{part}" for part in ("", "/results", "/comments", "/links", "/files/scale.cl")]
    return {
        address: holder.api.get(address).raise_for_status().content for address in ("/me", "/kernels", *own, *sources)
    }


@pytest.fixture(scope="module")
def backed_up(module_store, tmp_path_factory):
    """Backs up a server while it is running."""
    file = tmp_path_factory.mktemp("backups") / "lab.zip"
    with serving(module_store) as server:
        owner = server.team("lab", "owner")
        id_ = owner.submit()
        owner.ended(id_)
        owner.send("PUT", f"/campaigns/{id_}/choice", variant=owner.results(id_)["best"])
        owner.send("POST", f"/campaigns/{id_}/comments", text="naïve 🙂\nsecond line")
        link = secret_of(owner.send("POST", f"/campaigns/{id_}/links", days=1)["secret"])
        paused = owner.submit(SMALL_CAMPAIGN + "seed = 1")
        owner.send("POST", f"/campaigns/{paused}/pause")
        assert "campaigns: 2" in admin(module_store, "backup", file).stderr
        return file, owner.token, link, id_, paused, everything(owner, id_)


def assert_restored(store, backed_up):
    file, token, link, id_, paused, before = backed_up
    admin(store, "restore", file)
    assert "restore into an empty one" in admin(store, "restore", file, status=2).stderr
    with serving(store) as server, browser(server.address, headers=OWN_PAGE) as client:
        owner = Holder(server.address, token)
        assert everything(owner, id_) == before
        assert client.get(f"/campaigns/{id_}", params={"link": link}).status_code == 200
        assert client.post("/sign-in", json={"name": "owner", "password": PASSWORD}).status_code == 204
        owner.send("POST", f"/campaigns/{paused}/resume")
        assert owner.ended(paused)["progress"]["measured"] == 8
        assert "another server is using" in admin(store, "restore", file, status=3).stderr


def test_a_backup_restores_into_an_empty_installation(backed_up, store):
    assert backed_up[0].stat().st_mode & 0o077 == 0
    assert_restored(store, backed_up)


@pytest.mark.deployment
def test_a_backup_moves_to_the_other_kind_of_database(backed_up, database, shared_postgres, tmp_path):
    with new_store(tmp_path, None if database else shared_postgres) as store:
        assert_restored(store, backed_up)


def test_a_damaged_backup_restores_nothing(backed_up, store, tmp_path):
    whole = backed_up[0]
    cut_short = tmp_path / "cut.zip"
    cut_short.write_bytes(whole.read_bytes()[:-200])
    with zipfile.ZipFile(whole) as source:
        for name, change in {
            "lacking": lambda member, content: b"other" if member.startswith("blobs/") else content,
            "later": lambda member, content: content.replace(b'"revision": "0', b'"revision": "9'),
        }.items():
            with zipfile.ZipFile(tmp_path / name, "w") as copy:
                for member in source.namelist():
                    copy.writestr(member, change(member, source.read(member)))
    assert "a damaged one" in admin(store, "restore", cut_short, status=2).stderr
    assert "is missing" in admin(store, "restore", tmp_path / "lacking", status=2).stderr
    assert "a later version" in admin(store, "restore", tmp_path / "later", status=2).stderr
    assert "campaigns: 2" in admin(store, "restore", whole).stderr
