"""Permutation importance against scikit-learn's, with the same rows and number of repeats."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.inspection import permutation_importance

from benchmarks.timing import TimingComparison, reset_study_cache, time_call
from benchmarks.workloads import fit_reference_model, make_reference_table
from explainers import open_study
from explainers.analysis.audit.evaluation import build_evaluation_set
from explainers.analysis.audit.permutation_importance import (
    REPEAT_COUNT,
    compute_permutation_importance,
)

ROW_COUNT = 5000
TRAINING_ROW_COUNT = 10_000


def run_benchmark() -> Iterator[TimingComparison]:
    """Time three kinds of tree ensemble. Both libraries may use every core."""
    table, labels = (part[:TRAINING_ROW_COUNT] for part in make_reference_table())
    forest = RandomForestClassifier(100, max_depth=12, n_jobs=-1, random_state=0)
    yield _compare_model("XGBoost", fit_reference_model())
    yield _compare_model("random forest", forest.fit(table, labels))
    yield _compare_model("histogram boosting", HistGradientBoostingClassifier().fit(table, labels))


def _compare_model(name: str, model: Any) -> TimingComparison:
    table, labels = (part[-ROW_COUNT:] for part in make_reference_table())
    study = open_study(model, table.assign(target=labels), target="target")
    evaluation_set = build_evaluation_set(study)
    assert evaluation_set is not None
    compute_importance = partial(compute_permutation_importance, study, evaluation_set)
    compute_importance()  # compiles the kernel

    seconds, result = time_call(compute_importance, setup=partial(reset_study_cache, study))
    reference_seconds, reference = time_call(
        lambda: permutation_importance(
            model, table, labels, scoring="roc_auc", n_repeats=REPEAT_COUNT, random_state=0
        ),
        repeats=1,
    )
    differences = result.score_drops["drop"][table.columns] - reference.importances_mean
    max_difference = np.abs(differences).max()
    job = f"Permutation importance, {name}, {ROW_COUNT:,} rows × {table.shape[1]} columns"
    remark = (
        f"{REPEAT_COUNT} shuffles, not the same ones; losses of AUC within {max_difference:.4f}"
    )
    return TimingComparison(job, seconds, "scikit-learn", reference_seconds, remark)
