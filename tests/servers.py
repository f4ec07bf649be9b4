"""Real servers and workers, each a process of its own on loopback."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import httpx

from halfweave.runner.environment import probes_folder

TOKEN = "the-tests-own-token"
PASSWORD = "correct horse battery"
OWN_PAGE = {"X-Halfweave-Page": "1"}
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
FOUR_FORMATS = SMALL_CAMPAIGN.replace('"double", "half"', '"double", "float", "half", "bfloat16"')


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


def descendants(pid):
    children = []
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += map(int, file.read_text().split())
    return [descendant for child in children for descendant in (child, *descendants(child))]


def problem(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()["detail"]


def secret_of(link):
    return link.rpartition("=")[2].strip()


@contextmanager
def running(command, env=None, **options):
    command, environment = [*map(str, command)], os.environ | (env or {})
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(30)
            finally:
                process.kill()


def browser(address, **options):
    return httpx.Client(base_url=address, timeout=120, trust_env=False, verify=False, **options)


class Holder:
    """A client of the API, as whoever holds this token."""

    def __init__(self, address, token):
        self.address, self.token = address, token
        self.api = browser(f"{address}/api/v1", headers={"Authorization": f"Bearer {token}"})

    def post(self, campaign=SMALL_CAMPAIGN, files=None, **fields):
        files = {"scale.cl": SMALL_KERNEL} if files is None else files
        parts = [("campaign", ("campaign.toml", campaign)), *(("files", file) for file in files.items())]
        return self.api.post("/campaigns", files=parts, data=fields)

    def submit(self, *arguments, **fields):
        response = self.post(*arguments, **fields)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def get(self, route):
        return self.send("GET", route)

    def send(self, method, route, **body):
        response = self.api.request(method, route, json=None if method in ("GET", "DELETE") else body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def ended(self, id_):
        until(lambda: self.get(f"/campaigns/{id_}")["state"] not in ("queued", "running"))
        return self.get(f"/campaigns/{id_}")

    def results(self, id_):
        return self.get(f"/campaigns/{id_}/results")

    def invite(self, name, team, role):
        """A new person, with a personal token."""
        link = self.send("POST", f"/teams/{team}/invitations", role=role)["secret"]
        with browser(self.address, headers=OWN_PAGE) as theirs:
            theirs.post("/join", json={"token": secret_of(link), "name": name, "password": PASSWORD}).raise_for_status()
            return Holder(self.address, theirs.post("/api/v1/me/tokens", json={"name": "tests"}).json()["secret"])


class Server(Holder):
    """A running server, and a client of it as its administrator."""

    def __init__(self, process, store):
        self.process, self.store, self.data = process, store, store.data
        self.link = next(line.split()[-1] for line in process.stdout if line.startswith("Sign in:"))
        super().__init__(self.link.partition("/sign-in")[0], TOKEN)

    def team(self, name, owner):
        """The owner of a new team that the administrator is not in."""
        self.send("POST", "/teams", name=name)
        person = self.invite(owner, name, "owner")
        self.send("DELETE", f"/teams/{name}/members/admin")
        return person

    @cached_property
    def worker_token(self):
        return self.send("POST", "/worker-tokens", name="tests")["secret"]

    def worker(self, *flags, command=COMMAND, **options):
        env = self.store.worker_env | {"HALFWEAVE_WORKER_TOKEN": self.worker_token}
        return running([*command, "worker", "--server", self.address, *flags], env, **options)


@contextmanager
def serving(store, *flags, env=None, command=COMMAND, port=0, **options):
    environment = store.env | {"HALFWEAVE_ADMIN_TOKEN": TOKEN} | (env or {})
    with running([*command, "serve", "--port", port, "--data", store.data, *flags], environment, **options) as process:
        server = Server(process, store)
        # Otherwise each local worker would take seconds to measure the same device. An installed one starts afresh.
        shares_probes = "--no-worker" not in flags and command is COMMAND
        of_server = store.data / "cache" / "halfweave" / "devices"
        if shares_probes:
            copy_new_probes(probes_folder(), of_server)
        with server.api:
            yield server
        if shares_probes:
            copy_new_probes(of_server, probes_folder())


def copy_new_probes(source, target):
    for file in source.glob("*.json"):
        target.mkdir(parents=True, exist_ok=True)
        if not (target / file.name).exists():
            shutil.copy(file, target)
