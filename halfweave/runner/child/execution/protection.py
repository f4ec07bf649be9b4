"""Launch a matrix product between its checksums, and inject faults into its result."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from halfweave.backends.context import Argument, Buffer, Event
from halfweave.campaign.walk import Call, Element
from halfweave.core.formats import dtype_of, round_to, width
from halfweave.core.layouts import Parameter
from halfweave.results.measurement import Protection
from halfweave.transforms.checksums import program as layout
from halfweave.transforms.checksums.formulas import Factor
from halfweave.transforms.checksums.products import sizes_of
from halfweave.transforms.checksums.program import ChecksumProgram, InjectedFaults
from halfweave.transforms.woven_variant import WovenVariant

from .buffers import Buffers
from .builds import Builds
from .errors import UncorrectableFault
from .memory import Memory

Flip = tuple[int, int]  # an element of the result, and one of its bits
ChooseFlips = Callable[[str, int, int], Sequence[Flip]]  # from the kernel, the result's elements and the bits of one

# A checksum kernel takes its buffers, three sizes, two factors, and last the stage.
_BUFFER_ARGUMENTS, _STAGE_POSITION = 6, 11


class Survey(NamedTuple):
    unseen: float | None = None  # a single fault that is not corrected is under this share of the result's RMS
    correction_seconds: float | None = None  # for one fault


def needs_protector(woven: WovenVariant) -> bool:
    return bool(woven.for_runner(ChecksumProgram) or woven.for_runner(InjectedFaults))


class Protector:
    def __init__(self, woven: WovenVariant, builds: Builds, memory: Memory, buffers: Buffers) -> None:
        self._woven = woven
        self._context = memory.context
        self._scratch = memory.scratch
        self._buffers = buffers
        self._programs = {program.kernel: program for program in woven.for_runner(ChecksumProgram)}
        self._faults = {faults.kernel: faults for faults in woven.for_runner(InjectedFaults)}
        self._kernels = {
            name: builds.alone(program.text).kernel(program.name) for name, program in self._programs.items()
        }
        for program in self._programs.values():
            # Some drivers compile at the first launch, which must not count against a pass.
            self._set_arguments(program, [None] * _BUFFER_ARGUMENTS, (0, 0, 0), (0, 0))
            self._launch_stage(program, layout.RESTORE)
            self._context.finish()
        self.flips: ChooseFlips = self._random_flips
        self._unseen_limits: list[float] | None = None  # of each product, during a survey
        self.begin_pass()

    def covers(self, kernel: str) -> bool:
        return kernel in self._programs or kernel in self._faults

    def begin_pass(self) -> None:
        self.counts: Counter[str] = Counter()  # by the fields of `Protection`
        self.product_seconds = 0.0  # of the tries that held
        self._correction_seconds = 0.0
        # Every pass has the same faults.
        self._random = np.random.default_rng([self._buffers.plan.campaign.search.seed, 0xFA17])

    def launch(self, call: Call, launch_product: Callable[[], Event]) -> list[Event]:
        """Launch the product with its checksums, and give all events."""
        self.counts["products"] += 1
        program = self._programs.get(call.kernel)
        if program is None:
            events = [launch_product()]
            self._inject(call, self._faults[call.kernel].product.c)
            return events
        sizes = sizes_of(program.product, self._buffers.plan, call.arguments)
        work, status_buffer = self._bind(program, call, sizes)
        events = [self._launch_stage(program, layout.BEFORE), launch_product()]
        self._inject(call, program.product.c)
        status = np.empty(layout.STATUS_INTS, np.int32)
        for repeats in range(layout.TRIES):
            events += [self._launch_stage(program, stage) for stage in range(1, program.last_stage + 1)]
            self._context.read(status_buffer, status)
            self.counts.update(faults=int(status[layout.FAULTS]), replaced=int(status[layout.REPLACED]))
            self._correction_seconds += self._context.seconds(events[-layout.CORRECTION_STAGES :])
            if status[layout.AGAIN] <= repeats:
                self.product_seconds += self._context.seconds([events[1]])
                if self._unseen_limits is not None:
                    self._unseen_limits.append(self._largest_unseen(program, work, sizes))
                return events
            self.counts["repeats"] += 1
            events += [self._launch_stage(program, layout.RESTORE), launch_product()]
        raise self._uncorrectable()

    def survey(self, whole_pass: Callable[[], object]) -> Survey:
        """Make a pass with no fault and one with a fault in each product."""
        if not self._programs:
            return Survey()
        with self._flipping(lambda *_: ()):
            for _ in range(layout.TRIES):  # the device may have faults of its own
                limits: list[float] = []
                self._unseen_limits = limits
                whole_pass()
                if not self.counts["faults"]:
                    break
            else:
                raise self._uncorrectable()
        self._unseen_limits = None
        seconds_without_faults = self._correction_seconds
        with self._flipping(lambda _, elements, bits: [(elements // 2, bits - 2)]):
            whole_pass()
        unseen = max(limits, default=math.inf)
        seconds = max(self._correction_seconds - seconds_without_faults, 0) / max(self.counts["products"], 1)
        return Survey(unseen if math.isfinite(unseen) else None, seconds)

    def protection(self, survey: Survey) -> Protection:
        """What happened in the last pass."""
        return Protection(**self.counts, unseen=survey.unseen, mending_seconds=survey.correction_seconds)

    @contextmanager
    def _flipping(self, flips: ChooseFlips) -> Iterator[None]:
        before, self.flips = self.flips, flips
        try:
            yield
        finally:
            self.flips = before

    def _uncorrectable(self) -> UncorrectableFault:
        formulas = " or ".join(f"`{program.formula}`" for program in self._programs.values())
        cause = f"the kernel does not compute {formulas}, or the device is faulty"
        return UncorrectableFault(f"its checksums fail {layout.TRIES} times in a row: {cause}")

    def _random_flips(self, kernel: str, elements: int, bits: int) -> list[Flip]:
        rate = self._faults[kernel].rate if kernel in self._faults else 0
        count = int(rate + self._random.random())
        return [(int(self._random.integers(elements)), int(self._random.integers(bits))) for _ in range(count)]

    def _inject(self, call: Call, position: int) -> None:
        """The host flips the bits, which takes none of the device's time."""
        name = str(call.arguments[position])
        buffer = self._buffers.working[name]
        size = width(self._buffers.layouts[name].leaves[0].base)
        for element, bit in self.flips(call.kernel, self._buffers.size(name) // size, 8 * size):
            value = np.empty(1, f"u{size}")
            self._context.read(buffer, value, element * size)
            self._context.write(buffer, value ^ value.dtype.type(1 << bit), element * size)
            self.counts["injected"] += 1

    def _bind(self, program: ChecksumProgram, call: Call, sizes: tuple[int, int, int]) -> tuple[Buffer, Buffer]:
        """Set the checksum kernel's arguments for this product, and give its work and status buffers."""
        product, parameters = program.product, self._woven.kernels[call.kernel]
        a, b, c = (str(call.arguments[position]) for position in (product.a.position, product.b.position, product.c))
        old = self._scratch_buffer("old", self._buffers.size(c)) if program.keeps_old else None
        work = self._scratch_buffer("work", program.work_values(max(sizes)) * width(program.real))
        status = self._scratch_buffer("status", 4 * layout.STATUS_INTS)
        factors = [_value_of(factor, call, parameters) for factor in (product.alpha, product.beta)]
        working = self._buffers.working
        self._set_arguments(program, [working[a], working[b], working[c], old, work, status], sizes, factors)
        return work, status

    def _set_arguments(
        self, program: ChecksumProgram, buffers: Sequence[Argument], sizes: Sequence[int], factors: Sequence[float]
    ) -> None:
        real = dtype_of(program.real).type
        self._kernels[program.kernel].set_arguments([*buffers, *map(np.uint32, sizes), *map(real, factors)])

    def _scratch_buffer(self, name: str, size: int) -> Buffer:
        if name not in self._scratch or self._scratch[name].size < size:
            self._scratch[name] = self._context.allocate(size)
        return self._scratch[name]

    def _launch_stage(self, program: ChecksumProgram, stage: int) -> Event:
        kernel = self._kernels[program.kernel]
        work_items, group_size = program.launch
        kernel.set_arguments([np.int32(stage)], _STAGE_POSITION)
        return kernel.launch((work_items,), (group_size,))

    def _largest_unseen(self, program: ChecksumProgram, work: Buffer, sizes: tuple[int, int, int]) -> float:
        """The largest single fault that neither its row nor its column has to show, over the result's RMS."""
        rows, columns, _ = sizes
        vectors = np.empty((layout.C_ROWS + 1, 2, layout.padded(max(sizes))), dtype_of(program.real))
        self._context.read(work, vectors)
        limits = []
        with np.errstate(all="ignore"):
            for side, lines in ((layout.ROWS, rows), (layout.COLUMNS, columns)):
                residuals, thresholds = np.abs(vectors[side, :, :lines].astype(np.float64))
                # It has to get ahead of the lines that rounding has made suspects.
                excess = np.max(residuals / thresholds, initial=1)
                headroom = 1 - min(excess * vectors[layout.NOTES, 0, side], 1)
                limits.append(np.max(residuals + excess * thresholds) / headroom)
            rms = np.sqrt(vectors[layout.C_ROWS, 1, :rows].sum(dtype=np.float64) / (rows * columns))
            return float(np.nan_to_num(np.min(limits) / rms, nan=math.inf, posinf=math.inf))


def _value_of(factor: Factor, call: Call, parameters: Sequence[Parameter]) -> float:
    if factor.position is None:
        return factor.number
    element, parameter = call.arguments[factor.position], parameters[factor.position]
    assert isinstance(element, Element)
    format_ = parameter.narrowed_to or parameter.layout.leaves[0].base
    return factor.number * float(round_to(element.data[()], format_).flat[0])
