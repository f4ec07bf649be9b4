"""What a captured program read back, and how a replay differs from that."""

from halfweave.core.frozen import Frozen


class ReadBack(Frozen):
    after: int  # so many of the pass's actions
    buffer: str
    first: int
    elements: int
    position: int | None  # of its bytes in the file, or None for zeros


class Difference(Frozen):
    read: int  # its number among those that were given
    field: str  # of a struct
    element: int  # the first that differs
    got: str
    wanted: str
    values: int  # that differ
    nrmse: float | None  # None if they differ in NaNs or infinities
