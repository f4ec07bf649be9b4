"""Read back the interface.json of an export, to measure its variant again."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from halfweave.campaign.load import explained
from halfweave.core.devices import Spellings
from halfweave.core.errors import within
from halfweave.core.folder import Folder
from halfweave.core.formats import FITTED_FORMATS
from halfweave.core.formats.fitted import Encoding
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
    encodings: dict[str, Encoding] = {}


class _DeviceEntry(Frozen):
    name: str
    half_access: str | None = None
    fixed_access: tuple[str, str] | None = None

    @property
    def spellings(self) -> Spellings:
        return Spellings(half_access=self.half_access, fixed_access=self.fixed_access)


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
            return with_encodings(space.variant(self.settings, self.variant.arithmetic), self.variant.encodings)


def with_encodings(variant: Variant, encodings: Mapping[str, Encoding]) -> Variant:
    """A variant that was fitted earlier keeps its scales and offsets, since a host may have them too."""
    kept = {site: encoding for site, encoding in encodings.items() if variant.formats.get(site) in FITTED_FORMATS}
    return variant.model_copy(update={"encodings": variant.encodings | kept})
