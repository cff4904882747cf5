"""The adapter for CatBoost models. It never lets CatBoost write files."""

import copy
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from explainers.models.base import ModelAdapter, to_float_matrix, to_output_matrix
from explainers.models.custom_links import CustomLink
from explainers.models.inputs import ModelInput
from explainers.models.links import Link
from explainers.models.probabilities import get_classifier_link
from explainers.models.structure import ModelStructure, build_booster_structure
from explainers.trees.converters.catboost import convert_catboost
from explainers.utils.array_types import Floats, Matrix, to_dense
from explainers.utils.compat import catboost as compat
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_LINKS = {
    "Logloss": Link.LOGIT,
    "CrossEntropy": Link.LOGIT,
    "Focal": Link.LOGIT,
    "MultiLogloss": Link.LOGIT,
    "MultiCrossEntropy": Link.LOGIT,
    "MultiClassOneVsAll": Link.LOGIT,
    "MultiClass": Link.SOFTMAX,
    "Poisson": Link.LOG,
    "Tweedie": Link.LOG,
}
_MULTILABEL_LOSSES = ("MultiLogloss", "MultiCrossEntropy")
_UNCERTAINTY_LOSS = "RMSEWithUncertainty"
_CUSTOM_LOSS = "PythonUserDefined"
_CLASSIFICATION_METRICS = (
    *("AUC", "Accuracy", "BalancedAccuracy", "BrierScore", "CrossEntropy", "F", "F1", "Kappa"),
    *("Logloss", "MCC", "MultiClass", "PRAUC", "Precision", "Recall", "TotalF1"),
)
_PREDICTION_TYPES = {Link.IDENTITY: "RawFormulaVal", Link.LOG: "Exponent"}

# Conversions that restore what parsing a table can remove from a category's text.
_TEXT_CONVERSIONS: tuple[Callable[[str], str], ...] = (
    str,
    " {}".format,
    "{}.0".format,
    *(f"{{:0>{width}}}".format for width in range(2, 9)),
    lambda text: {"1": "True", "0": "False"}.get(text, text),
    str.lower,
    str.upper,
)
_MISSING_TOKENS = ("nan", "NA", "None", "", "N/A", "NaN", "null", "<NA>")
_EXCLUDED_REFIT_PREFIXES = (
    "od_",
    "use_best_model",
    "best_model",
    "verbose",
    "logging_level",
    "task_type",
)
_UNSEEN_CATEGORY = "\x01never seen"
_PROBE_ROW_COUNT = 40
_PROBE_VALUE_COUNT = 12


class _CategoryFormat(NamedTuple):
    """The text form that one column's categories had in training."""

    convert: Callable[[str], str] = str
    missing: str | None = None

    def format_value(self, value: Any) -> str:
        is_integer = isinstance(value, float) and value.is_integer()
        return self.convert(str(int(value) if is_integer else value))


def make_adapter(estimator: Any) -> ModelAdapter | None:
    """Return the adapter for `estimator` if it is a CatBoost model."""
    return (
        CatBoostAdapter(estimator) if type(estimator).__module__.startswith("catboost.") else None
    )


def _find_trained_class_indices(estimator: Any) -> list[int]:
    """Return the indices in `classes_` of the trained classes, or [] if all were trained.

    `classes_count` and `class_names` can add classes that have no trees and probability 0.
    """
    metadata = estimator.get_metadata()
    if "class_params" not in metadata:
        return []
    indices = list(map(int, json.loads(metadata["class_params"])["class_to_label"]))
    return indices if 1 < len(indices) < len(estimator.classes_) else []


class CatBoostAdapter(ModelAdapter):
    """CatBoost stores category hashes instead of names, so their text form is inferred."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self._loss = compat.get_loss_function(estimator).partition(":")[0]
        # The result of `sum_models` has no training parameters.
        self._has_parameters = "params" in estimator.get_metadata()
        self._class_indices = _find_trained_class_indices(estimator)
        self._margin_count = int(np.size(estimator.get_scale_and_bias()[1]))
        if self._loss in _LINKS or not self._is_classifier():
            self._link = _LINKS.get(self._loss, Link.IDENTITY)
        else:  # a custom loss
            self._link = get_classifier_link(self._margin_count)
        self._categorical_indices: list[int] = estimator.get_cat_feature_indices()
        self._text_indices: list[int] = estimator.get_text_feature_indices()
        self._output_index: int | None = None
        self._category_formats: dict[int, _CategoryFormat] = {}

    def _is_classifier(self) -> bool:
        """With a custom loss, `classes_` is only filled for some values of `eval_metric`."""
        if len(self.estimator.classes_) or type(self.estimator).__name__ == "CatBoostClassifier":
            return True
        if type(self.estimator).__name__ != "CatBoost" or not self._loss.startswith(_CUSTOM_LOSS):
            return False
        metric = self.estimator.get_all_params().get("eval_metric", "")
        return metric.partition(":")[0] in _CLASSIFICATION_METRICS

    @property
    def best_iteration(self) -> int | None:
        """The tree count, if `use_best_model` truncated the ensemble."""
        if not self._has_parameters:
            return None
        rounds = self.estimator.tree_count_
        parameters = self.estimator.get_all_params()
        is_truncated = parameters.get("use_best_model") and rounds < parameters.get("iterations", 0)
        return rounds if is_truncated else None

    @property
    def cutoff(self) -> float:
        """The value stored by `set_probability_threshold`."""
        return compat.get_probability_threshold(self.estimator)

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes seen in training. A model fitted on probabilities has no labels."""
        if self._loss in _MULTILABEL_LOSSES:
            return (0, 1)
        if self._class_indices:
            labels = super().classes
            return tuple(labels[index] for index in self._class_indices)
        class_count = {Link.LOGIT: 2, Link.SOFTMAX: self._margin_count}.get(self._link, 0)
        return super().classes or tuple(range(class_count))

    @property
    def target_count(self) -> int:
        """The number of targets, labels or quantiles, until one is selected."""
        return self._margin_count if self.output_names and not self.has_default_output else 1

    @property
    def output_names(self) -> tuple[str, ...]:
        """The quantiles, the parameters of the distribution, or the target indices."""
        is_multiclass = bool(self.classes) and self._loss not in _MULTILABEL_LOSSES
        if self._output_index is not None or self._margin_count == 1 or is_multiclass:
            return ()
        if self.has_default_output:
            return ("mean", "variance")
        return tuple(map(str, self._read_quantiles() or range(self._margin_count)))

    @property
    def has_default_output(self) -> bool:
        """Whether it predicts a distribution, whose mean is the default."""
        return self._loss == _UNCERTAINTY_LOSS

    def select_output(self, output_index: int) -> "CatBoostAdapter":
        """See the base class."""
        adapter = copy.copy(self)
        adapter._output_index = output_index
        return adapter

    @property
    def quantile(self) -> float | None:
        """The quantile of the selected output, for the pinball loss."""
        quantiles = self._read_quantiles()
        return quantiles[self._output_index or 0] if quantiles else super().quantile

    def _read_quantiles(self) -> list[float]:
        if self._loss != "MultiQuantile":
            return []
        match = re.search(r"alpha=([^;]+)", self.estimator.get_all_params()["loss_function"])
        return list(map(float, match[1].split(","))) if match else []

    @property
    def _predicts_variance(self) -> bool:
        return self.has_default_output and self._output_index == 1

    @property
    def has_predict_proba(self) -> bool:
        """Always True."""
        return True

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """Numeric, categorical and text features. The default names `0`, `1`, ... are ignored."""
        names = self.estimator.feature_names_
        has_default_names = names == [str(index) for index in range(len(names))]
        string_indices = {*self._categorical_indices, *self._text_indices}
        return tuple(
            ModelInput(
                None if has_default_names else name,
                "category" if index in string_indices else "number",
            )
            for index, name in enumerate(names)
        )

    @property
    def has_complete_metadata(self) -> bool:
        """Whether the text form of every categorical feature is known."""
        return len(self._category_formats) == len(self._categorical_indices)

    def infer_metadata(self, features: Any) -> "CatBoostAdapter":
        """Choose for each column the text form in which the model recognizes the most values.

        A wrong form raises no error: CatBoost treats it as an unseen category.
        """
        table = pd.DataFrame(features)
        adapter = copy.copy(self)
        sample = table.sample(min(len(table), _PROBE_ROW_COUNT), random_state=0)
        probe_adapter = copy.copy(self)
        probe_adapter._category_formats = dict.fromkeys(
            self._categorical_indices, _CategoryFormat(missing=_UNSEEN_CATEGORY)
        )
        sample = probe_adapter.to_native_types(sample)
        adapter._category_formats = {
            index: self._infer_category_format(table.iloc[:, index], sample, index)
            for index in self._categorical_indices
        }
        return adapter

    def to_native_types(self, features: Any) -> Any:
        """Convert categories to the text that CatBoost hashes."""
        if not self._categorical_indices:
            return sparse.csr_matrix(features) if sparse.issparse(features) else features
        table = pd.DataFrame(features).copy(deep=False)
        for index in self._categorical_indices:
            codes, texts = self._format_categories(table.iloc[:, index], index)
            table.isetitem(index, pd.Categorical.from_codes(codes, pd.Index(texts, object)))
        return table

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        prediction_type = _PREDICTION_TYPES.get(self._link, "Probability")
        if self._predicts_variance:
            prediction_type = _UNCERTAINTY_LOSS
        outputs = self._predict_as(self.to_native_types(features), prediction_type)
        if self._output_index is not None or self.has_default_output:
            outputs = outputs[:, self._output_index or 0]
        elif self._class_indices:
            outputs = outputs[:, self._class_indices]
        return to_output_matrix(outputs, len(self.classes))

    def _predict_as(self, rows: Any, prediction_type: str) -> Any:
        """Call `predict`. A ranker's takes no `prediction_type`, and returns raw scores."""
        if type(self.estimator).__name__ == "CatBoostRanker":
            return self.estimator.predict(rows)
        return self.estimator.predict(rows, prediction_type=prediction_type)

    def encode(self, features: Any) -> Matrix:
        """Replace each category by its index among the values of the one-hot splits."""
        if not self._categorical_indices:
            return to_float_matrix(features)
        table = pd.DataFrame(features).copy(deep=False)
        for index in self._categorical_indices:
            codes, texts = self._format_categories(table.iloc[:, index], index)
            table.isetitem(index, self._get_one_hot_indices(texts, index)[codes])
        return to_float_matrix(table)

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """Unavailable with categorical features, whose encoding is not invertible."""
        if self._categorical_indices:
            raise NotImplementedError
        return self.predict(to_dense(encoded))

    def extract_structure(self) -> ModelStructure:
        """Return the trees, with the model's scale and bias applied."""
        scale, bias = self.estimator.get_scale_and_bias()
        biases = np.zeros(len(self.classes) if len(self.classes) > 2 else 1) + bias
        serialized = compat.serialize_model(self.estimator)
        ensemble = convert_catboost(serialized, scale, biases)
        if self._output_index is not None or self.has_default_output:
            ensemble = replace(ensemble, outputs=[ensemble.outputs[self._output_index or 0]])
        if self._predicts_variance:  # the margin is the log of the standard deviation
            return ModelStructure(ensemble, CustomLink(lambda margins: np.exp(2 * margins)))
        return build_booster_structure(ensemble, self._link, is_classifier=bool(self.classes))

    @property
    def can_refit(self) -> bool:
        """False if the model does not store its training parameters or its loss."""
        has_loss = self._has_parameters and not self._loss.startswith(_CUSTOM_LOSS)
        return has_loss and self._output_index is None

    def clone_unfitted(self) -> Any:
        """See the base class. A file loads as plain `CatBoost`, whose constructor takes a dict."""
        import catboost

        stored = compat.get_training_parameters(self.estimator)
        parameters = {
            key: stored[key] for key in stored if not key.startswith(_EXCLUDED_REFIT_PREFIXES)
        } | {
            "iterations": self.estimator.tree_count_,
            "learning_rate": self.estimator.learning_rate_,
            "loss_function": compat.get_loss_function(self.estimator),
            "cat_features": self._categorical_indices,
            "text_features": self._text_indices,
            "allow_writing_files": False,
            "logging_level": "Silent",
        }
        model_class = type(self.estimator)
        return (
            model_class(parameters)
            if model_class is catboost.CatBoost
            else model_class(**parameters)
        )

    def refit(self, features: Any, y: Any) -> ModelAdapter:
        """See the base class. The copy keeps the inferred category formats."""
        adapter = copy.copy(self)
        adapter.estimator = self.clone_unfitted().fit(self.to_native_types(features), y)
        adapter._class_indices = _find_trained_class_indices(adapter.estimator)
        return adapter

    def _get_one_hot_indices(self, texts: Iterable[str], feature_index: int) -> Floats:
        """Return the index of each text. Those that no split tests share the last index."""
        categorical_index = self._categorical_indices.index(feature_index)
        return np.array(compat.get_one_hot_indices(self.estimator, texts, categorical_index), float)

    def _format_categories(self, values: pd.Series, feature_index: int) -> tuple[Any, list[str]]:
        """Return `values` as codes into a list of unique training-form texts."""
        category_format = self._category_formats.get(feature_index, _CategoryFormat())
        codes, unique_values = pd.factorize(values)
        texts = [category_format.format_value(value) for value in unique_values.tolist()]
        if (codes < 0).any():
            if category_format.missing is None:
                raise InputError(
                    translate("CatBoost cannot score a missing “{column}”.", column=values.name)
                )
            texts.append(category_format.missing)
        text_codes, unique_values = pd.factorize(np.array(texts, object))
        return text_codes[codes], unique_values.tolist()

    def _infer_category_format(
        self, values: pd.Series, sample: pd.DataFrame, feature_index: int
    ) -> _CategoryFormat:
        frequent_values = values.value_counts().index[:_PROBE_VALUE_COUNT].tolist()
        texts_by_conversion = {
            convert: {_CategoryFormat(convert).format_value(value) for value in frequent_values}
            for convert in _TEXT_CONVERSIONS
        }
        texts = sorted(set(_MISSING_TOKENS).union(*texts_by_conversion.values()))
        if not (known_texts := self._find_known_texts(sample, feature_index, texts)):
            return _CategoryFormat(missing=_MISSING_TOKENS[0])  # the model ignores the column
        best = max(
            texts_by_conversion, key=lambda convert: len(texts_by_conversion[convert] & known_texts)
        )
        return _CategoryFormat(
            best, next((token for token in _MISSING_TOKENS if token in known_texts), None)
        )

    def _find_known_texts(
        self, sample: pd.DataFrame, feature_index: int, texts: list[str]
    ) -> set[str]:
        """Return the `texts` that a split tests, or that predict unlike an unseen category."""
        candidates = np.array([_UNSEEN_CATEGORY, *texts], object)
        rows = sample.iloc[np.tile(np.arange(len(sample)), len(candidates))]
        rows.isetitem(feature_index, pd.Categorical(candidates.repeat(len(sample))))
        margins = self._predict_as(rows, "RawFormulaVal").reshape(len(candidates), -1)
        one_hot_indices = self._get_one_hot_indices(candidates, feature_index)
        changes_margin = (margins != margins[0]).any(axis=1)
        return set(candidates[changes_margin | (one_hot_indices != one_hot_indices[0])])
