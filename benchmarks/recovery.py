"""After each part is killed, lost work is sent again within 30 s. A cancel frees the device within 2 s."""

import random
import tempfile
import time
from pathlib import Path
from typing import Any

from tests.mishaps import DOWN_SECONDS, ENDLESS, LONG, LONG_KERNEL, PARTS, Service, runners_of
from tests.servers import until
from tests.stores import new_store, postgres

from .common import Figures

_CANCELS = 5


def _recovery(service: Any, part: str) -> tuple[str, bool]:
    id_ = service.server.submit(LONG, {"scale.cl": LONG_KERNEL})
    until(lambda: service.measured(id_) > 20)
    killed = time.monotonic()
    service.kill(part)
    until(lambda: service.measured(id_))
    # The end is a bound that cannot flatter: by then the lost variants were sent again, and measured too.
    end, seconds = service.server.ended(id_), time.monotonic() - killed
    pause = "" if part == "runner" else f" and started again after {DOWN_SECONDS} s"
    figure = f"{part} killed{pause}: the campaign is {end['state']} {seconds:.1f} s after the kill"
    return figure, seconds <= 30 and (end["state"], end["progress"]["measured"]) == ("done", 256)


def _doorbell(service: Any) -> tuple[str, bool]:
    """A busy worker needs no broker, so this is the case in which Redis matters."""
    killed, broker = time.monotonic(), service.server.store.redis
    broker.kill()
    id_ = service.server.submit()
    time.sleep(DOWN_SECONDS)
    broker.start()
    until(lambda: service.server.get(f"/campaigns/{id_}")["state"] != "queued")
    seconds = time.monotonic() - killed
    service.server.ended(id_)  # or the worker would wait for the stopped server to take its last batch
    return (
        f"a campaign submitted while Redis is down reaches an idle worker {seconds:.1f} s after the kill",
        seconds <= 30,
    )


def _cancel(service: Any) -> float:
    id_ = service.server.submit(*ENDLESS)
    (runner,) = until(lambda: runners_of(service.worker, busy_for=4))
    time.sleep(random.random())  # anywhere between two heartbeats
    asked = time.monotonic()
    service.server.send("POST", f"/campaigns/{id_}/cancel")
    until(lambda: runner not in runners_of(service.worker))
    return time.monotonic() - asked


def run() -> Figures:
    with (
        tempfile.TemporaryDirectory() as folder,
        postgres() as database,
        new_store(Path(folder), database) as store,
        Service(store, {"HALFWEAVE_LOG_LEVEL": "WARNING"}) as service,
    ):
        waits = [_cancel(service) for _ in range(_CANCELS)]
        figure = f"a cancel ends a kernel that never would after {min(waits):.1f} to {max(waits):.1f} s"
        yield figure, max(waits) <= 2
        for part in PARTS:
            yield _recovery(service, part)
        yield _doorbell(service)
