"""NVIDIA's run-time compiler, which needs no GPU. Both CUDA back ends build with it."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from cuda.bindings import nvrtc

from halfweave.core.errors import MachineError
from halfweave.languages.cuda import flags, headers
from halfweave.transforms.builds.together import Part

from .context import PtxEdit
from .errors import BuildFailed
from .ptx.syntax import SOURCE_NAME

_DEFINES_HEADER = "halfweave_defines.h"
_LOG_LENGTH = 2000
_MOST_THREADS = 8  # each takes a few hundred MiB with NVIDIA's larger headers
_MACROS = """
#define HALFWEAVE_QUOTE(...) #__VA_ARGS__
#define HALFWEAVE_EXPAND(...) HALFWEAVE_QUOTE(__VA_ARGS__)
__device__ unsigned char halfweave_macros[] = "\\n"
{lines};
"""


class Compiled(NamedTuple):
    ptx: str
    cubin: bytes | None  # only for a real architecture, such as sm_90
    names: Mapping[str, str]  # what each symbol is called in both


@cache
def version() -> str:
    """It raises `MachineError` if the library cannot be loaded."""
    try:
        major, minor = _checked(nvrtc.nvrtcVersion())
    except (OSError, RuntimeError) as error:
        raise MachineError(f"NVRTC cannot be loaded ({error}); {headers.INSTALL}") from None
    return f"{major}.{minor}"


def architectures() -> list[int]:
    """The compute capabilities that it builds for, such as 90."""
    [supported] = _checked(nvrtc.nvrtcGetSupportedArchs())
    return sorted(supported)


def compile(
    source: bytes, options: Sequence[str], symbols: Collection[str], architecture: str, *, line_info: bool = False
) -> Compiled:
    """`options` are a campaign's. `symbols` are kernels and variables as C++ names them, like `reduce<float, 256>`."""
    others = flags.for_nvrtc(word for word in options if not word.startswith("-D"))
    words = [f"--gpu-architecture={architecture}", "--no-cache", *others, f"--pre-include={_DEFINES_HEADER}"]
    if line_info:
        words.append("--generate-line-info")
    expressions = {symbol: f"&{symbol}".encode() for symbol in symbols}
    with _program(source, _defines(options)) as program:
        for expression in expressions.values():
            _checked(nvrtc.nvrtcAddNameExpression(program, expression))
        [status] = nvrtc.nvrtcCompileProgram(program, len(words), [word.encode() for word in words])
        if status:
            log = _output(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
            raise BuildFailed(_errors_in(log) or status.name)
        ptx = _output(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
        is_real = architecture.startswith("sm_")
        return Compiled(
            ptx=ptx.rstrip(b"\0").decode("latin-1"),
            cubin=_output(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN) if is_real else None,
            names={symbol: _lowered(program, expression) for symbol, expression in expressions.items()},
        )


def compile_edited(
    source: bytes, options: Sequence[str], symbols: Collection[str], architecture: str, edit: PtxEdit
) -> Compiled:
    """It gives no cubin, so a GPU's driver has to assemble the PTX."""
    compiled = compile(source, options, symbols, architecture.replace("sm_", "compute_"), line_info=True)
    return compiled._replace(ptx=edit(compiled.ptx, compiled.names))


def compile_together(parts: Sequence[Part], options: Sequence[str], architecture: str) -> list[Compiled]:
    """Each part is a program of its own, and they compile side by side. One that fails makes all fail."""

    def compile_part(part: Part) -> Compiled:
        return compile(part.text, options, part.symbols, architecture)

    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS)) as pool:
        return list(pool.map(compile_part, parts))


def macros(names: Sequence[str], options: Sequence[str], architecture: str = "compute_90") -> dict[str, str]:
    """What the compiler defines these as. They are read from a string in the PTX, so nothing has to run."""
    lines = "".join(f'#ifdef {name}\n"{name}=" HALFWEAVE_EXPAND({name}) "\\n"\n#endif\n' for name in names)
    ptx = compile(_MACROS.format(lines=lines).encode("latin-1"), options, (), architecture).ptx
    [numbers] = re.findall(r"halfweave_macros\[\d+\] = \{([\d, ]*)\}", ptx)
    text = bytes(map(int, numbers.split(","))).strip(b"\0\n").decode("latin-1")
    definitions = (line.partition("=") for line in text.splitlines())
    return {name: value for name, _, value in definitions}


def _defines(options: Sequence[str]) -> str:
    """As options they would come before NVRTC's built-in header, which a name such as T then breaks."""
    definitions = (word.removeprefix("-D").partition("=") for word in options if word.startswith("-D"))
    return "".join(f"#define {name} {value if equals else 1}\n" for name, equals, value in definitions)


@contextmanager
def _program(source: bytes, defines: str) -> Iterator[Any]:
    version()
    own = headers.own_headers() | {_DEFINES_HEADER: defines}
    texts, names = [text.encode() for text in own.values()], [name.encode() for name in own]
    [program] = _checked(nvrtc.nvrtcCreateProgram(source, SOURCE_NAME.encode(), len(own), texts, names))
    try:
        yield program
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _checked(answer: tuple[Any, ...]) -> list[Any]:
    status, *values = answer
    if status:
        raise BuildFailed(status.name)
    return values


def _output(program: Any, get_size: Any, get_bytes: Any) -> bytes:
    [size] = _checked(get_size(program))
    output = bytearray(size)
    _checked(get_bytes(program, output))
    return bytes(output)


def _lowered(program: Any, expression: bytes) -> str:
    [name] = _checked(nvrtc.nvrtcGetLoweredName(program, expression))
    return str(name.decode())


def _errors_in(log: bytes) -> str:
    lines = [line.strip() for line in log.rstrip(b"\0").decode(errors="replace").splitlines() if line.strip()]
    causes = [line for line in lines if re.search(r"\b(error|fatal)\b[^:]*:", line, re.IGNORECASE)] or lines[:3]
    return "; ".join(causes)[:_LOG_LENGTH]
