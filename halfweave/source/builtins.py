"""What the analyses and the transformations need to know about a language's built-in functions."""

from dataclasses import dataclass
from enum import Enum, auto


class BuiltinKind(Enum):
    """The families of built-ins whose arguments have a meaning of their own."""

    QUERY = auto()  # of the work-item's position, or of a size; the first argument, if any, is the dimension
    LOAD = auto()  # takes an offset and a pointer
    STORE = auto()  # takes a value, an offset and a pointer
    COPY = auto()  # of memory, by a whole group; takes the target and the source first
    PREFETCH = auto()
    ATOMIC = auto()
    IMAGE_READ = auto()  # takes the image first
    IMAGE_WRITE = auto()  # takes the image, the coordinates and the value
    CONVERSION = auto()
    REINTERPRETATION = auto()  # works on its operands' bits
    SELECT = auto()  # picks each component by an integer mask
    SHUFFLE = auto()  # picks components by their numbers
    CLAMP = auto()
    MINIMUM = auto()
    NEXT_AFTER = auto()
    NAN = auto()  # makes one with a code in its bits
    PRINT = auto()
    INSTRUCTION = auto()  # of one vendor's GPUs, which may do anything with its operands
    OTHER = auto()


@dataclass(frozen=True, kw_only=True)
class Builtin:
    """What one built-in function does."""

    kind: BuiltinKind
    is_repeatable: bool  # calling it twice is the same as calling it once

    # Positions and sizes
    is_position: bool  # of the work-item or its group, in the dimension that it is given
    is_own_position: bool  # of the work-item itself
    varies: bool  # the work-items of a group may get different results from the same arguments
    depends_on_groups: bool  # its result changes if the same work is launched as fewer work-items
    depends_on_slices: bool  # or if it is launched in slices, each with whole groups and an offset

    # Work-items that act together
    is_collective: bool  # all work-items of a group have to call it
    cooperates: bool  # it is collective, a fence, or a question about the sub-group
    synchronises: bool  # other work-items may look at this one's memory afterwards

    # Arithmetic
    is_generic: bool  # it can run in any floating-point type, and takes all such arguments in the same one
    is_generic_in_vectors: bool
    is_lanewise: bool  # its vector form does in each lane what its scalar form does
    is_cast: bool = False  # it does what a cast to its result's type does
    makes_vector: bool = False  # of its arguments, one for each lane
    only_copies: bool  # each component of its result is a component of an operand, in some work-item
    exact_form: str | None  # of one that exists for float alone: what takes its place in other types
    is_inexact: bool  # it is the cheaper form of another
    has_cheaper_forms: bool
    converts_to: str | None  # the format that a conversion gives
    cost: int  # a guess, in additions for each lane

    # Memory
    lanes: int | None  # of a load or a store that can be rewritten for another format
    accesses_halves: bool  # a load or a store that converts from or to half
    has_float_pixels: bool  # of an image's read or write
    compares_bits: bool  # an atomic that takes the memory, a pointer to the expected value, and the new value
    copies_values: bool  # an atomic that stores or returns values unchanged
    is_exchange: bool  # an atomic of the kind that locks are made of
    # It takes a pointer to any format first, and any other argument and its result are in that format.
    follows_pointer: bool = False
    only_reads_references: bool = False  # though they are not const

    def runs_in_any_format(self, lanes: int) -> bool:
        return self.is_generic if lanes == 1 else self.is_generic_in_vectors
