"""Add a bounds check before each of a kernel's accesses, in PTX, so that it does not matter what the C++ was.

The kernel takes three arguments before its own: the report, a table with the bytes behind each of its own, and the
launch's number. In the templates, `%#name` is one of the checks' own registers, and `#name` one of their labels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from halfweave.transforms.bounds.report import ArrayName, Legend

from .arrays import Array, Arrays, is_frame_pointer
from .bodies import parse_body
from .call_parameters import without_call_parameters
from .inlining import call_of, inlined
from .module import Function, Module
from .origins import TAG_BASE, Origins
from .printing import kernel_text
from .stray_reports import GIVE_UP, LEAVE, DetailedReports, QuickReports, ReportedArray, Stray, StrayReports
from .syntax import (
    Body,
    Instruction,
    Label,
    Place,
    Statement,
    Unsupported,
    Variable,
    base_and_offset,
    bits_of,
    is_address,
)

SourceLine = tuple[str, int]  # one of the author's files, and a line in it

_MARK = "$checks$"  # takes the place of #
_TABLE = f"{_MARK}table"
_ACCESSES = ("ld", "ldu", "st", "atom", "red")
_NOT_TO_ARRAYS = ("prefetch", "prefetchu", "tex", "tld4", "txq", "suld", "sust", "sured", "suq")
_PARAMETERS = [
    Variable(f"{_MARK}report", "param", "u64", 8, None),
    Variable(f"{_MARK}sizes", "param", "u64", 8, None),
    Variable(f"{_MARK}launch", "param", "u32", 4, None),
]
_REGISTERS = {
    **dict.fromkeys("report sizes address offset base size long".split(), "b64"),
    **dict.fromkeys("launch number".split(), "b32"),
    "p": "pred",
}
_ENTRY_BYTES = 16  # in the table of arrays: a generic address and a size

_START = """
ld.param.u64 %#report, [#report]; cvta.to.global.u64 %#report, %#report;
ld.param.u64 %#sizes, [#sizes]; cvta.to.global.u64 %#sizes, %#sizes;
ld.param.u32 %#launch, [#launch];
"""
_TEST = """
sub.s64 %#offset, %#address, {base}; sub.s64 %#long, {size}, {bytes};
setp.gt.s64 %#p, %#offset, %#long; setp.lt.or.s64 %#p, %#offset, 0, %#p; @%#p bra {stray};
"""
# A pointer whose tag names no array, such as one that was kept in memory, belongs to the array that it points into.
_LOOK_UP = """
sub.u32 %#number, {tag}, {first_tag}; setp.lt.u32 %#p, %#number, {count}; add.u32 %#number, %#number, 1;
@%#p bra {found};
mov.u32 %#number, {count};
{search}:
{load_entry}
sub.s64 %#offset, %#address, %#base; setp.lt.u64 %#p, %#offset, %#size; setp.eq.or.u32 %#p, %#number, 0, %#p;
@%#p bra {found};
sub.u32 %#number, %#number, 1; bra {search};
{found}:
{load_entry}
"""
_LOAD_ENTRY = f"""
mov.u64 %#long, #table; mad.wide.u32 %#long, %#number, {_ENTRY_BYTES}, %#long;
ld.local.v2.u64 {{%#base, %#size}}, [%#long];
"""


class Described(NamedTuple):
    name: str
    element_bytes: int


class SourceNames(Protocol):
    """What the author of one kernel calls things."""

    @property
    def buffers(self) -> dict[int, Described]:
        """The parameters that are given buffers, by position."""

    def line(self, places: Sequence[Place]) -> SourceLine:
        """The innermost of these that the author wrote."""

    def describe(self, variable: Variable, lines: Sequence[SourceLine], access_bytes: int) -> Described:
        """An array in this variable, which these lines access with values of so many bytes."""


class CheckedKernel(NamedTuple):
    text: str
    legend: Legend


class _Access(NamedTuple):
    base: str
    offset: int
    size: int
    array: Array | None  # if it is always the same


def with_checks(module: Module, kernel: Function, names: SourceNames, *, detailed: bool) -> CheckedKernel:
    """Without details, it reports no more than that it strayed. It raises `Unsupported` if it cannot be checked."""
    body = _without_messages(inlined(module, kernel))
    reports = DetailedReports(body.registers) if detailed else QuickReports()
    checks = _Checks(body, Arrays(module, kernel, body, names.buffers), names, reports)
    # The checks take registers, and the kernel still has to run in blocks of any size that it could before.
    directives = kernel.directives if kernel.most_threads else ".maxntid 1024, 1, 1"
    text = kernel_text(kernel.name, [*_PARAMETERS, *kernel.parameters], directives, checks.checked_body())
    return CheckedKernel(text, checks.legend)


def _without_messages(body: Body) -> Body:
    """Nothing is printed twice. A failed assertion only ends its thread, and is left for a plain pass to report."""
    statements: list[Statement] = []
    for statement in body.statements:
        if isinstance(statement, Instruction) and statement.opcode == "call":
            callee = call_of(statement).target
            if callee == "vprintf":
                continue
            if callee == "__assertfail":
                statement = Instruction("trap", (), ())
        statements.append(statement)
    return without_call_parameters(replace(body, statements=statements))


class _Checks:
    def __init__(self, body: Body, arrays: Arrays, names: SourceNames, reports: StrayReports) -> None:
        self._body = body
        self._arrays = arrays
        self._names = names
        self._reports = reports
        self._origins = Origins(body, arrays)
        found = {instruction: self._access(instruction) for instruction in body.instructions}
        self._accesses = {instruction: access for instruction, access in found.items() if access}
        self._stray_paths: list[str] = []
        self.legend = Legend()
        lines = {names.line(instruction.places) for instruction in self._accesses}
        for file, number in sorted(lines, key=lambda line: (line[1], line[0])):
            self.legend.line(file, number)

    def checked_body(self) -> Body:
        looked_up = [access.base for access in self._accesses.values() if access.array is None]
        tags = self._origins.follow(looked_up)
        start = [_START, self._reports.start(), *map(self._array_start, self._arrays.all)]
        start += [f"mov.u32 {tag}, 0;" for tag in tags]
        variables = dict(self._body.variables)
        if looked_up:
            start += self._table()
            size = _ENTRY_BYTES * (len(self._arrays.all) + 1)
            variables[_TABLE] = Variable(_TABLE, "local", "b8", _ENTRY_BYTES, size)
        middle = [text for statement in self._body.statements for text in self._checked(statement)]
        reported = list(map(self._reported, self._arrays.all))
        end = [f"bra {LEAVE};", *self._stray_paths, self._reports.end(reported, len(self.legend.arrays))]
        text = "\n".join([*start, *middle, *end]).replace("#", _MARK)
        registers = self._body.registers | self._own_registers() | dict.fromkeys(tags, "b32")
        return Body(registers, variables, parse_body(text).statements)

    def _own_registers(self) -> dict[str, str]:
        registers = {**_REGISTERS, **self._reports.registers}
        for number in self._origins.numbers.values():
            registers |= dict.fromkeys((f"start{number}", f"generic{number}", f"size{number}"), "b64")
        return {f"%{_MARK}{name}": type_ for name, type_ in registers.items()}

    def _access(self, instruction: Instruction) -> _Access | None:
        """None if it needs no check."""
        address = next(filter(is_address, instruction.operands), None)
        if address is None or instruction.opcode in _NOT_TO_ARRAYS:
            return None
        if instruction.opcode not in _ACCESSES:
            raise Unsupported(f"the instruction `{instruction.name}`")
        base, offset = base_and_offset(address)
        is_register = base in self._body.registers
        if is_frame_pointer(base) or (instruction.space == "param" and not is_register):
            return None
        lanes = next((int(modifier[1:]) for modifier in instruction.modifiers if modifier in ("v2", "v4", "v8")), 1)
        size, array = lanes * bits_of(instruction.types[-1]) // 8, self._origins.array_of(base)
        if array and not is_register and 0 <= offset <= (array.size or 0) - size:
            return None
        return _Access(base, offset, size, array if array and instruction.space in (None, array.space) else None)

    def _array_start(self, array: Array) -> str:
        """Set its first address in its own space and as a generic one, and its size."""
        number, name = self._origins.numbers[array], array.variable.name
        start, generic, size = f"%#start{number}", f"%#generic{number}", f"%#size{number}"
        if array.position is not None:
            addresses = f"ld.param.u64 {generic}, [{name}]; cvta.to.global.u64 {start}, {generic};"
            return f"{addresses} ld.global.u64 {size}, [%#sizes+{8 * array.position}];"
        addresses = f"mov.u64 {start}, {name}; add.u64 {start}, {start}, {array.start};"
        addresses += f" cvta.{array.space}.u64 {generic}, {start};"
        if array.size is None:
            return f"{addresses} mov.u32 %#number, %dynamic_smem_size; cvt.u64.u32 {size}, %#number;"
        return f"{addresses} mov.u64 {size}, {array.size};"

    def _table(self) -> Iterator[str]:
        yield "mov.u64 %#long, 0; st.local.v2.u64 [#table], {%#long, %#long};"
        for number in self._origins.numbers.values():
            yield f"st.local.v2.u64 [#table+{_ENTRY_BYTES * number}], {{%#generic{number}, %#size{number}}};"

    def _checked(self, statement: Statement) -> list[str]:
        if isinstance(statement, Label):
            return [f"{statement.name}:"]
        if statement.opcode in ("ret", "exit", "trap"):
            return [str(Instruction("bra", (), (GIVE_UP if statement.opcode == "trap" else LEAVE,), statement.guard))]
        updates = self._origins.updates(statement)
        if statement not in self._accesses:
            return [str(statement), *updates]
        after = f"#after{len(self._stray_paths)}"
        skip = [f"@{statement.opposite_guard} bra {after};"] if statement.guard else []
        return [*skip, *self._test(statement, after), str(statement), f"{after}:", *updates]

    def _test(self, instruction: Instruction, after: str) -> list[str]:
        access, site = self._accesses[instruction], len(self._stray_paths)
        is_short = bits_of(self._body.registers.get(access.base, "b64")) == 32  # as shared addresses can be
        steps = [f"{'cvt.s64.s32' if is_short else 'mov.b64'} %#address, {access.base};"]
        steps.append(f"add.s64 %#address, %#address, {access.offset};")
        if access.array:
            number = self._origins.numbers[access.array]
            array, size = str(number), f"%#size{number}"
            base = f"%#start{number}" if instruction.space else f"%#generic{number}"
        else:
            array, size, base = "%#number", "%#size", "%#base"
            steps += self._look_up(access, instruction.space, site)
        stray = Stray(instruction, self.legend.lines[self._names.line(instruction.places)], array, size)
        self._stray_paths.append(f"#stray{site}: {self._reports.instead_of(stray, after)}")
        return [*steps, _TEST.format(base=base, size=size, bytes=access.size, stray=f"#stray{site}")]

    def _look_up(self, access: _Access, space: str | None, site: int) -> Iterator[str]:
        if space:
            yield f"cvta.{space}.u64 %#address, %#address;"
        yield _LOOK_UP.format(
            tag=self._origins.tag_operand(access.base),
            first_tag=TAG_BASE + 1,
            count=len(self._arrays.all),
            load_entry=_LOAD_ENTRY,
            search=f"#search{site}",
            found=f"#found{site}",
        )

    def _reported(self, array: Array) -> ReportedArray:
        if array.position is not None:
            described = self._names.buffers[array.position]
        else:
            own = [instruction for instruction, access in self._accesses.items() if access.array == array]
            lines = [self._names.line(instruction.places) for instruction in own]
            access_bytes = min((self._accesses[access].size for access in own), default=array.variable.alignment)
            described = self._names.describe(array.variable, lines, access_bytes)
        in_legend = self.legend.array(ArrayName(described.name, array.position))
        return ReportedArray(in_legend, f"%#size{self._origins.numbers[array]}", described.element_bytes)
