"""Put a captured campaign where it was asked for: into a folder, or into one zip file."""

import json
import os
import shutil
from pathlib import Path

from halfweave.core.disk import file_error
from halfweave.core.errors import InputError
from halfweave.core.folder import digest_of
from halfweave.core.writing import replacing
from halfweave.export.archive import write_campaign_archive
from halfweave.export.folder import check_folder
from halfweave.export.replaceable import check_can_save

from .capturing import CAMPAIGN_FILE, Captured

_DIGESTS = ".captured.json"  # of the files, so that a later capture sees what has been edited or added


def check_destination(out: Path) -> None:
    if _is_zip(out):
        check_can_save(out, ".zip")
        return
    check_folder(out, ())
    if out.is_dir() and any(out.iterdir()) and not _is_untouched_capture(out):
        raise InputError("it has files that a capture did not leave there; move them, or name another folder", str(out))


def save_capture(captured: Captured, draft: Path, out: Path) -> None:
    """The files are moved out of the `draft` folder."""
    check_destination(out)
    files = {path.name: path for path in sorted(draft.iterdir())}
    if _is_zip(out):
        with replacing(out) as archive:
            write_campaign_archive(archive, captured.summary, CAMPAIGN_FILE, files)
        return
    digests = _digests(draft)
    try:
        out.mkdir(parents=True, exist_ok=True)
        for earlier in out.iterdir():
            earlier.unlink()
        (out / _DIGESTS).write_text(json.dumps(digests))
        for name, path in files.items():
            shutil.move(path, out / name)
    except OSError as error:
        raise file_error(error, "it cannot be written", str(out)) from None


def _is_zip(out: Path) -> bool:
    return out.suffix.lower() == ".zip"


def _digests(folder: Path) -> dict[str, str]:
    return {path.name: digest_of(path) for path in folder.iterdir() if path.name != _DIGESTS}


def _is_untouched_capture(folder: Path) -> bool:
    try:
        noted = json.loads((folder / _DIGESTS).read_bytes())
        return {*os.listdir(folder)} <= {_DIGESTS, *noted} and _digests(folder).items() <= noted.items()  # noqa: PTH208
    except (OSError, ValueError, TypeError, AttributeError):
        return False
