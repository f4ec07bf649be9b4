"""What woven text may rely on, on one device."""

from dataclasses import dataclass

from halfweave.core.formats import FITTED_FORMATS
from halfweave.core.formats.fixed import Fixed


@dataclass(frozen=True)
class Capabilities:
    """What a device was found to do right, and fastest."""

    spelling: str | None = None  # of conversions between float and the bits of a half; None for the portable one
    native_half: bool = False  # it computes in half
    hidden_half: bool = False  # it does so, but the driver does not advertise it, and has no built-ins for halves
    double: bool = True
    is_gpu: bool = False
    fixed_spelling: str | None = None  # of decoding fixed16 and fixed8 as scalars; None for the language's usual one
    fixed_vector_spelling: str | None = None
    fixed_formats: bool = True  # some spelling converts them correctly, as scalars and as vectors

    @property
    def unusable_formats(self) -> dict[str, str]:
        """The formats that no variant can have here, each with the reason."""
        if self.fixed_formats:
            return {}
        names = (name for name, format_ in FITTED_FORMATS.items() if isinstance(format_, Fixed))
        return dict.fromkeys(names, "this device fails Halfweave's test of the fixed-point conversions")
