"""The preprocessor directives that a variant has to take into account."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from halfweave.core.graphs import reachable

from .frontend import Frontend
from .program import Branch, Program, Role
from .text import NestedSpans, Rope, Span
from .tokens import Token, Tokens

_OPENING = ("if", "ifdef", "ifndef")
_TESTING = (*_OPENING, "elif")
_CONDITIONAL = (*_TESTING, "else", "endif")
_OPERATORS = ("defined", "__VA_ARGS__", "__LINE__", "__FILE__", "__COUNTER__", "__attribute__")
_NOT_WOVEN = '#error "This branch was not woven. Tune with the device and the options that choose it."'


def tested_macros(tokens: Tokens, frontend: Frontend) -> set[str]:
    """Return the names that may choose between branches of the source."""
    names = set()
    for directive in tokens.directives:
        keyword = _keyword(directive)
        for token in directive[2:]:
            reserved = keyword == "define" and token.text.startswith(frontend.reserved_prefixes)
            if token.is_name and (keyword in _TESTING or reserved):
                names.add(token.text)
    return {name for name in names if name not in _OPERATORS and not name.startswith("__has_")}


def note_directives(program: Program) -> None:
    """Fill in the branches and the disabled extensions of a program whose functions are known."""
    tokens = program.tree.tokens
    end = max((function.body.end for function in program.functions), default=0)
    for directive in tokens.active_directives:
        if _keyword(directive) == "pragma" and directive[0].span.start < end:
            extension = program.frontend.disabled_extension([token.text for token in directive[2:]])
            if extension:
                program.disabled[directive[0].span] = extension
    if tokens.skipped:
        program.branches.extend(_branches(program, tokens))


def directive_edits(program: Program, changed: Collection[int], enabled: Collection[str]) -> list[tuple[Span, Rope]]:
    """Code that the preprocessor dropped is not woven: under other options it would read halves as integers."""
    # nvcc reads a file a second time for the host, and takes other branches of its device code then.
    lines = ["#ifdef __CUDA_ARCH__", _NOT_WOVEN, "#endif"] if program.frontend.is_cxx else [_NOT_WOVEN]
    edits: list[tuple[Span, Rope]] = []
    for branch in program.branches:
        if not branch.mentions.isdisjoint(changed):
            line_break = program.text.line_break_at(branch.first.start)
            edits.append((branch.first, [line_break.join(lines), line_break, branch.first]))
    for sign, extension in program.disabled.items():
        if extension in enabled or (extension == "all" and enabled):
            edits.append((sign, ["// ", sign]))
    return edits


def _branches(program: Program, tokens: Tokens) -> Iterator[Branch]:
    macros: dict[str, set[str]] = defaultdict(set)
    for directive in tokens.directives:
        if _keyword(directive) == "define" and len(directive) > 2:
            macros[directive[2].text] |= _body_names(directive)
    extents = {
        function.name: Span(program.declarations[function.result].offset, function.body.end)
        for function in program.functions
    }
    functions, function_at = NestedSpans(extents.values()), {span: name for name, span in extents.items()}
    # The declarations that a name may mean: anywhere, in one function or (under None) in all, and by a call.
    by_name: dict[str, list[int]] = defaultdict(list)
    in_scope: dict[tuple[str | None, str], list[int]] = defaultdict(list)
    by_call: dict[str | None, list[int]] = defaultdict(list)
    for index, declaration in enumerate(program.declarations):
        if declaration.source == program.number and declaration.type.has_format:
            by_name[declaration.name].append(index)
            if declaration.role is not Role.RETURN:
                in_scope[None if declaration.role is Role.FIELD else declaration.owner, declaration.name].append(index)
            if declaration.role in (Role.PARAMETER, Role.RETURN):
                by_call[declaration.written_owner].append(index)

    for stretch in _dropped_stretches(tokens):
        code, directives = tokens.within(*stretch), tokens.directives_within(*stretch)
        defined = {name for line in directives if _keyword(line) == "define" for name in _body_names(line)}
        extent = functions.innermost(stretch.start)
        function = function_at[extent] if extent and extent.holds(stretch) else None
        mentions: set[int] = set()
        for name in reachable({token.text for token in code if token.is_name}, macros):
            mentions.update(by_call[name], in_scope[None, name], in_scope[function, name])
        for name in reachable(defined, macros):  # a macro may be used in any function
            mentions.update(by_call[name], by_name[name])
        if mentions:
            first = min(token.span for token in (*code, *(directive[0] for directive in directives)))
            yield Branch(first, frozenset(mentions))


def _dropped_stretches(tokens: Tokens) -> Iterator[Span]:
    """Yield the text between conditional directives that the preprocessor dropped, except under `#if 0`."""
    conditionals = [directive for directive in tokens.directives if _keyword(directive) in _CONDITIONAL]
    never: list[bool] = []
    for directive, following in pairwise(conditionals):
        keyword = _keyword(directive)
        if keyword not in _OPENING:
            del never[-1:]
        if keyword != "endif":
            never.append([token.text for token in directive[2:]] == ["0"])
        stretch = Span(directive[-1].span.end, following[0].span.start)
        if tokens.is_skipped(stretch) and not any(never):
            yield stretch


def _keyword(directive: Sequence[Token]) -> str:
    return directive[1].text if len(directive) > 1 else ""


def _body_names(definition: Sequence[Token]) -> set[str]:
    """Return the names in a macro's body, without its parameters."""
    words = [token.text for token in definition[3:]]
    has_parameters = words[:1] == ["("] and definition[2].span.end == definition[3].span.start and ")" in words
    parameters = words[: words.index(")")] if has_parameters else []
    return {token.text for token in definition[3:] if token.is_name}.difference(parameters)
