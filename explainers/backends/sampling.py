"""Seeded row samples."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from explainers.utils.array_types import Floats, Integers
from explainers.utils.weights import Weights, find_weighted_positions

SEED = 0
CANDIDATES_PER_STRATUM = 16

_BALANCING_PASSES = 3


def subsample_indices(indices: Integers, max_count: int) -> Integers:
    """Return `indices`, or a sorted, seeded sample of `max_count` of them if there are more."""
    if len(indices) <= max_count:
        return indices
    return np.sort(np.random.default_rng(SEED).choice(indices, max_count, replace=False))


def sample_background_rows(row_count: int, max_count: int, weights: Weights) -> Integers:
    """Return up to `max_count` rows whose unweighted mean estimates the weighted mean of all."""
    if weights is None:
        return subsample_indices(np.arange(row_count), max_count)
    offsets = np.random.default_rng(SEED).random(max_count)
    return find_weighted_positions(weights, (np.arange(max_count) + offsets) / max_count)


def sample_balanced_rows(
    rows: pd.DataFrame,
    sorted_indices: Integers,
    sample_size: int,
    generator: np.random.Generator,
    weights: Weights = None,
) -> tuple[Integers, Floats]:
    """Draw one row from each of `sample_size` equal-weight strata of `sorted_indices`.

    Coordinate descent picks, in each stratum, the candidate that brings the sample means of the
    balancing variables (each feature's rank and squared rank) closest to those of all candidates.

    Returns:
        The row indices in stratum order, of shape (sample_size,), and their balancing variables
        minus the candidates' means, of shape (sample_size, 2 * feature_count).
    """
    candidate_count = sample_size * CANDIDATES_PER_STRATUM
    spacing = len(sorted_indices) / candidate_count
    positions = (np.arange(candidate_count) + generator.random()) * spacing
    if weights is not None:
        positions = find_weighted_positions(
            weights[sorted_indices], positions / len(sorted_indices)
        )
    candidates = sorted_indices[positions.astype(int)]
    variables = _compute_balancing_variables(rows.take(candidates))
    variables = variables.reshape(sample_size, CANDIDATES_PER_STRATUM, -1)

    strata = np.arange(sample_size)
    selected = generator.integers(CANDIDATES_PER_STRATUM, size=sample_size)
    imbalance = variables[strata, selected].sum(axis=0)
    for stratum in np.tile(strata, _BALANCING_PASSES):
        imbalances = imbalance - variables[stratum, selected[stratum]] + variables[stratum]
        selected[stratum] = np.square(imbalances).sum(axis=1).argmin()
        imbalance = imbalances[selected[stratum]]
    row_indices = candidates.reshape(sample_size, CANDIDATES_PER_STRATUM)[strata, selected]
    return row_indices, variables[strata, selected]


def _compute_balancing_variables(rows: pd.DataFrame) -> Floats:
    """Return every feature's centered rank, then every feature's centered squared rank."""
    codes = np.column_stack([pd.factorize(values, sort=True)[0] for _, values in rows.items()])
    ranks = rankdata(codes, axis=0) / len(rows)
    ranks -= ranks.mean(axis=0)
    squares = 2 * ranks**2
    return np.hstack([ranks, squares - squares.mean(axis=0)])
