"""Support vector machines evaluated by matrix products, where libsvm loops over rows.

They score only hybrid rows, and only after they have reproduced the model's own predictions.
"""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from sklearn.utils import check_array, gen_batches

from explainers.models.sub_estimators import get_sub_estimators
from explainers.utils.array_types import Floats, to_dense
from explainers.utils.compat.sklearn import get_kernel_gamma, get_platt_coefficients

_KERNELS = ("linear", "poly", "rbf", "sigmoid")
_CELLS_PER_BLOCK = 500_000
# libsvm's constants for two classes.
_MIN_PROBABILITY = 1e-7
_TOLERANCE = 0.0025
_MAX_ITERATIONS = 100


def vectorize_svm(estimator: Any) -> Any:
    """Return a copy with each SVM vectorized, or `estimator` itself if it contains none."""
    replacements = {id(svm): _make_vectorized_copy(svm) for svm in _iter_supported_svms(estimator)}
    return copy.deepcopy(estimator, replacements) if replacements else estimator


def _iter_supported_svms(estimator: Any) -> Iterator[Any]:
    """Yield the SVMs with one decision function: regressors and binary classifiers."""
    is_svm = type(estimator) in (SVC, NuSVC, SVR, NuSVR)
    if is_svm and estimator.kernel in _KERNELS and len(estimator.intercept_) == 1:
        yield estimator
    members = [estimator[-1]] if isinstance(estimator, Pipeline) else get_sub_estimators(estimator)
    for member in members:
        yield from _iter_supported_svms(member)


def _make_vectorized_copy(svm: Any) -> Any:
    replacement = copy.copy(svm)
    if isinstance(svm, SVR | NuSVR):
        replacement.__class__ = _VectorizedSVR
    else:
        replacement.__class__ = (
            _VectorizedProbabilitySVC if hasattr(svm, "predict_proba") else _VectorizedSVC
        )
    return replacement


def _compute_margins(svm: Any, features: Any) -> Floats:
    rows = check_array(features, accept_sparse="csr", dtype=np.float64)
    support_vectors = svm.support_vectors_
    weights = to_dense(svm.dual_coef_)[0]
    kernel_params = {"gamma": get_kernel_gamma(svm), "degree": svm.degree, "coef0": svm.coef0}
    margins = [
        pairwise_kernels(
            rows[block], support_vectors, svm.kernel, filter_params=True, **kernel_params
        )
        @ weights
        for block in gen_batches(rows.shape[0], max(1, _CELLS_PER_BLOCK // len(weights)))
    ]
    return np.asarray(np.concatenate(margins) + svm.intercept_)


class _VectorizedSVR(SVR):  # type: ignore[misc]
    def predict(self, features: Any) -> Floats:
        return _compute_margins(self, features)


class _VectorizedSVC(SVC):  # type: ignore[misc]
    def decision_function(self, features: Any) -> Floats:
        return _compute_margins(self, features)

    def predict(self, features: Any) -> Any:
        return self.classes_[(_compute_margins(self, features) >= 0).astype(int)]


class _VectorizedProbabilitySVC(_VectorizedSVC):
    def predict_proba(self, features: Any) -> Floats:
        slope, offset = get_platt_coefficients(self)
        platt_probabilities = expit(slope * _compute_margins(self, features) - offset)
        return _couple_probabilities(
            platt_probabilities.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        )


def _couple_probabilities(platt_probabilities: Floats) -> Floats:
    """Run Wu, Lin and Weng's pairwise coupling, which libsvm applies even to two classes."""
    # The matrix of the quadratic form is the outer product of `factors`.
    factors = np.array([1 - platt_probabilities, -platt_probabilities])
    probabilities = np.full_like(factors, 0.5)
    for _ in range(_MAX_ITERATIONS):
        residual = (factors * probabilities).sum(axis=0)
        is_active = np.abs(factors * residual - residual**2).max(axis=0) >= _TOLERANCE
        if not is_active.any():
            break
        for class_index, factor in enumerate(factors):
            residual = (factors * probabilities).sum(axis=0)
            step = is_active * (residual - factor) * residual / factor**2
            probabilities[class_index] += step
            probabilities /= 1 + step
    return probabilities.T
