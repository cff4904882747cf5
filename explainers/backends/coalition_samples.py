"""The hybrid rows from which model-agnostic Shapley values and their standard errors are computed.

A sample is drawn once per background table, so a row's values do not depend on the other rows
that are explained with it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from explainers.backends.sampling import CANDIDATES_PER_STRATUM, SEED, sample_balanced_rows
from explainers.backends.shapley import (
    build_prefix_masks,
    compute_marginal_contributions,
    enumerate_coalitions,
    sample_latin_permutations,
)
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.weights import Weights, compute_mean

_MAX_ENUMERATED_GROUPS = 12
_MAX_ENUMERATED_PREDICTIONS = 20_000_000  # for the whole table
_PREDICTIONS_PER_ROW = 12_800
_MIN_PERMUTATION_PAIRS = 32
_MAX_PERMUTATION_PAIRS = 320
_STUDENT_COEFFICIENT = (1.96**2 + 1) / 4  # t ≈ z * (1 + this / degrees_of_freedom) at z = 1.96


@dataclass(frozen=True)
class CoalitionSample(ABC):
    """Hybrid row i takes the groups in `masks[i]` from the explained row.

    Attributes:
        masks: Shape (hybrid_count, group_count).
        background_indices: The background row that supplies the other groups of each hybrid row.
        baselines: The mean margin of the background rows, of shape (output_count,).
    """

    masks: Booleans
    background_indices: Integers
    baselines: Floats

    @property
    def is_exact(self) -> bool:
        """Whether the values have no sampling error."""
        return True

    @abstractmethod
    def compute_values(self, margins: Floats) -> tuple[Floats, Floats | None]:
        """Return one row's Shapley values and their standard errors, which are None if exact.

        `margins` has shape (hybrid_count, output_count); the results (group_count, output_count).
        """


@dataclass(frozen=True)
class _Enumeration(CoalitionSample):
    """Every coalition against every background row. `weights` is (coalition_count, group_count)."""

    weights: Floats
    row_weights: Weights = None

    def compute_values(self, margins: Floats) -> tuple[Floats, None]:
        centered = (margins - self.baselines).reshape(len(self.weights), -1, margins.shape[1])
        means = compute_mean(centered.astype(float, copy=False), self.row_weights, axis=1)
        return self.weights.T @ means, None


@dataclass(frozen=True)
class _PermutationSample(CoalitionSample):
    """One background row per antithetic pair of `permutations`.

    `error_operator` maps the pairs' marginal contributions to terms whose squares sum to the
    variance of their mean.
    """

    permutations: Integers
    error_operator: Floats

    @property
    def is_exact(self) -> bool:
        return False

    def compute_values(self, margins: Floats) -> tuple[Floats, Floats]:
        contributions = compute_marginal_contributions(self.permutations, margins.astype(float))
        values = contributions.mean(axis=0)
        error_terms = self.error_operator @ contributions.reshape(len(contributions), -1)
        return values, _combine_error_terms(error_terms).reshape(values.shape)


def build_coalition_sample(
    rows: pd.DataFrame, margins: Floats, group_count: int, row_weights: Weights = None
) -> CoalitionSample:
    """Enumerate all coalitions if within the prediction budget; otherwise sample permutations.

    Args:
        rows: The background rows.
        margins: Their margins, of shape (row_count, output_count).
        group_count: The number of Shapley players.
        row_weights: The weights of `rows`.
    """
    baselines = compute_mean(margins, row_weights)
    row_count = len(rows)
    if group_count == 1:  # the value is the margin minus the baseline, so no background is needed
        full_mask = np.ones((1, 1), bool)
        return _Enumeration(full_mask, np.zeros(1, int), baselines, np.ones((1, 1)))
    prediction_count = 2**group_count * row_count**2
    if group_count > _MAX_ENUMERATED_GROUPS or prediction_count > _MAX_ENUMERATED_PREDICTIONS:
        return _sample_permutations(rows, margins, group_count, row_weights)
    masks, weights = enumerate_coalitions(group_count)
    return _Enumeration(
        masks=np.repeat(masks, row_count, axis=0),
        background_indices=np.tile(np.arange(row_count), len(masks)),
        baselines=baselines,
        weights=weights,
        row_weights=row_weights,
    )


def _sample_permutations(
    rows: pd.DataFrame, margins: Floats, group_count: int, row_weights: Weights
) -> _PermutationSample:
    """Stratify the background by its margins, which keeps the baseline near the table's mean."""
    generator = np.random.default_rng(SEED)
    budgeted_pair_count = _PREDICTIONS_PER_ROW // (2 * group_count)
    pair_count = int(np.clip(budgeted_pair_count, _MIN_PERMUTATION_PAIRS, _MAX_PERMUTATION_PAIRS))
    sorted_indices = _sort_by_margins(margins)
    background, balancing = sample_balanced_rows(
        rows, sorted_indices, pair_count, generator, row_weights
    )
    permutations = sample_latin_permutations(group_count, pair_count, generator)
    differences = _build_difference_operator(pair_count)
    error_terms = [
        _build_residual_operator(differences, balancing, len(rows)),
        _build_baseline_error_operator(
            differences, margins[background] - compute_mean(margins, row_weights)
        ),
    ]
    return _PermutationSample(
        masks=build_prefix_masks(permutations),
        background_indices=np.repeat(np.tile(background, 2), group_count + 1),
        baselines=margins[background].mean(axis=0),
        permutations=permutations,
        error_operator=np.vstack(error_terms),
    )


def _sort_by_margins(margins: Floats) -> Integers:
    """Return a row order in which neighbors have similar `margins`."""
    if margins.shape[1] <= 2:
        return np.argsort(margins[:, -1], kind="stable")
    return np.lexsort((margins.max(axis=1), margins.argmax(axis=1)))


def _combine_error_terms(error_terms: Floats) -> Floats:
    """Return the root sum of squares over axis 0, widened where a few terms dominate it.

    With a rare outcome, a few background rows carry most of the variance. The estimate then has
    few degrees of freedom (Satterthwaite), and is scaled by the first-order ratio of Student's
    97.5% quantile to the normal one, so that two standard errors still cover about 95%.
    """
    squares = np.square(error_terms)
    variances = squares.sum(axis=0)
    fractions = squares / np.maximum(variances, np.finfo(float).tiny)
    inverse_degrees_of_freedom = np.square(fractions).sum(axis=0)
    return np.asarray(np.sqrt(variances) * (1 + _STUDENT_COEFFICIENT * inverse_degrees_of_freedom))


def _build_difference_operator(sample_size: int) -> Floats:
    """Return the matrix of scaled differences between adjacent strata, one difference per row."""
    differences = np.diff(np.eye(sample_size), axis=0) / np.sqrt(2)
    differences[[0, -1]] *= np.sqrt(2)  # an end stratum is in one difference, the others in two
    return differences


def _build_baseline_error_operator(differences: Floats, margin_deviations: Floats) -> Floats:
    """Return the vector a for which a @ y is the error of mean(y) implied by the baseline's error.

    The baseline's error is known exactly, so it reveals extreme rows that the sample missed.
    `margin_deviations` is the sample's margins minus the table's mean, (sample_size, output_count).
    """
    coefficients = np.linalg.pinv(differences @ margin_deviations, rcond=1e-4) @ differences
    return np.asarray(margin_deviations.mean(axis=0) @ coefficients)


def _build_residual_operator(
    differences: Floats, balancing_variables: Floats, row_count: int
) -> Floats:
    """Return the matrix A for which |A @ y|² estimates the variance of the sample mean of y.

    The i.i.d. formula would overstate it. Differences between adjacent strata remove what the
    stratification explains, and a regression removes what the balancing explains (Deville and
    Tillé, 2005). The balancing's own error is added back: the sample's remaining imbalance, and
    the sampling error of the candidates against which it was balanced.

    Args:
        differences: The result of `_build_difference_operator`.
        balancing_variables: Shape (sample_size, variable_count), in stratum order.
        row_count: The size of the table that was sampled.
    """
    sample_size, variable_count = balancing_variables.shape
    if 2 * variable_count > sample_size:  # too few degrees of freedom for the regression
        return np.asarray(differences / np.sqrt(sample_size * (sample_size - 1)))
    regressors = differences @ balancing_variables
    coefficients = np.linalg.pinv(regressors, rcond=1e-8) @ differences
    residuals = differences - regressors @ coefficients
    residuals /= np.sqrt(sample_size * np.square(residuals).sum())
    imbalance = balancing_variables.mean(axis=0) @ coefficients
    candidate_count = sample_size * CANDIDATES_PER_STRATUM
    candidate_variance = max(0.0, 1 / candidate_count - 1 / row_count)
    explained = np.linalg.qr(regressors, mode="r") @ coefficients
    explained *= np.sqrt(candidate_variance / (sample_size - 1))
    return np.vstack([residuals, imbalance, explained])
