"""The fit of a candidate's predictions to the target, and the paired test between two fits."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from explainers.core.settings import Label
from explainers.io.matching.column_roles import validate_target
from explainers.utils.array_types import Floats, Integers
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

SIGNIFICANT_Z = 3.0
SUGGESTIVE_Z = 2.0

_MIN_LABELED_ROWS = 20
_MIN_RELATIVE_GAIN = 0.004


@dataclass(frozen=True)
class Fit:
    """Predictions and their targets, both (row_count, output_count). Classes are one-hot."""

    predictions: Floats
    y_true: Floats
    row_indices: Integers  # of the labeled rows

    @property
    def losses(self) -> Floats:
        """Each row's squared error, relative to that of predicting the mean."""
        return ((self.predictions - self.y_true) ** 2).sum(axis=1) / self.y_true.var(axis=0).sum()

    @property
    def skill(self) -> float:
        """R², or the Brier skill score: 1 is perfect, and 0 is as good as a constant."""
        return float(1 - self.losses.mean())

    def calibrate(self) -> "Fit":
        """Return the fit after a rising linear map of each output, which undoes class weights."""
        centered = self.predictions - self.predictions.mean(axis=0)
        covariances = np.maximum((centered * self.y_true).mean(axis=0), 0)
        slopes = covariances / (centered.var(axis=0) + 1e-18)
        return replace(self, predictions=self.y_true.mean(axis=0) + slopes * centered)

    def compute_bias_z(self) -> float:
        """Return the larger z-score of the mean residual and of a classifier's overconfidence."""
        residuals = self.predictions - self.y_true
        z_scores = [abs(_compute_mean_z(column)) for column in residuals.T]
        if residuals.shape[1] > 1:
            top_classes = self.predictions.argmax(axis=1)
            z_scores.append(_compute_mean_z(residuals[np.arange(len(residuals)), top_classes]))
        return max(z_scores)

    def compute_trend_z(self, values: Floats) -> float:
        """Return the z-score of the calibrated residuals' trend in `values`, one for each row.

        Training leaves no such trend in an input of a linear model.
        """
        scores = self.predictions[:, -1] - self.predictions[:, -1].mean()
        design = np.vander(scores / (scores.std() or 1), 4)
        columns = np.column_stack([self.y_true[:, -1], np.nan_to_num(values[self.row_indices])])
        residuals = columns - design @ np.linalg.lstsq(design, columns)[0]
        return abs(_compute_mean_z(residuals.prod(axis=1)))

    def compute_metric(self) -> tuple[str, float]:
        """Return the name and the value of the metric that is reported to the user."""
        if self.y_true.shape[1] == 1:
            return "R²", self.skill
        if self.y_true.shape[1] == 2:
            return "AUC", float(roc_auc_score(self.y_true[:, 1], self.predictions[:, 1]))
        is_correct = self.predictions.argmax(axis=1) == self.y_true.argmax(axis=1)
        return translate("accuracy"), float(is_correct.mean())


def compute_fit(
    target: pd.Series | None, classes: tuple[Label, ...], predictions: Floats
) -> Fit | None:
    """Return the fit on the labeled rows, or None if `target` cannot measure one.

    A regression is measured against the log of the target if that fits better.
    """
    if target is None:
        return None
    try:
        y_true = validate_target(target, classes, predictions).y_true
    except InputError:
        return None
    indices = np.flatnonzero(~np.isnan(y_true))
    y_true, predictions = y_true[indices], predictions[indices]
    if len(y_true) < _MIN_LABELED_ROWS or not np.ptp(y_true):
        return None
    if classes:
        return Fit(predictions, np.eye(len(classes))[y_true.astype(int)], indices)
    fit = Fit(predictions, y_true[:, None], indices)
    if fit.skill >= 0 or y_true.min() < 0:
        return fit
    log_fit = replace(fit, y_true=np.log1p(fit.y_true))
    return log_fit if log_fit.skill > 0 else fit


def compute_gain_z(candidate: Fit | None, current: Fit | None, *, tests_scale: bool) -> float:
    """Return the paired z-score of `candidate` over `current`: positive if it fits better.

    Class weights bias probabilities, so classifiers are compared after calibration. If that is a
    tie and `tests_scale` is set, their own probabilities decide. A negligible gain counts as 0.
    """
    if candidate is None or current is None or len(candidate.y_true) != len(current.y_true):
        return 0.0
    if candidate.y_true.shape[1] > 1:
        z_score = _compute_z(candidate.calibrate().losses, current.calibrate().losses)
        is_tie = abs(z_score) < SUGGESTIVE_Z
        return _compute_z(candidate.losses, current.losses) if is_tie and tests_scale else z_score
    # Squared errors have heavy tails, so absolute errors decide where the two tests agree.
    squared = _compute_z(candidate.losses, current.losses)
    absolute = _compute_z(np.sqrt(candidate.losses), np.sqrt(current.losses))
    is_agreed = abs(squared) > 1 and squared * absolute > 0
    return max(squared, absolute, key=abs) if is_agreed else squared


def is_degenerate(predictions: Floats) -> bool:
    """Return whether `predictions` are nearly constant, or are saturated probabilities."""
    if predictions.std(axis=0).max() <= 1e-4 * np.abs(predictions).max():
        return True
    return predictions.shape[1] > 1 and bool(np.mean(predictions.max(axis=1) > 1 - 1e-6) > 0.9)


def _compute_z(candidate_losses: Floats, current_losses: Floats) -> float:
    gains = current_losses - candidate_losses
    if 0 <= gains.mean() < _MIN_RELATIVE_GAIN * current_losses.mean():
        return 0.0
    return _compute_mean_z(gains)


def _compute_mean_z(values: Floats) -> float:
    return float(values.mean() * np.sqrt(len(values)) / (values.std() + 1e-9))
