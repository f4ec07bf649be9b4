"""Run instrumented variants, to see whether they stay inside their arrays. Nothing here is timed."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from halfweave.campaign.plan import Plan
from halfweave.campaign.walk import Action, Call
from halfweave.core.arrays import Array, as_doubles
from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.problem.problem import Problem
from halfweave.transforms.bounds import report
from halfweave.transforms.bounds.access import CannotCheck, OutOfBounds
from halfweave.transforms.bounds.independence import accesses_ignore_floats
from halfweave.transforms.bounds.program import Instrumented, instrument
from halfweave.transforms.bounds.report import Legend
from halfweave.transforms.parameters import stored_choices, without
from halfweave.transforms.registry import CHANGING_CONTROL_FLOW
from halfweave.transforms.vectors.transformation import VECTOR_WIDTH
from halfweave.transforms.weaving import Woven
from halfweave.transforms.woven_variant import WovenVariant

from .builds import Builds
from .channel import BOUNDS_CHECK, Channel
from .execution import Enough, Executable, LaunchFailed
from .memory import Memory
from .programs import BuildFailed

_KEPT = 64
_UNSET = 0xFFFFFFFF
# As bytes that repeat. In every format they make a NaN, a large number of either sign, and one near 1 or below.
# As integers they are -1 and large ones.
_FILLS = (0xFF, 0x7B, 0xFB, 0x3F, report.ONES)
_STRAYS_WHEN_LOCATING, _STRAYS_WHEN_COMPARING = 2**12, 2**20  # of one work-item, before it counts as lost in a loop
_REPEATS = 3
_BEYOND_NOISE = 100
_MANY_CHECKS = 2**17  # bytes of them. Optimising more, for a single pass, takes from seconds to minutes.


class _Texts(NamedTuple):
    plan: Plan
    woven: WovenVariant
    instrumented: WovenVariant
    legends: Mapping[str, Legend]  # by kernel
    has_private_arrays: bool


class BoundsChecker:
    """For one set of inputs. Of a variant with vectors, the scalar form is run, which touches the same elements."""

    def __init__(self, problem: Problem, builds: Builds, memory: Memory) -> None:
        self._problem = problem
        self._plan = problem.plan
        self.timeout = problem.plan.campaign.search.timeout  # for one of its passes
        self.may_skip_optimiser = True
        self._builds = builds
        self._memory = memory
        self._programs = builds.with_bounds_checks

    def needs_own_check(self, variant: Variant) -> bool:
        """False if it is known to make the same accesses as the original."""
        return (
            bool(variant.setting or stored_choices(variant, *CHANGING_CONTROL_FLOW)) or not self._accesses_ignore_floats
        )

    def prepare(self, variants: Iterable[Variant], channel: Channel) -> None:
        """Builds them as one program, where they can share one. `check` tells of any that cannot be built."""
        instrumented = []
        for variant in variants:
            channel.working("adding bounds checks")
            with suppress(CannotCheck):
                instrumented.append(self._texts(variant, detailed=False).instrumented)
        self._builds.prepare(instrumented, channel)

    def check(self, variant: Variant, channel: Channel) -> OutOfBounds | None:
        """One whole pass, and after a stray access another build that finds it. No stray access is ever made."""
        if not self._pass(variant, channel, detailed=False).strays():
            return None
        detailed = self._pass(variant, channel, detailed=True)
        for _ in range(_REPEATS):
            if found := detailed.locate():
                return found
        # Intel's vectoriser can raise a false flag on those, and the detailed build is not vectorised.
        if detailed.has_private_arrays:
            return None
        raise CannotCheck("a kernel left its arrays in one pass, and not in the next ones; it may have a race")

    def outputs_depend_on_it(self, variant: Variant, channel: Channel) -> bool:
        """Whether the outputs can depend on the stray accesses that `check` found."""
        detailed = self._pass(variant, channel, detailed=True)
        try:
            zeros = [detailed.outputs(0) for _ in range(2)]
            for fill in _FILLS:
                filled = [detailed.outputs(fill)]
                if any(_distance(zeros[0][name], filled[0][name]) for name in zeros[0]):
                    zeros += [detailed.outputs(0) for _ in range(_REPEATS - len(zeros))]
                    filled += [detailed.outputs(fill) for _ in range(_REPEATS - 1)]
                    if _differ_beyond_noise(zeros, filled):
                        return True
        except _Harmful:
            return True
        return False

    @cached_property
    def _accesses_ignore_floats(self) -> bool:
        problem = self._problem.under(self._moved_constants)
        return accesses_ignore_floats(problem.sources, problem.plan)

    @cached_property
    def _moved_constants(self) -> dict[str, int | float]:
        """The tuned constants that these inputs change. A variant keeps their values, as it does on a bench."""
        constants = self._plan.campaign.constants
        return {name: value for name, value in self._problem.base.tuning.own.items() if value != constants[name]}

    def _pass(self, variant: Variant, channel: Channel, *, detailed: bool) -> "_CheckedPass":
        channel.working("adding bounds checks")
        try:
            return _CheckedPass(self._texts(variant, detailed=detailed), self._builds, self._memory, channel)
        except BuildFailed as error:
            raise CannotCheck(f"the kernels do not build with bounds checks: {error}") from None

    def _texts(self, variant: Variant, *, detailed: bool) -> _Texts:
        scalar = without(variant, VECTOR_WIDTH)
        variant = scalar.model_copy(update={"parameters": self._moved_constants | scalar.parameters})
        plan = self._problem.under(variant.setting).plan
        assert plan is not None
        woven = self._problem.weave(variant, self._memory.device.capabilities)
        programs = [self._instrumented(program, detailed=detailed) for program in woven.programs]
        legends = {name: program.legend for program in programs for name in program.woven.program.kernels}
        texts = tuple(self._quick_to_build(program.woven) for program in programs)
        instrumented = WovenVariant(texts, is_instrumented=True)
        has_private_arrays = any(program.has_private_arrays for program in programs)
        return _Texts(_with_timeout(plan, self.timeout), woven, instrumented, legends, has_private_arrays)

    def _quick_to_build(self, woven: Woven) -> Woven:
        """The optimiser may round differently, so it is left out only where no access depends on that."""
        added = len(woven.standalone()) - len(woven.program.text.expanded)
        if self.may_skip_optimiser and added > _MANY_CHECKS and self._accesses_ignore_floats:
            return replace(woven, flags=(*woven.flags, "-cl-opt-disable"))
        return woven

    def _instrumented(self, woven: Woven, *, detailed: bool) -> Instrumented:
        key = (woven.program.name, woven.standalone(), woven.build_words, frozenset(self._plan.kernels), detailed)
        if key not in self._programs:
            if len(self._programs) >= _KEPT:
                del self._programs[next(iter(self._programs))]
            self._programs[key] = instrument(woven, self._plan.kernels, detailed=detailed)
        return self._programs[key]


class _Harmful(Exception):
    """A stray access has an effect that a comparison of the outputs need not show."""


class _CheckedPass(Executable):
    def __init__(self, texts: _Texts, builds: Builds, memory: Memory, channel: Channel) -> None:
        super().__init__(BOUNDS_CHECK, texts.woven, texts.plan, builds, memory, channel, texts.instrumented)
        self.has_private_arrays = texts.has_private_arrays
        self._legends = texts.legends
        self._slot_words = max(math.prod(legend.shape) for legend in texts.legends.values())
        self._words = np.zeros(report.HEADER_WORDS + self._slot_words, np.uint32)
        self._report = cl.Buffer(self._device.context, cl.mem_flags.READ_WRITE, self._words.nbytes)
        self._tables: dict[tuple[int, ...], Any] = {}
        self._calls: list[Call] = []  # since the last look at the report
        self._first_call = 0  # the number of the first of those
        self._stops_at = report.STRAYED

    def strays(self) -> bool:
        self._run_until(report.STRAYED, {})
        return bool(self._words[report.STRAYED])

    def locate(self) -> OutOfBounds | None:
        """In the first launch that strays: the lowest line, a write before a read, and the index nearest the array.

        A distance takes two words, and atomics one. So a huge one takes a second pass, for its lower word.
        """
        upper = 0
        for _ in range(2):
            settings = {report.LOCATING: 1, report.MOST_STRAYS: _STRAYS_WHEN_LOCATING, report.UPPER_WORD: upper}
            self._run_until(report.STRAYED, settings)
            if not self._words[report.STRAYED]:
                break
            distance, found = self._first_stray()
            if distance >> 32 == upper:
                return found
            upper = distance >> 32
        return None

    def outputs(self, fill: int) -> dict[object, Array]:
        """Of a pass in which stray reads get this value."""
        settings = {report.FILL: fill, report.MOST_STRAYS: _STRAYS_WHEN_COMPARING}
        if not self._run_until(report.HARMFUL, settings) or self._words[[report.HARMFUL, report.GAVE_UP]].any():
            raise _Harmful
        return {
            (name, path): values
            for name, memory in self.output_memories.items()
            for path, values in self.buffers.read(memory).items()
        }

    def _run_until(self, word: int, settings: Mapping[int, int]) -> bool:
        """A pass that may end early once this word of the report is set. Tells whether it was a whole one."""
        self._words[:] = 0
        self._words[report.FIRST_LAUNCH] = _UNSET
        self._words[report.HEADER_WORDS :][: self._slot_words] = _UNSET
        self._words[list(settings)] = list(settings.values())
        cl.enqueue_copy(self._device.queue, self._report, self._words)
        self._calls, self._first_call, self._stops_at = [], 0, word
        is_whole = False
        with suppress(Enough), self._excusing_strays():
            self.run()
            is_whole = True
        cl.enqueue_copy(self._device.queue, self._words, self._report)
        return is_whole

    @contextmanager
    def _excusing_strays(self) -> Iterator[None]:
        """The host's steps and the checksums can fail on the values that stand in for stray reads."""
        try:
            yield
        except (InputError, LaunchFailed) as error:
            if isinstance(error, LaunchFailed) and not error.refused:
                raise
            if not self._is_set(report.STRAYED):
                raise CannotCheck(f"the pass with bounds checks failed: {error}") from None

    def _is_set(self, word: int) -> bool:
        cl.enqueue_copy(self._device.queue, value := np.empty(1, np.uint32), self._report, src_offset=4 * word)
        return bool(value[0])

    def _act(self, action: Action) -> None:
        if isinstance(action, Call):
            # Each look waits for the device, so they get rarer as the pass goes on.
            if len(self._calls) > min(self._first_call, 256):
                if self._is_set(self._stops_at):
                    raise Enough
                self._first_call += len(self._calls)
                self._calls = []
            self._calls.append(action)
        super()._act(action)

    def _arguments(self, call: Call) -> list[Any]:
        launch = np.uint32(self._first_call + len(self._calls) - 1)
        return [self._report, self._table(call), launch, *super()._arguments(call)]

    def _table(self, call: Call) -> Any:
        numbers: list[int] = []
        for argument, parameter in zip(call.arguments, self.parameters[call.kernel], strict=True):
            if isinstance(argument, str):
                numbers.append(self.buffers.size(argument))
            else:
                numbers.append(argument * parameter.layout.size if isinstance(argument, int) else 0)
        if (key := tuple(numbers)) not in self._tables:
            access = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
            self._tables[key] = cl.Buffer(self._device.context, access, hostbuf=np.array(key or [0], np.uint64))
        return self._tables[key]

    def _first_stray(self) -> tuple[int, OutOfBounds]:
        """With its distance from the array."""
        call = self._calls[int(self._words[report.FIRST_LAUNCH]) - self._first_call]
        legend = self._legends[call.kernel]
        lines, arrays = list(legend.lines), list(legend.arrays)
        slots = self._words[report.HEADER_WORDS :][: math.prod(legend.shape)].reshape(legend.shape)
        strays = []
        for side in (report.BEFORE, report.AFTER):
            for line, writes, array in np.argwhere(slots[..., side] != _UNSET).tolist():
                (file, number), slot = lines[line], slots[line, writes, array]
                distance, length = _joined(slot[side:]), _joined(slot[report.LENGTH :])
                name, position, axis = arrays[array]
                argument = None if position is None else call.arguments[position]
                found = OutOfBounds(
                    array=name,
                    buffer=argument if isinstance(argument, str) else None,
                    kernel=call.kernel,
                    file=file,
                    line=number,
                    index=-1 - distance if side == report.BEFORE else length + distance,
                    length=length,
                    writes=bool(writes),
                    axis=axis,
                )
                order = (array == report.UNKNOWN_ARRAY, number, file, not writes, distance, side, array)
                strays.append((order, distance, found))
        (is_unknown, *_), distance, found = min(strays, key=lambda stray: stray[0])
        if is_unknown:
            raise CannotCheck(f"{found.file}:{found.line}: it is not known which array this pointer points into")
        return distance, found


def _joined(words: Array) -> int:
    return int(words[0]) << 32 | int(words[1])


def _with_timeout(plan: Plan, seconds: float) -> Plan:
    search = plan.campaign.search.model_copy(update={"timeout": seconds})
    return replace(plan, campaign=plan.campaign.model_copy(update={"search": search}))


def _differ_beyond_noise(first: Sequence[Mapping[object, Array]], second: Sequence[Mapping[object, Array]]) -> bool:
    """Of two sets of equal runs. Where those agree among themselves, as they do without races, one bit is enough."""
    for name in first[0]:
        noise = max(_distance(a[name], b[name]) for runs in (first, second) for a, b in combinations(runs, 2))
        if min(_distance(a[name], b[name]) for a, b in product(first, second)) > _BEYOND_NOISE * noise:
            return True
    return False


def _distance(first: Array, second: Array) -> float:
    """The largest difference of two elements. It is zero only if all bits are the same."""
    bits = f"u{first.itemsize}"
    differs = first.view(bits) != second.view(bits)
    if not differs.any():
        return 0.0
    with np.errstate(all="ignore"):
        a, b = (as_doubles(values[differs]).astype(np.float64) for values in (first, second))
        largest = float(np.abs(a - b).max())
    return math.inf if math.isnan(largest) else max(largest, math.ulp(0))
