"""Confirm the speedups of variants whose passes are long, on whole passes that take turns with the original's."""

import math
from collections.abc import Sequence
from functools import partial

from halfweave.measure import timing
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.parts.choice import Parts
from halfweave.runner.child.parts.turns import Division, PassInTurns

from .busy import WatchedBatch
from .candidates import Candidate
from .samples import Times

# Seconds of the original, which more than the fewest rounds may take.
_ENOUGH, _ENOUGH_IF_THOROUGH = 1.5, 4.0
_ENOUGH_ROUNDS, _ENOUGH_ROUNDS_IF_THOROUGH = 24, 48


def time_whole_passes(
    batch: Sequence[Candidate], baselines: Sequence[Executable], parts: Parts, watched: WatchedBatch, *, thorough: bool
) -> list[Times]:
    """The first baseline is the original. All have made a whole pass."""
    executables = [*baselines, *(candidate.executable for candidate in batch)]
    division = parts.division.for_fastest(min(executable.record.device_seconds for executable in executables))
    saved_bytes = sum(executable.buffers.saved_bytes for executable in executables) if division.turns > 1 else 0
    with baselines[0].memory.room_for_states(saved_bytes) as has_room:
        division = division if has_room else division._replace(turns=1)
        return _time_in_turns(executables, len(baselines), division, watched, thorough=thorough)


def _time_in_turns(
    executables: Sequence[Executable], first: int, division: Division, watched: WatchedBatch, *, thorough: bool
) -> list[Times]:
    """The candidates start at `first`."""
    passes = [PassInTurns(executable, executable.record, division) for executable in executables]
    seconds, rounds = (_ENOUGH_IF_THOROUGH, _ENOUGH_ROUNDS_IF_THOROUGH) if thorough else (_ENOUGH, _ENOUGH_ROUNDS)
    repeats = min(int(seconds / division.whole.device_seconds), math.ceil(rounds / division.turns))
    repeats = max(repeats, math.ceil(timing.FEWEST_PAIRS / division.turns))
    runs = [partial(whole.take_turn, watched.steady) for whole in passes]
    samples = timing.time_rounds(runs, repeats * division.turns)
    is_divided = division.turns > 1
    # Turns may differ in their work, so their spread says nothing of the device.
    busy = watched.was_disturbed if is_divided else watched.was_busy(samples[0])
    return [
        Times("turns" if is_divided else "passes", own, samples[0], samples[first - 1], [], whole.kernel_seconds, busy)
        for own, whole in zip(samples[first:], passes[first:], strict=True)
    ]
