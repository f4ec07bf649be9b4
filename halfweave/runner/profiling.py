"""Measure a device's limits with small kernels, in the spellings that variants use."""

import time
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from halfweave.core.device_profile import Conversion, Profile, Rates, Subnormals
from halfweave.core.formats import BFLOAT16, DOUBLE, FLOAT, FORMATS, HALF, round_to, width
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl.prelude import STORAGE_FORMATS, Prelude
from halfweave.languages.opencl.words import vector

from .copying import Copier
from .programs import build, seconds_of

_WIDTHS = (1, 2, 4, 8, 16)
_BUFFER_BYTES, _SMALLEST = 2**27, 2**19  # each of two
_CHAINS, _UNROLLED = 8, 4  # independent ones, so that none waits for its last result
_CONVERSIONS = ((DOUBLE, FLOAT), (FLOAT, HALF), (FLOAT, BFLOAT16), (DOUBLE, HALF))
_LAUNCHES = 100

_STREAM = """
__kernel void {hint} {name}(__global const {stored} *x, __global {stored} *y)
{{
    size_t i = get_global_id(0);
    y[i] = {result};
}}"""
_CHAIN = """
__kernel void {hint} {name}(__global const {scalar} *given, __global {type} *out, int rounds)
{{
    {type} a = given[0], b = given[1], {starts};
    for (int round = 0; round < rounds; round++) {{ {steps} }}
    out[get_global_id(0)] = {total};
}}"""


class _Chain(NamedTuple):
    """A kernel that multiplies and adds. With `through`, each result goes to that format and back."""

    format: str
    width: int
    through: str | None = None

    @property
    def name(self) -> str:
        return f"chain_{self.format}_{self.width}_{self.through}"


class _Texts:
    def __init__(self, capabilities: Capabilities, *, in_half: bool) -> None:
        self._prelude = Prelude(capabilities, "", half_type=in_half)
        if capabilities.double:
            self._prelude.enable_double()
        self._kernels = ["__kernel void nothing() {}"]

    def whole(self) -> bytes:
        return (self._prelude.text() + "\n".join(self._kernels)).encode()

    def _converted(self, text: str, source: str, target: str, lanes: int) -> str:
        if source == target:
            return text
        if source in STORAGE_FORMATS and target == DOUBLE:
            return self._converted(self._converted(text, source, FLOAT, lanes), FLOAT, DOUBLE, lanes)
        if source not in STORAGE_FORMATS and target not in STORAGE_FORMATS:
            return f"convert_{vector(target, lanes)}({text})"
        wide = lanes > 1 and self._prelude.wide_conversion(self._prelude.conversion(source, target, 1), lanes)
        return f"{wide or self._prelude.conversion(source, target, lanes)}({text})"

    def add_stream(self, format_: str, lanes: int) -> None:
        computed = FLOAT if format_ in STORAGE_FORMATS else format_
        x, y = (self._converted(f"{name}[i]", format_, computed, lanes) for name in "xy")
        result = self._converted(f"0.5f * {y} + {x}", computed, format_, lanes)
        stored = self._prelude.type(format_, lanes)
        self._kernels.append(
            _STREAM.format(hint=_hint(lanes), name=f"stream_{format_}_{lanes}", stored=stored, result=result)
        )

    def add_chain(self, chain: _Chain) -> None:
        format_, lanes, through = chain.format, chain.width, chain.through or chain.format
        names = [f"v{number}" for number in range(_CHAINS)]
        there = (self._converted(f"{name} * a + b", format_, through, lanes) for name in names)
        steps = [
            f"{name} = {self._converted(one, through, format_, lanes)};" for name, one in zip(names, there, strict=True)
        ]
        # Each lane of each chain starts from memory, or the compiler would see that they are equal.
        starts = (
            f"{name} = ((__global const {vector(format_, lanes)} *)given)[{at + 2} + (get_global_id(0) & 1)]"
            for at, name in enumerate(names)
        )
        text = _CHAIN.format(
            hint=_hint(lanes),
            name=chain.name,
            scalar=self._prelude.type(format_),
            type=vector(format_, lanes),
            starts=", ".join(starts),
            steps=" ".join(steps * (1 if chain.through else _UNROLLED)),
            total=" + ".join(names),
        )
        self._kernels.append(text)


def _hint(lanes: int) -> str:
    return f"__attribute__((vec_type_hint(float{lanes})))" * (lanes > 1)


class Profiler:
    def __init__(
        self, queue: Any, copier: Copier, capabilities: Capabilities, working: Callable[[], None], *, complete: bool
    ) -> None:
        """`working` tells that it is still alive."""
        self._queue, self._capabilities, self._working, self._complete = queue, capabilities, working, complete
        self._copier = copier
        device = queue.device
        self._native = device.native_vector_width_float
        is_processor = bool(device.type & cl.device_type.CPU)
        self._usual = max(self._native if is_processor else 4, 2)
        self._items = device.max_compute_units * (256 if is_processor else 4096)
        self._group = 16 if is_processor else None
        self._seconds, self._repeats = (0.008, 5) if complete else (0.002, 4)
        wanted = max(_BUFFER_BYTES, 2 * device.global_mem_cache_size)
        self._bytes = (
            1 << min(wanted, 4 * _BUFFER_BYTES, device.max_mem_alloc_size, device.global_mem_size // 8).bit_length() - 1
        )
        self._x, self._y = (cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, self._bytes) for _ in range(2))
        self._kernels: dict[str, Any] = {}

    def profile(self) -> Profile:
        capabilities, complete, usual = self._capabilities, self._complete, self._usual
        stored = [name for name in FORMATS if name != DOUBLE or capabilities.double]
        computed = [name for name in stored if name != BFLOAT16 and (name != HALF or capabilities.native_half)]
        widths = _WIDTHS if complete else (usual,)
        streams = list(product(stored, widths)) if complete else [(FLOAT, usual)]
        chains = [_Chain(*pair) for pair in product(computed, widths)]
        pairs = [pair for pair in _CONVERSIONS if complete and pair[0] in stored]
        trips = [_Chain(wide, lanes, narrow) for wide, narrow in pairs for lanes in (1, usual)]
        self._build(streams, [*chains, *trips])

        sizes = [_SMALLEST << shift for shift in range(0, 20, 2) if _SMALLEST << shift < self._bytes] + [self._bytes]
        wanted = [*((FLOAT, usual, size) for size in sizes), *((name, lanes, self._bytes) for name, lanes in streams)]
        # The profile is kept for good, so a busy moment must not be the only one that a figure comes from.
        earlier = self._bandwidths(wanted)
        steps = {chain: self._step_seconds(chain) for chain in (*chains, *trips)}
        rates = {key: max(rate, earlier[key]) for key, rate in self._bandwidths(wanted).items()}
        return Profile(
            complete=complete,
            vector_width=self._native,
            rates=tuple(
                Rates(
                    format=format_,
                    width=lanes,
                    bytes_per_second=rates.get((format_, lanes, self._bytes)),
                    operations_per_second=2 / step if (step := steps.get(_Chain(format_, lanes))) else None,
                )
                for format_, lanes in product(stored if complete else computed, widths)
            ),
            bandwidths=tuple((2 * size, rates[FLOAT, usual, size]) for size in sizes),
            launch_seconds=self._launch_seconds(),
            conversions=tuple(
                Conversion(
                    wide=trip.format,
                    narrow=str(trip.through),
                    width=trip.width,
                    seconds=max(steps[trip] - steps[trip._replace(through=None)], 0),
                )
                for trip in trips
            ),
            subnormals=tuple(self._subnormals(_Chain(name, usual), steps) for name in computed if complete),
        )

    def _build(self, streams: Sequence[tuple[str, int]], chains: Sequence[_Chain]) -> None:
        """Halves are a type of their own only where they are computed in."""
        texts = {
            in_half: _Texts(self._capabilities, in_half=in_half) for in_half in (False, self._capabilities.native_half)
        }
        # The brief profile stores no halves, so one program does.
        usual = texts[self._capabilities.native_half and not self._complete]
        for stream in streams:
            usual.add_stream(*stream)
        for chain in chains:
            (texts[True] if chain.format == HALF else usual).add_chain(chain)
        for text in dict.fromkeys([usual, texts[self._capabilities.native_half]]):
            self._working()
            program = build(self._queue.context, text.whole()).program
            self._kernels |= {kernel.function_name: kernel for kernel in program.all_kernels()}

    def _shortest(self, name: str, items: int, group: int | None, *arguments: Any, repeats: int) -> float:
        self._working()
        kernel = self._kernels[name]
        for position, argument in enumerate(arguments):
            kernel.set_arg(position, argument)
        local = (group,) if group else None
        events = [cl.enqueue_nd_range_kernel(self._queue, kernel, (items,), local) for _ in range(repeats)]
        self._queue.finish()
        return max(min(map(seconds_of, events)), 1e-9)

    def _bandwidths(self, wanted: Sequence[tuple[str, int, int]]) -> dict[tuple[str, int, int], float]:
        # Normal numbers in every format.
        for buffer in (self._x, self._y):
            self._copier.fill(buffer, 0x3C, self._bytes)
        return {key: self._bandwidth(*key) for key in dict.fromkeys(wanted)}

    def _bandwidth(self, format_: str, lanes: int, size: int) -> float:
        items, repeats = size // (lanes * width(format_)), self._repeats
        # One size of work-group, since PoCL compiles again for each.
        group = self._group and min(256, self._queue.device.max_work_group_size)
        return 3 * size / self._shortest(f"stream_{format_}_{lanes}", items, group, self._x, self._y, repeats=repeats)

    def _step_seconds(self, chain: _Chain, values: tuple[float, float, float] = (0.5, 1, 1)) -> float:
        """For one value's multiplication and addition. `values` are a, b and the start."""
        given = round_to(np.array([*values[:2], *[values[2]] * 16 * (_CHAINS + 3)]), chain.format)
        cl.enqueue_copy(self._queue, self._x, given)
        items = min(self._items, self._bytes // (chain.width * width(chain.format)))

        def seconds(rounds: int, repeats: int) -> float:
            return self._shortest(chain.name, items, self._group, self._x, self._y, np.int32(rounds), repeats=repeats)

        rounds = 4
        while (taken := seconds(rounds, 2)) < self._seconds / 4 and rounds < 2**24:
            rounds *= 4
        rounds = max(int(rounds * self._seconds / taken), 1)
        values_in_round = items * chain.width * _CHAINS * (1 if chain.through else _UNROLLED)
        return seconds(rounds, self._repeats) / (rounds * values_in_round)

    def _subnormals(self, chain: _Chain, steps: dict[_Chain, float]) -> Subnormals:
        seconds = self._step_seconds(chain, (1, 0, FORMATS[chain.format].smallest_normal / 16))
        cl.enqueue_copy(self._queue, result := round_to(np.zeros(1), chain.format), self._y)
        return Subnormals(format=chain.format, kept=bool(result[0]), slowdown=seconds / steps[chain])

    def _launch_seconds(self) -> float:
        times = []
        for _ in range(3):
            started = time.perf_counter()
            self._shortest("nothing", 1, None, repeats=_LAUNCHES)
            times.append(time.perf_counter() - started)
        return min(times) / _LAUNCHES
