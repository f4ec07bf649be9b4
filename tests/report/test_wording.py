from halfweave.campaign.quality import Quality
from halfweave.report import findings
from halfweave.report.comparison import Front
from halfweave.report.verdict import verdict
from halfweave.results import Results
from tests.report.made_up import DEVICE, checked, results, variant


def results_of(quality, *variants):
    return Results(results().outline.model_copy(update={"quality": Quality(**quality)}), DEVICE, variants, "converged")


def test_a_psnr_is_never_called_an_error():
    found = results_of(
        {"metric": "psnr", "budget": 40},
        variant("double double double", 300, 1, 1),
        variant("half half half", 62, 2, 1, **checked(55)),
    )
    said = " ".join([verdict(found), *findings.about_best(found)])
    assert "PSNR (dB) 62" in said and "PSNR (dB) 55 at worst" in said and " error" not in said


def test_a_share_of_a_budget_names_the_rule_that_it_comes_from():
    rules = {"budget": 1e-3, "outputs": {"force": {"metric": "max_rel", "budget": 0.1}}}
    one = variant("half half half", 0.5, 2, 1, outputs={"y": {"nrmse": 1e-4}, "force": {"max_rel": 0.05}})
    assert findings.binding_rule(results_of(rules, one), one) == (
        "The output force uses most of its budget: max_rel 0.05, where its rule says 0.1."
    )


def test_times_side_by_side_agree_with_their_speedups_though_the_machine_slowed_down():
    faster = variant("half half half", 1e-4, 4, 1).model_copy(update={"seconds": 3e-3})
    found = results_of({}, variant("double double double", 0, 1, 1), variant("float half half", 1e-5, 2, 1), faster)
    assert [one.seconds for one in Front.of(found).members] == [4e-3, 2e-3, 1e-3]
