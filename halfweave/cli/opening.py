"""What commands take as a campaign and as a shipped variant, and what they must not write over."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ValidationError

from halfweave.campaign.load import explained
from halfweave.core.errors import InputError, within
from halfweave.core.folder import Folder
from halfweave.core.frozen import Frozen
from halfweave.core.variants import Variant
from halfweave.measure.timing import Interval
from halfweave.problem.space import Space
from halfweave.problem.summary import Setup
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

_INTERFACE, _MAX_INTERFACE_BYTES = "interface.json", 64 * 2**20
_LARGEST_COPY = 64 * 2**20


class _Figures(Frozen):
    id: str
    arithmetic: Literal["float", "half"]
    speedup: Interval | None = None


class _Device(Frozen):
    name: str
    half_access: str | None = None


class _Kernel(Frozen):
    file: str


class Shipped(Frozen):
    """What `halfweave export` has noted of a variant."""

    format: Literal[1]
    variant: _Figures
    settings: tuple[str, ...]
    device: _Device
    kernels: tuple[_Kernel, ...]
    folder: Path = Path()

    @classmethod
    def at(cls, path: Path) -> "Shipped":
        path = path / _INTERFACE if path.is_dir() else path
        try:
            found = cls.model_validate_json(Folder(Path()).read_text(str(path), _MAX_INTERFACE_BYTES))
        except ValidationError as error:
            raise explained(error, str(path)) from None
        return found.model_copy(update={"folder": path.parent})

    def in_space(self, space: Space) -> Variant:
        with within(f"the exported variant {self.variant.id}"):
            return space.variant(self.settings, self.variant.arithmetic)


class Opened(NamedTuple):
    target: Target
    shipped: Shipped | None  # the variant of an archive

    def load(self, runner: Runner, wish: str | None) -> Setup:
        """Timing chooses how half accesses are spelt, and a shipped text must not depend on the outcome of another."""
        device = self.shipped and self.shipped.device
        return runner.load(self.target, wish, {device.name: device.half_access} if device else None)

    def spare(self, setup: Setup, paths: Iterable[Path | None]) -> None:
        own = [self.target.folder.path(name) for name in (self.target.file, *setup.summary.files)]
        for path in filter(None, paths):
            if path.exists() and any(map(path.samefile, own)):
                cause = "this would overwrite one of the campaign's own files; write somewhere else"
                raise InputError(cause, str(path))


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


@contextmanager
def opened_campaign(path: Path, *, for_archive: bool = False) -> Iterator[Opened]:
    """Large data files are copied only for an archive."""
    with tempfile.TemporaryDirectory(prefix="halfweave-") as name:
        if not is_archive(path):
            target = Target.at(path, is_campaign=True)
            yield Opened(target.copied_to(Path(name), None if for_archive else _LARGEST_COPY), None)
            return
        from halfweave.export.archive import CAMPAIGN, SHIPPED, opened

        with opened(path, str(path)) as archive:
            archive.unpack(CAMPAIGN, folder := Path(name))
            shipped = Shipped.at(folder / SHIPPED) if archive.unpack(SHIPPED, folder) else None
        yield Opened(Target.inside(folder / CAMPAIGN, archive.manifest.campaign), shipped)
