"""Manual edits and recourse coverage, mostly on a model with a closed form."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from explainers.analysis.local.edit_comparison import compare_edited_row
from explainers.analysis.local.explanation import compute_local_explanation
from explainers.analysis.local.plots.comparisons import plot_edit_comparison
from explainers.analysis.recourse.counterfactuals import build_counterfactual_problem
from explainers.analysis.recourse.coverage import (
    FeatureUsage,
    RecourseQuery,
    compute_recourse_coverage,
    get_cached_coverage,
)
from explainers.analysis.recourse.goals import get_recourse_mask
from explainers.analysis.recourse.plots import plot_feature_usage
from explainers.analysis.recourse.text.coverage import (
    format_coverage_prompt,
    format_coverage_summary,
)
from explainers.analysis.recourse.what_if import (
    apply_row_edits,
    build_edited_frame,
    list_editable_columns,
)
from explainers.core.filters import RangeFilter
from explainers.core.settings import Rule, Settings, Wording
from explainers.examples import open_example
from explainers.io.new_rows import with_rows
from explainers.io.study_loading import apply_settings, open_study
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import LIGHT_THEME

RULES = [
    {"name": "Ratio", "derived": {"debt_to_income": "debt / income"}},
    {"name": "Time", "together": {"years_employed": {"age": 1}}},
    {"name": "Adult", "relation": "years_employed <= age - 16"},
    {"name": "Fixed", "frozen": ["sex", "purpose"]},
    {"name": "Range", "within_data": True},
]


@pytest.fixture(scope="module")
def loans():
    return open_example("loans")


def get_violated_rule_names(edited):
    return {name: [rule.name for rule in rules] for name, rules in edited.violations.items()}


def test_apply_row_edits_propagates_dependents(loans):
    factual = loans.table.iloc[3]
    edits = {
        "debt": 1000.0,
        "years_employed": factual.years_employed + 2,
        "housing": factual.housing,
    }
    edited = apply_row_edits(build_counterfactual_problem(loans, 3, RULES), edits)
    assert edited.changes == {
        "debt": 1000,
        "years_employed": factual.years_employed + 2,
        "debt_to_income": 1000 / factual.income,
        "age": factual.age + 2,
    }
    assert (set(edited.propagating_rules), edited.violations) == ({"age", "debt_to_income"}, {})


def test_apply_row_edits_keeps_edit_and_reports_violations(loans):
    problem = build_counterfactual_problem(loans, 3, RULES)
    other = next(sex for sex in loans.table.sex if sex != loans.table.sex[3])
    edited = apply_row_edits(
        problem, {"sex": other, "card_use": 50.0, "age": 30, "years_employed": 20}
    )
    assert edited.after["age"] == 30
    assert get_violated_rule_names(edited) == {
        "sex": ["Fixed"],
        "card_use": ["Range"],
        "age": ["Time"],
        "years_employed": ["Adult"],
    }
    assert get_violated_rule_names(
        apply_row_edits(problem, {"card_use": None, "purpose": None})
    ) == {"purpose": ["Fixed"]}
    by_zero = apply_row_edits(problem, {"income": 0})
    assert np.isnan(by_zero.after["debt_to_income"])
    assert "Ratio" in get_violated_rule_names(by_zero)["debt_to_income"]


@settings(max_examples=8, deadline=None)
@given(st.integers(0, 4999), st.floats(0, 1) | st.none(), st.integers(0, 50_000), st.booleans())
def test_edit_comparison_sums_to_model_predictions(loans, row, card_use, debt, grouped):
    groups = {"Money": ("debt", "income", "debt_to_income")} if grouped else {}
    study = apply_settings(loans, loans.settings.model_copy(update={"groups": groups}))
    problem = build_counterfactual_problem(study, row, RULES)
    assert sorted(list_editable_columns(problem)) == sorted(study.features)
    edited = apply_row_edits(problem, {"card_use": card_use, "debt": debt})
    edited_study = with_rows(study, build_edited_frame(study, row, edited.changes))
    result = compare_edited_row(
        compute_local_explanation(study, row),
        compute_local_explanation(edited_study, 0),
        edited.changes,
    )

    expected_row = study.table.iloc[[row]].assign(card_use=np.float64(card_use), debt=debt)
    if debt != study.table.debt[row]:
        expected_row["debt_to_income"] = debt / expected_row.income
    expected = study.predictions[row], study.predict(expected_row)[0]
    for explanation, prediction in zip((result.before, result.after), expected, strict=True):
        parts = (
            sum((step.attribution.rounded for step in explanation.steps), Decimal())
            + explanation.remainder.rounded
        )
        assert explanation.base_value.rounded + parts == explanation.prediction.rounded
        assert explanation.prediction.exact == pytest.approx(prediction)
    assert {
        step.feature for step in result.after.steps[: len(result.changed_features)]
    } == result.changed_features
    chart = plot_edit_comparison(edited_study, result, LIGHT_THEME)
    totals = chart.data.groupby("When", sort=False).last().iloc[:, -1]
    assert (totals / 100).tolist() == pytest.approx(expected)
    bars = chart.figure.select_traces({"type": "bar"})
    ends = [bar.base[-1] + bar.x[-1] for bar in bars]
    assert ends[::-1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("kind", ["str", "category", object])
def test_build_edited_frame_preserves_missing_category(kind):
    table = pd.DataFrame({"lane": ["dirt", np.nan, "dirt"], "roof": ["tin", "tin", "slate"]})
    table = table.astype(kind)
    model = make_pipeline(OneHotEncoder(sparse_output=False), LinearRegression())
    study = open_study(model.fit(table, [0, 1, 10]), table)
    for row, changes in ((1, {"roof": "slate"}), (2, {"lane": None})):
        edited_study = with_rows(study, build_edited_frame(study, row, changes))
        assert edited_study.predictions == pytest.approx([11])


def make_risk_study(cutoff=9.5, outcome_is=None, max_change=3):
    """Risk is debt + age. Only debt may change, and by at most `max_change`."""
    table = pd.DataFrame([(d, a) for d in range(10) for a in range(10)], columns=["debt", "age"])
    model = LinearRegression().fit(table, table.sum(axis=1))
    rule = Rule(frozen=("age",), max_change={"debt": max_change}, within_data=True)
    wording = Wording(row="client", outcome_is=outcome_is, above_cutoff="declined")
    return open_study(
        model, table, settings=Settings(cutoff=cutoff, rules=(rule,), wording=wording)
    )


def test_recourse_coverage_matches_closed_form():
    study = make_risk_study()
    query = RecourseQuery(study, RangeFilter("age", 5, None))
    risks = study.table[study.table.age >= 5].sum(axis=1)
    assert get_cached_coverage(query) is None
    result = compute_recourse_coverage(query)
    assert (result.unfavorable_count, result.recourse_count) == (
        (risks > 9).sum(),
        risks.between(10, 12).sum(),
    )
    assert result.feature_usages == (FeatureUsage("debt", 15, "down"),)
    assert format_coverage_summary(StudyFormatter(study), query, result).startswith(
        "A way out in up to 3 allowed changes exists for 15 of the 35 declined clients with age "
        "from 5 up (43%)."
    )
    chart = plot_feature_usage(query, result, LIGHT_THEME)
    assert chart.data.to_numpy().tolist() == [["Lower debt", 15, 100]]
    assert get_cached_coverage(RecourseQuery(make_risk_study(), query.segment)) is result
    for other in (
        make_risk_study(max_change=2),
        make_risk_study(cutoff=9.6),
        make_risk_study(outcome_is="good"),
    ):
        assert get_cached_coverage(RecourseQuery(other, query.segment)) is None


def test_recourse_coverage_sample_has_wilson_interval():
    query = RecourseQuery(make_risk_study(), sample_size=20)
    result = compute_recourse_coverage(query)
    p, z, n = np.mean(query.study.table.sum(axis=1)[query.row_indices] <= 12), 1.959964, 20
    half_widths = z * np.sqrt(p * (1 - p) / n + z**2 / (4 * n**2)) * np.array([-1, 1])
    assert result.fraction == p
    assert result.confidence_interval == pytest.approx(
        (p + z**2 / (2 * n) + half_widths) / (1 + z**2 / n)
    )
    assert "an estimated" in format_coverage_summary(StudyFormatter(query.study), query, result)


def test_recourse_mask_follows_favorable_side():
    risks = make_risk_study().table.sum(axis=1).to_numpy()
    assert (get_recourse_mask(make_risk_study(outcome_is="good")) == (risks < 9.5)).all()
    assert get_recourse_mask(make_risk_study(cutoff=None))[risks != 9].tolist() == list(
        risks[risks != 9] > 9
    )
    empty_query = RecourseQuery(make_risk_study(cutoff=99))
    assert format_coverage_prompt(StudyFormatter(empty_query.study), empty_query).startswith(
        "There are no declined clients"
    )
