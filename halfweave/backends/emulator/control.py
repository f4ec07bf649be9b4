"""Translate jumps, the ends of a thread, and the calls that remain after inlining."""

from halfweave.backends.ptx.inlining import call_of
from halfweave.backends.ptx.syntax import Unsupported

from .operation import Operation, Translator


def _jump(operation: Operation) -> str:
    operation.ignore("uni")
    return f"goto {operation.names.label(operation.operands[0])};"


def _exit(operation: Operation) -> str:
    operation.ignore("uni")
    return "goto leave;"


def _trap(operation: Operation) -> str:
    return "stop(block, TRAP); goto leave;"


def _call(operation: Operation) -> str:
    operation.ignore("uni")
    call = call_of(operation.instruction)
    if call.target == "vprintf":  # a search runs a kernel thousands of times, so nothing is printed
        return " ".join(f"AT(32, {operation.names.read(result, 'u64')}) = 0;" for result in call.results)
    if call.target == "__assertfail":
        condition = operation.names.read(call.arguments[0], "u64")
        return f"block->launch->failed_condition = AT(64, {condition}); stop(block, ASSERTION); goto leave;"
    raise Unsupported(f"the function `{call.target}`")


TRANSLATORS: dict[str, Translator] = {"bra": _jump, "ret": _exit, "exit": _exit, "trap": _trap, "call": _call}
