"""The expressions of a campaign file, against what Python gives."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from halfweave.campaign.expressions import Expression
from halfweave.core.errors import InputError


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("32 * n", 320),
        ("7 / 2", 3.5),
        ("-7 // 2", -4),
        ("-7 % 3", 2),
        ("2 ** -1", 0.5),
        ("1 << n", 1024),
        ("1 < n <= 10", 1),
        ("(n > 3) + (n > 4)", 2),
        ("n > 20 or n - 4", 6),
        ("3 if n == 10 and not 0 else 4", 3),
        ("ceil_div(n, 4)", 3),
        ("round_up(n, 4)", 12),
        ("min(n, 3, 5) + max(n, 3)", 13),
        ("where(n > 3, sqrt(16), 0)", 4),
        ("sin(pi / 2) + exp(0) + abs(-1)", 3),
        ("2 ** 62 + 1", 4611686018427387905),
    ],
)
def test_expressions_mean_what_they_do_in_python(text, wanted):
    assert Expression(text).number({"n": 10}) == wanted


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("m + 1", "unknown name 'm'"),
        ("n +", "invalid syntax"),
        ("n ^ 2", r"write \*\* for a power"),
        ("sqr(n)", "did you mean 'sqrt'"),
        ("n // 0", "division by zero"),
        ("1 / 0", "an infinity or a NaN"),
        ("9 ** 9 ** 9", "beyond 64 bits"),
        ("n / 4", "an integer is needed, not 2.5"),
        ("uniform(0, 1)", "only an `init` can draw"),
        ("__import__('os')", "unknown function '__import__'"),
        ("n.__class__", "no field '__class__'"),
        ("[x for x in (1, 2)]", "is not allowed"),
        ("'text'", "is not allowed"),
        ("1 + " * 1000 + "1", "over the limit of 2000 characters"),
    ],
)
def test_a_bad_expression_gets_its_place_and_cause(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        Expression(text, "here").integer({"n": 10})
    assert caught.value.place == "here"


@given(st.lists(st.sampled_from([*"n(),.[]:-+*/%<&", "0", "3", "1e308", "**", "<<", "max(", "int(", " if ", " else "])))
def test_any_text_gives_a_number_or_a_message(pieces):
    try:
        value = Expression("".join(pieces)).number({"n": 10})
    except InputError as error:
        assert error.cause
    else:
        assert math.isfinite(value)
