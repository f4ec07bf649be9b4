"""Campaigns' files on a worker."""

import os
import shutil
from pathlib import Path

from halfweave.protocol import Lease

from .api import Api

_KEPT = 64


class Files:
    """A runner can read only `folder`, which has one campaign's. Others' are kept beside it, for their next turn."""

    def __init__(self, api: Api, home: Path) -> None:
        self.folder = home / "campaign"
        self._api = api
        self._fetched = home / "fetched"

    def start_afresh(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()

    def lay_out(self, lease: Lease) -> None:
        self._fetched.mkdir(exist_ok=True)
        for name, digest in lease.files.items():
            if not (kept := self._fetched / digest).exists():
                (draft := self._fetched / "draft").write_bytes(self._api.fetch(lease, digest))
                draft.replace(kept)
            os.utime(kept)
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).hardlink_to(kept)
        for stale in sorted(self._fetched.iterdir(), key=lambda file: -file.stat().st_mtime)[_KEPT:]:
            stale.unlink()

    def clear(self) -> None:
        for folder in (self.folder, self._fetched):
            shutil.rmtree(folder, ignore_errors=True)
