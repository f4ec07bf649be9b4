"""Each set of inputs may bring its own reference."""

import numpy as np
import pytest

import halfweave
from tests.servers import SMALL_KERNEL

X = np.random.default_rng(3).uniform(1, 2, 256)
RANDOM = {"shape": 256, "init": "uniform(1, 2)"}


def errors(x, kernel=SMALL_KERNEL, **options):
    """The original's, on each set of inputs. It halves x."""
    check = halfweave.check(kernel, [x, 0 * X, 0.5], X.size, set=[], speedup=0, metric="max_abs", budget=9, **options)
    return [check.variant.error, *(case["error"] for case in check.to_dict()["variant"]["validation"])]


def test_each_set_is_scored_against_its_own():
    others = [
        {"x": 2 * X, "reference": X + 0.25},
        {"x": 4 * X, "reference": {"y": 2 * X + 0.5}},
        {"x": 6 * X, "reference": lambda x: x / 2 + 0.75},
        {"x": 8 * X, "reference": "original"},
    ]
    assert errors(X, reference=X / 2 + 0.125, other_inputs=others) == pytest.approx([0.125, 0.25, 0.5, 0.75, 0])


@pytest.mark.parametrize(("reference", "error"), [(None, 0), (lambda x: x / 2 + 0.125, 0.125)])
@pytest.mark.slow
def test_other_seeds_and_sets_with_none_keep_the_campaigns(reference, error):
    others = [{"x": 2 * X, "reference": X + 0.25}, {"x": 4 * X}]
    assert errors(RANDOM, reference=reference, other_inputs=others) == pytest.approx([error] * 3 + [0.25, error])


@pytest.mark.slow
def test_a_buffer_may_be_called_reference():
    kernel = SMALL_KERNEL.replace("*x", "*reference").replace("x[i]", "reference[i]")
    assert errors(X, kernel, reference=lambda reference: reference / 2, other_inputs=[{"reference": 2 * X}]) == [0, 0]


@pytest.mark.parametrize(
    ("x", "others", "message"),
    [
        (X, [{"x": 2 * X, "reference": X}, {"x": 4 * X}], "give other inputs 2 its own under the key 'reference'"),
        (X, [{"x": 2 * X, "reference": {"z": X}}], "^other inputs 1: reference: it returns no array .* for 'y'"),
        (X, [{"x": 2 * X, "reference": X[1:]}], r"has the shape \[255\], and the buffer needs \[256\]"),
        (RANDOM, [], "reference: the inputs are random"),
    ],
)
@pytest.mark.slow
def test_arrays_that_do_not_cover_the_inputs(x, others, message):
    with pytest.raises(halfweave.InputError, match=message):
        errors(x, reference=X / 2, other_inputs=others)
