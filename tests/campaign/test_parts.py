"""A part of a pass has the same steps, with fewer iterations and maybe fewer work-groups."""

import numpy as np
import pytest

from halfweave.campaign.parts import Part

SOURCE = "kernel void k(global float *out, int t) { out[get_global_id(0)] += t; }"


def launch(t, size=4096, **keys):
    return {"kernel": "k", "args": ["out", t], "global": size, **keys}


def loop(name, count, *steps):
    return {"for": name, "range": [0, count], "steps": steps}


def calls(desk, steps, part):
    plan = desk.campaign(SOURCE, {"out": 4096}, steps=steps).problem.plan
    actions, _ = plan.cut_to(part(plan) if callable(part) else part).walk(lambda _: np.ones(4096))
    return list(actions)


def numbers(made):
    return [call.arguments[1].data[()].item() for call in made]


def test_what_comes_before_and_after_a_loop_stays(desk):
    made = calls(desk, [launch(-1), loop("t", 100, launch("t")), launch(-2)], Part(1 / 32))
    assert numbers(made) == [-1, 0, 1, 2, 3, -2]


@pytest.mark.parametrize(
    ("outer", "inner", "kept"),
    [(100, 64, [0, 1, 2, 3]), (2, 1600, [0]), (64, 10, [0, 1]), (4, 10, [0])],
    ids=["the outer one gives all", "a long inner one gives the rest", "stages stay whole", "also with few steps"],
)
def test_nested_loops(desk, outer, inner, kept):
    made = numbers(calls(desk, [loop("t", outer, loop("u", inner, launch("10000 * t + u")))], Part(1 / 32)))
    inner_kept = {64: 50, 1600: 100, 10: 10}[inner]
    assert made == [10000 * t + u for t in kept for u in range(inner_kept)]


def test_a_while_loop_is_cut_by_how_often_the_original_went_round(desk):
    steps = [{"while": "out[0] > 0", "limit": 10000, "steps": [launch(1)]}]
    assert len(calls(desk, steps, lambda plan: Part(1 / 8, {plan.steps[0].condition.place: 80}))) == 10


def test_a_shortened_launch_keeps_whole_groups_of_its_slowest_dimension(desk):
    steps = [launch(1, [64, 60], local=[16, 4])]
    [call] = calls(desk, steps, lambda plan: Part(1 / 8, shortened=frozenset([plan.launches[0].place])))
    assert (call.global_, call.local) == ((64, 8), (16, 4))
