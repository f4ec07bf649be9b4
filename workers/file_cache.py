"""Fetch campaigns' files from the server, and keep the latest."""

import os
import shutil
from pathlib import Path

from halfweave.service.protocol import Lease

from .api import ServerApi

_KEPT = 64  # files


class FileCache:
    """The files stay from turn to turn, in a folder that no runner can read."""

    def __init__(self, api: ServerApi, fetched: Path) -> None:
        self._api = api
        self._fetched = fetched

    def link_into(self, lease: Lease, folder: Path) -> None:
        self._fetched.mkdir(exist_ok=True)
        for name, digest in lease.files.items():
            kept = self._fetched / digest
            if not kept.exists():
                draft = self._fetched / "draft"
                draft.write_bytes(self._api.fetch(lease, digest))
                draft.replace(kept)
            os.utime(kept)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).hardlink_to(kept)
        newest_first = sorted(self._fetched.iterdir(), key=lambda file: file.stat().st_mtime, reverse=True)
        for stale in newest_first[_KEPT:]:
            stale.unlink()

    def clear(self) -> None:
        shutil.rmtree(self._fetched, ignore_errors=True)
