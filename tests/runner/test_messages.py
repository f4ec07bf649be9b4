"""Messages arrive as they were sent, and the parent believes nothing else."""

import math

import pytest

from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.results.measurement import Measurement
from halfweave.results.requests import MeasureRequest
from halfweave.runner.messages import Failed, MeasurementNote, MeasureVariants, Progress, Role, decode, encode
from halfweave.runner.parent.batches import _Notes
from halfweave.runner.parent.errors import ChildLost
from halfweave.runner.parent.retries import Retries


@pytest.mark.parametrize(
    "message",
    [
        MeasureVariants(
            request=MeasureRequest(variants=(Variant(formats={"x": "half"}),)), seconds=math.inf, save=None
        ),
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


def test_a_measurement_of_another_variant_than_was_asked_for_is_refused():
    asked = Variant(formats={"x": "half"})
    notes = _Notes(asked)
    notes.take(MeasurementNote(key=asked.key, measurement=Measurement(formats={"x": "half"}, status="ok")))
    with pytest.raises(ValueError, match="another variant"):
        notes.take(MeasurementNote(key=asked.key, measurement=Measurement(formats={"x": "float"}, status="ok")))
    assert notes.outcome(is_emulator=False).measurement.formats == {"x": "half"}


def test_a_lost_reference_is_known_by_its_role_and_gets_one_more_try():
    retries, doing = Retries(), "a pass of the reference in double"
    with_same_words = ChildLost(f"{doing} crashed", Progress(doing=doing))
    assert not retries.take_fallback(with_same_words, None, has_default_reference=True)
    lost = ChildLost(f"{doing} crashed", Progress(doing=doing, role=Role.WIDE_REFERENCE))
    assert retries.take_fallback(lost, None, has_default_reference=True)
    assert retries.reference_crashes == {None: "a pass of it crashed"}
    assert not retries.take_fallback(lost, None, has_default_reference=True)
