"""The small pictures of an output and its error."""

import base64
import io

import numpy as np
from PIL import Image

from halfweave.measure.pictures import picture_of


def test_shrinking_hides_no_error_and_both_pictures_have_the_references_scale():
    reference = np.tile(np.linspace(0, 2, 641), (20, 1))
    got = reference.copy()
    got[19, 640], got[0, 0] = 1.5, 0.125
    picture = picture_of(got.ravel(), reference.ravel(), got.shape, with_reference=True)
    own, wanted, difference = (
        np.asarray(Image.open(io.BytesIO(base64.b64decode(png))))
        for png in (picture.got, picture.reference, picture.difference)
    )
    assert (picture.block, picture.white, picture.largest_difference, own.shape) == (3, 2, 0.5, (7, 214))
    assert (difference[-1, -1], difference[0, 0], np.count_nonzero(difference)) == (255, 64, 2)
    assert (wanted[-1, -1], own[-1, -1]) == (255, 239)
