"""Attributions of feature groups, each of which is one Shapley player."""

from functools import partial

import numpy as np
import pytest

from explainers import Settings, attributions, open_study, story
from explainers.analysis.importance.attribution_subset import select_attributions
from explainers.analysis.importance.plots import plot_importance
from explainers.analysis.importance.text import format_importance_summary
from explainers.analysis.local.plots.waterfall import plot_waterfall
from explainers.analysis.local.text.percentiles import build_row_values_table
from explainers.analysis.local.text.reasons import build_reasons_table
from explainers.core.feature_groups import get_feature_groups
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import LIGHT_THEME
from tests.support.model_zoo import MODEL_CASES, fit_model_case, get_case_outcome
from tests.support.oracles import compute_shapley_by_enumeration

ONE_CASE_PER_METHOD = list(
    {case.method: name for name, case in reversed(MODEL_CASES.items())}.values()
)


def make_grouped_study(name):
    case, table = fit_model_case(name)
    first, second, *rest, last = table.columns
    members = {"Both ends": [first, last], second: [second]} | {column: [column] for column in rest}
    settings = Settings(groups={"Both ends": (last, first)})
    return open_study(case.model, table, outcome=get_case_outcome(case), settings=settings), members


@pytest.mark.parametrize("name", ONE_CASE_PER_METHOD)
def test_group_attributions_equal_enumeration_of_groups(name):
    case, table = fit_model_case(name)
    study, members = make_grouped_study(name)

    result = attributions(study, [5])

    expected, _ = compute_shapley_by_enumeration(
        partial(case.predict_margin, case.model), table, 5, members
    )
    assert list(result.values.columns) == list(members)
    np.testing.assert_allclose(result.values.iloc[0], expected, atol=case.tolerance, rtol=0)


def test_group_name_appears_in_text_charts_and_tables():
    study, members = make_grouped_study(ONE_CASE_PER_METHOD[0])
    result = attributions(study).in_unit("prediction")
    row_index = int(result.values["Both ends"].abs().argmax())

    narrative = story(study, row_index)
    subset = select_attributions(study, result)

    assert "both ends (" in str(narrative)
    assert "both ends" in " ".join(format_importance_summary(study, subset))
    assert "Both ends" in plot_waterfall(study, narrative.explanation, LIGHT_THEME).figure.to_json()
    assert "Both ends" in plot_importance(study, subset, LIGHT_THEME).figure.layout.yaxis.ticktext
    assert build_reasons_table(study, result).loc[row_index].str.endswith("by both ends").any()
    listed_columns = build_row_values_table(StudyFormatter(study), narrative.explanation)[
        "column"
    ].tolist()
    assert {f"↳ {column}" for column in members["Both ends"]} < set(listed_columns)


def test_get_feature_groups_drops_singletons_and_renames_collisions():
    case, table = fit_model_case(ONE_CASE_PER_METHOD[0])
    first, second, third, *rest = table.columns
    groups = {first: (first, second), "lone": (third, "absent")}

    result = get_feature_groups(open_study(case.model, table, settings=Settings(groups=groups)))

    assert list(result.members) == [f"{first} (group)", third, *rest]
