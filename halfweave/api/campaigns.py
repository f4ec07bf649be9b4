"""A campaign whose files are at hand, for the command line and for Python."""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from halfweave.campaign.load import place_in
from halfweave.core.devices import Spellings
from halfweave.core.errors import InputError
from halfweave.problem.summary import Setup
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .exported import ExportedVariant

LARGEST_COPY = 64 * 2**20  # bytes of a data file, where no archive will be written


class CampaignFiles(NamedTuple):
    """A campaign's files as they were when they were opened."""

    target: Target
    exported: ExportedVariant | None  # the variant of an archive

    @classmethod
    def at(cls, path: Path, folder: Path, largest_copy: int | None = None) -> "CampaignFiles":
        """Unpack an archive into the folder, or copy a campaign there, since its author may go on editing."""
        if is_archive(path):
            return _unpacked(path, folder)
        return cls(Target.at(path, is_campaign=True).copied_to(folder, largest_copy), None)

    def load(self, runner: Runner, wish: str | None, functions: Container[str] = ()) -> Setup:
        """`functions` names the Python steps that the runner can call."""
        setup = runner.load(self.target, wish, spellings_of(self.exported))
        self.check_has_functions(setup, functions)
        return setup

    def check_has_functions(self, setup: Setup, functions: Container[str]) -> None:
        if missing := [name for name in setup.summary.functions if name not in functions]:
            example = ", ".join(f'"{name}": …' for name in missing)
            cause = f"the step '{missing[0]}' is a Python function; give it to `halfweave.run`, `check` or `tune`"
            raise InputError(f"{cause}, as functions={{{example}}}", place_in(self.target.file, ["steps"]))

    def paths(self, setup: Setup) -> list[Path]:
        return [self.target.folder.path(name) for name in (self.target.file, *setup.summary.files)]

    def check_not_among(self, setup: Setup, outputs: Iterable[Path]) -> None:
        """Refuse to write over any of these files."""
        own = self.paths(setup)
        for path in outputs:
            if path.exists() and any(map(path.samefile, own)):
                cause = "this would overwrite one of the campaign's own files; write somewhere else"
                raise InputError(cause, str(path))


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def campaign_file_of(path: Path, folder: Path) -> Path | None:
    """The path itself, unless it is an archive. One from a capture is unpacked, and one with results gives None."""
    if not is_archive(path):
        return path
    from halfweave.export.archive import CAMPAIGN, open_archive

    with open_archive(path, str(path)) as archive:
        return archive.unpack(CAMPAIGN, folder)[archive.manifest.campaign] if archive.is_only_a_campaign else None


def spellings_of(exported: ExportedVariant | None) -> dict[str, Spellings]:
    """A timing chooses how half accesses are spelt. An exported text must not depend on the outcome of another."""
    return {exported.device.name: exported.device.spellings} if exported else {}


def _unpacked(path: Path, folder: Path) -> CampaignFiles:
    from halfweave.export.archive import CAMPAIGN, EXPORT, open_archive

    with open_archive(path, str(path)) as archive:
        archive.unpack(CAMPAIGN, folder)
        has_export = bool(archive.unpack(EXPORT, folder))
        exported = ExportedVariant.read(folder / EXPORT) if has_export else None
    return CampaignFiles(Target.inside(folder / CAMPAIGN, archive.manifest.campaign), exported)
