"""Which cuts and herded branches are tried, and on which variants."""

from halfweave.transforms.parameters import TunableParameter
from tests.search.devices import StandIn, modelled, summary_of

CUT, HERD, WIDTH = "k.cut-loop@7", "k.herd-if@3", "k.vector-width"
CUTS = [f"50:{probability}:{ending}" for probability in (1, 0.5) for ending in ("run-out", "keep")]


def truth(variant):
    """Everything gains, and the ending "keep" is the more accurate."""
    error, speedup = modelled(variant)
    if CUT in variant.parameters:
        error += 1e-5 if variant.parameters[CUT].endswith("keep") else 1e-4
    return error, speedup * 1.3 ** len(variant.parameters)


def measured():
    parameters = [
        TunableParameter(name=WIDTH, choices=[4]),
        TunableParameter(name=HERD, choices=["majority"]),
        TunableParameter(name=CUT, choices=CUTS),
    ]
    return StandIn(summary_of(4, space={"parameters": parameters}), truth).finished().history.latest.values()


def test_plain_caps_come_first_and_cuts_by_chance_get_the_better_ending():
    cuts = dict.fromkeys(variant.parameters[CUT] for variant in measured() if CUT in variant.parameters)
    assert list(cuts) == ["50:1:run-out", "50:1:keep", "50:0.5:keep"]


def test_cuts_and_herding_are_combined_with_each_other_and_with_formats_but_not_with_vectors():
    variants = measured()
    assert any(variant.parameters.keys() == {CUT, HERD} and "half" in variant.formats.values() for variant in variants)
    assert all(variant.parameters.keys() == {WIDTH} for variant in variants if WIDTH in variant.parameters)
