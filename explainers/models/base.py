"""`ModelAdapter`, the interface to a model's final estimator, and its array conversions."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, NuSVC

from explainers.models.inputs import ModelInput
from explainers.models.quantiles import read_quantile
from explainers.models.structure import ModelStructure
from explainers.models.svm import vectorize_svm
from explainers.utils.array_types import Floats, Integers, Matrix
from explainers.utils.compat.sklearn import is_multilabel
from explainers.utils.i18n import translate

NO_CLASS = -1  # the class index of a label that is not among the classes

_KNOWN_LIBRARIES = ("catboost", "imblearn", "lightgbm", "sklearn", "xgboost")


class ModelAdapter:
    """Uniform access to a fitted estimator. The defaults use the scikit-learn API.

    A library's subclass overrides what differs, and is registered in `factory.py`. In all methods,
    `features` is the output of the model's preprocessing steps.
    """

    infers_output = False  # whether `infer_metadata` only inspects the output on sample rows

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    @property
    def description(self) -> str:
        """The display name."""
        return type(self.estimator).__name__

    @property
    def notes(self) -> tuple[str, ...]:
        """Messages for the user about how the estimator is interpreted."""
        if self.best_iteration is None:
            return ()
        return (
            translate(
                "Training stopped early, so the model is used as of its best round, {rounds}.",
                rounds=self.best_iteration,
            ),
        )

    @property
    def best_iteration(self) -> int | None:
        """The number of boosting rounds in use, if early stopping discarded later ones."""
        return None

    @property
    def cutoff(self) -> float:
        """The probability of the second class above which a binary model predicts that class."""
        return 0.5

    @property
    def score_cutoff(self) -> float | None:
        """The prediction above which a model without classes flags a row, if it has one."""
        return None

    @property
    def classes(self) -> tuple[Any, ...]:
        """The class labels as Python scalars; empty for a regression."""
        return tuple(np.asarray(getattr(self.estimator, "classes_", ())).tolist())

    @property
    def quantile(self) -> float | None:
        """The predicted quantile of the target, for an estimator trained with the pinball loss."""
        return None if self.classes else read_quantile(self.estimator)

    @property
    def replaced_intercept(self) -> float:
        """The part of a log-link margin that the library leaves out when it is given an offset."""
        return 0.0

    @property
    def target_count(self) -> int:
        """The number of targets. Each label of a multilabel classifier counts as one."""
        labels = getattr(self.estimator, "classes_", ())
        return len(labels) if is_multilabel(self.estimator) or any(map(np.ndim, labels)) else 1

    @property
    def output_names(self) -> tuple[str, ...]:
        """The names of the outputs from which one can be selected; empty if it declares one."""
        return tuple(map(str, range(self.target_count))) if self.target_count > 1 else ()

    @property
    def has_default_output(self) -> bool:
        """Whether it predicts the first of `output_names`, such as a mean, if none is selected."""
        return False

    def select_output(self, output_index: int) -> "ModelAdapter | None":
        """Return the adapter for one output, or None if the generic selection applies."""
        return None

    @property
    def has_predict_proba(self) -> bool:
        """False for a classifier that returns only labels, which `predict` then one-hot encodes."""
        return not self.classes or hasattr(self.estimator, "predict_proba")

    @property
    def has_independent_labels(self) -> bool:
        """Whether its labels may contradict its probabilities, even if a sample shows no case."""
        module = getattr(getattr(self.estimator, "predict", None), "__module__", None) or ""
        uses_margins = isinstance(self.estimator, SVC | NuSVC | OneVsRestClassifier)
        return uses_margins or module.partition(".")[0] not in _KNOWN_LIBRARIES

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """The training columns."""
        return get_declared_inputs(self.estimator)

    @property
    def has_complete_metadata(self) -> bool:
        """False if `infer_metadata` must supply something, such as category names."""
        return True

    def infer_metadata(self, features: Any) -> "ModelAdapter":
        """Return an adapter whose missing metadata is inferred from `features`, the whole table."""
        return self

    def to_native_types(self, features: Any) -> Any:
        """Return `features` in the dtypes that the library's own methods require."""
        return features

    def predict(self, features: Any) -> Floats:
        """Return probabilities (row_count, class_count), or regression values (row_count, 1)."""
        if not self.classes:
            return to_output_matrix(self.estimator.predict(features), class_count=0)
        if self.has_predict_proba:
            return to_output_matrix(self.estimator.predict_proba(features), len(self.classes))
        labels = np.asarray(self.estimator.predict(features)).reshape(-1, 1)
        return np.asarray(labels == np.asarray(self.classes), float)

    def predict_class_indices(self, features: Any) -> Integers:
        """Return the index in `classes` of each label that the fitted object itself predicts.

        It is `NO_CLASS` if the object has no labels, or returns something else, such as a score.
        """
        labels = self._predict_labels(features)
        row_count = np.shape(features)[0]
        if labels is None or np.size(labels) != row_count:
            return np.full(row_count, NO_CLASS)
        codes, unique_labels = pd.factorize(np.ravel(labels), use_na_sentinel=False)
        # A class may be stored as text, and True equals 1.
        index_by_label = {
            key: index for index, label in enumerate(self.classes) for key in (label, str(label))
        }
        class_indices = [
            index_by_label.get(label, index_by_label.get(str(label), NO_CLASS))
            for label in unique_labels.tolist()
        ]
        return np.array(class_indices, np.int64)[codes]

    def _predict_labels(self, features: Any) -> Any:
        """Return the output of `predict`, or None for an object without labels."""
        if not (hasattr(self.estimator, "predict") and hasattr(self.estimator, "predict_proba")):
            return None
        return self.estimator.predict(self.to_native_types(features))

    def encode(self, features: Any) -> Matrix:
        """Return `features` as the numeric matrix that the estimator computes with."""
        return to_float_matrix(features)

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """Like `predict`, for the output of `encode`."""
        names = getattr(self.estimator, "feature_names_in_", None)
        rows = encoded if names is None else pd.DataFrame(encoded, columns=names)
        return self._vectorized_adapter.predict(rows)

    @cached_property
    def _vectorized_adapter(self) -> "ModelAdapter":
        adapter = copy.copy(self)
        adapter.estimator = vectorize_svm(self.estimator)
        return adapter

    def get_native_importances(self) -> Floats | None:
        """Return the library's own importance of each encoded column, if it has one."""
        return getattr(self.estimator, "feature_importances_", None)

    def extract_structure(self) -> ModelStructure | None:
        """Return the trees, coefficients or network with their link, or None for a black box."""
        return None

    @property
    def can_refit(self) -> bool:
        """Whether the training parameters are available."""
        return hasattr(self.estimator, "get_params") and hasattr(self.estimator, "fit")

    def clone_unfitted(self) -> Any:
        """Return an unfitted copy that needs no validation set and writes no files."""
        unfitted = clone(self.estimator)
        for parameter in unfitted.get_params().values():
            if type(parameter).__module__.startswith("catboost."):
                parameter.set_params(allow_writing_files=False)
        return unfitted

    def refit(self, features: Any, y: Any) -> "ModelAdapter":
        """Return a copy trained on `features` and `y`. It supports only `predict`."""
        return _RefitAdapter(self.clone_unfitted().fit(self.to_native_types(features), y), self)


class _RefitAdapter(ModelAdapter):
    """A refitted estimator that takes its inputs and dtypes from the original adapter."""

    def __init__(self, estimator: Any, original_adapter: ModelAdapter) -> None:
        super().__init__(estimator)
        self._original_adapter = original_adapter

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        return self._original_adapter.inputs

    def predict(self, features: Any) -> Floats:
        return super().predict(self._original_adapter.to_native_types(features))


def get_declared_inputs(estimator: Any) -> tuple[ModelInput, ...]:
    """Return the inputs given by `feature_names_in_`, or else by `n_features_in_`."""
    names = getattr(estimator, "feature_names_in_", None)
    if names is None:
        return (ModelInput(None),) * getattr(estimator, "n_features_in_", 0)
    return tuple(ModelInput(str(name)) for name in names)


def to_float_matrix(features: Any) -> Matrix:
    """Return `features` as a float matrix, preserving sparsity and float32."""
    if sparse.issparse(features):
        return sparse.csr_array(features, dtype=np.result_type(features.dtype, np.float32))
    if isinstance(features, pd.DataFrame):
        is_float32 = (features.dtypes == np.float32).all()
        return features.to_numpy(np.float32 if is_float32 else np.float64, na_value=np.nan)
    array = np.asarray(features)
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)


def to_output_matrix(outputs: Any, class_count: int) -> Floats:
    """Return `outputs` as a 2-D array. A binary model's single probability becomes two columns."""
    columns = np.array(outputs, np.float64).reshape(len(outputs), -1)
    if class_count == 2 and columns.shape[1] == 1:
        return np.hstack([1 - columns, columns])
    return columns
