"""The trees' bins in the table's own units, found by probing the model's preprocessing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from explainers.analysis.recourse.feature_encoding import FeatureEncoding, get_feature_encodings
from explainers.backends.base import TreeStructure
from explainers.backends.selection import require_tree_structure
from explainers.core.model_data import ModelData, cached_by_background
from explainers.models.prediction_errors import UnscorableRowsError
from explainers.trees.forest import get_column_players
from explainers.trees.leaf_boxes import NodeIntervals, PlayerBins, compute_node_intervals
from explainers.utils.array_types import Floats, Integers

_INITIAL_PROBE_COUNT = 1000
_PROBE_FRACTIONS = np.arange(1, 8) / 8  # several per gap, since the model call dominates a round
_EDGE_TOLERANCE = 1e-10  # in standard deviations
_EXTRAPOLATION_STDS = 1e3  # how far to probe for splits outside the observed range


class BinIntervals(NamedTuple):
    """The bins of one feature: the model's output is constant on each [low, high]."""

    lows: Floats
    highs: Floats

    def find_bin_indices(self, values: Floats) -> Integers:
        """Return the index of the bin that holds each of `values`."""
        return (self.lows.searchsorted(values, "right") - 1).clip(0)


@dataclass(frozen=True)
class FeatureBins:
    """The bins of all features. Each has one extra bin, for a factual value outside the others."""

    intervals: dict[str, BinIntervals]
    codes: Integers  # [encoded column, bin of its source feature]
    bin_counts: Integers  # by feature, without the extra bin
    source_feature_indices: Integers  # by encoded column
    node_intervals: NodeIntervals


@cached_by_background
def compute_feature_bins(model_data: ModelData) -> FeatureBins:
    """Return the bins of every feature that a counterfactual can change."""
    try:
        return _probe_feature_bins(model_data, _EXTRAPOLATION_STDS)
    except UnscorableRowsError:  # the preprocessing rejects values outside the observed range
        return _probe_feature_bins(model_data, 0)


def _probe_feature_bins(model_data: ModelData, extrapolation_stds: float) -> FeatureBins:
    trees = require_tree_structure(model_data)
    encodings = get_feature_encodings(model_data)
    forest = trees.forests.outputs[0]
    source_indices = get_column_players(forest, len(trees.codes))
    column_masks = {
        name: source_indices == model_data.rows.columns.get_loc(name) for name in encodings
    }

    values: dict[str, Floats] = {name: np.empty(0) for name in encodings}
    codes = {name: trees.codes[column_masks[name], :0] for name in encodings}
    pending = {
        name: _build_initial_probes(encoding, extrapolation_stds)
        for name, encoding in encodings.items()
    }
    while pending := {name: probes for name, probes in pending.items() if len(probes)}:
        encoded = _compute_probe_codes(model_data, trees, pending)
        for name, probes in pending.items():
            joined = (
                np.append(values[name], probes),
                np.hstack([codes[name], encoded[column_masks[name], : len(probes)]]),
            )
            values[name], codes[name], pending[name] = _refine_probes(encodings[name], *joined)

    intervals = {}
    bin_counts = np.zeros(forest.player_count, np.int64)
    for name, encoding in encodings.items():
        intervals[name], codes[name] = _build_intervals(encoding, values[name], codes[name])
        bin_counts[model_data.rows.columns.get_loc(name)] = len(intervals[name].lows)
    bin_codes = np.zeros((len(trees.codes), bin_counts.max() + 1), trees.codes.dtype)
    missing_rows = model_data.rows.isna().to_numpy().argmax(axis=0)
    bin_codes[np.arange(len(source_indices)), bin_counts[source_indices]] = trees.codes[
        np.arange(len(source_indices)), missing_rows[source_indices]
    ]
    for name in encodings:
        bin_codes[column_masks[name], : codes[name].shape[1]] = codes[name]
    return FeatureBins(
        intervals,
        bin_codes,
        bin_counts,
        source_indices,
        compute_node_intervals(forest, PlayerBins(bin_counts + 1, bin_codes)),
    )


def _build_initial_probes(encoding: FeatureEncoding, extrapolation_stds: float) -> Floats:
    if encoding.categories is not None:
        return np.arange(float(len(encoding.categories)))
    observed = encoding.observed_values[
        np.linspace(0, len(encoding.observed_values) - 1, _INITIAL_PROBE_COUNT).astype(int)
    ]
    extremes = np.array(
        [
            observed[0] - extrapolation_stds * encoding.std,
            observed[-1] + extrapolation_stds * encoding.std,
        ]
    )
    return np.unique(np.append(observed, _round_to_dtype(encoding, extremes)))


def _round_to_dtype(encoding: FeatureEncoding, numbers: Floats) -> Floats:
    """Return `numbers` rounded to values that the feature's dtype can represent."""
    return np.asarray(
        encoding.decode_values(np.floor(numbers) if encoding.is_integer else numbers), float
    )


def _compute_probe_codes(
    model_data: ModelData, trees: TreeStructure, probes: dict[str, Floats]
) -> Integers:
    """Encode all features' probes in one call, as each encoded column has one source feature."""
    length = max(map(len, probes.values()))
    encodings = get_feature_encodings(model_data)
    template = model_data.rows.take(np.zeros(length, int)).reset_index(drop=True)
    varied = {
        name: encodings[name].decode_values(np.resize(values, length))
        for name, values in probes.items()
    }
    frame = pd.DataFrame({name: varied.get(name, column) for name, column in template.items()})
    return trees.forests.bin_mapper.transform(model_data.model.encode(frame))


def _refine_probes(
    encoding: FeatureEncoding, values: Floats, codes: Integers
) -> tuple[Floats, Integers, Floats]:
    """Return the probes beside each bin boundary, their codes, and new probes between them."""
    if encoding.is_categorical:
        return values, codes, np.empty(0)
    order = values.argsort()
    values, codes = values[order], codes[:, order]
    is_boundary = (codes[:, 1:] != codes[:, :-1]).any(axis=0)
    lows, highs = (
        np.repeat(ends[is_boundary], len(_PROBE_FRACTIONS)) for ends in (values[:-1], values[1:])
    )
    middles = _round_to_dtype(
        encoding, lows + (highs - lows) * np.resize(_PROBE_FRACTIONS, len(lows))
    )
    is_unresolved = (
        (lows < middles) & (middles < highs) & (highs - lows > _EDGE_TOLERANCE * encoding.std)
    )
    is_kept = np.append(True, is_boundary) | np.append(is_boundary, True)
    return values[is_kept], codes[:, is_kept], np.unique(middles[is_unresolved])


def _build_intervals(
    encoding: FeatureEncoding, values: Floats, codes: Integers
) -> tuple[BinIntervals, Integers]:
    if encoding.is_categorical:
        return BinIntervals(values, values), codes
    is_boundary = (codes[:, 1:] != codes[:, :-1]).any(axis=0)
    is_first = np.append(True, is_boundary)
    return BinIntervals(values[is_first], values[np.append(is_boundary, True)]), codes[:, is_first]
