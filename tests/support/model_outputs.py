"""A shared training table, and an assertion on a study's predictions."""

import numpy as np

from explainers import attributions
from tests.support.model_zoo import impute_numeric_columns, make_mixed_table

TABLE, TARGETS = make_mixed_table()
NUMBERS = impute_numeric_columns(TABLE)
TENSOR = NUMBERS.to_numpy(np.float32)
BINARY = TARGETS["binary"]
AMOUNT = TARGETS["amount"]


def assert_predictions(study, expected, method=None):
    """Assert that the predictions and the attribution sums equal `expected`."""
    np.testing.assert_allclose(study.predictions, expected, atol=1e-6)
    result = attributions(study, [0, 1]).in_unit("prediction")
    np.testing.assert_allclose(result.output, np.asarray(expected)[:2], atol=1e-5)
    assert method in (None, result.provenance.method)
