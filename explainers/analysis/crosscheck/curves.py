"""PDP, ICE, ALE and the two-way PDP against pdpbox and alibi, on the same grid and rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explainers.analysis.crosscheck.rank_encoding import RankEncoding
from explainers.analysis.crosscheck.results import (
    ComparisonKind,
    ComparisonOutcome,
    ReferenceComparison,
    ReferenceLibrary,
    SkippedComparison,
    compute_rounding_tolerance,
)
from explainers.analysis.dependence.partial_dependence import Effect, effect
from explainers.analysis.interaction.surface import surface
from explainers.backends.sampling import subsample_indices
from explainers.core import grids
from explainers.core.feature_stats import get_column_stats
from explainers.core.study import Study
from explainers.utils.array_types import Floats, Integers
from explainers.utils.i18n import translate
from explainers.utils.isolation.worker import Worker

_SURFACE_RESOLUTION = 8  # per axis; pdpbox calls the model once for each cell


@dataclass(frozen=True)
class CurveCrosschecker:
    """Compares curves over `row_indices` with the reference libraries that run in `worker`."""

    study: Study
    worker: Worker
    encoding: RankEncoding
    row_indices: Integers

    def compare_feature(self, feature: str) -> Iterator[ComparisonOutcome]:
        """Yield the PDP, ICE and ALE comparisons of `feature`."""
        if not has_multiple_values(self.study, feature):
            yield SkippedComparison(
                "pdp", (feature,), translate("There is only one value, and so no curve.")
            )
            return
        # alibi merges a bin without rows into the next, so each bin is given a row.
        edges = self._get_ale_edges(feature)
        row_indices = np.union1d(self.row_indices, self.encoding.find_source_rows(feature, edges))
        result = effect(self.study, feature, rows=row_indices)
        yield from self._compare_pdp(result)
        if result.kind == "category":
            yield SkippedComparison(
                "ale", (feature,), translate("alibi has no ALE for categories.")
            )
        elif len(edges) < 2:
            yield SkippedComparison(
                "ale", (feature,), translate("alibi needs two values that are not missing.")
            )
        else:
            yield self._compare_ale(result, edges)

    def compare_pair(self, first: str, second: str) -> ReferenceComparison:
        """Compare the two-way PDP of `first` and `second`, on a coarse grid."""
        features = first, second
        first_grid, second_grid = (self._build_coarse_grid(feature) for feature in features)
        result = surface(
            self.study, first, second, list(first_grid), list(second_grid), self.row_indices
        )
        row_indices = subsample_indices(self.row_indices, result.provenance.background_size)
        encoded_grids = [
            self.encoding.encode_values(first, first_grid),
            self.encoding.encode_values(second, second_grid),
        ]
        feature_indices = [self.encoding.get_feature_index(feature) for feature in features]
        reference = self._call_reference(
            "compute_pair_pdp", row_indices, feature_indices=feature_indices, grids=encoded_grids
        )
        pdp_by_point = pd.Series(reference["pdp"], pd.MultiIndex.from_arrays(reference["points"].T))
        expected = pdp_by_point.reindex(pd.MultiIndex.from_product(encoded_grids)).to_numpy()
        expected = expected.reshape(len(first_grid), len(second_grid))
        return self._build_comparison(
            "surface", "pdpbox", result.grids, result.pdp, expected, len(row_indices)
        )

    def _compare_pdp(self, result: Effect) -> Iterator[ReferenceComparison]:
        class_count = 0 if result.pdp_by_class is None else len(result.pdp_by_class)
        grid = self.encoding.encode_values(result.column, result.grid)
        reference = self._call_reference(
            "compute_pdp",
            result.rows,
            all_classes=class_count > 0,
            feature_index=self.encoding.get_feature_index(result.column),
            grid=grid,
            class_count=class_count,
        )
        pdp = _reindex_grid(reference["pdp"], reference["grid"], grid)
        ice = _reindex_grid(reference["ice"], reference["grid"], grid)
        output_index = self.study.outcome_index if class_count else 0
        axes = (result.grid,)
        row_count = len(result.rows)
        yield self._build_comparison(
            "pdp", "pdpbox", axes, result.pdp, pdp[output_index], row_count
        )
        yield self._build_comparison(
            "ice", "pdpbox", axes, result.ice, ice[output_index], row_count
        )
        if result.pdp_by_class is not None:
            yield self._build_comparison(
                "classes", "pdpbox", axes, result.pdp_by_class, pdp, row_count
            )

    def _compare_ale(self, result: Effect, edges: pd.Index) -> ReferenceComparison:
        """Compare ALE at the bin `edges`. Both libraries omit rows where the feature is missing."""
        feature = result.column
        encoded_edges = self.encoding.encode_values(feature, edges)
        row_indices = result.rows[self.study.model_data.rows[feature].take(result.rows).notna()]
        feature_index = self.encoding.get_feature_index(feature)
        reference = self._call_reference(
            "compute_ale", row_indices, feature_index=feature_index, edges=encoded_edges
        )
        encoded_grid = self.encoding.encode_values(feature, result.grid)
        actual = _reindex_grid(result.ale, encoded_grid, encoded_edges)
        expected = _reindex_grid(reference["ale"], reference["edges"], encoded_edges)
        axes = (edges.rename(feature),)
        return self._build_comparison("ale", "alibi", axes, actual, expected, len(row_indices))

    def _get_ale_edges(self, feature: str) -> pd.Index:
        stats = get_column_stats(self.study, feature)
        if stats.kind == "category":
            return stats.values[:0]
        return stats.values[grids.compute_quantile_indices(stats, grids.ALE_BIN_COUNT)]

    def _build_coarse_grid(self, feature: str) -> pd.Index:
        grid = effect(self.study, feature, rows=self.row_indices).grid
        return grid[
            np.unique(np.linspace(0, len(grid) - 1, _SURFACE_RESOLUTION).round().astype(int))
        ]

    def _call_reference(
        self, handler_name: str, row_indices: Integers, all_classes: bool = False, **arguments: Any
    ) -> Any:
        outputs = slice(None) if all_classes else [self.study.outcome_index]
        callbacks = {"predict": lambda codes: self.encoding.predict(codes)[:, outputs]}
        return self.worker.call(
            handler_name, callbacks, codes=self.encoding.encode_rows(row_indices), **arguments
        )

    def _build_comparison(
        self,
        kind: ComparisonKind,
        library: ReferenceLibrary,
        axes: tuple[pd.Index, ...],
        actual: Floats,
        expected: Floats,
        row_count: int,
    ) -> ReferenceComparison:
        features = tuple(axis.name for axis in axes)
        tolerance = compute_rounding_tolerance(self.study)
        return ReferenceComparison(
            kind, library, features, axes, actual, expected, tolerance, row_count
        )


def has_multiple_values(study: Study, feature: str) -> bool:
    """Return whether `feature` has two or more distinct values, counting missing as one."""
    stats = get_column_stats(study, feature)
    return len(stats.values) + bool(stats.missing_count) > 1


def _reindex_grid(values: Floats, grid: Floats, new_grid: Floats) -> Floats:
    """Reindex the last axis of `values` from `grid` to `new_grid`. Absent points become NaN."""
    indices = pd.Index(grid).get_indexer(new_grid)
    return np.where(indices < 0, np.nan, values[..., indices])
