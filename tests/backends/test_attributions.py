"""Attributions against enumeration of coalitions, for every kind of model."""

from functools import partial

import numpy as np
import pytest

from explainers import attributions, open_study
from tests.support.model_zoo import (
    MODEL_CASES,
    fit_model_case,
    get_case_outcome,
    predict_with_library,
)
from tests.support.oracles import compute_shapley_by_enumeration


@pytest.mark.parametrize("name", MODEL_CASES)
def test_attributions_equal_enumeration_of_coalitions(name):
    case, table = fit_model_case(name)
    study = open_study(case.model, table, outcome=get_case_outcome(case))
    row_indices = [0, int(table.ratio.isna().argmax()), 77]

    result = attributions(study, row_indices)

    assert (result.provenance.method, result.provenance.exact) == (case.method, True)
    assert result.provenance.background_size == len(table)
    assert result.values.any().all(), "a column that the model ignores tests nothing"
    for position, row_index in enumerate(row_indices):
        expected, baseline = compute_shapley_by_enumeration(
            partial(case.predict_margin, case.model), table, row_index
        )
        actual = result.values.iloc[position][table.columns]
        np.testing.assert_allclose(actual, expected, atol=case.tolerance, rtol=0)
        assert result.baseline == pytest.approx(baseline, abs=case.tolerance)


@pytest.mark.parametrize("name", MODEL_CASES)
def test_attributions_in_prediction_unit_sum_to_model_output(name):
    case, table = fit_model_case(name)
    study = open_study(case.model, table, outcome=get_case_outcome(case))
    row_indices = np.arange(0, len(table), 1 if case.method != "enumeration" else 40)
    expected = predict_with_library(case, table)

    result = attributions(study, row_indices).in_unit("prediction")

    np.testing.assert_allclose(study.predict(table), expected, atol=case.tolerance, rtol=0)
    totals = result.baseline + result.values.sum(axis=1)
    np.testing.assert_allclose(totals, expected[row_indices], atol=case.tolerance, rtol=0)
    np.testing.assert_allclose(result.output, totals, atol=1e-12)
