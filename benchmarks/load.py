"""A full server under 50 viewers and 32 simulated workers: no error, and a 95th percentile under 100 ms."""

import gc
import json
import random
import secrets
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from sqlalchemy import MetaData, Table, create_engine, select

from halfweave.core.variants import Variant
from halfweave.report.headline import Headline
from halfweave.service.protocol import PRESENCE_SECONDS, Presence, Report
from tests.servers import serving
from tests.stores import new_store, postgres

from .common import Figures
from .simulated import CAMPAIGN, KERNEL, Simulation

CAMPAIGNS, VARIANTS, VIEWERS, WORKERS, SECONDS = 1000, 10_000, 50, 32, 60
_RUNNING, _BATCH = 16, 8  # campaigns besides the large one; variants that a worker posts each second
_TARGET = 0.1
_TARGETED = ("list, as JSON", "list, as a page", "progress", "result post")
_HEADLINE = Headline(
    role="best",
    is_original=False,
    speedup=3.2,
    speedup_of_precision=2.8,
    metric="nrmse",
    error=4e-4,
    memory=0.25,
    standing="Proven",
    look="good",
)


class Load:
    def __init__(self, server: Any, simulation: Simulation) -> None:
        self.server = server
        self.setup = simulation.setup
        self.measured = simulation.measured
        self.times: dict[str, list[float]] = defaultdict(list)
        self.errors: list[str] = []
        self.variants = simulation.variants(VARIANTS + WORKERS * _BATCH * SECONDS)[1:]
        self.random = random.Random(0)

    def each_second(self, act: Callable[[int], object]) -> None:
        """A client whose answer is late misses its next turns, as a page does."""
        start = time.monotonic() + self.random.random()
        for second in range(SECONDS):
            wait = start + second - time.monotonic()
            if wait > -1:
                time.sleep(max(wait, 0))
                act(second)

    def view(self, token: str, kind: str, address: str) -> None:
        with closing(TimedClient(self, token)) as client:
            self.each_second(lambda _: client.send(kind, address))


class TimedClient:
    """It uses `http.client`, which takes the least of the processor that it shares with the server."""

    def __init__(self, load: Load, token: str) -> None:
        self._load = load
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._connection = HTTPConnection(load.server.address.removeprefix("http://"), timeout=120)
        self.close = self._connection.close

    def send(self, kind: str, address: str, body: str | None = None) -> bytes | None:
        started = time.perf_counter()
        try:
            self._connection.request("POST" if body else "GET", address, body, self._headers)
            response = self._connection.getresponse()
            content = response.read()
            if response.status != 200:
                raise HTTPException(response.status)
        except (OSError, HTTPException) as error:
            self._load.errors.append(f"{kind}: {error!r}")
            self.close()
            return None
        self._load.times[kind].append(time.perf_counter() - started)
        return content


class SimulatedWorker:
    """A worker that posts its last batch and reserves the next in each request."""

    def __init__(self, load: Load, name: str) -> None:
        self._load, self._client = load, TimedClient(load, load.server.worker_token)
        self._presence = Presence(name=name, device=load.setup.device).model_dump_json()
        self._job, self._known = "", 0
        self._batch: list[Variant] = []

    def claim(self) -> None:
        lease = json.loads(self._client.send("claim", "/api/v1/work/jobs", self._presence) or "")
        self._job = f"/api/v1/work/jobs/{lease['id']}"
        self._report("start", Report(setup=self._load.setup))

    def post(self, count: int, *first: Variant) -> None:
        measured = tuple(map(self._load.measured, self._batch))
        self._batch = [*first, *(self._load.variants.pop() for _ in range(count))]
        report = Report(known=self._known, measured=measured, wanted=tuple(variant.key for variant in self._batch))
        self._report("result post", report)

    def _report(self, kind: str, report: Report) -> None:
        if news := self._client.send(kind, self._job, report.model_dump_json(exclude_unset=True)):
            self._known = json.loads(news)["revision"]

    def work(self) -> None:
        phase = self._load.random.randrange(int(PRESENCE_SECONDS))

        def act(second: int) -> None:
            self.post(_BATCH)
            if second % PRESENCE_SECONDS == phase:
                self._client.send("presence", "/api/v1/work/presence", self._presence)

        with closing(self._client):
            self._load.each_second(act)


def _copy_campaigns(store: Any, id_: str, count: int) -> None:
    """The copies are finished, and have no variants. Submitting each would take ten minutes."""
    with create_engine(store.database_url.replace("postgresql:", "postgresql+psycopg:")).begin() as connection:
        table = Table("campaigns", MetaData(), autoload_with=connection)
        row = dict(connection.execute(select(table).filter_by(id=id_)).mappings().one())
        done = {"state": "done", "stopped": "converged", "verdict": "A verdict of the usual length. " * 6}
        row["headline"] = {"revision": row["revision"], "figures": _HEADLINE.model_dump()}
        days = (row["created_at"] - timedelta(hours=number + 1) for number in range(count))
        copies = [row | done | {"id": secrets.token_hex(8), "created_at": day} for day in days]
        connection.execute(table.insert(), copies)


def _run(load: Load) -> tuple[int, int]:
    """Gives the large campaign's variants before and after."""
    server, original = load.server, load.setup.summary.space.original
    owner = server.team("lab", "owner")
    large = owner.submit(CAMPAIGN, {"scale.cl": KERNEL})
    workers = [SimulatedWorker(load, f"simulated-{number}") for number in range(WORKERS)]
    workers[0].claim()
    workers[0].post(499, original)
    for count in [500] * (VARIANTS // 500 - 1) + [0]:
        workers[0].post(count)
    others = [server.submit(CAMPAIGN, {"scale.cl": KERNEL}) for _ in range(_RUNNING)]
    _copy_campaigns(server.store, large, CAMPAIGNS - 1 - _RUNNING)
    # The large campaign's team gets half of the workers.
    for worker in workers[1:]:
        worker.claim()
    viewer = owner.invite("viewer", "lab", "viewer").token
    views = [
        *[(viewer, "list, as JSON", "/api/v1/campaigns")] * 10,
        *[(viewer, "list, as a page", "/")] * 10,
        *[(viewer, "progress", f"/api/v1/campaigns/{large}")] * 15,
        *[(server.token, "progress", f"/api/v1/campaigns/{id_}") for id_ in others[:10]],
        *[(viewer, "the large campaign's plots", f"/campaigns/{large}/view")] * 4,
        (viewer, "the large campaign's results", f"/api/v1/campaigns/{large}/results"),
    ]
    assert len(views) == VIEWERS
    load.times.clear()
    before = owner.get(f"/campaigns/{large}")["progress"]["measured"]
    gc.freeze()  # This process's own pauses would count as the server's.
    with ThreadPoolExecutor(VIEWERS + WORKERS) as pool:
        futures = [pool.submit(load.view, token, kind, address) for token, kind, address in views]
        futures += [pool.submit(worker.work) for worker in workers]
        for future in futures:
            future.result()
    return before, owner.get(f"/campaigns/{large}")["progress"]["measured"]


def _measure_on(database: Any, folder: Path, simulation: Simulation) -> Figures:
    # The simulated workers send no heartbeats while the campaigns are being stored.
    env = {"HALFWEAVE_LOG_LEVEL": "WARNING", "HALFWEAVE_LEASE_SECONDS": "300"}
    with new_store(folder, database) as store, serving(store, "--no-worker", env=env) as server:
        load = Load(server, simulation)
        before, after = _run(load)
    name = "PostgreSQL" if database else "SQLite"
    requests = sum(map(len, load.times.values()))
    yield f"{name}: {len(load.errors)} errors in {requests:,} requests {load.errors[:3] or ''}", not load.errors
    yield f"{name}: the large campaign grew from {before:,} to {after:,} simulated variants", before >= VARIANTS
    for kind, times in sorted(load.times.items()):
        median, p95 = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]
        figure = f"{name}: {kind}: median {1e3 * median:.0f} ms, 95th percentile {1e3 * p95:.0f} ms, of {len(times):,}"
        yield figure, p95 < _TARGET if kind in _TARGETED else None


def run() -> Figures:
    with tempfile.TemporaryDirectory() as name, postgres() as database:
        folder = Path(name)
        simulation = Simulation(folder)
        yield from _measure_on(None, folder / "embedded", simulation)
        yield from _measure_on(database, folder / "deployed", simulation)
