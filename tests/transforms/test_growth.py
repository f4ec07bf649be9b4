"""Reading a source takes work in proportion to it, and deep nesting gets a result or a refusal."""

import cProfile
import pstats
import sys

import pytest

from benchmarks.growth import analyse
from benchmarks.growth_kernels import SHAPES, write_campaign
from halfweave.core.errors import InputError
from halfweave.transforms.stragglers.parameters import CUT
from halfweave.transforms.vectors.parameters import VECTOR_WIDTH
from tests.support import halfweave, halfweave_json

KERNEL = "__kernel void k(__global float *y, int n) {{\nfloat a = y[get_global_id(0)];\n{}\ny[get_global_id(0)] = a; }}"


@pytest.fixture
def deep_recursion():
    """As in a runner."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10_000)
    yield
    sys.setrecursionlimit(limit)


def calls_to_analyse(folder, shape, count):
    """Each step of a generator counts as a call."""
    write_campaign(folder, shape, count)
    with cProfile.Profile() as profile:
        analyse(folder)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    "shape", [pytest.param(shape, marks=() if shape == "loops" else pytest.mark.slow) for shape in SHAPES]
)
@pytest.mark.slow
def test_each_further_part_of_a_source_takes_the_same_work(tmp_path, deep_recursion, shape):
    calls_to_analyse(tmp_path, shape, 4)  # loads what is loaded once
    small, middle, large = (calls_to_analyse(tmp_path, shape, count) for count in (10, 20, 60))
    assert (large - middle) / 40 < 1.02 * (middle - small) / 10


def test_each_of_many_loops_gets_its_own_verdict(desk):
    lines = [f"for (int j = 0; j < 8; j++) a += y[j] * {n}.5f;" for n in range(350)]
    lines[100] = "for (int j = 0; j < 8; j++) barrier(CLK_GLOBAL_MEM_FENCE);"
    lines[200] = "int at = 0; while (at < n) at++; a += y[at];"
    lines[300] = "float last; for (int j = 0; j < n; j++) if (j > 2) last = j; a += last;"
    loops = desk.kernel(KERNEL.format("\n".join(lines))).space.parameters_of(CUT)
    assert len(loops) == 350
    assert {loop.place: loop.declined for loop in loops if loop.declined} == {
        "k.cl:103": "it decides which work-items reach the barrier in line 103",
        "k.cl:203": "y[at] in line 203 depends on when the loop ends, and is not clamped",
        "k.cl:303": "'last' may be left uninitialised",
    }


@pytest.mark.slow
def test_one_site_over_the_limit_is_refused(desk):
    def with_sites(count):
        return KERNEL.format("".join(f"float t{n};\n" for n in range(count - 2)))

    assert len(desk.kernel(with_sites(5000)).sites) == 5000
    with pytest.raises(InputError, match="there are 5,001 sites; the limit is 5,000"):
        desk.kernel(with_sites(5001))


def test_nesting_beyond_clangs_own_stack_is_read(desk):
    kernel = desk.write("k.cl", KERNEL.format(f"a = {'- ' * 4000}a;"))
    assert [site["name"] for site in halfweave_json("inspect", kernel)["sites"]] == ["k.y", "k.a"]


@pytest.mark.parametrize("link", ["a = ", "- ", "if (n) ", "if (n) { a++; } else ", "n ? a : ", "a, ", "("])
def test_a_longer_chain_than_the_limit_is_refused(desk, link):
    with pytest.raises(InputError, match=r"k.cl:3: one statement chains over 25,000 operators and branches"):
        desk.kernel(KERNEL.format(link * 25_001 + "a;"))


@pytest.mark.slow
def test_a_long_table_is_no_chain(desk):
    table = f"__constant int table[] = {{{'-1, ' * 26_000}}};\n"
    assert "k.a" in halfweave("inspect", desk.write("k.cl", table + KERNEL.format(""))).stdout


@pytest.mark.parametrize(
    ("terms", "declined"), [(100, None), (300, "its operators or branches nest over 256 levels deep")]
)
def test_vectors_are_declined_where_compilers_would_refuse_their_brackets(desk, deep_recursion, terms, declined):
    campaign = desk.campaign(KERNEL.format(f"a = a{' + a' * terms};"), {"out": 4}, ["out", 1], size=4)
    assert [width.declined for width in campaign.space.parameters_of(VECTOR_WIDTH)] == [declined]
