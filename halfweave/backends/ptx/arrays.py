"""Find the arrays that a kernel can reach: its buffers, its variables, and the parts of its stack frames."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from .module import Function, Module
from .syntax import NAME, Body, Instruction, Variable, base_and_offset, is_number

_FRAME_POINTER = re.compile(r"%SPL?(\$c\d+)?")  # the generic one and the local one, with the suffix of an inlined call


class Array(NamedTuple):
    variable: Variable  # that it is in, or the kernel's parameter that points to it
    start: int
    size: int | None  # in bytes; None if the launch gives it
    position: int | None = None  # of that parameter

    @property
    def space(self) -> str:
        return self.variable.space if self.position is None else "global"


def is_frame_pointer(register: str) -> bool:
    return bool(_FRAME_POINTER.fullmatch(register))


class Arrays:
    def __init__(self, module: Module, kernel: Function, body: Body, pointers: Collection[int]) -> None:
        """`pointers` are the positions of the parameters that are given buffers."""
        self._frames = {  # by the suffix of their pointers
            move.operands[0].removeprefix("%SPL"): move.operands[1]
            for move in body.instructions
            if move.opcode == "mov" and is_frame_pointer(move.operands[0])
        }
        self._buffers = {
            parameter.name: Array(parameter, 0, None, position)
            for position, parameter in enumerate(kernel.parameters)
            if position in pointers
        }
        self._in_variables = {(array.variable.name, array.start): array for array in self._find(module, kernel, body)}
        self.all = [*self._buffers.values(), *self._in_variables.values()]

    def named(self, operand: str) -> Array | None:
        """The variable in an operand such as `table+8`."""
        name, _ = base_and_offset(operand)
        return None if name in self._frames.values() else self._in_variables.get((name, 0))

    def addressed_by(self, instruction: Instruction) -> Array | None:
        """The array whose first address it gives, if that is a buffer or a part of a frame."""
        if instruction.opcode == "ld" and instruction.space == "param":
            return self._buffers.get(base_and_offset(instruction.operands[1])[0])
        place = self._place_in_frame(instruction)
        return self._in_variables[place] if place else None

    def _place_in_frame(self, instruction: Instruction) -> tuple[str, int] | None:
        """NVIDIA's compiler adds a local variable's offset to the frame pointer, and anything else in a second step."""
        if instruction.opcode != "add" or not is_number(instruction.operands[2]):
            return None
        pointer = _FRAME_POINTER.fullmatch(instruction.operands[1])
        return (self._frames[pointer[1] or ""], int(instruction.operands[2])) if pointer else None

    def _find(self, module: Module, kernel: Function, body: Body) -> Iterator[Array]:
        starts: defaultdict[str, set[int]] = defaultdict(lambda: {0})
        for name, start in filter(None, map(self._place_in_frame, body.instructions)):
            starts[name].add(start)
        for variable in _variables_in_use(module, kernel, body):
            for start, end in pairwise([*sorted(starts[variable.name]), variable.size]):
                is_extern = variable.space == "shared" and not variable.size
                yield Array(variable, start, None if is_extern else end - start)


def _variables_in_use(module: Module, kernel: Function, body: Body) -> list[Variable]:
    """Those that it names, and those that their initial values point to. A parameter counts if its address is taken."""
    declared = module.variables | body.variables | {parameter.name: parameter for parameter in kernel.parameters}
    pending = [
        name for instruction in body.instructions if not _passes_value(instruction) for name in instruction.inputs
    ]
    found: dict[str, Variable] = {}
    while pending:
        name = pending.pop()
        if name in declared and name not in found:
            found[name] = declared[name]
            pending += NAME.findall(" ".join(declared[name].initial_values))
    return [variable for name, variable in declared.items() if name in found]


def _passes_value(instruction: Instruction) -> bool:
    return instruction.opcode == "call" or (instruction.opcode in ("ld", "st") and instruction.space == "param")
