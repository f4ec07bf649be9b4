"""The buffer of 32-bit words that instrumented kernels report in, and what the numbers in it stand for."""

from dataclasses import dataclass, field
from typing import NamedTuple

# Its first words. The kernels write the first four, and the host the others.
STRAYED = 0  # an access was outside its array
FIRST_LAUNCH = 1  # the number of the first launch with such an access
HARMFUL = 2  # there was a stray write, which can land in any other data
GAVE_UP = 3  # a work-item left its loops early
FILL = 4  # the byte that stray reads get, or ONES
MOST_STRAYS = 5  # of one work-item, before it leaves its loops
LOCATING = 6  # whether the slots are wanted
UPPER_WORD = 7  # of the distances whose lower words the slots keep
HEADER_WORDS = 8

ONES = 0x100  # the integer 1, in any width

# After those there is a slot for each line, read or write, and array. It has the least distance from the array on
# either side, in elements, and the array's length. Each takes two words, the upper one first.
BEFORE, AFTER, LENGTH = 0, 2, 4
SLOT_WORDS = 6

UNKNOWN_ARRAY = 0


class ArrayName(NamedTuple):
    """What a report calls an array."""

    name: str
    position: int | None = None  # among the kernel's parameters
    axis: str | None = None  # of an image


@dataclass
class Legend:
    """The lines and the arrays of one program, by their numbers."""

    lines: dict[tuple[str, int], int] = field(default_factory=dict)
    arrays: dict[ArrayName, int] = field(default_factory=lambda: {ArrayName(""): UNKNOWN_ARRAY})

    def line(self, file: str, number: int) -> int:
        return self.lines.setdefault((file, number), len(self.lines))

    def array(self, name: ArrayName) -> int:
        return self.arrays.setdefault(name, len(self.arrays))

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """The shape of the slots, as an array of words."""
        return len(self.lines), 2, len(self.arrays), SLOT_WORDS


def constants(legend: Legend) -> dict[str, int]:
    """Return all that a kernel has to know about its report, by name."""
    return {
        "STRAYED": STRAYED,
        "FIRST_LAUNCH": FIRST_LAUNCH,
        "HARMFUL": HARMFUL,
        "GAVE_UP": GAVE_UP,
        "FILL": FILL,
        "MOST_STRAYS": MOST_STRAYS,
        "LOCATING": LOCATING,
        "UPPER_WORD": UPPER_WORD,
        "HEADER_WORDS": HEADER_WORDS,
        "ONES": ONES,
        "BEFORE": BEFORE,
        "AFTER": AFTER,
        "LENGTH": LENGTH,
        "SLOT_WORDS": SLOT_WORDS,
        "UNKNOWN_ARRAY": UNKNOWN_ARRAY,
        "ARRAYS": len(legend.arrays),
    }
