"""The Shapley enumerator and permutation sampler, against the definition."""

import itertools
import math

import numpy as np
import pytest

from explainers.backends.shapley import (
    build_prefix_masks,
    compute_marginal_contributions,
    enumerate_coalitions,
    sample_latin_permutations,
)


@pytest.mark.parametrize("player_count", [1, 2, 5])
def test_enumerate_coalitions_equals_mean_over_all_permutations(player_count):
    masks, weights = enumerate_coalitions(player_count)
    payoffs = np.random.default_rng(player_count).normal(size=len(masks))
    payoff_by_coalition = {
        frozenset(np.flatnonzero(mask)): payoff for mask, payoff in zip(masks, payoffs, strict=True)
    }
    expected = np.zeros(player_count)
    for order in itertools.permutations(range(player_count)):
        for position, player in enumerate(order):
            before = frozenset(order[:position])
            expected[player] += payoff_by_coalition[before | {player}] - payoff_by_coalition[before]
    np.testing.assert_allclose(payoffs @ weights, expected / math.factorial(player_count))


@pytest.mark.parametrize("player_count", [2, 4, 5, 50])
def test_sample_latin_permutations_balances_positions(player_count):
    permutations = sample_latin_permutations(player_count, 32, np.random.default_rng(0))
    forward, backward = np.split(permutations, 2)
    assert (np.sort(forward) == np.arange(player_count)).all()
    assert (forward + backward == player_count - 1).all()
    counts = (forward[:, :, None] == np.arange(player_count)).sum(axis=0)
    assert set(counts.ravel()) <= {32 // player_count, math.ceil(32 / player_count)}


def test_compute_marginal_contributions_is_exact_for_a_quadratic_game():
    generator = np.random.default_rng(0)
    coefficients = generator.normal(size=(6, 6))
    permutations = sample_latin_permutations(6, 3, generator)
    masks = build_prefix_masks(permutations)
    payoffs = ((masks @ coefficients) * masks).sum(axis=1, keepdims=True)
    expected = (coefficients.sum(axis=0) + coefficients.sum(axis=1)) / 2
    contributions = compute_marginal_contributions(permutations, payoffs)
    np.testing.assert_allclose(contributions[:, :, 0], np.tile(expected, (3, 1)))
