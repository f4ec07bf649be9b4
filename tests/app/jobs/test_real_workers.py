"""Real workers, and campaigns that outlast them and their server."""

import os
import signal
import subprocess
from contextlib import ExitStack
from itertools import product

import pytest

from halfweave.backends.opencl.installation import VENDORS
from tests.mishaps import ENDLESS, LONG, LONG_KERNEL, runners_of
from tests.servers import FOUR_FORMATS, SMALL_CAMPAIGN, serving, until
from tests.support import EVERY_FORMAT, halfweave, unavailable

pytestmark = pytest.mark.slow


def errors(results):
    return {variant["id"]: variant["error"] for variant in results["variants"]}


def test_everything_is_still_there_after_a_kill_and_the_campaign_goes_on(store):
    with serving(store) as server:
        id_ = server.submit(FOUR_FORMATS)
        until(lambda: server.get(f"/campaigns/{id_}")["progress"]["measured"] >= 3)
        server.process.kill()

    with serving(store, "--no-worker") as server:
        before = server.results(id_)
        assert before["stopped"] is None
        refused = halfweave("serve", "--port", 0, "--data", store.data, status=3)
        assert "another server is using this data folder" in refused.stderr

    with serving(store) as server:
        assert server.ended(id_)["state"] == "done"
        done = server.results(id_)
    assert len(errors(done)) == 64
    assert errors(before).items() <= errors(done).items()


@pytest.mark.quiet
def test_a_campaign_spreads_over_the_workers_with_its_device(store):
    with serving(store, "--no-worker") as server, ExitStack() as stack:
        for name in ("first", "second"):
            stack.enter_context(server.worker("--name", name))
        until(lambda: len(server.get("/devices")) == 2)
        id_ = server.submit(LONG, {"scale.cl": LONG_KERNEL})
        assert server.ended(id_)["state"] == "done"
        results = server.results(id_)
        variants = [server.get(f"/campaigns/{id_}/variants/{variant['id']}") for variant in results["variants"]]
    assert sorted(tuple(variant["formats"].values()) for variant in variants) == sorted(product(EVERY_FORMAT, repeat=4))
    assert {variant["worker"] for variant in variants} == {"first", "second"}
    assert all(variant["original_seconds"] > 0 for variant in variants if variant["id"] != results["original"])
    assert all(variant["confirmed"] for variant in results["variants"] if variant["on_front"])
    assert results["warnings"] == []


@pytest.mark.parametrize("part", ["server", "worker"])
def test_another_programs_celery_broker_is_not_used(store, monkeypatch, part):
    other = {"CELERY_BROKER_URL": "memory://"}
    with serving(store, "--no-worker", env=other if part == "server" else None) as server:
        if part == "worker":
            monkeypatch.setenv(*other.popitem())
        with server.worker():
            assert server.ended(server.submit())["state"] == "done"


@pytest.mark.quiet
def test_a_campaign_starts_from_what_its_own_team_measured(store):
    def timings(holder, id_):
        assert holder.ended(id_)["state"] == "done"
        variants = holder.results(id_)["variants"]
        return {tuple(variant["samples"]): variant["confirmed"] for variant in variants if variant["pairs"]}

    with serving(store) as server:
        first = timings(server, server.submit())
        tighter = server.submit(SMALL_CAMPAIGN.replace("1e-3", "1e-9"))
        # An earlier timing is kept, and never counts as a fresh one.
        assert {confirmed for samples, confirmed in timings(server, tighter).items() if samples in first} == {False}
        reused = server.results(tighter)["variants"][-1]["id"]
        assert b"hw_half" in server.api.get(f"/campaigns/{tighter}/variants/{reused}/source").content
        other = server.team("other", "other-owner")
        assert first.keys().isdisjoint(timings(other, other.submit()))
        assert first.keys().isdisjoint(timings(server, server.submit(SMALL_CAMPAIGN + "reuse = false")))


def test_a_cancel_ends_a_kernel_that_is_running_and_a_revoked_token_ends_the_worker(store, tmp_path):
    with (
        (tmp_path / "log").open("w") as log,
        serving(store, "--no-worker", stderr=log) as server,
        server.worker(stderr=subprocess.PIPE) as worker,
    ):
        id_ = server.submit(*ENDLESS)
        (runner,) = until(lambda: runners_of(worker, busy_for=4))
        server.send("POST", f"/campaigns/{id_}/cancel")
        until(lambda: runner not in runners_of(worker))
        assert server.ended(server.submit())["state"] == "done"
        assert server.get(f"/campaigns/{id_}")["state"] == "cancelled"

        server.send("DELETE", f"/worker-tokens/{server.get('/worker-tokens')[0]['id']}")
        said = worker.communicate(timeout=120)[1]
    assert worker.returncode == 2
    assert "the server does not know it" in said
    assert f"campaign={id_} " in said
    assert f"campaign={id_} is cancelled, at the wish of admin" in (tmp_path / "log").read_text()
    assert server.worker_token not in said + (tmp_path / "log").read_text()


@pytest.mark.sqlite_only
def test_a_worker_that_loses_its_device_leaves_and_fails_no_campaign(store, tmp_path):
    vendors = tmp_path / "vendors"
    vendors.mkdir()
    driver = vendors / "pocl.icd"
    installed = VENDORS / driver.name
    if not installed.exists():
        unavailable("the OpenCL runtime 'pocl' is not installed")
    driver.write_bytes(installed.read_bytes())
    store.worker_env |= {"OCL_ICD_VENDORS": str(vendors), "OCL_ICD_FILENAMES": ""}
    with serving(store, "--no-worker") as server, server.worker() as worker:
        until(lambda: runners_of(worker) and server.get("/devices"))
        driver.unlink()
        os.kill(runners_of(worker)[0], signal.SIGKILL)  # it has the driver loaded
        ids = [server.submit() for _ in range(2)]
        assert worker.wait(120) == 3
        assert [server.get(f"/campaigns/{id_}")["state"] for id_ in ids] == ["running", "queued"]


def test_a_server_without_a_device_says_what_its_campaigns_wait_for(store, tmp_path):
    nothing = tmp_path / "no drivers"
    nothing.mkdir()
    with serving(store, env={"OCL_ICD_VENDORS": str(nothing), "OCL_ICD_FILENAMES": ""}) as server:
        id_ = server.submit()
        until(lambda: "this machine has no OpenCL device" in server.get(f"/campaigns/{id_}")["message"])
        assert server.get(f"/campaigns/{id_}")["state"] == "queued"
