"""A report shows the best under any budget, without the campaign being run again."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from halfweave.campaign.quality import Quality
from halfweave.results.history import History
from tests.report.made_up import checked, results, variant

ERRORS = st.sampled_from([0, 1e-6, 1e-3, 0.5, 20, 45, 300])
FIGURES = st.tuples(ERRORS, st.none() | ERRORS, st.booleans())


@given(st.lists(FIGURES, min_size=8, max_size=8), st.permutations(range(7)), ERRORS, st.sampled_from(["nrmse", "psnr"]))
def test_the_pick_for_a_budget_is_what_a_campaign_with_that_budget_calls_best(figures, order, budget, metric):
    gains = [1, *((0.5, 0.95, 1.05, 1.08, 1.5, 2, 3)[position] for position in order)]
    measured = [
        variant(" ".join(formats), error, gain, 1, emulated=emulated, **({} if other is None else checked(other)))
        for formats, gain, (error, other, emulated) in zip(
            product(("double", "half"), repeat=3), gains, figures, strict=True
        )
    ]

    def history(budget):
        return History(
            results().summary.model_copy(update={"quality": Quality(metric=metric, budget=budget)}), measured
        )

    other = history(budget)
    _, best, candidate, _ = history(7).pick_for(budget)
    assert best is other.best
    assert candidate is other.candidate
