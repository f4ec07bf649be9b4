"""Record what this version promises: `python -m tests.released.record`. It needs PostgreSQL."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.released import surface
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL, secret_of, serving
from tests.stores import Store, new_store, postgres, program
from tests.support import ROOT, halfweave, with_constant

SMALLER = {
    "fractal": ("side", 32, "exec cutStragglers(200, 0.9);"),
    "protected": ("n", 64, "exec protect(); exec injectFaults(1);"),
}


def example(name):
    constant, value, rules = SMALLER[name]
    files = {file.name: file.read_text() for file in (ROOT / "examples" / name).iterdir()}
    files |= {file: f"aspectdef Small {rules} end\n" for file in files if file.endswith(".lara")}
    return with_constant(files.pop("campaign.toml"), constant, value), files


def fill(server, release):
    """Gives what the tests need to get in, and the answer of each route."""
    owner = server.team("lab", "owner")
    ids = [owner.submit(tags="first"), *(owner.submit(*example(name)) for name in SMALLER)]
    assert [owner.ended(id_)["state"] for id_ in ids] == ["done"] * 3
    owner.send("PUT", f"/campaigns/{ids[0]}/choice", variant=owner.results(ids[0])["best"])
    owner.send("POST", f"/campaigns/{ids[0]}/comments", text="naïve 🙂\nsecond line")
    link = secret_of(owner.send("POST", f"/campaigns/{ids[0]}/links")["secret"])
    paused = owner.submit(SMALL_CAMPAIGN + "seed = 1")
    owner.send("POST", f"/campaigns/{paused}/pause")
    (release / "archive.zip").write_bytes(owner.api.get(f"/campaigns/{ids[2]}/archive").content)
    (release / "openapi.json").write_text(json.dumps(owner.api.get(f"{server.address}/openapi.json").json(), indent=1))
    routes = ["/me", "/teams", "/teams/lab/members", "/kernels", "/aspects", f"/campaigns/{ids[0]}/files/scale.cl"]
    for id_ in ids:
        parts = ("", "/results", "/results?as=csv", "/results?as=t4", "/comments", "/links")
        sources = (f"/variants/{one['id']}/source" for one in owner.results(id_)["variants"])
        routes += [f"/campaigns/{id_}{part}" for part in (*parts, *sources)]
    answers = {route: owner.api.get(route).raise_for_status().text for route in routes}
    return {"token": owner.token, "link": link, "campaigns": ids, "paused": paused, "answers": answers}


def record(release, scratch):
    (release / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(surface.of_package())))
    store = Store(scratch / "data")
    with serving(store, "--no-worker") as server, server.worker("--name", "worker"):
        expected = fill(server, release)
    (release / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode()))
    halfweave("admin", "backup", release / "backup.zip", "--data", store.data)
    shutil.make_archive(release / "data", "zip", store.data)

    with postgres() as database, new_store(scratch / "other", database) as other:
        halfweave("admin", "restore", release / "backup.zip", "--data", other.data, env=other.env)
        dump = subprocess.check_output([program("pg_dump"), "--no-owner", other.database_url])
    (release / "postgresql.sql.gz").write_bytes(gzip.compress(dump))

    (shipped := scratch / "shipped").mkdir()
    (shipped / "campaign.toml").write_text(SMALL_CAMPAIGN)
    (shipped / "scale.cl").write_text(SMALL_KERNEL)
    halfweave("run", shipped / "campaign.toml", "--set", "x=half")
    halfweave("export", shipped / "campaign.toml", "--set", "x=half", "--out", shipped / "export")
    shutil.make_archive(release / "export", "zip", shipped)


if __name__ == "__main__":
    if (folder := Path(__file__).with_name(version("halfweave"))).exists():
        sys.exit(f"{folder} is there already, and a release never changes. Raise the version.")
    folder.mkdir()
    with tempfile.TemporaryDirectory() as name:
        os.environ["XDG_CACHE_HOME"] = str(Path(name, "cache"))
        record(folder, Path(name))
