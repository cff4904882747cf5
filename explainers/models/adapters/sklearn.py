"""Adapters for the scikit-learn estimators whose structure can be extracted."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble, model_selection, naive_bayes, neural_network, tree

from explainers.models.base import ModelAdapter, to_float_matrix
from explainers.models.inputs import ModelInput
from explainers.models.links import Link
from explainers.models.networks import DenseNetwork
from explainers.models.pipeline_inspection import infer_pipeline_inputs
from explainers.models.structure import LinearCoefficients, ModelStructure
from explainers.trees.converters import sklearn
from explainers.utils.array_types import Floats, Matrix, to_dense
from explainers.utils.compat import sklearn as compat

_TREE_TYPES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
_FOREST_TYPES = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_BOOSTING_TYPES = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HIST_BOOSTING_TYPES = (
    ensemble.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor,
)
THRESHOLD_WRAPPERS = tuple(
    getattr(model_selection, name)
    for name in ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
    if hasattr(model_selection, name)  # new in 1.5, and this also runs in older environments
)


def make_adapter(estimator: Any) -> ModelAdapter | None:
    """Return the adapter for `estimator` if its type is supported here."""
    if isinstance(estimator, _HIST_BOOSTING_TYPES):
        return HistGradientBoostingAdapter(estimator)
    if isinstance(estimator, _TREE_TYPES + _FOREST_TYPES + _BOOSTING_TYPES):
        return TreeAdapter(estimator)
    if isinstance(estimator, THRESHOLD_WRAPPERS):
        return ScoreThresholdAdapter(estimator)
    if isinstance(estimator, neural_network.MLPClassifier | neural_network.MLPRegressor):
        return MLPAdapter(estimator)
    if isinstance(estimator, naive_bayes.MultinomialNB | naive_bayes.ComplementNB):
        return NaiveBayesAdapter(estimator)
    lacks_classes = hasattr(estimator, "predict_proba") and not hasattr(estimator, "classes_")
    if hasattr(estimator, "coef_") and hasattr(estimator, "intercept_") and not lacks_classes:
        return LinearAdapter(estimator)
    return None


class ScoreThresholdAdapter(ModelAdapter):
    """A wrapper that thresholds a decision score. Only its labels reflect that threshold."""

    @property
    def has_predict_proba(self) -> bool:
        """False, because any probabilities do not determine its labels."""
        return False


class NumericAdapter(ModelAdapter):
    """An estimator that reads only numbers."""

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """The training columns, as numbers."""
        return tuple(replace(column, kind="number") for column in super().inputs)

    @property
    def link(self) -> Link:
        """The link from margins to predictions."""
        if self.classes:
            return Link.LOGIT if len(self.classes) == 2 else Link.SOFTMAX
        return Link.LOG if compat.has_log_link(self.estimator) else Link.IDENTITY


class LinearAdapter(NumericAdapter):
    """Any estimator with `coef_` and `intercept_`. Backend selection verifies that it is linear."""

    def extract_structure(self) -> ModelStructure | None:
        """Return the coefficients, or None if the model outputs only labels."""
        if not self.has_predict_proba:
            return None
        weights = np.atleast_2d(to_dense(self.estimator.coef_)).astype(np.float64)
        intercepts = np.zeros(len(weights)) + np.ravel(self.estimator.intercept_)
        return ModelStructure(LinearCoefficients(weights, intercepts), self.link)


class NaiveBayesAdapter(NumericAdapter):
    """Multinomial or complement naive Bayes, whose log-likelihood is linear in the counts."""

    def extract_structure(self) -> ModelStructure:
        """Return the log-likelihoods as weights. Complement naive Bayes uses no priors."""
        weights = self.estimator.feature_log_prob_
        priors = self.estimator.class_log_prior_
        if isinstance(self.estimator, naive_bayes.ComplementNB):
            priors = np.zeros_like(priors)
        if len(weights) == 2:
            return ModelStructure(
                LinearCoefficients(np.diff(weights, axis=0), np.diff(priors)), self.link
            )
        return ModelStructure(LinearCoefficients(weights - weights.mean(axis=0), priors), self.link)


class MLPAdapter(NumericAdapter):
    """A multi-layer perceptron."""

    def extract_structure(self) -> ModelStructure:
        """Return the layers, with the output activation as the link."""
        weights, biases = (
            tuple(np.asarray(array, np.float64) for array in arrays)
            for arrays in (self.estimator.coefs_, self.estimator.intercepts_)
        )
        link = Link.LOG if self.estimator.out_activation_ == "exp" else self.link
        return ModelStructure(DenseNetwork(weights, biases, self.estimator.activation), link)


class _NativeCategoricalAdapter(NumericAdapter):
    """An estimator that encodes its categorical features with a preprocessor of its own."""

    @property
    def _preprocessor(self) -> Any:
        return compat.get_category_preprocessor(self.estimator)

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """Numbers, except for the columns that its own encoder knows."""
        if self._preprocessor is None:
            return super().inputs
        inputs = infer_pipeline_inputs([self._preprocessor], estimator_inputs=())
        return tuple(column if column.kind else replace(column, kind="number") for column in inputs)

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """Unavailable with a preprocessor, which the public methods would apply a second time."""
        if self._preprocessor is not None:
            raise NotImplementedError
        return super().predict_encoded(encoded)


class TreeAdapter(_NativeCategoricalAdapter):
    """A decision tree, a forest, or classic gradient boosting."""

    def encode(self, features: Any) -> Matrix:
        """Return the columns that the trees split on."""
        if self._preprocessor is None:
            return to_float_matrix(features)
        return compat.encode_tree_input(self.estimator, features)

    def extract_structure(self) -> ModelStructure:
        """Return the trees. A forest is additive in its prediction, and a booster in its margin."""
        if isinstance(self.estimator, _BOOSTING_TYPES):
            return ModelStructure(sklearn.convert_gradient_boosting(self.estimator), self.link)
        members = getattr(self.estimator, "estimators_", [self.estimator])
        return ModelStructure(sklearn.convert_forest(members), Link.IDENTITY)


class HistGradientBoostingAdapter(_NativeCategoricalAdapter):
    """Histogram gradient boosting, whose internal preprocessor also reorders the columns."""

    def encode(self, features: Any) -> Matrix:
        """Return the columns that the trees split on."""
        if self._preprocessor is None:
            return to_float_matrix(features)
        return to_float_matrix(self._preprocessor.transform(features))

    def extract_structure(self) -> ModelStructure:
        """Return the trees and the link of the loss."""
        return ModelStructure(sklearn.convert_histogram_boosting(self.estimator), self.link)
