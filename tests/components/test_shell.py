import subprocess
import sys
from datetime import date

import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from explainers.core.filters import CategoryFilter, RangeFilter
from explainers.examples import EXAMPLES, open_example
from explainers.io.study_loading import open_study
from explainers.utils import cache
from tests.support.app_driver import (
    add_workspace,
    get_element_text,
    get_tab_workspace,
    get_widget,
    run_script,
)
from tests.support.paths import PROJECT_ROOT


def get_cutoff_input(tab):
    return get_widget(tab.number_input, "Cut-off (%)")


def select_segment_column(tab, column):
    return get_widget(tab.selectbox, "Segment").set_value(column).run()


@pytest.mark.parametrize("example_key", [example.key for example in EXAMPLES])
def test_start_page_opens_and_summarizes_example(open_tab, example_key):
    tab = open_tab().button(key=f"example_{example_key}").click().run()
    assert not tab.error
    expected = f"{len(open_example(example_key).table):,} rows"
    assert expected in str(tab.table[0].value).replace("\\", "")


def test_workspace_is_shared_only_by_tabs_with_its_token(open_tab):
    first_tab = open_tab().button(key="example_loans").click().run()
    second_tab = open_tab(study=get_tab_workspace(first_tab).token)

    get_cutoff_input(first_tab).set_value(35).run()
    cache.clear_cache()
    unrelated_tab = open_tab().button(key="example_loans").click().run()

    assert get_cutoff_input(second_tab.run()).value == 35
    assert get_cutoff_input(unrelated_tab).value == 20


def test_start_page_expired_token_shows_warning(open_tab):
    assert "no longer open" in get_element_text(open_tab(study="expired").warning)
    assert "no longer open" in get_element_text(open_tab(open="expired").warning)


def test_launched_study_keeps_settings_when_link_is_reopened(open_tab, monkeypatch):
    studies = {"launched": open_example("loans")}
    monkeypatch.setattr("explainers.cli.launcher.get_launched_study", studies.get)
    get_cutoff_input(open_tab(open="launched")).set_value(35).run()
    assert get_tab_workspace(open_tab(open="launched")).study.cutoff == 0.35


def test_bound_widget_rejected_edit_shows_error_and_reverts(open_tab, loans):
    tab = get_cutoff_input(open_tab(study=loans.token)).set_value(140).run()
    assert "cut-off" in get_element_text(tab.error)
    assert get_cutoff_input(tab).value == 20
    assert loans.study.cutoff == 0.2


def test_outcome_picker_preserves_decisions_and_is_reversible(open_tab, loans):
    before = loans.study
    tab = open_tab(study=loans.token)

    get_widget(tab.sidebar.selectbox, "Outcome explained").set_value(0).run()
    after = loans.study
    assert (after.cutoff, after.settings.wording.outcome_is) == (0.8, "good")
    assert after.settings.wording.above_cutoff == before.settings.wording.below_cutoff
    is_declined = before.decision_rule.get_outcome_mask()
    assert (after.decision_rule.get_outcome_mask() == ~is_declined).all()

    get_widget(tab.sidebar.selectbox, "Outcome explained").set_value(1).run()
    assert (loans.study.cutoff, loans.study.settings.wording) == (0.2, before.settings.wording)


def test_study_editor_sets_and_clears_roles_and_wording(open_tab, loans):
    tab = open_tab(study=loans.token)
    get_widget(tab.selectbox, "Target column").set_value(None).run()
    get_widget(tab.selectbox, "ID column").set_value(None).run()
    get_widget(tab.text_input, "Call one row").set_value(" borrower ").run()
    get_widget(tab.text_input, "Call several rows").set_value("").run()
    tab.radio[0].set_value("").run()

    wording = loans.study.settings.wording
    assert (loans.study.target, loans.study.id_column) == (None, None)
    assert (wording.row, wording.rows, wording.outcome_is) == ("borrower", None, None)


def test_cutoff_input_regression_is_empty_until_set(open_tab):
    workspace = add_workspace(open_example("diabetes"))
    cutoff_input = get_widget(open_tab(study=workspace.token).number_input, "Cut-off")
    assert cutoff_input.value is None
    cutoff_input.set_value(150).run()
    assert workspace.study.cutoff == 150


def test_segment_picker_categories_show_row_count(open_tab, loans):
    study = loans.study
    tab = select_segment_column(open_tab(study=loans.token), study.target)
    tab.sidebar.multiselect[0].set_value([1]).run()
    assert loans.segment == CategoryFilter(study.target, (1,))
    assert f"{study.table[study.target].sum():,} of 5,000" in get_element_text(tab.sidebar.caption)


def test_segment_picker_empty_segment_shows_warning(open_tab, loans):
    tab = select_segment_column(open_tab(study=loans.token), "age")
    get_widget(tab.number_input, "From (years)").set_value(200).run()
    assert loans.segment == RangeFilter("age", low=200)
    assert "are in this segment" in get_element_text(tab.sidebar.warning)


def test_segment_picker_date_range_on_non_feature_column(open_tab):
    table = pd.DataFrame({"x": range(40), "day": pd.date_range("2020-01-01", periods=40)})
    model = LinearRegression().fit(table[["x"]], table["x"] ** 2)
    workspace = add_workspace(open_study(model, table))
    tab = select_segment_column(open_tab(study=workspace.token), "day")
    get_widget(tab.date_input, "To").set_value(date(2020, 1, 10)).run()
    assert "10 of 40 rows" in get_element_text(tab.sidebar.caption)


def test_drop_zone_imports_no_heavy_library():
    code = "import sys, app, components.views.drop_zone; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=PROJECT_ROOT, text=True)
    assert not {"sklearn", "xgboost", "lightgbm", "numba", "shap", "scipy"} & set(output.split())


def test_error_boundary_logs_internal_error_and_hides_details(open_tab, loans, monkeypatch, caplog):
    monkeypatch.setattr("components.views.study_summary.build_study_summary", lambda study: 1 / 0)
    message = get_element_text(open_tab(study=loans.token).error)
    assert "failed to draw" in message
    assert "ZeroDivisionError" in caplog.text
    assert "ZeroDivisionError" not in message


@pytest.mark.parametrize(
    ("page_name", "query_params", "expected_labels"),
    [
        ("customer", {}, ["Unit", "Segment"]),
        ("customer", {"other": "nearest"}, ["Segment"]),
        ("compare", {}, []),
    ],
)
def test_sidebar_renders_only_controls_used_by_page(
    loans, page_name, query_params, expected_labels
):
    script = f"from components.shell.sidebar import render_sidebar\nrender_sidebar({page_name!r})"
    tab = run_script(script, study=loans.token, **query_params)
    assert [widget.label for widget in tab.selectbox] == ["Outcome explained", *expected_labels]
