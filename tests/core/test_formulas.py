import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explainers import InputError
from explainers.core.formulas import parse_formula

VALUES = {"a": np.array([6.0, np.nan]), "loan size": 3.0, "年龄": 2.0, "x.y": 4.0, "if": 5.0}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a / `loan size` + 1e1", 12),
        ("-年龄 ^ 2 × x.y", -16),
        ("max(a, if, 7) − min (a, 1.5) + abs(-1)", 6.5),
        ("1 < a ≤ 6", True),
        ("a = 0.1 * 3 * 20", True),
        ("a > 2 * `loan size`", False),
    ],
)
def test_parse_formula_accepts_mathematical_notation(text, expected):
    assert np.ravel(parse_formula(text).evaluate(VALUES))[0] == expected


def test_evaluate_comparison_with_missing_value_is_false():
    assert parse_formula("a != 100").evaluate(VALUES).tolist() == [True, False]


@pytest.mark.parametrize(
    "text",
    ["", "a +", "open('x')", "a[0]", "(a).real", "lambda: a", "a and a", "(a < 1) + 1", "a" * 400],
)
def test_parse_formula_rejects_non_arithmetic_syntax(text):
    with pytest.raises(InputError):
        parse_formula(text)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"a1 ()+-*/^<=,.`e_\\\n", "min", "9e999", "年", "²"])).map("".join)
)
def test_parse_formula_raises_only_input_error_on_random_text(text):
    try:
        formula = parse_formula(text)
    except InputError:
        return
    assert np.size(formula.evaluate(dict.fromkeys(formula.columns, 2.0))) == 1
