"""Turn a campaign's measurements into documents and HTML, in helper processes.

For 10,000 variants that takes seconds, during which Python would answer no other request promptly.
"""

import asyncio
import gc
import os
import signal
import time
from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_process
from cachetools import LRUCache
from sqlalchemy.exc import OperationalError

from ..models.campaigns import OPEN, Campaign
from ..storage.blobs import Blobs
from ..storage.database import Database
from .stored_results import Stored

_KEPT_BYTES, _HELPERS = 128 * 2**20, 2
# For each variant, before a running campaign is drawn again. Its viewers would otherwise keep a core busy.
_REST_SECONDS = 3e-4

Drawing = Callable[..., str | bytes]  # of a Stored, and of further arguments


@cache
def _database(url: str) -> Database:
    # This is the first that a new helper does. It gives way to requests and to timings, and ends with the server.
    os.nice(10)
    gc.set_threshold(1_000_000)  # Results hold no garbage, and looking through them took half of the time.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return Database(url)


def _warm_up(url: str) -> None:
    _database(url)
    for module in (f"{__package__}.documents", "moocore"):
        import_module(module)


@lru_cache(maxsize=8)
def _stored(url: str, blobs: Path, id_: str) -> Stored:
    return Stored(_database(url), Blobs(blobs), id_)


class Drawn(NamedTuple):
    revision: int
    content: bytes
    rest_until: float  # by the monotonic clock, which processes share


def _draw(url: str, blobs: Path, id_: str, drawing: Drawing, arguments: Any) -> Drawn:
    stored = _stored(url, blobs, id_)
    try:
        stored.catch_up()
    except OperationalError:  # No sweeper watches a helper's connection, which a restart of the database has cut.
        stored.catch_up()
    made = drawing(stored, *arguments)
    rest = _REST_SECONDS * len(stored.record.results.history.latest)
    return Drawn(
        stored.revision, made.encode(errors="replace") if isinstance(made, str) else made, time.monotonic() + rest
    )


class Drawings:
    def __init__(self, database_url: str, blobs: Blobs) -> None:
        self._url, self._blobs = database_url, blobs.folder
        self._helpers = CapacityLimiter(_HELPERS)
        self._kept: LRUCache[Hashable, Drawn] = LRUCache(_KEPT_BYTES, lambda kept: len(kept.content) + 1000)
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        # Helpers are started with `python -m`, which would let a file in the working folder stand in for a module.
        os.environ["PYTHONSAFEPATH"] = "1"

    async def warm_up(self) -> None:
        await to_process.run_sync(_warm_up, self._url, limiter=self._helpers)

    async def make(self, campaign: Campaign, drawing: Drawing, *arguments: Any) -> Drawn:
        work = (self._url, self._blobs, campaign.id, drawing, arguments)
        return await to_process.run_sync(_draw, *work, limiter=self._helpers)

    async def get(self, campaign: Campaign, drawing: Drawing, *arguments: Hashable) -> bytes:
        """No older than `campaign`. Those who ask while it is being drawn share the next one."""
        key = (campaign.id, drawing, arguments)
        async with self._locks.setdefault(key, asyncio.Lock()):
            if (kept := self._kept.get(key)) is None or kept.revision < campaign.revision:
                if kept and campaign.state in OPEN:
                    await asyncio.sleep(kept.rest_until - time.monotonic())
                kept = await self.make(campaign, drawing, *arguments)
                if len(kept.content) < _KEPT_BYTES // 2:
                    self._kept[key] = kept
            return kept.content
