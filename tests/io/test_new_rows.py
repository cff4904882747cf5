"""`with_rows` gives a new row the results that it would get inside the study's table."""

import numpy as np
import pandas as pd
import pytest

from explainers import InputError, attributions, counterfactuals, open_study, story, with_rows
from explainers.utils import cache
from tests.support.loan_factories import fit_loan_model, make_loan_table
from tests.support.model_zoo import MODEL_CASES, fit_model_case, get_case_outcome

ROW_INDICES = [77, 3, 120]


@pytest.mark.parametrize("name", MODEL_CASES)
def test_with_rows_matches_in_sample_attributions_and_story(name):
    case, table = fit_model_case(name)
    study = open_study(
        case.model, table.assign(id=np.arange(len(table))), outcome=get_case_outcome(case)
    )

    new_study = with_rows(study, study.table.iloc[ROW_INDICES, ::-1])

    np.testing.assert_allclose(
        attributions(new_study).values, attributions(study, ROW_INDICES).values, atol=1e-12
    )
    assert story(new_study, 1).sentences == story(study, ROW_INDICES[1]).sentences


def test_with_rows_matches_counterfactuals_without_caching():
    case, table = fit_model_case(next(iter(MODEL_CASES)))
    study = open_study(case.model, table)
    expected_results = [counterfactuals(study, row_index) for row_index in ROW_INDICES]
    story(study, 0)  # fills the cache with the background's results
    counterfactuals(with_rows(study, table), 0)
    cache_size = len(cache._results)

    new_study = with_rows(study, table.iloc[ROW_INDICES])
    actual_results = [
        counterfactuals(new_study, row_index) for row_index in range(len(ROW_INDICES))
    ]
    attributions(new_study).in_unit("prediction")

    assert any(result.plans for result in expected_results)
    for actual, expected in zip(actual_results, expected_results, strict=True):
        assert [plan.changes for plan in actual.plans] == [plan.changes for plan in expected.plans]
    assert len(cache._results) == cache_size


def test_with_rows_missing_column_is_named():
    case, table = fit_model_case(next(iter(MODEL_CASES)))
    with pytest.raises(InputError, match="ratio"):
        with_rows(open_study(case.model, table), table.drop(columns="ratio"))


@pytest.mark.parametrize("missing_value", [None, np.nan, ""])
def test_with_rows_single_missing_value_keeps_dtype(missing_value):
    table = make_loan_table()
    study = open_study(fit_loan_model(), table)
    row_index = int(table.job.isna().argmax())

    new_study = with_rows(
        study, pd.DataFrame([dict(table.iloc[row_index]) | {"job": missing_value}])
    )

    assert new_study.model_data.rows.dtypes.equals(study.model_data.rows.dtypes)
    assert story(new_study, 0).sentences == story(study, row_index).sentences
