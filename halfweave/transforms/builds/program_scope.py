"""Add code that saves and restores a program's variables, which OpenCL keeps from one launch to the next.

It is only in the text that is built, and never in one that is shown or exported.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from halfweave.source.libclang import Cursor, Kind, Tokens, span_of, walk
from halfweave.source.parse import parse_again
from halfweave.source.text import Rope, Span, from_bytes, splice, to_bytes
from halfweave.transforms.weaving import Woven

from .statics import Statics

SIZE_KERNEL, COPY_KERNEL = "program_scope_size", "program_scope_copy"  # after the prefix

_KERNELS = """
__kernel void $program_scope_size(__global ulong *$size) {{ *$size = {size}; }}
__kernel void $program_scope_copy(__global uchar *$saved, int $restore)
{{
    size_t $at = get_global_id(0);
{copies}
}}
"""
_COPY = """\
    if ($at < sizeof({name})) {{
        __global uchar *$bytes = (__global uchar *)&{name};
        if ($restore) $bytes[$at] = $saved[$at]; else $saved[$at] = $bytes[$at];
    }}
    $saved += sizeof({name});"""

_RESET_PROTOTYPE = "void $reset(ulong $pass);\n"
_RESET = """
__global uchar $initial[{size}];
__global ulong $last_pass = 0;
void $reset(ulong $pass)
{{
    if (get_global_id(0) || get_global_id(1) || get_global_id(2) || $pass == $last_pass) return;
    int $restore = $last_pass != 0;
    $last_pass = $pass;
    for (size_t $at = 0; $at < sizeof $initial; $at++) {{
    __global uchar *$saved = $initial;
{copies}
    }}
}}
"""


def restorable(woven: Woven, *, shared: bool) -> bytes:
    """The standalone text of a program that has such variables, with that code.

    Where its kernels have them `shared`, as OpenCL says, two more kernels do the work. Otherwise only a kernel itself
    can reach its variables, so each gets a last argument. If that is not 0, it is the number of a pass, and the
    launch does nothing but restore the variables, unless that has been done for this pass.
    """
    program, prefix = woven.program, woven.prefix
    variables = [program.declarations[index] for index in program.program_scope]
    names = list(dict.fromkeys(variable.name for variable in variables if variable.owner is None))
    if shared and all(variable.owner is None for variable in variables):
        return woven.standalone() + to_bytes(_code(_KERNELS, names, prefix))

    # With macros expanded, every use of a name has a place of its own.
    expanded = replace(woven, program=replace(program, text=replace(program.text, macros=())))
    text = from_bytes(expanded.standalone())
    parsed, statics = parse_again(program, text), Statics(woven, text)
    edits: list[tuple[Span, Rope]] = []
    for function in (cursor for cursor in parsed.declarations if cursor.kind == Kind.FUNCTION_DECL):
        edits += statics.edits(function)
        if not shared:
            edits += _with_pass_argument(function, parsed.tokens, woven)
    rope = splice(Span(0, len(text)), edits)
    edited = "".join(piece if isinstance(piece, str) else text[piece.start : piece.end] for piece in rope)
    before = "" if shared else _RESET_PROTOTYPE.replace("$", prefix)
    return to_bytes(before + edited + _code(_KERNELS if shared else _RESET, names + statics.names, prefix))


def _code(template: str, names: Sequence[str], prefix: str) -> str:
    size = " + ".join(f"sizeof({name})" for name in names)
    code = template.format(size=size, copies="\n".join(_COPY.format(name=name) for name in names))
    return "\n" + code.replace("$", prefix)


def _with_pass_argument(function: Cursor, tokens: Tokens, woven: Woven) -> Iterator[tuple[Span, Rope]]:
    kernels, prefix = woven.program.kernels, woven.prefix
    for cursor in walk(function):
        if cursor.kind == Kind.CALL_EXPR and cursor.spelling in kernels:
            end = span_of(cursor).end - 1
            yield Span(end, end), [", 0" if list(cursor.get_arguments()) else "0"]
    if function.spelling not in kernels:
        return
    opening = next(
        token for token in tokens.within(function.location.offset, span_of(function).end) if token.text == "("
    )
    closing = tokens.find((")",), opening.span.end)
    assert closing is not None
    if list(function.get_arguments()):
        yield closing.span, [f", ulong {prefix}pass)"]
    else:
        yield Span(opening.span.end, closing.span.end), [f"ulong {prefix}pass)"]
    if function.is_definition():
        brace = span_of(list(function.get_children())[-1]).start
        yield Span(brace, brace + 1), [f"{{ if ({prefix}pass) {{ {prefix}reset({prefix}pass); return; }}"]
