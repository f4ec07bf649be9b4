"""An estimate of the energy of one pass, for a device that has no meter."""

from halfweave.core.formats import FORMATS

from .work import MODEL, Energy, Work

# Horowitz (ISSCC 2014), for 45 nm: 640 pJ for 32 bits from DRAM, and the mean of an addition and a multiplication.
# He gives none for double, so that repeats the step from half to float.
_PICOJOULES_OF_BYTE = 160
_PICOJOULES_BY_BITS = {16: 0.75, 32: 2.3, 64: 7.05}


def estimate(work: Work, original: Work, seconds: float, speedup: float, bandwidth: float) -> Energy:
    """A variant's energy over the original's, which takes `seconds`.

    The power that flows whatever is done is taken to equal that of busy memory.
    """

    def picojoules(done: Work, taken: float) -> float:
        operations = sum(_picojoules_of_operation(format_) * count for format_, count in done.operations.items())
        return _PICOJOULES_OF_BYTE * (bandwidth * taken + done.bytes) + operations

    return Energy(joules=None, ratio=picojoules(work, seconds / speedup) / picojoules(original, seconds), source=MODEL)


def _picojoules_of_operation(format_: str) -> float:
    """An operation costs what the narrowest unit that holds its format does."""
    return _PICOJOULES_BY_BITS[min(bits for bits in _PICOJOULES_BY_BITS if bits >= FORMATS[format_].bits)]
