"""Conversion of categorical columns to the codes and dtypes that a booster was trained on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from explainers.models.base import to_float_matrix
from explainers.utils.array_types import Integers, Matrix
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


class UnnamedCategoriesError(InputError):
    """Neither the model file nor the table determines the code of each category."""


def encode_categories(
    features: Any, categories_by_index: Mapping[int, Sequence[Any]], *, unknown_is_missing: bool
) -> Matrix:
    """Return `features` as a float matrix, with training codes in the categorical columns."""
    if not categories_by_index or not isinstance(features, pd.DataFrame):
        return to_float_matrix(features)
    encoded = features.copy(deep=False)
    for index, categories in categories_by_index.items():
        codes = _get_codes(features.iloc[:, index], categories, unknown_is_missing)
        encoded.isetitem(index, np.where(codes < 0, np.nan, codes))
    return to_float_matrix(encoded)


def cast_categories(
    features: Any, categories_by_index: Mapping[int, Sequence[Any]], *, unknown_is_missing: bool
) -> Any:
    """Return `features` with the categorical dtypes that the columns had in training."""
    if not categories_by_index or not isinstance(features, pd.DataFrame):
        return features
    converted = features.copy(deep=False)
    for index, categories in categories_by_index.items():
        if categories:
            codes = _get_codes(features.iloc[:, index], categories, unknown_is_missing)
            converted.isetitem(index, pd.Categorical.from_codes(codes, pd.Index(categories)))
    return converted


def _get_codes(values: pd.Series, categories: Sequence[Any], unknown_is_missing: bool) -> Integers:
    codes = pd.Index(categories).get_indexer(pd.Index(values))
    if unknown_is_missing or (codes >= 0).all():
        return codes
    if len(unknown_values := values[(codes < 0) & values.notna()]):
        raise InputError(
            translate(
                'The column "{column}" holds "{value}", a category that the model never saw '
                "in training and cannot score. Correct or blank that value.",
                column=values.name,
                value=unknown_values.iloc[0],
            )
        )
    return codes
