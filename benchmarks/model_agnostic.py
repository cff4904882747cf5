"""Model-agnostic SHAP values of one row, against dalex."""

import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

from benchmarks.cases import TARGET, fit_pipeline_case, make_mixed_table
from benchmarks.timing import TimingComparison, time_call
from explainers import attributions, open_study
from explainers.utils.array_types import Floats

ROW_INDICES = (0, 1, 2)
GROUND_TRUTH_PERMUTATION_COUNT = 2  # per background row; each is also used in reverse


def run_benchmark() -> Iterator[TimingComparison]:
    """Time an SVM. Both times include the setup of the explainer."""
    svm = CalibratedClassifierCV(SVC(), ensemble=False)
    model, table = fit_pipeline_case(svm, make_mixed_table(), max_training_rows=500)
    table = table.drop(columns=TARGET)
    ground_truth = np.array([_estimate_ground_truth(model, table, index) for index in ROW_INDICES])
    median_seconds = []
    rmses = []
    for explain in (_explain_with_whybench, _explain_with_dalex):
        runs = [
            time_call(partial(explain, model, table, index), repeats=1) for index in ROW_INDICES
        ]
        durations, values = zip(*runs, strict=True)
        median_seconds.append(statistics.median(durations))
        rmses.append(np.sqrt(np.mean((np.array(values) - ground_truth) ** 2)))
    job = "One row, SVM, 10,000 × 20"
    remark = f"RMS error {rmses[0]:.4f}, against {rmses[1]:.4f}"
    yield TimingComparison(job, median_seconds[0], "dalex, SHAP", median_seconds[1], remark)


def _explain_with_whybench(model: Any, table: pd.DataFrame, row_index: int) -> Floats:
    return attributions(open_study(model, table), [row_index]).values.to_numpy()[0]


def _explain_with_dalex(model: Any, table: pd.DataFrame, row_index: int) -> Floats:
    import dalex

    explainer = dalex.Explainer(model, table, verbose=False)
    result = explainer.predict_parts(table.iloc[[row_index]], "shap", random_state=0).result
    means = result[result["B"] == 0].set_index("variable_name")["contribution"]
    return means[table.columns].to_numpy()


def _estimate_ground_truth(model: Any, table: pd.DataFrame, row_index: int) -> Floats:
    """Return SHAP values by antithetic permutation sampling, with every row as background."""
    rng = np.random.default_rng(1)
    feature_count = table.shape[1]
    repeated_row = table.iloc[np.full(len(table), row_index)].set_axis(table.index)
    totals = np.zeros(feature_count)
    for _ in range(GROUND_TRUTH_PERMUTATION_COUNT):
        forward_ranks = rng.random(table.shape).argsort(axis=1)
        for ranks in (forward_ranks, feature_count - 1 - forward_ranks):
            hybrids = (table.mask(ranks < step, repeated_row) for step in range(feature_count + 1))
            gains = np.diff([model.predict_proba(rows)[:, 1] for rows in hybrids], axis=0).T
            totals += np.take_along_axis(gains, ranks, axis=1).mean(axis=0)
    return totals / (2 * GROUND_TRUTH_PERMUTATION_COUNT)
