import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import datasets

from data.loan_book import make_loan_table
from explainers.analysis.local.text.narrative import story
from explainers.examples import EXAMPLES, open_example
from explainers.utils.errors import InputError
from explainers.utils.paths import APP_DIRECTORY

parametrize_examples = pytest.mark.parametrize("key", [example.key for example in EXAMPLES])


@pytest.fixture(scope="module")
def loans():
    return open_example("loans")


def compute_mean_probability(study, **values):
    return study.predict(study.table.head(500).assign(**values)).mean()


@pytest.mark.parametrize(
    "key", [example.key for example in EXAMPLES if example.model_path.exists()]
)
def test_example_predictions_equal_xgboost(key):
    study = open_example(key)
    booster = xgboost.Booster(model_file=APP_DIRECTORY / "data" / key / f"{key}_model.json")
    rows = pd.read_csv(APP_DIRECTORY / "data" / key / f"{key}.csv")[booster.feature_names]
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number").columns, "category"))
    expected = booster.inplace_predict(rows).reshape(len(rows), -1)[:, 0]
    np.testing.assert_allclose(study.predictions, expected, rtol=1e-6)


@parametrize_examples
def test_example_glossary_covers_all_columns(key):
    study = open_example(key)
    assert set(study.settings.glossary) == set(study.table.columns)
    assert not np.isnan(study.y_true).any()


@parametrize_examples
def test_example_story_has_no_raw_column_names(key):
    study = open_example(key)
    for row_index in range(0, 170, 17):
        assert "_" not in " ".join(story(study, row_index).sentences)


def test_wine_story_uses_class_names():
    assert "Barolo" in story(open_example("wine"), 0).sentences[0]


@pytest.mark.parametrize(
    ("key", "dataset"),
    [
        ("breast_cancer", datasets.load_breast_cancer()),
        ("wine", datasets.load_wine()),
        ("diabetes", datasets.load_diabetes(scaled=False)),
    ],
)
def test_real_examples_equal_sklearn_datasets(key, dataset):
    study = open_example(key)
    target = 1 - dataset.target if key == "breast_cancer" else dataset.target
    np.testing.assert_allclose(study.table[study.features].to_numpy(float), dataset.data)
    np.testing.assert_array_equal(study.y_true, target)


def test_loans_title_says_synthetic():
    assert "synthetic" in EXAMPLES[0].title


def test_make_loan_table_has_plausible_values():
    table = make_loan_table(5_000, seed=0)
    assert table["application_id"].is_unique
    assert 0.1 < table["defaulted"].mean() < 0.2
    assert (table["age"] - table["years_employed"].fillna(0) >= 18).all()
    assert (table["age"] - table["credit_history_years"].fillna(0) >= 18).all()


def test_loans_table_has_ratio_correlated_pair_and_nulls(loans):
    table = loans.table
    np.testing.assert_allclose(table["debt_to_income"], table["debt"] / table["income"], atol=1e-4)
    assert table["income"].corr(table["loan_amount"]) > 0.7
    assert table["credit_history_years"].isna().mean() > 0.03


def test_loans_model_is_u_shaped_in_age(loans):
    young, middle, old = (compute_mean_probability(loans, age=age) for age in (21, 45, 70))
    assert min(young, old) > 1.5 * middle


def test_loans_model_has_interaction_of_card_use_and_late_payments(loans):
    def compute_card_use_effect(late_payments):
        high, low = (
            compute_mean_probability(loans, card_use=card_use, late_payments=late_payments)
            for card_use in (0.9, 0.2)
        )
        return high - low

    assert (
        compute_card_use_effect(late_payments=3) > 4 * compute_card_use_effect(late_payments=0) > 0
    )


def test_open_example_rejects_unknown_key_and_lists_valid_keys():
    with pytest.raises(InputError, match="loans, loans_retrain, pumps, tickets, breast_cancer"):
        open_example("../loans")
