"""One score of fit for each task, and the labelled rows that it is measured on.

The score is ROC AUC for two classes, accuracy for more, R² for a regression, and D² of the pinball
loss for a quantile regression. It is computed hundreds of times for permutation importance, so it
avoids scikit-learn's input validation, which costs ten times as much as the score.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from explainers.analysis.performance.fit import (
    compute_majority_share,
    compute_pinball_loss,
    compute_r_squared,
    compute_roc_auc,
    get_labeled_mask,
)
from explainers.backends.sampling import subsample_indices
from explainers.core.study import Study
from explainers.utils.array_types import Floats, Integers
from explainers.utils.weights import Weights, compute_mean, compute_quantiles, select_weights

ScoreName = Literal["roc_auc", "accuracy", "r2", "d2_pinball"]

MIN_LABELED_ROWS = 30

_MAX_ROW_COUNT = 5000
_SCORE_NAMES: dict[str, ScoreName] = {
    "binary": "roc_auc",
    "multiclass": "accuracy",
    "regression": "r2",
}


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    """Row indices of the table, with `y_true` as class indices or numbers."""

    metric: ScoreName
    row_indices: Integers
    y_true: Floats
    is_sample: bool = False
    quantile: float | None = None  # set if and only if `metric` is "d2_pinball"
    weights: Weights = None  # all above 0

    @property
    def fingerprint(self) -> tuple[bytes, bytes, float | None]:
        """What a cached result depends on."""
        return self.row_indices.tobytes(), self.y_true.tobytes(), self.quantile

    @property
    def is_regression(self) -> bool:
        """Whether `y_true` holds numbers."""
        return self.metric in ("r2", "d2_pinball")

    @property
    def dummy_score(self) -> float:
        """The score of the best constant prediction."""
        if self.metric == "accuracy":
            return compute_majority_share(self.y_true, self.weights)
        return 0.5 if self.metric == "roc_auc" else 0.0

    def compute_score(self, predictions: Floats) -> float:
        """Return the score of `predictions`, of shape (row_count, output_count)."""
        if self.metric == "roc_auc":
            return compute_roc_auc(self.y_true == 1, predictions[:, -1], self.weights)
        if self.metric == "accuracy":
            return float(compute_mean(predictions.argmax(axis=1) == self.y_true, self.weights))
        if self.quantile is None:
            return compute_r_squared(self.y_true, predictions[:, 0], self.weights)
        loss = compute_pinball_loss(self.y_true, predictions[:, 0], self.quantile, self.weights)
        constant = float(compute_quantiles(self.y_true, [self.quantile], self.weights)[0])
        return 1 - loss / compute_pinball_loss(self.y_true, constant, self.quantile, self.weights)

    def subsample_rows(self, row_count: int) -> "EvaluationSet":
        """Return a seeded, stratified sample of about `row_count` rows that has every class."""
        if len(self.row_indices) <= row_count:
            return self
        strata = np.zeros(len(self.row_indices)) if self.is_regression else self.y_true
        groups = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
        samples = [
            subsample_indices(group, max(1, round(row_count * len(group) / len(strata))))
            for group in groups
        ]
        indices = np.sort(np.concatenate(samples))
        return replace(
            self,
            row_indices=self.row_indices[indices],
            y_true=self.y_true[indices],
            is_sample=True,
            weights=select_weights(self.weights, indices),
        )


def build_evaluation_set(study: Study, max_row_count: int = _MAX_ROW_COUNT) -> EvaluationSet | None:
    """Return the rows whose target is known, or None if they are too few or constant."""
    if study.y_true is None:
        return None
    row_indices = np.flatnonzero(get_labeled_mask(study.y_true, study.model_data.weights))
    quantile = study.model.adapter.quantile
    metric = _SCORE_NAMES[study.model.task] if quantile is None else "d2_pinball"
    all_rows = EvaluationSet(
        metric,
        row_indices,
        study.y_true[row_indices],
        quantile=quantile,
        weights=study.model_data.get_weights(row_indices),
    )
    sample = all_rows.subsample_rows(max_row_count)
    return sample if len(row_indices) >= MIN_LABELED_ROWS and np.ptp(sample.y_true) else None
