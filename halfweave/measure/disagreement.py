"""What is known when the original and its reference give different outputs."""

from halfweave.core.frozen import Frozen


class Disagreement(Frozen):
    """The original misses the budget against its reference, or the default reference gives no outputs."""

    error: float | None = None  # the original's
    share_of_change: float | None = None
    message: str | None = None  # if there is no error
    replaced: bool = False  # so errors are measured against the original
    has_outputs: bool = True  # whether the reference gave any
    is_race: bool = False  # two runs of the original miss it against each other
    # The cause: the sites whose widening, or else the calls whose exact forms, make the difference.
    sites: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
