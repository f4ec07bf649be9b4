"""Read back the interface.json of an export, to measure its variant again."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from halfweave.campaign.load import explained
from halfweave.core.errors import within
from halfweave.core.folder import Folder
from halfweave.core.frozen import Frozen
from halfweave.core.variants import Variant
from halfweave.export.folder import INTERFACE
from halfweave.measure.timing import Interval
from halfweave.problem.space import Space

_MOST_BYTES = 64 * 2**20


class _VariantEntry(Frozen):
    id: str
    arithmetic: Literal["float", "half"]
    speedup: Interval | None = None


class _DeviceEntry(Frozen):
    name: str
    half_access: str | None = None


class _KernelEntry(Frozen):
    file: str


class ExportedVariant(Frozen):
    """The fields of interface.json that `run` and `check` need, and the folder that it is in."""

    format: Literal[1]
    variant: _VariantEntry
    settings: tuple[str, ...]
    device: _DeviceEntry
    kernels: tuple[_KernelEntry, ...]
    folder: Path = Path()

    @classmethod
    def read(cls, path: Path) -> "ExportedVariant":
        """`path` is an export's folder, or its interface.json."""
        file = path / INTERFACE if path.is_dir() else path
        try:
            exported = cls.model_validate_json(Folder(Path()).read_text(str(file), _MOST_BYTES))
        except ValidationError as error:
            raise explained(error, str(file)) from None
        return exported.model_copy(update={"folder": file.parent})

    def in_space(self, space: Space) -> Variant:
        with within(f"the exported variant {self.variant.id}"):
            return space.variant(self.settings, self.variant.arithmetic)
