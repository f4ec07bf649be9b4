"""A source that a program builds, with its options and the headers that it can reach."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from re import Match

from halfweave.languages.registry import DEFAULT_LANGUAGE
from halfweave.problem.host.originals import INCLUDE, digest_of_text
from halfweave.source.expansion.limits import MAX_SOURCE_BYTES
from halfweave.source.options import Options

_ANY_INCLUDE = re.compile(rb"^[ \t]*#[ \t]*include.*", re.MULTILINE)
_DEFINITION = re.compile(rb"^[ \t]*#[ \t]*define.*", re.MULTILINE)
_FILE_NAME = re.compile(rb"(?<![\w./-])[\w-]+\.[A-Za-z]\w*")


@dataclass(frozen=True)
class SourceText:
    text: bytes
    includes: tuple[tuple[bytes, int], ...]  # each name as it is written, with that header's number


@dataclass(frozen=True)
class BuiltSource:
    """Two are equal if they build the same, wherever their headers lie."""

    main: SourceText
    headers: tuple[SourceText, ...]
    header_names: tuple[str, ...]
    options: Options  # with no folders
    other_options: tuple[str, ...] = field(compare=False)  # that a campaign does not take

    @classmethod
    def read(cls, text: bytes, options: str, working_folder: Path) -> "BuiltSource":
        """Call it while the program builds, since it may then delete headers that it has written."""
        known, others = _split(options)
        parsed = Options.parse(map(shlex.quote, known), "its build options", frontend=DEFAULT_LANGUAGE.frontend)
        finder = _HeaderFinder([*(working_folder / folder for folder in parsed.folders), working_folder], options)
        main = finder.with_includes(text, [])
        headers = []
        for path in finder.paths:  # which grows meanwhile
            headers.append(finder.with_includes(path.read_bytes(), [path.parent]))
        names = tuple(path.name for path in finder.paths)
        return cls(main, tuple(headers), names, Options(parsed.defines, (), parsed.flags), tuple(others))

    @cached_property
    def digest(self) -> str:
        return digest_of_text(self.main.text)

    def includes_in_order(self, digests: Sequence[str]) -> bool:
        """Whether it can reach headers with these digests, one after the other. Conditions may leave out others."""
        own = [digest_of_text(header.text) for header in self.headers]
        known: dict[tuple[int, int], int] = {}

        def found_after(text: SourceText, found: int) -> int:
            for _, number in text.includes:
                key = (number, found)
                if key not in known:
                    is_next = found < len(digests) and own[number] == digests[found]
                    known[key] = found  # in case it includes itself
                    known[key] = found_after(self.headers[number], found + is_next)
                found = known[key]
            return found

        return found_after(self.main, 0) == len(digests)

    @property
    def option_words(self) -> list[str]:
        return [*self.options.define_words, *self.options.flags]

    def files(self, name: str, header_names: Sequence[str]) -> dict[str, bytes]:
        """Its texts for one folder, in which each include names its header as that is called there."""
        texts = zip((name, *header_names), (self.main, *self.headers), strict=True)
        return {file: _pointing_at(text, header_names) for file, text in texts}


def _pointing_at(source: SourceText, header_names: Sequence[str]) -> bytes:
    numbers: Mapping[bytes, int] = dict(source.includes)

    def rewritten(include: Match[bytes]) -> bytes:
        number = numbers.get(include[2] or include[3])
        return include[0] if number is None else b'%s"%s"' % (include[1], os.fsencode(header_names[number]))

    return INCLUDE.sub(rewritten, source.text)


def _split(options: str) -> tuple[list[str], list[str]]:
    """The words that a campaign takes, and the others."""
    lexer = shlex.shlex(options, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.quotes = '"'  # a driver leaves single quotes to the preprocessor
    words: Iterator[str] = iter(lexer)
    known, others = [], []
    for word in words:
        if word in ("-D", "-I"):
            known.append(word + next(words, ""))
        elif word.startswith(("-D", "-I")) or DEFAULT_LANGUAGE.frontend.is_flag(word):
            known.append(word)
        else:
            others.append(word)
    return known, others


class _HeaderFinder:
    """It follows every include, whatever conditions stand around it."""

    def __init__(self, folders: Sequence[Path], options: str) -> None:
        self.paths: list[Path] = []
        self._in_macros: list[bytes] = _FILE_NAME.findall(os.fsencode(options))
        self._folders = folders

    def with_includes(self, text: bytes, own_folder: Sequence[Path]) -> SourceText:
        self._in_macros += _FILE_NAME.findall(b" ".join(_DEFINITION.findall(text)))
        includes = []
        for name, is_angled in self._names_in(text):
            folders = self._folders if is_angled else [*own_folder, *self._folders]
            if path := next(filter(_is_header, (folder / os.fsdecode(name) for folder in folders)), None):
                if path.resolve() not in self.paths:
                    self.paths.append(path.resolve())
                includes.append((name, self.paths.index(path.resolve())))
        return SourceText(text, tuple(includes))

    def _names_in(self, text: bytes) -> Iterator[tuple[bytes, bool]]:
        """Each with whether it is in angle brackets. A macro in a name's place may be any file that a macro names."""
        for line in _ANY_INCLUDE.findall(text):
            if include := INCLUDE.match(line):
                yield include[2] or include[3], not include[2]
            else:
                yield from ((name, False) for name in dict.fromkeys(self._in_macros))


def _is_header(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file() and path.stat().st_size <= MAX_SOURCE_BYTES
