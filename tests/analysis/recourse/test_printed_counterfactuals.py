"""Counterfactuals parsed from their displayed text, and scored by the original model."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from explainers import Goal, Settings, counterfactuals, open_study, record
from explainers.analysis.comprehension.simple_explanation import build_simple_explanation
from explainers.analysis.comprehension.text.explanation import format_simple_sentences
from explainers.analysis.recourse.candidate_decoding import FeatureChange
from explainers.analysis.recourse.rule_costs import compute_rule_costs
from explainers.analysis.recourse.text import counterfactuals as counterfactual_text
from explainers.analysis.recourse.text.rules import format_rule_cost
from explainers.export.deck_text import format_counterfactual_summary
from explainers.export.notice_text import build_notice
from explainers.presentation.formatter import StudyFormatter

NUMBER = r"[−-]?\d(?:[\d,]*\d)?(?:\.\d+)?%?"
GLOSSARY = {
    "usage": {"format": "percent"},
    "income": {"unit": "euros"},
    "rate": {"format": "plain"},
}


def parse_number(text):
    number = Decimal(text.replace(",", "").replace("−", "-").rstrip("%"))
    return float(number / 100 if text.endswith("%") else number)


def parse_changes(text, formatter):
    """Return the new value of each column that `text` changes."""
    changes = {}
    for column in formatter.study.features:
        name = re.escape(formatter.format_column_in_sentence(column))
        prefix = rf"(?:(?:rose |fell |changed )?from {NUMBER} to|with|became)"
        if match := re.search(rf"\b{name} {prefix} ({NUMBER})", text):
            changes[column] = parse_number(match[1])
    return changes


def predict_changed_row(model, table, row, changes):
    return model.predict(table.iloc[[row]].assign(**changes))[0]


def make_table(dtype=float):
    rng = np.random.default_rng(0)
    scaled = rng.normal(size=(300, 4))
    table = pd.DataFrame(
        scaled * [0.15, 900, 0.002, 80] + [0.5, 5000, 0, 190],
        columns=["usage", "income", "rate", "months"],
    )
    return table.astype(dtype), (scaled @ [2, -2, 1, -1] + rng.logistic(size=300) > 1) * 1


@pytest.mark.parametrize("rules", [[], [{"max_change": {"income": "7.3%"}}], None])
@pytest.mark.parametrize(
    ("model", "dtype"),
    [
        (XGBClassifier(n_estimators=10, max_depth=3, n_jobs=1), np.float32),
        (LGBMClassifier(n_estimators=10, num_leaves=6, verbose=-1, n_jobs=1), float),
        (make_pipeline(StandardScaler(), LogisticRegression()), float),
    ],
)
def test_printed_steps_equal_returned_steps_and_flip_decision(model, dtype, rules):
    table, target = make_table(dtype)
    model.fit(table, target)
    study = open_study(model, table, settings=Settings(glossary=GLOSSARY, rules=rules))
    formatter, decisions, counterfactual_count = StudyFormatter(study), model.predict(table), 0
    for row in range(4):
        for counterfactual in counterfactuals(study, row, max_plans=2).plans:
            changes = parse_changes(
                "; ".join(counterfactual_text.format_instructions(formatter, counterfactual)),
                formatter,
            )
            assert changes == counterfactual.changes
            assert all(len(repr(value)) <= 10 for value in changes.values())
            assert predict_changed_row(model, table, row, changes) != decisions[row]
            for step in counterfactual.steps:
                if text := counterfactual_text.format_valid_range(formatter, step):
                    assert parse_number(re.search(NUMBER, text)[0]) == step.farthest_valid_value
            counterfactual_count += 1
    assert counterfactual_count >= 4


def test_printed_plans_flip_decision_in_every_view_on_hmeq(shared_data):
    table = pd.read_csv(shared_data / "hmeq/hmeq.csv").select_dtypes("number").iloc[::6]
    target = table.pop("BAD")
    model = XGBClassifier(n_estimators=15, max_depth=3, n_jobs=1).fit(table, target)
    settings = Settings(rules=[{"frozen": ["DEBTINC"]}], wording={"outcome_is": "bad"})
    study = open_study(model, table, settings=settings)
    formatter, texts = StudyFormatter(study), []
    for row in np.flatnonzero(model.predict(table))[:8].tolist():
        result = counterfactuals(study, row, max_plans=1)
        texts += [
            (row, format_rule_cost(formatter, cost)[1])
            for cost in compute_rule_costs(study, row, result)
        ]
        if result.plans:
            texts += [
                (row, counterfactual_text.format_counterfactual_summary(formatter, result)),
                (row, format_counterfactual_summary(formatter, result)),
                (row, record(study, row)["counterfactual_example"]["sentence"]),
                (row, "; ".join(build_notice(study, row).sections[1].list_items)),
                (row, format_simple_sentences(build_simple_explanation(study, row))[2]),
            ]
    assert len(texts) >= 20
    for row, text in texts:
        assert predict_changed_row(model, table, row, parse_changes(text, formatter)) == 0, text


def test_printed_derived_value_flips_decision():
    table, _ = make_table()
    table["ratio"] = table.months / table.income
    model = XGBClassifier(n_estimators=10, max_depth=3, n_jobs=1).fit(table, table.ratio > 0.04)
    rules = [{"derived": {"ratio": "months / income"}}]
    study = open_study(model, table, settings=Settings(rules=rules))
    formatter = StudyFormatter(study)
    for row in range(3):
        (counterfactual,) = counterfactuals(study, row, max_plans=1).plans
        conditions = counterfactual_text.format_conditions(formatter, counterfactual)
        dependent_changes = counterfactual_text.format_dependent_changes(formatter, counterfactual)
        text = f"{conditions}. {dependent_changes}"
        changes = parse_changes(text, formatter)
        assert changes.keys() == counterfactual.changes.keys()
        assert predict_changed_row(model, table, row, changes) != model.predict(table)[row]


def test_format_change_condition_distinguishes_close_values():
    table, target = make_table()
    formatter = StudyFormatter(open_study(LinearRegression().fit(table, target), table))
    text = counterfactual_text.format_change_condition(
        formatter, FeatureChange("income", 5000.4, 5000.25)
    )
    assert text == "income fell from 5,000.4 to 5,000.25"


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        XGBClassifier(n_estimators=30, max_depth=2, n_jobs=1),
        RandomForestClassifier(20, min_samples_leaf=3, random_state=0),
        GaussianNB(),
    ],
)
def test_sensible_directions_lower_dominant_amount_of_rare_outcome(model):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"balance": rng.gamma(4, 200, 1500), "income": rng.normal(4e4, 1e4, 1500)})
    model.fit(table, (table.balance - 1800) / 100 + rng.logistic(size=1500) > 0)
    study = open_study(model, table)
    for row in np.flatnonzero(model.predict(table))[:3].tolist():
        result = counterfactuals(study, row)
        assert any(
            counterfactual.changes.get("balance", np.inf) < table.balance[row]
            for counterfactual in result.plans
        )


def test_sensible_directions_follow_decreasing_link():
    table, _ = make_table()
    model = TransformedTargetRegressor(
        LinearRegression(), func=np.negative, inverse_func=np.negative
    )
    study = open_study(model.fit(table, table.income), table)
    result = counterfactuals(study, 0, goal=Goal(at_least=table.income[0] + 100))
    assert result.plans[0].changes["income"] > table.income[0]


@pytest.mark.parametrize("limit", [None, np.nan])
@pytest.mark.parametrize("rule", [{"relation": "income <= limit"}, {"relation": "limit > income"}])
def test_counterfactuals_reject_step_with_unverifiable_relation(rule, limit):
    table, _ = make_table()
    model = LinearRegression().fit(table, table.income + table.months)
    if limit is not None:
        table["limit"] = np.where(table.index == 0, limit, 1e6 + table.index)
    study = open_study(model, table, settings=Settings(rules=[rule]))
    result = counterfactuals(study, 0, goal=Goal(at_least=study.predictions[0] + 50))
    assert result.plans
    assert all("income" not in counterfactual.changes for counterfactual in result.plans)
