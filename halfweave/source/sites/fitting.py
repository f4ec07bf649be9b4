"""Find the sites that can have a fitted format: those of buffers, unless the source does something that it cannot."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from halfweave.core.formats import DOUBLE, FITTED_FORMATS, FLOAT
from halfweave.source.builtins import BuiltinKind
from halfweave.source.program import MemoryCall, Program, Role, every_node
from halfweave.source.sources import Sources

from .site_set import Sites


def with_fitted_formats(sites: Sites, sources: Sources, stored: Iterable[int], unusable: Mapping[str, str]) -> Sites:
    """`stored` are the declarations that hold the buffers' numbers. `unusable` says why the device lacks a format."""
    of_buffers = {sites.site_of[index].name for index in stored if index in sites.site_of}
    against_all = dict(reason for program in sources.programs for reason in _against_all(program))
    zeroed = dict(reason for program in sources.programs for reason in _zeroed(program))
    against_offsets = zeroed | against_all
    marked = []
    for site in sites.sites:
        if site.pinned or site.name not in of_buffers or site.declared not in (FLOAT, DOUBLE):
            marked.append(site)
            continue
        not_fitted = dict(unusable)
        for name, format_ in FITTED_FORMATS.items():
            reasons = against_offsets if format_.has_offset else against_all
            if reason := next((reasons[index] for index in sites.declarations[site.name] if index in reasons), None):
                not_fitted[name] = reason
        marked.append(site.model_copy(update={"can_be_fitted": True, "not_fitted": tuple(not_fitted.items())}))
    return replace(sites, sites=tuple(marked))


def _against_all(program: Program) -> Iterator[tuple[int, str]]:
    for index in program.kernel_values:
        declaration = program.declarations[index]
        yield index, f"it shares its type with the argument '{declaration.name}' ({declaration.place})"
    for node in every_node(program.statements) if program.frontend.is_cxx else ():
        if not isinstance(node, MemoryCall) or node.home is None:
            continue
        if program.frontend.builtin(node.builtin).kind is BuiltinKind.ATOMIC:
            yield node.home, f"{node.builtin} updates it atomically ({program.text.place(node.span.start)})"


def _zeroed(program: Program) -> Iterator[tuple[int, str]]:
    """The compiler's zeros are bytes of zero, which stand for the offset."""
    places = {index: program.text.place(offset) for index, offset in program.zeroed.items()}
    filled_by_host = set(program.symbols.values())
    for index, declaration in enumerate(program.declarations):
        is_object = declaration.role is Role.VARIABLE and (declaration.array or not declaration.type.depth)
        is_static = declaration.space in ("global", "constant") and not declaration.is_reference
        if declaration.source == program.number and is_object and is_static and index not in filled_by_host:
            places |= dict.fromkeys((index, *program.fields_of(declaration.type)), declaration.place)
    for index, place in places.items():
        yield index, f"the compiler may fill it with zeros, which this format would read as its offset ({place})"
