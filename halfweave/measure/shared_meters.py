"""Find the meter of a board with two dies. On an MI250, one die reports the power of both, and the other none."""

from contextlib import suppress
from pathlib import Path

from .meters import PCI_DEVICES

_WITH_TWO_DIES = {("0x1002", "0x7408"), ("0x1002", "0x740c")}  # by their PCI ids: MI250X, and MI250


def other_die(address: str, root: Path = PCI_DEVICES) -> str | None:
    """A board's dies follow each other on the bus. None if they do not pair up, as when a machine shows only one."""
    own = _ids_of(root / address)
    if own not in _WITH_TWO_DIES:
        return None
    dies = sorted(folder.name for folder in root.iterdir() if _ids_of(folder) == own)
    pairs = zip(dies[::2], dies[1::2], strict=False)
    for first, second in pairs if len(dies) % 2 == 0 else ():
        if address in (first, second) and _shows_power(root / first) != _shows_power(root / second):
            return second if address == first else first
    return None


def metered_address(address: str, root: Path = PCI_DEVICES) -> str:
    """That of the die whose meter has this one's power."""
    other = other_die(address, root)
    return other if other and not _shows_power(root / address) else address


def _ids_of(folder: Path) -> tuple[str, str] | None:
    try:
        return (folder / "vendor").read_text().strip(), (folder / "device").read_text().strip()
    except OSError:
        return None


def _shows_power(folder: Path) -> bool:
    """The other die's file gives 0, or an error, by the kernel's version."""
    for file in folder.glob("hwmon/hwmon*/power1_average"):
        with suppress(OSError, ValueError):
            return int(file.read_text()) > 0
    return False
