"""Decide whether each byte offset is a whole number of elements. Only then can a variant rescale it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from halfweave.core.formats import width
from halfweave.core.layouts import ParameterAt
from halfweave.source.program import ByteOffset, Program, Role
from halfweave.source.sources import Sources

from .multiples import Multiples

_LONGEST_QUOTE = 40  # characters


class OffsetFacts(NamedTuple):
    """What a campaign tells about byte offsets."""

    arguments: Mapping[ParameterAt, Collection[int]]  # all the values that its launches give, where those are known
    stated: Collection[str]  # the buffers that it says are reached in whole elements


class Memory(NamedTuple):
    """What a declaration shares its memory with."""

    declarations: Collection[int]
    buffers: Sequence[str]


def doubtful_offsets(
    sources: Sources, facts: OffsetFacts | None, memory_of: Callable[[int], Memory]
) -> Iterator[tuple[int, str]]:
    """Yield the pointers that a byte offset may leave in the middle of a number, each with the reason."""
    for program in sources.programs:
        if program.byte_offsets:
            multiples = Multiples(program.tree, facts.arguments if facts else {})
            for offset in program.byte_offsets:
                if reason := _doubt(program, offset, multiples, facts, memory_of(offset.home)):
                    yield offset.home, reason


def _doubt(
    program: Program, offset: ByteOffset, multiples: Multiples, facts: OffsetFacts | None, memory: Memory
) -> str | None:
    place, size = program.text.place(offset.term.span.start), width(program.declarations[offset.home].type.base)
    sharing = (program.declarations[index] for index in memory.declarations)
    if any(other.role is Role.FIELD and (other.array or not other.type.depth) for other in sharing):
        return f"a byte offset may lead from it to other parts of its struct ({place})"
    if multiples.factor(offset.term) >= size:
        return None

    text = program.tree.text(offset.term.span, {})
    quoted = f"its byte offset '{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + '…'}'"
    if (value := multiples.counterexample(offset.term, size)) is not None:
        return f"{quoted} can be {value}, which is no multiple of {size} ({place})"
    doubt = f"{quoted} is not known to be a multiple of {size} ({place})"
    if facts is None:
        return f"{doubt}; a campaign's arguments may show that it is"
    if not memory.buffers:
        return doubt
    unstated = [buffer for buffer in memory.buffers if buffer not in facts.stated]
    return f"{doubt}; if it always is, give the buffer '{unstated[0]}' `whole_elements = true`" if unstated else None
