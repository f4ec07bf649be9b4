"""Who gets which job and which variant, shown with workers that only pretend to measure."""

import json
import time
from collections import Counter

import pytest

from halfweave.app.storage.database import Database
from tests.app.fake_worker import FakeWorker, id_of, measured
from tests.servers import Holder, problem, secret_of, serving, until

pytestmark = pytest.mark.slow

ORIGINAL, A, B, C = measured(), measured(x="half"), measured(y="half"), measured(by="half")


@pytest.fixture(scope="module")
def module_server(module_store):
    with serving(module_store, "--no-worker", env={"HALFWEAVE_LEASE_SECONDS": "600"}) as server:
        server.teams = [server.team(name, f"{name}-owner") for name in ("greedy", "modest")]
        yield server


@pytest.fixture
def server(module_server):
    yield module_server
    for holder in (module_server, *module_server.teams):
        for campaign in holder.get("/campaigns"):
            holder.send("DELETE", f"/campaigns/{campaign['id']}")


def sharing(server):
    """A campaign, and two workers with a job on it."""
    id_, first, second = server.submit(), FakeWorker(server, "first"), FakeWorker(server, "second")
    assert (first.claim(), second.claim()) == (id_, None)
    first.measure(ORIGINAL)
    assert (second.claim(), second.lease["peers"]) == (id_, 1)
    second.report()
    return id_, first, second


def test_a_team_with_many_campaigns_gets_no_more_turns_and_no_more_workers(server):
    greedy, modest = server.teams
    many, single = [greedy.submit() for _ in range(3)], modest.submit()
    worker, turns = FakeWorker(server), []
    for _ in range(8):
        turns.append(worker.claim())
        worker.measure(ORIGINAL)
        worker.report(end={})
    assert turns == [many[0], single, many[1], single, many[2], single, many[0], single]
    shares = Counter(FakeWorker(server, f"w{number}").claim() for number in range(6))
    assert shares == {single: 3, **dict.fromkeys(many, 1)}


def test_no_variant_goes_to_two_workers_and_each_hears_what_the_other_found(server):
    id_, first, second = sharing(server)
    assert first.report(wanted=[id_of(A), id_of(B)])["granted"] == [id_of(A), id_of(B)]
    news = second.report(wanted=[id_of(B), id_of(C)])
    assert (news["granted"], set(news["taken"])) == ([id_of(C)], {id_of(A), id_of(B)})
    assert server.get(f"/campaigns/{id_}")["workers"] == ["first", "second"]

    assert first.report(measured=[A, B])["measurements"] == []
    # No longer reserved, but measured since this worker last heard.
    news = second.report(wanted=[id_of(A)])
    assert news["granted"] == []
    assert [json.loads(text)["formats"] for text in news["measurements"]] == [
        variant["measurement"]["formats"] for variant in (A, B)
    ]


def test_a_report_that_comes_twice_does_not_undo_a_later_one(server):
    id_, first, second = sharing(server)
    first.measure(A)
    second.measure(measured(x="half", confirmed=True))
    first.report(measured=[A])
    assert [variant["confirmed"] for variant in server.results(id_)["variants"]] == [False, True]
    assert server.get(f"/campaigns/{id_}")["progress"]["measured"] == 2
    assert server.get(f"/campaigns/{id_}/variants/{id_of(A)}")["worker"] == "first"


def test_a_report_that_comes_late_does_not_undo_a_reservation(server):
    id_, first, _ = sharing(server)
    first.report(number=2, wanted=[id_of(A)])
    problem(first.api.post(f"/work/jobs/{first.lease['id']}", json={"number": 1}), 409)
    first.report(number=3, measured=[A])
    assert server.get(f"/campaigns/{id_}")["progress"]["measured"] == 2


def test_a_guest_is_told_of_no_worker_and_no_input(server):
    id_, _, _ = sharing(server)
    guest = Holder(server.address, secret_of(server.send("POST", f"/campaigns/{id_}/links")["secret"]))
    assert [guest.get(f"/campaigns/{id_}")[key] for key in ("workers", "files")] == [[], []]
    assert "first" not in guest.api.get(f"/campaigns/{id_}/variants/{id_of(ORIGINAL)}").text


def test_only_a_worker_that_knows_all_results_ends_a_campaign(server):
    def stop():
        second.report(end={"stopped": "exhausted"})
        return server.get(f"/campaigns/{id_}")["state"]

    id_, first, second = sharing(server)
    first.report(wanted=[id_of(A)])
    assert stop() == "running"
    assert second.claim() is None  # until there is news
    first.report(measured=[A])
    assert second.claim() == id_
    assert stop() == "running"
    assert second.claim() == id_
    second.report()
    assert stop() == "done"
    assert first.heartbeat() == 409


def test_a_pause_takes_the_jobs_away_and_a_cancel_is_for_good(server):
    id_, first, second = sharing(server)
    assert server.send("POST", f"/campaigns/{id_}/pause")["state"] == "paused"
    assert (first.heartbeat(), second.heartbeat(), first.claim()) == (409, 409, None)
    assert server.send("POST", f"/campaigns/{id_}/resume")["state"] == "queued"
    assert first.claim() == id_
    assert server.send("POST", f"/campaigns/{id_}/cancel")["state"] == "cancelled"
    assert (first.heartbeat(), first.claim()) == (409, None)
    assert "ended as 'cancelled'" in problem(server.api.post(f"/campaigns/{id_}/resume"), 409)
    assert len(server.results(id_)["variants"]) == 1


def test_a_job_opens_its_own_files_to_its_own_token_alone(server):
    server.submit(files={"scale.cl": "__kernel void scale(__global int *x, __global int *y, float by) {}"})
    server.submit()
    first = FakeWorker(server, "first")
    other = FakeWorker(server, "first", server.send("POST", "/worker-tokens", name="other")["secret"])
    assert first.claim() != other.claim()
    job, (own, foreign) = first.lease["id"], (worker.lease["files"]["scale.cl"] for worker in (first, other))
    assert "__global int" in first.api.get(f"/work/jobs/{job}/files/{own}").text
    problem(first.api.get(f"/work/jobs/{job}/files/{foreign}"), 404)
    problem(other.api.get(f"/work/jobs/{job}/files/{own}"), 409)
    problem(other.api.post(f"/work/jobs/{job}", json={"end": {"failure": "not mine"}}), 409)
    assert "and this worker 0.0" in problem(first.api.post("/work/jobs", json=first.presence | {"version": "0.0"}), 403)


def test_a_campaign_says_what_it_waits_for(server):
    elsewhere, first, second = server.submit(device="H100"), server.submit(), server.submit()
    worker = FakeWorker(server)
    worker.send("POST", "/work/presence", **worker.presence)
    assert worker.claim() == first
    assert [server.get(f"/campaigns/{id_}")["message"] for id_ in (elsewhere, first, second)] == [
        "Waiting for a worker with the device 'H100'. Those present have: pretend (none 0).",
        None,
        "Waiting for its turn: the workers that could take it are busy.",
    ]


def test_workers_that_vanish_free_their_variants_and_the_third_loss_fails_the_campaign(store):
    with serving(store, "--no-worker", env={"HALFWEAVE_LEASE_SECONDS": "2"}) as server:

        def vanish():
            until(lambda: not server.get(f"/campaigns/{id_}")["workers"])

        id_, first, second = sharing(server)
        first.report(wanted=[id_of(A)])
        third = FakeWorker(server, "third")
        assert third.claim() == id_
        vanish()  # three at once count as one loss
        assert (first.heartbeat(), second.claim()) == (409, id_)
        assert second.report(wanted=[id_of(A)])["granted"] == [id_of(A)]
        vanish()
        assert third.claim() == id_
        assert "vanished 3 times" in server.ended(id_)["message"]


def test_a_team_whose_job_ran_over_waits_longer(store):
    with serving(store, "--no-worker", env={"HALFWEAVE_JOB_SECONDS": "0.5"}) as server:
        slow, quick = server.submit(), server.team("quick", "quick-owner").submit()
        worker, turns = FakeWorker(server), []
        for seconds in (3, 0, 0, 0):
            turns.append(worker.claim())
            time.sleep(seconds)
            worker.report(end={})
        assert turns == [slow, quick, quick, quick]


def test_no_job_is_lost_while_a_backup_holds_up_the_heartbeats(store):
    with serving(store, "--no-worker", env={"HALFWEAVE_LEASE_SECONDS": "3"}) as server:
        id_, worker = server.submit(), FakeWorker(server)
        assert worker.claim() == id_
        with Database(store.database_url).write():
            time.sleep(6)
        time.sleep(1)  # for the sweep that was waiting
        assert worker.heartbeat() == 204
