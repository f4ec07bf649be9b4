"""What is known of the user's own program, and of variants that have run inside it."""

from halfweave.core.frozen import Frozen
from halfweave.measure.timing import Interval


class Trial(Frozen):
    """How a variant did inside the program."""

    accepted: bool
    error: float | None = None  # of all that the program read back, against what it read with its own kernels
    problem: str | None = None  # why it is not accepted, unless its error says that
    speedup: Interval | None = None  # of the whole run; only an accepted variant is timed
    original_seconds: float | None = None  # of the whole run
    verified: bool = False  # by the user's own check
    # How often an accepted one reads results back. A loop may take another number of iterations.
    reads: int | None = None
    original_reads: int | None = None
