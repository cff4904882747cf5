"""Selection of a difference-in-differences example that illustrates an interaction."""

from dataclasses import dataclass

import numpy as np

from explainers.analysis.interaction.pair_dependence import PairDependence
from explainers.utils.array_types import Floats

_SUFFICIENT_SUPPORT = 0.1  # fraction of rows; a rarer value needs a larger contrast to be selected
_SUFFICIENT_ROW_COUNT = 10
_MIN_LIFT = 0.3  # observed count divided by the count expected under independence
_MAX_SLICES = 4
_TIE_BREAK_WEIGHT = 1e-6


@dataclass(frozen=True)
class InteractionContrast:
    """The `changes` in the PDP from x `start_index` to `end_index`, on two y `slice_indices`.

    The slice with the larger absolute change is first.
    """

    start_index: int
    end_index: int
    slice_indices: tuple[int, int]
    changes: tuple[float, float]
    has_data: bool  # at all four corners


def find_interaction_contrast(dependence: PairDependence) -> InteractionContrast | None:
    """Return the contrast that best shows the interaction, at frequent value combinations.

    The result is None if either feature has only one value.
    """
    pdp = dependence.surface.pdp
    if min(pdp.shape) < 2:
        return None
    start_indices, end_indices = np.triu_indices(pdp.shape[0], 1)
    lower_slices, upper_slices = np.triu_indices(pdp.shape[1], 1)

    def gather_corners(grid: Floats) -> Floats:
        """Return shape (2 interval ends, 2 slices, interval_count, slice_pair_count)."""
        return np.array(
            [
                [grid[np.ix_(i, j)] for j in (lower_slices, upper_slices)]
                for i in (start_indices, end_indices)
            ]
        )

    deltas = np.diff(gather_corners(pdp), axis=0)[0]
    scores = _TIE_BREAK_WEIGHT * np.abs(deltas).sum(axis=0) / (np.ptp(pdp) or 1)
    # Without an interaction, prefer large changes on distant slices.
    scores *= np.sqrt((upper_slices - lower_slices) / pdp.shape[1])
    if dependence.statistics.strength > 0:
        # Require the difference on both scales: probabilities diverge even without interaction.
        interaction_deltas = np.diff(gather_corners(dependence.surface.interaction), axis=0)[0]
        agreement = (
            (deltas[1] - deltas[0]) * (interaction_deltas[1] - interaction_deltas[0])
        ).clip(0)
        scores += np.sqrt(agreement / (agreement.max() or 1))
    scores *= gather_corners(_compute_point_weights(dependence)).min(axis=(0, 1))
    has_data = np.asarray(gather_corners(dependence.has_data.astype(float)).all(axis=(0, 1)))
    if has_data.any():
        scores[~has_data] = -1

    interval_index, slice_pair_index = np.unravel_index(scores.argmax(), scores.shape)
    start_index = int(start_indices[interval_index])
    end_index = int(end_indices[interval_index])
    slice_changes = pdp[end_index] - pdp[start_index]
    larger, smaller = sorted(
        (int(upper_slices[slice_pair_index]), int(lower_slices[slice_pair_index])),
        key=lambda j: -abs(slice_changes[j]),
    )
    changes = float(slice_changes[larger]), float(slice_changes[smaller])
    return InteractionContrast(
        start_index,
        end_index,
        (larger, smaller),
        changes,
        bool(has_data[interval_index, slice_pair_index]),
    )


def select_slice_indices(
    dependence: PairDependence, contrast: InteractionContrast | None
) -> list[int]:
    """Return all y indices if few, else the contrast's two and one representative other."""
    if contrast is None or len(dependence.y_axis.grid) <= _MAX_SLICES:
        return list(range(len(dependence.y_axis.grid)))[:_MAX_SLICES]
    low, high = sorted(contrast.slice_indices)
    if dependence.y_axis.is_continuous:
        return sorted({low, (low + high) // 2, high})
    candidates = (
        range(low + 1, high) if dependence.y_axis.is_ordered else range(len(dependence.y_axis.grid))
    )
    by_frequency = sorted(
        set(candidates) - {low, high}, key=lambda index: -dependence.counts[:, index].sum()
    )
    return sorted([low, high, *by_frequency[:1]])


def find_interaction_extremes(
    dependence: PairDependence,
) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the supported grid points with the highest and the lowest interaction term."""
    interaction_term = np.ma.masked_array(dependence.surface.interaction, ~dependence.is_supported)
    highest, lowest = (
        divmod(int(flat_index), interaction_term.shape[1])
        for flat_index in (interaction_term.argmax(), interaction_term.argmin())
    )
    return highest, lowest


def _compute_point_weights(dependence: PairDependence) -> Floats:
    """Return a weight per grid point that favors frequent, co-occurring, non-missing values."""
    weights = np.sqrt(dependence.support.clip(_TIE_BREAK_WEIGHT, _SUFFICIENT_SUPPORT))
    weights *= dependence.neighborhood_counts.clip(1, _SUFFICIENT_ROW_COUNT) ** 0.25
    marginal_product = np.outer(dependence.counts.sum(axis=1), dependence.counts.sum(axis=0))
    expected_counts = marginal_product / max(1, len(dependence.row_indices))
    weights *= ((dependence.counts + 1) / (expected_counts + 1) / _MIN_LIFT).clip(max=1)
    is_missing = np.logical_or.outer(dependence.x_axis.grid.isna(), dependence.y_axis.grid.isna())
    return np.where(is_missing, weights / 2, weights)
