"""Which cheaper calls and relaxed mathematics are tried on the leaders, given made-up figures."""

from halfweave.results.history import History
from halfweave.search.axes import all_axes
from halfweave.search.heuristics import on_leaders
from halfweave.source.flows.dataflow import Dataflow, Operand
from halfweave.transforms.parameters import TunableParameter
from tests.report.made_up import DEVICE, results, variant

OF_X = Operand(sites=["x"], computed=True)


def trials(history):
    return on_leaders.trials(history, all_axes(history.summary.space, DEVICE), profile=None)


def test_the_one_call_that_is_too_coarse_is_found_and_left_out():
    errors = {"k.exp()": 1e-5, "k.sin()": 0.1, "k.log()": 1e-4}

    def measured(trial):
        error = sum(map(errors.get, trial.parameters))
        speedup = 2 + len(trial.parameters) if trial.formats["x"] == "float" else 1
        return variant(" ".join(trial.formats.values()), error, speedup, 1, parameters=trial.parameters)

    summary = results().summary
    space = summary.space.model_copy(
        update={"parameters": [TunableParameter(name=name, choices=["native"]) for name in errors]}
    )
    summary = summary.model_copy(update={"space": space, "dataflow": Dataflow(calls=dict.fromkeys(errors, OF_X))})
    history = History(summary, [variant("double double double", 0, 1, 1), variant("float float float", 1e-7, 2, 1)])
    while wanted := [trial for trial in trials(history) if trial not in history]:
        history = history.plus(map(measured, wanted))
    assert history.leader.parameters == {"k.exp()": "native", "k.log()": "native"}
    in_float = [trial for trial in history.latest.values() if trial.formats["x"] == "float"]
    assert len(in_float) == 1 + 1 + 3 + 1
    assert summary.space.original.with_parameters(history.leader.parameters) in history


def test_a_kernel_that_hardly_computes_is_not_tried_with_relaxed_mathematics():
    summary = results().summary
    space = summary.space.model_copy(update={"parameters": [TunableParameter(name="relaxed-math", choices=["fast"])]})

    def tried(operations):
        original = variant("double double double", 0, 1, 1, work={"bytes": 100, "operations": {"double": operations}})
        history = History(summary.model_copy(update={"space": space}), [original])
        return any(trial.parameters for trial in trials(history))

    assert (tried(50), tried(500)) == (False, True)
