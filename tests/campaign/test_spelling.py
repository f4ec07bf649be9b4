"""Numbers that are written as in prose, a spreadsheet or C get a message that names the cause."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from halfweave.campaign.expressions import Expression
from halfweave.campaign.load import campaign_of, parse_document
from halfweave.campaign.spelling import misspelt_number, misspelt_number_at
from halfweave.core.errors import InputError
from tests.servers import SMALL_CAMPAIGN

MISSPELT = [
    ("0,001", "decimal comma; write 0.001"),
    ("0,5", "decimal comma; write 0.5"),
    ("-2,5e-3", "decimal comma; write 2.5e-3"),
    ("1.234,5", "decimal comma; write 1234.5"),
    ("1 234,5", "decimal comma; write 1234.5"),
    ("10,000", "write 10000 with no thousands separator, or 10.000 if it is a decimal comma"),
    ("65,536", "write 65536 with no thousands separator"),
    ("1,048,576", "write 1048576 with no thousands separator"),
    ("1,234.5", "thousands separators; write 1234.5"),
    ("1,00,000", "thousands separators; write 100000"),
    ("1 000", "thousands separators; write 1000"),
    ("1\N{NARROW NO-BREAK SPACE}000", "thousands separators; write 1000"),
    ("1'000'000", "thousands separators; write 1000000"),
    ("1.000.000", "thousands separators; write 1000000"),
    ("0.5f", "suffix, as in C; write 0.5"),
    ("1024u", "suffix, as in C; write 1024"),
    ("1d-3", "Fortran's exponent; write 1e-3"),
    ("0.1%", "as a fraction, 0.001"),
    ("64k", "with no unit"),
    ("010", "starts with a zero; write 10"),
    ("\N{MINUS SIGN}1", "typographic sign; write -"),
]


def refusal(action, *arguments):
    with pytest.raises(InputError) as caught:
        action(*arguments)
    return str(caught.value)


@pytest.mark.parametrize(("number", "advice"), MISSPELT)
def test_a_misspelt_number_is_explained_in_an_expression_in_toml_and_in_json(number, advice):
    assert advice in refusal(Expression, number)
    assert advice in refusal(Expression, f"n + {number}")
    for text in (f"a = 1\nb = {number}  # 1,5\n", f"a = 1\nb = {number}", f"a = 1\nb = {{ c = {number}, d = 1 }}\n"):
        message = refusal(parse_document, text, "c.toml")
        assert message.startswith("c.toml:2") and advice in message
    message = refusal(parse_document, f'{{"a": 1,\n"b": {number}}}', "c.json")
    assert message.startswith("c.json:2") and advice in message


def test_a_comma_in_a_list_is_a_mistake_only_where_no_list_has_one():
    assert "write 10000" in refusal(parse_document, "shape = [10,000]\n", "c.toml")
    assert "write 10000" in refusal(Expression, "max(n, 10,000)")
    assert "write 0.001" in refusal(Expression, "uniform(0, 0,001)")
    assert "write 0.5 and not 0,5" in refusal(Expression("ceil_div(7, 0,5)").number, {})
    assert Expression("max(100,200) + min(0,5) + 7 % 4 + 0x10").number({}) == 219
    assert "comma" not in refusal(parse_document, 'shape = [512,512 "n"]\n', "c.toml")
    assert "comma" not in refusal(parse_document, 'name = "0,5" x\n', "c.toml")


@pytest.mark.parametrize(("limits", "cause"), [("[0,5, 1,5]", "not 4; write 0.5"), ("3", "two numbers, [low, high]")])
def test_a_range_is_two_numbers(limits, cause):
    message = refusal(campaign_of, tomllib.loads(f"{SMALL_CAMPAIGN}[ranges]\nx = {limits}"), "c.toml")
    assert message.startswith("c.toml: ranges.x: ") and cause in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = 1\rb = 2\r", "end in CR alone"),
        ("```toml\na = 1\n```\n", "Markdown"),
        ("a =\xa01\n", "non-breaking space"),
    ],
)
def test_what_cannot_be_seen_in_a_pasted_campaign_is_named(text, cause):
    assert cause in refusal(parse_document, text, "c.toml")


@given(st.text("01,.' %efd-[](){}\"#", max_size=12), st.integers(0, 12))
def test_any_text_gets_advice_or_none(text, column):
    assert misspelt_number(text) != "" and misspelt_number_at(text, column) != ""
