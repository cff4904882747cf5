"""The adapter for InterpretML's explainable boosting machines (EBM), live or rebuilt from a file.

An EBM's margin is a sum of terms, each a lookup table over the bins of one or more features. On
every axis, index 0 is for a missing value and the last index is for an unseen category.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from explainers.models.base import ModelAdapter, to_float_matrix, to_output_matrix
from explainers.models.inputs import ModelInput
from explainers.models.links import Link
from explainers.models.model import make_not_fitted_error
from explainers.models.structure import ModelStructure
from explainers.trees.converters.lookup_tables import LookupTable, convert_lookup_tables
from explainers.utils.array_types import Floats

LINKS = {"identity": Link.IDENTITY, "log": Link.LOG, "logit": Link.LOGIT, "mlogit": Link.SOFTMAX}


class _SavedEBM(BaseEstimator):  # type: ignore[misc]
    """Holds a saved EBM's fitted attributes, and predicts without InterpretML."""

    def fit(self, *_: Any) -> None:
        """Raise an error. scikit-learn requires the method of anything that it treats as fitted."""
        raise NotImplementedError("An EBM that was read from a file cannot be fitted.")

    def _compute_margins(self, features: Any) -> Floats:
        adapter = EBMAdapter(self)
        margins = adapter.compute_margins(adapter.encode(features))
        return margins[:, 0] if margins.shape[1] == 1 else margins


class SavedEBMRegressor(RegressorMixin, _SavedEBM):  # type: ignore[misc]
    """A saved `ExplainableBoostingRegressor`."""

    def predict(self, features: Any) -> Floats:
        """Return the predicted values."""
        return LINKS[self.link_].to_prediction(self._compute_margins(features))


class SavedEBMClassifier(ClassifierMixin, _SavedEBM):  # type: ignore[misc]
    """A saved `ExplainableBoostingClassifier`."""

    def decision_function(self, features: Any) -> Floats:
        """Return the margins."""
        return self._compute_margins(features)

    def predict_proba(self, features: Any) -> Floats:
        """Return the class probabilities."""
        probabilities = LINKS[self.link_].to_prediction(self._compute_margins(features))
        return to_output_matrix(probabilities, len(self.classes_))

    def predict(self, features: Any) -> Any:
        """Return the most probable labels."""
        return self.classes_[self.predict_proba(features).argmax(axis=1)]


def make_adapter(estimator: Any) -> ModelAdapter | None:
    """Return the adapter for `estimator` if it is a fitted EBM."""
    is_live = type(estimator).__module__.startswith("interpret.") and hasattr(estimator, "bins_")
    if isinstance(estimator, _SavedEBM) and not hasattr(estimator, "bins_"):
        raise make_not_fitted_error(estimator)
    return EBMAdapter(estimator) if is_live or isinstance(estimator, _SavedEBM) else None


class EBMAdapter(ModelAdapter):
    """Encodes a category as its position, and an unseen one as the position after the last."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self._is_saved = isinstance(estimator, _SavedEBM)
        # For each categorical feature, the training values by the text that the EBM stores.
        self._categories = {
            index: _parse_categories(list(levels[0]))
            for index, levels in enumerate(estimator.bins_)
            if levels and isinstance(levels[0], Mapping)
        }

    @property
    def description(self) -> str:
        """The name of the library's class."""
        return super().description.replace("SavedEBM", "ExplainableBoosting")

    @property
    def has_independent_labels(self) -> bool:
        """False: its label is the most probable class."""
        return False

    @property
    def can_refit(self) -> bool:
        """Only the library's own object can be fitted."""
        return not self._is_saved

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """Numbers and categories. The default names `feature_0000`, ... are ignored."""
        names = list(map(str, self.estimator.feature_names_in_))
        has_default_names = names == [f"feature_{index:04}" for index in range(len(names))]
        return tuple(
            ModelInput(
                None if has_default_names else name,
                "category" if index in self._categories else "number",
                tuple(self._categories.get(index, {}).values()),
            )
            for index, name in enumerate(names)
        )

    def to_native_types(self, features: Any) -> Any:
        """Replace categories by their training text, because the EBM tells 1 from 1.0."""
        return self._decode(self.encode(features))

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        return super().predict(features if self._is_saved else self.to_native_types(features))

    def predict_encoded(self, encoded: Any) -> Floats:
        """See the base class."""
        return super().predict(self._decode(encoded))

    def encode(self, features: Any) -> Floats:
        """See the base class."""
        table = pd.DataFrame(features).copy(deep=False)
        for index, categories in self._categories.items():
            positions = {
                key: position for position, pair in enumerate(categories.items()) for key in pair
            }
            codes, values = pd.factorize(table.iloc[:, index])
            known = [positions.get(value, positions.get(str(value))) for value in values.tolist()]
            known = [len(categories) if position is None else position for position in known]
            table.isetitem(index, np.array([*known, np.nan])[codes])
        return np.asarray(to_float_matrix(table), np.float64)

    def compute_margins(self, encoded: Floats) -> Floats:
        """Return the sum of the terms, of shape (row_count, margin_count)."""
        margins = np.tile(self._intercepts, (len(encoded), 1))
        for table in self._list_tables():
            margins += table.look_up(encoded)
        return margins

    def extract_structure(self) -> ModelStructure | None:
        """Return one tree for each term, or None for a link that is not supported."""
        if (link := LINKS.get(self.estimator.link_)) is None:
            return None
        return ModelStructure(convert_lookup_tables(self._list_tables(), self._intercepts), link)

    @property
    def _intercepts(self) -> Floats:
        return np.atleast_1d(np.asarray(self.estimator.intercept_, float))

    def _decode(self, encoded: Floats) -> pd.DataFrame:
        table = pd.DataFrame(encoded, columns=list(self.estimator.feature_names_in_))
        for index, categories in self._categories.items():
            unseen_text = "".join(categories) + "?"
            codes = np.nan_to_num(encoded[:, index], nan=-1).astype(int)
            table.isetitem(index, pd.Categorical.from_codes(codes, [*categories, unseen_text]))
        return table

    def _list_tables(self) -> list[LookupTable]:
        """Return the terms. A feature has one binning for each term order, up to its last."""
        tables = []
        terms = zip(self.estimator.term_features_, self.estimator.term_scores_, strict=True)
        for feature_indices, term_scores in terms:
            scores = term_scores.reshape(*term_scores.shape[: len(feature_indices)], -1)
            cuts = []
            for axis, index in enumerate(feature_indices):
                bins = self.estimator.bins_[index][: len(feature_indices)][-1]
                if index in self._categories:
                    bin_indices = [0, *(bins.get(text, -1) for text in self._categories[index]), -1]
                    cuts.append(np.arange(len(bin_indices) - 2) + 0.5)
                else:
                    bin_indices = list(range(len(bins) + 2))
                    cuts.append(bins)
                scores = scores.take(bin_indices, axis)
            tables.append(LookupTable(tuple(feature_indices), cuts, scores))
        return tables


def _parse_categories(texts: list[str]) -> dict[str, Any]:
    """Return the value of each text: booleans or numbers if all were, and else the text itself."""
    if set(texts) <= {"False", "True"}:
        return {text: text == "True" for text in texts}
    for number_type in (int, float):
        try:
            numbers = {text: number_type(text) for text in texts}
        except ValueError:
            continue
        if all(str(number) == text and number == number for text, number in numbers.items()):
            return numbers
    return {text: text for text in texts}
