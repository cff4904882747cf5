"""The conversion of a scorecard's saved state, against values worked out by hand."""

import numpy as np
import pandas as pd
import pytest

from explainers.io.model_files.converters.optbinning import convert_binning_process
from explainers.models.inert import InertObject


def make_inert(**state):
    instance = InertObject()
    instance.state = state
    return instance


def convert_binning(parameters, **state):
    """Return the step for two regular bins, a special bin and a missing bin."""
    counts = {"_n_event": [1, 3, 2, 4], "_n_nonevent": [4, 3, 1, 2]}
    binning = make_inert(user_splits=None, special_codes=[-9], **counts, **state)
    process = make_inert(
        variable_names=["x", "unused"],
        binning_transform_params={"x": parameters},
        _support=[True, False],
        _binned_variables={"x": binning},
    )
    return convert_binning_process(process)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, [np.log(4), 0, 0, 0]),
        ({"metric_special": "empirical", "metric_missing": 7}, [np.log(4), 0, np.log(0.5), 7]),
        ({"metric": "event_rate", "metric_missing": "empirical"}, [0.2, 0.5, 0, 4 / 6]),
    ],
)
def test_convert_binning_process_numeric_variable(parameters, expected):
    step = convert_binning(parameters, dtype="numerical", _splits_optimal=[5.0])
    actual = step.transform(pd.DataFrame({"x": [4.9, 5.0, -9, np.nan]}))
    assert [column.name for column in step.inputs] == ["x"]
    np.testing.assert_allclose(actual["x"], expected, atol=1e-12)


def test_convert_binning_process_categorical_variable():
    step = convert_binning(
        {},
        dtype="categorical",
        cat_unknown=-1,
        _splits_optimal=[1.5],
        _categories=["a", "b", "c"],
        _cat_others=[],
    )
    actual = step.transform(pd.DataFrame({"x": ["a", "b", "c", "new", None]}))
    np.testing.assert_allclose(actual["x"], [np.log(4), np.log(4), 0, -1, 0], atol=1e-12)
