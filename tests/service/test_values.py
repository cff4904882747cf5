"""`POST /explain` reads values as a file's cells are read, and names unseen categories."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from explainers import open_study, verify
from explainers.export.records.schema import Record
from explainers.service.values import CategoryIndex
from tests.support.service_server import start_test_service

TABLE = pd.DataFrame(
    {"city": ["Zürich", "Bern", "Genève"] * 10, "income": np.arange(30) * 99, "owner": [0, 1] * 15}
)
ENCODER = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), ["city"]), remainder="passthrough"
)
MODEL = make_pipeline(ENCODER, LinearRegression()).fit(
    TABLE, TABLE.income + 500 * TABLE.owner + 900 * (TABLE.city == "Zürich")
)
ROW = {"city": "Zürich", "income": 1200, "owner": 1}


@pytest.fixture(scope="module")
def study():
    return open_study(MODEL, TABLE)


@pytest.fixture(scope="module")
def client(study):
    with start_test_service(study) as client:
        yield client


@pytest.mark.parametrize(
    "values",
    [
        {"city": "Zurich"},
        {"city": " ZÜRICH "},
        {"income": "$1,200"},
        {"owner": True},
        {"owner": "TRUE"},
    ],
)
def test_explain_matches_values_as_in_a_file(client, values):
    response = client.post("/explain", json=ROW | values).json()
    assert (response["input"], set(response)) == (ROW, set(Record.model_fields))
    assert response["prediction"] == pytest.approx(MODEL.predict(pd.DataFrame([ROW]))[0])


@pytest.mark.parametrize("value", [True, False, "true", "1_200", "12%", "inf"])
def test_explain_refuses_non_numbers(client, value):
    response = client.post("/explain", json=ROW | {"income": value})
    assert (response.status_code, response.json()["detail"][0]["loc"]) == (422, ["body", "income"])


def test_explain_names_an_unseen_category(client, study):
    known, unseen = client.post("/explain", json=[ROW, ROW | {"city": "Basel"}]).json()
    assert "warnings" not in known
    assert [(item["feature"], item["value"]) for item in unseen["warnings"]] == [("city", "Basel")]
    assert verify(unseen, study) == []


def test_category_index_uses_the_table_if_the_model_lists_no_categories():
    class CityModel:
        def predict(self, rows):
            return (rows["city"] == "Bern") * 1.0

    categories = CategoryIndex(open_study(CityModel(), TABLE))
    assert [categories.normalize_text("city", text) for text in (" Bern ", "NA")] == ["Bern", None]
    assert categories.list_warnings(ROW) == []
    assert "“Basel”" in categories.list_warnings(ROW | {"city": "Basel"})[0]["message"]
