"""Keep a device's capabilities and profile on disk, since they take seconds to measure."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from halfweave.core.device_profile import Profile
from halfweave.core.devices import Device
from halfweave.languages.capabilities import Capabilities


class DeviceCache:
    """What cannot be read counts as unknown, and what cannot be written is measured again next time."""

    def __init__(self, folder: Path, device: Device, code_folders: Sequence[Path]) -> None:
        """A change to the code that measures makes old answers void. For a processor's profile, so do other cores."""
        code = _digest_of(code_folders)
        cores = len(os.sched_getaffinity(0)) if device.kind == "cpu" else 0
        self._capabilities_file = folder / f"device-{_key(device.model, code)}.json"
        self._profile_file = folder / f"profile-{_key(device.model, code, cores)}.json"

    def read_capabilities(self) -> Capabilities | None:
        with suppress(OSError, ValueError, TypeError):
            return Capabilities(**json.loads(self._capabilities_file.read_bytes()))
        return None

    def write_capabilities(self, capabilities: Capabilities) -> None:
        _write(self._capabilities_file, json.dumps(asdict(capabilities)))

    def read_profile(self) -> Profile | None:
        with suppress(OSError, ValueError):
            return Profile.model_validate_json(self._profile_file.read_bytes())
        return None

    def write_profile(self, profile: Profile) -> None:
        _write(self._profile_file, profile.model_dump_json())


def _digest_of(folders: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for folder in folders:
        for path in sorted(folder.rglob("*")):
            if path.parent.name != "__pycache__" and path.is_file():
                digest.update(path.read_bytes())
    return digest.hexdigest()


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _write(path: Path, text: str) -> None:
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(text)
        draft.replace(path)
