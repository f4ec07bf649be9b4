"""Keep the stored files in step with the rows that refer to them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from halfweave.core.disk import naming_full_disk
from halfweave.core.errors import DiskFullError

from ..models.campaigns import Campaign
from ..models.editor import Attachment
from ..models.kernels import Kernel
from .blobs import Blobs
from .database import Database


def referenced_digests(session: Session) -> set[str]:
    digests = set(session.scalars(select(Attachment.digest)))
    for model in (Campaign, Kernel):
        for files in session.scalars(select(model.files)):
            digests.update(files.values())
    return digests


class FileReferences:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs

    @contextmanager
    def storing(self, folder: Path, digests: Mapping[str, str]) -> Iterator[Session]:
        """Opens the transaction for the rows that refer to these files. If the disk is full, neither is kept."""
        try:
            with naming_full_disk(), self._database.write() as session:
                yield session
                self._blobs.adopt(folder, digests)
        except DiskFullError:
            self.remove_unreferenced(digests.values())
            raise

    def remove_unreferenced(self, digests: Iterable[str]) -> None:
        """Call it after the commit that deleted their rows."""
        with self._database.write() as session:
            self._blobs.remove(set(digests) - referenced_digests(session))
