"""From a source's files to one text with its headers and macros expanded, and that text's tree."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from halfweave.core.errors import InputError
from halfweave.core.folder import Folder
from halfweave.core.layouts import KernelName
from halfweave.source.device_code import DeviceCode
from halfweave.source.directives import tested_macros
from halfweave.source.expansion.limits import check_expansion
from halfweave.source.frontend import Frontend
from halfweave.source.options import Options
from halfweave.source.text import Span, Text
from halfweave.source.tree import SyntaxTree

from . import library, macros
from .device_code import find_device_code
from .headers import read_with_headers
from .parser import Parsed, Parser

# Given macro names and build flags, answers with the expansion of each one that the device defines.
DeviceMacros = Callable[[tuple[str, ...], tuple[str, ...]], Mapping[str, str]]


class ParsedText(NamedTuple):
    text: Text
    files: tuple[str, ...]
    tree: SyntaxTree
    macro_names: set[str]  # that the author or the options define
    changed_by_expansion: list[Span]  # the declarations that mean something else with their macros expanded
    parse_woven: Callable[[str], SyntaxTree]
    device_code: DeviceCode


def read_source(
    folder: Folder,
    source: str,
    frontend: Frontend,
    options: Options,
    device: DeviceMacros | None,
    launched: Sequence[KernelName] | None = None,
) -> ParsedText:
    """Of C++, only what the `launched` kernels reach is read. Without those, all kernels count."""
    folders = tuple(name for name in options.folders if not frontend.is_copy_of_own_headers(folder.path(name)))
    options = replace(options, folders=folders)
    parser = Parser(frontend, options)
    asked = options.defined_names
    while True:
        check_expansion(folder, source, options, parser.predefined)
        try:
            text, files = read_with_headers(folder, source, parser)
        except InputError as error:
            if (for_vendor := parser.frontend.for_error(error.cause)) is None:
                raise
            parser = replace(parser, frontend=for_vendor)
            continue
        written = parser.parse(text.expanded)
        # An answer can bring in another header, with questions of its own.
        questions = set(filter(frontend.may_differ_by_device, tested_macros(written.tokens, frontend) - asked))
        if device is None or not questions:
            break
        asked |= questions
        answers = device(tuple(sorted(questions)), options.flags)
        parser = replace(parser, device_macros=parser.device_macros + _definitions(questions, answers))

    device_code = DeviceCode()
    if frontend.is_cxx:
        text, parser, written, device_code = find_device_code(text, parser, written, launched)
    names = macros.defined_names(written, options)
    expanded_text = macros.expand(text, written, options)
    if expanded_text is not text:
        expanded = parser.parse(expanded_text.for_parser)
        if not expanded.errors and len(expanded.top_level) == len(written.top_level):
            changed = _changed(written, expanded)
            return ParsedText(expanded_text, files, expanded.tree(), names, changed, parser.tree, device_code)
    return ParsedText(text, files, written.tree(), names, [], parser.tree, device_code)


def _changed(written: Parsed, expanded: Parsed) -> list[Span]:
    pairs = zip(written.top_level, expanded.top_level, strict=True)
    return [library.span_of(after) for before, after in pairs if library.printed(before) != library.printed(after)]


def _definitions(names: Collection[str], answers: Mapping[str, str]) -> str:
    """Return the directives that define these macros as the device does."""
    lines = []
    for name in sorted(names):
        if name not in answers:
            lines.append(f"#undef {name}")
        elif answers[name].isdigit():
            lines.append(f"#undef {name}\n#define {name} {answers[name]}")
        else:
            # What it expands to is the driver's own business, such as a built-in's internal name.
            lines.append(f"#ifndef {name}\n#define {name} {name}\n#endif")
    return "\n".join(lines) + "\n"
