"""Measure a device's bandwidths, its rates of arithmetic and of conversions, and the cost of a launch."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from halfweave.core.device_profile import Conversion, Profile, Rates, Subnormals
from halfweave.core.formats import DOUBLE, FLOAT, FORMATS, HALF, PLAIN_FORMATS, round_to, width
from halfweave.languages.capabilities import Capabilities

from .context import Argument, Context, Kernel

EMPTY_KERNEL = "nothing"
ACCUMULATORS = 8  # independent ones in a chain kernel, so that none waits for its last result
_UNROLLED = 4
_BUFFER_BYTES, _FEWEST_BYTES = 2**27, 2**19  # of each of two
_LAUNCHES = 100
_NORMAL_BYTE = np.array([0x3C], np.uint8)  # repeated, it is a normal number in every format


class Stream(NamedTuple):
    """A kernel that reads two buffers and writes one."""

    format: str
    width: int

    @property
    def name(self) -> str:
        return f"stream_{self.format}_{self.width}"


class Chain(NamedTuple):
    """A kernel that multiplies and adds. With `through`, each result goes to that format and back."""

    format: str
    width: int
    through: str | None = None

    @property
    def name(self) -> str:
        return f"chain_{self.format}_{self.width}_{self.through}"

    @property
    def steps_in_round(self) -> int:
        """For each accumulator."""
        return 1 if self.through else _UNROLLED


class Traits(NamedTuple):
    """What a device's profile is measured with."""

    native_width: int  # of floats, that the device says it has
    usual_width: int
    chain_items: int  # the work-items that keep the whole device at work
    chain_group: int | None
    stream_group: int | None
    cache_bytes: int


class DeviceProfiler(ABC):
    """A back end supplies the kernels. A profile that is not `complete` has only what a roofline needs."""

    formats: Sequence[str]
    widths: Sequence[int]

    def __init__(
        self,
        context: Context,
        traits: Traits,
        capabilities: Capabilities,
        still_working: Callable[[], None],
        *,
        complete: bool,
    ) -> None:
        self.context = context
        self.capabilities = capabilities
        self.still_working = still_working
        self.complete = complete
        self._traits = traits
        self._seconds, self._repeats = (0.008, 5) if complete else (0.002, 4)

        beyond_caches = max(_BUFFER_BYTES, 2 * traits.cache_bytes)
        most_bytes = min(beyond_caches, 4 * _BUFFER_BYTES, context.limits.buffer_bytes, context.limits.total_bytes // 8)
        self._bytes: int = 1 << (most_bytes.bit_length() - 1)
        self._x, self._y = context.allocate(self._bytes), context.allocate(self._bytes)
        self._kernels: dict[str, Kernel] = {}

    @abstractmethod
    def build(self, streams: Sequence[Stream], chains: Sequence[Chain]) -> dict[str, Kernel]:
        """These kernels and the empty one, by their names."""

    def profile(self) -> Profile:
        stored = [name for name in self.formats if name != DOUBLE or self.capabilities.double]
        computed = [name for name in stored if self._computes_in(name)]
        usual_stream = Stream(FLOAT, self._traits.usual_width)
        if self.complete:
            listed = list(product(stored, self.widths))
            streams = [Stream(format_, lanes) for format_, lanes in listed]
            pairs = [(wide, narrow) for wide, narrow in _conversion_pairs() if wide in stored and narrow in stored]
        else:
            listed = [(format_, self._traits.usual_width) for format_ in computed]
            streams, pairs = [usual_stream], []
        chains = [Chain(format_, lanes) for format_, lanes in listed if format_ in computed]
        round_trips = [Chain(wide, lanes, narrow) for wide, narrow in pairs for lanes in (1, self._traits.usual_width)]
        self._kernels = self.build(streams, [*chains, *round_trips])

        sizes = [_FEWEST_BYTES << shift for shift in range(0, 20, 2) if _FEWEST_BYTES << shift < self._bytes]
        sizes.append(self._bytes)
        runs = [(usual_stream, size) for size in sizes] + [(stream, self._bytes) for stream in streams]
        # The profile is kept for good, so a busy moment must not be the only one that a figure comes from.
        earlier = self._bandwidths(runs)
        step_seconds = {chain: self._step_seconds(chain) for chain in (*chains, *round_trips)}
        bandwidths = {run: max(rate, earlier[run]) for run, rate in self._bandwidths(runs).items()}

        rates = []
        for format_, lanes in listed:
            step = step_seconds.get(Chain(format_, lanes))
            rates.append(
                Rates(
                    format=format_,
                    width=lanes,
                    bytes_per_second=bandwidths.get((Stream(format_, lanes), self._bytes)),
                    operations_per_second=2 / step if step else None,
                )
            )
        return Profile(
            complete=self.complete,
            vector_width=self._traits.native_width,
            rates=tuple(rates),
            bandwidths=tuple((2 * size, bandwidths[usual_stream, size]) for size in sizes),
            launch_seconds=self._launch_seconds(),
            conversions=tuple(_conversion(round_trip, step_seconds) for round_trip in round_trips),
            subnormals=tuple(self._subnormals(format_, step_seconds) for format_ in computed if self.complete),
        )

    def _computes_in(self, format_: str) -> bool:
        return not FORMATS[format_].is_storage_only or (format_ == HALF and self.capabilities.native_half)

    def _shortest(self, name: str, items: int, group: int | None, arguments: Sequence[Argument], repeats: int) -> float:
        self.still_working()
        kernel = self._kernels[name]
        kernel.set_arguments(arguments)
        local_size = (group,) if group else None
        events = [kernel.launch((items,), local_size) for _ in range(repeats)]
        self.context.finish()
        return max(min(self.context.seconds([event]) for event in events), 1e-9)

    def _bandwidths(self, runs: Sequence[tuple[Stream, int]]) -> dict[tuple[Stream, int], float]:
        """Bytes a second, for each kernel on buffers of so many bytes."""
        for buffer in (self._x, self._y):
            self.context.fill(buffer, _NORMAL_BYTE, self._bytes)
        bandwidths = {}
        for stream, size in dict.fromkeys(runs):
            items = size // (stream.width * width(stream.format))
            seconds = self._shortest(stream.name, items, self._traits.stream_group, [self._x, self._y], self._repeats)
            bandwidths[stream, size] = 3 * size / seconds
        return bandwidths

    def _step_seconds(self, chain: Chain, *, factor: float = 0.5, addend: float = 1, start: float = 1) -> float:
        """The time of one value's multiplication and addition, with the whole device at work."""
        starts = [start] * max(self.widths) * (ACCUMULATORS + 3)
        self.context.write(self._x, round_to(np.array([factor, addend, *starts]), chain.format))
        items: int = min(self._traits.chain_items, self._bytes // (chain.width * width(chain.format)))

        def seconds(rounds: int, repeats: int) -> float:
            return self._shortest(
                chain.name, items, self._traits.chain_group, [self._x, self._y, np.int32(rounds)], repeats
            )

        rounds = 4
        while (taken := seconds(rounds, 2)) < self._seconds / 4 and rounds < 2**24:
            rounds *= 4
        rounds = max(int(rounds * self._seconds / taken), 1)
        values_in_round = items * chain.width * ACCUMULATORS * chain.steps_in_round
        return seconds(rounds, self._repeats) / (rounds * values_in_round)

    def _subnormals(self, format_: str, step_seconds: Mapping[Chain, float]) -> Subnormals:
        chain = Chain(format_, self._traits.usual_width)
        seconds = self._step_seconds(chain, factor=1, addend=0, start=FORMATS[format_].smallest_normal / 16)
        result = round_to(np.zeros(1), format_)
        self.context.read(self._y, result)
        return Subnormals(format=format_, kept=bool(result[0]), slowdown=seconds / step_seconds[chain])

    def _launch_seconds(self) -> float:
        times = []
        for _ in range(3):
            started = time.perf_counter()
            self._shortest(EMPTY_KERNEL, 1, None, [], _LAUNCHES)
            times.append(time.perf_counter() - started)
        return min(times) / _LAUNCHES


def _conversion_pairs() -> list[tuple[str, str]]:
    """The wide and the narrow format of each conversion that is timed."""
    storage_formats = [format_ for format_ in PLAIN_FORMATS.values() if format_.is_storage_only]
    return [
        (DOUBLE, FLOAT),
        *((format_.computes_in, format_.name) for format_ in storage_formats),
        *((DOUBLE, format_.name) for format_ in storage_formats if format_.is_declarable),
    ]


def _conversion(round_trip: Chain, step_seconds: Mapping[Chain, float]) -> Conversion:
    seconds = step_seconds[round_trip] - step_seconds[round_trip._replace(through=None)]
    return Conversion(
        wide=round_trip.format, narrow=str(round_trip.through), width=round_trip.width, seconds=max(seconds, 0)
    )
