"""Campaigns' files on a worker."""

import os
import shutil
from pathlib import Path

from halfweave.service.protocol import Lease

from .api import Api

_KEPT = 64


class Files:
    """Kept from turn to turn, in a folder that no runner can read."""

    def __init__(self, api: Api, fetched: Path) -> None:
        self._api = api
        self._fetched = fetched

    def lay_out(self, lease: Lease, folder: Path) -> None:
        self._fetched.mkdir(exist_ok=True)
        for name, digest in lease.files.items():
            if not (kept := self._fetched / digest).exists():
                (draft := self._fetched / "draft").write_bytes(self._api.fetch(lease, digest))
                draft.replace(kept)
            os.utime(kept)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).hardlink_to(kept)
        for stale in sorted(self._fetched.iterdir(), key=lambda file: -file.stat().st_mtime)[_KEPT:]:
            stale.unlink()

    def clear(self) -> None:
        shutil.rmtree(self._fetched, ignore_errors=True)
