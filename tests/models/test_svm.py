"""Vectorized support vector machines, compared with libsvm."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from explainers import open_study
from explainers.backends.selection import select_backend
from explainers.models.svm import vectorize_svm

RNG = np.random.default_rng(5)
TRAINING_ROWS = RNG.normal(size=(120, 4))
TEST_ROWS = 2 * RNG.normal(size=(3000, 4))
AMOUNTS = TRAINING_ROWS[:, 0] * TRAINING_ROWS[:, 1] + TRAINING_ROWS[:, 2]
LABELS = np.where(AMOUNTS > 0.3, "bad", "good")
CASES = {
    "probabilities": (SVC(probability=True, random_state=0), LABELS, "predict_proba"),
    "decisions": (NuSVC(nu=0.3, kernel="poly", degree=2, coef0=1), LABELS, "predict"),
    "calibrated": (CalibratedClassifierCV(SVC(kernel="sigmoid"), cv=2), LABELS, "predict_proba"),
    "regression": (SVR(gamma="auto"), AMOUNTS, "predict"),
    "vote": (VotingRegressor([("a", make_pipeline(NuSVR())), ("b", SVR())]), AMOUNTS, "predict"),
}


def fit_without_warnings(model, rows, y):
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of `probability`
        return model.fit(rows, y)


@pytest.mark.parametrize("to_matrix", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("case", CASES)
def test_vectorize_svm_matches_libsvm(case, to_matrix):
    model, y, method = CASES[case]
    vectorized = vectorize_svm(fit_without_warnings(model, to_matrix(TRAINING_ROWS), y))

    actual, expected = (
        getattr(estimator, method)(to_matrix(TEST_ROWS)) for estimator in (vectorized, model)
    )

    assert vectorized is not model
    assert actual.ravel().tolist() == pytest.approx(expected.ravel().tolist(), abs=1e-9)


def test_vectorize_svm_skips_multiclass():
    model = SVC().fit(TRAINING_ROWS, np.digitize(AMOUNTS, [-0.5, 0.5]))
    assert vectorize_svm(model) is model


def test_select_backend_accepts_vectorized_svm():
    table = pd.DataFrame(TRAINING_ROWS, columns=list("abcd"))
    model = fit_without_warnings(
        make_pipeline(StandardScaler(), SVC(probability=True)), table, LABELS
    )
    assert select_backend(open_study(model, table).model_data).source_feature_indices is not None
