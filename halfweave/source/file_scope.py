"""Find the names that each copy of a text needs for itself, if copies can share one built program at all."""

from collections.abc import Iterable, Iterator

from .program import Program
from .tree import Declared

# What these mean depends on all that comes before them.
_POSITIONAL = ("__COUNTER__", "_Pragma", "overloadable")


def note_file_scope(program: Program) -> None:
    """Fill in `undefined` and `file_scope_names`. The second stays empty if a second copy could mean something else."""
    if program.frontend.is_cxx:  # its back ends build each text by itself
        return
    frontend, names = program.frontend, set(_declared_names(program.tree.declarations))
    first_function = min((program.declarations[function.result].offset for function in program.functions), default=0)
    for sign, *tokens in program.tree.tokens.directives:
        keyword, *words = [token.text for token in tokens] or [""]
        if keyword == "undef":
            program.undefined.update(words[:1])
        elif keyword == "pragma" and not frontend.is_loop_hint(words):
            # What a pragma sets lasts into the next copy, which is harmless only if that starts by setting it too.
            if not frontend.is_setting(words) or sign.span.start > first_function:
                return
        elif keyword != "define" and not names.isdisjoint(words):
            return
    is_positional = any(word in program.text.expanded for word in _POSITIONAL)
    if not is_positional and names.isdisjoint(program.macro_names | program.undefined):
        program.file_scope_names.update(names)


def _declared_names(declarations: Iterable[Declared]) -> Iterator[str]:
    """In C, a type that is declared inside a struct is at file scope too."""
    for declared in declarations:
        if declared.kind != "field" and declared.name.isidentifier():
            yield declared.name
        if declared.kind in ("record", "enumeration"):
            yield from _declared_names(declared.contents.members)
