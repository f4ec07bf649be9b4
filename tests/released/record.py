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

from halfweave import load
from tests.capture.programs import around, exported, script
from tests.released import surface
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL, secret_of, serving
from tests.stores import Store, new_store, postgres, program
from tests.support import ROOT, first_runtime, halfweave, with_constant

SMALLER = {
    "fractal": ("side", 32, "exec cutStragglers(200, 0.9);"),
    "protected": ("n", 64, "exec protect(); exec injectFaults(1);"),
    "cuda-layernorm": ("tokens", 8, None),
}
FITTED = SMALL_CAMPAIGN.replace('"half"', '"fixed16"') + "[ranges]\nx = [0, 4]\n"
LONG_KERNEL = """
kernel void decay(global double *x)
{
    double before = x[get_global_id(0)];
    double bent = sin(before);
    x[get_global_id(0)] = 0.999 * bent;
}
"""
LONG = """
source = "decay.cl"
buffers.x = { shape = [65536], init = "uniform(0, 1)", output = true }
steps = [{ for = "t", range = [0, 9000], steps = [{ kernel = "decay", args = ["x"], global = [65536] }] }]
"""
PROGRAM = """
    source = "kernel void add(global const float *x, global float *y) { int i = get_global_id(0); y[i] += x[i]; }"
    add = build(source).add
    x, y = buffer_of(np.full(64, 0.1, np.float32)), buffer_of(np.zeros(64, np.float32))
    for _ in range(4):
        add(queue, (64,), None, x, y)
    print(float(read(y, np.float32)[0]))
"""


def example(name):
    constant, value, rules = SMALLER[name]
    files = {file.name: file.read_text() for file in (ROOT / "examples" / name).iterdir()}
    files |= {file: f"aspectdef Small {rules} end\n" for file in files if file.endswith(".lara")}
    return with_constant(files.pop("campaign.toml"), constant, value), files


def fill(server, release):
    """Gives what the tests need to get in, and the answer of each route."""
    owner = server.team("lab", "owner")
    ids = [owner.submit(tags="first"), *(owner.submit(*example(name)) for name in SMALLER)]
    ids += [owner.submit(FITTED), owner.submit(LONG, {"decay.cl": LONG_KERNEL})]
    assert {owner.ended(id_)["state"] for id_ in ids} == {"done"}
    assert owner.results(ids[-1])["screened"]
    owner.send("PUT", "/me/default-team", team="lab")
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


def record_program(release, folder):
    """A program, its capture, an export for `apply`, and results with a proof inside the program."""
    folder.mkdir()
    command = script(folder, first_runtime(), PROGRAM)
    around(command, "capture", "--out", folder / "captured")
    exported(folder / "captured", folder / "export", first_runtime(), "x=half")
    around(command, "tune", folder / "captured" / "campaign.toml", "--save", folder / "proven.zip")
    results = load(folder / "proven.zip").to_dict()
    assert any(variant["program"] for variant in results["variants"])
    (folder / "proven.json").write_text(json.dumps(results))
    shutil.make_archive(release / "program", "zip", folder)


def record(release, scratch):
    (release / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(surface.of_package())))
    store = Store(scratch / "data")
    with (
        serving(store, "--no-worker") as server,
        server.worker("--name", "worker"),
        server.worker("--name", "emulator", "--language", "cuda"),
    ):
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
    record_program(release, scratch / "program")


if __name__ == "__main__":
    if (folder := Path(__file__).with_name(version("halfweave"))).exists():
        sys.exit(f"{folder} is there already, and a release never changes. Raise the version.")
    with tempfile.TemporaryDirectory() as name:
        os.environ["XDG_CACHE_HOME"] = str(Path(name, "cache"))
        (recorded := Path(name, "release")).mkdir()
        record(recorded, Path(name))
        shutil.move(recorded, folder)
