"""Split the instructions on packed pairs, such as `add.f16x2`, into those on single values."""

from collections.abc import Iterator
from dataclasses import replace

from halfweave.backends.ptx.syntax import Body, Instruction, Statement, bits_of, elements, is_address

_ONLY_MOVING = ("mov", "ld", "st", "selp")


def without_pairs(body: Body) -> Body:
    splitter = _Splitter(body)
    statements: list[Statement] = []
    for statement in body.statements:
        if isinstance(statement, Instruction) and _computes_on_pairs(statement):
            statements += splitter.split(statement)
        else:
            statements.append(statement)
    return replace(body, registers=splitter.registers, statements=statements)


def _computes_on_pairs(instruction: Instruction) -> bool:
    is_vector = any(operand.startswith("{") for operand in instruction.operands)
    has_pairs = any(type_.endswith("x2") for type_ in instruction.types)
    return has_pairs and not is_vector and instruction.opcode not in _ONLY_MOVING


class _Splitter:
    def __init__(self, body: Body) -> None:
        self.registers = dict(body.registers)

    def split(self, instruction: Instruction) -> Iterator[Instruction]:
        source_type = instruction.types[-1]
        halves: list[tuple[str, ...]] = []  # of each source, the low one first
        for operand in instruction.operands[1:] if instruction.has_result else instruction.operands:
            if source_type.endswith("x2") and not is_address(operand) and not self._is_predicate(operand):
                halves.append(self._new_pair(source_type))
                yield _move(instruction, source_type, _vector(halves[-1]), operand)
            else:
                halves.append((operand, operand))
        if not source_type.endswith("x2"):  # a conversion of two values, the high one first
            halves = [(instruction.operands[2], instruction.operands[1])]

        if not instruction.has_result:
            yield from _on_halves(instruction, halves)
        elif instruction.opcode == "setp":
            yield from _on_halves(instruction, [elements(instruction.operands[0]), *halves])
        else:
            results = self._new_pair(instruction.types[0])
            yield from _on_halves(instruction, [results, *halves])
            yield _move(instruction, instruction.types[0], instruction.operands[0], _vector(results))

    def _is_predicate(self, operand: str) -> bool:
        return self.registers.get(operand.lstrip("!")) == "pred"

    def _new_pair(self, pair_type: str) -> tuple[str, ...]:
        names = (f"%low${len(self.registers)}", f"%high${len(self.registers)}")
        self.registers.update(dict.fromkeys(names, f"b{bits_of(pair_type) // 2}"))
        return names


def _on_halves(instruction: Instruction, halves: list[tuple[str, ...]]) -> Iterator[Instruction]:
    modifiers = [modifier.removesuffix("x2") for modifier in instruction.modifiers]
    if instruction.opcode == "set":  # each half of an integer result is a mask
        modifiers = ["u16" if modifier in ("u32", "s32") else modifier for modifier in modifiers]
    single = instruction._replace(modifiers=tuple(modifiers))
    if instruction.opcode in ("atom", "red"):  # one access, which has to be aligned as a whole
        yield single._replace(operands=tuple(pair[0] if is_address(pair[0]) else _vector(pair) for pair in halves))
    else:
        yield from (single._replace(operands=operands) for operands in zip(*halves, strict=True))


def _vector(names: tuple[str, ...]) -> str:
    return "{" + ",".join(names) + "}"


def _move(instruction: Instruction, pair_type: str, target: str, source: str) -> Instruction:
    return instruction._replace(opcode="mov", modifiers=(f"b{bits_of(pair_type)}",), operands=(target, source))
