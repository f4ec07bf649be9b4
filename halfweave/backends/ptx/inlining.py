"""Make one body of a kernel and all that it calls, in which every jump has one target."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from .bodies import parse_instruction
from .call_parameters import without_call_parameters
from .module import Function, Module
from .syntax import NAME, Body, Instruction, Label, Place, Unsupported, elements

_MOST_STATEMENTS = 500_000


class Call(NamedTuple):
    results: tuple[str, ...]
    target: str  # a function, or a register that points to one
    arguments: tuple[str, ...]


def call_of(instruction: Instruction) -> Call:
    operands = list(instruction.operands)
    results = elements(operands.pop(0)) if operands[0].startswith("(") else ()
    target, *rest = operands
    return Call(results, target, elements(rest[0]) if rest and rest[0].startswith("(") else ())


def inlined(module: Module, kernel: Function) -> Body:
    """The calls that remain are to what the module only declares, such as `vprintf`."""
    inliner = _Inliner(module)
    inliner.add(kernel, {}, ())
    return without_call_parameters(inliner.body)


class _Inliner:
    def __init__(self, module: Module) -> None:
        self.body = Body()
        self._module = module
        self._callers: list[str] = []
        self._names_made = 0

    def add(self, function: Function, names: dict[str, str], callers: tuple[Place, ...], end: str = "") -> None:
        """Append a copy of its body with these new names, which returns by a jump to `end`."""
        body = function.body
        self.body.registers.update({names.get(name, name): type_ for name, type_ in body.registers.items()})
        for variable in body.variables.values():
            name = names.get(variable.name, variable.name)
            self.body.variables[name] = variable._replace(name=name)
        self._callers.append(function.name)
        for statement in body.statements:
            if isinstance(statement, Label):
                self.body.statements.append(Label(names.get(statement.name, statement.name)))
            elif function.is_kernel:
                self._add_instruction(statement)
            else:
                copy = statement.renamed(names)._replace(places=statement.places + callers)
                self._add_instruction(self._as_inlined(copy, end))
        self._callers.pop()

    def _as_inlined(self, instruction: Instruction, end: str) -> Instruction:
        if instruction.opcode == "ret":
            return instruction._replace(opcode="bra", modifiers=(), operands=(end,))
        if instruction.space == "param" and not any(name in self.body.variables for name in instruction.inputs):
            # The address of a function's parameter is one in local memory.
            modifiers = ("local" if word.startswith("param") else word for word in instruction.modifiers)
            return instruction._replace(modifiers=tuple(modifiers))
        return instruction

    def _add_instruction(self, instruction: Instruction) -> None:
        if instruction.opcode not in ("call", "brx"):
            self.body.statements.append(instruction)
            return
        after = self._new_name("$after")
        if instruction.guard:
            self._emit(f"@{instruction.opposite_guard} bra {after}")
        if instruction.opcode == "brx":
            self._add_jump_table(instruction)
        else:
            self._add_call(instruction._replace(guard=None), after)
        self.body.statements.append(Label(after))

    def _add_jump_table(self, instruction: Instruction) -> None:
        index, targets = instruction.operands
        is_chosen = self._new_register("pred")
        for number, target in enumerate(elements(targets)):
            self._emit(f"setp.eq.u32 {is_chosen}, {index}, {number}", f"@{is_chosen} bra {target}")
        self._emit("trap")

    def _add_call(self, instruction: Instruction, after: str) -> None:
        call = call_of(instruction)
        if call.target in self._module.functions:
            self._inline(self._module.functions[call.target], call, instruction.places, after)
        elif call.target in self.body.registers:
            self._add_indirect_call(call, instruction.places, after)
        else:
            self.body.statements.append(instruction)

    def _add_indirect_call(self, call: Call, places: tuple[Place, ...], after: str) -> None:
        """Compare the pointer with each function that it could point to."""
        address, differs = self._new_register("b64"), self._new_register("pred")
        for callee in self._possible_callees(call):
            next_ = self._new_name("$next")
            self._emit(f"mov.u64 {address}, {callee.name}", f"setp.ne.u64 {differs}, {address}, {call.target}")
            self._emit(f"@{differs} bra {next_}")
            self._inline(callee, call, places, after)
            self.body.statements.append(Label(next_))
        self._emit("trap")

    def _possible_callees(self, call: Call) -> Iterator[Function]:
        sizes = [self.body.variables[name].size for name in (*call.results, *call.arguments)]
        for callee in self._module.functions.values():
            fits = [parameter.size for parameter in (*callee.results, *callee.parameters)] == sizes
            if fits and callee.name in self._pointed_to and not callee.is_kernel and callee.name not in self._callers:
                yield callee

    @cached_property
    def _pointed_to(self) -> set[str]:
        """All names that are moved to a register or are in a variable's initial value."""
        texts = [value for variable in self._module.variables.values() for value in variable.initial_values]
        for function in self._module.functions.values():
            texts += [move.operands[1] for move in function.body.instructions if move.opcode == "mov"]
        return set(NAME.findall(" ".join(texts)))

    def _inline(self, callee: Function, call: Call, places: tuple[Place, ...], after: str) -> None:
        if callee.name in self._callers:
            raise Unsupported(f"recursion, as in `{callee.name}`")
        if len(self.body.statements) > _MOST_STATEMENTS:
            raise Unsupported(f"a kernel of more than {_MOST_STATEMENTS:,} instructions")
        suffix = self._new_name("$c")
        names = {name: name + suffix for name in _own_names(callee.body)}
        formal = [parameter.name for parameter in (*callee.results, *callee.parameters)]
        names.update(zip(formal, (*call.results, *call.arguments), strict=True))
        self.add(callee, names, places, after)
        self._emit(f"bra {after}")

    def _emit(self, *instructions: str) -> None:
        self.body.statements += map(parse_instruction, instructions)

    def _new_name(self, stem: str) -> str:
        self._names_made += 1
        return f"{stem}{self._names_made}"

    def _new_register(self, type_: str) -> str:
        name = self._new_name("%inlined$")
        self.body.registers[name] = type_
        return name


def _own_names(body: Body) -> Sequence[str]:
    """Those that each copy of a function has for itself. All copies have the same shared memory."""
    labels = [statement.name for statement in body.statements if isinstance(statement, Label)]
    variables = [name for name, variable in body.variables.items() if variable.space in ("local", "param")]
    return [*body.registers, *labels, *variables]
