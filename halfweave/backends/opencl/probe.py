"""Find out what a device does right, and fastest, by running kernels. Extension lists mislead."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from halfweave.backends.context import Context, Kernel, Program
from halfweave.backends.errors import BackendError, BuildFailed
from halfweave.core.arrays import Array
from halfweave.core.errors import MachineError
from halfweave.core.formats import DOUBLE, FLOAT, HALF, round_to
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl.prelude import OpenCLPrelude
from halfweave.languages.opencl.words import SPELLINGS
from halfweave.transforms.builds.together import part_of

from .fixed_probe import fastest_fixed_spelling, fixed_texts, widths
from .spellings import SIDE, fastest, same_bits
from .texts import kernel_text

_EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(np.float16)


def run_trial(context: Context, program: Program) -> None:
    """The program is that of trial.cl."""
    tripled = np.zeros(64, np.int32)
    context.run(program.kernel("trial"), tripled.shape, tripled)
    if (tripled != 3 * np.arange(64)).any():
        raise MachineError("a trial kernel gives wrong values")


def probe(context: Context, *, is_gpu: bool) -> Capabilities:
    programs = _Programs(context, is_gpu=is_gpu)
    run_trial(context, programs[kernel_text("trial.cl")])
    spelling = _fastest_spelling(context, programs)
    scalar, vector = (fastest_fixed_spelling(context, programs.__getitem__, lanes) for lanes in widths(is_gpu=is_gpu))
    capabilities = Capabilities(
        spelling,
        fixed_spelling=scalar,
        fixed_vector_spelling=vector,
        fixed_formats=scalar is not None and vector is not None,
        double=_has_double(context, programs),
        is_gpu=is_gpu,
    )
    if _computes_in_half(context, programs, hidden=False):
        return replace(capabilities, native_half=True)
    if is_gpu and _computes_in_half(context, programs, hidden=True):
        return replace(capabilities, native_half=True, hidden_half=True)
    return capabilities


class _Programs:
    """Most devices build all of the probe's texts as one, which is quicker. The others get each by itself."""

    def __init__(self, context: Context, *, is_gpu: bool) -> None:
        self._context = context
        self._shared: dict[str, Program] = {}
        # A pragma lasts into the texts after it, so those that enable half come last.
        spellings = sorted(SPELLINGS, key=lambda name: "cl_khr_fp16" in (SPELLINGS[name].condition or ""))
        texts = [kernel_text("trial.cl"), kernel_text("double.cl"), *fixed_texts(is_gpu=is_gpu)]
        texts += [*map(_access_text, spellings), _arithmetic_text(hidden=False)]
        parts = [part_of(text.encode(), "hw_", re.findall(r"__kernel .*?void (\w+)", text)) for text in texts]
        with suppress(BuildFailed):
            self._shared = dict(zip(texts, context.compile_together(parts), strict=True))

    def __getitem__(self, text: str) -> Program:
        return self._shared.get(text) or self._context.compile(text.encode())


def _access_text(spelling: str) -> str:
    prelude = OpenCLPrelude(Capabilities(spelling), "", half_type=False)
    load, store = prelude.conversion(HALF, FLOAT, 1), prelude.conversion(FLOAT, HALF, 1)
    kernels = kernel_text("half_access.cl", half=prelude.type(HALF), load=load, store=store, side=SIDE)
    # The prelude would fall back to the portable spelling in silence. This way there are no kernels.
    return f"#if {SPELLINGS[spelling].condition or 1}\n{prelude.text()}{kernels}\n#endif\n"


def _arithmetic_text(*, hidden: bool) -> str:
    prelude = OpenCLPrelude(Capabilities(native_half=True, hidden_half=hidden), "", half_type=True)
    prelude.type(HALF)
    # NVIDIA's driver takes the extension's pragma and its type, and has none of its built-ins.
    builtins = "" if hidden else kernel_text("half_builtins.cl")
    return prelude.text() + kernel_text("half_arithmetic.cl") + builtins


def _has_double(context: Context, programs: _Programs) -> bool:
    with suppress(BackendError):
        values = np.arange(64.0)
        context.run(programs[kernel_text("double.cl")].kernel("third"), values.shape, values)
        return same_bits(values, np.arange(64.0) / 3)
    return False


def _hard_floats() -> Array:
    """Every half, every tie between two of them, and the floats on both sides of each."""
    halves = _EVERY_HALF[:0x7C00].astype(np.float32)
    ties = (halves + np.append(halves[1:], np.float32(2**16))) / 2
    beside_ties = [np.nextafter(ties, np.float32(toward)) for toward in (0, np.inf)]
    out_of_range = np.resize(np.array([1e30, np.inf, np.nan, 1e-30], np.float32), 1024)
    positive = np.concatenate([halves, ties, *beside_ties, out_of_range])
    return np.concatenate([positive, -positive])


def _fastest_spelling(context: Context, programs: _Programs) -> str:
    stencils: dict[str, Kernel] = {}
    for spelling in SPELLINGS:
        if program := _correct_program(context, programs, spelling):
            stencils[spelling] = program.kernel("smooth")
    if not stencils:
        raise MachineError("no way of converting to and from half gives the right values")
    return fastest(context, stencils, (SIDE, SIDE), np.ones((SIDE + 2) ** 2, np.float16))


def _correct_program(context: Context, programs: _Programs, spelling: str) -> Program | None:
    """None if the spelling does not build, or is wrong for any value."""
    with suppress(BackendError), np.errstate(all="ignore"):
        program = programs[_access_text(spelling)]
        floats = _hard_floats()
        widened, narrowed = np.zeros(_EVERY_HALF.shape, np.float32), np.zeros(floats.shape, np.float16)
        context.run(program.kernel("widen"), widened.shape, _EVERY_HALF, widened)
        context.run(program.kernel("narrow"), floats.shape, floats, narrowed)
        if same_bits(widened, _EVERY_HALF.astype(np.float32)) and same_bits(narrowed, round_to(floats, HALF)):
            return program
    return None


def _computes_in_half(context: Context, programs: _Programs, *, hidden: bool) -> bool:
    left, right = _EVERY_HALF, np.random.default_rng(0).permutation(_EVERY_HALF)
    with suppress(BackendError), np.errstate(all="ignore"):
        got = np.zeros((4, left.size), np.float16)
        context.run(programs[_arithmetic_text(hidden=hidden)].kernel("compute"), left.shape, left, right, got)
        a, b = round_to(left, DOUBLE), round_to(right, DOUBLE)
        wanted = round_to(np.stack([a + b, a - b, a * b, a / b]), HALF)
        # OpenCL lets a half quotient be one step off.
        steps_off = np.abs(got[3].view(np.int16).astype(int) - wanted[3].view(np.int16))
        return same_bits(got[:3], wanted[:3]) and bool(((steps_off <= 1) | np.isnan(wanted[3])).all())
    return False
