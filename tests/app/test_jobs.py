"""Campaigns outlast their workers and their server."""

from tests.servers import SMALL_CAMPAIGN, serving, until
from tests.support import halfweave

LONGER = SMALL_CAMPAIGN.replace('"double", "half"', '"double", "float", "half", "bfloat16"')
DEVICE = {"name": "pretend", "driver": "0", "platform": "none", "kind": "other", "number": 0}


def errors(results):
    return {one["id"]: one["error"] for one in results["variants"]}


def test_everything_is_still_there_after_a_kill_and_the_campaign_goes_on(tmp_path):
    with serving(tmp_path) as server:
        id_ = server.submit(LONGER)
        until(lambda: len(server.results(id_)["variants"]) >= 3)
        before = server.results(id_)
        server.process.kill()
    assert before["stopped"] is None

    with serving(tmp_path) as server:
        assert server.ended(id_)["state"] == "done"
        done = server.results(id_)
        source = server.api.get(f"/campaigns/{id_}/variants/{done['best']}/source").content
    assert len(errors(done)) == 64
    assert errors(before).items() <= errors(done).items()

    with serving(tmp_path, "--no-worker") as server:
        assert server.results(id_) == done
        assert server.api.get(f"/campaigns/{id_}/variants/{done['best']}/source").content == source
        assert [kernel["name"] for kernel in server.get("/kernels")] == ["scale.cl"]
        refused = halfweave("serve", "--port", 0, "--data", tmp_path, status=3)
        assert "another server is using this data folder" in refused.stderr


def test_another_worker_takes_over_from_one_that_is_killed(tmp_path):
    short = {"HALFWEAVE_LEASE_SECONDS": "4", "HALFWEAVE_JOB_SECONDS": "1"}
    with serving(tmp_path, "--no-worker", env=short) as server:
        first, second = server.submit(LONGER), server.submit(SMALL_CAMPAIGN + "seed = 7")
        assert server.get(f"/campaigns/{first}")["message"].startswith("Waiting for a worker.")
        with server.worker() as worker:
            # The second campaign gets a turn long before the first is done.
            until(lambda: server.results(second)["variants"])
            worker.kill()
        assert server.results(first)["stopped"] is None
        with server.worker():
            assert [server.ended(id_)["state"] for id_ in (first, second)] == ["done", "done"]
        assert [len(errors(server.results(id_))) for id_ in (first, second)] == [64, 8]


def test_a_campaign_starts_from_what_an_earlier_one_measured(tmp_path):
    def timings(id_):
        assert server.ended(id_)["state"] == "done"
        return {one["id"]: one["speedup"] for one in server.results(id_)["variants"] if one["confirmed"]}

    with serving(tmp_path) as server:
        first = timings(server.submit())
        tighter = server.submit(SMALL_CAMPAIGN.replace("1e-3", "1e-9"))
        assert first.items() <= timings(tighter).items()
        reused = server.results(tighter)["variants"][-1]["id"]
        assert b"hw_half" in server.api.get(f"/campaigns/{tighter}/variants/{reused}/source").content
        assert not first.items() <= timings(server.submit(SMALL_CAMPAIGN + "reuse = false")).items()


def test_a_campaign_whose_workers_keep_vanishing_fails_and_a_late_report_is_refused(tmp_path):
    with serving(tmp_path, "--no-worker", env={"HALFWEAVE_LEASE_SECONDS": "0.5"}) as server:
        id_ = server.submit()

        def claim():
            return server.api.post("/work/jobs", json={"name": "vanishing", "device": DEVICE}).json()

        leases = [until(claim) for _ in range(3)]
        assert "vanished 3 times" in server.ended(id_)["message"]
        assert server.api.post(f"/work/jobs/{leases[0]['id']}", json={}).status_code == 409


def test_a_result_sent_twice_counts_once_and_a_cancel_keeps_it(tmp_path):
    with serving(tmp_path, "--no-worker") as server:
        elsewhere, id_ = server.submit(device="another"), server.submit()
        lease = server.api.post("/work/jobs", json={"name": "w", "device": DEVICE}).json()
        assert lease["campaign"] == id_
        assert server.get(f"/campaigns/{elsewhere}")["message"] == "Waiting for a worker with the device 'another'."

        measurement = {"formats": {"x": "half", "y": "half", "scale.by": "half"}, "status": "crashed", "message": "m"}
        report = {"measured": [{"measurement": measurement, "sources": {"scale.cl": "text"}}]}
        assert [server.api.post(f"/work/jobs/{lease['id']}", json=report).status_code for _ in range(2)] == [204, 204]
        assert server.api.post(f"/campaigns/{id_}/cancel").json()["state"] == "cancelled"
        assert server.api.post(f"/work/jobs/{lease['id']}", json=report).status_code == 409
        assert [one["message"] for one in server.results(id_)["variants"]] == ["m"]


def test_a_server_without_a_device_says_what_its_campaigns_wait_for(tmp_path):
    with serving(tmp_path, env={"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}) as server:
        id_ = server.submit()
        until(lambda: "this machine has no OpenCL device" in server.get(f"/campaigns/{id_}")["message"])
        assert server.get(f"/campaigns/{id_}")["state"] == "queued"
