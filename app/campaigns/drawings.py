"""Turn a campaign's measurements into documents and HTML, in helper processes.

For 10,000 variants that takes seconds, during which Python would answer no other request promptly.
"""

import asyncio
import json
import os
import signal
from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any
from urllib.parse import urlencode
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_process
from cachetools import LRUCache
from sqlalchemy import select
from sqlalchemy.orm import undefer

from halfweave.measurement import Measurement
from halfweave.results import Results, variant_document

from ..database import Database
from .models import Campaign, Variant

_KEPT_BYTES, _HELPERS = 128 * 2**20, 2


class Gone(Exception):
    """The campaign was deleted meanwhile, or has no such variant."""


class Stored:
    """A campaign's results, in a helper."""

    def __init__(self, url: str, id_: str) -> None:
        self.id = id_
        self._database = _database(url)
        with self._database.read() as session:
            if (campaign := session.get(Campaign, id_)) is None:
                raise Gone
            query = select(Variant.measurement).filter_by(campaign_id=id_).order_by(Variant.number)
            outline, device, texts = campaign.outline, campaign.device, session.scalars(query).all()
        self.revision = campaign.revision
        self.results = Results(outline, device, map(Measurement.model_validate_json, texts), campaign.stopped)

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


def variant_json(stored: Stored, key: str) -> str:
    worker, results = stored.variants(key)[key].worker, stored.results
    return _json(variant_document(results.history.latest[key], results.outline.space) | {"worker": worker})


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


@lru_cache(maxsize=2)
def _stored(url: str, id_: str, revision: int) -> Stored:
    return Stored(url, id_)


def _draw(url: str, id_: str, revision: int, drawing: Callable[..., str], arguments: Any) -> tuple[int, bytes]:
    stored = _stored(url, id_, revision)
    return stored.revision, drawing(stored, *arguments).encode(errors="replace")


class Drawings:
    def __init__(self, database_url: str) -> None:
        self._url = database_url
        self._helpers = CapacityLimiter(_HELPERS)
        self._kept: LRUCache[Hashable, tuple[int, bytes]] = LRUCache(_KEPT_BYTES, lambda kept: len(kept[1]) + 1000)
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        # Helpers are started with `python -m`, which would let a file in the working folder stand in for a module.
        os.environ["PYTHONSAFEPATH"] = "1"

    async def get(self, campaign: Campaign, drawing: Callable[..., str], *arguments: str | None) -> bytes:
        """No older than `campaign`. Those who ask while it is being drawn share the next one."""
        key = (campaign.id, drawing, arguments)
        async with self._locks.setdefault(key, asyncio.Lock()):
            if (kept := self._kept.get(key)) is None or kept[0] < campaign.revision:
                work = (self._url, campaign.id, campaign.revision, drawing, arguments)
                kept = await to_process.run_sync(_draw, *work, limiter=self._helpers)
                if len(kept[1]) < _KEPT_BYTES // 2:
                    self._kept[key] = kept
            return kept[1]
