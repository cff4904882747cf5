import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import LabelEncoder, MinMaxScaler, StandardScaler

from explainers.core.settings import Transform
from explainers.io import transform_tables
from explainers.io.transform_tables import build_step_table, parse_step_tables
from explainers.utils.errors import InputError


@pytest.mark.parametrize(
    ("kind", "entries"),
    [
        ("missing", {"age": [-999, "n/a"]}),
        ("impute", {"age": 41.5, "city": "Oslo", "2020": 0}),
        ("encode", {"zip": {"007": 0, "": 1, "a, b": 2}, "owner": {True: 1, False: 0}}),
        ("derive", {"ratio": "debt / income", "constant": "1"}),
        ("scale", {"age": {"center": 1 / 3, "scale": 1e-7}}),
    ],
)
def test_step_table_round_trip(kind, entries):
    transforms = parse_step_tables([(kind, build_step_table(kind, entries))])
    assert transforms == (Transform(**{kind: entries}),)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["sex", "F", None]], "Step 1 has an empty cell"),
        ([["sex", "F", "0"], ["sex", "F", "1"]], "Step 1 has two rows for “F”"),
    ],
)
def test_parse_step_tables_rejects_invalid_rows(rows, message):
    with pytest.raises(InputError, match=message):
        parse_step_tables([("encode", pd.DataFrame(rows))])


def test_fit_label_codes_equals_label_encoder():
    column = pd.Series(["b", "A", "c", "b", "10", "9"])
    expected = LabelEncoder().fit_transform(column)
    np.testing.assert_array_equal(column.map(transform_tables.fit_label_codes(column)), expected)


@pytest.mark.parametrize("values", [[1, 5, np.nan, 12], [3, 3, 3]])
@pytest.mark.parametrize(
    ("fit_scaling", "scaler"),
    [
        (transform_tables.fit_standard_scaling, StandardScaler()),
        (transform_tables.fit_min_max_scaling, MinMaxScaler()),
    ],
)
def test_fit_scaling_equals_scikit_learn(fit_scaling, scaler, values):
    column = pd.Series(values, name="age")
    scaling = fit_scaling(column)
    expected = scaler.fit_transform(column.to_frame())[:, 0]
    np.testing.assert_allclose((column - scaling["center"]) / scaling["scale"], expected)
