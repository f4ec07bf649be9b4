"""The sizes and step counts of one pass, which are all that a variant's error is known to hold for."""

from halfweave.core.frozen import Frozen

Size = tuple[int | str, ...]  # a string is the campaign's expression, where a pass has to run to give its value


class Launches(Frozen):
    """The launches of one kernel that have the same sizes. These are from before any work-items are merged."""

    kernel: str
    count: int | None  # None if the data decides it
    limit: int | None = None  # of such a count
    global_size: Size
    local_size: Size | None  # None if the driver picks it
    # Where a size changes during the pass, these are the least of each dimension, and those above the greatest.
    least_global_size: Size | None = None
    least_local_size: Size | None = None


class PassSizes(Frozen):
    """What one pass launches, and on how much data. An export's interface.json calls it `workload`."""

    launches: tuple[Launches, ...]
    shapes: dict[str, tuple[int, ...]]  # by buffer
    constants: dict[str, int | float | str]  # a string is an infinity or a NaN

    @property
    def depends_on_data(self) -> bool:
        return any(launches.count is None for launches in self.launches)
