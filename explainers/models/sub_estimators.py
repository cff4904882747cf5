"""Access to the fitted sub-estimators of scikit-learn's meta-estimators."""

from typing import Any

from sklearn import ensemble, multiclass
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor

from explainers.utils.compat.sklearn import get_calibrated_estimator

_ENSEMBLE_TYPES = (
    ensemble.StackingClassifier,
    ensemble.StackingRegressor,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    multiclass.OneVsRestClassifier,
)


def get_sub_estimators(estimator: Any) -> list[Any]:
    """Return the sub-estimators that receive the input of `estimator` unchanged, if any."""
    if isinstance(estimator, TransformedTargetRegressor):
        return [estimator.regressor_]
    if isinstance(estimator, CalibratedClassifierCV):
        return [get_calibrated_estimator(fold) for fold in estimator.calibrated_classifiers_]
    return list(estimator.estimators_) if isinstance(estimator, _ENSEMBLE_TYPES) else []
