"""The PTX with which a thread reports its stray accesses, in the buffer that `transforms.bounds.report` lays out.

In the templates, `%#name` is one of the checks' own registers, and `#name` one of their labels.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from halfweave.transforms.bounds import report

from .syntax import Instruction, bits_of, elements

LEAVE, GIVE_UP = "#leave", "#give_up"  # where a thread goes to end, and to end early

_WORD = 4
_IN_UNKNOWN_ARRAY = 2**30  # added to the rank of such an access, so that any other is reported first
_OFFSETS = {name: _WORD * words for name, words in report.constants(report.Legend()).items()}  # in bytes

_START = """
mov.u32 %#strays, 0; mov.u32 %#harmful, 0; mov.u32 %#best_rank, -1; mov.u32 %#best_array, 0;
mov.u64 %#best_distance, 0; mov.u64 %#best_offset, 0;
ld.global.u32 %#most_strays, [%#report+{MOST_STRAYS}];
ld.global.u32 %#word, [%#report+{FILL}];
cvt.u64.u32 %#fill64, %#word;
mul.lo.u64 %#fill64, %#fill64, 0x0101010101010101;
setp.eq.u32 %#p, %#word, {ones};
selp.b64 %#fill64, 1, %#fill64, %#p;
cvt.u32.u64 %#fill32, %#fill64; cvt.u16.u64 %#fill16, %#fill64;
"""
# A thread keeps only the stray access that would be reported first: by rank, and then by its bytes from the array.
_NOTE = """
not.b64 %#distance, %#offset; sub.s64 %#long, %#offset, {size};
max.s64 %#distance, %#distance, %#long; max.s64 %#distance, %#distance, 0;
setp.eq.u32 %#p, {array}, 0; selp.u32 %#word, {rank_if_unknown}, {rank}, %#p;
setp.lt.u64 %#p, %#distance, %#best_distance;
setp.eq.and.u32 %#p, %#word, %#best_rank, %#p;
setp.lt.or.u32 %#p, %#word, %#best_rank, %#p;
selp.u32 %#best_rank, %#word, %#best_rank, %#p; selp.u32 %#best_array, {array}, %#best_array, %#p;
selp.u64 %#best_distance, %#distance, %#best_distance, %#p; selp.u64 %#best_offset, %#offset, %#best_offset, %#p;
or.b32 %#harmful, %#harmful, {writes};
add.u32 %#strays, %#strays, 1; setp.gt.u32 %#p, %#strays, %#most_strays; @%#p bra #give_up;
"""
_END = """
#give_up:
st.global.u32 [%#report+{GAVE_UP}], 1;
#leave:
setp.eq.u32 %#p, %#strays, 0; @%#p ret;
st.global.u32 [%#report+{STRAYED}], 1;
red.global.or.b32 [%#report+{HARMFUL}], %#harmful;
atom.global.min.u32 %#word, [%#report+{FIRST_LAUNCH}], %#launch;
setp.lt.u32 %#p, %#word, %#launch; @%#p ret;

mov.u32 %#number, 0; mov.u64 %#size, 0; mov.u64 %#long, 1;
{choose_array}
div.u64 %#distance, %#best_distance, %#long; div.u64 %#size, %#size, %#long;

and.b32 %#word, %#best_rank, {rank_mask}; xor.b32 %#word, %#word, 1;
mad.lo.u32 %#word, %#word, {arrays}, %#number;
mad.wide.u32 %#base, %#word, {SLOT_WORDS}, %#report; add.u64 %#base, %#base, {HEADER_WORDS};
mov.b64 {{%#word, %#upper}}, %#size;
st.global.u32 [%#base+{LENGTH}], %#upper; st.global.u32 [%#base+{lower_length}], %#word;

setp.lt.s64 %#p, %#best_offset, 0; selp.u64 %#long, {BEFORE}, {AFTER}, %#p; add.u64 %#base, %#base, %#long;
mov.b64 {{%#word, %#upper}}, %#distance;
red.global.min.u32 [%#base], %#upper;
ld.global.u32 %#number, [%#report+{UPPER_WORD}]; setp.eq.u32 %#p, %#upper, %#number;
@%#p red.global.min.u32 [%#base+4], %#word;
ret;
"""
_CHOOSE_ARRAY = """
setp.eq.u32 %#p, %#best_array, {array};
selp.u32 %#number, {in_legend}, %#number, %#p; selp.u64 %#size, {size}, %#size, %#p;
selp.u64 %#long, {element_bytes}, %#long, %#p;
"""


class Stray(NamedTuple):
    """An access, once it is known to be outside its array. `%#offset` then has its offset in bytes."""

    instruction: Instruction
    line: int  # its number in the legend, where lower lines come first
    array: str  # the operand with its array's number, which is 0 if that is not known
    size: str  # the operand with that array's bytes


class ReportedArray(NamedTuple):
    in_legend: int
    size: str  # an operand
    element_bytes: int


class StrayReports(ABC):
    registers: Mapping[str, str] = {}  # that it needs, beside those of the checks, with their types

    @abstractmethod
    def start(self) -> str: ...

    @abstractmethod
    def instead_of(self, stray: Stray, after: str) -> str:
        """What a thread does in place of a stray access. It may go on at the label `after`."""

    @abstractmethod
    def end(self, arrays: Sequence[ReportedArray], arrays_in_legend: int) -> str:
        """The code at `LEAVE` and `GIVE_UP`."""


class QuickReports(StrayReports):
    """A thread only says that it has strayed, and ends. Barriers and shuffles do not wait for it then."""

    def start(self) -> str:
        return ""

    def instead_of(self, stray: Stray, after: str) -> str:
        return "bra #strayed;"

    def end(self, arrays: Sequence[ReportedArray], arrays_in_legend: int) -> str:
        return f"#strayed: st.global.u32 [%#report+{_OFFSETS['STRAYED']}], 1; {GIVE_UP}: {LEAVE}: ret;"


class DetailedReports(StrayReports):
    """A thread goes on, with the report's fill for what a stray access reads, and says where it was when it ends."""

    registers = {
        **dict.fromkeys("strays most_strays harmful best_rank best_array word upper fill32".split(), "b32"),
        **dict.fromkeys("distance best_distance best_offset fill64".split(), "b64"),
        "fill16": "b16",
    }

    def __init__(self, kernels_registers: Mapping[str, str]) -> None:
        self._types = kernels_registers

    def start(self) -> str:
        return _START.format(ones=report.ONES, **_OFFSETS)

    def instead_of(self, stray: Stray, after: str) -> str:
        instruction = stray.instruction
        writes = instruction.opcode not in ("ld", "ldu")
        rank = 2 * stray.line + (0 if writes else 1)
        note = _NOTE.format(
            size=stray.size, array=stray.array, rank=rank, rank_if_unknown=rank + _IN_UNKNOWN_ARRAY, writes=int(writes)
        )
        targets = elements(instruction.operands[0]) if instruction.has_result else ()
        fills = [self._fill(target, instruction.types[-1]) for target in targets if target != "_"]
        return " ".join([note, *fills, f"bra {after};"])

    def _fill(self, register: str, type_: str) -> str:
        held, loaded = bits_of(self._types[register]), bits_of(type_)
        if held == loaded:
            return f"mov.b{held} {register}, %#fill{held};"
        sign = "s" if type_.startswith("s") else "u"
        return f"cvt.{sign}{held}.{sign}{loaded} {register}, %#fill64;"

    def end(self, arrays: Sequence[ReportedArray], arrays_in_legend: int) -> str:
        choices = [_CHOOSE_ARRAY.format(array=number, **array._asdict()) for number, array in enumerate(arrays, 1)]
        return _END.format(
            choose_array="".join(choices),
            arrays=arrays_in_legend,
            rank_mask=_IN_UNKNOWN_ARRAY - 1,
            lower_length=_OFFSETS["LENGTH"] + _WORD,
            **_OFFSETS,
        )
