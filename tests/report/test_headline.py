"""The figures that results lead with."""

import pytest

from halfweave.cli.results import print_results
from halfweave.report.speed import share_of_precision
from halfweave.report.verdict import verdict
from halfweave.results.results import Results
from tests.report.made_up_product import IDS, VARIANTS, results

VECTORS = {"parameters": {"multiply.vector-width": 16}}


def interval(value, low, high):
    return {"value": value, "low": low, "high": high}


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("careful", {}, "all of it from precision"),
        ("best", {}, "1.90× of it from precision"),
        ("best", {"speedup_of_precision": interval(1.05, 0.9, 1.2)}, "no clear gain from precision (1.05×)"),
        ("best", {"speedup_of_precision": None}, "precision's share is not measured"),
        (
            "best",
            {"speedup_of_precision": None, "speedup_from": {"formats": interval(2, 1, 3)}},
            "2.00× from its formats alone",
        ),
        ("original", {**VECTORS, "speedup": interval(8, 7, 9)}, "none of it from precision"),
    ],
)
def test_precision_gets_no_more_credit_than_was_measured(name, changes, expected):
    variant = type(VARIANTS[name]).model_validate(VARIANTS[name].model_dump() | changes)
    assert share_of_precision(results().summary.space, variant) == expected


def test_the_verdicts_sentence_has_precisions_share():
    assert "Precision gives 1.90× (1.80–2.00), against the same changes in the original's formats." in verdict(
        results()
    )


def test_the_terminal_leads_with_the_verdict(capsys):
    print_results(results(), "halfweave apply tuned -- solver")
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:3] == [
        f"Best variant: {IDS['best']}",
        "Speedup 76.00× 1.90× of it from precision; 95% interval 70.00–80.00",
        "Error, NRMSE 4.00e-04 budget 1.00e-03: met; still grows at launch 40",
    ]
    assert "Ship it halfweave apply tuned -- solver" in lines[: lines.index("")]


def test_the_terminal_leaves_out_empty_tables(capsys):
    whole = results()
    original = VARIANTS["original"].model_copy(update={"launches": {"scale": 1}, "kernel_seconds": {"scale": 0.18}})
    print_results(Results(whole.summary, whole.device, [original], "time"), "")
    printed = capsys.readouterr().out
    assert printed.startswith("The time was too short") and "──" not in printed and "\n\n\n" not in printed
