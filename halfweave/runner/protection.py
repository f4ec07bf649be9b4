"""Launch a matrix product between its checksums, and inject faults into its result."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyopencl as cl

from halfweave.campaign.walk import Call, Element
from halfweave.core.formats import dtype_of, round_to, width
from halfweave.core.layouts import Parameter
from halfweave.results.measurement import Protection
from halfweave.transforms.checksums import guards
from halfweave.transforms.checksums.formulas import Factor
from halfweave.transforms.checksums.guards import Guard, InjectedFaults
from halfweave.transforms.checksums.products import sizes_of
from halfweave.transforms.woven_variant import WovenVariant

from .builds import Builds
from .memory import Buffers, Memory
from .programs import seconds_of

Flip = tuple[int, int]  # an element of the result, and one of its bits


class Unmended(Exception):
    pass


class Protector:
    def __init__(self, woven: WovenVariant, builds: Builds, memory: Memory, buffers: Buffers) -> None:
        self._woven, self._memory, self._buffers = woven, memory, buffers
        self._queue = memory.device.queue
        self._guards = {guard.kernel: guard for guard in woven.for_runner(Guard)}
        self._faults = {faults.kernel: faults for faults in woven.for_runner(InjectedFaults)}
        self._kernels = {name: builds.alone(guard.text).kernel(guard.name) for name, guard in self._guards.items()}
        for name, guard in self._guards.items():
            # PoCL compiles at the first launch, which must not count against a pass.
            self._set_arguments(guard, [None] * 6, (0, 0, 0), (0, 0))
            self._stage(self._guards[name], guards.RESTORE).wait()
        self.flips: Callable[[str, int, int], Sequence[Flip]] = self._drawn_flips
        self._limits: list[float] | None = None
        self.begin_pass()

    def covers(self, kernel: str) -> bool:
        return kernel in self._guards or kernel in self._faults

    def begin_pass(self) -> None:
        """Every pass has the same faults."""
        self.counts: Counter[str] = Counter()
        self._mending_seconds = self.product_seconds = 0.0  # of first tries
        self._random = np.random.default_rng([self._buffers.plan.campaign.search.seed, 0xFA17])

    def launch(self, call: Call, product: Callable[[], Any]) -> list[Any]:
        """`product` enqueues the kernel itself. Gives all events."""
        self.counts["products"] += 1
        if (guard := self._guards.get(call.kernel)) is None:
            events = [product()]
            self._inject(call, self._faults[call.kernel].product.c)
            return events
        sizes = sizes_of(guard.product, self._buffers.plan, call.arguments)
        work, status = self._bind(guard, call, sizes)
        events = [self._stage(guard, guards.BEFORE), product()]
        self._inject(call, guard.product.c)
        for repeats in range(guards.TRIES):
            events += [self._stage(guard, stage) for stage in range(1, guard.last_stage + 1)]
            cl.enqueue_copy(self._queue, found := np.empty(guards.STATUS_INTS, np.int32), status)
            self.counts.update(faults=int(found[guards.FAULTS]), replaced=int(found[guards.REPLACED]))
            self._mending_seconds += sum(map(seconds_of, events[-guards.MENDING_STAGES :]))
            if found[guards.AGAIN] <= repeats:
                self.product_seconds += seconds_of(events[1])
                if self._limits is not None:
                    self._limits.append(self._unseen(guard, work, sizes))
                return events
            self.counts["repeats"] += 1
            events += [self._stage(guard, guards.RESTORE), product()]
        raise Unmended(self._mismatch())

    def survey(self, whole_pass: Callable[[], object]) -> dict[str, float | None]:
        """Passes with no fault, and with one in each product: what may stay unseen, and how long mending takes."""
        if not self._guards:
            return {}
        with self._flipping(lambda *_: ()):
            for _ in range(guards.TRIES):  # the device may have faults of its own
                limits: list[float] = []
                self._limits = limits
                whole_pass()
                if not self.counts["faults"]:
                    break
            else:
                raise Unmended(self._mismatch())
        self._limits, idle = None, self._mending_seconds
        with self._flipping(lambda _, elements, bits: [(elements // 2, bits - 2)]):
            whole_pass()
        unseen = max(limits, default=math.inf)
        mending = max(self._mending_seconds - idle, 0) / max(self.counts["products"], 1)
        return {"unseen": unseen if math.isfinite(unseen) else None, "mending_seconds": mending}

    def protection(self, survey: Mapping[str, float | None]) -> Protection:
        """Of the last pass."""
        return Protection.model_validate({**self.counts, **survey})

    @contextmanager
    def _flipping(self, flips: Callable[[str, int, int], Sequence[Flip]]) -> Iterator[None]:
        before, self.flips = self.flips, flips
        try:
            yield
        finally:
            self.flips = before

    def _mismatch(self) -> str:
        formulas = " or ".join(f"`{guard.formula}`" for guard in self._guards.values())
        cause = f"the kernel does not compute {formulas}, or the device is faulty"
        return f"its checksums fail {guards.TRIES} times in a row: {cause}"

    def _drawn_flips(self, kernel: str, elements: int, bits: int) -> list[Flip]:
        rate = self._faults[kernel].rate if kernel in self._faults else 0
        count = int(rate + self._random.random())
        return [(int(self._random.integers(elements)), int(self._random.integers(bits))) for _ in range(count)]

    def _inject(self, call: Call, position: int) -> None:
        """By the host, which takes none of the device's time."""
        name = str(call.arguments[position])
        size, buffer = width(self._buffers.layouts[name].leaves[0].base), self._buffers.working[name]
        for element, bit in self.flips(call.kernel, self._buffers.size(name) // size, 8 * size):
            cl.enqueue_copy(self._queue, value := np.empty(1, f"u{size}"), buffer, src_offset=element * size)
            cl.enqueue_copy(self._queue, buffer, value ^ value.dtype.type(1 << bit), dst_offset=element * size)
            self.counts["injected"] += 1

    def _bind(self, guard: Guard, call: Call, sizes: tuple[int, int, int]) -> tuple[Any, Any]:
        product, parameters = guard.product, self._woven.kernels[call.kernel]
        names = [str(call.arguments[at]) for at in (product.a.position, product.b.position, product.c)]
        old = self._scratch("old", self._buffers.size(names[2])) if guard.keeps_old else None
        work = self._scratch("work", guard.work_values(max(sizes)) * width(guard.real))
        status = self._scratch("status", 4 * guards.STATUS_INTS)
        factors = tuple(_value_of(factor, call, parameters) for factor in (product.alpha, product.beta))
        self._set_arguments(guard, [*map(self._buffers.working.get, names), old, work, status], sizes, factors)
        return work, status

    def _set_arguments(self, guard: Guard, buffers: list[Any], sizes: Sequence[int], factors: Sequence[float]) -> None:
        for position, value in enumerate([*buffers, *map(np.uint32, sizes), *map(dtype_of(guard.real).type, factors)]):
            self._kernels[guard.kernel].set_arg(position, value)

    def _scratch(self, name: str, size: int) -> Any:
        kept = self._memory.scratch
        if name not in kept or kept[name].size < size:
            kept[name] = cl.Buffer(self._memory.device.context, cl.mem_flags.READ_WRITE, size)
        return kept[name]

    def _stage(self, guard: Guard, stage: int) -> Any:
        kernel, (items, group) = self._kernels[guard.kernel], guard.launch
        kernel.set_arg(kernel.num_args - 1, np.int32(stage))
        return cl.enqueue_nd_range_kernel(self._queue, kernel, (items,), (group,))

    def _unseen(self, guard: Guard, work: Any, sizes: tuple[int, int, int]) -> float:
        """The largest single fault that neither its row nor its column has to show, over the result's RMS."""
        vectors = np.empty((guards.C_ROWS + 1, 2, guards.padded(max(sizes))), dtype_of(guard.real))
        cl.enqueue_copy(self._queue, vectors, work)
        limits = []
        with np.errstate(all="ignore"):
            for side, lines in ((guards.ROWS, sizes[0]), (guards.COLUMNS, sizes[1])):
                residuals, thresholds = np.abs(vectors[side, :, :lines].astype(np.float64))
                # It has to get ahead of the lines that rounding has made suspects.
                excess = np.max(residuals / thresholds, initial=1)
                limits.append(
                    np.max(residuals + excess * thresholds) / (1 - min(excess * vectors[guards.NOTES, 0, side], 1))
                )
            rms = np.sqrt(vectors[guards.C_ROWS, 1, : sizes[0]].sum(dtype=np.float64) / (sizes[0] * sizes[1]))
            return float(np.nan_to_num(np.min(limits) / rms, nan=math.inf, posinf=math.inf))


def _value_of(factor: Factor, call: Call, parameters: Sequence[Parameter]) -> float:
    if factor.position is None:
        return factor.number
    element, parameter = call.arguments[factor.position], parameters[factor.position]
    assert isinstance(element, Element)
    format_ = parameter.narrowed_to or parameter.layout.leaves[0].base
    return factor.number * float(round_to(element.data[()], format_).flat[0])
