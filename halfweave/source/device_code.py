"""What a CUDA source has beside the code that is analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class DeviceCode:
    kernels: tuple[str, ...] = ()  # the names of all
    symbols: tuple[str, ...] = ()  # the names of all `__constant__` and `__device__` variables
    used_symbols: tuple[str, ...] = ()  # those of them that the analysed kernels may use when they run
    unreadable: Mapping[str, str] = field(default_factory=dict)  # the kernels that have errors, each with its first
