"""Adapters for scikit-learn's outlier detectors, mixtures and clusterings."""

from typing import Any

import numpy as np
from sklearn import base, ensemble

from explainers.models.adapters.sklearn import NumericAdapter
from explainers.models.base import ModelAdapter, to_output_matrix
from explainers.models.links import Link
from explainers.models.structure import ModelStructure
from explainers.trees.converters import sklearn
from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate


def make_adapter(estimator: Any) -> ModelAdapter | None:
    """Return the adapter for `estimator` if it is a supported unsupervised model."""
    if isinstance(estimator, base.OutlierMixin) and hasattr(estimator, "offset_"):
        return OutlierDetectorAdapter(estimator) if hasattr(estimator, "score_samples") else None
    if isinstance(estimator, base.DensityMixin) and hasattr(estimator, "predict_proba"):
        return ClusteringAdapter(estimator, range(estimator.n_components))
    if hasattr(estimator, "cluster_centers_"):
        return ClusteringAdapter(estimator, range(len(estimator.cluster_centers_)))
    if hasattr(estimator, "subcluster_labels_"):
        return ClusteringAdapter(estimator, np.unique(estimator.subcluster_labels_).tolist())
    return None


class _UnsupervisedAdapter(NumericAdapter):
    @property
    def can_refit(self) -> bool:
        """Refits are compared on a target, which these estimators do not learn from."""
        return False


class ClusteringAdapter(_UnsupervisedAdapter):
    """A classifier over clusters. Only a mixture has probabilities."""

    def __init__(self, estimator: Any, labels: Any) -> None:
        super().__init__(estimator)
        self._labels = tuple(labels)

    @property
    def classes(self) -> tuple[Any, ...]:
        """The cluster numbers."""
        return self._labels


class OutlierDetectorAdapter(_UnsupervisedAdapter):
    """A regression on the anomaly score, `-score_samples`, which is higher for outliers."""

    @property
    def notes(self) -> tuple[str, ...]:
        """The definition of the output."""
        return (
            translate(
                "The prediction is the anomaly score, the negative of score_samples. The model "
                "labels a row as an outlier above {cutoff:g}.",
                cutoff=self.score_cutoff,
            ),
        )

    @property
    def score_cutoff(self) -> float:
        """The anomaly score above which `predict` returns -1."""
        return -float(np.ravel(self.estimator.offset_)[0])

    def predict(self, features: Any) -> Floats:
        """Return the anomaly scores, of shape (row_count, 1)."""
        return -to_output_matrix(self.estimator.score_samples(features), class_count=0)

    def extract_structure(self) -> ModelStructure | None:
        """The logarithm of an isolation forest's score is a sum of trees."""
        if not isinstance(self.estimator, ensemble.IsolationForest):
            return None
        return ModelStructure(sklearn.convert_isolation_forest(self.estimator), Link.LOG)
