"""Write an export into a folder, over an earlier one, and leave all else in there as it is."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from halfweave.core.disk import file_error
from halfweave.core.errors import InputError
from halfweave.core.folder import digest_of
from halfweave.core.writing import check_replaceable, write_files

BUILD_OPTIONS = "build-options.txt"
DIFF = "changes.diff"
INTERFACE = "interface.json"
CHANGES = "CHANGES.md"
FIXED_NAMES = (BUILD_OPTIONS, DIFF, INTERFACE, CHANGES)  # every export has these


def interface_file(interface: Mapping[str, object], files: Mapping[str, bytes]) -> bytes:
    """The text of interface.json, with a digest of each file, so that a later export sees what was edited.

    Its own digest is that of its other fields.
    """
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return _as_json({**interface, "files": digests | {INTERFACE: _digest_of_fields(interface)}})


def _digest_of_fields(interface: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(interface).encode()).hexdigest()


def _as_json(interface: Mapping[str, object]) -> bytes:
    return json.dumps(interface, indent=2).encode() + b"\n"


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Raise unless files of these names can be written there without harm."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError("this is a file; name a folder", str(existing))
    if not os.access(existing, os.W_OK):
        raise InputError("no permission to write there", str(existing))
    if folder.is_dir():
        ours = _earlier_files(folder)
        for name in names:
            check_replaceable(folder / name, lambda path: path.name in ours, "a file of an export")


def write_export(folder: Path, files: Mapping[str, bytes]) -> None:
    check_folder(folder, files)
    files = _with_earlier_digests(folder, files)
    new_folders = list(takewhile(lambda path: not path.exists(), (folder, *folder.absolute().parents)))
    try:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise file_error(error, "it cannot be written", str(folder)) from None
        write_files({folder / name: files[name] for name in dict.fromkeys([INTERFACE, *files])})
    except BaseException:
        for path in new_folders:
            with suppress(OSError):
                path.rmdir()
        raise


def _with_earlier_digests(folder: Path, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Another kernel's exported files stay, as a build may use them. Listed, they can be exported over again."""
    staying = {name: digest for name, digest in _earlier_files(folder).items() if name not in files}
    interface = json.loads(files[INTERFACE])
    interface["files"] |= staying
    return {**files, INTERFACE: _as_json(interface)}


def _earlier_files(folder: Path) -> dict[str, str]:
    """The files of the export in this folder that are as it left them, with their digests."""
    try:
        if not (folder / INTERFACE).is_file():
            return {}
        interface = json.loads((folder / INTERFACE).read_bytes())
        names = {*FIXED_NAMES, interface["header"], *(kernel["file"] for kernel in interface["kernels"])}
        if not {"format", "variant", "settings", "build_options"} <= interface.keys():
            return {}
        # Version 0.1.0 noted no hashes.
        known = interface.pop("files", None)
        names.update(known or ())
        present = {
            path.name: _digest_of_fields(interface) if path.name == INTERFACE else digest_of(path)
            for path in sorted(folder.iterdir())
            if path.name in names and path.is_file()
        }
        return {name: digest for name, digest in present.items() if known is None or known.get(name) == digest}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
