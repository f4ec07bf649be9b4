"""Check what a CUDA campaign gives its kernels against their source, where the host's code would have done it."""

import math

from halfweave.campaign.load import place_in
from halfweave.campaign.model import Campaign
from halfweave.campaign.plan import Plan
from halfweave.core.errors import InputError, suggest
from halfweave.source.program import Program
from halfweave.source.sources import Sources
from halfweave.source.tree import POINTER, CType, Variable


def check_symbols(campaign: Campaign, file: str, sources: Sources) -> None:
    known = [symbol for program in sources.programs for symbol in program.device_code.symbols]
    buffer_of: dict[str, str] = {}
    for name, buffer in campaign.buffers.items():
        if buffer.symbol is None:
            continue
        place = place_in(file, ["buffers", name, "symbol"])
        if not sources.programs[0].frontend.is_cxx:
            raise InputError("only CUDA has symbols; in OpenCL, pass the buffer as an argument", place)
        if buffer.symbol not in known:
            hint = suggest(buffer.symbol, known) if known else "the source has none"
            raise InputError(f"no __constant__ or __device__ variable is named '{buffer.symbol}'; {hint}", place)
        if buffer_of.setdefault(buffer.symbol, name) != name:
            raise InputError(f"the buffer '{buffer_of[buffer.symbol]}' is in this variable already", place)


def check_launch_variables(plan: Plan, sources: Sources) -> None:
    """Refuse what would make a kernel read zeros, or follow a null pointer, in place of the host's data."""
    buffer_of = {buffer.symbol: name for name, buffer in plan.campaign.buffers.items()}
    for program in sources.programs:
        for variable in program.tree.declarations:
            if isinstance(variable, Variable) and variable.symbol and variable.is_definition:
                _check_variable(plan, program, variable, buffer_of.get(variable.symbol))
        for name in program.entry_points.keys() & plan.kernels:
            kernel = program.tree.function(name)
            assert kernel is not None
            for parameter in kernel.parameters:
                if _holds_pointer(parameter.ctype.held):
                    cause = f"'{parameter.name}' holds a pointer, and a campaign can pass a buffer only as an argument"
                    raise InputError(cause, program.text.place(parameter.offset))


def _check_variable(plan: Plan, program: Program, variable: Variable, buffer: str | None) -> None:
    place = program.text.place(variable.offset)
    is_used = variable.symbol in program.device_code.used_symbols
    needs_hosts_data = is_used and variable.ctype.space == "constant" and variable.initialiser is None
    if _holds_pointer(variable.ctype) and (buffer or needs_hosts_data):
        raise InputError(f"'{variable.name}' holds a pointer, which a campaign cannot fill", place)
    if buffer is None and needs_hosts_data:
        advice = f'give it a buffer with symbol = "{variable.symbol}"'
        raise InputError(f"nothing fills the __constant__ variable '{variable.name}'; {advice}", place)
    room = math.prod(variable.ctype.lengths)
    if buffer in plan.inputs and buffer is not None and plan.count(buffer) > room:
        cause = f"it has {plan.count(buffer):,} elements, and '{variable.name}' ({place}) holds {room:,}"
        raise InputError(cause, plan.inputs[buffer].place)


def _holds_pointer(ctype: CType) -> bool:
    element = ctype.element
    return element.kind == POINTER or (element.record is not None and element.record.holds_pointer)
