import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor

from explainers.analysis.local.text.narrative import story
from explainers.backends.scales import list_units
from explainers.examples import EXAMPLES, open_example
from explainers.io.study_loading import open_study
from explainers.utils.errors import InputError
from tests.support.narrative_factories import (
    make_single_feature_study,
    make_study_with_attributions,
    make_study_with_probability,
    parse_narrative_numbers,
)

LOAN_WORDING = {"outcome": "default", "outcome_is": "bad", "above_cutoff": "declined"}


def assert_valid_story(study, row=0, unit="prediction"):
    """Assert that the sentences are well formed and their numbers add up, and return them."""
    narrative = story(study, row, unit)
    assert len(narrative.sentences) == 3
    for sentence in narrative.sentences:
        assert sentence[0].isupper()
        assert sentence.endswith(".")
        assert {"nan", "None", "inf"}.isdisjoint(sentence.replace(",", " ").split())
    base_value, changes, prediction = parse_narrative_numbers(narrative.sentences)
    assert base_value + sum(changes) == prediction, narrative.sentences
    return narrative.sentences


def test_story_for_regression():
    assert assert_valid_story(
        make_study_with_attributions(
            {"size": 40, "age": -6, "view": 20, "floor": 3}, base_value=200
        )
    ) == (
        ("For row 0, the predicted price is 257, against 200 for a typical row."),
        "The main reasons are a size of 3 (+40) and a view of 3 (+20).",
        "The strongest pull the other way comes from an age of 3 (−6), and everything else adds 3.",
    )


def test_story_uses_configured_wording():
    assert assert_valid_story(
        make_study_with_probability(0.12, 0.31, cutoff=0.2, wording=LOAN_WORDING)
    ) == (
        (
            "The customer in row 0 is declined: the chance of default is 31%, "
            "against 12% for a typical customer and a cut-off of 20%."
        ),
        "The main reason is a tenure of 3 (+19 percentage points).",
        "Nothing pulls the other way, as the model reads no other column.",
    )


@pytest.mark.parametrize(
    ("probability", "cutoff", "expected"),
    [
        (0.0004, 0.5, "is 0.04%,"),
        (0.9997, 0.5, "is 99.97%,"),
        (1e-9, 0.5, "is under 0.01%,"),
        (1 - 1e-9, 0.5, "is over 99.99%,"),
        (0.502, 0.5, "just above the cut-off of 50%: the chance of churn is 50.2%"),
        (0.4999, 0.5, "a hair below the cut-off: the chance of churn is just under 50%"),
        (0.12299, 0.12298, "the cut-off of 12.298%: the chance of churn is 12.299%"),
        (0.1249, 0.125, "below the cut-off of 12.5%: the chance of churn is 12%"),
        (0.5 + 1e-9, 0.5, "a hair above the cut-off: "),
        (1e-9, 0.001, "row 0 below the cut-off of 0.1%"),
        (0.3, 0.5, "stays below the cut-off but is higher than typical"),
        (0.1, 0.05, "stays above the cut-off but is lower than typical"),
    ],
)
def test_story_for_edge_case_probabilities(probability, cutoff, expected):
    assert expected in " ".join(
        assert_valid_story(make_study_with_probability(0.2, probability, cutoff=cutoff))
    )


def test_story_at_cutoff_follows_decision_rule():
    probability = float(make_study_with_probability(0.2, 0.3).predictions[0])
    sentence = assert_valid_story(make_study_with_probability(0.2, 0.3, cutoff=probability))[0]
    assert "exactly at the cut-off, which counts as above it" in sentence


@pytest.mark.parametrize(
    ("attributions", "expected"),
    [
        ({"size": 30, "age": 20, "view": 4}, "Nothing pulls the other way, and everything else"),
        ({"size": 30, "age": -0.01}, "Little pulls the other way"),
        ({"size": 30, "age": -10}, "The only pull the other way"),
        ({"size": 30, "age": -29.5}, "close to typical"),
        ({"size": 0, "age": 0}, "No column"),
        ({f"x{index}": 4 + index / 100 for index in range(12)}, "Many small reasons"),
    ],
)
def test_story_for_edge_case_attributions(attributions, expected):
    assert expected in " ".join(
        assert_valid_story(make_study_with_attributions(attributions, base_value=200))
    )


def test_story_compares_regression_with_cutoff():
    assert (
        "above the cut-off of 220:"
        in assert_valid_story(make_study_with_attributions({"size": 50}, 200, cutoff=220))[0]
    )


def test_story_reports_missing_value_as_reason():
    assert (
        "a missing value for age"
        in assert_valid_story(make_single_feature_study("age", [np.nan, 1, 2, 3]))[1]
    )


def test_story_reverses_cutoff_side_for_score():
    first, second, _ = assert_valid_story(make_study_with_probability(0.2, 0.8), unit="score")
    assert "below the cut-off of 487: the score is 447, against 527" in first
    assert "(−80 score points)" in second


def test_story_multiclass_names_predicted_class():
    table = pd.DataFrame({"mass": np.arange(30.0)})
    model = LogisticRegression().fit(table, np.repeat(["ant", "bee", "cat"], 10))
    table.loc[0, "mass"] = 19.52
    study = open_study(model, table, outcome="ant")
    assert "as “cat”, narrowly ahead of “bee”:" in assert_valid_story(study, 0)[0]
    for row, predicted_class in enumerate(model.predict(table)):
        assert f"as “{predicted_class}”" in assert_valid_story(study, row)[0]


def test_story_without_predict_proba():
    table = pd.DataFrame({"mass": np.arange(20.0)})
    model = RidgeClassifier().fit(table, table["mass"] > 12)
    sentence = assert_valid_story(open_study(model, table), 19)[0]
    assert "gives no chances" in sentence
    assert "cut-off" not in sentence


def test_story_marks_estimates():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 20))).add_prefix("x")
    model = KNeighborsRegressor().fit(table, table["x0"])
    assert "estimated" in " ".join(assert_valid_story(open_study(model, table)))


@pytest.mark.parametrize("row", [-1, 3, 1.5, "0"])
def test_story_rejects_invalid_row(row):
    with pytest.raises(InputError, match="from 0"):
        story(make_study_with_probability(0.2, 0.6), row)


@pytest.mark.parametrize("key", [example.key for example in EXAMPLES])
def test_story_sums_to_prediction_for_examples(key):
    study = open_example(key)
    factor = 1 if study.outcome is None else 100
    for row in range(0, 150, 10):
        prediction = parse_narrative_numbers(assert_valid_story(study, row))[2]
        expected = study.predict(study.table.iloc[[row]])[0] * factor
        assert abs(float(prediction) - expected) <= 0.5001 * 10.0 ** prediction.as_tuple().exponent
        for unit in list_units(study):
            assert assert_valid_story(study, row, unit) == assert_valid_story(study, row, unit)


VALUE_LISTS = st.lists(st.floats(-4, 4, width=32), min_size=1, max_size=14)


@given(VALUE_LISTS, st.floats(0.001, 0.999), st.floats(0.01, 0.99))
def test_story_binary_is_additive_in_every_unit(values, base_value, cutoff):
    attributions = {f"x{index}": value for index, value in enumerate(values)}
    study = make_study_with_attributions(attributions, base_value, "binary", cutoff=cutoff)
    for unit in list_units(study):
        assert_valid_story(study, unit=unit)
    side = "above" if study.decision_rule.get_outcome_mask()[0] else "below"
    assert side in assert_valid_story(study)[0]


@given(VALUE_LISTS, st.floats(-100, 100, width=32), st.integers(-12, 18))
def test_story_regression_is_additive_at_any_scale(values, base_value, power):
    attributions = {f"x{index}": value * 10.0**power for index, value in enumerate(values)}
    assert_valid_story(make_study_with_attributions(attributions, base_value * 10.0**power))
