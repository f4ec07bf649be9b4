"""What is known of the length of a pass, and of a variant's error along it."""

from halfweave.core.frozen import Frozen


class OriginalPass(Frozen):
    """How long the original's pass is, as far as a search has to know before it times anything."""

    seconds: float  # on the host's clock
    is_long: bool = False  # so variants are screened on a part of it
    passes_to_confirm: int = 1  # of a long pass: of a variant, and as many of the original
    kernel_shares: dict[str, float] = {}  # of its time on the device


class ErrorSoFar(Frozen):
    """A variant's error if the pass's loops end early."""

    share: float  # of the pass
    launches: int
    error: float
