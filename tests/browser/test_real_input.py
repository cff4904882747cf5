"""End to end from uploaded public data to one row's narrative, verified against the model."""

import re

import pandas as pd
import pytest
import xgboost
from playwright.sync_api import expect
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.support.browser_driver import (
    click_button,
    click_menu_link,
    get_narrative_sentences,
    make_model_upload,
    open_study_files,
    search_row_id,
    wait_until_idle,
)


def assert_overview_page(page, top_feature):
    click_button(page, "See what drives the model")
    chart = page.locator(".st-key-card_importance")
    expect(chart.locator(".ytick").filter(has_text=top_feature)).to_be_visible()
    wait_until_idle(page)
    assert chart.locator(".scatterlayer .point").count() > 1000
    expect(chart.get_by_test_id("stCaptionContainer")).to_be_in_viewport(ratio=1)


def assert_customer_page(page, row_id, probability):
    """Assert that the narrative states `probability`, and that its contributions sum to it."""
    click_menu_link(page, "Customer")
    search_row_id(page, row_id)
    sentences = get_narrative_sentences(page)
    decision, reasons, remainder = sentences

    prediction, base_value = re.search(r"([\d.]+)%[^%]*, against ([\d.]+)%", decision).groups()
    decimal_count = len(prediction.partition(".")[2])
    assert prediction == f"{100 * probability:.{decimal_count}f}"
    terms = re.findall(r"\(([+−][\d.]+)", reasons + remainder)
    terms += [f"+{size}" for size in re.findall(r"adds (\d+(?:\.\d+)?)", remainder)]
    terms += [f"-{size}" for size in re.findall(r"takes off (\d+(?:\.\d+)?)", remainder)]
    total = sum(float(term.replace("−", "-")) for term in terms)
    assert float(base_value) + total == pytest.approx(float(prediction)), sentences
    expect(page.locator(".st-key-card_waterfall .main-svg").first).to_be_in_viewport(ratio=1)


def test_app_explains_pipeline_on_telco_churn(page, app_server, shared_data):
    path = shared_data / "telco_churn" / "Telco-Customer-Churn.csv"
    table = pd.read_csv(path, na_values=" ")
    X = table.drop(columns=["customerID", "Churn"])
    numeric_columns = list(X.select_dtypes("number"))
    model = make_pipeline(
        make_column_transformer((SimpleImputer(), numeric_columns), remainder=OneHotEncoder()),
        GradientBoostingClassifier(n_estimators=40, random_state=0),
    ).fit(X, table["Churn"])

    open_study_files(page, app_server.url, make_model_upload(model), path)

    summary = page.locator(".st-key-study_summary")
    expect(summary).to_contain_text("7,043 rows. A value that the model reads is missing in 11")
    expect(page.get_by_role("combobox", name="Target column")).to_have_value("Churn")
    expect(page.get_by_role("combobox", name="ID column")).to_have_value("customerID")
    assert_overview_page(page, "Contract")
    assert_customer_page(page, "7590-VHVEG", model.predict_proba(X[:1])[0, 1])


def test_app_explains_native_xgboost_file_on_taiwan_default(page, app_server, shared_data):
    path = shared_data / "taiwan_default" / "UCI_Credit_Card.csv"
    table = pd.read_csv(path, index_col="ID")
    target = table.pop("default_payment_next_month")
    parameters = {"objective": "binary:logistic", "max_depth": 4, "nthread": 1}
    model = xgboost.train(parameters, xgboost.DMatrix(table, target), num_boost_round=40)

    open_study_files(page, app_server.url, ("model.ubj", bytes(model.save_raw())), path)

    expect(page.locator(".st-key-study_summary")).to_contain_text("23 of 23 matched")
    assert_overview_page(page, "PAY_0")
    assert_customer_page(page, "12345", model.predict(xgboost.DMatrix(table.loc[[12345]]))[0])
