"""Outputs that are scored, and inputs that are made, a chunk at a time."""

import numpy as np
import pytest

from halfweave.core import chunks
from halfweave.measure.error import NonFinite, Reference
from halfweave.measure.metrics import METRICS
from halfweave.measure.metrics.differences import Settings
from halfweave.measure.outliers import huge_from
from halfweave.measure.whole_reference import WholeReference

RANDOM = np.random.default_rng(0)
WANTED = RANDOM.normal(size=(500, 3)) * np.logspace(-2, 1, 500)[:, None]
GOT = WANTED.astype(np.float16).astype(float)
GOT[:100] = WANTED[:100]  # so that some chunks have no error


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "VALUES_IN_CHUNK", 100)


@pytest.mark.parametrize("keeps_chunks", [False, True])
@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_gives_the_figure_of_the_whole_output(metric, keeps_chunks):
    at_once = Reference(WANTED, "float", Settings()).against(GOT).figures([metric])[metric]
    scores = WholeReference(WANTED, "float", Settings(), keeps_chunks=keeps_chunks).score(GOT, [metric], metric)
    assert scores.figures == [{metric: pytest.approx(at_once, rel=1e-12)}]


def test_huge_values_and_nans_in_some_chunks():
    wanted, got = WANTED.copy(), GOT.copy()
    wanted[[7, 450]], got[[7, 450]] = 1e30, 1.5e30
    wanted[200:240] = got[200:240] = np.nan
    reference = WholeReference(wanted, "float", Settings())
    reference.split_at(huge_from(reference.magnitudes))
    ordinary = np.abs(wanted) < 1e30
    scores = reference.score(got, ["nrmse"], "nrmse")
    nrmse = np.linalg.norm((got - wanted)[ordinary]) / np.linalg.norm(wanted[ordinary])
    assert scores.figures == [{"nrmse": pytest.approx(nrmse)}, {"nrmse": pytest.approx(0.5)}]
    assert scores.worst == [np.argmax(np.where(ordinary, np.abs(got - wanted), 0)), 21]
    assert (reference.left_out, reference.huge_values) == (120, 6)

    got[300, 1] = got[499, 2] = np.inf
    with pytest.raises(NonFinite) as failure:
        reference.score(got, ["nrmse"], "nrmse")
    assert (failure.value.count, failure.value.index) == (2, 901)


INDEX = np.arange(999.0).reshape(333, 3) // 3
STARTS = {
    "i + uniform(0, 1)": lambda random: INDEX + random.uniform(0, 1, INDEX.shape),
    "normal(0, 1)": lambda random: random.normal(0, 1, INDEX.shape),
    "integers(0, 9)": lambda random: random.integers(0, 9, INDEX.shape),
    "uniform(0, 1) - normal(0, 1)": lambda random: random.uniform(0, 1, (333, 3)) - random.normal(0, 1, (333, 3)),
    "i / max(i)": lambda _: INDEX / 332,
}


@pytest.mark.parametrize("init", STARTS)
def test_an_input_is_what_numpy_makes_at_once(desk, init):
    loaded = desk.campaign("kernel void k(global double *out) {}", {"out": {"shape": [333, 3], "init": init}})
    np.testing.assert_array_equal(loaded.inputs()["out"], STARTS[init](np.random.default_rng([0, *b"out"])))
