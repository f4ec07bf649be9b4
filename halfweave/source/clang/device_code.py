"""Find the device code in a CUDA source: what its kernels reach. Only errors in that count."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from halfweave.core.errors import InputError
from halfweave.core.layouts import KernelName
from halfweave.source.device_code import DeviceCode
from halfweave.source.text import Span, Spans, Text
from halfweave.source.tree import Diagnostic

from . import library
from .cxx import cursors
from .cxx.guesses import likely_expressions
from .cxx.kernels import Roots, declared_kernels, probed
from .cxx.reach import Parts
from .cxx.signatures import overloaded_by_format, specialised
from .cxx.symbols import symbols_among, symbols_used_by
from .headers import with_hint
from .left_out import left_out
from .library import Cursor, Kind, kind_of
from .parser import Parsed, Parser

_MOST_HEADERS_NAMED = 3
_TEXTURE_REFERENCE = re.compile(r"\btexture\s*<[^;<>]*>\s*(\w+)")


def find_device_code(
    text: Text, parser: Parser, whole: Parsed, launched: Sequence[KernelName] | None
) -> tuple[Text, Parser, Parsed, DeviceCode]:
    """Return the text with the rest left out, a parser for that, and its tree. `whole` is the tree of all of it."""
    declared = list(declared_kernels(whole.top_level))
    names = tuple(dict.fromkeys(map(cursors.qualified_name, declared)))
    parser = replace(parser, roots=Roots((), overloaded_by_format(whole.top_level), specialised(whole.top_level)))
    own = [kernel for kernel in launched or () if kernel.expression.partition("<")[0] in names]
    chosen = list(dict.fromkeys(kernel.expression for kernel in own))
    unreadable: dict[str, str] = {}
    if launched is None:
        chosen, unreadable = _readable_kernels(
            text, parser, likely_expressions(declared, whole.top_level, whole.tokens)
        )
    finder = _Finder(text, parser, chosen)
    for kernel in own:
        if error := finder.first_error(kernel.expression):
            raise _placed(error, kernel)

    while True:
        device_text = replace(text, left_out=finder.left_out(chosen))
        parser = replace(parser, roots=replace(parser.roots, kernels=tuple(chosen)))
        parsed = parser.parse(device_text.for_parser)
        if not parsed.errors:
            _check_error_directives(text, whole, parsed)
            symbols = symbols_among(cursors.flattened(whole.top_level))
            return device_text, parser, parsed, DeviceCode(names, symbols, finder.symbols_used_by(chosen), unreadable)
        # A name that Clang could not make sense of at first was not followed, and is now undeclared.
        error = finder.error(parsed.errors[0])
        broken = [expression for expression in chosen if finder.needs(expression, parsed.errors[0].offset)]
        if launched is not None or len(broken) in (0, len(chosen)):
            raise error
        unreadable |= dict.fromkeys(broken, str(error))
        chosen = [expression for expression in chosen if expression not in broken]


def _readable_kernels(text: Text, parser: Parser, ways: Sequence[list[str]]) -> tuple[list[str], dict[str, str]]:
    """Return the first way to name each kernel that gives no errors, and the first errors of those that have none.

    A template's instantiations share their text, and so its errors. Each round tries only one of each.
    """
    chosen: dict[int, str] = {}
    errors: dict[int, InputError] = {}
    for attempt in range(max(map(len, ways), default=0)):
        tried = {number: way[attempt] for number, way in enumerate(ways) if number not in chosen and attempt < len(way)}
        if not tried:
            break
        finder = _Finder(text, parser, list(dict.fromkeys(tried.values())))
        for number, expression in tried.items():
            if error := finder.first_error(expression):
                errors.setdefault(number, error)
            else:
                chosen[number] = expression
    if errors and not chosen:
        raise errors[0]
    unreadable = {ways[number][0]: str(error) for number, error in errors.items() if number not in chosen}
    return list(dict.fromkeys(chosen[number] for number in sorted(chosen))), unreadable


def _placed(error: InputError, kernel: KernelName) -> InputError:
    if error.place:
        return error
    hint = "" if "<" in kernel.written else f"; a template needs its arguments, as in {kernel.written}<float, 256>"
    return InputError(error.cause + hint, kernel.place)


def _check_error_directives(text: Text, whole: Parsed, device_code: Parsed) -> None:
    """One in a file with no device code may only be there because the host's headers are not."""
    files = {text.line_at(token.span.start).file for token in device_code.tokens.code}
    for sign, *words in whole.tokens.active_directives:
        if words and words[0].text == "error" and text.line_at(sign.span.start).file in files:
            raise InputError(text[Span(sign.span.start, words[-1].span.end)], text.place(sign.span.start))


def _only_kernels(whole: Parsed) -> dict[str, Cursor]:
    """Return the kernels that are no templates, and share their names with no other kernel."""
    named = [(cursors.qualified_name(kernel), kernel) for kernel in declared_kernels(whole.top_level)]
    counts = Counter(name for name, _ in named)
    return {name: kernel for name, kernel in named if counts[name] == 1 and kind_of(kernel) == Kind.FUNCTION_DECL}


class _Finder:
    """Looks at the whole text, with a probe for each kernel that may be wanted."""

    def __init__(self, text: Text, parser: Parser, expressions: Sequence[str]) -> None:
        parser = replace(parser, roots=replace(parser.roots, kernels=tuple(expressions)))
        self._text = text
        self._frontend = parser.frontend
        self._roots = parser.roots
        self._parsed = parser.parse(text.expanded)
        self._tokens = self._parsed.tokens
        self._parts = Parts(self._parsed.top_level, self._tokens)
        self._functions = {
            self._roots.kernels[number]: cursor for number, cursor in probed(self._parsed.top_level).items()
        }
        # A host function may have a kernel's name, until it is left out.
        self._only_kernels = _only_kernels(self._parsed)
        self._functions |= self._only_kernels
        self._needed: dict[str, tuple[Spans, Spans]] = {}

    def needs(self, expression: str, offset: int) -> bool:
        if expression not in self._needed:
            kept, holes = self._parts.needed_by([self._functions[expression]])
            self._needed[expression] = Spans(kept), Spans(holes)
        kept_spans, hole_spans = self._needed[expression]
        return kept_spans.any_holds(Span(offset, offset + 1)) and not hole_spans.any_holds(Span(offset, offset + 1))

    def first_error(self, expression: str) -> InputError | None:
        """One that has no place is in the kernel's name."""
        number, end = self._roots.kernels.index(expression), len(self._text.expanded)
        function = self._functions.get(expression)
        in_name = [error for error in self._parsed.errors if self._roots.probe_at(error.offset - end) == number]
        if function is None or (in_name and expression not in self._only_kernels):
            return self._error_in_signature(expression) or InputError(
                f"'{expression}' does not name exactly one kernel"
                + "".join(f": {error.message}" for error in in_name[:1])
            )
        inside = (error for error in self._parsed.errors if self.needs(expression, error.offset))
        return next(map(self.error, inside), None)

    def _error_in_signature(self, expression: str) -> InputError | None:
        """Clang does not give the address of a function whose types it cannot tell."""
        name = expression.partition("<")[0].strip()
        for kernel in declared_kernels(self._parsed.top_level):
            span = library.span_of(kernel)
            errors = [error for error in self._parsed.errors if span.start <= error.offset < span.end]
            if errors and cursors.qualified_name(kernel) == name:
                return self.error(errors[0])
        return None

    def error(self, diagnostic: Diagnostic) -> InputError:
        cause = with_hint(diagnostic.message)
        place = self._text.place(min(diagnostic.offset, len(self._text.expanded)))
        for name in _TEXTURE_REFERENCE.findall(self._text.expanded):
            if f"undeclared identifier '{name}'" in cause:
                return InputError(f"'{name}' is a texture, and Halfweave has no textures", place)
        missing = [include.spelling for include in self._parsed.includes if library.included_file(include) is None]
        named = [header for header in dict.fromkeys(missing) if self._may_have_device_code(header)][
            :_MOST_HEADERS_NAMED
        ]
        if named and any(word in cause for word in ("undeclared", "unknown type", "no member", "no template")):
            cause += f"; it may be in a header that was not found, such as {', '.join(named)}. Give its folder with -I"
        return InputError(cause, place)

    def _may_have_device_code(self, header: str) -> bool:
        """The author's own may, and NVIDIA's libraries and samples."""
        return f'"{header}"' in self._text.expanded or header.startswith(("cu", "nv", "helper_"))

    def symbols_used_by(self, expressions: Iterable[str]) -> tuple[str, ...]:
        return symbols_used_by([self._functions[expression] for expression in expressions], self._parsed.top_level)

    def left_out(self, expressions: Iterable[str]) -> tuple[Span, ...]:
        kernels = [self._functions[expression] for expression in expressions]
        return left_out(self._text, self._parsed, self._parts, kernels, " ".join(self._roots.kernels), self._frontend)
