"""What one pass costs: its operations, its bytes and its energy."""

from pydantic import Field

from halfweave.core.frozen import Frozen

MODEL = "model"  # the source of an energy that is estimated


class Energy(Frozen):
    """The energy of one pass, and its ratio to the original's. An estimate has only the ratio."""

    joules: float | None
    ratio: float
    source: str
    # The ends of the 95% intervals.
    joules_low: float | None = None
    joules_high: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    idle_watts: float | None = None  # which `joules` includes
    from_stretch: bool = False  # read on a stretch of a long pass, and scaled to the whole

    @property
    def is_estimate(self) -> bool:
        return self.source == MODEL

    @property
    def ratio_at_most(self) -> float:
        """What its interval shows. No saving beyond that is claimed."""
        return self.ratio if self.ratio_high is None else self.ratio_high


class Work(Frozen):
    """What a pass does, from counts of the original's."""

    bytes: int  # that have to come from or go to memory
    operations: dict[str, int]  # by the format that they run in
    bytes_of_sites: dict[str, int] = Field(default_factory=dict)  # only of the original
    of_kernels: dict[str, "Work"] = Field(default_factory=dict)  # if there are several

    @property
    def all_operations(self) -> int:
        return sum(self.operations.values())
