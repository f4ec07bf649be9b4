"""The last results of each campaign file, kept so that `export` can find a variant by its id."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from ..results import Measurement, Results, Setup, Stopped
from ..runner.environment import cache_folder
from ..runner.target import Target
from ..space import Frozen


class Recalled(Frozen):
    measurements: list[Measurement] = []
    stopped: Stopped | None = None  # null if variants were only run one by one
    singles: list[Measurement] = []


def _path(target: Target, setup: Setup) -> Path:
    """Changes with the device and with every file of the campaign, so stale figures are never found."""
    digest = hashlib.sha256(setup.device.model.encode())
    for name in (target.file, *setup.outline.files):
        with target.folder.path(name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return cache_folder() / "results" / f"{digest.hexdigest()[:24]}.json"


class Memo:
    def __init__(self, target: Target, setup: Setup) -> None:
        self._path = _path(target, setup)
        self._setup = setup

    def recall(self) -> Recalled:
        with suppress(OSError, ValidationError):
            return Recalled.model_validate_json(self._path.read_bytes())
        return Recalled()

    def results(self) -> Results | None:
        """Of the last search that came to its end."""
        kept = self.recall()
        return (
            Results(self._setup.outline, self._setup.device, kept.measurements, kept.stopped) if kept.stopped else None
        )

    def find(self, key: str) -> Measurement | None:
        kept = self.recall()
        return next((one for one in [*kept.measurements, *kept.singles] if one.key == key), None)

    def keep_search(self, results: Results) -> None:
        # Ids that an earlier search printed stay good.
        kept, latest = self.recall(), results.history.latest
        earlier = {one.key: one for one in [*kept.singles, *kept.measurements] if one.key not in latest}
        self._write(
            Recalled(measurements=list(latest.values()), stopped=results.stopped, singles=list(earlier.values()))
        )

    def keep_single(self, measurement: Measurement) -> None:
        kept = self.recall()
        singles = [measurement, *(one for one in kept.singles if one.key != measurement.key)]
        self._write(kept.model_copy(update={"singles": singles}))

    def _write(self, recalled: Recalled) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text(recalled.model_dump_json())
