"""Cells whose meaning depends on the model: percentages, and Excel serial dates."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from explainers import InputError, open_study
from explainers.io.sources import FileSource

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"rate": RNG.integers(5, 40, 80), "income": RNG.integers(20_000, 60_000, 80)})
Y = FRAME["rate"] + FRAME["income"] / 10_000
PERCENT_FRAME = FRAME.assign(rate=FRAME["rate"].map("{}%".format))


def to_csv_source(frame):
    return FileSource("table.csv", frame.to_csv(index=False).encode())


@pytest.mark.parametrize("divisor", [1, 100])
@pytest.mark.parametrize(
    "model", [DecisionTreeRegressor(), make_pipeline(StandardScaler(), LinearRegression())]
)
def test_open_study_percent_unit_from_model(model, divisor):
    training = FRAME.assign(rate=FRAME["rate"] / divisor)
    expected = model.fit(training, Y).predict(training)
    study = open_study(model, to_csv_source(PERCENT_FRAME))
    np.testing.assert_allclose(study.predictions, expected)
    np.testing.assert_allclose(study.predict(PERCENT_FRAME), expected)


def test_open_study_percent_unit_undetermined():
    model = LinearRegression().fit(FRAME.assign(rate=FRAME["rate"] / 100), Y)
    with pytest.raises(InputError, match="rate: fraction"):
        open_study(model, PERCENT_FRAME)
    study = open_study(model, PERCENT_FRAME, table={"percent": {"rate": "fraction"}})
    np.testing.assert_allclose(study.predictions, Y)


@pytest.mark.parametrize("convert", [pd.to_datetime, lambda column: column])
def test_open_study_excel_serial_dates(convert):
    serials = 45_000 + np.arange(len(FRAME)) * 9
    training = FRAME.assign(day=pd.Timestamp("2023-03-15") + pd.to_timedelta(serials - 45_000, "D"))
    months = FunctionTransformer(
        lambda rows: rows.assign(day=convert(rows["day"]).dt.month).astype(float)
    )
    steps = make_column_transformer((months, ["income", "day"]))
    model = make_pipeline(steps, LinearRegression()).fit(training, Y)
    study = open_study(model, to_csv_source(FRAME.assign(day=serials)))
    assert study.table["day"].tolist() == training["day"].tolist()
    np.testing.assert_allclose(study.predictions, model.predict(training))
    np.testing.assert_allclose(study.predict(FRAME.assign(day=serials)), study.predictions)
