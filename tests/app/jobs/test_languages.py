"""Workers take only the campaigns whose language their device runs."""

import pytest

from halfweave.app.models.campaigns import Needs
from halfweave.core.devices import Device
from tests.app.fake_worker import DEVICE, FakeWorker
from tests.servers import SMALL_CAMPAIGN, serving
from tests.stores import new_store
from tests.support import halfweave

KERNEL = """
__global__ void scale(const double *x, double *y, double by)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = by * x[i];
}
"""
CAMPAIGN = SMALL_CAMPAIGN.replace("scale.cl", "scale.cu").replace("global = [65536]", "grid = [256]\nblock = [256]")


@pytest.fixture
def store(tmp_path):
    """SQLite alone, since nothing here depends on the database."""
    with new_store(tmp_path / "data", None) as store:
        yield store


def submit_cuda(server, **fields):
    return server.submit(CAMPAIGN, {"scale.cu": KERNEL}, **fields)


def present_worker(server, name, **device):
    worker = FakeWorker(server, name)
    worker.presence["device"] = DEVICE | {"name": name, **device}
    worker.send("POST", "/work/presence", **worker.presence)
    return worker


@pytest.mark.slow
def test_a_cuda_campaign_waits_for_a_worker_that_runs_it_and_the_emulator_leaves_it_to_a_gpu(store):
    def message_of(id_):
        return server.get(f"/campaigns/{id_}")["message"]

    with serving(store, "--no-worker") as server:
        first = submit_cuda(server)
        assert present_worker(server, "processor").claim() is None
        assert (
            message_of(first) == "Waiting for a worker that runs CUDA. `halfweave worker --language cuda` starts one."
        )
        FakeWorker(server).send("POST", "/work/presence", name="old", problem="its driver is too old")
        present_worker(server, "processor")
        assert message_of(first) == "Waiting for a worker that runs CUDA. The worker old says: its driver is too old."

        in_opencl = server.submit()
        emulator = present_worker(server, "emulator", languages=["cuda"], emulated=True)
        assert emulator.claim() == first
        gpu = present_worker(server, "board", languages=["cuda"], kind="gpu")
        second, wished = submit_cuda(server), submit_cuda(server, device="emulator")
        server.send("DELETE", f"/campaigns/{first}")
        assert (emulator.claim(), gpu.claim()) == (wished, second)
        assert present_worker(server, "another board", languages=["cuda"], kind="gpu").claim() is None
        assert present_worker(server, "processor").claim() == in_opencl


def test_a_campaign_of_the_first_release_is_in_opencl():
    stored = {"space": 8, "count": 8, "seconds": 60, "warnings": []}
    needs = Needs.of(stored, None, None)
    assert needs.are_met_by(Device(**DEVICE)) and not needs.are_met_by(Device(**DEVICE, languages=["cuda"]))


def test_an_unknown_language_is_refused():
    assert "did you mean 'cuda'" in halfweave("worker", "--token", "any", "--language", "cudda", status=2).stderr


@pytest.mark.slow
def test_a_plain_server_runs_a_cuda_campaign_beside_one_in_opencl(store):
    with serving(store) as server:
        ids = server.submit(), submit_cuda(server)
        assert [server.ended(id_)["state"] for id_ in ids] == ["done", "done"]
        assert [server.results(id_)["device"]["languages"] for id_ in ids] == [["opencl"], ["cuda"]]
        assert [worker["name"] for worker in server.get("/devices")] == ["local", "local-cuda"]
