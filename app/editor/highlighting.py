"""Split the editor's texts into coloured pieces."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Literal, Name, is_token_subtype

from halfweave.languages.registry import language_of

from .line_ends import with_lf

Line = list[tuple[str, str]]  # each piece's CSS class, and its text

_COLOURED_CHARACTERS = 200_000  # of all files together. Pygments takes about a second for so many.
_CSS_CLASSES = {Comment.Preproc: "keyword", Comment: "remark", Keyword: "keyword", Name.Builtin: "keyword"}
_CSS_CLASSES |= {Literal: "literal"}
# Pygments knows neither OpenCL C nor LARA, which are near enough to C and to JavaScript but for these words.
_OPENCL_QUALIFIERS = ("kernel", "global", "local", "constant", "private", "read_only", "write_only", "read_write")
_OPENCL_TYPES = ("half", "float", "double", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
_OPENCL_WORDS = [
    *(prefix + qualifier for qualifier in _OPENCL_QUALIFIERS for prefix in ("", "__")),
    *(type_ + lanes for type_ in _OPENCL_TYPES for lanes in ("", "2", "3", "4", "8", "16")),
]
_LARA_WORDS = ["aspectdef", "input", "select", "apply", "condition", "exec", "def", "call", "end"]


def highlighted(texts: Mapping[str, str]) -> dict[str, list[Line]]:
    """Colours the texts in their order, and leaves out those that there is no time for."""
    lines, room = {}, _COLOURED_CHARACTERS
    for name, text in texts.items():
        if len(text) <= room:
            room -= len(text)
            lines[name] = _lines(_lexer_for(name), text)
    return lines


def _lexer_for(file: str) -> Lexer:
    by_ending = {".toml": "toml", ".json": "json", ".lara": "javascript"}
    in_source = "cuda" if language_of(file).name == "cuda" else "c"
    return _lexer(by_ending.get(PurePosixPath(file).suffix.lower(), in_source))


@lru_cache
def _lexer(name: str) -> Lexer:
    lexer = get_lexer_by_name(name, stripnl=False)
    words = {"c": _OPENCL_WORDS, "javascript": _LARA_WORDS}.get(name, [])
    lexer.add_filter("highlight", names=words, tokentype=Keyword)
    return lexer


@lru_cache(maxsize=16)
def _lines(lexer: Lexer, text: str) -> list[Line]:
    lines: list[Line] = [[]]
    for token, value in lexer.get_tokens(with_lf(text) + "\n"):
        css_class = next((name for family, name in _CSS_CLASSES.items() if is_token_subtype(token, family)), "")
        for number, part in enumerate(value.split("\n")):
            if number:
                lines.append([])
            if lines[-1] and lines[-1][-1][0] == css_class:
                lines[-1][-1] = (css_class, lines[-1][-1][1] + part)
            elif part:
                lines[-1].append((css_class, part))
    return lines[:-1]
