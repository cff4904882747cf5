"""Rule costs, suggested rules, plausibility, constraint editing and counterfactual text."""

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.linear_model import LinearRegression

from explainers import Goal, InputError, Settings, counterfactuals, open_study
from explainers.analysis.recourse.candidate_decoding import Counterfactual, FeatureChange
from explainers.analysis.recourse.constraints import (
    CONSTRAINT_KINDS,
    Constraint,
    add_constraint,
    list_constraints,
    remove_constraint,
)
from explainers.analysis.recourse.plausibility import compute_plausibility
from explainers.analysis.recourse.rule_costs import compute_rule_costs
from explainers.analysis.recourse.suggested_rules import get_effective_rules
from explainers.analysis.recourse.text import counterfactuals as counterfactual_text
from explainers.analysis.recourse.text.rules import (
    format_rule_sentences,
    get_constraint_kind_labels,
)
from explainers.core.settings import Rule
from explainers.examples import open_example
from explainers.io.study_loading import apply_settings
from explainers.presentation.formatter import StudyFormatter


@pytest.fixture(scope="module")
def loans():
    return open_example("loans")


def make_linear_study(**settings):
    """A model of 4a + 2b + c, on every combination of 0 to 9. Row 0 is all zeros."""
    table = pd.DataFrame(np.indices((10, 10, 10)).reshape(3, -1).T, columns=list("abc"))
    study = open_study(LinearRegression().fit(table, table @ [4, 2, 1]), table)
    return apply_settings(study, Settings(**settings))


def test_rule_costs_match_closed_form():
    rules = [{"name": "a", "frozen": ["a"]}, {"name": "c", "frozen": ["c"]}, {"effort": {"b": 2}}]
    study = make_linear_study(rules=rules)

    (cost,) = compute_rule_costs(study, 0, counterfactuals(study, 0, goal=Goal(at_least=7.5)))

    assert (cost.rule.name, cost.counterfactual.changes) == ("a", {"a": 2})
    assert cost.saving == pytest.approx(1 - 2 / (2 * 4))


@pytest.mark.parametrize(("at_least", "blockers"), [(40, ["a"]), (20, ["a", "b"]), (60, [None])])
def test_rule_costs_name_blocking_rules(at_least, blockers):
    study = make_linear_study(
        rules=[{"name": name, "frozen": [name], "within_data": True} for name in "ab"]
    )
    result = counterfactuals(study, 0, goal=Goal(at_least=at_least))

    assert result.closest.changes == {"c": 9}
    assert [
        cost.rule and cost.rule.name for cost in compute_rule_costs(study, 0, result)
    ] == blockers


def test_plausibility_equals_direct_count():
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(60, 2)) * [1, 50], columns=["a", "b"]
    )
    study = open_study(LinearRegression().fit(table, table.a), table)
    scaled = (table / table.std(ddof=0)).to_numpy()

    def compute_knn_distance(point, row):
        return sum(sorted(np.linalg.norm(np.delete(scaled, row, 0) - point, axis=1))[:5])

    for new in (0.1, 1.5, 9.0):
        distance = compute_knn_distance([new / table.a.std(ddof=0), scaled[0, 1]], 0)
        expected = np.mean(
            [compute_knn_distance(point, row) >= distance for row, point in enumerate(scaled)]
        )
        counterfactual = Counterfactual((FeatureChange("a", table.a[0], new),), (), 0.0, ())
        assert compute_plausibility(study, 0, counterfactual) == pytest.approx(expected)


def test_suggested_rules_exclude_harmful_changes_on_credit_card_data(shared_data):
    table = pd.read_csv(shared_data / "taiwan_default" / "UCI_Credit_Card.csv").iloc[:8000, 1:]
    model = xgb.XGBClassifier(n_estimators=30, max_depth=4, n_jobs=1)
    study = open_study(model.fit(table.iloc[:, :-1], table.iloc[:, -1]), table)
    declined = np.flatnonzero(study.predictions > 0.5)[:30]

    steps = [
        step
        for row in declined
        for item in counterfactuals(study, row).plans
        for step in item.steps
    ]

    assert "PAY_0" in {step.column for step in steps}  # catching up is the obvious advice
    for step in steps:
        assert step.column not in ("SEX", "EDUCATION", "MARRIAGE", "AGE")
        assert (step.after > step.before) == step.column.startswith("PAY_AMT")
        assert step.after >= 0 or not step.column.startswith("BILL")


def test_effective_rules_freeze_uncovered_protected_feature():
    def list_frozen_columns(**settings):
        study = make_linear_study(glossary={"b": {"protected": True}}, **settings)
        return [rule.frozen for rule in get_effective_rules(study) if rule.enabled and rule.frozen]

    assert list_frozen_columns() == list_frozen_columns(rules=[]) == [("b",)]
    assert list_frozen_columns(rules=[{"frozen": ["b"], "enabled": False}]) == []


def test_counterfactuals_satisfy_loan_example_rules(loans):
    no_tenure = loans.table.years_employed.isna() & (loans.predictions > 0.2)
    for row in [*np.flatnonzero(loans.predictions > 0.2)[:2], no_tenure.argmax()]:
        old = loans.table.iloc[row]
        for counterfactual in counterfactuals(loans, row).plans:
            new = old.to_dict() | counterfactual.changes
            assert new["debt_to_income"] == pytest.approx(new["debt"] / new["income"], abs=1e-4)
            assert new["term_months"] in (24, 36, 60)
            added_years = (
                counterfactual.changes.get("years_employed", old.years_employed)
                - old.years_employed
            )
            assert new["age"] - old.age == np.nan_to_num(added_years)
            assert "years_employed" not in counterfactual.changes or 0 < added_years <= 3


def test_format_instructions_adds_actions_only_when_favorable(loans):
    steps = (
        FeatureChange("card_use", 0.94, 0.6),
        FeatureChange("housing", "renting", "mortgage"),
        FeatureChange("credit_history_years", np.nan, 4),
        FeatureChange("debt_to_income", 0.45, 0.4499999),
    )
    formatter = StudyFormatter(loans)

    assert counterfactual_text.format_instructions(
        formatter, Counterfactual(steps, (), 0.1, (), prediction_delta=-0.2)
    ) == [
        "Lower card use from 94% to 60%: pay down the card",
        "Change housing from “renting” to “mortgage”",
        "Fill in the missing credit history with 4 years",
        "Lower debt-to-income ratio from 45% to 44.99999%",
    ]
    worse = Counterfactual(
        (FeatureChange("card_use", 0.2, 0.9),), (), 0.3, (), prediction_delta=0.2
    )
    assert counterfactual_text.format_instructions(formatter, worse) == [
        "Raise card use from 20% to 90%"
    ]
    texts = [
        counterfactual_text.format_prediction_near_goal(formatter, Goal(at_most=0.2), item)
        for item in (0.17, 0.197, 0.19996, 0.2)
    ]
    assert texts == ["17%", "19.7%", "19.996%", "20%"]


def test_constraints_of_every_kind_add_format_and_remove(loans):
    constraints = [
        *(Constraint(kind, (), ("income",)) for kind in ("frozen", "only_up", "only_down")),
        Constraint("between", ("card_use",), (0.1, None)),
        Constraint("max_change", ("debt",), "10%"),
        Constraint("step", ("debt",), 500),
        Constraint("allowed", ("term_months",), (24, 36)),
        Constraint("moves", ("housing", "renting"), ("mortgage",)),
        Constraint("effort", ("debt",), 2),
        Constraint("relation", (), "debt < income"),
        Constraint("together", ("years_employed", "age"), 1),
        Constraint("derived", ("debt_to_income",), "debt / income"),
        *(Constraint(kind, (), True) for kind in CONSTRAINT_KINDS[-5:]),
    ]
    rule = Rule(name="all")
    for constraint in constraints:
        rule = add_constraint(loans, rule, constraint)

    assert list_constraints(rule) == constraints
    assert (
        [constraint.kind for constraint in constraints]
        == list(get_constraint_kind_labels())
        == list(CONSTRAINT_KINDS)
    )
    assert len(set(format_rule_sentences(StudyFormatter(loans), rule))) == len(constraints)
    assert "Keep card use at 10% or more." in format_rule_sentences(StudyFormatter(loans), rule)
    with pytest.raises(InputError, match="no column “wealth”"):
        add_constraint(loans, Rule(), Constraint("relation", (), "wealth > 0"))
    for constraint in constraints:
        rule = remove_constraint(rule, constraint)
    assert rule == Rule(name="all")


def test_suggested_rules_freeze_identifier_but_not_amount_of_equal_length():
    values = np.random.default_rng(0).integers(10**6, 10**7, size=(100, 2))
    table = pd.DataFrame(values, columns=["account_number", "price"])
    study = open_study(LinearRegression().fit(table, values.sum(axis=1)), table)
    assert {name for rule in get_effective_rules(study) for name in rule.frozen} == {
        "account_number"
    }
