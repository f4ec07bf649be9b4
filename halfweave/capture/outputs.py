"""Make outputs of what a program has read back.

That is a buffer itself if it is read whole and then stays as it is. Otherwise a copy is taken at its last read. Values
that shrink from read to read, as a residual does, end as mere rounding, so all their reads are scored together.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array, as_doubles
from halfweave.core.formats import FORMATS
from halfweave.measure.magnitudes import rms
from halfweave.measure.read_back import ReadBack

from .memory import Timeline
from .steps import Buffer, Reading, Step, copy_step
from .trace import ZEROS, Trace

_SHRUNK = 0.01  # the last read's share of the RMS of all
_MOST_IN_RESIDUAL = 4096  # values, as in the sums of work-groups. A field that fades is a result to its end.
_MOST_BYTES_OF_READS = 2**24


class Pass(NamedTuple):
    steps: list[Step]
    reads: list[ReadBack]
    launch_before: list[int]  # for each of the reads


def has_shrunk(last: Array, every: Array) -> bool:
    if last.dtype.kind != "f" or last.size > _MOST_IN_RESIDUAL:
        return False
    return rms(as_doubles(last).ravel()) < _SHRUNK * rms(as_doubles(every).ravel())


def with_outputs(timeline: Timeline, trace: Trace, kernel_at: Mapping[int, str]) -> Pass:
    """`kernel_at` has the kernels' names by the numbers of their launches."""

    def values_of(reading: Reading) -> Array:
        layout = reading.buffer.layout
        raw = trace.data(ZEROS if reading.position is None else reading.position, reading.elements * layout.size)
        return layout.unpack(raw)[()]

    copies: dict[int, Step] = {}  # by the place of their reads among the events
    for buffer in list(timeline.buffers):
        if not buffer.reads:
            # Where the device shares the host's memory, a program can look at results without a call.
            buffer.is_output = buffer.is_host_memory and buffer.had_results
        elif _shrinks(buffer, values_of):
            copies |= _copies_of_all_reads(timeline, buffer)
        else:
            # A buffer may take one kernel's results to the host, and later another's.
            after_kernel: dict[str, list[Reading]] = defaultdict(list)
            for read in buffer.reads:
                after_kernel[kernel_at[read.launch]].append(read)
            for reads in after_kernel.values():
                copies |= _copy_of_last_read(timeline, buffer, reads)

    whole = Pass([], [], [])
    for event in timeline.events:
        if isinstance(event, Step):
            whole.steps.append(event)
            continue
        buffer, first, elements, position, launch, at = event
        after = len(whole.steps)
        whole.reads.append(ReadBack(after=after, buffer=buffer.name, first=first, elements=elements, position=position))
        whole.launch_before.append(launch)
        if at in copies:
            whole.steps.append(copies[at])
    return whole


def _shrinks(buffer: Buffer, values_of: Callable[[Reading], Array]) -> bool:
    reads, layout = buffer.reads, buffer.layout
    if buffer.image or layout.is_struct or layout.leaves[0].base not in FORMATS:
        return False
    is_one_range = len({(read.first, read.elements) for read in reads}) == 1
    if not is_one_range or len(reads) * reads[0].elements * layout.size > _MOST_BYTES_OF_READS:
        return False
    return has_shrunk(values_of(reads[-1]), np.concatenate(list(map(values_of, reads))))


def _new_output(timeline: Timeline, name: str, like: Buffer, shape: tuple[int, ...]) -> Buffer:
    output = Buffer(timeline.names.new(name), like.layout, shape, like.image, is_output=True)
    timeline.buffers.append(output)
    return output


def _copies_of_all_reads(timeline: Timeline, buffer: Buffer) -> dict[int, Step]:
    count = buffer.reads[0].elements
    output = _new_output(timeline, f"{buffer.name}_reads", buffer, (len(buffer.reads), count))
    return {
        read.at: copy_step(buffer, read.first, output, number * count, count)
        for number, read in enumerate(buffer.reads)
    }


def _copy_of_last_read(timeline: Timeline, buffer: Buffer, reads: Sequence[Reading]) -> dict[int, Step]:
    first = min(read.first for read in reads)
    count = max(read.first + read.elements for read in reads) - first
    last, is_whole = reads[-1], count == buffer.elements
    if is_whole and buffer.changed_at <= last.at:
        buffer.is_output = True
        return {}
    output = _new_output(timeline, f"{buffer.name}_read", buffer, buffer.shape if is_whole else (count,))
    if buffer.start is not None and not is_whole:  # so that it is seen whether a variant delivers the change
        output.start = buffer.start[first * buffer.layout.size :][: count * buffer.layout.size]
    return {last.at: copy_step(buffer, first, output, 0, count)}
