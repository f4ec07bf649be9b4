"""What one pass did, by the place of each launch among the campaign's steps."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from halfweave.campaign.walk import Action


@dataclass
class PassRecord:
    kernel_at: Mapping[str, str]
    launches: Counter[str] = field(default_factory=Counter)
    work_items: Counter[str] = field(default_factory=Counter)  # before any are merged
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # on the device's clock
    # These are filled in at its end.
    host_seconds: float = 0  # without what is done only once
    actions: Sequence[Action] = ()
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
