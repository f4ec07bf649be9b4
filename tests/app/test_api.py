import tomllib

import httpx
import pytest

from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL, TOKEN, serving
from tests.support import halfweave, halfweave_json

ASPECT = 'aspectdef A select param{"x"} end apply exec tune("double", "float"); end end'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server") / "new folder", env={"HALFWEAVE_MAX_UPLOAD_MIB": "1"}) as server:
        yield server


def problem(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()["detail"]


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
    errors = [{one["id"]: one["error"] for one in results["variants"]} for results in (served, local)]
    assert errors[0] == errors[1]

    narrow = next(one for one in served["variants"] if set(one["formats"].values()) == {"half"})
    source = server.api.get(f"/campaigns/{id_}/variants/{narrow['id']}/source")
    # The definitions above the kernel depend on a probe, which the server makes for itself.
    assert source.text.split("#endif")[-1] == halfweave("weave", campaign, "--set", "*=half").stdout.split("#endif")[-1]


def test_every_route_of_the_api_needs_a_token(server):
    with httpx.Client(base_url=server.address, trust_env=False) as stranger:
        assert stranger.get("/healthz").status_code == 200
        assert "swagger" in stranger.get("/docs").text
        paths = stranger.get("/openapi.json").json()["paths"]
        assert "/api/v1/campaigns/{campaign}/variants/{variant}/source" in paths
        for path, methods in paths.items():
            for method in methods if path != "/healthz" else ():
                for headers in ({}, {"Authorization": "Bearer wrong"}):
                    assert "token" in problem(stranger.request(method, path, headers=headers), 401)
        assert stranger.get("/").headers["location"].startswith("/sign-in")


def test_a_workers_token_does_only_jobs(server):
    headers = {"Authorization": f"Bearer {(server.data / 'worker-token').read_text().strip()}"}
    assert "only for doing jobs" in problem(server.api.get("/campaigns", headers=headers), 403)


def test_a_cookie_alone_changes_nothing(server):
    with httpx.Client(trust_env=False, follow_redirects=True) as browser:
        assert "Campaigns" in browser.get(server.link).text
        assert browser.get(f"{server.address}/api/v1/campaigns").status_code == 200
        assert browser.post(f"{server.address}/api/v1/campaigns").status_code == 401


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
    assert [one["formats"]["x"] for one in server.results(created["id"])["variants"]] == ["double", "float"]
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
        (SMALL_CAMPAIGN.replace('"scale.cl"', '"../../worker-token"'), None, "../../worker-token: this path reaches"),
    ],
    ids=["kernel", "missing file", "arguments", "toml", "name", "path"],
)
def test_bad_input_is_refused_with_its_place_and_nothing_is_stored(server, campaign, files, detail):
    before = len(server.get("/campaigns"))
    assert problem(server.post(campaign, files), 422).startswith(detail)
    assert len(server.get("/campaigns")) == before


def test_an_include_cannot_show_a_file_from_outside_the_campaign(server, desk):
    secret = desk.write("secret.h", "swordfish is no type;")
    response = server.post(files={"scale.cl": f'#include "{secret}"\n{SMALL_KERNEL}'})
    assert problem(response, 422) == "scale.cl:1: this #include reaches outside the campaign's files"


def test_an_upload_over_the_limit_is_refused(server):
    assert problem(server.post(files={"big.npy": bytes(2**20 + 1)}), 413) == "the upload is over the limit of 1 MiB"


def test_what_does_not_exist_is_404(server):
    for route in ("/campaigns/0", "/campaigns/0/results", "/kernels/0", "/aspects/0", "/nothing"):
        problem(server.api.get(route), 404)


def test_an_original_that_crashes_fails_its_campaign_and_not_the_worker(server):
    crashing = server.submit(files={"scale.cl": SMALL_KERNEL.replace("y[i]", "y[i * 100000000L]")})
    state = server.ended(crashing)
    assert state["state"] == "failed"
    assert "the original crashed with SIGSEGV" in state["message"]
    assert server.ended(server.submit(SMALL_CAMPAIGN.replace(', "half"', "")))["state"] == "done"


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


def test_a_wrong_field_or_format_stores_nothing(server):
    kernel = server.api.post("/kernels", files={"files": ("scale.cl", SMALL_KERNEL)}, data={"nmae": "x"})
    assert "nmae" in problem(kernel, 422)
    aspect = server.api.post("/aspects", files={"file": ("a.lara", ASPECT.replace("float", "flaot"))})
    assert "unknown format 'flaot'" in problem(aspect, 422)
