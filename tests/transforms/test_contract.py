"""What every parameter type of every transformation in the registry has to do."""

import numpy as np
import pytest

from halfweave.transforms.parameters import without
from halfweave.transforms.registry import PARAMETER_TYPES, TRANSFORMATIONS
from tests.support import Lab, open_device

# Every parameter type needs a place in here. The first kernel calls no built-in, whose vector form may round otherwise.
SOURCE = """#pragma OPENCL FP_CONTRACT OFF
__kernel void scale(__global const float *a, __global float *scaled)
{
    int i = get_global_id(0);
    scaled[i] = a[i] * 0.3f + 1;
}
__kernel void k(__global const float *a, __global float *out)
{
    int i = get_global_id(0);
    out[i] = exp(a[i]) + native_sin(a[i]);
}
__kernel void diverge(__global const float *a, __global float *steps)
{
    int i = get_global_id(0), n;
    float x = a[i];
    if (x > 0.5f) x *= 0.5f;
    for (n = 0; n < 8 && x < 4; n++) x *= 2;
    steps[i] = n;
}
__kernel void product(__global const float *a, __global const float *b, __global float *c)
{
    int column = get_global_id(0), row = get_global_id(1);
    for (int j = 0; j < 8; j++) c[row * 8 + column] += a[row * 8 + j] * b[j * 8 + column];
}
"""
STEPS = [
    {"kernel": "scale", "args": ["a", "scaled"], "global": 64},
    {"kernel": "k", "args": ["a", "out"], "global": 64},
    {"kernel": "diverge", "args": ["a", "steps"], "global": 64, "local": 8},
    {"kernel": "product", "args": ["a", "b", "c"], "global": [8, 8]},
]
# Any other action is run on the whole program, with no arguments.
ACTIONS = {
    "cutStragglers": "exec cutStragglers(2, 0.5);",
    "protect": 'select function{"product"} end apply exec protect(); end',
    "injectFaults": 'select function{"product"} end apply exec injectFaults(1); end',
}

every_type = pytest.mark.parametrize("type_", PARAMETER_TYPES, ids=lambda type_: type(type_).__name__)


@pytest.fixture(scope="module")
def campaign(runtime, tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("contract"), open_device(runtime))
    actions = [ACTIONS.get(type_.action, f"exec {type_.action}();") for type_ in PARAMETER_TYPES if type_.action]
    lab.write("all.lara", "\n".join(["aspectdef All", "call Everything();", *actions, "end"]))
    matrix = {"shape": [8, 8], "init": "uniform(0, 1)"}
    buffers = {"a": matrix, "b": matrix, "c": {**matrix, "output": True}, "out": 64}
    buffers["scaled"] = buffers["steps"] = {"shape": 64, "output": True}
    return lab.campaign(SOURCE, buffers, steps=STEPS, aspect="all.lara")


def parameters_of(space, type_):
    """A space lists its private sums apart from the other parameters."""
    return [parameter for parameter in (*space.parameters, *space.sums) if type_.owns(parameter.name)]


def offered(space, type_):
    """Return the name of the first parameter of a type that has choices, with each of them."""
    with_choices = [parameter for parameter in parameters_of(space, type_) if parameter.choices]
    assert with_choices, f"{type(type_).__name__} finds no parameter: give it a place in SOURCE, or a line in ACTIONS"
    return [(with_choices[0].name, choice) for choice in with_choices[0].choices]


def all_that_is_measured(woven):
    return woven.standalone, [(program.flags, len(program.for_runner)) for program in woven.programs]


def test_transformations_have_names_and_titles_of_their_own():
    assert len({transformation.name for transformation in TRANSFORMATIONS}) == len(TRANSFORMATIONS)
    assert len({transformation.title for transformation in TRANSFORMATIONS}) == len(TRANSFORMATIONS)


@every_type
def test_its_names_belong_to_it_alone(campaign, type_):
    """A tuned constant's name is an identifier, and a variant stores both kinds together."""
    assert offered(campaign.space, type_)
    for parameter in parameters_of(campaign.space, type_):
        assert [other for other in PARAMETER_TYPES if other.owns(parameter.name)] == [type_]
        assert not parameter.name.isidentifier()
    assert not any(map(type_.owns, campaign.sites))


@every_type
def test_each_choice_can_be_set_and_is_in_the_space(campaign, type_):
    space = campaign.space
    for name, choice in offered(space, type_):
        variant = space.variant([f"{name}={choice}"])
        assert variant.parameters == {name: choice}
        assert space.variant(space.settings_of(variant)) == variant
        assert space.holds(variant.with_parameters(space.required))


@every_type
def test_each_choice_has_words_of_its_own(campaign, type_):
    choices = offered(campaign.space, type_)
    descriptions = {type_.describe(name, type_.parse(choice)) for name, choice in choices}
    assert len(descriptions) == len(choices)
    assert all(what.strip() for what, _ in descriptions)


@every_type
def test_each_choice_changes_the_program_and_leaves_nothing_behind(campaign, type_):
    capabilities = campaign.device.capabilities
    seen = [all_that_is_measured(campaign.woven())]
    for name, choice in offered(campaign.space, type_):
        variant = campaign.space.variant([f"{name}={choice}"])
        measured = all_that_is_measured(campaign.problem.weave(variant, capabilities))
        assert measured not in seen
        seen.append(measured)
        plain = campaign.problem.weave(without(variant, type_), capabilities)
        assert all_that_is_measured(plain) == seen[0]
        assert plain.drop_in == {"k.cl": SOURCE.encode()}


@pytest.fixture(scope="module")
def original_outputs(campaign):
    return campaign.run()


@every_type
def test_each_choice_builds_and_runs(campaign, original_outputs, type_):
    for name, choice in offered(campaign.space, type_):
        outputs = campaign.run(f"{name}={choice}")
        assert outputs.keys() == original_outputs.keys()
        assert all(output.any() for output in outputs.values())
        if not type_.changes_results:
            np.testing.assert_equal(outputs, original_outputs)
