"""From a kernel's files to Programs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, lru_cache, partial

from halfweave.core.folder import Folder
from halfweave.core.formats import DOUBLE, FLOAT, HALF, NUMBERS
from halfweave.languages.opencl.builtins import LANES
from halfweave.languages.opencl.words import vector

from . import libclang, macros
from .directives import note_directives, tested_macros
from .expansion.limits import check_expansion
from .file_scope import note_file_scope
from .frontend import Frontend
from .headers import read_with_headers
from .libclang import Cursor, Kind, Tokens
from .lower import lower
from .options import Options, default_frontend
from .sources import Sources
from .text import Text
from .tree import Program

# Given macro names and build flags, answers with the expansion of each one that the device defines.
DeviceMacros = Callable[[tuple[str, ...], tuple[str, ...]], Mapping[str, str]]

_MAIN, _DEVICE, _REINTERPRETS = "/halfweave/kernel.cl", "/halfweave/device.h", "/halfweave/as_type.h"
_TYPE_NAMES = {vector(base, lanes) for base in (DOUBLE, FLOAT, HALF) for lanes in LANES}
# Clang's own NAN reinterprets an integer, and its tree shows only that integer.
_NAN, _NAN_TEXT = "/halfweave/nan.h", "#undef NAN\n#define NAN (0.0f / 0.0f)\n"


def parse_sources(
    folder: Folder,
    names: Sequence[str],
    options: Options,
    device: DeviceMacros | None = None,
    *,
    frontend: Frontend | None = None,
) -> Sources:
    frontend = frontend or default_frontend()
    programs: list[Program] = []
    for name in names:
        programs.append(_parse_program(folder, name, options, device, programs[-1] if programs else None, frontend))
    return Sources(tuple(programs))


def _parse_program(
    folder: Folder,
    source: str,
    options: Options,
    device: DeviceMacros | None,
    previous: Program | None,
    frontend: Frontend,
) -> Program:
    arguments = _arguments(options)
    # Like drivers, look in the working folder last.
    search = [f"-I{folder.path(name)}" for name in (*options.folders, ".")]
    asked: set[str] = set()
    forced = {_NAN: _NAN_TEXT, _DEVICE: ""}
    while True:
        check_expansion(folder, source, options, partial(_predefined, options.flags, forced[_DEVICE]))
        text, files = read_with_headers(folder, source, arguments + search, forced, frontend)
        parsed = Parsed(text, arguments, forced)
        # An answer can bring in another header, with questions of its own.
        questions = tested_macros(parsed.tokens) - asked - macros.defined_names([], options)
        if device is None or not questions:
            break
        asked |= questions
        forced[_DEVICE] += _definitions(questions, device(tuple(sorted(questions)), options.flags))

    names = macros.defined_names(parsed.cursors, options)
    expanded = macros.expand(text, parsed.cursors, parsed.tokens, options)
    flat = parsed if expanded is text else Parsed(expanded, arguments, forced)
    if flat.unit_has_errors or len(flat.declarations) != len(parsed.declarations):
        flat = parsed

    uses = macros.uses_in_code(flat.cursors, flat.tokens)
    doubts = {span: f"the macro {name} cannot be expanded in place" for name, span in uses if name in names}
    if flat is not parsed:
        for before, after in zip(parsed.declarations, flat.declarations, strict=True):
            if libclang.printed(before) != libclang.printed(after):
                doubts[libclang.span_of(after)] = "a macro here cannot be expanded in place"
    if keywords := sorted(names & _TYPE_NAMES):
        doubts[flat.text.whole] = f"'{keywords[0]}' is itself a macro"
    if flat.unit_has_errors:
        doubts[flat.text.whole] = "a constant is made by reinterpreting bits"

    if previous is None:
        program = Program(source, 0, files, frontend, options, flat.text, forced[_DEVICE], [], [], [], {})
    else:
        shared = (previous.declarations, previous.records, previous.aliases, previous.pins)
        program = Program(source, previous.number + 1, files, frontend, options, flat.text, forced[_DEVICE], *shared)
    lower(program, flat.declarations, flat.tokens, {span for name, span in uses if name not in names}, doubts)
    note_directives(program, flat.tokens)
    program.macro_names.update(names)
    note_file_scope(program, flat.declarations, flat.tokens)
    return program


def _arguments(options: Options) -> list[str]:
    return [*libclang.OPENCL, *options.flags, *options.define_words, "-include", _NAN, "-include", _DEVICE]


def _predefined(flags: tuple[str, ...], device_macros: str, name: str) -> list[str] | None:
    definition = _predefinitions(flags, device_macros).get(name)
    # What the device lacks is taken away by an #undef, of which Clang keeps no record.
    if definition is None or (f"#undef {name}\n" in device_macros and f"#define {name} " not in device_macros):
        return None
    return [token.spelling for token in definition.get_tokens()][1:]


@lru_cache(maxsize=8)
def _predefinitions(flags: tuple[str, ...], device_macros: str) -> dict[str, Cursor]:
    unit = libclang.parse(_MAIN, [*libclang.OPENCL, *flags], {_MAIN: device_macros})
    return {cursor.spelling: cursor for cursor in unit.cursor.get_children() if cursor.kind == Kind.MACRO_DEFINITION}


def parse_again(program: Program, woven: str) -> "Parsed":
    forced = {_NAN: _NAN_TEXT, _DEVICE: program.device_macros}
    return Parsed(Text(woven, (), (), ()), _arguments(program.options), forced)


class Parsed:
    def __init__(self, text: Text, arguments: list[str], forced: Mapping[str, str]) -> None:
        self.text = text
        texts = {_MAIN: text.expanded, _REINTERPRETS: _reinterprets() * ("as_" in text.expanded), **forced}
        self.unit = libclang.parse(_MAIN, [*arguments, "-include", _REINTERPRETS], texts)
        self.unit_has_errors = bool(libclang.errors(self.unit))
        self.cursors: list[Cursor] = libclang.own_cursors(self.unit)
        self.declarations = [cursor for cursor in self.cursors if cursor.kind.is_declaration()]
        self.tokens = Tokens(self.unit, text.expanded)


def _definitions(names: Collection[str], answers: Mapping[str, str]) -> str:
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


@cache
def _reinterprets() -> str:
    """`as_float` and its kin as functions. Clang has them as macros, which hide their argument's span."""
    sizes = {
        vector(base, lanes): size * (4 if lanes == 3 else lanes)
        for base, size in NUMBERS.items()
        for lanes in LANES
        if base != "bfloat16"
    }
    lines = ["#pragma OPENCL EXTENSION cl_khr_fp16 : enable"]
    for result, size in sizes.items():
        lines.append(f"#undef as_{result}")
        lines += [
            f"{result} __attribute__((overloadable)) as_{result}({argument});"
            for argument in sizes
            if sizes[argument] == size
        ]
    return "\n".join([*lines, "#pragma OPENCL EXTENSION cl_khr_fp16 : disable", ""])
