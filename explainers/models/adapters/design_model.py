"""`DesignModel`, a generalized linear model rebuilt from saved coefficients, and its adapter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explainers.models.base import ModelAdapter, to_output_matrix
from explainers.models.custom_links import AnyLink
from explainers.models.inputs import ModelInput
from explainers.models.structure import LinearCoefficients, ModelStructure
from explainers.utils.array_types import Floats, Matrix


@dataclass(frozen=True)
class DesignModel:
    """Predicts `link(build_design(features) @ weights + intercept)`."""

    description: str
    inputs: tuple[ModelInput, ...]
    classes: tuple[Any, ...]
    build_design: Callable[[pd.DataFrame], Matrix]
    weights: Floats
    intercept: float
    link: AnyLink

    def predict(self, features: Any) -> Floats:
        """Return the mean response, which for a binary model is that of its second class."""
        return self.predict_design(self.build_design(features))

    def predict_design(self, design: Matrix) -> Floats:
        """Like `predict`, for the output of `build_design`."""
        return self.link.to_prediction(np.asarray(design @ self.weights) + self.intercept)


def make_adapter(estimator: Any) -> ModelAdapter | None:
    """Return the adapter for `estimator` if it is a `DesignModel`."""
    return DesignModelAdapter(estimator) if isinstance(estimator, DesignModel) else None


class DesignModelAdapter(ModelAdapter):
    """The encoded columns are those of the design matrix, without its constant."""

    estimator: DesignModel

    @property
    def description(self) -> str:
        """The name of the saved model's class."""
        return self.estimator.description

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels of a binomial model."""
        return self.estimator.classes

    @property
    def has_predict_proba(self) -> bool:
        """Always True."""
        return True

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """The columns that the design reads."""
        return self.estimator.inputs

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        return to_output_matrix(self.estimator.predict(features), len(self.classes))

    def encode(self, features: Any) -> Matrix:
        """Return the design matrix."""
        return self.estimator.build_design(features)

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """See the base class."""
        return to_output_matrix(self.estimator.predict_design(encoded), len(self.classes))

    def extract_structure(self) -> ModelStructure:
        """Return the coefficients and the link."""
        model = self.estimator
        coefficients = LinearCoefficients(model.weights[None], np.array([model.intercept]))
        return ModelStructure(coefficients, model.link)
