from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explainers.presentation import number_formats
from tests.support.narrative_factories import parse_displayed_number


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (12400.4, "12,400"),
        (3.0, "3"),
        (-0.0, "0"),
        (-2.345678, "−2.35"),
        (999.7, "1,000"),
        (0.00001234, "0.0000123"),
        (1.5e-20, "1.5e-20"),
        (2.5e21, "2.5e+21"),
        (float("inf"), "∞"),
        (Decimal("1.50"), "1.50"),
    ],
)
def test_format_number_rounds_and_groups_digits(value, expected):
    assert number_formats.format_number(value) == expected


@pytest.mark.parametrize(
    ("probability", "expected"),
    [
        (0.314, "31%"),
        (0, "0%"),
        (1, "100%"),
        (0.004, "0.4%"),
        (0.0004, "0.04%"),
        (0.9997, "99.97%"),
        (1e-9, "under 0.01%"),
        (1 - 1e-9, "over 99.99%"),
        (Decimal("0.500"), "50.0%"),
    ],
)
def test_format_probability_never_rounds_to_certainty(probability, expected):
    assert number_formats.format_probability(probability) == expected


def test_format_signed_omits_sign_only_for_zero():
    assert [number_formats.format_signed(value) for value in (13.2, -0.44, 0)] == [
        "+13",
        "−0.44",
        "0",
    ]


@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_format_number_round_trips_to_three_digits(value):
    assert float(parse_displayed_number(number_formats.format_number(value))) == pytest.approx(
        value, rel=5.01e-3, abs=0
    )
