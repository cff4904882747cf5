"""Validation of the weight and exposure columns, and the evidence that an exposure is missing."""

import numpy as np
import pandas as pd

from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.io.matching.by_name import resolve_column_name
from explainers.io.matching.table_loading import MatchedTable
from explainers.models.adapters.meta_estimators import WrapperAdapter
from explainers.models.exposure import add_exposure, has_log_link
from explainers.models.model import Model
from explainers.utils.array_types import Floats
from explainers.utils.cache import cached
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import split_name_tokens
from explainers.utils.quoting import quote_value
from explainers.utils.weights import compute_mean, select_weights

_EXPOSURE_TOKENS = {
    "exposure", "exposures", "expo", "exposed", "duration", "years", "months", "days", "hours",
    "pyears", "personyears", "population", "holders", "earned",
}  # fmt: skip
_MAX_MEAN_RATIO = 1.25  # between the mean prediction and the target's mean, in either direction
_MIN_STANDARD_ERRORS = 3


def find_role_column(name: str | bool | None, table: MatchedTable) -> str | None:
    """Return the column of `table` that the setting `name` refers to, or None if it is unset."""
    return resolve_column_name(str(name), list(table.frame.columns), table.name) if name else None


def read_weights(table: MatchedTable, column: str) -> Floats:
    """Return the read-only weights in `column`. Fractional ones are rescaled to a mean of 1."""
    values = table.frame[column]
    weights = _to_numbers(values)
    is_invalid = ~(np.isfinite(weights) & (weights >= 0))
    if is_invalid.any():
        index = int(is_invalid.argmax())
        value = values.iloc[index]
        raise InputError(
            translate(
                "{column} cannot be the weight column: row {row:,} holds {value}. Every weight "
                "must be a number of 0 or more. Correct the table, or choose another column.",
                column=quote_value(column),
                row=index + 1,
                value=translate("no value") if pd.isna(value) else quote_value(value),
            )
        )
    if not weights.any():
        raise InputError(
            translate(
                "{column} cannot be the weight column: every weight is 0. Choose another column.",
                column=quote_value(column),
            )
        )
    if (weights != weights.round()).any():
        weights = weights / weights.mean()  # limits on row counts then hold at any scale
    weights.flags.writeable = False
    return weights


def bind_exposure(model: Model, table: MatchedTable, column: str) -> tuple[Model, list[str]]:
    """Return `model` with `column` as its exposure, and the features of that model."""
    if not has_log_link(model):
        raise InputError(
            translate(
                "{column} cannot be the exposure: that needs a model with a log link, such as a "
                "Poisson, gamma or Tweedie regression. To weight the rows, use weight_column.",
                column=quote_value(column),
            )
        )
    if table.frame[column].dtype.kind not in "iuf":
        raise InputError(
            translate(
                "The exposure “{column}” must be a number above 0.",
                column=column,
            )
        )
    features = list(dict.fromkeys([*table.features, column]))
    return add_exposure(model, features.index(column), column), features


def needs_exposure_answer(study: Study) -> bool:
    """Return whether the table suggests an exposure, and `exposure_column` is still unset."""
    if study.settings.exposure_column is not None or study.model.classes:
        return False
    if isinstance(study.model.adapter, WrapperAdapter):  # the log is that of a transformed target
        return False
    has_evidence = find_likely_exposure(study) is not None or _has_biased_mean(study)
    return has_evidence and supports_exposure(study.model_data)


def _format_exposure_question(study: Study) -> str:
    if column := find_likely_exposure(study):
        return translate(
            "Is {column} an exposure? The model has a log link, and its file does not record an "
            "offset. If it was trained with one, the predictions are wrong until you set "
            "exposure_column. If not, set exposure_column to false.",
            column=quote_value(column),
        )
    return translate(
        "Was the model trained with an exposure? It has a log link, and its mean prediction is "
        "far from the target's mean. If so, the predictions are wrong until you set "
        "exposure_column. If not, set exposure_column to false."
    )


def list_exposure_notes(study: Study) -> list[str]:
    """Return the question about an exposure, or a warning that the chosen one does not fit."""
    if study.exposure_column and _has_biased_mean(study):
        return [
            translate(
                "With {column} as the exposure, the mean prediction is far from the target's "
                "mean. Check that the model was trained with its log as the offset, and that the "
                "target is a count or a total, not a rate.",
                column=quote_value(study.exposure_column),
            )
        ]
    return [_format_exposure_question(study)] if needs_exposure_answer(study) else []


def _to_numbers(values: pd.Series) -> Floats:
    """Return `values` as floats, with NaN for anything that is not a number."""
    if values.dtype.kind in "mM":
        return np.full(len(values), np.nan)
    return pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)


@cached
def supports_exposure(model_data: ModelData) -> bool:
    """Return whether the model has a log link."""
    return has_log_link(model_data.model)


def find_likely_exposure(study: Study) -> str | None:
    """Return the first unused column of non-negative numbers that is named like an exposure."""
    used_names = {*study.features, study.target, study.id_column}
    for name, values in study.table.items():
        is_named = name not in used_names and _EXPOSURE_TOKENS & set(split_name_tokens(str(name)))
        if is_named and values.dtype.kind in "iuf" and (values >= 0).all():
            return str(name)
    return None


def _has_biased_mean(study: Study) -> bool:
    """Return whether the mean prediction differs from the target's, by much and beyond noise."""
    if study.y_true is None or not (is_labeled := np.isfinite(study.y_true)).any():
        return False
    weights = select_weights(study.model_data.weights, is_labeled)
    y_true, predictions = study.y_true[is_labeled], study.predictions[is_labeled]
    low, high = sorted(compute_mean(values, weights) for values in (y_true, predictions))
    standard_error = (y_true - predictions).std() / np.sqrt(len(y_true))
    return bool(high > _MAX_MEAN_RATIO * low and high - low > _MIN_STANDARD_ERRORS * standard_error)
