"""Which variant to run or check: one that is spelt out, or an exported one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from halfweave.core.errors import InputError
from halfweave.core.formats import FLOAT, HALF, format_named
from halfweave.core.formats.fitted import Encoding
from halfweave.core.variants import Variant
from halfweave.problem.space import Space

from .exported import ExportedVariant, with_encodings

ARITHMETICS = (FLOAT, HALF)


class Selection(NamedTuple):
    """What the caller has said about the variant. With nothing said, it is an archive's own."""

    settings: Sequence[str] | None = None  # None if the variant is not spelt out
    arithmetic: str = FLOAT
    against: ExportedVariant | None = None
    encodings: Mapping[str, Encoding] | None = None  # of an earlier result's variant

    @classmethod
    def of_flags(cls, settings: list[str] | None, arithmetic: str, against: Path | None = None) -> "Selection":
        if not names_a_variant(settings, arithmetic):
            return cls(against=ExportedVariant.read(against) if against else None)
        if against:
            raise InputError("give either --against, or --set and --arithmetic", "--against")
        return cls(settings or (), arithmetic)

    def exported(self, of_archive: ExportedVariant | None) -> ExportedVariant | None:
        """The export that the variant comes from, if any."""
        return (self.against or of_archive) if self.settings is None else None

    def names_nothing(self, of_archive: ExportedVariant | None) -> bool:
        return self.settings is None and self.exported(of_archive) is None

    def variant(self, space: Space, of_archive: ExportedVariant | None) -> Variant:
        """The original, if nothing names another."""
        exported = self.exported(of_archive)
        if exported:
            return exported.in_space(space)
        return with_encodings(variant_named(space, self.settings, self.arithmetic), self.encodings or {})


def names_a_variant(settings: Sequence[str] | None, arithmetic: str) -> bool:
    """Whether --set or --arithmetic was given."""
    return bool(settings) or arithmetic != FLOAT


def variant_named(space: Space, settings: Sequence[str] | None, arithmetic: str) -> Variant:
    """The variant that --set and --arithmetic describe."""
    format_ = format_named(arithmetic, "--arithmetic")
    if format_ not in ARITHMETICS:
        raise InputError(f"it is {' or '.join(ARITHMETICS)}, not {format_}", "--arithmetic")
    return space.variant(settings or (), format_)
