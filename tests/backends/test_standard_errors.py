"""Each row's standard errors on a rare outcome, against exact Shapley values."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

from explainers import attributions, open_study
from explainers.presentation.captions import format_attribution_caption
from explainers.trees import shapley
from explainers.utils import cache
from tests.support.oracles import compute_shapley_by_enumeration

FEATURES = list("abcd")


def compute_risk(table):
    a, b, c, d = table[FEATURES].to_numpy().T
    return expit(-6 + 1.5 * a + b + 0.7 * c * d + 0.3 * d)


class RareOutcomeModel:
    """A black-box classifier whose mean probability is about 1%."""

    feature_names_in_ = tuple(FEATURES)
    classes_ = (0, 1)

    def predict_proba(self, table):
        risk = compute_risk(table)
        return np.column_stack([1 - risk, risk])

    def predict(self, table):
        return self.predict_proba(table).argmax(axis=1)


def make_table(seed):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(1200, 4)), columns=FEATURES)


def assert_calibrated(z_scores):
    assert 0.9 <= np.mean(np.abs(z_scores) <= 2) <= 0.995
    assert 0.6 < np.sqrt(np.mean(np.square(z_scores))) < 1.3


@pytest.mark.parametrize("ranks", [[0, 1, 2], [200, 600, 1000]], ids=["riskiest", "typical"])
def test_model_agnostic_standard_errors_cover_95_percent(ranks):
    z_scores = []
    for seed in range(20):  # the rows of one table share a background sample, and so its error
        table = make_table(seed)
        row_indices = np.argsort(-compute_risk(table))[ranks]
        result = attributions(open_study(RareOutcomeModel(), table), row_indices)
        expected = [
            compute_shapley_by_enumeration(compute_risk, table, row_index)[0]
            for row_index in row_indices
        ]
        z_scores.append((result.values - np.array(expected)) / result.standard_errors)
    assert_calibrated(np.array(z_scores))


def test_provenance_standard_error_describes_selected_row():
    table = make_table(0)
    study = open_study(RareOutcomeModel(), table)
    safest, riskiest = np.argsort(compute_risk(table))[[0, -1]]
    single_row = attributions(study, [riskiest])
    two_rows = attributions(study, [safest, riskiest])

    expected = np.sqrt(np.mean(single_row.standard_errors.to_numpy() ** 2))
    assert single_row.provenance.standard_error == pytest.approx(expected)
    assert two_rows.select_row(1).provenance == single_row.provenance
    assert two_rows.select_row(0).provenance.standard_error < expected / 3
    assert format_attribution_caption(study, two_rows.select_row(1)) == format_attribution_caption(
        study, single_row
    )
    assert format_attribution_caption(study, two_rows.select_row(0)) != format_attribution_caption(
        study, single_row
    )


def test_standard_errors_are_none_for_exact_values():
    result = attributions(open_study(RareOutcomeModel(), make_table(0)[:50]), [0])
    assert result.standard_errors is None
    assert result.provenance.standard_error is None


def test_sampled_tree_standard_errors_cover_95_percent(monkeypatch):
    z_scores = []
    for seed in range(4):
        table = make_table(seed)
        target = np.random.default_rng(seed).random(len(table)) < 4 * compute_risk(table)
        model = RandomForestClassifier(30, random_state=seed).fit(table, target)
        study = open_study(model, table)
        row_indices = np.argsort(-study.predictions)[[*range(10), *range(100, 1100, 100)]]
        exact = attributions(study, row_indices)
        with monkeypatch.context() as patch:
            cache.clear_cache()
            patch.setattr(shapley, "_MAX_TABLE_ENTRIES", 0)
            sampled = attributions(study, row_indices)
        cache.clear_cache()
        z_scores.append((sampled.values - exact.values) / sampled.standard_errors)
    assert_calibrated(np.array(z_scores)[:, :10])
    assert_calibrated(np.array(z_scores)[:, 10:])
