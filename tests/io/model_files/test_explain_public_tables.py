"""`whybench explain` on public tables equals the models' own predictions, on any release."""

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

from explainers.cli import main

TABLES = {
    "hmeq": ("hmeq/hmeq.csv", "BAD", 1),
    "telco_churn": ("telco_churn/Telco-Customer-Churn.csv", "Churn", "Yes"),
}


def save_xgboost(features, target, path):
    model = XGBClassifier(n_estimators=15, max_depth=3, enable_categorical=True)
    model.fit(features, target).get_booster().save_model(path.with_suffix(".json"))
    return model, path.with_suffix(".json")


def save_lightgbm(features, target, path):
    model = LGBMClassifier(n_estimators=15, num_leaves=8, verbose=-1).fit(features, target)
    joblib.dump(model, path)
    return model, path


def save_pipeline(features, target, path):
    encoder = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")),
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")),
    )
    forest = RandomForestClassifier(10, max_depth=4, random_state=0)
    model = make_pipeline(encoder, forest).fit(features, target)
    joblib.dump(model, path)
    return model, path


@pytest.mark.parametrize("save_model", [save_xgboost, save_lightgbm, save_pipeline])
@pytest.mark.parametrize("table_name", TABLES)
def test_explain_command_matches_model_predictions(shared_data, tmp_path, table_name, save_model):
    file_name, target_name, positive_label = TABLES[table_name]
    table = pd.read_csv(shared_data / file_name, na_values=" ")
    features = table.drop(columns=[target_name, "customerID"], errors="ignore")
    features = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    target = (table[target_name] == positive_label).astype(int)
    model, model_path = save_model(features, target, tmp_path / "model.joblib")
    output_path = tmp_path / "reasons.csv"

    with pytest.raises(SystemExit, match="0"):
        main(["explain", str(model_path), str(shared_data / file_name), "--out", str(output_path)])

    output = pd.read_csv(output_path)
    expected = model.predict_proba(features)[:, 1]
    np.testing.assert_allclose(output["prediction"], expected, atol=1e-6)
    totals = output["baseline"] + output.filter(like="contribution_").sum(axis=1)
    np.testing.assert_allclose(totals, expected, atol=1e-4)
