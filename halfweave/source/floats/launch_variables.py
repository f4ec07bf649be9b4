"""Find the variables of CUDA that a launch sets beside a kernel's arguments.

These are its `extern __shared__` array, and the `__constant__` and `__device__` variables that the host fills.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from halfweave.source.program import Program
from halfweave.source.tree import Variable

from .aliases import Aliases
from .registry import Registry


def note_set_by_launch(registry: Registry, aliases: Aliases, symbols: Collection[str] | None) -> None:
    """With no campaign to name the `symbols`, those count that have no initialiser."""
    program = registry.program
    at_file_scope = [declared for declared in program.tree.declarations if isinstance(declared, Variable)]
    for variable in at_file_scope:
        index = registry.index_of(variable)
        if variable.symbol and index is not None and not _holds_pointer(variable):
            is_filled = variable.initialiser is None if symbols is None else variable.symbol in symbols
            if is_filled:
                program.symbols.setdefault(variable.symbol, index)

    arrays_by_name: dict[str, dict[int, None]] = defaultdict(dict)
    for kernel in program.kernels:
        named = list(_named_by(program, kernel))
        arrays = [index for variable in named if variable.is_sized_by_launch for index in _index(registry, variable)]
        _share_memory(registry, aliases, arrays)
        for index in arrays:
            arrays_by_name[program.declarations[index].name][index] = None
        reached = {variable.symbol for variable in named}
        program.set_by_launch[kernel] = arrays[:1] + [at for name, at in program.symbols.items() if name in reached]
    # To the compiler, all of one name are one variable, with one type.
    for arrays_of_name in arrays_by_name.values():
        _share_memory(registry, aliases, list(arrays_of_name))


def _holds_pointer(variable: Variable) -> bool:
    element = variable.ctype.element
    return element.points or (element.record is not None and element.record.holds_pointer)


def _index(registry: Registry, variable: Variable) -> list[int]:
    index = registry.index_of(variable)
    return [] if index is None else [index]


def _named_by(program: Program, kernel: str) -> Iterator[Variable]:
    seen = set()
    for summary in program.reached_from([kernel]):
        function = program.tree.function(summary.name)
        assert function is not None
        for term in function.all_terms():
            if term.variable and term.variable not in seen:
                seen.add(term.variable)
                yield term.variable


def _share_memory(registry: Registry, aliases: Aliases, arrays: list[int]) -> None:
    declarations = registry.program.declarations
    types = {declarations[index].type for index in arrays}
    if len(types) == 1:
        aliases.join(arrays)
    elif types:
        views = [*arrays, *(field for type_ in types for field in registry.program.fields_of(type_))]
        reason = "another `extern __shared__` array sees its memory as another type"
        registry.pin_views(dict.fromkeys(views, reason), declarations[arrays[-1]].offset)
