"""Results on their way out of a server and into one, and the lists that then hold them."""

import io
import zipfile
from urllib.parse import urlsplit

import numpy as np
import pytest

import halfweave
from halfweave.export.archive import write_archive, zipped
from tests.browsers import HOSTILE, drop
from tests.capture.programs import around, script
from tests.report import made_up
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL, problem, serving
from tests.support import first_runtime, halfweave_json
from tests.support import halfweave as command

pytestmark = pytest.mark.slow

X = np.linspace(1, 2, 1024)


@pytest.fixture(scope="module")
def server(module_store):
    with serving(module_store) as server:
        yield server


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.sqlite_only
def test_a_client_tunes_on_a_worker_and_its_exports_are_the_command_lines(server, tmp_path):
    search = {"strategy": "exhaustive", "formats": ["double", "half"]}
    with halfweave.Client(server.address, server.token) as client:
        result = client.tune(SMALL_KERNEL, [X, 0 * X, 0.3], X.size, reference=lambda x: 0.3 * x, search=search)
        with pytest.raises(halfweave.InputError, match="a server runs no Python of yours"):
            client.tune(SMALL_KERNEL, [X, 0 * X, 0.3], X.size, metric=max)
        route = result.url.removeprefix(server.address)
        assert result.to_dict() == server.get(f"{route}/results")
        copy = client.upload(result).removeprefix(server.address)
    assert server.get(f"{copy}/results") == result.to_dict()
    assert [server.get(copy)[key] for key in ("kind", "state", "verdict")] == ["upload", "done", result.verdict]

    narrow = next(variant for variant in result.variants.values() if variant.changes == "half: x")
    assert narrow.error == pytest.approx(np.linalg.norm(X.astype(np.float16) - X) / np.linalg.norm(X))
    path = tmp_path / "one.zip"
    path.write_bytes(server.api.get(f"{copy}/archive", params={"variant": narrow.id}).content)
    again = halfweave_json("run", path)
    assert (again["id"], again["error"]) == (narrow.id, narrow.error)
    command("export", path, "--variant", narrow.id, "--out", tmp_path / "out")
    served = members(server.api.get(f"{copy}/variants/{narrow.id}/export").content)
    assert served.keys() == {file.name for file in (tmp_path / "out").iterdir()}
    for name in served.keys() - {"CHANGES.md", "interface.json"}:  # which hold timings
        assert served[name] == (tmp_path / "out" / name).read_bytes()
    flags = ("--server", server.address, "--token", server.token)
    assert "it holds one variant, and no results" in command("submit", path, *flags, status=2).stderr


@pytest.fixture
def archive(tmp_path):
    write_archive(tmp_path / "made up.zip", made_up.record(tmp_path))
    return members((tmp_path / "made up.zip").read_bytes())


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("results.jsonl", lambda text: text[:-9], "results.jsonl:9: invalid JSON"),
        ("results.jsonl", lambda text: text.replace(b'"x":', b'"z":'), ":1: this is no measurement of the archive's"),
        ("campaign/campaign.toml", lambda text: text.replace(b"1e-3", b"1"), "its campaign.toml has changed since"),
        ("campaign/../out", lambda _: b"", "a plain path inside the campaign"),
    ],
)
def test_an_archive_that_does_not_hold_together_is_refused(server, archive, name, change, message):
    before = server.get("/campaigns")
    content = zipped(archive | {name: change(archive.get(name))})
    assert message in problem(server.api.post("/archives", files={"file": ("a.zip", content)}), 422)
    assert server.get("/campaigns") == before


def test_the_teams_choice_has_to_be_within_the_budget_on_all_inputs(server, archive):
    id_ = server.api.post("/archives", files={"file": zipped(archive)}).json()["id"]

    def chosen(name, **keys):
        return server.api.put(f"/campaigns/{id_}/choice", json={"variant": made_up.IDS[name], **keys})

    assert "it misses the budget of 1.00e-03 on other inputs" in problem(chosen("unsafe"), 409)
    assert "it fails, as" in problem(chosen("overflows", budget=1), 409)
    assert server.get(f"/campaigns/{id_}")["choice"] is None
    assert chosen("unsafe", budget=0.1).json()["choice"] == made_up.IDS["unsafe"]
    assert chosen("best").json()["choice"] == made_up.IDS["best"]


def test_search_tags_and_filters(server, archive):
    person = server.team("finders", "finder")
    uploaded = person.api.post("/archives", files={"file": zipped(archive)}, data={"tags": "Paper, 100%"}).json()["id"]
    waiting = person.submit(SMALL_CAMPAIGN.replace("small", "Heat flow"), device="none such", tags="paper 2")

    def found(**filters):
        return [campaign["id"] for campaign in person.api.get("/campaigns", params=filters).json()]

    assert found(q="SCALE.cl finder") == found(by="finder") == [waiting, uploaded]
    assert found(q="flow heat") == found(state="queued") == found(tag="Paper  2") == [waiting]
    assert found(tag="paper") == found(q="%") == found(device="<img") == [uploaded]
    assert found(q="_") == found(tag="%") == found(q="'; --") == found(by="admin") == []
    assert person.send("PUT", f"/campaigns/{waiting}/tags", tags=["A", "a, b"])["tags"] == ["a", "b"]
    assert problem(person.api.put(f"/campaigns/{waiting}/tags", json={"tags": "x" * 41}), 422).startswith("tags: ")

    table = person.api.get(f"/campaigns/{uploaded}/results?as=csv")
    assert f",'{HOSTILE}," in table.text
    assert "<" not in table.headers["content-disposition"]
    assert len(person.get(f"/campaigns/{uploaded}/results?as=t4")["results"]) == 9


def test_a_server_refuses_a_step_that_is_a_python_function(server, desk):
    desk.write("scale.cl", SMALL_KERNEL)
    campaign = desk.write("campaign.toml", f'{SMALL_CAMPAIGN}\n[[steps]]\npython = "tidy"\ntakes = ["y"]')
    refusal = command("submit", campaign, "--server", server.address, "--token", server.token, status=2).stderr
    assert "'tidy' is a Python function, which a server cannot run" in refusal
    steps = [{"for": "t", "range": 1, "steps": [lambda y: None]}]
    with (
        halfweave.Client(server.address, server.token) as client,
        pytest.raises(halfweave.InputError, match="steps: a server runs no Python of yours"),
    ):
        client.submit(SMALL_KERNEL, {"y": X}, steps=steps, outputs="y")


def test_a_capture_is_searched_on_a_server_and_proven_inside_its_program(server, new_page, tmp_path):
    body = """
        x = buffer_of(np.linspace(1, 2, 64))
        build("kernel void k(global double *x) { x[get_global_id(0)] *= 3; }").k(queue, (64,), None, x)
        read(x)
    """
    program, file = script(tmp_path, first_runtime(), body), tmp_path / "captured.zip"
    around(program, "capture", "--out", file)
    flags = ("--server", server.address, "--token", server.token)
    queued = halfweave_json("submit", file, "--device", "none such", *flags)["id"]
    assert server.get(f"/campaigns/{queued}")["state"] == "queued"

    page = new_page()
    page.goto(server.link)
    page.goto(f"{server.address}/new")
    drop(page, file)
    page.wait_for_url("**/campaigns/*")
    dropped = urlsplit(page.url).path.rpartition("/")[2]
    assert server.ended(dropped)["state"] == "done"
    (tmp_path / "results.zip").write_bytes(server.api.get(f"/campaigns/{dropped}/archive").content)
    around(program, "prove", tmp_path / "results.zip", "--save", tmp_path / "proven.zip")
    results = halfweave_json("submit", tmp_path / "proven.zip", "--wait", *flags)
    smallest = next(variant for variant in results["variants"] if variant["id"] == results["smallest"])
    exact = 3 * np.linspace(1, 2, 64)
    in_half = (3 * np.linspace(1, 2, 64).astype(np.float16).astype(np.float32)).astype(np.float16)
    assert smallest["program"]["accepted"]
    assert smallest["program"]["error"] == pytest.approx(np.linalg.norm(in_half - exact) / np.linalg.norm(exact))
