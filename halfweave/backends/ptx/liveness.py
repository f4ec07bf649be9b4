"""Find the registers whose values are still needed at some of a body's instructions."""

from collections.abc import Callable, Iterable

from .syntax import Body, Instruction, Label


def live_at(body: Body, is_wanted: Callable[[Instruction], bool]) -> set[str]:
    """The registers that are live before any wanted instruction. The body has no calls and no jump tables."""
    bit_of = {name: 1 << number for number, name in enumerate(body.registers)}

    def bits(names: Iterable[str]) -> int:
        return sum(bit_of.get(name, 0) for name in set(names))

    effects = {
        instruction: (bits(instruction.inputs), 0 if instruction.guard else bits(instruction.results))
        for instruction in body.instructions
    }
    at_labels: dict[str, int] = {}
    while True:
        before, live, found = dict(at_labels), 0, 0
        for statement in reversed(body.statements):
            if isinstance(statement, Label):
                at_labels[statement.name] = live
                continue
            if statement.opcode in ("bra", "ret", "exit", "trap") and not statement.guard:
                live = 0
            if statement.opcode == "bra":
                live |= at_labels.get(statement.operands[0], 0)
            read, overwritten = effects[statement]
            live = live & ~overwritten | read
            if is_wanted(statement):
                found |= live
        if at_labels == before:
            return {name for name, bit in bit_of.items() if found & bit}
