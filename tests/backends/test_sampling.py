"""Balanced row samples, against simple random sampling and direct counts."""

import numpy as np
import pandas as pd

from explainers.backends.sampling import sample_balanced_rows

SAMPLE_SIZE = 32
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(2048, 4)), columns=list("abcd"))
SORTED_INDICES = np.argsort(TABLE["a"].to_numpy())


def draw_samples(table=TABLE, sorted_indices=SORTED_INDICES):
    generators = map(np.random.default_rng, range(40))
    return [
        sample_balanced_rows(table, sorted_indices, SAMPLE_SIZE, generator)[0]
        for generator in generators
    ]


def test_sample_balanced_rows_draws_one_row_per_stratum():
    strata = np.argsort(SORTED_INDICES) // (len(TABLE) // SAMPLE_SIZE)
    assert all(strata[sample].tolist() == list(range(SAMPLE_SIZE)) for sample in draw_samples())


def test_sample_balanced_rows_has_lower_moment_error_than_random_sampling():
    moments = np.hstack([TABLE, TABLE**2])
    sample_means = np.array([moments[sample].mean(axis=0) for sample in draw_samples()])
    squared_errors = (sample_means - moments.mean(axis=0)) ** 2
    assert (squared_errors.mean(axis=0) < 0.6 * moments.var(axis=0) / SAMPLE_SIZE).all()


def test_sample_balanced_rows_repeats_rows_of_a_short_table_equally():
    table = pd.DataFrame({"job": ["clerk", None, "nurse", "clerk"], "debt": [1, 2, np.nan, 4]})
    assert np.bincount(draw_samples(table, np.arange(4))[0]).tolist() == [SAMPLE_SIZE // 4] * 4
