"""Find the device code in a CUDA source: what its kernels reach. Only errors in that count."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from halfweave.core.errors import InputError
from halfweave.core.layouts import KernelName
from halfweave.source.device_code import DeviceCode
from halfweave.source.text import Span, Spans, Text
from halfweave.source.tokens import Token
from halfweave.source.tree import Diagnostic

from . import library
from .cxx import cursors
from .cxx.kernels import Roots, declared_kernels, likely_expressions, probed
from .cxx.reach import Parts
from .cxx.signatures import overloaded_by_format
from .headers import with_hint
from .library import Cursor, Kind, kind_of
from .parser import Parsed, Parser

_LASTING_PRAGMAS = ("once", "pack", "push_macro", "pop_macro")
_MOST_HEADERS_NAMED = 3


def find_device_code(
    text: Text, parser: Parser, whole: Parsed, launched: Sequence[KernelName] | None
) -> tuple[Text, Parser, Parsed, DeviceCode]:
    """Return the text with the rest left out, a parser for that, and its tree. `whole` is the tree of all of it."""
    _check_error_directives(text, whole)
    declared = list(declared_kernels(whole.top_level))
    names = tuple(dict.fromkeys(map(cursors.qualified_name, declared)))
    if launched is None:
        ways = [likely_expressions(kernel, whole.tokens) for kernel in declared]
    else:
        ways = [[kernel.expression] for kernel in launched if kernel.expression.partition("<")[0].strip() in names]
    expressions = tuple(dict.fromkeys(expression for way in ways for expression in way))
    parser = replace(parser, roots=Roots(expressions, overloaded_by_format(whole.top_level)))
    finder = _Finder(text, parser)

    unreadable: dict[str, str] = {}
    chosen = []
    for way in ways:
        errors = [finder.first_error(expression) for expression in way]
        if None in errors:
            chosen.append(way[errors.index(None)])
        elif launched is None:
            unreadable[way[0]] = str(errors[0])
        else:
            raise finder.placed(errors[0], next(kernel for kernel in launched if kernel.expression == way[0]))
    if unreadable and not chosen:
        raise InputError(next(iter(unreadable.values())))

    while True:
        device_text = replace(text, left_out=finder.left_out(chosen))
        parser = replace(parser, roots=replace(parser.roots, kernels=tuple(dict.fromkeys(chosen))))
        parsed = parser.parse(device_text.for_parser)
        if not parsed.errors:
            return device_text, parser, parsed, DeviceCode(names, _symbols(whole), unreadable)
        # A name that Clang could not make sense of at first was not followed, and is now undeclared.
        error = finder.error(parsed.errors[0])
        broken = [expression for expression in chosen if finder.needs(expression, parsed.errors[0].offset)]
        if launched is not None or len(broken) in (0, len(chosen)):
            raise error
        unreadable |= dict.fromkeys(broken, str(error))
        chosen = [expression for expression in chosen if expression not in broken]


def _check_error_directives(text: Text, whole: Parsed) -> None:
    for sign, *words in whole.tokens.active_directives:
        if words and words[0].text == "error":
            raise InputError(text[Span(sign.span.start, words[-1].span.end)], text.place(sign.span.start))


def _symbols(whole: Parsed) -> tuple[str, ...]:
    variables = (cursor for cursor in cursors.flattened(whole.top_level) if kind_of(cursor) == Kind.VAR_DECL)
    in_memory = (cursor for cursor in variables if cursors.space_of(cursor) in ("constant", "global"))
    return tuple(dict.fromkeys(map(cursors.qualified_name, in_memory)))


class _Finder:
    """Looks at the whole text, with a probe for each kernel that may be wanted."""

    def __init__(self, text: Text, parser: Parser) -> None:
        self._text = text
        self._frontend = parser.frontend
        self._roots = parser.roots
        self._parsed = parser.parse(text.expanded)
        self._tokens = self._parsed.tokens
        self._parts = Parts(self._parsed.top_level, self._tokens)
        self._functions = {
            self._roots.kernels[number]: cursor for number, cursor in probed(self._parsed.top_level).items()
        }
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
        if function is None or in_name:
            return self._error_in_signature(expression) or InputError(
                f"'{expression}' names no one kernel" + "".join(f": {error.message}" for error in in_name[:1])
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

    def placed(self, error: InputError | None, kernel: KernelName) -> InputError:
        assert error is not None
        if error.place:
            return error
        hint = "" if "<" in kernel.written else f"; a template needs its arguments, as in {kernel.written}<float, 256>"
        return InputError(error.cause + hint, kernel.place)

    def error(self, diagnostic: Diagnostic) -> InputError:
        cause = with_hint(diagnostic.message)
        missing = [include.spelling for include in self._parsed.includes if library.included_file(include) is None]
        # The C++ library's own headers have no ending, and nothing for device code.
        named = [header for header in dict.fromkeys(missing) if "." in header][:_MOST_HEADERS_NAMED]
        if named and any(word in cause for word in ("undeclared", "unknown type", "no member", "no template")):
            cause += f"; it may be in a header that was not found, such as {', '.join(named)}. Give its folder with -I"
        return InputError(cause, self._text.place(min(diagnostic.offset, len(self._text.expanded))))

    def left_out(self, expressions: Iterable[str]) -> tuple[Span, ...]:
        kept, holes = self._parts.needed_by(self._functions[expression] for expression in expressions)
        names = self._parts.names_in(kept) | self._names_in_macros(self._parts.names_in(kept))
        usings = self._usings(kept, names)
        names |= {cursor.spelling for using in usings for cursor in library.descendants_of(using) if using.spelling}
        kept_spans, hole_spans = Spans([*kept, *self._parts.with_scopes(list(usings.values()))]), Spans(holes)

        def is_kept(span: Span) -> bool:
            return kept_spans.any_holds(span) and not hole_spans.any_holds(span)

        dropped = {
            library.span_of(include).start for include in self._parsed.includes if not self._keeps(include, names)
        }
        lines = [
            (line[0].span, _span_of(line), self._keeps_directive(line, dropped, is_kept))
            for line in self._tokens.directives
        ]
        pieces = sorted([*lines, *((token.span, token.span, is_kept(token.span)) for token in self._tokens.code)])
        return tuple(_runs_left_out([(span, keep) for _, span, keep in pieces]))

    def _names_in_macros(self, names: set[str]) -> set[str]:
        definitions = [line for line in self._tokens.active_directives if len(line) > 2 and line[1].text == "define"]
        found = set(names)
        while more := {token.text for line in definitions if line[2].text in found for token in line[3:]} - found:
            found |= more
        return found

    def _usings(self, kept: Sequence[Span], names: set[str]) -> dict[Cursor, Span]:
        """Return the aliases and the `using` lines that the kept code may rely on."""
        found = {}
        kept_spans = Spans(kept)
        for using, span in self._parts.usings():
            if any(span.start <= error.offset < span.end for error in self._parsed.errors):
                continue
            if kind_of(using) != Kind.USING_DIRECTIVE:
                is_needed = using.spelling in names
            else:
                namespace = library.children_of(using)[-1].referenced
                if library.is_in_main_file(namespace):
                    is_needed = any(
                        kept_spans.within(library.span_of(scope)) for scope in (namespace, namespace.canonical)
                    )
                else:
                    is_needed = namespace.spelling == "std" or self._frontend.is_needed(namespace.spelling, names)
            if is_needed:
                found[using] = span
        return found

    def _keeps(self, include: Cursor, names: set[str]) -> bool:
        return library.included_file(include) is not None and self._frontend.is_needed(include.spelling, names)

    def _keeps_directive(self, line: Sequence[Token], dropped: set[int], is_kept: Callable[[Span], bool]) -> bool:
        words = [token.text for token in line[1:3]]
        if words[:1] == ["pragma"]:
            return is_kept(line[0].span) or any(word in _LASTING_PRAGMAS for word in words)
        return line[0].span.start not in dropped


def _span_of(line: Sequence[Token]) -> Span:
    return Span(line[0].span.start, line[-1].span.end)


def _runs_left_out(pieces: Sequence[tuple[Span, bool]]) -> Iterator[Span]:
    """Each run takes the comments before it along, but for those at the top of the file."""
    position = None
    for is_kept, run in groupby(pieces, key=lambda piece: piece[1]):
        spans = [span for span, _ in run]
        if not is_kept:
            yield Span(spans[0].start if position is None else position, spans[-1].end)
        position = spans[-1].end
