"""Whatever is done to a good aspect, expression or campaign, the answer is a result or a message with a place."""

import json
import re
import tomllib
from contextlib import contextmanager

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from halfweave.campaign.expressions import Expression
from halfweave.campaign.model import SearchSettings
from halfweave.core.errors import InputError
from halfweave.core.folder import Folder
from halfweave.problem.offers import search_space
from halfweave.transforms.stragglers.parameters import CUT
from tests.support import Lab

EXAMPLES = settings(max_examples=4 * settings.default.max_examples)
KERNEL = """typedef struct { float x; int n; } Pair;
__kernel void k(__global const double *a, __global const double *b, __global double *c,
                double scale, Pair p, __local float *t)
{
    int i = get_global_id(0), count = 0;
    while (count < p.n && a[i] > count) count++;
    double both = exp(a[i]) * b[i];
    if (count) c[i] = scale * both; else c[i] = p.x;
}"""
ASPECT = """aspectdef Main
  var limits = [4, 8], n = 1 + 2;
  call Offer("half");
  select ($f = function){"k"}.param{name ~= "a|b", line > 0 && !isConst} end
  apply exec tie("x"); $f.exec vectorize(2); def type = n >= 3 ? "float" : $param.type; end
  condition $param.function.isKernel || false end
  select loop end apply if (n == 3) { exec cutStragglers(limits, 0.5, "keep"); } else n = 0; end
  select if end apply exec herd(); end
  exec protect("c = scale * a @ b.T + 2 * c"); exec injectFaults(1); exec arithmetic("half"); exec relax();
end
aspectdef Offer input narrow = "float" end select vardecl end apply exec tune("double", narrow); end end"""
CAMPAIGN = """name = "fuzzed"
source = "k.cl"
options = ["-DN={n}"]
constants = { n = 4, tile = "n // 2" }
buffers.a = { shape = ["n", "n"], init = "uniform(0, 1) + i" }
buffers.b = { shape = [4, 4], file = "b.csv" }
buffers.c = { values = [[1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, 4]], output = true }
steps = [
  { for = "t", range = [0, 2], steps = [
    { kernel = "k", args = ["a", "b", "c", "t / 2", { x = 1, n = 9 }, { local = "tile" }], global = 16, local = 2 },
    { swap = ["a", "b"] } ] },
  { copy = "a", to = "b" }, { fill = "a", value = 1 }, { let = { most = "max(c)" } },
  { while = "most > 1", limit = 2, steps = [] } ]
quality = { metric = "psnr", budget = 40, peak = 1, reference = "original", outputs.c = { metric = "mae", budget = 1 } }
search = { formats = ["FP16", "f32"], seconds = 5, parameters.tile = [1, 2], restrictions = ["tile * bytes.a < 99"] }
validate = [{ name = "other", seed = 3, buffers = { a = { init = "2" } } }]
"""
ODD = ["", " ", "\0", "é", "-1", "0", "1e999", "9" * 30, "nan", "null", '""', "[]", "{", "'", "\\", "$x", "/*", "1.5"]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Lab(tmp_path_factory.mktemp("fuzzing"), None)
    desk.write("k.cl", KERNEL)
    desk.write("b.csv", "1,2,3,4\n" * 4)
    return desk


@contextmanager
def a_result_or_a_message():
    try:
        yield
    except InputError as error:
        assert error.place and error.cause


@st.composite
def damaged(draw, text):
    """Mostly with a word for a word, so that the damage gets past the grammar."""
    tokens = re.findall(r'\s+|[\w$]+|"[^" ]*"|.', text)
    words = [token for token in tokens if token[0].isalnum() or token[0] in '$"']
    places = [position for position, token in enumerate(tokens) if token.strip()]
    for position in draw(st.lists(st.sampled_from(places), min_size=1, max_size=2)):
        tokens[position] = draw(st.sampled_from(words if tokens[position] in words else tokens) | st.sampled_from(ODD))
    return "".join(tokens)


@pytest.fixture(scope="module")
def space_of(desk):
    problem = desk.load(desk.write("good.toml", CAMPAIGN)).problem

    def space_of(text):
        desk.write("a.lara", text)
        return search_space(problem.kernels, SearchSettings(), Folder(desk.folder), "a.lara")[0]

    assert space_of(ASPECT).required and space_of(ASPECT).offered(CUT)
    return space_of


@EXAMPLES
@given(text=damaged(ASPECT))
def test_a_damaged_aspect(space_of, text):
    with a_result_or_a_message():
        space = space_of(text)
        assert space.holds(next(space.variants()))


@EXAMPLES
@given(text=damaged(CAMPAIGN))
def test_a_damaged_campaign_file(desk, text):
    with a_result_or_a_message():
        assert desk.load(desk.write("c.toml", text)).summary().space.size


def places_in(value):
    if not isinstance(value, dict | list):
        return
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    for key, inner in entries:
        yield value, key
        yield from places_in(inner)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 40) | st.sampled_from([*ODD, 0.5, 1e300, 2**70, "a", "n", "c[0]", "k"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["x", "local", "a", "tile", ""]), inner)
    ),
    max_leaves=4,
)


@EXAMPLES
@given(data=st.data(), value=VALUES)
def test_a_campaign_with_any_value_in_any_place(desk, data, value):
    document = tomllib.loads(CAMPAIGN)
    places = list(places_in(document))
    holder, key = places[data.draw(st.sampled_from(range(len(places))))]
    holder[key] = value
    with a_result_or_a_message():
        assert desk.load(desk.write("c.json", json.dumps(document))).summary().space.size


ARITHMETIC = st.recursive(
    st.sampled_from(["n", "0", "1", "7", "2.5", "0.125"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+ - * / // % < <= == !=".split()), inner)
        | st.builds("({} if {} else {})".format, inner, inner, inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner)
        | st.builds("{}({})".format, st.sampled_from(["-", "abs", "int"]), inner)
    ),
    max_leaves=8,
)


@EXAMPLES
@given(ARITHMETIC)
def test_an_expression_has_the_value_that_python_gives_it(text):
    try:
        wanted = eval(text, {"n": -3})  # noqa: S307 (the test's own text)
    except ZeroDivisionError:
        assume(False)
    assert Expression(text, "here").number({"n": -3}) == wanted
