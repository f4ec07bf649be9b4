"""Read the first stray access out of the report that a kernel with detailed bounds checks has written."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from halfweave.campaign.walk import Call
from halfweave.core.arrays import Array
from halfweave.transforms.bounds import report
from halfweave.transforms.bounds.access import CannotCheck, OutOfBounds
from halfweave.transforms.bounds.report import Legend

UNSET = 0xFFFFFFFF  # a word of the report that no work-item has lowered


class Stray(NamedTuple):
    access: OutOfBounds
    distance: int  # from the array
    side: int
    array: int  # its number in the legend

    @property
    def is_in_unknown_array(self) -> bool:
        return self.array == report.UNKNOWN_ARRAY


def first_stray(words: Array, legend: Legend, call: Call) -> Stray:
    """The one on the lowest line, a write before a read, with the index nearest the array."""
    stray = min(_strays(words, legend, call), key=_order)
    if stray.is_in_unknown_array:
        place = f"{stray.access.file}:{stray.access.line}"
        raise CannotCheck(f"{place}: it is not known which array this pointer points into")
    return stray


def _order(stray: Stray) -> tuple[bool, int, str, bool, int, int, int]:
    access = stray.access
    return (
        stray.is_in_unknown_array,
        access.line,
        access.file,
        not access.writes,
        stray.distance,
        stray.side,
        stray.array,
    )


def _strays(words: Array, legend: Legend, call: Call) -> Iterator[Stray]:
    lines, arrays = list(legend.lines), list(legend.arrays)
    slots = words[report.HEADER_WORDS :][: math.prod(legend.shape)].reshape(legend.shape)
    for side in (report.BEFORE, report.AFTER):
        for line, writes, array in np.argwhere(slots[..., side] != UNSET).tolist():
            slot = slots[line, writes, array]
            distance, length = _two_words(slot[side:]), _two_words(slot[report.LENGTH :])
            file, line_number = lines[line]
            name, position, axis = arrays[array]
            argument = None if position is None else call.arguments[position]
            access = OutOfBounds(
                array=name,
                buffer=argument if isinstance(argument, str) else None,
                kernel=call.kernel,
                file=file,
                line=line_number,
                index=-1 - distance if side == report.BEFORE else length + distance,
                length=length,
                writes=bool(writes),
                axis=axis,
            )
            yield Stray(access, distance, side, array)


def _two_words(words: Array) -> int:
    return int(words[0]) << 32 | int(words[1])
