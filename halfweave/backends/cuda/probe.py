"""Check by running kernels that a GPU computes as CUDA promises."""

import numpy as np

from halfweave.backends.context import Context, Program
from halfweave.core.errors import MachineError
from halfweave.core.formats import DOUBLE, HALF, round_to
from halfweave.languages.capabilities import Capabilities

from .texts import kernel_text


def run_trial(context: Context) -> None:
    tripled = np.zeros(64, np.int32)
    context.run(context.compile(kernel_text("trial.cu")).kernel("trial"), tripled.shape, tripled)
    if (tripled != 3 * np.arange(64)).any():
        raise MachineError("a trial kernel gives wrong values")


def probe(context: Context) -> Capabilities:
    run_trial(context)
    program = context.compile(kernel_text("probe.cu"))
    return Capabilities(
        native_half=_computes_in_half(context, program), double=_has_double(context, program), is_gpu=True
    )


def _has_double(context: Context, program: Program) -> bool:
    values = np.arange(64.0)
    context.run(program.kernel("third"), values.shape, values)
    return np.array_equal(values, np.arange(64.0) / 3)


def _computes_in_half(context: Context, program: Program) -> bool:
    left = np.arange(2**16, dtype=np.uint16).view(np.float16)
    right = np.random.default_rng(0).permutation(left)
    got = np.zeros((3, left.size), np.float16)
    context.run(program.kernel("compute"), left.shape, left, right, got)
    with np.errstate(all="ignore"):
        a, b = round_to(left, DOUBLE), round_to(right, DOUBLE)
        return np.array_equal(got, round_to(np.stack([a + b, a - b, a * b]), HALF), equal_nan=True)
