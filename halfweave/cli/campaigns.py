"""Open what a command takes as its campaign: a campaign file, or an archive."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from halfweave.core.errors import InputError
from halfweave.problem.summary import Setup
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .exported import ExportedVariant

_LARGEST_COPY = 64 * 2**20


class CampaignFiles(NamedTuple):
    """A campaign's files as they were when the command started."""

    target: Target
    exported: ExportedVariant | None  # the variant of an archive

    def load(self, runner: Runner, wish: str | None) -> Setup:
        if self.exported is None:
            return runner.load(self.target, wish)
        # A timing chooses how half accesses are spelt. An exported text must not depend on the outcome of another.
        device = self.exported.device
        return runner.load(self.target, wish, {device.name: device.half_access})

    def check_not_among(self, setup: Setup, outputs: Iterable[Path]) -> None:
        """Refuse to write over any of these files."""
        own = [self.target.folder.path(name) for name in (self.target.file, *setup.summary.files)]
        for path in outputs:
            if path.exists() and any(map(path.samefile, own)):
                cause = "this would overwrite one of the campaign's own files; write somewhere else"
                raise InputError(cause, str(path))


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


@contextmanager
def open_campaign(path: Path, *, for_archive: bool = False) -> Iterator[CampaignFiles]:
    """The files are copied, since their author may go on editing. Large data files are so only `for_archive`."""
    with tempfile.TemporaryDirectory(prefix="halfweave-") as folder:
        if is_archive(path):
            yield _unpacked(path, Path(folder))
        else:
            target = Target.at(path, is_campaign=True)
            yield CampaignFiles(target.copied_to(Path(folder), None if for_archive else _LARGEST_COPY), None)


def _unpacked(path: Path, folder: Path) -> CampaignFiles:
    from halfweave.export.archive import CAMPAIGN, EXPORT, open_archive

    with open_archive(path, str(path)) as archive:
        archive.unpack(CAMPAIGN, folder)
        has_export = bool(archive.unpack(EXPORT, folder))
        exported = ExportedVariant.read(folder / EXPORT) if has_export else None
    return CampaignFiles(Target.inside(folder / CAMPAIGN, archive.manifest.campaign), exported)
