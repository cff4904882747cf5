"""Loading of unmodified public data sets and model files."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from explainers.io.study_loading import open_study
from explainers.utils.errors import InputError


def fit_tree_pipeline(frame, target, unused_columns=(), tree_class=DecisionTreeClassifier):
    X = frame.drop(columns=[target, *unused_columns])
    numeric_columns = list(X.select_dtypes("number"))
    encoder = make_column_transformer(
        (SimpleImputer(), numeric_columns),
        (OneHotEncoder(sparse_output=False), [name for name in X if name not in numeric_columns]),
    )
    return make_pipeline(encoder, tree_class(max_depth=5, random_state=0)).fit(X, frame[target])


def test_open_study_telco_blank_numbers(shared_data):
    path = shared_data / "telco_churn/Telco-Customer-Churn.csv"
    frame = pd.read_csv(path, na_values=" ")
    model = fit_tree_pipeline(
        frame.assign(Churn=(frame["Churn"] == "Yes") * 1), "Churn", ["customerID"]
    )
    study = open_study(model, path)
    assert study.table["TotalCharges"].isna().sum() == 11
    assert (study.target, study.id_column) == ("Churn", "customerID")
    np.testing.assert_array_equal(study.y_true, frame["Churn"] == "Yes")
    np.testing.assert_array_equal(study.predictions, model.predict_proba(frame)[:, 1])
    np.testing.assert_array_equal(study.predict(pd.read_csv(path)), study.predictions)


@pytest.mark.parametrize("read_options", [{}, {"skipinitialspace": True, "na_values": "?"}])
@pytest.mark.parametrize("names", [None, list("abcdefghijklmno")])
def test_open_study_adult_without_header(shared_data, read_options, names):
    path = shared_data / "adult/adult.data"
    frame = pd.read_csv(path, header=None, names=names, **read_options)
    model = fit_tree_pipeline(frame, frame.columns[-1])
    study = open_study(model, path)
    np.testing.assert_array_equal(study.predictions, model.predict_proba(frame.iloc[:, :-1])[:, 1])
    assert (study.target, study.outcome.strip()) == ("Column 15", ">50K")


@pytest.mark.parametrize("na_is_category", [True, False])
def test_open_study_ames_na_follows_training(shared_data, na_is_category):
    path = shared_data / "ames/train.csv"
    frame = pd.read_csv(path)
    if na_is_category:
        na_columns = ["Alley", "MasVnrType"]
        frame[na_columns] = pd.read_csv(path, keep_default_na=False)[na_columns]
    model = fit_tree_pipeline(frame, "SalePrice", ["Id"], DecisionTreeRegressor)
    study = open_study(model, path)
    assert study.table.isna().sum().to_dict() == frame.isna().sum().to_dict()
    assert (study.target, study.id_column) == ("SalePrice", "Id")
    np.testing.assert_array_equal(study.predictions, model.predict(frame))


@pytest.mark.parametrize(
    ("file_name", "target", "delimiter"),
    [
        ("bank_marketing/bank-original.csv", "y", ";"),
        ("wine_quality/winequality-red.csv", "quality", ";"),
        ("german_credit/germancredit.csv", "creditability", ","),
        ("hmeq/hmeq.csv", "BAD", ","),
        ("penguins/penguins.csv", "species", ","),
    ],
)
def test_open_study_matches_pandas_read_csv(shared_data, file_name, target, delimiter):
    frame = pd.read_csv(shared_data / file_name, sep=delimiter)
    study = open_study(fit_tree_pipeline(frame, target), shared_data / file_name)
    pd.testing.assert_frame_equal(study.model_data.rows, frame.drop(columns=target))
    assert study.table[target].tolist() == frame[target].tolist()
    assert study.target == target


def test_open_study_whole_lines_in_quotes(shared_data):
    path = shared_data / "bank_marketing/bank-additional.csv"
    lines = pd.read_csv(path, header=None)[0]
    frame = pd.read_csv(io.StringIO("\n".join(lines)))
    study = open_study(fit_tree_pipeline(frame, "y"), path)
    pd.testing.assert_frame_equal(study.model_data.rows, frame.drop(columns="y"))


def test_open_study_damaged_file_names_cause(shared_data):
    model = fit_tree_pipeline(pd.read_csv(shared_data / "hmeq/hmeq.csv"), "BAD")
    with pytest.raises(InputError, match=r"fields: 20, \d+, \d+, \d+\. "):
        open_study(model, shared_data / "hmeq/hmeq_ragged.csv")


def test_open_study_bike_iso_and_day_first_dates(shared_data):
    directory = shared_data / "bike_day"
    unused_columns = ["instant", "dteday", "casual", "registered"]
    model = fit_tree_pipeline(
        pd.read_csv(directory / "day_iso.csv"), "cnt", unused_columns, DecisionTreeRegressor
    )
    iso, day_first = (
        open_study(model, directory / name) for name in ("day_iso.csv", "day_dmy.csv")
    )
    assert day_first.table["dteday"].tolist() == list(pd.date_range("2011-01-01", "2012-12-31"))
    assert iso.table["dteday"].isin(day_first.table["dteday"]).all()
    assert iso.target == day_first.target == "cnt"


@pytest.mark.parametrize(
    ("model", "table"),
    [
        ("lg_dart_breast_cancer", "breast_cancer_test.tsv"),
        ("genlin_fmtp_poisson_Frequency", "genlin_fmtp_poisson_Frequency_features.tsv"),
    ],
)
def test_open_study_lightgbm_text_matches_recorded_predictions(shared_data, model, table):
    directory = shared_data / "model_lightgbm_leaves"
    study = open_study(directory / f"{model}.model", directory / table)
    expected = np.loadtxt(directory / f"{model}_true_predictions.txt")
    np.testing.assert_allclose(study.predictions, expected, rtol=0, atol=1e-9)


def test_open_study_xgboost_legacy_format_is_named(shared_data):
    with pytest.raises(InputError, match=r"old binary format.*save_model"):
        open_study(shared_data / "model_xgb_legacy_binary/xgagaricus.model", pd.DataFrame())
