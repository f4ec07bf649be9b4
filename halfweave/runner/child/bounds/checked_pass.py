"""Make a pass with kernels that check each access, and report the stray ones instead of making them."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np

from halfweave.backends.context import Argument, Buffer
from halfweave.campaign.plan import Plan
from halfweave.campaign.walk import Action, Call
from halfweave.core.errors import InputError
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.errors import PassFailed
from halfweave.runner.child.execution.executable import Executable, StopPass
from halfweave.runner.child.execution.memory import Memory
from halfweave.runner.messages import Role
from halfweave.transforms.bounds import report
from halfweave.transforms.bounds.access import CannotCheck, OutOfBounds
from halfweave.transforms.bounds.report import Legend
from halfweave.transforms.woven_variant import WovenVariant

from .noise import Outputs
from .strays import UNSET, first_stray

_STRAYS_WHEN_LOCATING, _STRAYS_WHEN_COMPARING = 2**12, 2**20  # of one work-item, before it counts as lost in a loop
_MOST_LAUNCHES_BETWEEN_LOOKS = 256  # at the report


class CheckedTexts(NamedTuple):
    plan: Plan
    woven: WovenVariant
    instrumented: WovenVariant
    legends: Mapping[str, Legend]  # by kernel
    has_private_arrays: bool


class HarmfulAccess(Exception):
    """A stray access has an effect that a comparison of the outputs need not show."""


class CheckedPass(Executable):
    def __init__(self, texts: CheckedTexts, builds: Builds, memory: Memory, channel: Channel) -> None:
        channel = channel.with_role(Role.BOUNDS_CHECK)
        super().__init__(Role.BOUNDS_CHECK, texts.woven, texts.plan, builds, memory, channel, texts.instrumented)
        self.has_private_arrays = texts.has_private_arrays
        self._legends = texts.legends
        slot_words = max(math.prod(legend.shape) for legend in texts.legends.values())
        self._words = np.zeros(report.HEADER_WORDS + slot_words, np.uint32)  # the host's copy of the report
        self._report = self._context.allocate(self._words.nbytes)
        self._size_tables: dict[tuple[int, ...], Buffer] = {}
        self._calls: list[Call] = []  # since the last look at the report
        self._first_call = 0  # the number of the first of those
        self._stop_word = report.STRAYED

    def strays(self) -> bool:
        self._run_until(report.STRAYED, {})
        return bool(self._words[report.STRAYED])

    def locate(self) -> OutOfBounds | None:
        """The first stray access of the first launch that has any.

        A distance takes two words, and atomics one. So a huge one takes a second pass, for its lower word.
        """
        upper_word = 0
        for _ in range(2):
            settings = {report.LOCATING: 1, report.MOST_STRAYS: _STRAYS_WHEN_LOCATING, report.UPPER_WORD: upper_word}
            self._run_until(report.STRAYED, settings)
            if not self._words[report.STRAYED]:
                break
            call = self._calls[int(self._words[report.FIRST_LAUNCH]) - self._first_call]
            stray = first_stray(self._words, self._legends[call.kernel], call)
            if stray.distance >> 32 == upper_word:
                return stray.access
            upper_word = stray.distance >> 32
        return None

    def outputs(self, fill: int) -> Outputs:
        """The outputs of a pass in which stray reads get this value."""
        is_whole = self._run_until(report.HARMFUL, {report.FILL: fill, report.MOST_STRAYS: _STRAYS_WHEN_COMPARING})
        if not is_whole or self._words[report.HARMFUL] or self._words[report.GAVE_UP]:
            raise HarmfulAccess
        return {
            (name, path): values
            for name, memory in self.output_memories.items()
            for path, values in self.buffers.read(memory).items()
        }

    def _run_until(self, word: int, settings: Mapping[int, int]) -> bool:
        """Make a pass that may end early once this word of the report is set. Tell whether it was a whole one."""
        self._words[: report.HEADER_WORDS] = 0
        self._words[report.HEADER_WORDS :] = UNSET
        self._words[report.FIRST_LAUNCH] = UNSET
        for position, value in settings.items():
            self._words[position] = value
        self._context.write(self._report, self._words)
        self._calls, self._first_call, self._stop_word = [], 0, word
        is_whole = False
        with suppress(StopPass), self._excusing_strays():
            self.run()
            is_whole = True
        self._context.read(self._report, self._words)
        return is_whole

    @contextmanager
    def _excusing_strays(self) -> Iterator[None]:
        """The host's steps and the checksums can fail on the values that stand in for stray reads."""
        try:
            yield
        except (InputError, PassFailed) as error:
            if isinstance(error, PassFailed) and not error.refused:
                raise
            if not self._is_set(report.STRAYED):
                raise CannotCheck(f"the pass with bounds checks failed: {error}") from None

    def _is_set(self, word: int) -> bool:
        value = np.empty(1, np.uint32)
        self._context.read(self._report, value, word * value.itemsize)
        return bool(value[0])

    def _act(self, action: Action) -> None:
        if isinstance(action, Call):
            # Each look waits for the device, so they get rarer as the pass goes on.
            if len(self._calls) > min(self._first_call, _MOST_LAUNCHES_BETWEEN_LOOKS):
                if self._is_set(self._stop_word):
                    raise StopPass
                self._first_call += len(self._calls)
                self._calls = []
            self._calls.append(action)
        super()._act(action)

    def _arguments(self, call: Call) -> list[Argument]:
        launch_number = np.uint32(self._first_call + len(self._calls) - 1)
        return [self._report, self._size_table(call), launch_number, *super()._arguments(call)]

    def _size_table(self, call: Call) -> Buffer:
        """The bytes behind each argument, or 0 for one that is no array."""
        sizes: list[int] = []
        for argument, parameter in zip(call.arguments, self.signatures[call.kernel], strict=True):
            if isinstance(argument, str):
                sizes.append(self.buffers.size(argument))
            elif isinstance(argument, int):
                sizes.append(argument * parameter.layout.size)
            else:
                sizes.append(0)
        key = tuple(sizes)
        if key not in self._size_tables:
            self._size_tables[key] = self._context.upload(np.array(sizes or [0], np.uint64))
        return self._size_tables[key]
