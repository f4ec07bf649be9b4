"""A campaign in one zip file: its files, a variant to ship, and maybe all its results."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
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
from halfweave.core.formats import FORMATS
from halfweave.core.frozen import Frozen
from halfweave.problem.host.export import Export
from halfweave.problem.summary import Summary
from halfweave.results.measurement import Measurement
from halfweave.results.record import CampaignRecord
from halfweave.results.requests import Stopped
from halfweave.results.results import Results
from halfweave.service.protocol import Measured

from .bundle import exported_files

CAMPAIGN, SHIPPED = "campaign", "shipped"
_MANIFEST, _RESULTS, _README = "halfweave.json", "results.jsonl", "README.txt"
MOST_FILES = 1100


class Manifest(Frozen):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    format: Literal[1]
    campaign: str  # the campaign file, in the folder CAMPAIGN
    digests: dict[str, str]  # of the files that were measured
    summary: Summary = Field(alias="outline")
    device: Device | None
    stopped: Stopped | None


def zipped(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(content := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def write_archive(path: Path, record: CampaignRecord, only: Measurement | None = None) -> None:
    """With all results and the best variant to ship, or else with `only` that one."""
    results, chosen = record.results, only or record.results.history.best
    manifest = Manifest(
        format=1,
        campaign=record.file,
        digests={name: digest_of(file) for name, file in record.files.items()},
        summary=results.summary,
        device=results.device,
        stopped=results.stopped,
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json(exclude_unset=True))
        for name, file in record.files.items():
            archive.write(file, f"{CAMPAIGN}/{name}")
        if chosen:
            for name, content in exported_files(record, chosen).items():
                archive.writestr(f"{SHIPPED}/{name}", content)
            command = record.command(chosen, f"{CAMPAIGN}/{record.file}")
            readme = f"`halfweave run THIS.zip` measures the variant {chosen.key} again. Unpacked, so does:"
            custom = "Its metric is a Python function, so only `halfweave.tune` can score it again.\n"
            archive.writestr(_README, custom if results.summary.quality.is_custom else f"{readme}\n\n{command}\n")
        if only is None:
            with archive.open(_RESULTS, "w", force_zip64=True) as lines:
                for key, one in results.history.latest.items():
                    line = Measured(measurement=one, export=record.export_of(key))
                    lines.write(line.model_dump_json(exclude_defaults=True).encode() + b"\n")


def is_archive_as_written(path: Path) -> bool:
    """With nothing that someone has added."""
    with zipfile.ZipFile(path) as archive:
        tops = {name.partition("/")[0] for name in archive.namelist()}
    return _MANIFEST in tops and tops <= {_MANIFEST, _RESULTS, _README, CAMPAIGN, SHIPPED}


class Archive:
    def __init__(self, zip_: zipfile.ZipFile, name: str, most_bytes: int) -> None:
        self._zip, self._name = zip_, name
        members = [one for one in zip_.infolist() if not one.is_dir()]
        if len(members) > MOST_FILES or sum(one.file_size for one in members) > most_bytes:
            raise InputError(f"it unpacks to over {MOST_FILES:,} files or {most_bytes >> 20:,} MiB", name)
        self._names = [one.filename for one in members]
        if _MANIFEST not in self._names:
            raise InputError(f"it has no {_MANIFEST} at its top, so Halfweave did not write it as it is", name)
        try:
            self.manifest = Manifest.model_validate_json(zip_.read(_MANIFEST))
        except ValidationError as error:
            raise explained(error, f"{name}/{_MANIFEST}") from None
        if f"{CAMPAIGN}/{self.manifest.campaign}" not in self._names:
            raise InputError("its campaign file is missing", name)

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
        original, is_there = self.manifest.summary.space.original, False
        with self._zip.open(_RESULTS) as lines:
            for number, line in enumerate(lines, 1):
                place = f"{self._name}/{_RESULTS}:{number}"
                try:
                    one = Measured.model_validate_json(line)
                except ValidationError as error:
                    raise explained(error, place) from None
                if not _is_whole(one.measurement, one.export, original.formats):
                    raise InputError("this is no measurement of the archive's campaign", place)
                is_there |= one.measurement.key == original.key
                yield one
        if not (is_there and self.manifest.device):
            raise InputError("its campaign had not measured the original yet", self._name)

    def record(self, into: Path) -> CampaignRecord:
        manifest, every = self.manifest, list(self.measured())
        results = Results(manifest.summary, manifest.device, (one.measurement for one in every), manifest.stopped)
        exports = {one.measurement.key: one.export for one in every}
        return CampaignRecord(results, exports.get, manifest.campaign, self.unpack(CAMPAIGN, into))


def _is_whole(one: Measurement, export: Export | None, sites: Mapping[str, str]) -> bool:
    has_figures = None not in (one.error, one.seconds, one.speedup) and bool(export and export.sources)
    fits = one.formats.keys() == sites.keys() and set(one.formats.values()) <= FORMATS.keys()
    return fits and (has_figures or one.status != "ok")


@contextmanager
def opened(file: Path | IO[bytes], name: str, most_bytes: int = 4 * MAX_BUFFER_BYTES) -> Iterator[Archive]:
    try:
        with zipfile.ZipFile(file) as zip_:
            yield Archive(zip_, name, most_bytes)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(f"not a readable zip file: {error}", name) from None
    except OSError as error:
        raise file_error(error, "it cannot be unpacked", name) from None
