"""The adapter for LightGBM's Booster and its scikit-learn wrappers."""

import copy
import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from explainers.models.adapters.custom import format_margin_note
from explainers.models.adapters.lightgbm_categories import (
    assign_category_lists_by_values,
    find_candidate_features,
)
from explainers.models.base import ModelAdapter, to_output_matrix
from explainers.models.categories import cast_categories, encode_categories
from explainers.models.inputs import ModelInput
from explainers.models.links import Link
from explainers.models.probabilities import get_classifier_link
from explainers.models.structure import ModelStructure, build_booster_structure
from explainers.trees.converters.lightgbm import convert_lightgbm, parse_lightgbm_dump
from explainers.utils.array_types import Floats, Matrix
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_LINKS = {
    "binary": Link.LOGIT,
    "cross_entropy": Link.LOGIT,
    "multiclassova": Link.LOGIT,
    "multiclass": Link.SOFTMAX,
    "poisson": Link.LOG,
    "gamma": Link.LOG,
    "tweedie": Link.LOG,
}
# A Booster with a custom objective records its task only through its metric.
_BINARY_METRIC = re.compile(r"^\[metric: .*\b(binary_\w+|auc|average_precision)\b", re.MULTILINE)


def make_adapter(estimator: Any) -> ModelAdapter | None:
    """Return the adapter for `estimator` if it is a LightGBM model."""
    return (
        LightGBMAdapter(estimator) if type(estimator).__module__.startswith("lightgbm.") else None
    )


class LightGBMAdapter(ModelAdapter):
    """Predicts through the Booster, which stops at its best iteration by default."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self._booster = getattr(estimator, "booster_", estimator)
        text = self._booster.model_to_string()
        self._dump = parse_lightgbm_dump(text)
        self._objective, *options = self._dump.header.get("objective", "custom").split()
        self._options = dict(option.partition(":")[::2] for option in options)
        declared = re.search(r"^\[categorical_feature: ([\d,]+)\]$", text, re.MULTILINE)
        self._declared_categorical_indices = (
            sorted(map(int, declared[1].split(","))) if declared else []
        )
        self._has_binary_metric = bool(_BINARY_METRIC.search(text))
        self._margin_count = int(self._dump.header["num_tree_per_iteration"])
        self._returns_margins = self._objective == "custom" and bool(self.classes)
        self._link = _LINKS.get(self._objective, Link.IDENTITY)
        if self._returns_margins:
            self._link = get_classifier_link(self._margin_count)
        self._category_lists = [tuple(names) for names in self._booster.pandas_categorical or ()]
        feature_infos = self._dump.header["feature_infos"].split()
        self._candidates = find_candidate_features(feature_infos, self._category_lists)
        self._is_complete = bool((self._candidates.sum(axis=1) == 1).all())
        self._categories = self._assign_category_lists_from_file()

    @property
    def notes(self) -> tuple[str, ...]:
        """See the base class."""
        if self._returns_margins:
            return (*super().notes, format_margin_note())
        return super().notes

    @property
    def description(self) -> str:
        """The wrapper's name, or the library's."""
        return "LightGBM" if self.estimator is self._booster else super().description

    @property
    def best_iteration(self) -> int | None:
        """Available from a pickle. A text file contains only the iterations up to it."""
        return self._booster.best_iteration if self._booster.best_iteration > 0 else None

    @property
    def classes(self) -> tuple[Any, ...]:
        """The wrapper's labels; a Booster numbers its classes from 0."""
        if self.estimator is not self._booster:
            return super().classes
        if self._margin_count > 1:
            return tuple(range(self._margin_count))
        is_custom_binary = self._objective == "custom" and self._has_binary_metric
        return (0, 1) if self._objective == "binary" or is_custom_binary else ()

    @property
    def has_predict_proba(self) -> bool:
        """Always True."""
        return True

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """Numeric and categorical features. The default names `Column_0`, ... are ignored."""
        names = self._booster.feature_name()
        has_default_names = names == [f"Column_{index}" for index in range(len(names))]
        is_undecided = np.asarray(self._candidates.any(axis=0) & (not self._is_complete))
        inputs = []
        for index, stored_name in enumerate(names):
            name = None if has_default_names else stored_name
            if index in self._categories:
                inputs.append(ModelInput(name, "category", self._categories[index]))
            else:
                inputs.append(ModelInput(name, None if is_undecided[index] else "number"))
        return tuple(inputs)

    @property
    def has_complete_metadata(self) -> bool:
        """Whether every category list is assigned to a feature."""
        return self._is_complete

    def infer_metadata(self, features: Any) -> "LightGBMAdapter":
        """Find the categorical features that the file does not identify, such as ordered ones."""
        features = pd.DataFrame(features)
        indices = assign_category_lists_by_values(
            features, self._category_lists, self._candidates, self._declared_categorical_indices
        )
        if indices is None:
            raise InputError(
                translate(
                    "The model was trained with {count} category columns, and its file does not "
                    "say which. Give a Parquet file or a DataFrame in which the same columns "
                    "have the category type as in training.",
                    count=len(self._category_lists),
                )
            )
        adapter = copy.copy(self)
        adapter._categories = dict(zip(indices, self._category_lists, strict=True))
        adapter._is_complete = True
        return adapter

    def to_native_types(self, features: Any) -> Any:
        """Cast the categorical features to their training dtypes."""
        return cast_categories(features, self._categories, unknown_is_missing=True)

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        return self.predict_encoded(self.encode(features))

    def encode(self, features: Any) -> Matrix:
        """Replace categories by training codes. LightGBM treats an unseen category as missing."""
        if isinstance(features, np.ndarray) and self._categories:
            features = pd.DataFrame(features)
        if isinstance(features, np.ndarray) and features.dtype != np.float64:
            return features.astype(np.float32)  # as LightGBM does with such an array
        return encode_categories(features, self._categories, unknown_is_missing=True)

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """See the base class."""
        data = sparse.csr_matrix(encoded) if sparse.issparse(encoded) else encoded
        outputs = np.asarray(self._booster.predict(data))
        if self._returns_margins:
            outputs = self._link.to_prediction(outputs)
        return to_output_matrix(outputs, len(self.classes))

    def get_native_importances(self) -> Floats:
        """Return the split counts, the default of `feature_importances_`."""
        return np.asarray(self._booster.feature_importance(), float)

    def extract_structure(self) -> ModelStructure:
        """Return the trees, scaled by the `sigmoid` option of a logistic objective."""
        ensemble = convert_lightgbm(self._dump, float(self._options.get("sigmoid", 1)))
        return build_booster_structure(ensemble, self._link, is_classifier=bool(self.classes))

    @property
    def can_refit(self) -> bool:
        """A text file stores the training parameters too, but not a custom objective."""
        is_known = self._objective != "custom" and "objective" in self._booster.params
        return super().can_refit or is_known

    def clone_unfitted(self) -> Any:
        """See the base class."""
        return super().clone_unfitted().set_params(**self._refit_parameters)

    def refit(self, features: Any, y: Any) -> ModelAdapter:
        """Train on the category codes, so that the copy keeps the same encoding."""
        import lightgbm

        parameters = self._booster.params | self._refit_parameters
        adapter = copy.copy(self)
        declared: Any = self._declared_categorical_indices or "auto"
        encoded = self.encode(features)
        rows = sparse.csr_matrix(encoded) if sparse.issparse(encoded) else encoded
        if self.estimator is self._booster:
            for key in ("categorical_feature", "categorical_column"):
                parameters.pop(key, None)
            data = lightgbm.Dataset(rows, y, categorical_feature=declared)
            adapter.estimator = adapter._booster = lightgbm.train(parameters, data)
        else:
            adapter.estimator = self.clone_unfitted().fit(rows, y, categorical_feature=declared)
            adapter._booster = adapter.estimator.booster_
        return adapter

    @property
    def _refit_parameters(self) -> dict[str, int]:
        """Overrides under LightGBM's primary names, which take precedence over their aliases."""
        rounds = self.best_iteration or self._booster.current_iteration()
        return {"num_iterations": rounds, "early_stopping_round": 0, "verbosity": -1}

    def _predict_labels(self, features: Any) -> Any:
        """With a custom objective, the wrapper's `predict` returns margins instead of labels."""
        return None if self._returns_margins else super()._predict_labels(features)

    def _assign_category_lists_from_file(self) -> dict[int, tuple[Any, ...]]:
        """Return the only possible assignment, or else the declared features as a first guess."""
        indices = (
            self._candidates.argmax(axis=1).tolist()
            if self._is_complete
            else self._declared_categorical_indices
        )
        if len(indices) != len(self._category_lists):
            return {}
        pairs = zip(indices, self._category_lists, self._candidates, strict=True)
        return {index: names for index, names, mask in pairs if mask[index]}
