"""Find a device's fastest right way to decode fixed16, for scalars and for vectors."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from halfweave.backends.context import Context, Kernel, Program
from halfweave.backends.errors import BackendError
from halfweave.core.arrays import Array
from halfweave.core.formats import FITTED_FORMATS, FLOAT
from halfweave.core.formats.fitted import Encoding
from halfweave.core.formats.fixed import SPELLINGS
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.fitted import FittedText
from halfweave.languages.fitted_types import FittedSite
from halfweave.languages.opencl.prelude import OpenCLPrelude

from .spellings import SIDE, fastest, same_bits
from .texts import kernel_text

_SITE = FittedSite("x", FITTED_FORMATS["fixed16"], Encoding(scale=2.0**-10, offset=300), "float")
_EVERY_CODE = np.arange(-(2**15), 2**15, dtype=np.int16)


def widths(*, is_gpu: bool) -> tuple[int, int]:
    """Of scalars, and of the vectors that such a device likes."""
    return 1, 4 if is_gpu else 16


def fixed_texts(*, is_gpu: bool) -> list[str]:
    return [_text(spelling, lanes) for lanes in widths(is_gpu=is_gpu) for spelling in SPELLINGS]


def fastest_fixed_spelling(context: Context, program_of: Callable[[str], Program], lanes: int) -> str | None:
    """Return None if every spelling fails to build or gives wrong values."""
    stencils: dict[str, Kernel] = {}
    for spelling in SPELLINGS:
        with suppress(BackendError):
            program = program_of(_text(spelling, lanes))
            if _is_right(context, program, lanes):
                stencils[spelling] = program.kernel("smooth")
    if not stencils:
        return None
    return fastest(context, stencils, (SIDE // lanes, SIDE), np.ones((SIDE + 2) ** 2, np.int16))


def _text(spelling: str, lanes: int) -> str:
    capabilities = Capabilities(fixed_spelling=spelling, fixed_vector_spelling=spelling)
    prelude = OpenCLPrelude(capabilities, "", half_type=False)
    kernels = kernel_text(
        "fixed_access.cl",
        stored=prelude.fitted_types.type(_SITE, lanes),
        float=prelude.builtin_type(FLOAT, lanes),
        decode=FittedText(prelude).decoder(_SITE, lanes),
        encode=FittedText(prelude).encoder(_SITE, "float", lanes),
        hint=prelude.lanes.hint(lanes) if lanes > 1 else "",
        lanes=lanes,
        side=SIDE,
    )
    return prelude.text() + kernels


def _hard_floats() -> Array:
    """The tie above each code, which includes both ends of the range, the floats beside those, and far values."""
    ties = (_EVERY_CODE + np.float32(0.5)) * np.float32(_SITE.encoding.scale) + np.float32(_SITE.encoding.offset)
    beside_ties = [np.nextafter(ties, np.float32(toward)) for toward in (0, np.inf)]
    far = np.resize(np.array([0, -300, 1e30, -1e30, np.inf, -np.inf, np.nan], np.float32), ties.size)
    return np.concatenate([ties, *beside_ties, far])


def _is_right(context: Context, program: Program, lanes: int) -> bool:
    format_, encoding, floats = _SITE.format, _SITE.encoding, _hard_floats()
    codes = np.resize(_EVERY_CODE, floats.size)
    decoded, encoded = np.zeros_like(floats), np.zeros_like(codes)
    buffers = [context.upload(array) for array in (codes, decoded, floats, encoded)]
    kernel = program.kernel("check")
    kernel.set_arguments(buffers)
    kernel.launch((floats.size // lanes,))
    context.read(buffers[1], decoded)
    context.read(buffers[3], encoded)
    is_decoded = same_bits(decoded, format_.decode(codes, encoding))
    return is_decoded and np.array_equal(encoded, format_.encode_with(floats, encoding))
