"""Pin what C++ code names where Clang's tree does not show it.

That is so in a branch that `if constexpr` drops, in a method that no instantiation has, and in a template's arguments.
Such a use cannot be woven, and still has to compile.
"""

from collections import defaultdict
from collections.abc import Iterator

from halfweave.source.program import Role
from halfweave.source.text import Span
from halfweave.source.tokens import Tokens
from halfweave.source.tree import Call, Declared, Function, Term

from .constant_structs import pin_structs_in_constants
from .registry import Registry

_REASON = "it is used in code that Halfweave cannot analyse"


def pin_hidden_uses(registry: Registry) -> None:
    program = registry.program
    tokens = program.tree.tokens
    shown = {offset for declared in program.tree.declarations for offset in _shown_names(declared, tokens)}
    extents = {function.name: function.span for function in program.tree.functions if function.is_definition}
    by_name: dict[str, list[int]] = defaultdict(list)
    for index, declaration in enumerate(program.declarations):
        if declaration.source != program.number:
            continue
        if not declaration.type.has_format:
            if declaration.type.record is not None and declaration.role in (Role.VARIABLE, Role.PARAMETER):
                by_name[declaration.name].append(index)
            continue
        by_name[declaration.name].append(index)
        if declaration.role in (Role.PARAMETER, Role.RETURN):
            by_name[f"{(declaration.written_owner or '').rpartition('::')[2]}()"].append(index)

    _pin_without_text(registry)
    pin_structs_in_constants(registry, shown)
    _pin_called_from_one_place(registry)
    in_probes = {word for expression in program.entry_points.values() for word in _arguments_of(expression)}
    for index in (index for word in in_probes for index in by_name[f"{word}()"]):
        registry.pin(index, "its function is a template's argument", program.declarations[index].offset)
    for position, token in enumerate(tokens.code):
        if not token.is_name or tokens.is_skipped(token.span):
            continue
        may_point_to_member = tokens.code[position - 1].text == "::" and tokens.code[position - 3].text == "&"
        for index in by_name.get(token.text, ()) if may_point_to_member else ():
            if program.declarations[index].role is Role.FIELD:
                registry.pin(index, "a pointer to a member has its type", token.span.start)
        if token.span.start in shown:
            continue
        is_member = tokens.code[position - 1].text in (".", "->")
        for index in by_name.get(token.text, ()):
            declaration = program.declarations[index]
            extent = extents.get(declaration.owner or "", program.text.whole)
            if declaration.role is Role.FIELD or (extent.holds(token.span) and not is_member):
                registry.pin(index, _REASON, token.span.start)
                registry.pin_fields(declaration.type, _REASON, token.span.start)
        for index in by_name.get(f"{token.text}()", ()):
            if not _is_constructors(registry, index):
                registry.pin(index, "its function is used in code that Halfweave cannot analyse", token.span.start)


def _pin_without_text(registry: Registry) -> None:
    """Some declarations are met only through a type or a call, so the words of their types were never found."""
    program = registry.program
    with_text = {index for group in program.groups for index in group.declarations}
    for index, declaration in enumerate(program.declarations):
        needs_text = declaration.role is not Role.LITERALS and not (declaration.as_bytes or declaration.is_deduced)
        if (
            declaration.source == program.number
            and declaration.type.has_format
            and needs_text
            and index not in with_text
        ):
            registry.pin(index, "Halfweave cannot find where its type is written", declaration.offset)


def _pin_called_from_one_place(registry: Registry) -> None:
    """Instantiations that share a call's text can have it call different functions, such as a specialisation."""
    callees: dict[Span, dict[tuple[int, str | None], Function]] = defaultdict(dict)
    for function in registry.program.tree.functions:
        for call in function.all_terms() if function.shares_text else ():
            if isinstance(call, Call) and call.callee:
                callees[call.span][call.callee.offset, call.with_template_arguments] = call.callee
    for span, functions in callees.items():
        for function in functions.values() if len(functions) > 1 else ():
            result, parameters = registry.declare_signature(function)
            for index in (result, *parameters):
                registry.pin(index, "another instantiation calls another function in its place", span.start)


def _is_constructors(registry: Registry, index: int) -> bool:
    """Its function has the name of its struct, which is also that of a type."""
    owner = registry.program.declarations[index].written_owner
    return any(record.name == owner for record in registry.program.records)


def _arguments_of(expression: str) -> list[str]:
    return expression.partition("<")[2].replace(",", " ").replace(">", " ").replace("&", " ").split()


def _shown_names(outermost: Declared, tokens: Tokens) -> Iterator[int]:
    """Yield where each name starts that the tree has a declaration or a term for."""
    yield from (declared.offset for declared in outermost.walk())
    if isinstance(outermost, Function):
        yield from _initialised_fields(outermost, tokens)
    for term in outermost.all_terms():
        yield from _name_in(term, tokens)
        if term.form in ("declaration", "other_declaration") and term.declared:
            yield from (declared.offset for declared in term.declared.walk())


def _initialised_fields(constructor: Function, tokens: Tokens) -> Iterator[int]:
    if constructor.contents.initialisers and constructor.is_definition:
        head = tokens.within(constructor.name_span.end, constructor.body.span.start)
        names = {field.name for field, _ in constructor.contents.initialisers if field}
        yield from (token.span.start for token in head if token.text in names)


def _name_in(term: Term, tokens: Tokens) -> Iterator[int]:
    if isinstance(term, Call):
        names = tokens.within(*term.name_span)
        depth = 0  # in a template's arguments
        for token in names:
            depth += {"<": 1, ">": -1, ">>": -2}.get(token.text, 0)
            if depth == 0:
                yield token.span.start
    elif term.form == "size":
        yield term.span.start
    elif term.form in ("variable", "field", "swizzle", "enumerator") or (term.form == "function" and term.declared):
        yield tokens.before(term.span.end).span.start
    elif term.form == "designation":
        yield from (token.span.start for token in tokens.within(term.span.start, term.children[-1].span.start))
