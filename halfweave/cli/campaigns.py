"""Open what a command takes as its campaign: a campaign file, or an archive."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from halfweave.api.campaigns import LARGEST_COPY, CampaignFiles
from halfweave.core.disk import temporary_folder


@contextmanager
def open_campaign(path: Path, *, for_archive: bool = False) -> Iterator[CampaignFiles]:
    """The files are copied, since their author may go on editing. Large data files are so only `for_archive`."""
    with temporary_folder() as folder:
        yield CampaignFiles.at(path, folder, None if for_archive else LARGEST_COPY)
