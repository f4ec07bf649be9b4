"""What one pass did, by the place of each launch among the campaign's steps."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from halfweave.campaign.walk import Action


class Read(NamedTuple):
    """The host has waited for a buffer. The launches after that find the device idle."""

    buffer: str


Done = Action | Read


@dataclass
class PassRecord:
    kernel_at: Mapping[str, str]
    launches: Counter[str] = field(default_factory=Counter)
    work_items: Counter[str] = field(default_factory=Counter)  # before any are merged
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # on the device's clock
    actions: list[Done] = field(default_factory=list)
    # These are filled in at its end.
    host_seconds: float = 0  # without what is done only once
    memory_of: Mapping[str, str] = field(default_factory=dict)  # the memory that each buffer's name meant
    while_iterations: Mapping[str, float] = field(default_factory=dict)

    @property
    def device_seconds(self) -> float:
        # Event clocks are too coarse for some tiny kernels, and a ratio needs more than zero.
        return max(sum(self.seconds.values()), 1e-9)

    def by_kernel(self, by_place: Mapping[str, float]) -> dict[str, float]:
        totals: dict[str, float] = defaultdict(float)
        for place, amount in by_place.items():
            totals[self.kernel_at[place]] += amount
        return dict(totals)

    def counts_by_kernel(self, by_place: Mapping[str, float]) -> Counter[str]:
        return Counter({kernel: round(count) for kernel, count in self.by_kernel(by_place).items()})
