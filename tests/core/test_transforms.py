"""`apply_transforms` and its formulas, against pandas."""

import numpy as np
import pandas as pd
import pytest

from explainers import InputError, Settings
from explainers.core.expressions import parse_expression
from explainers.core.settings import ParseOptions
from explainers.core.transforms import apply_transforms
from explainers.settings_file import settings_from_yaml, settings_to_yaml

TABLE = pd.DataFrame(
    {
        "age": [20, 35, 35, 70],
        "loan size": [1.5, np.nan, 0.0, 8.0],
        "plan": ["a and b", "Yes", None, "it's"],
    },
    index=[7, 3, 3, 1],
)
AGE, LOAN, PLAN = (TABLE[name] for name in TABLE)


def apply_steps(*steps):
    return apply_transforms(TABLE, ParseOptions(transforms=steps).transforms)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("2025 - age", 2025 - AGE),
        ("-age^2 / `loan size`", -(AGE**2) / LOAN),
        ("log(age) + log1p(`loan size`) * exp(-1e-1)", np.log(AGE) + np.log1p(LOAN) * np.exp(-0.1)),
        ("max(min(age, 50), sqrt(abs(-900)))", AGE.clip(30, 50)),
        ("floor(age / 10)", AGE // 10),
        ("(age > 30) + (age >= 70)", (AGE > 30).astype(int) + (AGE >= 70)),
        ("20 < age <= 35", AGE.between(21, 35)),
        ("`loan size` != 0", LOAN != 0),
        ("age == 35 and not(`loan size` < 1) or age = 20", (AGE == 35) & ~(LOAN < 1) | (AGE == 20)),
        ("plan == 'a and b'", PLAN == "a and b"),
        ('"it\'s" != plan', PLAN != "it's"),
        ("plan in ('Yes', 'No')", PLAN.isin(["Yes", "No"])),
        ("age not in (20, -1)", ~AGE.isin([20, -1])),
        ("plan is missing", PLAN.isna()),
        ("where(`loan size` is not missing, `loan size`, age)", LOAN.where(LOAN.notna(), AGE)),
        ("3", [3] * 4),
    ],
)
def test_derive_matches_pandas(formula, expected):
    result = apply_steps({"derive": {"result": formula}})
    np.testing.assert_allclose(result["result"], np.asarray(expected, float))


@pytest.mark.parametrize(
    "formula",
    ["print(age)", "age.sum()", "age[0]", "age + 'x'", "age > 1 & age < 3", "plan < 'b'", "", "'x"],
)
def test_parse_expression_rejects_unsupported_syntax(formula):
    with pytest.raises(InputError, match="is not a formula"):
        parse_expression(formula)


def test_apply_transforms_runs_in_order_and_keeps_input():
    original = TABLE.copy()
    result = apply_steps(
        {"missing": {"loan size": 0}},
        {"impute": {"loan size": -9, "plan": "Yes"}},
        {"encode": {"plan": {"YES": 1, "a and b": 0, "it's": 5}}},
        {"derive": {"age": "age / 10", "product": "age * plan"}},
        {"scale": {"product": {"center": 1, "scale": 2}}},
    )
    expected = {
        "age": [2, 3.5, 3.5, 7],
        "loan size": [1.5, -9, -9, 8],
        "plan": [0, 1, 1, 5],
        "product": [-0.5, 1.25, 1.25, 17],
    }
    pd.testing.assert_frame_equal(result, pd.DataFrame(expected, TABLE.index))
    pd.testing.assert_frame_equal(TABLE, original)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"encode": {"plan": {"Yes": 1}}}, "Step 1 .*encode “plan”.*“a and b”, which has no code"),
        ({"derive": {"x": "plan * 2"}}, "Step 1 .*“plan” holds “a and b”, which is not a number"),
    ],
)
def test_apply_transforms_error_names_step_column_and_value(step, message):
    with pytest.raises(InputError, match=message):
        apply_steps(step)


def test_transforms_yaml_round_trip():
    text = """
    table:
      transforms:
        - impute: {income: -999}
        - encode: {smoker: {Yes: 1, No: 0}, grade: {1: 0, 01: 1}}
        - derive: {debt_ratio: debt / income, area: area / 1000}
        - scale: {age: {center: 41.2, scale: 1.0e-07}}
    """
    settings = settings_from_yaml(text, "settings.yaml")
    assert settings.table.transforms[1].encode["smoker"] == {"Yes": 1, "No": 0}
    assert list(settings.table.transforms[2].derive) == ["debt_ratio", "area"]
    assert settings_from_yaml(settings_to_yaml(settings), "settings.yaml") == settings
    assert settings_to_yaml(Settings()) == "version: 1\n"
