"""Pin the fields of the structs that C++ works with at compile time, where nothing can be woven."""

import re
from collections.abc import Collection, Iterator

from halfweave.source.program import Type
from halfweave.source.tree import Call, Declared

from .registry import Registry

_OF_LAYOUT = ("sizeof", "alignof", "offsetof", "__builtin_offsetof")
_PLAIN_TYPE = re.compile(r"u?(char|short|int|long|float|double|_*half)\d?|unsigned|signed|const|\w*int\d+_t|size_t")


def pin_structs_in_constants(registry: Registry, shown: Collection[int]) -> None:
    """`shown` has the offsets of the names and the `sizeof`s that the tree has terms for."""
    tokens = registry.program.tree.tokens
    declarations = list(_all_declarations(registry))
    structs = _structs_by_name(registry, declarations)
    for declared in declarations:
        if declared.kind == "other" and declared.ctype.innermost.record:
            registry.pin_fields(
                registry.type_of(declared.ctype), "its struct is used in a compile-time constant", declared.offset
            )

    for position, token in enumerate(tokens.code[:-1]):
        if token.text not in _OF_LAYOUT or token.span.start in shown or tokens.is_skipped(token.span):
            continue
        first = tokens.code[position + 1]
        last = tokens.find((")",), first.span.end) if first.text == "(" else first
        words = [word.text for word in tokens.within(first.span.start, (last or first).span.end) if word.is_name]
        names = {word for word in words if word in structs}
        if any(word not in structs and not _PLAIN_TYPE.fullmatch(word) for word in words):  # a template's parameter
            names |= _in_template_arguments(registry) & structs.keys()
        for type_ in (type_ for name in names for type_ in structs[name]):
            registry.pin_fields(type_, f"a constant is made from its struct's {token.text}", token.span.start)


def _all_declarations(registry: Registry) -> Iterator[Declared]:
    for outermost in registry.program.tree.declarations:
        yield from outermost.walk()
        terms = outermost.all_terms()
        yield from (term.declared for term in terms if term.form == "other_declaration" and term.declared)


def _structs_by_name(registry: Registry, declarations: list[Declared]) -> dict[str, set[Type]]:
    """By their own names, and by those of their typedefs and of variables."""
    structs: dict[str, set[Type]] = {}
    named = [
        (declared.name, registry.type_of(declared.ctype)) for declared in declarations if declared.kind != "function"
    ]
    named += [(declaration.name, declaration.type) for declaration in registry.program.declarations]
    for name, type_ in named:
        if type_.record is not None:
            structs.setdefault(name, set()).add(type_)
    return structs


def _in_template_arguments(registry: Registry) -> set[str]:
    program = registry.program
    words = [token.text for token in program.tree.tokens.code]
    triples = zip(words, words[1:], words[2:], strict=False)
    names = {word for before, word, after in triples if before in ("<", ",", "::") and after in (">", ">>", ",", "<")}
    terms = (term for function in program.tree.functions for term in function.all_terms())
    deduced = [term.with_template_arguments or "" for term in terms if isinstance(term, Call)]
    return names.union(re.findall(r"\w+", " ".join([*deduced, *program.entry_points.values()])))
