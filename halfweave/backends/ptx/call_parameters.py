"""Turn the parameters of calls that have been inlined into registers, or else into local memory."""

from collections import defaultdict

from .syntax import Body, Instruction, Statement, Variable, bits_of, is_number


def without_call_parameters(body: Body) -> Body:
    parameters = {name for name, variable in body.variables.items() if variable.space == "param"}
    if not parameters:
        return body
    uses: defaultdict[str, list[Instruction]] = defaultdict(list)
    for instruction in body.instructions:
        for name in parameters.intersection(instruction.inputs):
            uses[name].append(instruction)

    result, replacements = Body(dict(body.registers), dict(body.variables)), {}
    for name in sorted(parameters):
        variable = body.variables[name]
        if any(use.opcode == "call" for use in uses[name]):
            continue
        if variable.size in (4, 8) and all(_moves_all_of(variable, use, body) for use in uses[name]):
            del result.variables[name]
            result.registers[name] = f"b{8 * variable.size}"
            replacements.update({use: _as_move(use, variable) for use in uses[name]})
        else:
            result.variables[name] = variable._replace(space="local")
            replacements.update({use: _in_local_memory(use) for use in uses[name]})
    result.statements = [_replaced(statement, replacements) for statement in body.statements]
    return result


def _replaced(statement: Statement, replacements: dict[Instruction, Instruction]) -> Statement:
    return replacements.get(statement, statement) if isinstance(statement, Instruction) else statement


def _moves_all_of(variable: Variable, use: Instruction, body: Body) -> bool:
    if use.opcode not in ("ld", "st"):
        return False
    address, value = use.operands if use.opcode == "st" else reversed(use.operands)
    bits = 8 * variable.size
    has_same_width = is_number(value) or (value in body.registers and bits_of(body.registers[value]) == bits)
    is_at_start = address in (f"[{variable.name}]", f"[{variable.name}+0]")
    return is_at_start and has_same_width and bits_of(use.types[0]) == bits


def _as_move(use: Instruction, variable: Variable) -> Instruction:
    operands = (variable.name, use.operands[1]) if use.opcode == "st" else (use.operands[0], variable.name)
    return use._replace(opcode="mov", modifiers=(use.types[0],), operands=operands)


def _in_local_memory(use: Instruction) -> Instruction:
    return use._replace(modifiers=tuple("local" if word.startswith("param") else word for word in use.modifiers))
