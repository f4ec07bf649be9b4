"""A campaign with all that is known of it, wherever that is kept."""

import os
import posixpath
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from halfweave.problem.host.export import Export

from .measurement import Measurement
from .results import Results


def named_together(campaign: Path, others: Iterable[Path]) -> tuple[str, dict[str, Path]]:
    """Names for a campaign's files that keep them where they are to each other: its own, and all of them."""
    paths = [Path(os.path.abspath(path)) for path in (campaign, *others)]  # noqa: PTH100 (links keep their names)
    root = os.path.commonpath([path.parent for path in paths])
    files = {path.relative_to(root).as_posix(): path for path in paths}
    return next(iter(files)), files


def beside(campaign_file: str, name: str) -> str:
    """The name, among all the files, of one that the campaign file names."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(campaign_file), name))


@dataclass(frozen=True)
class CampaignRecord:
    results: Results
    export_of: Callable[[str], Export | None]  # by a variant's id
    file: str  # the campaign file's name
    files: Mapping[str, Path]

    @cached_property
    def kernel_texts(self) -> dict[str, bytes]:
        """The kernels' files, under the names that sites know them by."""
        paths = {name: self.files.get(beside(self.file, name)) for name in self.results.summary.kernel_files}
        return {name: path.read_bytes() for name, path in paths.items() if path}

    def command(self, variant: Measurement, campaign: str | None = None) -> str:
        """The command line that measures this variant again."""
        file = campaign or self.file
        words = ["halfweave", "run", f"./{file}" if file.startswith("-") else file]
        space = self.results.summary.space
        for setting in space.settings_of(variant):
            words += ["--set", setting]
        if variant.arithmetic != space.original.arithmetic:
            words += ["--arithmetic", variant.arithmetic]
        return shlex.join(words)
