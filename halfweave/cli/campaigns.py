"""Open what a command takes as its campaign: a campaign file, or an archive."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from halfweave.api.campaigns import LARGEST_COPY, CampaignFiles


@contextmanager
def open_campaign(path: Path, *, for_archive: bool = False) -> Iterator[CampaignFiles]:
    """The files are copied, since their author may go on editing. Large data files are so only `for_archive`."""
    with tempfile.TemporaryDirectory(prefix="halfweave-") as folder:
        yield CampaignFiles.at(path, Path(folder), None if for_archive else LARGEST_COPY)
