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
from .stored_results import StoredResults

_CACHE_BYTES = 128 * 2**20
_HELPERS = 2
# For each variant, before a running campaign is rendered again. Its viewers would otherwise keep a core busy.
_REST_SECONDS = 3e-4

Document = Callable[..., str | bytes]  # a function of `documents`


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
def _stored(url: str, blobs: Path, id_: str) -> StoredResults:
    return StoredResults(_database(url), Blobs(blobs), id_)


class Rendered(NamedTuple):
    revision: int
    content: bytes
    rest_until: float  # by the monotonic clock, which processes share


def _render(url: str, blobs: Path, id_: str, document: Document, arguments: tuple[Any, ...]) -> Rendered:
    """Runs in a helper process."""
    stored = _stored(url, blobs, id_)
    try:
        stored.catch_up()
    except OperationalError:  # No sweeper watches a helper's connection, which a restart of the database has cut.
        stored.catch_up()
    content = document(stored, *arguments)
    if isinstance(content, str):
        content = content.encode(errors="replace")
    rest = _REST_SECONDS * len(stored.record.results.history.latest)
    return Rendered(stored.revision, content, time.monotonic() + rest)


class Renderer:
    def __init__(self, database_url: str, blobs: Blobs) -> None:
        self._url, self._blobs = database_url, blobs.folder
        self._helpers = CapacityLimiter(_HELPERS)
        self._cache: LRUCache[Hashable, Rendered] = LRUCache(_CACHE_BYTES, lambda cached: len(cached.content) + 1000)
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        # Helpers are started with `python -m`, which would let a file in the working folder stand in for a module.
        os.environ["PYTHONSAFEPATH"] = "1"

    async def warm_up(self) -> None:
        await to_process.run_sync(_warm_up, self._url, limiter=self._helpers)

    async def render(self, campaign: Campaign, document: Document, *arguments: Any) -> Rendered:
        """Renders it now, and does not cache it."""
        return await to_process.run_sync(
            _render, self._url, self._blobs, campaign.id, document, arguments, limiter=self._helpers
        )

    async def get(self, campaign: Campaign, document: Document, *arguments: Hashable) -> bytes:
        """The result is no older than `campaign`. Those who ask while it is being rendered share the next one."""
        key = (campaign.id, document, arguments)
        async with self._locks.setdefault(key, asyncio.Lock()):
            cached = self._cache.get(key)
            if cached and cached.revision >= campaign.revision:
                return cached.content
            if cached and campaign.state in OPEN:
                await asyncio.sleep(cached.rest_until - time.monotonic())
            rendered = await self.render(campaign, document, *arguments)
            if len(rendered.content) < _CACHE_BYTES // 2:
                self._cache[key] = rendered
            return rendered.content
