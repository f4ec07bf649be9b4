"""Follow each address back to the array that it comes from.

Every integer has a tag, which is 0 for a plain number and an array's own for a pointer. Tags add and subtract as the
values do, so `b + (a - b)` points into `a`. Most registers always have one tag. The others get a second register, in
which the kernel works it out as it runs.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from .arrays import Array, Arrays
from .syntax import Body, Instruction, bits_of, is_float, is_number, number_bits

TAG_BASE = 2**16  # plus an array's number. No sum or difference of two pointers then passes for a pointer.

Tag = int | str  # a constant, or the register whose tag is meant


class _Rule(NamedTuple):
    """How an instruction's result gets its tag: `first + second`, `first - second`, or either of them."""

    opcode: str  # add, sub or selp
    first: Tag
    second: Tag = 0


class Origins:
    def __init__(self, body: Body, arrays: Arrays) -> None:
        self._registers = body.registers
        self._arrays = arrays
        self.numbers = {array: number for number, array in enumerate(arrays.all, 1)}
        self._rules: defaultdict[str, list[_Rule]] = defaultdict(list)  # by the register that they are for
        for instruction in body.instructions:
            for register in instruction.results:
                self._rules[register].append(self._rule(instruction))
        self._tags: dict[str, int | None] = {}  # None if it varies
        self._propagate()
        self._followed: dict[str, str] = {}  # the registers that hold varying tags

    def array_of(self, base: str) -> Array | None:
        """The one array that this register or variable always points into."""
        tag = self._constant(self._tag(base))
        number = (tag or 0) - TAG_BASE
        return self._arrays.all[number - 1] if 1 <= number <= len(self._arrays.all) else None

    def follow(self, bases: Iterable[str]) -> list[str]:
        """Have the kernel work out these registers' tags. Give the new registers that this takes."""
        pending = list(map(self._tag, bases))
        while pending:
            tag = pending.pop()
            if isinstance(tag, str) and self._constant(tag) is None and tag not in self._followed:
                self._followed[tag] = f"%$checks$tag{len(self._followed)}"
                pending += [source for rule in self._rules.get(tag, ()) for source in (rule.first, rule.second)]
        return list(self._followed.values())

    def tag_operand(self, base: str) -> str:
        return self._operand(self._tag(base))

    def updates(self, instruction: Instruction) -> list[str]:
        """The instructions that keep the tags of its results up to date."""
        updates = []
        for register in filter(self._followed.__contains__, instruction.results):
            opcode, first, second = self._rule(instruction)
            operands = [self._followed[register], self._operand(first), self._operand(second)]
            if opcode == "selp":
                operands.append(instruction.operands[3])
            updates.append(str(Instruction(opcode, ("s32",), tuple(operands), instruction.guard)))
        return updates

    def _operand(self, tag: Tag) -> str:
        return self._followed[tag] if isinstance(tag, str) and tag in self._followed else str(self._constant(tag))

    def _constant(self, tag: Tag) -> int | None:
        return tag if isinstance(tag, int) else self._tags.get(tag, 0)

    def _tag(self, operand: str) -> Tag:
        if operand in self._registers:
            return operand
        array = None if is_number(operand) else self._arrays.named(operand)
        return TAG_BASE + self.numbers[array] if array else 0

    def _rule(self, instruction: Instruction) -> _Rule:
        if array := self._arrays.addressed_by(instruction):
            return _Rule("add", TAG_BASE + self.numbers[array])
        opcode, types, sources = instruction.opcode, instruction.types, instruction.operands[1:]
        has_vector = any(operand.startswith("{") for operand in instruction.operands)
        if has_vector or not types or any(is_float(type_) or bits_of(type_) < 32 for type_ in types):
            return _Rule("add", 0)
        if opcode in ("mov", "cvt", "cvta") or (opcode == "and" and _only_aligns(sources[1], types[0])):
            return _Rule("add", self._tag(sources[0]))
        if opcode in ("add", "or", "sub", "selp"):  # the compiler adds to an aligned pointer with `or`
            return _Rule(opcode.replace("or", "add"), self._tag(sources[0]), self._tag(sources[1]))
        if opcode in ("neg", "not"):
            return _Rule("sub", 0, self._tag(sources[0]))
        return _Rule("add", self._tag(sources[2]) if opcode == "mad" else 0)

    def _propagate(self) -> None:
        """A register's tag is first unknown, then a constant, and in the end it may vary."""
        before = None
        while before != self._tags:
            before = dict(self._tags)
            for register, rules in self._rules.items():
                tags = {self._outcome(rule) for rule in rules if self._is_known(rule)}
                if tags:
                    self._tags[register] = tags.pop() if len(tags) == 1 else None

    def _is_known(self, rule: _Rule) -> bool:
        return all(tag in self._tags or tag not in self._rules for tag in (rule.first, rule.second))

    def _outcome(self, rule: _Rule) -> int | None:
        first, second = self._constant(rule.first), self._constant(rule.second)
        if first is None or second is None:
            return None
        if rule.opcode == "selp":
            return first if first == second else None
        return (first + second if rule.opcode == "add" else first - second) % 2**32


def _only_aligns(mask: str, type_: str) -> bool:
    return is_number(mask) and bool(number_bits(mask, type_) >> (bits_of(type_) - 1))
