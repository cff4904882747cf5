"""The adapter for XGBoost's Booster and its scikit-learn wrappers."""

import copy
import json
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import pandas as pd
from scipy import sparse

from explainers.models.base import ModelAdapter, to_output_matrix
from explainers.models.categories import UnnamedCategoriesError, cast_categories, encode_categories
from explainers.models.inputs import ModelInput
from explainers.models.links import Link
from explainers.models.quantiles import read_xgboost_quantiles
from explainers.models.structure import ModelStructure, build_booster_structure
from explainers.trees.converters import xgboost
from explainers.utils.array_types import Floats, Matrix
from explainers.utils.i18n import translate

_LINKS = {
    "binary:logistic": Link.LOGIT,
    "binary:logitraw": Link.LOGIT,
    "reg:logistic": Link.LOGIT,
    "multi:softprob": Link.SOFTMAX,
    "multi:softmax": Link.SOFTMAX,
    "count:poisson": Link.LOG,
    "reg:gamma": Link.LOG,
    "reg:tweedie": Link.LOG,
    "survival:cox": Link.LOG,
    "survival:aft": Link.LOG,
}
_MARGIN_OBJECTIVES = ("binary:logitraw", "multi:softmax")  # they return no probabilities
_UNCERTAINTY_OBJECTIVE = "reg:normal"
_UNCERTAINTY_OUTPUTS = ("mean", "log_variance")


def make_adapter(estimator: Any) -> ModelAdapter | None:
    """Return the adapter for `estimator` if it is an XGBoost model."""
    return XGBoostAdapter(estimator) if type(estimator).__module__.startswith("xgboost.") else None


def read_learner(booster: Any) -> dict[str, Any]:
    """Return the "learner" object of the Booster's JSON dump, which includes the trees."""
    text = booster.save_raw("json")
    try:
        return orjson.loads(text)["learner"]
    except orjson.JSONDecodeError:  # older models have NaN for a threshold at a split on categories
        return json.loads(text)["learner"]


class XGBoostAdapter(ModelAdapter):
    """Predicts through the Booster, so that a wrapper and its Booster give the same numbers."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        booster = estimator.get_booster() if hasattr(estimator, "get_booster") else estimator
        self._learner = read_learner(booster)
        gradient_booster = self._learner["gradient_booster"]
        # A linear booster keeps only the weights of its last round.
        self._is_linear = gradient_booster["name"] == "gblinear"
        # XGBoost stores the categories from 3.1 on. Slicing a Booster drops them.
        self._stored_encodings = (
            gradient_booster.get("gbtree", gradient_booster)["model"].get("cats", {}).get("enc")
        )
        best_iteration = None if self._is_linear else booster.attr("best_iteration")
        self._stops_early = (
            best_iteration is not None and int(best_iteration) + 1 < booster.num_boosted_rounds()
        )
        self._booster = booster
        if best_iteration is not None and self._stops_early:
            self._booster = booster[: int(best_iteration) + 1]
            self._learner = read_learner(self._booster)
        missing_value = getattr(estimator, "missing", None)
        self._missing = np.nan if missing_value is None else float(missing_value)
        self._objective = self._learner["objective"]["name"]
        self._output_count = int(self._learner["learner_model_param"].get("num_target", 1))
        self._output_index: int | None = None
        self._link = _LINKS.get(self._objective, Link.IDENTITY)
        types = self._booster.feature_types or ()
        self._categories = {
            index: self._read_category_names(index)
            for index, kind in enumerate(types)
            if kind == "c"
        }

    @property
    def description(self) -> str:
        """The wrapper's name, or the library's."""
        return super().description if hasattr(self.estimator, "get_booster") else "XGBoost"

    @property
    def best_iteration(self) -> int | None:
        """The number of rounds in use, if early stopping discarded later ones."""
        return self._booster.num_boosted_rounds() if self._stops_early else None

    @property
    def classes(self) -> tuple[Any, ...]:
        """XGBoost numbers its classes from 0."""
        if self._objective.startswith("binary:"):
            return (0, 1)
        class_count = int(self._learner["learner_model_param"]["num_class"])
        return super().classes or tuple(range(class_count))

    @property
    def target_count(self) -> int:
        """See the base class."""
        return self._output_count if self.output_names and not self.has_default_output else 1

    @property
    def output_names(self) -> tuple[str, ...]:
        """The quantiles, the parameters of the distribution, or the target indices."""
        if self._output_index is not None:
            return ()
        if self.has_default_output:
            return _UNCERTAINTY_OUTPUTS
        if self._output_count == 1:
            return ()
        return tuple(map(str, read_xgboost_quantiles(self.estimator) or range(self._output_count)))

    @property
    def has_default_output(self) -> bool:
        """Whether it predicts a distribution, whose mean is the default."""
        return bool(self._objective == _UNCERTAINTY_OBJECTIVE)

    def select_output(self, output_index: int) -> "XGBoostAdapter":
        """See the base class."""
        adapter = copy.copy(self)
        adapter._output_index = output_index
        return adapter

    @property
    def quantile(self) -> float | None:
        """The quantile of the selected output, for the pinball loss."""
        quantiles = read_xgboost_quantiles(self.estimator)
        return quantiles[self._output_index or 0] if quantiles else None

    @property
    def can_refit(self) -> bool:
        """False for one of several outputs, which were fitted together."""
        return super().can_refit and self._output_index is None

    @property
    def replaced_intercept(self) -> float:
        """The log of `base_score`, which XGBoost stores but ignores when given a `base_margin`."""
        return self._link.to_margin(self._read_base_scores()[0]) if self._link is Link.LOG else 0.0

    @property
    def has_predict_proba(self) -> bool:
        """False for the hinge loss, which returns only labels."""
        return bool(self._objective != "binary:hinge")

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """Numbers, and native categories with their names where the file has them."""
        names = self._booster.feature_names or [None] * self._booster.num_features()
        return tuple(
            ModelInput(name, "category", self._categories[index])
            if index in self._categories
            else ModelInput(name, "number")
            for index, name in enumerate(names)
        )

    @property
    def has_complete_metadata(self) -> bool:
        """Whether every category has its name."""
        return all(self._categories.values())

    def infer_metadata(self, features: Any) -> "XGBoostAdapter":
        """Infer from `features` the category names that the file omits or truncates."""
        adapter = copy.copy(self)
        if isinstance(features, pd.DataFrame):
            adapter._categories = {
                index: names or self._infer_category_names(index, features.iloc[:, index])
                for index, names in self._categories.items()
            }
        return adapter

    def to_native_types(self, features: Any) -> Any:
        """Cast the categorical features to their training dtypes."""
        return cast_categories(features, self._categories, unknown_is_missing=False)

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        return self.predict_encoded(self.encode(features))

    def encode(self, features: Any) -> Matrix:
        """Replace categories by their training codes."""
        known_categories = {index: names for index, names in self._categories.items() if names}
        return encode_categories(features, known_categories, unknown_is_missing=False)

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """See the base class."""
        data = sparse.csr_matrix(encoded) if sparse.issparse(encoded) else encoded
        needs_link = self._objective in _MARGIN_OBJECTIVES
        if self._is_linear:
            from xgboost import DMatrix  # a matching environment has XGBoost only if it needs it

            matrix = DMatrix(data, missing=self._missing)
            outputs = self._booster.predict(
                matrix, output_margin=needs_link, validate_features=False
            )
        else:
            outputs = self._booster.inplace_predict(
                data,
                missing=self._missing,
                predict_type="margin" if needs_link else "value",
                validate_features=False,
            )
        if needs_link:
            outputs = self._link.to_prediction(outputs.astype(np.float64))
        if self._output_index is not None or self.has_default_output:
            outputs = outputs[:, self._output_index or 0]
        return to_output_matrix(outputs, len(self.classes))

    def get_native_importances(self) -> Floats:
        """Return the mean split gains, the default of `feature_importances_`."""
        gains: dict[str, Any] = self._booster.get_score(
            importance_type="weight" if self._is_linear else "gain"
        )
        names = self._booster.feature_names or map("f{}".format, range(len(self.inputs)))
        return np.array([np.abs(gains.get(name, 0.0)).mean() for name in names])

    def extract_structure(self) -> ModelStructure:
        """Return the trees. `base_score` is a prediction, except for softmax and `logitraw`."""
        biases = self._read_base_scores()
        if self._link is Link.SOFTMAX:
            biases *= len(self.classes) // len(biases)
        elif self._objective != "binary:logitraw":
            biases = [self._link.to_margin(bias) for bias in biases]
        if len(biases) == 1:  # older releases share one base score between the targets
            biases *= self._output_count
        ensemble = xgboost.convert_xgboost(self._learner, biases, self._missing)
        if self._output_index is not None or self.has_default_output:
            ensemble = replace(ensemble, outputs=[ensemble.outputs[self._output_index or 0]])
        return build_booster_structure(ensemble, self._link, is_classifier=bool(self.classes))

    def clone_unfitted(self) -> Any:
        """Return a copy with the number of rounds in use. Only a wrapper stores its parameters."""
        rounds = self.best_iteration or self.estimator.n_estimators
        unfitted = super().clone_unfitted()
        return unfitted.set_params(n_estimators=rounds, early_stopping_rounds=None, callbacks=None)

    def _read_base_scores(self) -> list[float]:
        base_scores = self._learner["learner_model_param"]["base_score"].strip("[]").split(",")
        return [float(np.float32(score)) for score in base_scores]

    def _get_stored_encoding(self, feature_index: int) -> dict[str, Any]:
        """Return the stored encoding of one feature's categories."""
        records = self._stored_encodings
        return dict(records[feature_index]) if records else {"values": []}

    def _read_category_names(self, feature_index: int) -> tuple[Any, ...]:
        record = self._get_stored_encoding(feature_index)
        if "offsets" not in record:
            return tuple(record["values"])
        text = _to_bytes(record.get("utf8_bytes") or record.get("values", []))
        if "values" in record and not text.isascii():
            return ()  # this older layout counts characters but stores bytes, and so cuts names
        return tuple(text[start:end].decode() for start, end in pairwise(record["offsets"]))

    def _infer_category_names(self, feature_index: int, values: pd.Series) -> tuple[Any, ...]:
        record = self._get_stored_encoding(feature_index)
        names = tuple(values.astype("category").cat.categories)
        if record.get("values"):
            if _matches_stored_encoding(names, record):
                return names
        elif isinstance(values.dtype, pd.CategoricalDtype):
            if len(names) > self._find_max_code(feature_index):
                return names
        elif pd.api.types.is_numeric_dtype(values) and (
            not self._booster.feature_names or names == tuple(range(len(names)))
        ):
            return ()  # fitted on codes, or on values that are their own codes
        raise UnnamedCategoriesError(
            translate(
                "The model's file does not name the categories of “{column}”, and the table does "
                "not determine them: one that it lacks would shift the others. List all those that "
                "training had, in the same order, which pandas makes alphabetical.",
                column=values.name,
            )
        )

    def _find_max_code(self, feature_index: int) -> int:
        """Return the highest category code in any split on the feature."""
        booster = self._learner["gradient_booster"]
        codes = (
            code
            for tree in booster.get("gbtree", booster)["model"].get("trees", ())
            for node, start, size in zip(
                tree["categories_nodes"],
                tree["categories_segments"],
                tree["categories_sizes"],
                strict=True,
            )
            if tree["split_indices"][node] == feature_index
            for code in tree["categories"][start : start + size]
        )
        return int(max(codes, default=0))


def _to_bytes(signed_bytes: list[int]) -> bytes:
    return bytes(value % 256 for value in signed_bytes)


def _matches_stored_encoding(names: tuple[Any, ...], record: dict[str, Any]) -> bool:
    """Return whether storing `names` would produce `record`, complete or truncated."""
    encoded = [str(name).encode() for name in names]
    lengths = np.diff(record["offsets"]).tolist()
    same_lengths = lengths in ([len(str(name)) for name in names], list(map(len, encoded)))
    return same_lengths and b"".join(encoded).startswith(_to_bytes(record["values"]))
