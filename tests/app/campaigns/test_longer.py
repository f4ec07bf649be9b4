"""A campaign that has run out of time, and one with variants that were only screened."""

import pytest

from tests.app.fake_worker import FakeWorker, id_of, measured
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL, problem, serving

pytestmark = pytest.mark.slow

CAMPAIGN = SMALL_CAMPAIGN + "seconds = 60\n"


@pytest.fixture
def server(store):
    with serving(store, "--no-worker") as server:
        yield server


def ended_for_lack_of_time(server, *variants):
    id_, worker = server.submit(CAMPAIGN), FakeWorker(server)
    assert worker.claim() == id_
    worker.set_up(CAMPAIGN, SMALL_KERNEL)
    worker.measure(measured(), *variants)
    worker.report(end={"stopped": "time", "verdict": "It ran out."})
    return id_


def test_a_screened_variant_is_counted_and_cannot_be_chosen(server):
    screened = measured(x="half", screened_on=0.01, error=1e-5)
    id_ = ended_for_lack_of_time(server, screened)
    results = server.results(id_)
    assert ([variant["id"] for variant in results["variants"]], results["screened"]) == ([id_of(measured())], 1)
    alone = next(site for site in results["sites"] if site["name"] == "x")["alone"]["half"]
    assert (alone["variant"], alone["error"], alone["screened_on"], alone["within_budget"]) == (None, 1e-5, 0.01, None)
    assert "only screened" in problem(
        server.api.put(f"/campaigns/{id_}/choice", json={"variant": id_of(screened)}), 404
    )
    assert server.api.get(f"/campaigns/{id_}/variants/{id_of(screened)}").status_code == 404
    archive = server.api.get(f"/campaigns/{id_}/archive").content
    uploaded = server.api.post("/archives", files={"file": ("a.zip", archive)})
    assert server.results(uploaded.json()["id"])["screened"] == 1


def test_search_longer_makes_a_campaign_with_more_seconds(server):
    id_ = ended_for_lack_of_time(server)
    for body, seconds in (({}, 120), ({"seconds": 500}, 500)):
        longer = server.send("POST", f"/campaigns/{id_}/longer", **body)
        assert server.get(f"/campaigns/{longer['id']}/files/campaign.json")["search"]["seconds"] == seconds
    problem(server.api.post(f"/campaigns/{id_}/longer", json={"seconds": 0}), 422)
