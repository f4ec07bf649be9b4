"""Campaigns, stored kernels and stored aspects, as the API takes and refuses them."""

import tomllib

import pytest

from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL, TOKEN, problem, serving
from tests.support import halfweave, halfweave_json

ASPECT = 'aspectdef A select param{"x"} end apply exec tune("double", "float"); end end'
LOOPS = SMALL_CAMPAIGN.replace(
    "[[steps]]",
    '[[steps]]\nfor = "a"\nrange = [1000]\n[[steps.steps]]\nfor = "b"\nrange = [1000]\n[[steps.steps.steps]]',
)


@pytest.fixture(scope="module")
def server(module_store):
    with serving(module_store, env={"HALFWEAVE_MAX_UPLOAD_MIB": "1", "HALFWEAVE_MAX_BUFFERS_MIB": "100"}) as server:
        yield server


@pytest.mark.slow
def test_a_campaign_runs_and_gives_what_tune_gives(server, desk):
    response = server.post()
    assert (response.status_code, response.json()["state"]) == (201, "queued")
    id_ = response.json()["id"]
    state = server.ended(id_)
    assert (state["state"], state["progress"]["measured"], state["progress"]["fraction"]) == ("done", 8, 1)

    desk.write("scale.cl", SMALL_KERNEL)
    campaign = desk.write("campaign.toml", SMALL_CAMPAIGN)
    served, local = server.results(id_), halfweave_json("tune", campaign)
    assert served.keys() == local.keys()
    for key in ("sites", "space", "stopped", "original"):
        assert served[key] == local[key]
    errors = [{variant["id"]: variant["error"] for variant in results["variants"]} for results in (served, local)]
    assert errors[0] == errors[1]

    narrow = next(variant for variant in served["variants"] if set(variant["formats"].values()) == {"half"})
    source = server.api.get(f"/campaigns/{id_}/variants/{narrow['id']}/source")
    # The definitions above the kernel depend on a probe, which the server makes for itself.
    assert source.text.split("#endif")[-1] == halfweave("weave", campaign, "--set", "*=half").stdout.split("#endif")[-1]


@pytest.mark.slow
def test_stored_kernels_and_aspects_have_versions_and_serve_campaigns(server):
    def store(text):
        return server.api.post("/kernels", files={"files": ("scale.cl", text)}, data={"name": "mine"}).json()

    first, same, second = store(SMALL_KERNEL), store(SMALL_KERNEL), store(SMALL_KERNEL.replace("by * ", "by + "))
    assert (first["version"], same["id"], second["version"]) == (1, first["id"], 2)
    assert server.api.get(f"/kernels/{first['id']}/files/scale.cl").text == SMALL_KERNEL
    aspect = server.api.post("/aspects", files={"file": ("only x.lara", ASPECT)}).json()
    assert server.get(f"/aspects/{aspect['id']}")["text"] == ASPECT

    document = tomllib.loads(SMALL_CAMPAIGN) | {"kernel": "mine@1", "aspect": "only x"}
    del document["source"]
    created = server.api.post("/campaigns", json=document).json()
    assert (created["kernel"], created["aspect"]) == (first["id"], aspect["id"])
    assert server.ended(created["id"])["state"] == "done"
    assert [variant["formats"]["x"] for variant in server.results(created["id"])["variants"]] == ["double", "float"]
    refusal = server.api.post("/campaigns", json=document | {"kernel": "mien"})
    assert problem(refusal, 422) == "kernel: no kernel 'mien' is stored; did you mean 'mine'?"


@pytest.mark.parametrize(
    ("campaign", "files", "detail"),
    [
        (SMALL_CAMPAIGN, {"scale.cl": SMALL_KERNEL.replace("by * x", "bye * x")}, "scale.cl:5:12: use of undeclared"),
        (SMALL_CAMPAIGN, {}, "scale.cl: no such file among the campaign's files"),
        (SMALL_CAMPAIGN.replace("0.3]", "]"), None, "campaign.toml: steps[0].args: the kernel 'scale' takes 3"),
        ("name = ", None, "campaign.toml:1: not valid TOML"),
        (SMALL_CAMPAIGN, {"../scale.cl": SMALL_KERNEL}, "'../scale.cl': a file's name has to be a plain path"),
        (SMALL_CAMPAIGN.replace('"scale.cl"', '"../../halfweave.db"'), None, "../../halfweave.db: this path reaches"),
        (SMALL_CAMPAIGN, {"a/" * 40 + "b.h": ""}, f"{'a/' * 40}b.h: its folders nest deeper than the limit of 32"),
        (SMALL_CAMPAIGN.replace("65536", "8388608"), None, "campaign.toml: buffers: together they take 128 MiB, over"),
        (LOOPS, None, "campaign.toml: steps: one pass takes more than the limit of 200,000 steps"),
        ("name = " + "[" * 50_000, None, "campaign.toml: it nests too deeply"),
    ],
    ids=["kernel", "missing file", "arguments", "toml", "name", "path", "folders", "buffers", "launches", "nesting"],
)
def test_bad_input_is_refused_with_its_place_and_nothing_is_stored(server, campaign, files, detail):
    before = len(server.get("/campaigns"))
    assert problem(server.post(campaign, files), 422).startswith(detail)
    assert len(server.get("/campaigns")) == before


def test_an_upload_over_the_limit_is_refused(server):
    assert problem(server.post(files={"big.npy": bytes(2**20 + 1)}), 413) == "the upload is over the limit of 1 MiB"
    endless = iter([b" " * 2**20] * 3)  # with no length given beforehand
    refusal = server.api.post("/teams", content=endless, headers={"Content-Type": "application/json"})
    assert problem(refusal, 413) == "the request is over the limit of 2,048 KiB"


def test_text_that_a_database_cannot_hold_is_no_fault(server):
    id_ = server.submit(SMALL_CAMPAIGN.replace("small", "a\\u0000b"), device="none such")
    assert server.get(f"/campaigns/{id_}")["name"] == "a\N{REPLACEMENT CHARACTER}b"
    problem(server.api.get("/campaigns/%00"), 404)


@pytest.mark.slow
def test_running_again_merges_changes_and_keeps_the_files(server):
    first = server.ended(
        server.submit('aspect = "x.lara"' + SMALL_CAMPAIGN, {"scale.cl": SMALL_KERNEL, "x.lara": ASPECT})
    )
    route = f"/campaigns/{first['id']}/again"
    again = server.send("POST", route, changes={"name": "tighter", "aspect": None, "quality": {"budget": 1e-12}})
    assert (again["name"], again["kernel"], again["aspect"]) == ("tighter", first["kernel"], None)
    server.ended(again["id"])
    results = server.results(again["id"])
    assert (results["quality"]["budget"], len(results["variants"])) == (1e-12, 8)
    assert results["best"] == results["original"]
    assert server.api.get(f"/campaigns/{again['id']}/files/scale.cl").text == SMALL_KERNEL
    assert "budgte" in problem(server.api.post(route, json={"changes": {"quality": {"budgte": 1}}}), 422)
    assert problem(server.api.post(route, json={"campaign": "name ="}), 422).startswith("campaign.toml:1")


def test_deleting_leaves_nothing_of_a_campaign_and_all_of_its_neighbour(server):
    def stored():
        return [file.read_bytes() for file in (server.data / "blobs").glob("??/*")]

    kernel = SMALL_KERNEL + "// only here"
    files = {"scale.cl": kernel, "both.txt": "shared"}
    gone, kept = (server.submit(files=files | more, device="none such") for more in ({"own.txt": "private"}, {}))
    server.send("POST", f"/campaigns/{gone}/comments", text="a remark")
    link = server.send("POST", f"/campaigns/{gone}/links")["secret"]
    assert b"private" in stored()
    server.send("DELETE", f"/campaigns/{gone}")
    problem(server.api.get(f"/campaigns/{gone}"), 404)
    assert server.api.get(link, headers={"Authorization": ""}).status_code == 401
    assert b"private" not in stored()
    assert server.api.get(f"/campaigns/{kept}/files/both.txt").text == "shared"

    route = f"/kernels/{server.get(f'/campaigns/{kept}')['kernel']}"
    assert "campaigns use this version" in problem(server.api.delete(route), 409)
    server.send("DELETE", f"/campaigns/{kept}")
    server.send("DELETE", route)
    assert not {b"shared", kernel.encode()} & set(stored())


def test_what_does_not_exist_is_404(server):
    for route in ("/campaigns/0", "/campaigns/0/results", "/kernels/0", "/aspects/0", "/nothing"):
        problem(server.api.get(route), 404)


@pytest.mark.slow
def test_an_original_that_crashes_fails_its_campaign_and_not_the_worker(server):
    crashing = server.submit(files={"scale.cl": SMALL_KERNEL.replace("y[i]", "__builtin_trap(); y[i]")})
    state = server.ended(crashing)
    assert state["state"] == "failed"
    assert "crashed with SIG" in state["message"]
    assert server.ended(server.submit(SMALL_CAMPAIGN.replace(', "half"', "")))["state"] == "done"


@pytest.mark.slow
def test_submit_sends_the_files_that_a_campaign_names(server, desk):
    desk.write("kernels/scale.cl", '#include "inc/scale.h"')
    desk.write("kernels/inc/scale.h", SMALL_KERNEL)
    desk.write("runs/only x.lara", ASPECT)
    text = 'aspect = "only x.lara"' + SMALL_CAMPAIGN.replace("scale.cl", "../kernels/scale.cl")
    flags = ["--server", server.address, "--wait"]
    results = halfweave_json("submit", desk.write("runs/c.toml", text), *flags, env={"HALFWEAVE_TOKEN": TOKEN})
    assert (results["stopped"], len(results["variants"])) == ("exhausted", 2)
    refused = halfweave("submit", desk.folder / "runs/c.toml", *flags, "--token", "wrong", status=2)
    assert "--token: the server does not know it" in refused.stderr


def test_a_stored_kernel_keeps_its_options_and_no_upload_replaces_it(server):
    text = SMALL_KERNEL.replace("by * ", "FIRST * SECOND * by * ")
    fields = {"files": {"files": ("scale.cl", text)}, "data": {"options": ["-DFIRST=1", "-DSECOND=2"]}}
    stored = server.api.post("/kernels", **fields).json()
    server.api.post(f"/campaigns/{server.submit()}/cancel")
    document = tomllib.loads(SMALL_CAMPAIGN) | {"kernel": "scale"}
    del document["source"]
    created = server.api.post("/campaigns", json=document).json()
    assert created["kernel"] == stored["id"]
    server.api.post(f"/campaigns/{created['id']}/cancel")


def test_going_back_to_an_old_text_is_the_newest_version(server):
    texts = (ASPECT, ASPECT.replace("float", "half"), ASPECT)
    assert [server.api.post("/aspects", files={"file": ("back", text)}).json()["version"] for text in texts] == [
        1,
        2,
        3,
    ]


def test_a_wrong_field_or_format_stores_nothing(server):
    kernel = server.api.post("/kernels", files={"files": ("scale.cl", SMALL_KERNEL)}, data={"nmae": "x"})
    assert "nmae" in problem(kernel, 422)
    aspect = server.api.post("/aspects", files={"file": ("a.lara", ASPECT.replace("float", "flaot"))})
    assert "unknown format 'flaot'" in problem(aspect, 422)
