"""Conversion of attributions between units."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import expit, softmax

from explainers import InputError, Settings, attributions, open_study
from explainers.backends.provenance import Provenance
from explainers.backends.results import AttributionArray
from explainers.backends.scales import (
    convert_prediction_to_unit,
    list_units,
    rescale_through_link,
    rescale_through_softmax,
)
from explainers.models.links import Link
from tests.support.model_zoo import fit_model_case

EXACT = Provenance("tree", exact=True, background_size=1)


def open_case_study(name, **options):
    case, table = fit_model_case(name)
    return open_study(case.model, table, **options)


def test_in_unit_prediction_multiplies_log_odds_by_mean_slope():
    additive = attributions(open_case_study("lightgbm"))
    slope = (expit(additive.output) - expit(additive.baseline)) / (
        additive.output - additive.baseline
    )

    probabilities = additive.in_unit("prediction")

    np.testing.assert_allclose(probabilities.values, additive.values.mul(slope, axis=0), atol=1e-12)
    assert (additive.scale, probabilities.scale, probabilities.rescaled) == (
        "log-odds",
        "probability",
        True,
    )
    np.testing.assert_array_equal(probabilities.in_unit("additive").values, additive.values)


def test_rescale_through_link_uses_derivative_at_baseline():
    result = rescale_through_link(AttributionArray(np.array([[2.0, -2.0]]), 0.0, EXACT), Link.LOGIT)
    np.testing.assert_allclose(result.values, [[0.5, -0.5]])


@given(st.integers(0, 10_000), st.sampled_from([0.1, 3, 30]))
def test_rescale_through_softmax_equals_integrated_jacobian(seed, std):
    generator = np.random.default_rng(seed)
    baselines = generator.normal(size=3)
    values = generator.normal(0, std, (3, 4))
    by_class = [
        AttributionArray(values[[class_index]], baselines[class_index], EXACT)
        for class_index in range(3)
    ]

    result = rescale_through_softmax(by_class, 1)

    def compute_derivative(position, column):
        probabilities = softmax(baselines + position * values.sum(axis=1))
        return probabilities[1] * (values[1, column] - probabilities @ values[:, column])

    expected = [
        quad(compute_derivative, 0, 1, (column,), points=np.linspace(0, 1, 30), limit=500)[0]
        for column in range(4)
    ]
    np.testing.assert_allclose(result.values[0], expected, atol=1e-8)
    total = result.baseline + result.values.sum()
    assert total == pytest.approx(softmax(baselines + values.sum(axis=1))[1], abs=1e-10)


def test_in_unit_score_follows_default_scorecard_scale():
    study = open_case_study("logistic")
    probabilities = study.predictions

    score = attributions(study).in_unit("score")

    np.testing.assert_allclose(
        score.output, 600 + 20 * np.log2((1 - probabilities) / probabilities / 50)
    )
    assert convert_prediction_to_unit(study, 1 / 101, "score") == pytest.approx(620)


def test_in_unit_score_is_equal_for_good_and_bad_outcome():
    settings = Settings.model_validate({"wording": {"outcome_is": "good"}})
    good = attributions(open_case_study("logistic", outcome=0, settings=settings)).in_unit("score")
    bad = attributions(open_case_study("logistic", outcome=1)).in_unit("score")
    np.testing.assert_allclose(good.values, bad.values)
    assert good.baseline == pytest.approx(bad.baseline)


@pytest.mark.parametrize("name", ["logistic", "forest", "calibrated"])
def test_attributions_of_binary_classes_are_opposite(name):
    first, second = (
        attributions(open_case_study(name, outcome=outcome), [4]).in_unit("prediction")
        for outcome in (0, 1)
    )
    np.testing.assert_allclose(first.values, -second.values, atol=1e-12)
    np.testing.assert_allclose(first.output, 1 - second.output, atol=1e-12)


def test_in_unit_score_rejects_model_without_logit_link():
    study = open_case_study("forest")
    assert list_units(study) == ("prediction",)
    with pytest.raises(InputError, match="log-odds"):
        attributions(study).in_unit("score")


@pytest.mark.parametrize("rows", [[-1], [160], [1.5], ["a"], [[1, 2]], [True]])
def test_attributions_reject_invalid_rows(rows):
    with pytest.raises(InputError, match="row"):
        attributions(open_case_study("logistic"), rows)


def test_attributions_values_are_isolated_from_edits():
    study = open_case_study("logistic")
    edited = attributions(study).values
    expected = edited.copy()

    with pytest.raises(ValueError, match="read-only"):
        edited.iloc[0, 0] = 99.0
    edited["income"] = 99.0

    np.testing.assert_array_equal(attributions(study).values, expected)
