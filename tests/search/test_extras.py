"""What `auto` makes of made-up figures for cheaper calls, and of a made-up profile."""

import numpy as np

from halfweave.results.history import History
from halfweave.search.cheaper import cheaper_variants
from halfweave.search.grid import Grid
from halfweave.search.prior import Prior
from halfweave.search.structure import Features, Structure
from halfweave.source.dataflow import Dataflow, Operand, Operations
from halfweave.transforms.parameters import TunableParameter
from tests.report.made_up import PROFILE, results, variant

OF_X = Operand(sites=["x"], computed=True)


def test_the_one_call_that_is_too_coarse_is_found_and_left_out():
    errors, summary = {"k.exp()": 1e-5, "k.sin()": 0.1, "k.log()": 1e-4}, results().summary
    space = summary.space.model_copy(
        update={"extras": [TunableParameter(name=name, choices=["native"]) for name in errors]}
    )
    summary = summary.model_copy(update={"space": space, "dataflow": Dataflow(calls=dict.fromkeys(errors, OF_X))})
    history = History(summary, [variant("double double double", 0, 1, 1), variant("float float float", 1e-7, 2, 1)])
    while wanted := [one for one in cheaper_variants(history, None) if one not in history]:
        figures = ((one, sum(map(errors.get, one.parameters)), 2 + len(one.parameters)) for one in wanted)
        history = history.plus(
            variant(
                " ".join(one.formats.values()),
                error,
                gain * (one.formats["x"] == "float") or 1,
                1,
                parameters=one.parameters,
            )
            for one, error, gain in figures
        )
    assert history.leader.parameters == {"k.exp()": "native", "k.log()": "native"}
    in_float = [one for one in history.latest.values() if one.formats["x"] == "float"]
    assert len(in_float) == 1 + 1 + 3 + 1
    assert summary.space.original.with_parameters(history.leader.parameters) in history


def test_a_kernel_that_hardly_computes_is_not_tried_with_relaxed_mathematics():
    summary = results().summary
    space = summary.space.model_copy(update={"extras": [TunableParameter(name="relaxed-math", choices=["fast"])]})

    def tried(operations):
        original = variant("double double double", 0, 1, 1, work={"bytes": 100, "operations": {"double": operations}})
        history = History(summary.model_copy(update={"space": space}), [original])
        return any(one.parameters for one in cheaper_variants(history, None))

    assert (tried(50), tried(500)) == (False, True)


def test_the_model_of_time_starts_from_the_profile():
    grid = Grid(results().summary.space, ("float", "half"))
    structure = Structure(grid, Dataflow(operations=[Operations(result=OF_X, weight=1)]))

    def expected(work, *variants):
        original = variant("double double double", 0, 1, 1, work=work, buffer_bytes=2**30)
        rows = np.array([grid.row(one) for one in variants])
        return (
            np.exp(Prior(structure, PROFILE, original, original.work).gains(Features(structure, rows)))
            .round(2)
            .tolist()
        )

    in_float, stored = variant("float double double"), variant("half double double")
    streaming = {"bytes": 4 * 10**8, "operations": {"double": 10}, "bytes_of_sites": {"x": 4 * 10**8}}
    assert expected(streaming, in_float, stored) == [2, 4]
    computing = {"bytes": 8, "operations": {"double": 10**9}}
    assert expected(computing, in_float, stored, variant("half double double", arithmetic="half")) == [4, 4, 0.08]
