"""Shapley values of a cooperative game: exact enumeration, and permutation sampling."""

import math

import numpy as np
from scipy.special import beta

from explainers.utils.array_types import Booleans, Floats, Integers


def enumerate_coalitions(player_count: int) -> tuple[Booleans, Floats]:
    """Return the mask and the Shapley weights of every coalition.

    Both have shape (2 ** player_count, player_count). If `payoffs[i]` is the payoff of the
    coalition `masks[i]`, the Shapley values are `payoffs @ weights`.
    """
    masks = (np.arange(2**player_count)[:, None] >> np.arange(player_count) & 1).astype(bool)
    other_member_counts = masks.sum(axis=1, keepdims=True) - masks
    magnitudes = beta(other_member_counts + 1, player_count - other_member_counts)
    return masks, np.where(masks, magnitudes, -magnitudes)


def sample_latin_permutations(
    player_count: int, pair_count: int, generator: np.random.Generator
) -> Integers:
    """Sample `pair_count` antithetic pairs of permutations from random Latin squares.

    A Latin square puts each player in each position equally often, which reduces the variance.

    Returns:
        Each player's position, of shape (2 * pair_count, player_count). Permutation
        `pair_count + i` is permutation `i` reversed.
    """
    squares = []
    for _ in range(math.ceil(pair_count / player_count)):
        symbols = generator.permutation(player_count)
        row_offsets = generator.permutation(player_count)[:pair_count]
        column_offsets = generator.permutation(player_count)
        squares.append(symbols[(row_offsets[:, None] + column_offsets) % player_count])
    forward = generator.permutation(np.vstack(squares)[:pair_count])
    return np.vstack([forward, player_count - 1 - forward])


def build_prefix_masks(permutations: Integers) -> Booleans:
    """Return the coalition of the first 0, 1, ..., player_count players of each permutation.

    The shape is (permutation_count * (player_count + 1), player_count).
    """
    player_count = permutations.shape[1]
    masks = permutations[:, None, :] < np.arange(player_count + 1)[None, :, None]
    return masks.reshape(-1, player_count)


def compute_marginal_contributions(permutations: Integers, payoffs: Floats) -> Floats:
    """Return each player's marginal contribution, averaged within each antithetic pair.

    Args:
        permutations: The result of `sample_latin_permutations`.
        payoffs: The payoffs of `build_prefix_masks(permutations)`, of shape
            (coalition_count, output_count).

    Returns:
        Shape (pair_count, player_count, output_count). The mean over axis 0 estimates the
        Shapley values.
    """
    permutation_count, player_count = permutations.shape
    increments = np.diff(payoffs.reshape(permutation_count, player_count + 1, -1), axis=1)
    by_player = increments[np.arange(permutation_count)[:, None], permutations]
    forward, backward = np.split(by_player, 2)
    return (forward + backward) / 2
