import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression

from explainers import compare, open_study
from explainers.analysis.comparison.drift import compute_distribution_distance, compute_drift
from explainers.analysis.comparison.loading import ComparisonInputs, load_comparison
from explainers.analysis.comparison.study_pair import decompose_prediction_shift

WEIGHTS = np.array([3.0, -2.0, 0.1])
SAMPLES = st.lists(st.integers(-5, 30), min_size=2, max_size=40)


def make_table(seed, means=(0, 0, 0), row_count=500):
    values = np.random.default_rng(seed).normal(means, size=(row_count, 3))
    return pd.DataFrame(values, columns=["a", "b", "c"])


OLD_TABLE = make_table(0)
NEW_TABLE = make_table(1, (1, 0, 0))
MODEL = LinearRegression().fit(OLD_TABLE, OLD_TABLE @ WEIGHTS)


def compute_psi(old, new):
    return sum((b - a) * np.log(b / a) for a, b in zip(old, new, strict=True))


@given(SAMPLES, SAMPLES)
def test_distribution_distance_ks_matches_scipy_and_psi_is_nonnegative(old, new):
    result = compute_distribution_distance(pd.Series(old), pd.Series(new), is_categorical=False)
    assert result.ks == pytest.approx(stats.ks_2samp(old, new, method="asymp").statistic)
    assert result.psi >= 0
    assert (
        compute_distribution_distance(pd.Series(old), pd.Series(old * 2), is_categorical=False).psi
        == 0
    )


def test_distribution_distance_psi_uses_earlier_deciles():
    old, new = OLD_TABLE["a"][:495], NEW_TABLE["a"]
    edges = [-np.inf, *np.quantile(old, np.arange(1, 10) / 10, method="inverted_cdf"), np.inf]
    shares = (
        pd.cut(sample, edges).value_counts(normalize=True, sort=False) for sample in (old, new)
    )
    assert compute_distribution_distance(old, new, is_categorical=False).psi == pytest.approx(
        compute_psi(*shares)
    )


@pytest.mark.parametrize(
    ("values", "is_categorical"), [(["x", "y", None], True), ([-1.0, 0.0, np.nan], False)]
)
def test_distribution_distance_bins_rare_and_missing_values(values, is_categorical):
    old, new = (pd.Series(values).repeat(counts) for counts in ([2, 95, 3], [30, 50, 20]))
    expected = compute_psi([0.02, 0.95, 0.03], [0.3, 0.5, 0.2])
    assert compute_distribution_distance(old, new, is_categorical).psi == pytest.approx(expected)


def test_compute_drift_uses_earlier_background():
    study = open_study(MODEL, OLD_TABLE)
    result = compute_drift(
        load_comparison(study, ComparisonInputs(data=NEW_TABLE)).apply_study_settings(study).tables
    ).features
    np.testing.assert_allclose(
        result["shift"].sort_index(), WEIGHTS * (NEW_TABLE.mean() - OLD_TABLE.mean())
    )
    assert list(result.index[result.is_shifted]) == ["a"]


def test_compare_drift_is_severe_only_for_important_feature():
    study = open_study(MODEL, OLD_TABLE)
    finding = compare(study, data=NEW_TABLE)[0]
    assert (finding.check, finding.severity, finding.columns) == ("data_drift", "severe", ("a",))
    finding = compare(study, data=make_table(2, (0, 0, 1)))[0]
    assert (finding.check, finding.severity, finding.columns) == ("data_drift", "warning", ("c",))


@pytest.mark.parametrize(
    ("row_count", "severity"), [(1, "skipped"), (30, "passed"), (500, "passed")]
)
def test_compare_same_population_reports_no_drift(row_count, severity):
    findings = compare(open_study(MODEL, OLD_TABLE), data=make_table(3, row_count=row_count))
    assert {finding.severity for finding in findings} == {severity}


@pytest.mark.parametrize("old_features", [["a", "b"], ["a", "b", "c"]])
def test_decompose_prediction_shift_sums_to_total(old_features):
    """If the old model needs a feature that the new table lacks, the new model reads both."""
    rows = NEW_TABLE[["a", "b"]]
    old = LinearRegression().fit(OLD_TABLE[old_features], OLD_TABLE @ WEIGHTS)
    new = LinearRegression().fit(rows, rows @ [1, 1] + 7)
    study = open_study(old, OLD_TABLE)
    comparison = load_comparison(study, ComparisonInputs(new, rows)).apply_study_settings(study)
    result = decompose_prediction_shift(comparison.models, comparison.tables)
    intermediate_model = new if "c" in old_features else old
    assert result.initial_mean == pytest.approx(old.predict(OLD_TABLE[old_features]).mean())
    assert sum(result) == pytest.approx(new.predict(rows).mean())
    expected_effect = (
        intermediate_model.predict(rows).mean()
        - intermediate_model.predict(OLD_TABLE[["a", "b"]]).mean()
    )
    assert result.population_effect == pytest.approx(expected_effect)


def test_compare_accepts_table_with_empty_target():
    # Without noise, the column would equal the model's decisions and be taken for saved output.
    noise = np.random.default_rng(4).logistic(size=len(OLD_TABLE))
    churn = (OLD_TABLE @ WEIGHTS + noise > 0).astype(int)
    study = open_study(LogisticRegression().fit(OLD_TABLE, churn), OLD_TABLE.assign(churn=churn))
    findings = compare(study, data=NEW_TABLE.assign(churn=np.nan), other_is_earlier=True)
    assert any("average chance of churn" in finding.message for finding in findings)
