"""A rank encoding of the table, which the reference libraries accept for any column type."""

import numpy as np
import pandas as pd

from explainers.core.model_data import ModelData, build_hybrid_rows
from explainers.utils.array_types import Floats, Integers

_FIRST_CODE = 1  # given only 0 and 1, pdpbox ignores the grid


class RankEncoding:
    """Encodes each cell as its rank among the feature's distinct values, with missing last.

    The reference libraries only move values between rows and compare their order, so ranks give the
    same results as values. Strings, dates and missing values then need no special handling, and no
    value leaves this process.
    """

    def __init__(self, model_data: ModelData) -> None:
        self._model_data = model_data
        self._codes = np.empty(model_data.rows.shape, np.int32, order="F")
        self._source_rows: list[Integers] = []  # by feature and rank, a row with that value
        for feature_index, (_, series) in enumerate(model_data.rows.items()):
            ranks, values = pd.factorize(series, sort=True)
            ranks[ranks < 0] = len(values)
            self._codes[:, feature_index] = ranks + _FIRST_CODE
            self._source_rows.append(np.unique(ranks, return_index=True)[1])

    def get_feature_index(self, feature: str) -> int:
        """Return the column index of `feature` in the encoded rows."""
        return int(self._model_data.rows.columns.get_loc(feature))

    def encode_rows(self, row_indices: Integers) -> Floats:
        """Return the codes of `row_indices`, of shape (row_count, feature_count)."""
        return self._codes[row_indices].astype(float)

    def encode_values(self, feature: str, values: pd.Index) -> Floats:
        """Return the codes of `values`, each of which must occur in `feature`."""
        codes = self.encode_rows(self.find_source_rows(feature, values))
        return codes[:, self.get_feature_index(feature)]

    def find_source_rows(self, feature: str, values: pd.Index) -> Integers:
        """Return, for each of `values`, the index of a row where `feature` has that value."""
        source_rows = self._source_rows[self.get_feature_index(feature)]
        distinct_values = pd.Index(
            self._model_data.rows[feature].take(source_rows).dropna().astype(object)
        )
        ranks = np.where(
            values.isna(), len(distinct_values), distinct_values.get_indexer(values.astype(object))
        )
        assert (ranks >= 0).all()
        return np.asarray(source_rows[ranks])

    def predict(self, codes: Floats) -> Floats:
        """Decode the rows `codes`, and return the outputs of the model with its preprocessing."""
        ranks = codes.astype(np.int64).T - _FIRST_CODE
        source_row_indices = [
            source_rows[feature_ranks]
            for source_rows, feature_ranks in zip(self._source_rows, ranks, strict=True)
        ]
        hybrid_rows = build_hybrid_rows(self._model_data.rows, np.column_stack(source_row_indices))
        return self._model_data.model.predict(hybrid_rows)
