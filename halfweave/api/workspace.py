"""The temporary folder that holds the files of a tuning from Python."""

import shutil
import tempfile
import weakref
from pathlib import Path

from halfweave.core.errors import InputError

CAMPAIGN_FILE = "campaign.json"  # which is written for a caller who gives a kernel's text, and who never sees it


class Workspace:
    """A temporary folder that lasts as long as something refers to it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="halfweave-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        self.originals: list[Path] = []  # the user's own files, of which it holds copies
        self.has_users_campaign = False

    def without_file_name(self, warnings: list[str]) -> list[str]:
        """A caller who has no campaign file would not know its name."""
        return (
            warnings
            if self.has_users_campaign
            else [warning.removeprefix(f"{CAMPAIGN_FILE}: ") for warning in warnings]
        )

    def check_not_an_original(self, path: Path) -> None:
        if path.exists() and any(original.exists() and path.samefile(original) for original in self.originals):
            raise InputError("this would overwrite one of the campaign's own files; write somewhere else", str(path))
