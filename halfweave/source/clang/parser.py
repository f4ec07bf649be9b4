"""Parse one text with Clang, as the language, the build options and the device's macros demand."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from clang.cindex import TokenKind

from halfweave.source.frontend import Frontend
from halfweave.source.options import Options
from halfweave.source.tokens import Token, Tokens
from halfweave.source.tree import Declared, Diagnostic, SyntaxTree

from . import library
from .cxx.declarations import CxxDeclarations
from .cxx.kernels import Roots
from .declarations import Declarations
from .library import FOLDER, Cursor, Kind, Unit, kind_of

_DEVICE_HEADER = f"{FOLDER}/device.h"
_OWN_FOLDER = f"{FOLDER}/include"


@dataclass(frozen=True)
class Parser:
    frontend: Frontend
    options: Options
    device_macros: str = ""  # directives that make Clang take the branches that the device takes
    roots: Roots = field(default_factory=Roots)  # of C++

    @property
    def forced_headers(self) -> dict[str, str]:
        """The texts that come before every source, by path."""
        headers = {f"{FOLDER}/{name}": text for name, text in self.frontend.forced_headers().items()}
        return headers | {_DEVICE_HEADER: self.device_macros}

    @property
    def texts(self) -> dict[str, str]:
        """All headers that are in no file, by path."""
        own = {f"{_OWN_FOLDER}/{name}": text for name, text in self.frontend.own_headers().items()}
        return own | self.forced_headers

    @property
    def system_folders(self) -> list[Path]:
        return [Path(FOLDER), library.OWN_HEADERS, *self.frontend.system_folders()]

    @property
    def arguments(self) -> list[str]:
        includes = [word for path in self.forced_headers for word in ("-include", path)]
        return [*_language_arguments(self.frontend, self.options.flags), *self.options.define_words, *includes]

    def parse(self, text: str) -> "Parsed":
        """Parse a text that includes none of the author's headers."""
        main = _main_file(self.frontend)
        headers = {f"{FOLDER}/{name}": header for name, header in self.frontend.headers_for_tree(text).items()}
        arguments = self.arguments + [word for path in headers for word in ("-include", path)]
        unit = library.parse(main, arguments, {main: text + self.roots.probes, **self.texts, **headers})
        return Parsed(unit, text, self.frontend, self.roots)

    def tree(self, text: str) -> SyntaxTree:
        return self.parse(text).tree()

    def predefined(self, name: str) -> list[str] | None:
        """Return the tokens of one of the compiler's or the device's macros."""
        definition = _predefinitions(self.frontend, self.options.flags, self.device_macros).get(name)
        # What the device lacks is taken away by an #undef, of which Clang keeps no record.
        is_undefined = f"#undef {name}\n" in self.device_macros and f"#define {name} " not in self.device_macros
        if definition is None or is_undefined:
            return None
        return [token.spelling for token in definition.get_tokens()][1:]


class Parsed:
    """Clang's tree for one text."""

    def __init__(self, unit: Unit, text: str, frontend: Frontend, roots: Roots) -> None:
        self._unit = unit
        self._text = text
        self._frontend = frontend
        self._roots = roots
        self.errors = [Diagnostic(error.spelling, error.location.offset) for error in self._own_errors()]
        own = library.top_level_of_main_file(unit)
        self.top_level = [cursor for cursor in own if library.is_declaration(kind_of(cursor))]
        self.macro_definitions = [cursor for cursor in own if kind_of(cursor) == Kind.MACRO_DEFINITION]
        self.includes = [cursor for cursor in own if kind_of(cursor) == Kind.INCLUSION_DIRECTIVE]
        self._macro_uses = [cursor for cursor in own if kind_of(cursor) == Kind.MACRO_INSTANTIATION]

    def tree(self) -> SyntaxTree:
        return SyntaxTree(self, self.errors)

    def _own_errors(self) -> list[Any]:
        """NVIDIA's headers are not written for Clang, and NVRTC has the last word on what is in them."""
        errors = library.errors(self._unit)
        if not self._frontend.is_cxx:
            return errors
        return [error for error in errors if error.location.file and error.location.file.name == self._unit.spelling]

    def declarations(self) -> list[Declared]:
        if self._frontend.is_cxx:
            return CxxDeclarations(self._frontend, lambda: self.tokens, self._roots).at_file_scope(self.top_level)
        return Declarations(self._frontend, lambda: self.tokens).at_file_scope(self.top_level)

    @cached_property
    def tokens(self) -> Tokens:
        macro_uses = map(library.span_of, self._macro_uses)
        return Tokens(self._logical_lines(), library.skipped_spans(self._unit), macro_uses)

    def _logical_lines(self) -> Iterator[list[Token]]:
        unit, text = self._unit, self._text
        line: list[Token] = []
        position = 0
        for token in unit.get_tokens(extent=unit.get_extent(unit.spelling, (0, len(text)))):
            span = library.span_of_range(token.extent)
            if span.start >= len(text):
                break
            gap = text[position : span.start].replace("\r\n", "\n").replace("\\\n", "")
            position = span.end
            if line and ("\n" in gap or "\r" in gap):
                yield line
                line = []
            kind = token.kind
            if kind != TokenKind.COMMENT:
                spelling = text[span.start : span.end].lstrip("\\\r\n")
                line.append(Token(spelling, span, kind == TokenKind.IDENTIFIER))
        if line:
            yield line


def _main_file(frontend: Frontend) -> str:
    return f"{FOLDER}/kernel{frontend.suffix}"


def _language_arguments(frontend: Frontend, flags: tuple[str, ...]) -> list[str]:
    # NVRTC does not have Clang's own headers, so a CUDA source must not find them.
    folders = (_OWN_FOLDER, *frontend.system_folders()) if frontend.is_cxx else (library.OWN_HEADERS,)
    search = [word for folder in folders for word in ("-isystem", str(folder))]
    return [*frontend.clang_arguments(), *frontend.clang_flags(flags), "-nostdinc", *search]


@lru_cache(maxsize=8)
def _predefinitions(frontend: Frontend, flags: tuple[str, ...], device_macros: str) -> dict[str, Cursor]:
    main = _main_file(frontend)
    unit = library.parse(main, _language_arguments(frontend, flags), {main: device_macros})
    cursors = library.children_of(unit.cursor)
    return {cursor.spelling: cursor for cursor in cursors if kind_of(cursor) == Kind.MACRO_DEFINITION}
