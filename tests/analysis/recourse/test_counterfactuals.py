"""Counterfactuals on continuous features: split edges, dependents, rules and invalid input."""

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from explainers import Goal, InputError, Settings, counterfactuals, effect, open_study
from explainers.analysis.recourse import search
from explainers.analysis.recourse.suggested_rules import is_likely_immutable
from explainers.settings_file import settings_from_yaml, settings_to_yaml
from tests.support.model_zoo import (
    MODEL_CASES,
    fit_model_case,
    get_case_outcome,
    predict_with_library,
)
from tests.support.oracles import assign_constant


def apply_changes(table, row, changes):
    changed = table.iloc[[row]]
    for name, value in changes.items():
        changed = assign_constant(changed, name, value)
    return changed


@pytest.fixture(scope="module")
def loans():
    rng, rows = np.random.default_rng(0), 1500
    age = rng.integers(20, 70, rows)
    table = pd.DataFrame(
        {
            "age": age,
            "years": (rng.random(rows) * (age - 16)).astype(int),
            "income": rng.lognormal(10.8, 0.4, rows).round(),
            "debt": rng.lognormal(9.5, 0.6, rows).round(),
            "rate": np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows).round(3)),
            "term": rng.choice([24, 36, 60], rows),
        }
    )
    table["ratio"] = table.debt / table.income
    risk = 5 * table.ratio - table.years / 8 + table.term / 20 + 2 * table.rate.fillna(1)
    model = xgb.XGBClassifier(n_estimators=40, max_depth=3)
    model.fit(table, risk + rng.normal(0, 0.7, rows) > 4)
    study = open_study(model, table)
    return study, model, table, np.flatnonzero(study.predictions > 0.5)


@pytest.mark.parametrize("name", MODEL_CASES)
def test_counterfactuals_match_library_prediction(name):
    case, table = fit_model_case(name)
    study = open_study(case.model, table, outcome=get_case_outcome(case))
    row, bound = int(study.predictions.argmax()), float(np.quantile(study.predictions, 0.4))

    result = counterfactuals(study, row, rules=[], goal=Goal(at_most=bound), max_plans=1)

    (counterfactual,) = result.plans
    prediction = predict_with_library(case, apply_changes(table, row, counterfactual.changes))[0]
    assert prediction == pytest.approx(counterfactual.prediction, abs=1e-6)
    assert prediction <= bound + 1e-6
    assert result.proven or case.method != "tree"


def test_counterfactuals_stop_just_past_scaled_split():
    table = pd.DataFrame({"x": np.linspace(0.25, 99.75, 200), "y": 1.5})
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(table, table.x > 40)

    (counterfactual,) = counterfactuals(open_study(model, table), 0, rules=[]).plans

    assert counterfactual.changes == {"x": 40.01}
    assert counterfactual.steps[0].farthest_valid_value == pytest.approx(99.75)


def test_counterfactuals_change_feature_constant_in_table(loans):
    _, model, table, declined = loans
    long_terms = table.iloc[declined].assign(term=60)
    study = open_study(model, long_terms)

    curve = effect(study, "term", [24, 60]).pdp

    assert curve[0] == pytest.approx(model.predict_proba(long_terms.assign(term=24))[:, 1].mean())
    others = {"frozen": list(table.columns.drop("term"))}
    assert counterfactuals(study, int(study.predictions.argmin()), rules=[others]).plans


def test_counterfactuals_match_linear_closed_form():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 5)), columns=list("abcde"))
    model = LinearRegression().fit(table, table @ [3, -2, 1, 0.5, 0])
    factual = table.iloc[0]
    rules = [{"max_change": {"a": 1}}]

    result = counterfactuals(
        open_study(model, table), 0, 2, rules, {"at_least": factual @ model.coef_ + 5}
    )

    assert result.plans[0].changes == pytest.approx(
        {"a": factual.a + 1, "b": factual.b - 1}, abs=2e-3
    )


def test_suggested_rules_give_round_monotonic_robust_minimal_changes(loans):
    study, model, table, declined = loans
    helpful_directions = {"years": 1, "income": 1, "debt": -1, "rate": -1, "term": -1, "ratio": -1}
    steps = {"years": 1, "income": 500, "debt": 200, "rate": 0.01, "term": 12, "ratio": 0.005}
    for row in declined[:15]:
        result = counterfactuals(study, row)
        assert result.proven
        assert [counterfactual.cost for counterfactual in result.plans] == sorted(
            counterfactual.cost for counterfactual in result.plans
        )
        assert (
            len({frozenset(counterfactual.changes) for counterfactual in result.plans})
            == len(result.plans)
            > 0
        )
        for counterfactual in result.plans:
            for name, new in counterfactual.changes.items():
                old = table[name][row]
                assert np.isnan(old) or np.sign(new - old) == helpful_directions[name]
                assert new / steps[name] == pytest.approx(round(new / steps[name]))
                assert table[name].min() <= new <= table[name].max()
                assert name != "term" or new in (24, 36)
                assert (
                    model.predict(apply_changes(table, row, counterfactual.changes | {name: old}))[
                        0
                    ]
                    == 1
                )
                if name != "term" and not np.isnan(old):
                    extra = (new - old) / 4
                    farther = new + (int(extra) if isinstance(new, int) else extra)
                    assert (
                        model.predict(
                            apply_changes(table, row, counterfactual.changes | {name: farther})
                        )[0]
                        == 0
                    )


def test_counterfactuals_propagate_dependents_and_satisfy_relations(loans):
    study, model, table, declined = loans
    rules = [
        {"derived": {"ratio": "debt / income"}},
        {"together": {"years": {"age": 1}}},
        {"relation": "years ≤ age − 16"},
        {"frozen": ["rate", "term"], "within_data": True},
    ]
    plans = [
        (row, counterfactual)
        for row in declined[:8]
        for counterfactual in counterfactuals(study, row, 2, rules).plans
    ]

    assert {step.column for _, counterfactual in plans for step in counterfactual.follows} == {
        "ratio",
        "age",
    }
    for row, counterfactual in plans:
        old, new = table.iloc[row], apply_changes(table, row, counterfactual.changes).iloc[0]
        assert new.ratio == pytest.approx(new.debt / new.income)
        assert new.age - old.age == new.years - old.years
        assert {step.column for step in counterfactual.steps} <= {"years", "debt", "income"}
        assert model.predict(new.to_frame().T)[0] == 0


def test_derived_rule_accepts_non_feature_parents(loans):
    table = loans[2]
    model = DecisionTreeClassifier().fit(table[["ratio"]], table.ratio > 0.3)
    row = int((table.ratio > 0.4).argmax())
    rules = [{"derived": {"ratio": "debt / income"}, "frozen": ["income"]}]

    (counterfactual,) = counterfactuals(open_study(model, table), row, rules=rules).plans

    assert counterfactual.changes["debt"] == pytest.approx(0.3 * table.income[row], rel=0.01)


def test_counterfactuals_preserve_frozen_values_and_fill_missing(loans):
    study, model, table, declined = loans
    row = int(declined[table.rate[declined].isna().argmax()])

    result = counterfactuals(study, row, rules=[{"frozen": ["rate", "ratio"]}])

    for counterfactual in result.plans:
        assert not {"rate", "ratio"} & set(counterfactual.changes)
        assert (
            counterfactual.prediction
            == model.predict_proba(apply_changes(table, row, counterfactual.changes))[0, 1]
        )
    only_rate = [{"frozen": list(table.columns.drop("rate"))}]
    goal = Goal(at_most=study.predictions[row] - 0.01)
    assert counterfactuals(study, row, rules=only_rate, goal=goal).plans[0].cost == 1


def test_counterfactuals_never_land_on_cutoff(loans):
    _, model, table, _ = loans
    forest = RandomForestClassifier(10, random_state=0).fit(table, model.predict(table))
    study = open_study(forest, table)
    for row in range(24):
        for counterfactual in counterfactuals(study, row, rules=[]).plans:
            assert counterfactual.prediction != pytest.approx(0.5)
            assert forest.predict(
                apply_changes(table, row, counterfactual.changes)
            ) != forest.predict(table.iloc[[row]])


def test_counterfactuals_prove_impossible_goal_and_return_closest(loans):
    study, _, _, declined = loans

    result = counterfactuals(study, declined[0], rules=[], goal={"at_most": 1e-9})

    assert (result.plans, result.proven) == ((), True)
    assert 0 < result.closest.prediction < study.predictions[declined[0]] / 10


def test_counterfactuals_are_unproven_when_budget_is_exhausted(loans, monkeypatch):
    study, _, _, declined = loans
    monkeypatch.setattr(search, "SEARCH_BUDGET", 100)

    result = counterfactuals(study, declined[-1], rules=[])

    assert result.plans
    assert not result.proven


def test_counterfactuals_report_absent_rule_columns(loans):
    _, model, table, declined = loans
    rules = [{"frozen": ["ratio", "region"]}, {"frozen": ["term"], "enabled": False}]
    study = open_study(model, table, settings=Settings(rules=rules))

    result = counterfactuals(study, declined[0])

    assert result.absent_columns == ("region",)
    assert result.plans == counterfactuals(study, declined[0], rules=[{"frozen": ["ratio"]}]).plans


def test_sensible_directions_prefer_glossary_direction(loans):
    _, model, table, declined = loans
    settings = Settings(glossary={"years": {"direction": "raises"}})
    rules = [{"frozen": list(table.columns.drop("years")), "sensible_directions": True}]

    result = counterfactuals(open_study(model, table, settings=settings), declined[0], rules=rules)

    assert all(
        counterfactual.changes["years"] < table.years[declined[0]]
        for counterfactual in result.plans
    )
    assert result != counterfactuals(open_study(model, table), declined[0], rules=rules)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (
            [{"name": "Up", "only_up": ["age"]}, {"name": "Down", "only_down": ["age"]}],
            "“Up”, “Down”",
        ),
        ([{"between": {"age": [18, 30]}}, {"between": {"age": [40, None]}}], "no value for “age”"),
        ([{"between": {"term": [0, 20]}, "allowed": {"term": [24]}}], "no value for “term”"),
        ([{"frozen": ["ratio"]}, {"derived": {"ratio": "debt / income"}}], "need not be frozen"),
        ([{"derived": {"debt": "ratio * income", "ratio": "debt / income"}}], "in a cycle"),
        ([{"frozen": ["agee"]}], "nearest that it reads: age"),
        ([{"froze": ["age"]}], "Did you mean frozen"),
        ([{"relation": "age + 1"}], "must compare"),
        ([{"derived": {"ratio": "__import__('os').getcwd()"}}], "not a formula"),
        ([{"step": {"age": 0}}], "greater than 0"),
        ([{"allowed": {"term": ["long"]}}], "names the value “long”"),
    ],
)
def test_counterfactuals_reject_invalid_rule(loans, rules, message):
    with pytest.raises(InputError, match=message):
        counterfactuals(loans[0], 0, rules=rules)


@pytest.mark.parametrize(
    "goal", [{}, {"at_least": 20}, {"at_least": 0.6, "at_most": 0.2}, {"label": "fine"}, {"to": 1}]
)
def test_counterfactuals_reject_invalid_goal(loans, goal):
    with pytest.raises(InputError, match=r"goal|class"):
        counterfactuals(loans[0], 0, goal=goal)


def test_is_likely_immutable_matches_whole_words():
    assert all(
        map(is_likely_immutable, ["AGE", "age.in.years", "MaritalStatus", "客户性别", "race"])
    )
    assert not any(map(is_likely_immutable, ["mortgage", "average_usage", "Essex", "trace"]))


def test_rules_round_trip_through_yaml():
    rules = [
        {"name": "Tenure", "enabled": False, "together": {"years": {"age": 1}}},
        {"between": {"age": [18, None]}, "max_change": {"debt": "20%", "income": 500}},
        {"moves": {"term": {60: [36, 24]}}, "allowed": {"owner": ["No", "Yes"]}},
    ]
    for settings in (Settings(rules=rules), Settings(rules=[]), Settings()):
        assert settings_from_yaml(settings_to_yaml(settings), "saved") == settings
