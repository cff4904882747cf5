"""A date column that feeds a scaler is converted to Unix time, in the unit used in training."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from explainers import InputError, attributions, effect, open_study
from tests.support.table_files import make_workbook, open_table_content

DATED_TABLE = pd.DataFrame(
    {"opened": pd.date_range("2020-01-01", periods=60), "x": np.arange(60) % 7}
)
TARGET = np.arange(60) + DATED_TABLE.x
SAVED_VARIANTS = {
    "iso": DATED_TABLE.to_csv(index=False),
    "day first": DATED_TABLE.to_csv(index=False, date_format="%d/%m/%Y"),
    "parquet": DATED_TABLE.astype({"opened": "datetime64[ms]"}).to_parquet(),
    "excel": make_workbook(Days=DATED_TABLE),
}


def fit_scaled_pipeline(scaler, regressor, training_table):
    columns = make_column_transformer((scaler, ["opened"]), remainder="passthrough")
    return make_pipeline(columns, regressor).fit(training_table, TARGET)


@pytest.mark.parametrize("variant", SAVED_VARIANTS)
@pytest.mark.parametrize(
    ("scaler", "regressor", "unit"),
    [
        (StandardScaler(), LinearRegression(), "ns"),
        (StandardScaler(), DecisionTreeRegressor(), "us"),
        (MinMaxScaler(), LinearRegression(), "s"),
    ],
)
def test_encode_dates_as_numbers_uses_training_unit(scaler, regressor, unit, variant):
    training_table = DATED_TABLE.astype({"opened": f"datetime64[{unit}]"})
    model = fit_scaled_pipeline(scaler, regressor, training_table)

    study = open_table_content(SAVED_VARIANTS[variant], model)

    np.testing.assert_allclose(attributions(study).output, model.predict(training_table), atol=1e-9)
    np.testing.assert_allclose(
        study.predict(DATED_TABLE.astype(str)), model.predict(training_table), atol=1e-9
    )
    assert effect(study, "opened").grid[0] == DATED_TABLE.opened[0]


def test_encode_dates_as_numbers_nameless_model():
    seconds = DATED_TABLE.assign(opened=DATED_TABLE.opened.map(pd.Timestamp.timestamp)).to_numpy()
    model = make_pipeline(StandardScaler(), LinearRegression()).fit(seconds, TARGET)
    np.testing.assert_allclose(open_study(model, DATED_TABLE).predictions, TARGET, atol=1e-9)


@pytest.mark.parametrize("scaler", [StandardScaler(), StandardScaler(with_mean=False)])
def test_encode_dates_as_numbers_unknown_unit_raises(scaler):
    ordinals = DATED_TABLE.assign(opened=DATED_TABLE.opened.map(pd.Timestamp.toordinal))
    with pytest.raises(InputError, match="“opened” holds dates, but the model takes a number"):
        open_table_content(
            SAVED_VARIANTS["iso"], fit_scaled_pipeline(scaler, LinearRegression(), ordinals)
        )
