"""Hashes of all that a measurement depends on, so that stale figures are never reused."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from .campaign.model import Campaign
from .folder import Folder, digest_of

# What decides a variant's text, its inputs and its figures.
_ENGINE = (
    "campaign/**/*.py",
    "measure/*.py",
    "runner/*.py",
    "weave/**/*.py",
    "weave/**/*.cl",
    *(f"{name}.py" for name in "cuts extras formats graphs layout sites space subject variant".split()),
)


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
            *(self._context, _engine(), search.seed, search.interface, quality.reference),
            quality.reference_keys.model_dump(exclude_unset=True),
            {key: document.get(key) for key in ("source", "options", "constants", "buffers", "steps")},
            # Tuning a constant stops it from following the others.
            sorted(name for name in search.parameters if isinstance(document["constants"][name], str)),
            {name: (rule.metric, rule.settings) for name, rule in rules.items()},
            {name: self._of_file(name) for name in files},
        ]
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]

    def _of_file(self, name: str) -> str:
        if name not in self._files:
            self._files[name] = digest_of(self._folder.as_read(name))
        return self._files[name]


@cache
def _engine() -> str:
    files = sorted(file for pattern in _ENGINE for file in Path(__file__).parent.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
