"""The Python API, with answers from NumPy."""

import json

import numpy as np
import pytest

import halfweave
from halfweave.export.archive import write_archive
from tests.report import made_up
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL
from tests.support import halfweave_json, python_sample

X = np.random.default_rng(1).uniform(1, 2, (32, 48))
QUICK = {"search": {"strategy": "exhaustive", "formats": ["double", "half"]}}
IN_FLOAT = SMALL_KERNEL.replace("double", "float")


def nrmse(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def only(result, *sites):
    return next(variant for variant in result.variants.values() if variant.changes == f"half: {', '.join(sites)}")


@pytest.mark.slow
@pytest.mark.quiet
def test_the_readmes_ten_lines(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sample, names = python_sample("README.md"), {}
    assert len(sample.splitlines()) <= 10
    exec(sample, names)  # noqa: S102
    result = names["result"]
    assert f"{result.best.speedup.value:.2f}×" in capsys.readouterr().out
    assert (tmp_path / "shipped" / "blend.cl").read_text() == result.best.source
    x, y = np.random.default_rng(0).uniform(1, 2, (2, 4_000_000))
    np.testing.assert_array_equal(names["y"], y)
    wanted = 0.3 * x + 0.7 * y
    assert only(result, "x").error == pytest.approx(nrmse(0.3 * x.astype(np.float16).astype(float) + 0.7 * y, wanted))


@pytest.mark.slow
def test_the_manuals_sample(capsys):
    names = {}
    exec(python_sample("docs/python.md"), names)  # noqa: S102
    assert names["result"].front[0].id in capsys.readouterr().out
    assert 1e-8 < names["result"].original.error < 1e-6  # float's own rounding


@pytest.fixture(scope="module")
def result():
    arguments = {"by": np.float64(0.3), "x": X, "y": np.zeros_like(X)}
    return halfweave.tune(SMALL_KERNEL, arguments, X.size, budget=1e-3, other_inputs=[{"x": X * 1e5}], **QUICK)


def test_a_result_as_a_frame_and_a_plot(result):
    frame, narrow = result.to_frame(), only(result, "x")
    assert len(frame) == 8
    assert frame.loc[narrow.id, "error"] == pytest.approx(nrmse(X.astype(np.float16).astype(float), X))
    assert frame.loc[narrow.id, "format:x"] == "half"
    assert {id_ for trace in result.plot().data for id_ in trace.customdata} == set(frame.index)
    assert result.best_within(0) == result.original
    assert result.plot("energy").layout.yaxis.title.text.startswith("Estimated energy")


def test_what_overflows_on_other_inputs_is_not_the_best(result):
    assert result.to_dict()["other_inputs"] == ["other inputs 1"]
    assert result.best.formats["x"] == "double"


def test_a_pick_under_another_budget_has_been_checked_too(tmp_path):
    write_archive(tmp_path / "made up.zip", made_up.record(tmp_path))
    result = halfweave.load(tmp_path / "made up.zip")
    assert result.variants[made_up.IDS["coarse"]].validated is None
    assert [result.best_within(budget).id for budget in (2e-2, 0.1)] == [made_up.IDS["best"], made_up.IDS["unsafe"]]


@pytest.mark.slow
def test_an_archive_loads_as_it_was_saved_and_runs_again(result, tmp_path):
    path = tmp_path / "my results.zip"
    result.save(path)
    assert halfweave.load(path).to_dict() == result.to_dict()
    again = halfweave_json("run", path)
    assert (again["id"], again["error"]) == (result.best.id, result.best.error)
    result.save(tmp_path / "a.t4.json")
    assert len(json.loads((tmp_path / "a.t4.json").read_text())["results"]) == 8


@pytest.mark.slow
def test_a_reference_function_gets_the_inputs_as_the_kernel_does_and_keeps_its_digits():
    buffers = [{"shape": 256, "init": "uniform(1, 2)"}, np.zeros(256), 0.3]
    seen = []

    def reference(x, by):
        seen.append(x)
        assert by == float(np.float32(0.3))
        return by * x

    result = halfweave.tune(IN_FLOAT, buffers, 256, reference=reference, budget=1e-9, **QUICK)
    assert len({x.tobytes() for x in seen}) == 3  # two other seeds
    wanted = float(np.float32(0.3)) * seen[0]
    assert result.original.error == pytest.approx(nrmse(np.float32(0.3) * seen[0].astype(np.float32), wanted))
    assert result.best is None


@pytest.mark.slow
def test_a_metric_function_decides_and_is_never_taken_for_an_earlier_one(tmp_path):
    def tuned(row):
        def metric(got, reference):
            return abs(got - reference)[row].sum()

        return halfweave.tune(SMALL_KERNEL, [X, 0 * X, 0.5], X.size, metric=metric, budget=1, **QUICK)

    for row in (3, 4):
        result = tuned(row)
        assert only(result, "x").error == pytest.approx(0.5 * abs(X.astype(np.float16) - X)[row].sum())
    result.save(tmp_path / "custom.zip")
    assert "to `halfweave.run`" in halfweave_json("run", tmp_path / "custom.zip", status=2)["error"]["cause"]


def test_a_reference_gets_every_kind_of_argument_as_c_would_see_it():
    source = """typedef struct { float gain; int shift; } Knobs;
    __kernel void k(__global const uchar *a, __global const uchar *b, __global const float2 *v, __global float *out,
                    Knobs knobs, float c) {
        int i = get_global_id(0);
        out[i] = (a[i] + b[i] + knobs.shift) * knobs.gain + c * v[i].y; }"""
    a, v = np.arange(256), np.ones(256, [("x", "f4"), ("y", "f4")])
    knobs = np.array((0.5, 3), [("gain", "f4"), ("shift", "i4")])[()]

    def reference(a, b, v, knobs, c=0):
        return (a + b + knobs["shift"]) * knobs["gain"] + c * v[:, 1]

    options = {"constants": {"half": 0.25}, "search": {"formats": "float"}, "kernel": None}
    result = halfweave.tune(source, [a, a, v, 0 * a, knobs, "2 * half"], 256, reference=reference, **options)
    assert result.original.error == 0


def test_a_campaign_files_result_spares_its_files_and_says_when_time_cut_it_short(desk):
    kernel = desk.write("scale.cl", SMALL_KERNEL)
    result = halfweave.tune(desk.write("campaign.toml", f"{SMALL_CAMPAIGN}seconds = 0.01\nreuse = false"))
    assert result.verdict.startswith("The time was too short for this search: it tried no variant.")
    with pytest.raises(halfweave.InputError, match="would overwrite"):
        result.best.export(desk.folder)
    assert (kernel.read_text(), len(list(desk.folder.iterdir()))) == (SMALL_KERNEL, 2)


@pytest.mark.slow
def test_a_header_with_the_kernels_name_is_kept():
    source, headers = f'#include "scale.cl"\n{SMALL_KERNEL.replace("by *", "TWO *")}', {"scale.cl": "#define TWO 2"}
    options = {"headers": headers, "reference": lambda x: 2 * x, "search": {"formats": "double"}}
    assert halfweave.tune(source, [X, 0 * X, 0.5], X.size, **options).original.error == 0


def test_an_error_of_the_users_function_reaches_them_as_it_is():
    with pytest.raises(IndexError, match="index 99"):
        halfweave.tune(SMALL_KERNEL, [X, 0 * X, 0.5], X.size, metric=lambda got, _: got[99])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([X, X], {}, "args: there are 2, and scale takes x, y, by"),
        ({"x": X, "y": X, "bye": 1}, {}, "args: 'bye' is unknown; scale takes x, y, by"),
        ([1.0, X, 1], {}, "x: a buffer takes an array of numbers, and this is a float"),
        ([X, 0 * X, 1], {"budget": -1}, "^quality.budget: input should be greater"),
        ([X, 0 * X, 1], {"local": 7}, r"^steps\[0\].local: the global size"),
        ([X, 0 * X, 1], {"budgett": 1}, "budgett: unknown argument; did you mean 'budget'?"),
        ([X, 0 * X, 1], {"reference": lambda x: x.T}, r"has the shape \[48, 32\], and the buffer needs \[32, 48\]"),
        ([X, 0 * X, 1], {"other_inputs": [{"x": X[1:]}]}, r"'x' has the shape \(31, 48\), and needs \(32, 48\)"),
        ([X, 0 * X, 1], {"reference": lambda z: z}, "reference: its parameter 'z' names no input"),
        ([X, 0 * X, 1], {"reference": lambda x: None}, "reference: it returns no array of real numbers for 'y'"),
    ],
)
@pytest.mark.slow
def test_a_mistake_in_the_call_gets_its_place_and_cause(arguments, options, message):
    with pytest.raises(halfweave.InputError, match=message):
        halfweave.tune(SMALL_KERNEL, arguments, X.size, **options)
