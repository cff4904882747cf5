from decimal import Decimal

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from explainers.analysis.local.explanation import MAX_WATERFALL_STEPS, compute_local_explanation
from explainers.core.decisions import select_predicted_class
from explainers.core.rounding import round_preserving_sum, round_to_decimal
from explainers.core.settings import Wording
from explainers.examples import open_example
from explainers.io.study_loading import apply_settings
from tests.support.narrative_factories import make_study_with_attributions

VALUE_LISTS = st.lists(st.floats(-50, 50, width=32), min_size=1, max_size=20)


@given(VALUE_LISTS, st.floats(-50, 50), st.integers(-1, 3))
def test_round_preserving_sum_matches_total_within_one_unit(values, start, decimals):
    total = round_to_decimal(start + sum(values), decimals) - round_to_decimal(start, decimals)
    rounded = round_preserving_sum(np.array(values), total, decimals)
    assert sum(rounded) == total
    assert np.abs(np.array(rounded, dtype=float) - values).max() <= 1.000001 * 10.0**-decimals


def test_round_preserving_sum_assigns_excess_to_largest_value():
    assert round_preserving_sum(np.array([2.0, 900.0, 0.0]), Decimal(905), 0) == [2, 903, 0]


@given(VALUE_LISTS)
def test_local_explanation_steps_are_sorted_and_additive(values):
    attributions = {f"x{index}": value for index, value in enumerate(values)}
    explanation = compute_local_explanation(
        make_study_with_attributions(attributions, base_value=100), 0
    )
    rounded = [step.attribution.rounded for step in explanation.steps]
    assert (
        explanation.base_value.rounded + sum(rounded) + explanation.remainder.rounded
        == explanation.prediction.rounded
    )
    assert 0 not in rounded
    assert explanation.remaining_feature_count or not explanation.remainder.rounded
    exact = [step.attribution.exact for step in explanation.steps]
    np.testing.assert_allclose(
        exact, [attributions[step.feature] for step in explanation.steps], atol=1e-9
    )
    assert exact == sorted(exact, key=abs, reverse=True)


def test_local_explanation_includes_largest_opposing_step():
    attributions = {f"x{index}": 9 for index in range(20)} | {"brake": -5}
    explanation = compute_local_explanation(
        make_study_with_attributions(attributions, base_value=100), 0
    )
    assert len(explanation.steps) == MAX_WATERFALL_STEPS
    assert explanation.steps[-1].feature == "brake"


def test_select_predicted_class_resets_outcome_wording():
    wine = open_example("wine")
    wording = Wording(outcome="a top wine", outcome_is="good")
    study = apply_settings(wine, wine.settings.model_copy(update={"wording": wording}))
    switched = select_predicted_class(study, 177)
    assert (switched.outcome, switched.settings.wording) == (2, Wording())
    assert select_predicted_class(study, 0) is study
