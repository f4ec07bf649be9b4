"""A type of parameter that the search has never heard of is tried as it asks to be, and kept only where it gains."""

import pytest

from halfweave.measure.disagreement import Disagreement
from halfweave.transforms import registry
from halfweave.transforms.parameters import ParameterType, Tried, TunableParameter
from tests.search.devices import StandIn, modelled, summary_of

# The error that each choice adds, and its factor on the speedup.
EFFECTS = {
    "hot.unroll-loops": {2: (0, 1.2), 4: (1e-5, 1.5)},
    "cold.unroll-loops": {2: (0, 1), 4: (0, 1)},
}


class Unrolling(ParameterType):
    mark = "unroll-loops"
    choices = (2, 4)


@pytest.fixture
def unrolling(monkeypatch):
    type_ = Unrolling()
    monkeypatch.setattr(registry, "PARAMETER_TYPES", (*registry.PARAMETER_TYPES, type_))
    registry.find_type.cache_clear()
    yield type_
    registry.find_type.cache_clear()


def summary_with_unrolling(strategy="auto"):
    parameters = [TunableParameter(name=name, choices=Unrolling.choices) for name in EFFECTS]
    return summary_of(
        2, strategy=strategy, space={"parameters": parameters, "asks_for_parameters": strategy == "exhaustive"}
    )


def truth(variant):
    error, speedup = modelled(variant)
    for name, choice in variant.parameters.items():
        added_error, factor = EFFECTS[name][choice]
        error += added_error
        speedup *= factor
    return error, speedup


@pytest.mark.parametrize("tried", [Tried.ALONE_FIRST, Tried.ON_LEADERS, Tried.MODELLED])
@pytest.mark.parametrize("strategy", ["auto", "exhaustive"])
def test_the_best_has_the_choice_that_gains_most_and_none_that_gains_nothing(unrolling, strategy, tried):
    unrolling.tried = tried
    history = StandIn(summary_with_unrolling(strategy), truth).finished().history
    assert any("cold.unroll-loops" in variant.parameters for variant in history.latest.values())
    assert history.best.formats == {"s0": "float", "s1": "half"}
    assert history.best.parameters == {"hot.unroll-loops": 4}


def test_a_remedy_for_a_disagreement_is_tried_only_where_it_is_named(unrolling):
    def off_without_remedy(variant):
        error, speedup = modelled(variant)
        return (error if "cold.unroll-loops" in variant.parameters else error + 0.1), speedup

    unrolling.tried = Tried.ON_DISAGREEMENT
    disagreement = Disagreement(error=0.1, calls=("cold.unroll-loops",))
    summary = summary_with_unrolling().model_copy(update={"disagreement": disagreement})
    history = StandIn(summary, off_without_remedy).finished().history
    assert not any("hot.unroll-loops" in variant.parameters for variant in history.latest.values())
    assert (history.best.formats, history.best.parameters) == ({"s0": "float", "s1": "half"}, {"cold.unroll-loops": 2})
