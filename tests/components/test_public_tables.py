"""Every page, on every readable public table with a model fitted to it."""

import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from components.state.navigation import get_menu_entries
from explainers.io.study_loading import open_study
from tests.support.app_driver import add_workspace, get_error_messages, run_page

SEMICOLON_OPTIONS = {"sep": ";"}
# By file: the target column, and the options for `pandas.read_csv`.
TABLES = {
    "adult/adult.data": (14, {"header": None, "skipinitialspace": True, "na_values": "?"}),
    "ames/train.csv": ("SalePrice", {}),
    "ames/test.csv": ("LotArea", {}),
    "bank_marketing/bank-original.csv": ("y", SEMICOLON_OPTIONS),
    "bike_day/day_dmy.csv": ("cnt", {}),
    "bike_day/day_iso.csv": ("cnt", {}),
    "california_housing/housing.csv": ("median_house_value", {}),
    "german_credit/germancredit.csv": ("creditability", {}),
    "hmeq/hmeq.csv": ("BAD", {}),
    "penguins/penguins.csv": ("species", {}),
    "penguins/penguins_raw.csv": ("Species", {}),
    "taiwan_default/UCI_Credit_Card.csv": ("default_payment_next_month", {}),
    "telco_churn/Telco-Customer-Churn.csv": ("Churn", {"na_values": " "}),
    "titanic/train.csv": ("Survived", {}),
    "titanic/test.csv": ("Pclass", {}),
    "wine_quality/winequality-red.csv": ("quality", SEMICOLON_OPTIONS),
    "wine_quality/winequality-white.csv": ("alcohol", SEMICOLON_OPTIONS),
}
MODEL_FILES_BY_TABLE = {
    "model_lightgbm_leaves/breast_cancer_test.tsv": "lg_dart_breast_cancer.model",
    "model_lightgbm_leaves/genlin_fmtp_poisson_Frequency_features.tsv": (
        "genlin_fmtp_poisson_Frequency.model"
    ),
}
REJECTED_TABLES = {"bank_marketing/bank-additional.csv", "hmeq/hmeq_ragged.csv"}


def fit_small_model(path, target, read_options):
    table = pd.read_csv(path, **read_options)
    table = table.sample(min(len(table), 1000), random_state=0)
    X = table.drop(columns=target).iloc[:, :20]
    y = table[target]
    numeric_columns = list(X.select_dtypes("number"))
    categorical_columns = [
        column for column in X if column not in numeric_columns and X[column].nunique() < 50
    ]
    encoder = make_column_transformer(
        (SimpleImputer(), numeric_columns),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categorical_columns),
    )
    tree_class = DecisionTreeClassifier if y.nunique() < 10 else DecisionTreeRegressor
    return make_pipeline(encoder, tree_class(max_depth=3, random_state=0)).fit(X, y)


def test_public_table_list_is_complete(shared_data):
    paths = [path for path in shared_data.glob("*/*") if path.suffix in (".csv", ".tsv", ".data")]
    file_names = {path.relative_to(shared_data).as_posix() for path in paths}
    assert file_names == {*TABLES, *MODEL_FILES_BY_TABLE, *REJECTED_TABLES}


@pytest.mark.parametrize("file_name", [*TABLES, *MODEL_FILES_BY_TABLE])
def test_pages_render_public_table_without_errors(shared_data, open_tab, monkeypatch, file_name):
    monkeypatch.setattr("explainers.analysis.prefetch.prefetch_results", lambda study: [])
    path = shared_data / file_name
    if file_name in TABLES:
        model = fit_small_model(path, *TABLES[file_name])
    else:
        model = path.parent / MODEL_FILES_BY_TABLE[file_name]
    workspace = add_workspace(open_study(model, path))
    tabs = {"start": open_tab(study=workspace.token)}
    tabs |= {name: run_page(name, workspace) for name in get_menu_entries() if name != "start"}
    errors_by_page = {name: get_error_messages(tab) for name, tab in tabs.items()}
    assert {name: errors for name, errors in errors_by_page.items() if errors} == {}
    assert all(tab.title for tab in tabs.values())
