"""Find out what a device does right, and fastest, by running kernels. Extension lists mislead."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyopencl as cl

from halfweave.core.arrays import Array
from halfweave.core.errors import MachineError
from halfweave.core.formats import DOUBLE, FLOAT, HALF, round_to
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl.prelude import Prelude
from halfweave.languages.opencl.words import SPELLINGS
from halfweave.transforms.builds.together import part_of

from .programs import BuildFailed, Built, build, build_together, run_on

_SIDE, _ROUNDS = 1024, 6
_NOISE = 1.2  # a later spelling has to be this much faster
_FAR_BEHIND = 3  # times the fastest one's time

_TRIAL = "__kernel void trial(__global int *out) { out[get_global_id(0)] = 3 * get_global_id(0); }"
_DOUBLE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__kernel void third(__global double *x) { x[get_global_id(0)] /= 3; }"""
_ACCESSES = """
__kernel void widen(__global const {half} *h, __global float *x) {{ int i = get_global_id(0); x[i] = {load}(h[i]); }}
__kernel void narrow(__global const float *x, __global {half} *h) {{ int i = get_global_id(0); h[i] = {store}(x[i]); }}
__kernel void smooth(__global const {half} *a, __global {half} *b)
{{
    int column = get_global_id(0) + 1, row = get_global_id(1) + 1, n = {side} + 2;
    b[row * n + column] = {store}(0.25f * ({load}(a[row * n + column - 1]) + {load}(a[row * n + column + 1])
                                   + {load}(a[(row - 1) * n + column]) + {load}(a[(row + 1) * n + column])));
}}"""
_ARITHMETIC = """
__kernel void compute(__global const half *a, __global const half *b, __global half *out)
{
    int i = get_global_id(0), n = get_global_size(0);
    out[i] = a[i] + b[i], out[n + i] = a[i] - b[i], out[2 * n + i] = a[i] * b[i], out[3 * n + i] = a[i] / b[i];
}"""

_EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(np.float16)


def probe(queue: Any, *, is_gpu: bool) -> Capabilities:
    programs = _Programs(queue.context)
    tripled = np.zeros(64, np.int32)
    run_on(queue, programs[_TRIAL], "trial", tripled.shape, tripled)
    if (tripled != 3 * np.arange(64)).any():
        raise MachineError("a trial kernel gives wrong values")

    capabilities = Capabilities(_fastest_spelling(queue, programs), double=_has_double(queue, programs))
    # NVIDIA's driver has half arithmetic, and does not say so.
    for hidden in (False, True) if is_gpu else (False,):
        if _computes_in_half(queue, programs, hidden=hidden):
            return replace(capabilities, native_half=True, hidden_half=hidden)
    return capabilities


class _Programs:
    """Most devices build all of the probe's texts as one, which is quicker. The others get each by itself."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._shared: dict[str, Built] = {}
        # A pragma lasts into the texts after it, so those that enable half come last.
        spellings = sorted(SPELLINGS, key=lambda name: "cl_khr_fp16" in (SPELLINGS[name].condition or ""))
        texts = [_TRIAL, _DOUBLE, *map(_accesses, spellings), _arithmetic(hidden=False)]
        parts = [part_of(text.encode(), "hw_", re.findall(r"__kernel void (\w+)", text)) for text in texts]
        with suppress(BuildFailed):
            self._shared = dict(zip(texts, build_together(context, parts), strict=True))

    def __getitem__(self, text: str) -> Built:
        return self._shared.get(text) or build(self._context, text.encode())


def _accesses(spelling: str) -> str:
    prelude = Prelude(Capabilities(spelling), "", half_type=False)
    load, store = prelude.conversion(HALF, FLOAT, 1), prelude.conversion(FLOAT, HALF, 1)
    kernels = _ACCESSES.format(half=prelude.type(HALF), load=load, store=store, side=_SIDE)
    # The prelude would fall back to the portable spelling in silence. This way there are no kernels.
    return f"#if {SPELLINGS[spelling].condition or 1}\n{prelude.text()}{kernels}\n#endif\n"


def _arithmetic(*, hidden: bool) -> str:
    prelude = Prelude(Capabilities(native_half=True, hidden_half=hidden), "", half_type=True)
    prelude.type(HALF)
    return prelude.text() + _ARITHMETIC


def _same(got: Array, wanted: Array) -> bool:
    bits = f"u{got.itemsize}"
    return bool(((got.view(bits) == wanted.view(bits)) | (np.isnan(got) & np.isnan(wanted))).all())


def _has_double(queue: Any, programs: _Programs) -> bool:
    with suppress(BuildFailed, cl.Error):
        values = np.arange(64.0)
        run_on(queue, programs[_DOUBLE], "third", values.shape, values)
        return _same(values, np.arange(64.0) / 3)
    return False


def _hard_floats() -> Array:
    """Every half, every tie between two of them, and the floats on both sides of each."""
    halves = _EVERY_HALF[:0x7C00].astype(np.float32)
    ties = (halves + np.append(halves[1:], np.float32(2**16))) / 2
    beside = [np.nextafter(ties, np.float32(toward)) for toward in (0, np.inf)]
    positive = np.concatenate(
        [halves, ties, *beside, np.resize(np.array([1e30, np.inf, np.nan, 1e-30], np.float32), 1024)]
    )
    return np.concatenate([positive, -positive])


def _fastest_spelling(queue: Any, programs: _Programs) -> str:
    correct = {name: program for name in SPELLINGS if (program := _correct_program(queue, programs, name))}
    if not correct:
        raise MachineError("no way of converting to and from half gives the right values")
    grid, times = np.ones((_SIDE + 2) ** 2, np.float16), dict.fromkeys(correct, np.inf)
    # The answer is kept for good, so they take turns: a busy moment must not hit one of them alone.
    for number in range(_ROUNDS):
        for name, program in correct.items():
            if number < 2 or times[name] < _FAR_BEHIND * min(times.values()):
                seconds = run_on(queue, program, "smooth", (_SIDE, _SIDE), grid, grid.copy(), repeats=3)
                times[name] = min(times[name], seconds)
    return next(name for name, seconds in times.items() if seconds <= _NOISE * min(times.values()))


def _correct_program(queue: Any, programs: _Programs, name: str) -> Built | None:
    """None if the spelling does not build, or is wrong for any value."""
    with suppress(BuildFailed, cl.Error), np.errstate(all="ignore"):
        program = programs[_accesses(name)]
        widened, hard = np.zeros(_EVERY_HALF.shape, np.float32), _hard_floats()
        narrowed = np.zeros(hard.shape, np.float16)
        run_on(queue, program, "widen", widened.shape, _EVERY_HALF, widened)
        run_on(queue, program, "narrow", hard.shape, hard, narrowed)
        if _same(widened, _EVERY_HALF.astype(np.float32)) and _same(narrowed, round_to(hard, HALF)):
            return program
    return None


def _computes_in_half(queue: Any, programs: _Programs, *, hidden: bool) -> bool:
    left, right = _EVERY_HALF, np.random.default_rng(0).permutation(_EVERY_HALF)
    with suppress(BuildFailed, cl.Error), np.errstate(all="ignore"):
        got = np.zeros((4, left.size), np.float16)
        run_on(queue, programs[_arithmetic(hidden=hidden)], "compute", left.shape, left, right, got)
        a, b = (round_to(operand, DOUBLE) for operand in (left, right))
        wanted = round_to(np.stack([a + b, a - b, a * b, a / b]), HALF)
        # OpenCL lets a half quotient be one step off.
        steps = np.abs(got[3].view(np.int16).astype(int) - wanted[3].view(np.int16))
        return _same(got[:3], wanted[:3]) and bool(((steps <= 1) | np.isnan(wanted[3])).all())
    return False
