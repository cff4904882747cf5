"""Slow reference implementations of SHAP, ICE, ALE and the H-statistic, using only `predict`."""

from itertools import combinations, pairwise
from math import factorial

import numpy as np
import pandas as pd


def compute_shapley_by_enumeration(predict, table, row_index, groups=None):
    """Return one row's Shapley values and the baseline, from every coalition against every row.

    `groups` maps each player to its columns. By default each column is a player.
    """
    groups = groups or {column: [column] for column in table.columns}
    player_count = len(groups)
    repeated_row = table.iloc[[row_index] * len(table)].set_axis(table.index)
    payoffs = {}
    for size in range(player_count + 1):
        for coalition in combinations(groups, size):
            columns = [column for player in coalition for column in groups[player]]
            hybrid_rows = table.assign(**{column: repeated_row[column] for column in columns})
            payoffs[frozenset(coalition)] = np.asarray(predict(hybrid_rows), float).mean()

    def compute_weight(size):
        return factorial(size) * factorial(player_count - size - 1) / factorial(player_count)

    values = [
        sum(
            compute_weight(len(coalition)) * (payoffs[coalition | {player}] - payoffs[coalition])
            for coalition in payoffs
            if player not in coalition
        )
        for player in groups
    ]
    return np.array(values), payoffs[frozenset()]


def assign_constant(table, column, value):
    """Return `table` with `column` set to `value`. A categorical column keeps its dtype."""
    dtype = table[column].dtype
    is_categorical = isinstance(dtype, pd.CategoricalDtype)
    values = pd.Series(value, table.index, dtype if is_categorical else None)
    return table.assign(**{column: values})


def compute_ice_by_loop(predict, table, column, grid):
    """Return the ICE curves, of shape (row_count, grid_length)."""
    return np.column_stack([predict(assign_constant(table, column, value)) for value in grid])


def compute_ale_by_loop(predict, table, column, bin_edges):
    """Return the centered ALE at `bin_edges`, over the rows whose `column` is not null."""
    rows = table[table[column].notna()]
    curve = [0.0]
    row_counts = []
    for lower, upper in pairwise(bin_edges):
        is_above_lower = rows[column] >= lower if lower == bin_edges[0] else rows[column] > lower
        bin_rows = rows[is_above_lower & (rows[column] <= upper)]
        upper_predictions = predict(assign_constant(bin_rows, column, upper))
        lower_predictions = predict(assign_constant(bin_rows, column, lower))
        curve.append(curve[-1] + (upper_predictions - lower_predictions).mean())
        row_counts.append(len(bin_rows))
    midpoints = [(left + right) / 2 for left, right in pairwise(curve)]
    return np.array(curve) - np.average(midpoints, weights=row_counts)


def compute_h_statistic_by_loop(predict, table, first_columns, second_columns):
    """Return Friedman's H and the interaction's root mean square, between two lists of columns."""
    joint = _compute_centered_dependence(predict, table, first_columns + second_columns)
    first = _compute_centered_dependence(predict, table, first_columns)
    second = _compute_centered_dependence(predict, table, second_columns)
    strength = np.sqrt(np.mean((joint - (first + second)) ** 2))
    return strength / np.sqrt(np.mean(joint**2)), strength


def _compute_centered_dependence(predict, table, columns):
    """Return the centered partial dependence on `columns`, at each row's values."""
    row_count = len(table)
    background_rows = table.iloc[np.tile(np.arange(row_count), row_count)].reset_index(drop=True)
    source_rows = table.iloc[np.repeat(np.arange(row_count), row_count)].reset_index(drop=True)
    hybrid_rows = background_rows.assign(**{column: source_rows[column] for column in columns})
    means = np.asarray(predict(hybrid_rows), float).reshape(row_count, row_count).mean(axis=1)
    return means - means.mean()
