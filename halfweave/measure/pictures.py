"""Small pictures of an output, its reference and their difference."""

import base64
import io
import math

import numpy as np

from halfweave.core.arrays import Array, as_doubles
from halfweave.core.frozen import Frozen

_SIDE = 320  # pixels, at most
_SHORTEST_SIDE = 16


class Picture(Frozen):
    """An output, its reference and their difference, each as a PNG file in base64."""

    got: str
    reference: str | None  # only the original keeps it
    difference: str
    black: float  # the values at the ends of the first two's scale
    white: float
    largest_difference: float  # which is white in the third
    block: int  # the side of the elements that one pixel stands for


def is_picture(shape: tuple[int, ...]) -> bool:
    return len(shape) in (2, 3) and min(shape[:2]) >= _SHORTEST_SIDE and shape[2:] in ((), (1,), (3,), (4,))


def picture_of(got: Array, reference: Array, shape: tuple[int, ...], *, with_reference: bool) -> Picture:
    """A pixel shows its block's mean, and in the difference its block's largest, so that shrinking hides no error."""
    own, wanted = _as_pixels(got, shape), _as_pixels(reference, shape)
    block = math.ceil(max(shape[:2]) / _SIDE)
    rows, columns = (np.arange(0, length, block) for length in shape[:2])

    def shrunk(values: Array, reduction: np.ufunc) -> Array:
        return np.asarray(reduction.reduceat(reduction.reduceat(values, rows, 0), columns, 1))

    sizes = np.outer(np.diff(rows, append=shape[0]), np.diff(columns, append=shape[1]))[..., None]
    difference = shrunk(np.abs(own - wanted), np.maximum).max(2, keepdims=True)
    black = min(float(wanted[..., :3].min()), 0)
    white = float(wanted[..., :3].max())
    largest = float(difference.max())
    return Picture(
        got=_png(shrunk(own[..., :3], np.add) / sizes, black, white),
        reference=_png(shrunk(wanted[..., :3], np.add) / sizes, black, white) if with_reference else None,
        difference=_png(difference, 0, largest),
        black=black,
        white=white,
        largest_difference=largest,
        block=block,
    )


def _as_pixels(values: Array, shape: tuple[int, ...]) -> Array:
    """Rows, columns and channels of finite doubles, small enough to be added up."""
    pixels = as_doubles(values).reshape(*shape[:2], -1)
    return np.asarray(np.nan_to_num(pixels, posinf=0, neginf=0).clip(-1e300, 1e300))


def _png(values: Array, black: float, white: float) -> str:
    from PIL import Image  # most campaigns have no picture

    shades = ((values - black) / (white - black or 1) * 255).clip(0, 255).round().astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(shades[..., 0] if shades.shape[2] == 1 else shades).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
