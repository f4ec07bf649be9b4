"""Turn a campaign's measurements into documents and HTML, in helper processes.

For 10,000 variants that takes seconds, during which Python would answer no other request promptly.
"""

import asyncio
import json
import os
import signal
import time
from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import urlencode
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_process
from cachetools import LRUCache
from sqlalchemy import select, tuple_
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import undefer

from halfweave.measurement import Measurement
from halfweave.results import Results, variant_document

from ..database import Database
from .models import OPEN, Campaign, Variant

_KEPT_BYTES, _HELPERS, _PAGE = 128 * 2**20, 2, 250
# For each variant, before a running campaign is drawn again. Its viewers would otherwise keep a core busy.
_REST_SECONDS = 3e-4


class Gone(Exception):
    """The campaign was deleted meanwhile, or has no such variant."""


class Stored:
    """A campaign's results, in a helper. It reads only what has changed since it last looked."""

    def __init__(self, url: str, id_: str) -> None:
        self.id = id_
        self.revision = -1
        self.results: Results
        self._database = _database(url)
        self._numbered: dict[int, Measurement] = {}

    def catch_up(self) -> None:
        with self._database.read() as session:
            whole = (undefer(Campaign.outline_json), undefer(Campaign.device_json))
            if (campaign := session.get(Campaign, self.id, options=whole)) is None:
                raise Gone
            if campaign.revision == self.revision:
                return
            # A page at a time, since on SQLite the server cannot commit while this process reads.
            order = (Variant.revision, Variant.key)
            query = select(*order, Variant.number, Variant.measurement).filter_by(campaign_id=self.id)
            query = query.order_by(*order).limit(_PAGE)
            last: tuple[int, str] | None = (self.revision + 1, "")
            while last:
                rows = session.execute(query.where(Variant.revision >= last[0], tuple_(*order) > last)).all()
                self._numbered |= {row.number: Measurement.model_validate_json(row.measurement) for row in rows}
                last = (rows[-1].revision, rows[-1].key) if len(rows) == _PAGE else None
        measurements = (self._numbered[number] for number in sorted(self._numbered))
        self.results = Results(campaign.outline, campaign.device, measurements, campaign.stopped)
        self.revision = campaign.revision

    def variants(self, *keys: str) -> dict[str, Variant]:
        """Those of these ids, or all."""
        query = select(Variant).filter_by(campaign_id=self.id).options(undefer(Variant.packed_sources))
        with self._database.read() as session:
            found = {one.key: one for one in session.scalars(query.where(Variant.key.in_(keys)) if keys else query)}
        if not (found.keys() >= set(keys) and self.results.history.latest.keys() >= set(keys)):
            raise Gone
        return found


def _json(document: Any) -> str:
    return json.dumps(document, allow_nan=False, separators=(",", ":"))


def results_json(stored: Stored) -> str:
    return _json(stored.results.document())


def variant_json(stored: Stored, key: str, is_guest: bool) -> str:
    worker, results = stored.variants(key)[key].worker, stored.results
    return _json(
        variant_document(results.history.latest[key], results.outline.space) | {"worker": None if is_guest else worker}
    )


def view_json(stored: Stored) -> str:
    return _json(_pages().view_of(stored.results))


def variant_html(stored: Stored, key: str, link: str | None) -> str:
    history = stored.results.history
    variants = stored.variants(key, history.original_id)
    sources, address = variants[key].sources, f"/api/v1/campaigns/{stored.id}/variants/{key}/source"
    links = {name: f"{address}?{urlencode({'file': name} | ({'link': link} if link else {}))}" for name in sources}
    original = variants[history.original_id].sources
    return str(_pages().variant_html(stored.results, history.latest[key], original, sources, links))


def report_html(stored: Stored) -> str:
    return str(_pages().report_html(stored.results, {key: one.sources for key, one in stored.variants().items()}))


def _pages() -> Any:
    """A script that only asks for results does not wait for Plotly to load."""
    return import_module("halfweave.report.pages")


@cache
def _database(url: str) -> Database:
    # This is the first that a new helper does. It gives way to requests and to timings, and ends with the server.
    os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return Database(url)


def _warm_up(url: str) -> None:
    _database(url)


_stored = lru_cache(maxsize=8)(Stored)


class Drawn(NamedTuple):
    revision: int
    content: bytes
    rest_until: float  # by the monotonic clock, which processes share


def _draw(url: str, id_: str, drawing: Callable[..., str], arguments: Any) -> Drawn:
    stored = _stored(url, id_)
    try:
        stored.catch_up()
    except OperationalError:  # No sweeper watches a helper's connection, which a restart of the database has cut.
        stored.catch_up()
    content = drawing(stored, *arguments).encode(errors="replace")
    return Drawn(stored.revision, content, time.monotonic() + _REST_SECONDS * len(stored.results.history.latest))


class Drawings:
    def __init__(self, database_url: str) -> None:
        self._url = database_url
        self._helpers = CapacityLimiter(_HELPERS)
        self._kept: LRUCache[Hashable, Drawn] = LRUCache(_KEPT_BYTES, lambda kept: len(kept.content) + 1000)
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        # Helpers are started with `python -m`, which would let a file in the working folder stand in for a module.
        os.environ["PYTHONSAFEPATH"] = "1"

    async def warm_up(self) -> None:
        await to_process.run_sync(_warm_up, self._url, limiter=self._helpers)

    async def get(self, campaign: Campaign, drawing: Callable[..., str], *arguments: Hashable) -> bytes:
        """No older than `campaign`. Those who ask while it is being drawn share the next one."""
        key = (campaign.id, drawing, arguments)
        async with self._locks.setdefault(key, asyncio.Lock()):
            if (kept := self._kept.get(key)) is None or kept.revision < campaign.revision:
                if kept and campaign.state in OPEN:
                    await asyncio.sleep(kept.rest_until - time.monotonic())
                work = (self._url, campaign.id, drawing, arguments)
                kept = await to_process.run_sync(_draw, *work, limiter=self._helpers)
                if len(kept.content) < _KEPT_BYTES // 2:
                    self._kept[key] = kept
            return kept.content
