"""A hash of a model and its feature values that is independent of the table's file format."""

import hashlib

import numpy as np
import pandas as pd

from explainers.io.matching.column_types import contains_none
from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.utils.weights import Weights


def compute_fingerprint(model: Model, rows: pd.DataFrame, weights: Weights = None) -> str:
    """Return 32 hex digits that identify `model`, the names and values in `rows`, and `weights`."""
    digest = hashlib.sha256(repr((model.digest, list(rows.columns), len(rows))).encode())
    for (_, column), model_input in zip(rows.items(), model.inputs, strict=True):
        descriptor, values = _to_canonical_form(column, model_input)
        digest.update(descriptor.encode())
        digest.update(np.ascontiguousarray(values).data)
    if weights is not None:
        digest.update(weights.tobytes())
    return digest.hexdigest()[:32]


def _to_canonical_form(column: pd.Series, model_input: ModelInput) -> tuple[str, np.ndarray]:
    """Return a descriptor and an array that are equal for equal values under any storage dtype."""
    if isinstance(column.dtype, pd.CategoricalDtype) and not model_input.categories:
        # A model without stored categories reads the codes, so the category order matters.
        return repr(column.cat.categories.tolist()), column.cat.codes.to_numpy()
    if model_input.categories or column.dtype.kind not in "biuf":
        codes, unique_values = pd.factorize(column)
        levels = [
            int(value) if isinstance(value, float) and value.is_integer() else value
            for value in unique_values.tolist()
        ]
        return repr((levels, column.dtype.kind == "O" and contains_none(column))), codes
    values = column.to_numpy()
    if values.dtype.kind in "biu" and np.abs(values).max() < 2**53:
        values = values.astype(np.float64)
    return values.dtype.str, values
