"""Adapters for voting, stacking, calibration and transformed-target meta-estimators."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor

from explainers.models.base import ModelAdapter
from explainers.models.custom_links import CustomLink
from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.models.structure import ModelStructure
from explainers.trees.ensemble import UnsupportedTreesError
from explainers.utils.array_types import Floats, Matrix
from explainers.utils.compat.sklearn import calibrate_margins, replace_calibrated_estimator
from explainers.utils.i18n import translate


def make_wrapper_adapter(estimator: Any, member: ModelAdapter) -> "WrapperAdapter | None":
    """Return the adapter for an `estimator` that transforms the output of `member`, or None.

    The caller has moved the member's preprocessing steps into the enclosing `Model`.
    """
    wrapper = copy.copy(estimator)
    if isinstance(estimator, TransformedTargetRegressor):
        wrapper.regressor_ = member.estimator
        return TransformedTargetAdapter(wrapper, member)
    if isinstance(estimator, CalibratedClassifierCV):
        fold = estimator.calibrated_classifiers_[0]
        wrapper.calibrated_classifiers_ = [replace_calibrated_estimator(fold, member.estimator)]
        return CalibratedAdapter(wrapper, member)
    return None


class EnsembleAdapter(ModelAdapter):
    """Several models with the same inputs. Only the members know the kinds of those inputs."""

    def __init__(self, estimator: Any, members: Sequence[Model]) -> None:
        super().__init__(estimator)
        self.members = members

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """The merged inputs of the members, with the union of their categories."""
        schemas = [member.training_inputs for member in self.members if member.training_inputs]
        columns = super().inputs or (schemas[0] if schemas else ())
        return tuple(
            _merge_inputs(
                column, [schema[index] for schema in schemas if len(schema) == len(columns)]
            )
            for index, column in enumerate(columns)
        )

    @property
    def has_complete_metadata(self) -> bool:
        """Whether every member without preprocessing steps has complete metadata."""
        return all(member.steps or member.adapter.has_complete_metadata for member in self.members)

    def infer_metadata(self, features: Any) -> "EnsembleAdapter":
        """Infer the metadata of the members without preprocessing steps."""
        members = [
            member if member.steps else member.infer_metadata(features) for member in self.members
        ]
        return EnsembleAdapter(self.estimator, members)

    def to_native_types(self, features: Any) -> Any:
        """Return `features` in the dtypes that the members were fitted on."""
        converted = (
            member.adapter.to_native_types(features) for member in self.members if not member.steps
        )
        # All members were fitted on one table, so the first conversion serves them all.
        return next((candidate for candidate in converted if candidate is not features), features)

    def predict(self, features: Any) -> Floats:
        """Return the meta-estimator's own predictions."""
        return super().predict(self.to_native_types(features))


def _merge_inputs(column: ModelInput, member_inputs: list[ModelInput]) -> ModelInput:
    kinds = {member_input.kind for member_input in member_inputs}
    if "number" in kinds:
        return replace(column, kind="number")
    for member_input in member_inputs:
        if member_input.kind == "text":
            return replace(member_input, name=column.name)
    categories = dict.fromkeys(
        value for member_input in member_inputs for value in member_input.categories
    )
    return ModelInput(column.name, "category" if "category" in kinds else None, tuple(categories))


class WrapperAdapter(ModelAdapter):
    """A meta-estimator that applies a function to one member's output and shares its margin."""

    def __init__(self, estimator: Any, member: ModelAdapter) -> None:
        super().__init__(estimator)
        self._member = member

    @property
    def description(self) -> str:
        """The member's name and the wrapper's."""
        return f"{self._member.description} ({super().description})"

    @property
    def notes(self) -> tuple[str, ...]:
        """The member's notes."""
        return self._member.notes

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """The member's inputs."""
        return self._member.inputs

    @property
    def has_complete_metadata(self) -> bool:
        """Whether the member's metadata is complete."""
        return self._member.has_complete_metadata

    def infer_metadata(self, features: Any) -> "WrapperAdapter":
        """Infer the member's metadata."""
        return type(self)(self.estimator, self._member.infer_metadata(features))

    def to_native_types(self, features: Any) -> Any:
        """Return `features` in the member's dtypes."""
        return self._member.to_native_types(features)

    def predict(self, features: Any) -> Floats:
        """Return the meta-estimator's own predictions."""
        return super().predict(self.to_native_types(features))

    def get_native_importances(self) -> Floats | None:
        """Return the member's importances."""
        return self._member.get_native_importances()

    def encode(self, features: Any) -> Matrix:
        """Return the member's encoding."""
        return self._member.encode(features)

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """See the base class."""
        names = [column.name for column in self.inputs]
        rows = encoded if None in names else pd.DataFrame(encoded, columns=names)
        return self._vectorized_adapter.predict(rows)


class TransformedTargetAdapter(WrapperAdapter):
    """A regression that was fitted on a function of the target, such as its log."""

    def extract_structure(self) -> ModelStructure | None:
        """Return the member's structure, with the inverse target transform in its link."""
        if (structure := self._member.extract_structure()) is None:
            return None

        def to_target(margins: Floats) -> Floats:
            predictions = structure.link.to_prediction(margins)
            return np.ravel(self.estimator.transformer_.inverse_transform(predictions[:, None]))

        return ModelStructure(structure.margin_model, CustomLink(to_target))


class CalibratedAdapter(WrapperAdapter):
    """A classifier whose scores are calibrated to probabilities."""

    def extract_structure(self) -> ModelStructure | None:
        """Return the member's structure, with the calibration as its link."""
        if self.estimator.method == "isotonic":
            raise UnsupportedTreesError(
                translate("Isotonic calibration is not strictly monotonic.")
            )
        if len(self.classes) > 2:
            raise UnsupportedTreesError(
                translate("The calibration rescales each class in its own way.")
            )
        if (structure := self._member.extract_structure()) is None:
            return None
        (fold,) = self.estimator.calibrated_classifiers_
        calibrate = partial(calibrate_margins, fold, to_probability=structure.link.to_prediction)
        return ModelStructure(structure.margin_model, CustomLink(calibrate))
