"""Add code that saves and restores a program's variables, which keep their values from one launch to the next.

It is only in the text that is built, and never in one that is shown or exported.
"""

from collections.abc import Iterator
from dataclasses import replace

from halfweave.languages.builds import RestoringText
from halfweave.source.dependence.effects import Effects
from halfweave.source.text import Rope, Span, from_bytes, splice, to_bytes
from halfweave.source.tokens import Tokens
from halfweave.source.tree import Function
from halfweave.transforms.woven import Woven

from .statics import Statics

SIZE_KERNEL, COPY_KERNEL = "program_scope_size", "program_scope_copy"  # after the prefix


def restorable(woven: Woven, *, shared: bool) -> bytes:
    """Return the standalone text of a program that has such variables, with that code.

    Where its kernels have them `shared`, as they should, two more kernels do the work. Otherwise only a kernel itself
    can reach its variables, so each gets a last argument. If that is not 0, it is the number of a pass, and the
    launch does nothing but restore the variables, unless that has been done for this pass.
    """
    program, prefix = woven.program, woven.prefix
    language = woven.language.restoring_text
    assert language is not None
    variables = [program.declarations[index] for index in program.program_scope]
    names = list(dict.fromkeys(variable.name for variable in variables if variable.owner is None))
    if shared and all(variable.owner is None for variable in variables):
        text = from_bytes(woven.standalone())
    else:
        text, static_names = _with_variables_at_file_scope(woven, language, takes_pass=not shared)
        names += static_names
    if shared:
        before, after = "", language.copy_kernels(names, SIZE_KERNEL, COPY_KERNEL)
    else:
        before, after = f"{language.reset_prototype}\n", language.reset_function(names)
    return to_bytes(f"{before.replace('$', prefix)}{text}\n{after.replace('$', prefix)}")


def _with_variables_at_file_scope(woven: Woven, language: RestoringText, *, takes_pass: bool) -> tuple[str, list[str]]:
    """Return the standalone text, and the new names of the variables that were inside functions."""
    # With macros expanded, every use of a name has a place of its own.
    program = replace(woven.program, text=replace(woven.program.text, macros=()))
    text = from_bytes(replace(woven, program=program).standalone())
    tree, statics = program.parse_woven(text), Statics(woven, text)
    edits: list[tuple[Span, Rope]] = []
    for function in tree.functions:
        edits += statics.edits(function)
        if takes_pass:
            edits += _pass_arguments(function, woven)
            if function.name in program.kernels:
                edits += _pass_parameter(function, tree.tokens, language, woven.prefix)
    rope = splice(Span(0, len(text)), edits)
    edited = "".join(piece if isinstance(piece, str) else text[piece.start : piece.end] for piece in rope)
    return edited, statics.names


def _pass_arguments(function: Function, woven: Woven) -> Iterator[tuple[Span, Rope]]:
    """A kernel that another function calls gets 0, and so runs as ever."""
    for call in Effects(function.terms()).calls:
        if call.name in woven.program.kernels:
            end = call.span.end - 1
            yield Span(end, end), [", 0" if call.arguments else "0"]


def _pass_parameter(
    kernel: Function, tokens: Tokens, language: RestoringText, prefix: str
) -> Iterator[tuple[Span, Rope]]:
    opening = next(token for token in tokens.within(kernel.offset, kernel.span.end) if token.text == "(")
    closing = tokens.find((")",), opening.span.end)
    assert closing is not None
    parameter = language.pass_parameter.replace("$", prefix)
    if kernel.parameters:
        yield closing.span, [f", {parameter})"]
    else:
        yield Span(opening.span.end, closing.span.end), [f"{parameter})"]
    if kernel.is_definition:
        brace = kernel.body.span.start
        yield Span(brace, brace + 1), [f"{{ if ({prefix}pass) {{ {prefix}reset({prefix}pass); return; }}"]
