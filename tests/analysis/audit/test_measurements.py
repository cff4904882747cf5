"""The measurements behind the checks, against slow, direct oracles."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_ratio
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor

from explainers import Settings, open_study
from explainers.analysis.audit.checks.importances import compute_native_importance
from explainers.analysis.audit.evaluation import build_evaluation_set
from explainers.analysis.audit.group_parity import compute_group_parity, decompose_group_difference
from explainers.analysis.audit.permutation_importance import (
    compute_permutation_importance,
    sample_row_permutations,
)
from explainers.analysis.audit.perturbation import (
    list_continuous_features,
    measure_perturbation,
    perturb_features,
)
from tests.support.audit_factories import (
    TRUE_WEIGHTS,
    make_audit_study,
    make_credit_table,
    make_logistic_study,
)
from tests.support.model_zoo import MODEL_CASES, fit_model_case, make_mixed_table


def assert_drops_match_oracle(model, table, target, groups=None):
    def compute_score(rows):
        if not hasattr(model, "predict_proba"):
            return metrics.r2_score(target, model.predict(rows))
        probabilities = model.predict_proba(rows)
        if probabilities.shape[1] == 2:
            return metrics.roc_auc_score(target, probabilities[:, 1])
        return metrics.accuracy_score(target, model.classes_[probabilities.argmax(axis=1)])

    study_settings = Settings(target="target", groups=groups or {})
    study = open_study(model, table.assign(target=target), settings=study_settings)
    result = compute_permutation_importance(study, build_evaluation_set(study))
    baseline_score = compute_score(table)
    assert result.baseline_score == pytest.approx(baseline_score, abs=1e-5)
    for name, (drop, std) in result.score_drops[["drop", "std"]].iterrows():
        members = (groups or {}).get(name, [name])
        drops = [
            baseline_score
            - compute_score(
                table.assign(**{member: table[member].array.take(order) for member in members})
            )
            for order in sample_row_permutations(len(table))
        ]
        assert (drop, std) == pytest.approx((np.mean(drops), np.std(drops, ddof=1)), abs=1e-5)


def test_permutation_importance_native_categories_and_missing_values():
    case, table = fit_model_case("xgboost")
    assert_drops_match_oracle(
        case.model, table, make_mixed_table()[1][MODEL_CASES["xgboost"].target]
    )


@pytest.mark.parametrize("model", [LogisticRegression(), KNeighborsClassifier(7)])
def test_permutation_importance_multiclass_without_trees(model):
    table = make_credit_table(90)[list(TRUE_WEIGHTS)]
    labels = np.digitize(table.sum(axis=1), [-0.5, 0.5])
    assert_drops_match_oracle(model.fit(table, labels), table, labels, {"both": ["debt", "years"]})


@settings(max_examples=5)
@given(st.integers(0, 99), st.integers(1, 9), st.booleans())
def test_permutation_importance_random_trees(seed, depth, is_grouped):
    table = make_credit_table(40, seed)[list(TRUE_WEIGHTS)]
    target = table.prod(axis=1) + table["debt"]
    model = DecisionTreeRegressor(max_depth=depth, random_state=seed).fit(table, target)
    assert_drops_match_oracle(
        model, table, target, {"both": ["debt", "years"]} if is_grouped else None
    )


def test_permutation_importance_ties_and_noise_floor():
    half_table = make_credit_table(400)
    mirrored = half_table.assign(
        debt=half_table["income"], income=half_table["debt"], noise=-half_table["noise"]
    )
    table = pd.concat([half_table, mirrored], ignore_index=True)
    table["default"] = (table["debt"] + table["income"] > 0) * 1
    study = make_logistic_study({"debt": 1, "income": 1, "noise": 0.02}, table)
    result = compute_permutation_importance(study, build_evaluation_set(study)).score_drops.loc[
        ["debt", "income", "noise"]
    ]
    assert result["rank"].tolist() == [1, 1, 3]
    assert (
        result["is_tied"].tolist() == (result["drop"] > result["noise_floor"]).tolist() == [1, 1, 0]
    )


def test_native_importance_matches_feature_importances():
    table = make_credit_table(200)[list(TRUE_WEIGHTS)].assign(income=0)
    forest = RandomForestRegressor(3, max_depth=3, random_state=0).fit(table, table.sum(axis=1))
    case, mixed_table = fit_model_case("xgboost")
    for model, rows in ((forest, table), (case.model, mixed_table)):
        result = compute_native_importance(open_study(model, rows))[rows.columns]
        np.testing.assert_allclose(result, model.feature_importances_, atol=1e-6)
    wrapped = TransformedTargetRegressor(forest).fit(table, table.sum(axis=1))
    result = compute_native_importance(open_study(wrapped, table))[table.columns]
    np.testing.assert_allclose(result, wrapped.regressor_.feature_importances_, atol=1e-6)


def test_group_parity_rates_and_decomposition_match_oracle():
    table = make_credit_table().assign(woman=lambda rows: (rows["sex"] == "f") * 1)
    study = make_logistic_study(TRUE_WEIGHTS | {"woman": 1.5}, table, cutoff=0.4)
    result = compute_group_parity(study, "sex")
    is_approved = study.predictions < 0.4
    is_repaid = table["default"] == 0
    assert [group.low for group in result.groups] == ["f", "m"]
    ratio = demographic_parity_ratio(is_repaid, is_approved, sensitive_features=table["sex"])
    assert result.ratio.low < result.ratio.value == pytest.approx(ratio)
    for group in result.groups:
        in_group = table["sex"] == group.low
        assert group.false_positive_rate.value == pytest.approx(
            is_approved[in_group & ~is_repaid].mean()
        )
        assert group.false_negative_rate.value == pytest.approx(
            1 - is_approved[in_group & is_repaid].mean()
        )
        rate = is_approved[in_group].mean()
        margin = 1.96 * is_approved[in_group].std() / in_group.sum() ** 0.5
        assert group.selection_rate == pytest.approx(
            (rate, rate - margin, rate + margin), abs=0.004
        )
    differences = decompose_group_difference(study, *result.groups)
    means = pd.Series(study.predictions).groupby(table["sex"]).mean()
    assert (differences.index[0], differences.sum()) == (
        "woman",
        pytest.approx(means["f"] - means["m"]),
    )


def test_group_parity_error_rate_is_none_without_outcome_rows():
    result = compute_group_parity(
        make_logistic_study(table=make_credit_table(100).assign(default=[1] + [0] * 99)), "sex"
    )
    assert sorted(group.false_positive_rate is None for group in result.groups) == [False, True]


def test_perturb_features_moves_one_percentile_and_keeps_missing():
    table = make_credit_table(500)
    table.loc[:99, "income"] = np.nan
    model = DecisionTreeRegressor(random_state=0).fit(table[list(TRUE_WEIGHTS)], table["default"])
    study = make_audit_study(model, table, cutoff=0.5)
    before = study.model_data.rows
    after = perturb_features(study.model_data, list_continuous_features(study))[1].rows
    assert after.isna().equals(before.isna())
    for name, rank_step in (("debt", 5), ("income", 4)):
        old, new = (
            np.sort(before[name]).searchsorted(frame[name].dropna()) for frame in (before, after)
        )
        assert np.abs(new - old).max() == np.median(np.abs(new - old)) == rank_step
    assert measure_perturbation(study).decisions.changed_count == np.sum(
        model.predict(before) != model.predict(after)
    )
