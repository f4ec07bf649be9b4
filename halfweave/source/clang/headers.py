"""The first parse: report the kernel's own errors, and put its headers into one text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from halfweave.core.errors import InputError
from halfweave.core.folder import Folder
from halfweave.source.expansion.limits import MAX_SOURCE_BYTES
from halfweave.source.frontend import Frontend
from halfweave.source.text import BYTE_ORDER_MARK, Expansion, Line, Span, Text, from_bytes, splice

from . import library
from .library import Cursor, Kind, Unit
from .parser import Parser


def read_with_headers(folder: Folder, source: str, parser: Parser) -> tuple[Text, tuple[str, ...]]:
    """Return the text with every header in the place of its #include, and the names of all its files."""
    path = str(folder.path(source))
    main = from_bytes(folder.read(source, MAX_SOURCE_BYTES))
    as_read = {file: from_bytes(content) for file, content in folder.edited_since(MAX_SOURCE_BYTES).items()}
    # Like drivers, look in the working folder last.
    search = [f"-I{folder.path(name)}" for name in (*parser.options.folders, ".")]
    unit = library.parse(path, parser.arguments + search, {**as_read, path: main, **parser.texts})

    def is_users(file: str) -> bool:
        return not any(map(Path(file).is_relative_to, parser.system_folders))

    cursors = library.children_of(unit.cursor)
    directives = [cursor for cursor in cursors if library.kind_of(cursor) == Kind.INCLUSION_DIRECTIVE]
    # This comes before the diagnostics, which would quote a file from outside the campaign, or tell if it exists.
    if folder.boundary:
        _check_boundary(folder, directives, is_users)
    _check_language(unit, source, main, parser.frontend)
    if not parser.frontend.is_cxx:  # there, only errors in what a kernel reaches count
        _raise_first_error(unit, folder, source)

    joiner = _Joiner(_File(path, source, main))
    entered = [entry for entry in unit.get_includes() if entry.source and is_users(entry.include.name)]
    pending = entered[::-1]
    for directive in directives:
        included = library.included_file(directive)
        if included is None or not is_users(included):
            continue
        span, including = library.span_of(directive), directive.location.file.name
        header = _File(included, folder.name_of(included), "")
        # A header that its guard or `#pragma once` skips has a directive and no entry.
        if pending and pending[-1].source.name == including and span.start <= pending[-1].location.offset < span.end:
            pending.pop()
            header.text = from_bytes(folder.read(header.name, MAX_SOURCE_BYTES)).removeprefix(BYTE_ORDER_MARK)
            header.skipped = folder.as_read(header.name).stat().st_size - len(header.text)
        joiner.include(including, span, header)
    files = [source, *(folder.name_of(entry.include.name) for entry in entered)]
    return joiner.finish(), tuple(dict.fromkeys(files))


def _check_boundary(folder: Folder, directives: Sequence[Cursor], is_users: Callable[[str], bool]) -> None:
    for directive in directives:
        including = directive.location.file
        if including and is_users(including.name):
            wanted = library.included_file(directive) or str(Path(including.name).parent / directive.spelling)
            if is_users(wanted) and not folder.allows(Path(wanted)):
                place = f"{folder.name_of(including.name)}:{directive.location.line}"
                raise InputError("this #include reaches outside the campaign's files", place)


def _check_language(unit: Unit, source: str, text: str, frontend: Frontend) -> None:
    """Whatever Clang takes is in the right language, whatever its name."""
    if not library.errors(unit):
        return
    kept = splice(Span(0, len(text)), ((span, []) for span in library.skipped_spans(unit)))
    active = "\n".join(text[piece.start : piece.end] for piece in kept if isinstance(piece, Span))
    if language := frontend.other_language(source, active.removeprefix(BYTE_ORDER_MARK)):
        raise InputError(f"it is read as {frontend.name}, and looks like {language}", source)


def _raise_first_error(unit: Unit, folder: Folder, source: str) -> None:
    for error in library.errors(unit):
        where = error.location
        place = f"{folder.name_of(where.file.name)}:{where.line}:{where.column}" if where.file else source
        raise InputError(with_hint(error.spelling), place)


def with_hint(message: str) -> str:
    """Add advice to an error of Clang's that looks like a missing -D."""
    name = message.partition("undeclared identifier ")[2].partition(";")[0].strip("'")
    hint = f"; if your host defines it, give -D{name}=VALUE as a flag or under `options`"
    return message + hint if name.isupper() else message


@dataclass
class _File:
    """The source or a header, and how far it has been copied."""

    path: str
    name: str
    text: str
    skipped: int = 0  # bytes of a byte-order mark, which Clang's offsets count
    position: int = 0
    line: int = 1
    directive: str = ""
    start: int = 0


@dataclass
class _Joiner:
    """Copies the source into one text, and each header where it is included."""

    main: _File
    output: list[str] = field(default_factory=list)
    length: int = 0  # of the output
    headers: list[_File] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    includes: list[Expansion] = field(default_factory=list)

    @property
    def _current(self) -> _File:
        return self.headers[-1] if self.headers else self.main

    def include(self, including: str, directive: Span, header: _File) -> None:
        while self.headers and (
            self._current.path != including or self._current.position + self._current.skipped > directive.start
        ):
            self._leave()
        file = self._current
        start, end = (offset - file.skipped for offset in directive)
        self._copy(start)
        file.position = end
        header.directive, header.start = file.text[start:end], self.length
        self.headers.append(header)

    def finish(self) -> Text:
        while self.headers:
            self._leave()
        self._copy(len(self.main.text))
        return Text("".join(self.output), (), tuple(self.includes), tuple(self.lines))

    def _leave(self) -> None:
        header = self._current
        self._copy(len(header.text))
        self._write(" " if header.text.endswith("\n") else "\n")
        self.headers.pop()
        if not self.headers:
            self.includes.append(Expansion(Span(header.start, self.length), header.directive))

    def _copy(self, end: int) -> None:
        file = self._current
        start = self.length
        text = file.text[file.position : end]
        for number, line in enumerate(text.split("\n"), file.line):
            self.lines.append(Line(start, file.name, number))
            start += len(line) + 1
        file.line += text.count("\n")
        file.position = end
        self._write(text)

    def _write(self, text: str) -> None:
        self.output.append(text)
        self.length += len(text)
