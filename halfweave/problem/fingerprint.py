"""Hashes of all that a measurement depends on, so that stale figures are never reused."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from halfweave.campaign.model import Campaign
from halfweave.core.folder import Folder, digest_of

# The packages that decide a variant's text, its inputs and its figures.
_ENGINE = ("core", "measure", "campaign", "source", "languages", "transforms", "problem", "backends", "runner")


class Fingerprints:
    def __init__(self, folder: Folder, context: object) -> None:
        """`context` is what else counts, as JSON: the device above all."""
        self._folder = folder
        self._context = context
        self._files: dict[str, str] = {}

    def of(self, campaign: Campaign, document: Mapping[str, Any], files: Iterable[str]) -> str:
        """Names, budgets, and what is searched for how long, do not count."""
        quality, search = campaign.quality, campaign.search
        rules = {name: quality.rule_for(name) for name in ("", *quality.outputs)}
        parts = [
            *(self._context, _engine(), search.seed, search.interface, search.warm_caches, quality.reference),
            quality.reference_keys.model_dump(exclude_unset=True),
            {key: document.get(key) for key in ("source", "options", "constants", "tables", "buffers", "steps")},
            # Tuning a constant stops it from following the others.
            sorted(name for name in search.parameters if isinstance(document["constants"][name], str)),
            {name: (rule.metric, rule.settings) for name, rule in rules.items()},
            {name: self._of_file(name) for name in files},
        ]
        return _hashed(parts)

    def _of_file(self, name: str) -> str:
        if name not in self._files:
            self._files[name] = digest_of(self._folder.as_read(name))
        return self._files[name]


def with_metric_name(fingerprint: str, name: str) -> str:
    """The fingerprint of a campaign under the metric function of this name."""
    return _hashed([fingerprint, name])


def _hashed(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]


@cache
def _engine() -> str:
    root = Path(__file__).parent.parent
    paths = (path for package in _ENGINE for path in (root / package).rglob("*"))
    files = sorted(path for path in paths if path.is_file() and path.parent.name != "__pycache__")
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
