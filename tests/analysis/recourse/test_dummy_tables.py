"""Counterfactuals on a one-hot encoded table always encode a valid level."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from explainers import Goal, Settings, counterfactuals, open_study
from explainers.analysis.recourse.counterfactuals import build_counterfactual_problem
from explainers.analysis.recourse.suggested_rules import suggest_rules
from explainers.analysis.recourse.what_if import apply_row_edits

HOME_VALUES = {"flat": 0, "house": 10, "tent": -5, "villa": 20}
RAW = pd.DataFrame({"home": list(HOME_VALUES) * 10, "rooms": np.repeat([1, 2], 20)})
PRICE = RAW.home.map(HOME_VALUES) + RAW.rooms
FLAT, HOUSE, TENT, VILLA = range(4)
CODINGS = [{"dtype": bool}, {"dtype": int}, {"dtype": float, "drop_first": True}]


def make_dummy_study(model, coding, **options):
    table = pd.get_dummies(RAW, **coding)
    return open_study(model().fit(table, PRICE), table, **options)


def list_set_dummies(study, row, result):
    """Return the dummy columns that are set after each counterfactual."""
    rows = (
        study.table.iloc[row].to_dict() | counterfactual.changes for counterfactual in result.plans
    )
    return [[name for name in new if name != "rooms" and new[name]] for new in rows]


@pytest.mark.parametrize("rules", [None, [{"frozen": ["rooms"]}]])
@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("model", [LinearRegression, DecisionTreeRegressor])
def test_dummy_level_change_is_one_step(model, coding, rules):
    study = make_dummy_study(model, coding)

    result = counterfactuals(study, HOUSE, 1, rules, Goal(at_least=20.5), max_plans=1)

    assert list_set_dummies(study, HOUSE, result) == [["home_villa"]]
    assert (result.plans[0].cost, result.plans[0].prediction) == pytest.approx((1, 21))


@pytest.mark.parametrize("coding", CODINGS)
def test_dummy_set_never_has_two_levels(coding):
    study = make_dummy_study(LinearRegression, coding, settings=Settings(groups={}))
    rules = [{"frozen": ["rooms"]}]
    assert not counterfactuals(study, TENT, rules=rules, goal=Goal(at_least=22)).plans


@pytest.mark.parametrize(("coding", "home"), [(CODINGS[0], ["home_flat"]), (CODINGS[2], [])])
def test_dummy_set_is_empty_only_with_dropped_level(coding, home):
    study = make_dummy_study(LinearRegression, coding)
    rules = [{"frozen": ["rooms"], "sensible_directions": True}]
    result = counterfactuals(study, VILLA, rules=rules, goal=Goal(at_least=0, at_most=9))
    assert list_set_dummies(study, VILLA, result) == [home]


def test_frozen_dummy_is_not_cleared_by_propagation():
    study, rules = make_dummy_study(LinearRegression, {}), [{"frozen": ["rooms", "home_tent"]}]
    assert not counterfactuals(study, TENT, rules=rules, goal=Goal(at_least=5)).plans


def test_apply_row_edits_clears_old_level_and_reports_invalid_set():
    problem = build_counterfactual_problem(make_dummy_study(LinearRegression, {}), FLAT, rules=[])

    edited = apply_row_edits(problem, {"home_house": True})

    assert (edited.changes, edited.violations) == ({"home_house": True, "home_flat": False}, {})
    assert apply_row_edits(problem, {"home_house": True, "home_villa": True}).violations
    assert apply_row_edits(problem, {"home_flat": False}).violations


def test_suggest_rules_treats_dummies_as_category():
    raw = pd.DataFrame({"job": ["cook", "nurse"] * 3, "savings": ["big", "small", "unknown"] * 2})
    table = pd.get_dummies(raw, dtype=int)

    rules = suggest_rules(open_study(LinearRegression().fit(table, range(6)), table))

    assert rules[0].frozen == ("job_cook", "job_nurse")
    assert rules[1].allowed == {"savings_unknown": (0,)}
