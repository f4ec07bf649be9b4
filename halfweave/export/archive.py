"""A campaign in one zip file: its files, one variant's export, and maybe all its results."""

import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from pydantic import ConfigDict, Field, ValidationError

from halfweave.campaign.files import MAX_BUFFER_BYTES
from halfweave.campaign.load import explained
from halfweave.core.devices import Device
from halfweave.core.disk import file_error
from halfweave.core.errors import InputError
from halfweave.core.folder import digest_of
from halfweave.core.formats import FITTED_FORMATS, FORMATS
from halfweave.core.frozen import Frozen
from halfweave.problem.host.export import Export
from halfweave.problem.summary import Summary
from halfweave.results.choice import TeamChoice
from halfweave.results.measurement import Measurement
from halfweave.results.record import CampaignRecord
from halfweave.results.requests import Measured, Stopped
from halfweave.results.results import Results

from .bundle import exported_files

# The two folders in an archive, and the files at its top.
CAMPAIGN = "campaign"
EXPORT = "shipped"
_MANIFEST = "halfweave.json"
_RESULTS = "results.jsonl"
_README = "README.txt"

MOST_FILES = 1100


class Manifest(Frozen):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    format: Literal[1]
    campaign: str  # the campaign file, in the folder CAMPAIGN
    digests: dict[str, str]  # of the files that were measured
    summary: Summary = Field(alias="outline")
    device: Device | None
    stopped: Stopped | None
    choice: TeamChoice | None = None


def zipped(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(content := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def write_archive(
    path: Path, record: CampaignRecord, only: Measurement | None = None, budget: float | None = None
) -> None:
    """Write all results, with the export of the team's choice or of the recommended variant. Or `only` one export."""
    results = record.results
    chosen = only or results.chosen or results.history.recommended
    with _new_archive(path, record.file, record.files, results) as archive:
        if chosen:
            for name, content in exported_files(record, chosen, budget).items():
                archive.writestr(f"{EXPORT}/{name}", content)
            archive.writestr(_README, _readme(record, chosen))
        if only is None:
            with archive.open(_RESULTS, "w", force_zip64=True) as lines:
                for key, variant in results.tried.latest.items():
                    line = Measured(measurement=variant, export=None if variant.is_screened else record.export_of(key))
                    lines.write(line.model_dump_json(exclude_defaults=True).encode() + b"\n")


def write_campaign_archive(path: Path, summary: Summary, campaign: str, files: Mapping[str, Path]) -> None:
    """Write a campaign that has not been searched yet."""
    with _new_archive(path, campaign, files, Results(summary, None, (), None)):
        pass


@contextmanager
def _new_archive(path: Path, campaign: str, files: Mapping[str, Path], results: Results) -> Iterator[zipfile.ZipFile]:
    manifest = Manifest(
        format=1,
        campaign=campaign,
        digests={name: digest_of(file) for name, file in files.items()},
        summary=results.summary,
        device=results.device,
        stopped=results.stopped,
        choice=results.choice,
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json(exclude_unset=True))
        for name, file in files.items():
            archive.write(file, f"{CAMPAIGN}/{name}")
        yield archive


def _readme(record: CampaignRecord, variant: Measurement) -> str:
    if record.results.summary.quality.is_custom:
        return 'Its metric is a Python function. `halfweave.run("THIS.zip", metric=f)` measures the variant again.\n'
    if record.results.summary.functions:
        return 'It has Python steps. `halfweave.run("THIS.zip", functions=…)` measures the variant again.\n'
    command = record.command(variant, f"{CAMPAIGN}/{record.file}")
    return f"`halfweave run THIS.zip` measures the variant {variant.key} again. Unpacked, so does:\n\n{command}\n"


def is_archive_as_written(path: Path) -> bool:
    """Whether it is an archive, and has nothing at its top that someone has added."""
    with zipfile.ZipFile(path) as archive:
        tops = {name.partition("/")[0] for name in archive.namelist()}
    return _MANIFEST in tops and tops <= {_MANIFEST, _RESULTS, _README, CAMPAIGN, EXPORT}


class Archive:
    """An archive that is open for reading. Anyone may have written it, so all that it holds is checked."""

    def __init__(self, zip_: zipfile.ZipFile, name: str, most_bytes: int) -> None:
        self._zip, self._name = zip_, name
        members = [member for member in zip_.infolist() if not member.is_dir()]
        if len(members) > MOST_FILES or sum(member.file_size for member in members) > most_bytes:
            raise InputError(f"it unpacks to over {MOST_FILES:,} files or {most_bytes >> 20:,} MiB", name)
        self._names = [member.filename for member in members]
        if _MANIFEST not in self._names:
            raise InputError(f"it has no {_MANIFEST} at its top, so Halfweave did not write it as it is", name)
        try:
            self.manifest = Manifest.model_validate_json(zip_.read(_MANIFEST))
        except ValidationError as error:
            raise explained(error, f"{name}/{_MANIFEST}") from None
        if f"{CAMPAIGN}/{self.manifest.campaign}" not in self._names:
            raise InputError("its campaign file is missing", name)

    @property
    def is_only_a_campaign(self) -> bool:
        return self.manifest.device is None and _RESULTS not in self._names

    def members(self, folder: str) -> Iterator[tuple[str, IO[bytes]]]:
        for name in self._names:
            if name.startswith(f"{folder}/"):
                with self._zip.open(name) as content:
                    yield name.removeprefix(f"{folder}/"), content

    def unpack(self, folder: str, into: Path) -> dict[str, Path]:
        paths = {}
        for name, content in self.members(folder):
            if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
                raise InputError(f"the name {name!a} leads out of the archive", self._name)
            paths[name] = path = into / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
        return paths

    def measured(self) -> Iterator[Measured]:
        if _RESULTS not in self._names:
            raise InputError("it holds one variant, and no results; `halfweave tune --save` writes those", self._name)
        original = self.manifest.summary.space.original
        has_original = False
        with self._zip.open(_RESULTS) as lines:
            for number, line in enumerate(lines, 1):
                place = f"{self._name}/{_RESULTS}:{number}"
                try:
                    entry = Measured.model_validate_json(line)
                except ValidationError as error:
                    raise explained(error, place) from None
                if not _is_whole(entry.measurement, entry.export, self.manifest.summary):
                    raise InputError("this is no measurement of the archive's campaign", place)
                has_original |= entry.measurement.key == original.key
                yield entry
        if not (has_original and self.manifest.device):
            raise InputError("its campaign had not measured the original yet", self._name)

    def results(self) -> Results:
        return self._results_of(self.measured())

    def record(self, into: Path) -> CampaignRecord:
        """The results with their exports, and the campaign's files, which are unpacked `into` a folder."""
        entries = list(self.measured())
        exports = {entry.measurement.key: entry.export for entry in entries}
        return CampaignRecord(
            self._results_of(entries), exports.get, self.manifest.campaign, self.unpack(CAMPAIGN, into)
        )

    def _results_of(self, entries: Iterable[Measured]) -> Results:
        manifest = self.manifest
        measurements = (entry.measurement for entry in entries)
        return Results(manifest.summary, manifest.device, measurements, manifest.stopped, manifest.choice)


def _is_whole(variant: Measurement, export: Export | None, summary: Summary) -> bool:
    """Whether a variant has the campaign's sites, and all that a report relies on."""
    if variant.formats.keys() != summary.space.original.formats.keys():
        return False
    if not set(variant.formats.values()) <= FORMATS.keys():
        return False
    if any(variant.formats.get(site) not in FITTED_FORMATS for site in variant.encodings):
        return False
    if variant.status != "ok":
        return True
    has_text = variant.is_screened or bool(export and export.sources)
    figures = [variant.buffer_bytes] if summary.emulated else [variant.seconds, variant.speedup]
    return None not in (variant.error, *figures) and has_text


@contextmanager
def open_archive(file: Path | IO[bytes], name: str, most_bytes: int = 4 * MAX_BUFFER_BYTES) -> Iterator[Archive]:
    try:
        with zipfile.ZipFile(file) as zip_:
            yield Archive(zip_, name, most_bytes)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(f"not a readable zip file: {error}", name) from None
    except OSError as error:
        raise file_error(error, "it cannot be unpacked", name) from None
