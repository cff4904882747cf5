"""Detection of a regression that was fitted on the log of the table's target."""

from dataclasses import replace

import numpy as np

from explainers.core.study import Study
from explainers.io.matching.fingerprint import compute_fingerprint
from explainers.models.adapters.log_target import LOG_FUNCTIONS, LogScale
from explainers.models.outputs import get_log_scale, set_log_scale
from explainers.utils.array_types import Floats
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_MIN_ROW_COUNT = 10
_MIN_R_SQUARED = 0.05
_MAX_ERROR_RATIO = 0.7  # of the mean absolute error with the inverse log to that without it
_SLOPE_RANGE = (0.65, 1.6)  # of the log target on the predictions; a change of unit is outside it


def set_target_scale(study: Study, scale: LogScale | None) -> Study:
    """Return `study` with its estimator's predictions read as `scale` of the target."""
    if scale == get_log_scale(study.model):
        return study
    if study.model.classes or study.exposure_column:
        raise InputError(
            translate(
                "“target_scale: {scale}” needs a regression without an exposure. Remove it.",
                scale=scale,
            )
        )
    model = set_log_scale(study.model, scale)
    data = study.model_data
    fingerprint = compute_fingerprint(model, data.rows, data.weights)
    study = replace(study, model_data=replace(data, model=model, fingerprint=fingerprint))
    if not np.isfinite(study.predictions).all():
        raise InputError(
            translate(
                "The predictions are too large to be logs. Remove “target_scale: {scale}”.",
                scale=scale,
            )
        )
    return study


def detect_target_scale(study: Study, y_true: Floats) -> Study:
    """Return `study` in the unit of `y_true`, if its model predicts the log of that."""
    if study.model.classes or study.exposure_column or get_log_scale(study.model):
        return study
    return set_target_scale(study, infer_log_scale(y_true, study.predictions))


def format_target_scale_note(scale: LogScale) -> str:
    """Return the note for a model that was fitted on `scale` of the target."""
    return translate(
        "The model is taken to predict {scale} of the target, so predictions are converted to the "
        "target's own unit. To keep the model's unit, write “target_scale: identity” in a "
        "settings file.",
        scale=scale,
    )


def infer_log_scale(y_true: Floats, predictions: Floats) -> LogScale | None:
    """Return the log of `y_true` that `predictions` estimate, or None if they estimate no log."""
    is_known = np.isfinite(y_true)
    y_true, predictions = y_true[is_known], predictions[is_known]
    if len(y_true) < _MIN_ROW_COUNT or y_true.min() < 0:
        return None
    raw_error = np.abs(y_true - predictions).mean()
    squared_errors: dict[LogScale, float] = {}
    for scale, (to_log, to_target) in LOG_FUNCTIONS.items():
        with np.errstate(all="ignore"):  # NaN and infinity fail the comparisons
            log_target = to_log(y_true)
            squared_error = float(np.square(log_target - predictions).mean())
            slope = np.cov(log_target, predictions, ddof=0)[0, 1] / predictions.var()
            if (
                squared_error < (1 - _MIN_R_SQUARED) * log_target.var()
                and _SLOPE_RANGE[0] < slope < _SLOPE_RANGE[1]
                and np.abs(y_true - to_target(predictions)).mean() < _MAX_ERROR_RATIO * raw_error
            ):
                squared_errors[scale] = squared_error
    return min(squared_errors, key=squared_errors.__getitem__, default=None)
