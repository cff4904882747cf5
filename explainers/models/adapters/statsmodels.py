"""Adapters for statsmodels results, fitted on a design matrix or with a formula."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from explainers.models.base import ModelAdapter, to_float_matrix, to_output_matrix
from explainers.models.custom_links import CustomLink
from explainers.models.inputs import ModelInput
from explainers.models.links import Link
from explainers.models.pipeline_inspection import to_category_tuple
from explainers.models.structure import LinearCoefficients, ModelStructure
from explainers.utils.array_types import Floats, Matrix
from explainers.utils.compat.statsmodels import build_design_matrix, get_multinomial_labels

# By the lowercase name of the link class. Matching on a base class would take CLogLog for Logit.
STANDARD_LINKS = {"identity": Link.IDENTITY, "log": Link.LOG, "logit": Link.LOGIT}

_CONSTANT_NAMES = ("const", "Intercept")
# Q("name"), `name`, or an identifier that is no attribute, function or keyword argument.
_FORMULA_VARIABLE = re.compile(
    r"""Q\(\s*(["'])(?P<quoted>.+?)\1\s*\)|`(?P<ticked>.+?)`|["'].*?["']"""
    r"|(?<![\w.])(?P<bare>[^\W\d]\w*)\b(?!\s*(\(|=(?!=)))"
)


def make_adapter(estimator: Any) -> ModelAdapter | None:
    """Return the adapter for `estimator` if it is a statsmodels result with regressors."""
    if not type(estimator).__module__.startswith("statsmodels."):
        return None
    if getattr(getattr(estimator, "model", None), "formula", None) is not None:
        return FormulaAdapter(estimator)
    has_regressors = getattr(getattr(estimator, "model", None), "exog_names", None)
    return DesignMatrixAdapter(estimator) if has_regressors else None


def get_binomial_classes(target_names: Sequence[Any]) -> tuple[Any, ...]:
    """Return the labels. A formula codes text as `y[a]`, `y[b]`, and the first is the success."""
    matches = [re.fullmatch(r".+?\[(.*)\]", str(name)) for name in target_names]
    levels = [match[1] for match in matches if match]
    return tuple(reversed(levels)) if len(levels) == 2 else (0, 1)


def find_constants(exog: Floats | None, names: Sequence[Any]) -> dict[int, float]:
    """Return the value of the constant column by its index. `exog` is None after `remove_data`."""
    if exog is None:
        return {index: 1.0 for index, name in enumerate(names) if name in _CONSTANT_NAMES}
    is_constant = (np.ptp(exog, axis=0) == 0) & (exog[0] != 0)
    return {int(index): exog[0, index] for index in np.flatnonzero(is_constant)[:1]}


class _ResultsAdapter(ModelAdapter):
    """statsmodels has one `predict` method, whose meaning depends on the model class."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self._model = estimator.model
        model_types = (*type(self._model).__mro__, type(getattr(self._model, "family", None)))
        self._class_names = {model_type.__name__ for model_type in model_types}

    @property
    def description(self) -> str:
        """The name of the model class."""
        return f"{type(self._model).__name__} (statsmodels)"

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels of a binomial, multinomial or ordinal model."""
        if "MultinomialModel" in self._class_names:
            return get_multinomial_labels(self._model)
        if "OrderedModel" in self._class_names:
            return to_category_tuple(self._model.labels)
        if self._class_names.isdisjoint(("BinaryModel", "Binomial")):
            return ()
        return get_binomial_classes(np.atleast_1d(self._model.endog_names).tolist())

    @property
    def has_predict_proba(self) -> bool:
        """Always True."""
        return True


class DesignMatrixAdapter(_ResultsAdapter):
    """statsmodels reads the design matrix by position, with the constant as one of its columns."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        names = list(map(str, self._model.exog_names))
        exog = self._model.exog
        # The names of extra parameters, such as `alpha`, follow those of the columns.
        if exog is None:
            names = names[: len(names) - getattr(self._model, "k_extra", 0)]
        else:
            names = names[: exog.shape[1]]
        constants = find_constants(exog, names)
        self._constant_row = np.array([constants.get(index, 0.0) for index in range(len(names))])
        self._input_indices = [index for index in range(len(names)) if index not in constants]
        self._names = [names[index] for index in self._input_indices]

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """`exog_names` without the constant. The names generated for an array do not count."""
        data = self._model.data
        is_array = isinstance(data.orig_exog, np.ndarray) or type(data).__name__ == "ModelData"
        return tuple(ModelInput(None if is_array else name, "number") for name in self._names)

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        return self.predict_encoded(to_float_matrix(features))

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """See the base class."""
        exog = np.tile(self._constant_row, (encoded.shape[0], 1))
        exog[:, self._input_indices] = encoded
        return to_output_matrix(self.estimator.predict(exog, transform=False), len(self.classes))

    def extract_structure(self) -> ModelStructure | None:
        """The coefficients and the link of a linear, generalized linear or binary model."""
        link: Link | CustomLink
        if len(self.classes) > 2 or "MultinomialModel" in self._class_names:
            return None
        if hasattr(self._model, "family"):
            inverse = self._model.family.link.inverse
            link_name = type(self._model.family.link).__name__.lower()
            link = (
                STANDARD_LINKS[link_name]
                if link_name in STANDARD_LINKS and not self.classes
                else CustomLink(
                    (lambda margins: inverse(margins).clip(0, 1)) if self.classes else inverse
                )
            )
        elif "BinaryModel" in self._class_names:
            link = CustomLink(self._model.cdf)
        elif not self._class_names.isdisjoint(("RegressionModel", "RLM", "CountModel")):
            link = Link.LOG if "CountModel" in self._class_names else Link.IDENTITY
        else:
            return None
        weights = np.asarray(self.estimator.params, float)[None, : len(self._constant_row)]
        return ModelStructure(
            LinearCoefficients(weights[:, self._input_indices], weights @ self._constant_row), link
        )


class FormulaAdapter(DesignMatrixAdapter):
    """The formula reads a DataFrame by name."""

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """The training columns that the right-hand side of the formula names."""
        training = self._model.data.frame
        terms = str(self._model.formula).partition("~")[2]
        is_coded: dict[str, bool] = {}  # whether `C()` makes categories of the column's numbers
        for match in _FORMULA_VARIABLE.finditer(terms):
            name = match["quoted"] or match["ticked"] or match["bare"]
            is_argument = bool(re.search(r"\bC\(\s*$", terms[: match.start()]))
            is_whole = terms[match.end() :].lstrip().startswith((",", ")"))
            is_coded[name] = is_coded.get(name, False) or (is_argument and is_whole)
        return tuple(
            _infer_model_input(name, pd.Series(training[name]), is_coded=is_coded[name])
            for name in is_coded
            if name in training
        )

    def predict(self, features: Any) -> Floats:
        """See the base class. statsmodels aligns its result by index, which must be unique."""
        outputs = self.estimator.predict(features.reset_index(drop=True))
        return to_output_matrix(outputs, len(self.classes))

    def encode(self, features: Any) -> Matrix:
        """Return the design matrix without its constant."""
        design = build_design_matrix(self.estimator, features.reset_index(drop=True))
        return to_float_matrix(design)[:, self._input_indices]


def _infer_model_input(name: str, values: pd.Series, *, is_coded: bool) -> ModelInput:
    if values.dtype.kind != "O" and not is_coded:
        return ModelInput(name, "number" if values.dtype.kind in "iuf" else None)
    return ModelInput(name, "category", to_category_tuple(values.astype("category").cat.categories))
