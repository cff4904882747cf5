import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from explainers.core.filters import RangeFilter
from explainers.examples import open_example
from explainers.io.study_loading import open_study
from tests.support.app_driver import (
    add_workspace,
    get_chart_spec,
    get_element_text,
    get_error_messages,
    get_widget,
    run_page,
)

MARKUP_NAME = "<b>$x$*"


def run_effects_page(workspace, **query_params):
    tab = run_page("effects", workspace, **query_params)
    assert get_error_messages(tab) == []
    return tab


@pytest.fixture(scope="module")
def edge_case_study():
    """A model-agnostic study with missing values, a constant feature and 20 categories."""
    sizes = np.arange(40.0)
    towns = [f"town {index % 20}" for index in range(40)]
    table = pd.DataFrame(
        {MARKUP_NAME: np.where(sizes % 9, sizes, np.nan), "fixed": 1, "town": towns}
    )
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder=SimpleImputer())
    return open_study(make_pipeline(encoder, KNeighborsRegressor()).fit(table, sizes), table)


@pytest.mark.parametrize(
    ("feature", "expected_text"),
    [(MARKUP_NAME, "missing"), ("fixed", "fixed"), ("town", "8 other values")],
)
def test_effects_page_edge_case_features_render_three_charts(
    edge_case_study, feature, expected_text
):
    tab = run_effects_page(add_workspace(edge_case_study), column=feature, row="0")
    assert len(tab.get("plotly_chart")) == 3
    assert expected_text in get_chart_spec(tab)
    assert "&#36;x&#36;" in get_chart_spec(tab, 2)


def test_effects_page_multiclass_plots_each_class():
    assert "Barbera" in get_chart_spec(run_effects_page(add_workspace(open_example("wine"))))


def test_reference_line_form_stores_valid_line_and_rejects_out_of_range(loans):
    loans.unit = "score"
    loans.segment = RangeFilter("age", low=40)
    tab = run_effects_page(loans, column="card_use")
    assert "Only applicants with age from 40" in get_element_text(tab.caption)
    for percent in (75, 900):
        tab.number_input[0].set_value(percent)
        tab.text_input[0].set_value("Policy")
        get_widget(tab.button, "Add line").click().run()
    assert "outside the range" in tab.error[0].value
    assert len(loans.reference_lines) == 1
    assert "Policy 75%" in get_chart_spec(run_effects_page(loans, column="card_use"))


def test_effects_page_empty_segment_shows_hint(loans):
    loans.segment = RangeFilter("age", low=999)
    assert "Widen it" in run_effects_page(loans).info[0].value
