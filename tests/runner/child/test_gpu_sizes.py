"""Launches that are too small for a GPU, and campaigns that size themselves to one."""

import math

import pytest

from halfweave.campaign.walk import Call
from halfweave.core.folder import Folder
from halfweave.problem.problem import Problem
from halfweave.runner.child.execution.pass_record import PassRecord
from halfweave.runner.child.small_launches import small_launch_warnings
from tests.support import ROOT

H100, MI300X = 132 * 256, 304 * 256


def test_a_small_launch_is_named_if_its_time_counts():
    record = PassRecord({"a": "large", "b": "small", "c": "brief"})
    for place, items, seconds in (("a", 10**6, 5), ("b", 4096, 4), ("c", 1, 0.5)):
        record.launches[place], record.work_items[place], record.seconds[place] = 10, 10 * items, seconds
    (warning,) = small_launch_warnings(record, H100)
    assert warning.startswith("'small' is launched with 4,096 work-items, and it takes 33,792 to fill the device")
    assert small_launch_warnings(record, 0) == []


@pytest.mark.parametrize(
    "example", sorted((ROOT / "examples").glob("*/campaign.toml")), ids=lambda path: path.parent.name
)
def test_an_examples_first_launch_fills_the_largest_gpus(example):
    plan = Problem.read(Folder(example.parent), example.name, (), None, MI300X).plan
    first = next(action for action in plan.walk(None)[0] if isinstance(action, Call))
    assert math.prod(first.global_) >= MI300X
    assert all(size % group == 0 for size, group in zip(first.global_, first.local, strict=True))
