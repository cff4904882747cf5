"""A log-link model with an exposure, whose log is an offset in the margin."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from explainers.models.inputs import ModelInput
from explainers.models.links import Link
from explainers.models.model import Model
from explainers.models.prediction_errors import UnscorableRowsError
from explainers.models.structure import LinearCoefficients, ModelStructure
from explainers.trees.ensemble import TreeEnsemble, UnsupportedTreesError
from explainers.utils.array_types import Floats, Matrix, to_dense
from explainers.utils.i18n import translate


@dataclass(frozen=True, eq=False)
class ExposureModel(Model):
    """Predicts the expected count: `rate_model`'s prediction times the exposure.

    The exposure is the input at `exposure_index`: one of `rate_model`'s, or one more after them.
    The last encoded column is the offset, log(exposure) minus the adapter's `replaced_intercept`.
    """

    rate_model: Model
    exposure_index: int
    exposure_name: str

    @cached_property
    def inputs(self) -> tuple[ModelInput, ...]:
        """The inputs of `rate_model`, and the exposure unless it is one of them."""
        inputs = self.rate_model.inputs
        if self.exposure_index < len(inputs):
            return inputs
        is_named = all(model_input.name is not None for model_input in inputs)
        return (*inputs, ModelInput(self.exposure_name if is_named else None, "number"))

    @property
    def description(self) -> str:
        """See the base class."""
        return self.rate_model.description

    @property
    def can_refit(self) -> bool:
        """False, because each library takes the offset in its own way in training."""
        return False

    def predict(self, frame: pd.DataFrame) -> Floats:
        """Return the expected counts, of shape (row_count, 1)."""
        offsets = self._compute_offsets(frame)
        if not np.isfinite(offsets).all():
            raise UnscorableRowsError(
                translate(
                    "The exposure “{column}” must be a number above 0.", column=self.exposure_name
                )
            )
        return self.rate_model.predict(self._select_rate_inputs(frame)) * np.exp(offsets)

    def encode(self, frame: pd.DataFrame) -> Matrix:
        """Append the offset to the encoded columns of `rate_model`."""
        blocks = [
            self.rate_model.encode(self._select_rate_inputs(frame)),
            self._compute_offsets(frame),
        ]
        if sparse.issparse(blocks[0]):
            return sparse.csr_array(sparse.hstack(blocks, "csr"))
        return np.hstack(blocks)

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """See the base class."""
        rates = self.rate_model.predict_encoded(encoded[:, :-1])
        return rates * np.exp(get_offsets(encoded))[:, None]

    def _select_rate_inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.iloc[:, : len(self.rate_model.inputs)]

    def _compute_offsets(self, frame: pd.DataFrame) -> Floats:
        exposures = frame.iloc[:, self.exposure_index].to_numpy(float, na_value=np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(exposures)[:, None] - self.adapter.replaced_intercept


def add_exposure(model: Model, exposure_index: int, exposure_name: str) -> ExposureModel:
    """Return `model` with the input at `exposure_index` as its exposure."""
    digest = hashlib.sha256(repr((model.digest, "exposure", exposure_index)).encode()).hexdigest()
    return ExposureModel(
        model.steps,
        model.adapter,
        model.threshold,
        digest,
        model,
        exposure_index,
        exposure_name,
        file_hash=model.file_hash,
    )


def remove_exposure(model: Model) -> Model:
    """Return `model` as it was before `add_exposure`."""
    return model.rate_model if isinstance(model, ExposureModel) else model


def add_offset_coefficient(structure: ModelStructure) -> ModelStructure | None:
    """Return `structure` for the encoded columns of an `ExposureModel`, or None for a network.

    Trees are unchanged, because their backend adds the offset.
    """
    margin_model = structure.margin_model
    if not isinstance(margin_model, LinearCoefficients):
        return structure if isinstance(margin_model, TreeEnsemble) else None
    weights = np.hstack([margin_model.weights, [[1.0]]])
    return ModelStructure(LinearCoefficients(weights, margin_model.intercepts), structure.link)


def get_offsets(encoded: Matrix) -> Floats:
    """Return the offset of each row that an `ExposureModel` has `encoded`."""
    return to_dense(encoded[:, -1:])[:, 0].copy()


def has_log_link(model: Model) -> bool:
    """Return whether `model` is a regression whose prediction is the exponential of its margin."""
    if model.classes:
        return False
    try:
        structure = model.adapter.extract_structure()
    except UnsupportedTreesError:
        return False
    return structure is not None and structure.link is Link.LOG
