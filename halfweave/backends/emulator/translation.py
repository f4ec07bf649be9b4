"""Translate one PTX kernel into an OpenCL C program for a processor.

A thread becomes the function `run_thread`. The registers that it needs after a wait are kept in its `Thread`, and the
others are plain variables. It gets the simplest scheduler that it can run under, which is the quickest to build.
"""

from collections.abc import Mapping
from functools import cache
from importlib import resources
from string import Template
from typing import NamedTuple

from halfweave.backends.errors import BuildFailed
from halfweave.backends.ptx.inlining import inlined
from halfweave.backends.ptx.liveness import live_at
from halfweave.backends.ptx.module import Function, Module
from halfweave.backends.ptx.syntax import Body, Label, Statement, Variable, is_float

from . import accesses, control, floats, integers, values, waiting
from .faults import Fault
from .limits import LOCAL_BYTES, STATIC_SHARED_BYTES
from .memory import SHARED_REACH, SHARED_START, Layout, lay_out, round_up
from .names import Names
from .operation import Operation
from .pairs import without_pairs
from .variables import function_address

KERNEL_NAME = "run_grid"

_FOR_ANY_TYPE = values.TRANSLATORS | accesses.TRANSLATORS | waiting.TRANSLATORS | control.TRANSLATORS
_THREAD_HEADER_BYTES = 16


class Translation(NamedTuple):
    source: str
    waits: bool  # so all threads of a block need their memory at once
    thread_bytes: int  # at most, of a `Thread`
    local_bytes: int  # of one thread
    shared_bytes: int  # the static ones, up to where the dynamic ones start


def translate(module: Module, kernel: Function, variable_offsets: Mapping[str, int]) -> Translation:
    """It raises `Unsupported` for the first thing that has no translation."""
    body = without_pairs(inlined(module, kernel))
    used = {name for instruction in body.instructions for name in instruction.inputs}
    variables = [variable for name, variable in (module.variables | body.variables).items() if name in used]
    shared, local = _shared_layout(variables), _local_layout(variables)
    addresses = {
        **{name: str(function_address(module, name)) for name in used & module.functions.keys()},
        **_addresses("variables", {name: variable_offsets[name] for name in used & variable_offsets.keys()}),
        **_addresses("parameters", lay_out(kernel.parameters).offsets),
        **_addresses("local_memory", local.offsets),
        **_addresses("0UL", shared.offsets),
    }
    waits = any(map(waiting.waits, body.instructions))
    saved = live_at(body, waiting.waits) if waits else set()
    thread = _thread(body, Names(body.registers, saved, addresses))
    constants = {"WAITS": int(waits), "LOCAL_BYTES": f"{local.end}UL"}
    source = _defines(constants) + _prelude() + thread + _text_of(_scheduler_for(body)) + _text_of("grid.cl")
    return Translation(source, waits, _THREAD_HEADER_BYTES + 8 * len(saved), local.end, shared.end - SHARED_START)


def _scheduler_for(body: Body) -> str:
    if any(map(waiting.waits_for_lanes, body.instructions)):
        return "schedule_warps.cl"
    return "schedule_barriers.cl" if any(map(waiting.waits, body.instructions)) else "schedule_straight.cl"


def _shared_layout(variables: list[Variable]) -> Layout:
    """All extern arrays start at the same place, after the others."""
    shared = [variable for variable in variables if variable.space == "shared"]
    offsets, end = lay_out((variable for variable in shared if variable.size), SHARED_START)
    if (size := end - SHARED_START) > STATIC_SHARED_BYTES:
        raise BuildFailed(
            f"it has {size:,} bytes of static __shared__ memory, and a GPU allows {STATIC_SHARED_BYTES:,}"
        )
    extern = [variable for variable in shared if not variable.size]
    end = round_up(end, max([16, *(variable.alignment for variable in extern)]))
    return Layout(offsets | {variable.name: end for variable in extern}, end)


def _local_layout(variables: list[Variable]) -> Layout:
    local = [variable for variable in variables if variable.space in ("local", "param")]
    offsets, end = lay_out(local)
    if end > LOCAL_BYTES:
        raise BuildFailed(f"a thread has {end:,} bytes of local memory, and a GPU allows {LOCAL_BYTES:,}")
    return Layout(offsets, round_up(end, max([16, *(variable.alignment for variable in local)])))


def _addresses(base: str, offsets: Mapping[str, int]) -> dict[str, str]:
    return {name: f"{base} + {offset}" for name, offset in offsets.items()}


def _thread(body: Body, names: Names) -> str:
    statements = [_statement(statement, names) for statement in body.statements]
    return Template(_text_of("thread.cl")).substitute(
        saved_registers=" ".join(f"{declaration};" for declaration in names.declarations(saved=True)),
        registers=" ".join(f"{declaration} = 0;" for declaration in names.declarations(saved=False)),
        resume_points=" ".join(f"case {point}: goto resume_{point};" for point in names.resume_points),
        statements="\n".join(statements),
    )


def _statement(statement: Statement, names: Names) -> str:
    if isinstance(statement, Label):
        return f"{names.label(statement.name)}:;"
    operation = Operation(statement, names)
    for_type = floats.TRANSLATORS if is_float(operation.type) else integers.TRANSLATORS
    translator = _FOR_ANY_TYPE.get(statement.opcode) or for_type.get(statement.opcode)
    if translator is None:
        raise operation.unsupported()
    text = translator(operation)
    if operation.unread_modifiers:
        raise operation.unsupported()
    return f"if ({names.read(statement.guard, 'pred')}) {{ {text} }}" if statement.guard else text


@cache
def _prelude() -> str:
    constants = {"SHARED_START": SHARED_START, "SHARED_REACH": SHARED_REACH}
    constants |= {fault.name: fault.value for fault in Fault}
    return _defines(constants) + "".join(map(_text_of, ("numbers.cl", "integers.cl", "state.cl")))


def _defines(constants: Mapping[str, object]) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in constants.items())


@cache
def _text_of(file: str) -> str:
    return resources.files(__package__).joinpath(file).read_text("ascii")
