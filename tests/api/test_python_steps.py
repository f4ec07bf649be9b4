"""Python functions among the steps, with answers from NumPy."""

import time

import numpy as np
import pytest

import halfweave
from tests.support import ROOT, halfweave_json

SOURCE = """__kernel void scale(__global const float *x, __global float *y, float by) {
    size_t i = get_global_id(0); y[i] = by * x[i]; }"""
X = np.random.default_rng(4).uniform(1, 2, (8, 16)).astype(np.float32)
BUFFERS = {"x": X, "y": 0 * X}
QUICK = {"strategy": "exhaustive", "formats": ["float", "half"], "vectorize": False}


def scale(by):
    return {"kernel": "scale", "args": ["x", "y", by], "global": X.size}


def run(*steps, **options):
    return halfweave.run(SOURCE, BUFFERS, steps=steps, outputs="y", **options)


def in_half(values):
    return values.astype(np.float16).astype(np.float32)


@pytest.mark.slow
def test_it_gets_declared_types_and_its_buffers_and_numbers_reach_later_launches():
    seen = set()

    def shift(y, t, offset, power=2):
        seen.add((y.dtype.name, y.shape, type(t), offset))
        return {"x": y.T.reshape(y.shape) + offset, "by": 0.5 * (t + 1) ** power}

    body = [scale(0.75), shift, scale("by")]
    got = run({"let": {"offset": 0.25}}, {"for": "t", "range": 3, "steps": body}, set={"x": "half"})
    x = in_half(X)
    for _ in range(3):
        x = in_half((0.75 * x).T.reshape(X.shape) + 0.25)
    np.testing.assert_array_equal(got.outputs["y"], 4.5 * x)
    assert seen == {("float32", X.shape, int, 0.25)}
    assert 1e-5 < got.error < 1e-3


@pytest.mark.slow
def test_it_ends_a_loop_and_follows_swaps():
    def look(x):
        return {"largest": x.max(), "y": np.ones(x.size)}

    body = [scale(2), {"swap": ["x", "y"]}, look]
    loop = {"while": "largest < 10", "limit": 9, "steps": body}
    got = run({"let": {"largest": 0}}, loop, lambda x, y: {"y": x + y})
    np.testing.assert_array_equal(got.outputs["y"], 8 * X + 1)


@pytest.mark.slow
def test_structs_and_vectors_go_there_and_back():
    source = """typedef struct { float3 at; uchar tag; } Body;
    __kernel void k(__global Body *b) { b[get_global_id(0)].at *= 2; }"""
    bodies = np.zeros(4, [("at", "f8", 3), ("tag", "i8")])
    bodies["at"], bodies["tag"] = np.arange(12).reshape(4, 3), np.arange(4)

    def reverse(b):
        assert b.dtype == [("at", "f4", 3), ("tag", "u1")]
        return {"b": b[::-1]}

    launch = {"kernel": "k", "args": ["b"], "global": 4}
    got = halfweave.run(source, {"b": bodies}, steps=[launch, reverse, launch], outputs="b").outputs["b"]
    assert (got["at"].tolist(), got["tag"].tolist()) == ((4 * bodies["at"][::-1]).tolist(), [3, 2, 1, 0])


@pytest.mark.slow
def test_its_time_is_no_part_of_the_timeout_or_of_the_variants():
    naps = iter([2.5] * 3)
    got = run(scale(2), lambda: time.sleep(next(naps, 0.01)), scale(3), search={"timeout": 2})
    assert (got.status, got.warnings) == ("ok", [])
    assert got.seconds < 0.01


@pytest.mark.slow
def test_the_kernels_around_it_still_share_one_timeout():
    source = """__kernel void spin(__global float *y) { for (int i = 0; i < 20000000; i++) *y = *y * *y / 4 + 1; }"""
    steps = [{"for": "t", "range": 9999, "steps": [{"kernel": "spin", "args": ["y"], "global": 1}, lambda: None]}]
    with pytest.raises(halfweave.RunError, match=r"did not end within 0\.3 s"):
        halfweave.run(source, {"y": np.ones(1)}, steps=steps, outputs="y", search={"timeout": 0.3})


@pytest.mark.slow
def test_a_search_reuses_nothing_and_only_python_runs_its_archive(tmp_path):
    def adding(offset):
        def add(y):
            return {"x": y + offset}

        return add

    for offset in (1, 1000):
        steps = [scale(2), adding(offset), scale(2)]
        result = halfweave.tune(SOURCE, BUFFERS, steps=steps, outputs="y", metric="max_abs", budget=9, search=QUICK)
        narrow = next(variant for variant in result.variants.values() if variant.changes == "half: x")
        wanted = abs(2 * in_half(2 * in_half(X) + offset) - 2 * (2 * X + offset)).max()
        assert narrow.error == pytest.approx(wanted)
    result.save(archive := tmp_path / "r.zip")
    assert halfweave.check(archive, functions={"add": adding(1000)}, variant=narrow, speedup=0).variant.error == wanted
    with pytest.raises(halfweave.InputError, match=r'as functions=\{"add": …\}'):
        halfweave.run(archive)
    for command in ("run", "tune"):
        assert "the step 'add' is a Python function" in halfweave_json(command, archive, status=2)["error"]["cause"]


@pytest.mark.slow
def test_an_exception_on_a_variants_results_fails_only_that_variant():
    def count(y):
        return {"by": int(y.max()) % 2}

    got = run(scale(1e5), count, scale("by + 1"), set={"y": "half"})
    assert got.status == "crashed"
    assert "'count' raised OverflowError" in got.message


def test_an_exception_on_the_originals_results_comes_with_its_traceback():
    with pytest.raises(halfweave.InputError, match=r"^steps\[1\]: 'lambda' raised IndexError: index 99") as caught:
        run(scale(2), lambda y: y[99])
    assert isinstance(caught.value.__cause__, IndexError)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda yy: None, r"steps\[1\]: 'lambda' cannot be called: its parameter 'yy' names no input; did you mean"),
        (lambda **all_: None, "has to name each buffer and number"),
        (lambda y: y, "has to return a dict of arrays and numbers by name, not ndarray"),
        (lambda y: y.sort(), "read-only"),
        (lambda y: {"x": y.T}, r"returns for 'x': it has the shape \[16, 8\], and the buffer needs \[8, 16\]"),
        (lambda y: {"xx": y}, "returns for 'xx': it is no single number, and no kernel has such a buffer"),
        (lambda y: {"x": None}, "returns no array of numbers for 'x'"),
        (lambda: {"bye": 1}, "returns for 'bye': it is a constant, or no step uses"),
        (lambda: None, r"steps\[2\].args\[2\]: in 'by': unknown name 'by'"),
        ({"python": lambda y: {"x": y}, "writes": "y"}, "this buffer is not among the step's `writes`"),
        ({"python": "absent"}, "^steps: the step 'absent' is a Python function"),
    ],
)
@pytest.mark.slow
def test_a_mistake_in_a_step_gets_its_place_and_cause(step, message):
    with pytest.raises(halfweave.InputError, match=message):
        run(scale(2), step, scale("by"))


@pytest.mark.slow
def test_what_it_writes_counts_for_a_sites_range():
    steps = [lambda x: {"x": 1e6 * x}, scale(1e-6), lambda: {"x": X}]
    result = halfweave.tune(SOURCE, BUFFERS, steps=steps, outputs="y", search=QUICK)
    ranges = {site["name"]: site["range"] for site in result.to_dict()["sites"]}
    assert ranges["x"]["highest"] == pytest.approx(1e6 * X.max())


@pytest.mark.slow
def test_the_manuals_sample():
    names = {}
    samples = (ROOT / "docs/python.md").read_text().split("### Python steps")[1]
    exec(samples.split("```python\n")[1].split("```")[0], names)  # noqa: S102
    values, vectors = np.linalg.eig(names["a"])
    np.testing.assert_allclose(names["run"].outputs["x"], abs(vectors[:, abs(values).argmax()]), atol=1e-3)
