"""Follow a source's directives and macros, and refuse it where it grows beyond a limit."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from halfweave.core.errors import InputError
from halfweave.core.folder import Folder
from halfweave.source.options import Options
from halfweave.source.text import BYTE_ORDER_MARK, from_bytes

from .conditions import holds
from .lexer import LogicalLine, lines_of
from .nesting import MAX_CHAIN, is_too_deep
from .replacement import MAX_EXPANSION_BYTES, Expander, Macro, TooLarge

MAX_SOURCE_BYTES = 4 * 2**20
_MOST_NESTED_HEADERS = 200  # as in Clang
_OPENING = ("if", "ifdef", "ifndef")
_ALTERNATIVES = ("elif", "elifdef", "elifndef", "else")

Predefined = Callable[[str], Sequence[str] | None]  # the tokens of one of the compiler's or the device's macros


class _LexedFile(NamedTuple):
    path: Path
    name: str
    size: int
    lines: list[LogicalLine]
    guard: str | None  # the macro that leaves all of it out


def check_expansion(folder: Folder, source: str, options: Options, predefined: Predefined) -> None:
    """Any other mistake in the source is passed over, and left for Clang to report."""
    _Preprocessor(folder, options, predefined).run(source)


class _Preprocessor:
    def __init__(self, folder: Folder, options: Options, predefined: Predefined) -> None:
        self._folder = folder
        self._search = [folder.path(name) for name in (*options.folders, ".")]
        self._predefined = cache(predefined)
        definitions = lines_of("".join(f"#define {name} {value}\n" for name, value in options.defines))
        self._macros = {line.tokens[2]: Macro.defined_by(line) for line in definitions}
        self._undefined: set[str] = set()
        self._pushed: dict[str, list[Macro | None]] = defaultdict(list)
        self._expander = Expander(self._macros)
        self._header = cache(self._find_header)
        self._once: set[Path] = set()
        self._size = 0  # of the files that were entered, each time
        self._place = ""

    def run(self, source: str) -> None:
        try:
            if is_too_deep(self._expander.expanded(self._code(self._read(source)))):
                cause = f"one statement chains over {MAX_CHAIN:,} operators and branches, which is the limit; split it"
                raise InputError(cause, self._place)
        except TooLarge as macro:
            cause = f"with {macro}, macros expand to over {MAX_EXPANSION_BYTES >> 20} MiB of text, which is the limit"
            raise InputError(cause, self._place) from None

    def _read(self, name: str) -> _LexedFile:
        text = from_bytes(self._folder.read(name, MAX_SOURCE_BYTES))
        lines = lines_of(text.removeprefix(BYTE_ORDER_MARK))
        return _LexedFile(self._folder.path(name), name, len(text), lines, _guard_of(lines))

    def _code(self, main: _LexedFile) -> Iterator[str]:
        """Yield the tokens outside directives. Those are carried out as they are passed."""
        self._size = main.size
        entered = [(main, self._active_lines(main, 0))]
        while entered:
            file, lines = entered[-1]
            line = next(lines, None)
            if line is None:
                entered.pop()
            elif line.directive is None:
                yield from line.tokens
            elif line.directive not in ("include", "import"):
                self._carry_out(line, file)
            elif header := self._included(line, file):
                self._size += header.size
                if self._size > MAX_SOURCE_BYTES:
                    cause = f"with its headers, the source is over the limit of {MAX_SOURCE_BYTES >> 20} MiB"
                    raise InputError(f"{cause}; a header counts each time that it is included", self._place)
                if len(entered) >= _MOST_NESTED_HEADERS:
                    cause = f"headers include each other beyond the limit of {_MOST_NESTED_HEADERS} levels"
                    raise InputError(f"{cause}; does one lack an include guard?", self._place)
                entered.append((header, self._active_lines(header, len(entered))))

    def _active_lines(self, file: _LexedFile, level: int) -> Iterator[LogicalLine]:
        conditionals: list[str] = []  # each is "taking" a branch, "waiting" for one, or "done"
        for line in file.lines:
            self._place = f"{file.name}:{line.number}"
            keyword, is_active = line.directive, conditionals[-1:] in ([], ["taking"])
            if keyword in _OPENING:
                conditionals.append("waiting" if is_active else "done")
            if keyword == "endif":
                del conditionals[-1:]
            elif keyword in (*_OPENING, *_ALTERNATIVES) and conditionals:
                if conditionals[-1] != "waiting":
                    conditionals[-1] = "done"
                elif self._is_taken(line, level):
                    conditionals[-1] = "taking"
            elif is_active:
                yield line

    def _is_taken(self, line: LogicalLine, level: int) -> bool:
        keyword, *condition = line.tokens[1:]
        if keyword == "else":
            return True
        if keyword.endswith("def"):
            return self._is_defined("".join(condition[:1])) != keyword.endswith("ndef")
        changing = {"__INCLUDE_LEVEL__": [str(level)], "__LINE__": [str(line.number)]}
        tokens = self._expander.expanded(condition, self._is_defined)
        return holds([part for token in tokens for part in changing.get(token) or self._value_of(token)])

    def _is_defined(self, name: str) -> bool:
        if name in self._macros or name in self._undefined:
            return name in self._macros
        return name.startswith("__has_") or self._predefined(name) is not None

    def _value_of(self, token: str, outer: tuple[str, ...] = ()) -> list[str]:
        """Return a token with the predefined macros expanded."""
        is_name = token.isidentifier() and token not in outer and token not in self._undefined
        body = self._predefined(token) if is_name else None
        if body is None:
            return [token]
        return [part for inner in body for part in self._value_of(inner, (*outer, token))]

    def _carry_out(self, line: LogicalLine, file: _LexedFile) -> None:
        match line.tokens[1:]:
            case ["define", name, *_]:
                self._macros[name] = Macro.defined_by(line)
            case ["undef", name, *_]:
                self._macros.pop(name, None)
                self._undefined.add(name)
            case ["pragma", "once"]:
                self._once.add(file.path)
            case ["pragma", "push_macro", "(", quoted, ")"]:
                self._pushed[quoted].append(self._macros.get(quoted[1:-1]))
            case ["pragma", "pop_macro", "(", quoted, ")"] if self._pushed[quoted]:
                self._macros.pop(quoted[1:-1], None)
                if macro := self._pushed[quoted].pop():
                    self._macros[quoted[1:-1]] = macro
            case ["pragma" | "line", *words]:  # such as `#pragma unroll COUNT`
                list(self._expander.expanded(words))

    def _included(self, line: LogicalLine, including: _LexedFile) -> _LexedFile | None:
        """Return the header that a directive includes, or None if that is not entered."""
        words = line.tokens[2:]
        written = "".join(words if words[:1] == ["<"] else self._expander.expanded(words))
        header = self._header(written[1:-1], including.path.parent if written.startswith('"') else None)
        if header is None or header.path in self._once or header.guard in self._macros:
            return None
        return header

    def _find_header(self, name: str, beside: Path | None) -> _LexedFile | None:
        for folder in filter(None, [beside, *self._search]):
            if os.path.isfile(path := folder / name):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
                if not (self._folder.allows(path) and os.access(path, os.R_OK)):
                    return None
                return self._read(self._folder.name_of(str(path)))._replace(path=path.resolve())
        return None


def _guard_of(lines: Sequence[LogicalLine]) -> str | None:
    """Return the macro of an include guard around all these lines."""
    if not lines:
        return None
    match [token for token in lines[0].tokens if token not in "()"]:
        case ["#", "ifndef", name] | ["#", "if", "!", "defined", name]:
            depth = 0
            for line in lines[:-1]:
                if line.directive in _OPENING:
                    depth += 1
                elif line.directive == "endif":
                    depth -= 1
                if depth == 0 or (depth == 1 and line.directive in _ALTERNATIVES):
                    return None
            return name
    return None
