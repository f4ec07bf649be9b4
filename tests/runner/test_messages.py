"""Messages arrive as they were sent, and the parent believes nothing else."""

import math

import pytest

from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.results.requests import Timed
from halfweave.runner.messages import Failed, MeasureVariants, Progress, Role, decode, encode
from halfweave.runner.parent.errors import ChildLost
from halfweave.runner.parent.retries import Retries


@pytest.mark.parametrize(
    "message",
    [
        MeasureVariants(request=Timed(variants=(Variant(formats={"x": "half"}),)), seconds=math.inf, save=None),
        Progress(doing="building it", variant="0123", role=Role.BOUNDS_CHECK, is_build=True),
        Failed.of(InputError("two\nlines, and a name that is not UTF-8: \udcff", "k.cl:3")),
    ],
    ids=lambda message: type(message).__name__,
)
def test_a_message_is_one_line_and_comes_back_the_same(message):
    [line] = encode(message).splitlines()
    assert decode(line.encode()) == message


@pytest.mark.parametrize("line", ["", "3", '["Nothing", {}]', '["Progress", {"doing": 1}]', '["Progress"]', "[[], {}]"])
def test_a_line_that_is_no_message_is_refused(line):
    with pytest.raises((ValueError, TypeError, LookupError)):
        decode(line)


def test_a_lost_reference_is_known_by_its_role_and_gets_one_more_try():
    retries, doing = Retries(), "a pass of the reference in double"
    with_same_words = ChildLost(f"{doing} crashed", Progress(doing=doing))
    assert not retries.has_another_way(with_same_words, None, has_default_reference=True)
    lost = ChildLost(f"{doing} crashed", Progress(doing=doing, role=Role.WIDE_REFERENCE))
    assert retries.has_another_way(lost, None, has_default_reference=True)
    assert retries.lost_references == {None: "a pass of it crashed"}
    assert not retries.has_another_way(lost, None, has_default_reference=True)
