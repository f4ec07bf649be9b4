"""What the verdict, the findings and the plots say of made-up results."""

import pytest

from halfweave.campaign.quality import Quality
from halfweave.core.ranges import Range
from halfweave.report import accuracy, annotations, findings, speed
from halfweave.report.comparison import Entry, Front, compared
from halfweave.report.figures import main_figure
from halfweave.report.verdict import verdict
from halfweave.results.results import Results
from tests.report.made_up import DEVICE, checked, results, variant


def results_of(quality, *variants):
    return Results(results().summary.model_copy(update={"quality": Quality(**quality)}), DEVICE, variants, "converged")


def test_a_psnr_is_never_called_an_error():
    outcome = results_of(
        {"metric": "psnr", "budget": 40},
        variant("double double double", 300, 1, 1),
        variant("half half half", 62, 2, 1, **checked(55)),
    )
    said = " ".join([verdict(outcome), *findings.about_best(outcome)])
    assert "PSNR (dB) 62" in said and "PSNR (dB) 55 at worst" in said and " error" not in said


def test_a_share_of_a_budget_names_the_rule_that_it_comes_from():
    rules = {"budget": 1e-3, "outputs": {"force": {"metric": "max_rel", "budget": 0.1}}}
    measured = variant("half half half", 0.5, 2, 1, outputs={"y": {"nrmse": 1e-4}, "force": {"max_rel": 0.05}})
    assert accuracy.binding_rule(results_of(rules, measured), measured) == (
        "The output force uses most of its budget: max_rel 0.05, where its rule says 0.1."
    )


def test_a_comparison_has_each_variants_own_time_though_the_machine_slowed_down():
    faster = variant("half half half", 1e-4, 4, 1).model_copy(update={"seconds": 3e-3})
    outcome = results_of({}, variant("double double double", 0, 1, 1), variant("float half half", 1e-5, 2, 1), faster)
    assert [member.seconds for member in Front.of(outcome).members] == [4e-3, 2e-3, 3e-3]


def test_plots_mark_the_variants_that_are_worse_than_their_errors_look():
    frozen = variant("half half half", 2e-4, 4, 1, shares_of_change={"y": 1})
    unsafe = variant("float half half", 1e-4, 3, 1, **checked(0.5))
    sound = variant("float float float", 1e-7, 2, 1, **checked(1e-7))
    outcome = results_of({}, variant("double double double", 0, 1, 1), sound, unsafe, frozen)
    (front,) = compared([Entry("one", "/one", Front.of(outcome))], "speedup")["data"]
    assert front["marker"]["symbol"] == ["circle", "circle", "x", "x"]
    marked = {trace["name"]: trace["customdata"] for trace in main_figure(outcome)["data"]}
    assert (marked["loses the change"], marked["fails on other inputs"]) == ([frozen.key], [unsafe.key])


def test_nothing_that_is_true_of_the_original_alone_follows_a_candidate():
    timed_once = variant("half half half", 2e-4, 4, 1, confirmed=False)
    outcome = results_of({}, variant("double double double", 0, 1, 1), timed_once)
    assert f"The candidate, {timed_once.key}" in verdict(outcome)
    assert findings.about_best(outcome) == findings.about_pick(outcome, outcome.history.picks[-1]) == []


def test_a_transformation_that_gives_nothing_is_not_praised():
    shares = {"formats": {"value": 2, "low": 1.9, "high": 2.1}, "vectors": {"value": 1.02, "low": 0.99, "high": 1.1}}
    measured = variant("half half half", 0, 2, 1, parameters={"k.vector-width": 4}, speedup_from=shares)
    assert "alone give 2.00× (1.90–2.10); vectors a further 1.02× (0.99–1.10), which is no clear" in speed.speedup_from(
        measured
    )
    shares["mathematics"] = shares["formats"]
    assert "no clear gain" not in speed.speedup_from(variant("half half half", 0, 4, 1, speedup_from=shares))


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (49_799.3, 50_200.9, "49,799 to 50,201"),
        (1e9 - 1, 1e9 + 1, "9.99999999000e+08 to 1.00000000100e+09"),
        (0, 5e-324, "0 to 4.94e-324"),
        (-1.7e308, 1.7e308, "-1.70e+308 to 1.70e+308"),
    ],
)
def test_a_range_has_the_digits_that_tell_its_ends_apart(low, high, text):
    assert annotations.value_range(Range(lowest=low, highest=high, smallest=None)) == text
