"""Real servers and workers, each a process of its own on loopback."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx

TOKEN = "the-tests-own-token"
COMMAND = [sys.executable, "-P", "-m", "halfweave"]
SMALL_KERNEL = """// Scales a vector.
__kernel void scale(__global const double *x, __global double *y, double by)
{
    int i = get_global_id(0);
    y[i] = by * x[i];
}
"""
SMALL_CAMPAIGN = """
name = "small"
source = "scale.cl"

[buffers]
x = { shape = [65536], init = "uniform(1, 2)" }
y = { shape = [65536], output = true }

[[steps]]
kernel = "scale"
args = ["x", "y", 0.3]
global = [65536]

[quality]
budget = 1e-3

[search]
strategy = "exhaustive"
formats = ["double", "half"]
"""


def until(condition, seconds=180):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.1)
    return found


@contextmanager
def running(command, env=None, cwd=None):
    environment = os.environ | {"HALFWEAVE_ADMIN_TOKEN": TOKEN} | (env or {})
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True, env=environment, cwd=cwd) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(30)
            finally:
                process.kill()


class Server:
    def __init__(self, process, data):
        self.process = process
        self.data = data
        self.link = next(line.split()[-1] for line in process.stdout if line.startswith("Sign in:"))
        self.address = self.link.partition("/sign-in")[0]
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.api = httpx.Client(base_url=f"{self.address}/api/v1", headers=headers, timeout=120, trust_env=False)

    def post(self, campaign=SMALL_CAMPAIGN, files=None, **fields):
        files = {"scale.cl": SMALL_KERNEL} if files is None else files
        parts = [("campaign", ("campaign.toml", campaign)), *(("files", file) for file in files.items())]
        return self.api.post("/campaigns", files=parts, data=fields)

    def submit(self, *arguments, **fields):
        response = self.post(*arguments, **fields)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def get(self, route):
        return self.api.get(route).raise_for_status().json()

    def ended(self, id_):
        until(lambda: self.get(f"/campaigns/{id_}")["state"] not in ("queued", "running"))
        return self.get(f"/campaigns/{id_}")

    def results(self, id_):
        return self.get(f"/campaigns/{id_}/results")

    def worker(self):
        token = (self.data / "worker-token").read_text().strip()
        return running([*COMMAND, "worker", "--server", self.address], {"HALFWEAVE_WORKER_TOKEN": token})


@contextmanager
def serving(data, *flags, env=None, command=COMMAND, cwd=None):
    with running([*command, "serve", "--port", 0, "--data", data, *flags], env, cwd) as process:
        server = Server(process, data)
        with server.api:
            yield server
