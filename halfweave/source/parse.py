"""From a campaign's source files to Programs."""

from collections.abc import Collection, Mapping, Sequence

from halfweave.core.folder import Folder
from halfweave.core.formats import DOUBLE, FLOAT, HALF
from halfweave.core.layouts import KernelName, ParameterAt

from .clang.reader import DeviceMacros, ParsedText, read_source
from .directives import note_directives
from .file_scope import note_file_scope
from .floats.statements import analyse_floats
from .frontend import Frontend
from .options import Options
from .program import CHANGED_BY_EXPANSION, Program
from .sources import Sources
from .text import Span

__all__ = ["DeviceMacros", "parse_sources"]


def parse_sources(
    folder: Folder,
    files: Mapping[str, Options],
    device: DeviceMacros | None = None,
    *,
    frontend: Frontend,
    stated: Collection[ParameterAt] = (),
    launched: Sequence[KernelName] | None = None,
    symbols: Collection[str] | None = None,
) -> Sources:
    """`files` has each source's options.

    `stated` has the kernels' parameters whose buffers are said to be reached in whole elements. Of CUDA, only what
    the `launched` kernels reach is read, and `symbols` are the variables that the host fills. A source with no campaign
    has neither.
    """
    programs: list[Program] = []
    for number, (name, options) in enumerate(files.items()):
        parsed = read_source(folder, name, frontend, options, device, launched)
        first = programs[0] if programs else None
        program = Program(
            name=name,
            number=number,
            files=parsed.files,
            frontend=frontend,
            options=options,
            text=parsed.text,
            tree=parsed.tree,
            parse_woven=parsed.parse_woven,
            macro_names=parsed.macro_names,
            declarations=first.declarations if first else [],
            records=first.records if first else [],
            aliases=first.aliases if first else [],
            pins=first.pins if first else {},
            device_code=parsed.device_code,
        )
        _name_kernels(program, launched or ())
        in_source = [(program.kernel_names.get(kernel, kernel), position) for kernel, position in stated]
        analyse_floats(program, _doubts(parsed, frontend), in_source, symbols)
        note_directives(program)
        note_file_scope(program)
        programs.append(program)
    return Sources(tuple(programs))


def _name_kernels(program: Program, launched: Sequence[KernelName]) -> None:
    for function in program.tree.functions:
        if function.named_by:
            program.entry_points[function.name] = function.named_by[0]
            names = [kernel.written for kernel in launched if kernel.expression in function.named_by]
            program.kernel_names.update(dict.fromkeys(names, function.name))


def _doubts(parsed: ParsedText, frontend: Frontend) -> dict[Span, str]:
    """Return the parts of the text that cannot be edited, each with the reason."""
    uses = parsed.tree.tokens.macro_uses.items()
    doubts = {use: f"the macro {name} cannot be expanded in place" for use, name in uses if name in parsed.macro_names}
    doubts |= dict.fromkeys(parsed.changed_by_expansion, CHANGED_BY_EXPANSION)
    type_names = {frontend.type_name(base, lanes) for base in (DOUBLE, FLOAT, HALF) for lanes in frontend.vector_lanes}
    if redefined := parsed.macro_names & type_names:
        doubts[parsed.text.whole] = f"'{min(redefined)}' is itself a macro"
    if parsed.tree.errors:
        doubts[parsed.text.whole] = "a constant is made by reinterpreting bits"
    return doubts
