import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.core.errors import InputError
from rolecall.core.margins import Margin


@given(st.integers(1, 99))
def test_every_way_to_write_a_share_means_the_same(points):
    forms = (f"{points}%", f" {points} % ", f"{points} points", f"±{points}pp", points / 100)
    assert {Margin.parse("margin", form).of_share("gap") for form in forms} == {points / 100}


@pytest.mark.parametrize(
    ("text", "span", "margin"),
    [("5", 100, 5), ("5%", 100, 5), ("$2.50", 60, 2.5), ("5%", 1, 0.05), ("5e3", 300_000, 5000)],
)
def test_an_amount_is_in_its_own_unit(text, span, margin):
    assert Margin.parse("margin", text).of_amount("gap", span) == margin


@pytest.mark.parametrize(
    ("text", "span", "message"),
    [
        ("5", 1, "write 5% or 0.05"),
        ("1", 1, "no result could exceed"),
        ("100%", 1, "under 100%"),
        ("10", 10, "no result could exceed"),
        ("5%", 300_000, "range is 15000"),
        *((text, 1, "above 0") for text in ("0", "-1", "nan", "1e999", "", "5%%", True, None)),
    ],
)
def test_a_margin_that_makes_no_sense_is_refused(text, span, message):
    with pytest.raises(InputError, match=message):
        Margin.parse("margin", text).of_amount("gap", span)
