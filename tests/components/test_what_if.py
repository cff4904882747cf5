from datetime import date

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from explainers.analysis.recourse.counterfactuals import counterfactuals
from explainers.core.settings import Rule, Settings
from explainers.io.study_loading import open_study
from tests.support.app_driver import (
    add_workspace,
    get_element_text,
    get_widget,
    run_page,
    run_script,
)

WHAT_IF_SCRIPT = """
import streamlit as st

from components.state.selection import get_selected_row
from components.state.workspace import get_current_view
from components.views.recourse_coverage import render_recourse_coverage
from components.views.what_if import load_counterfactual_edits, render_what_if

view = get_current_view()
row_index = get_selected_row()
counterfactual = st.session_state.get("counterfactual")
st.button("Load", key="load", on_click=load_counterfactual_edits, args=[row_index, counterfactual])
render_what_if(view, row_index)
render_recourse_coverage(view)
"""


def run_what_if(workspace, row_index):
    return run_script(WHAT_IF_SCRIPT, study=workspace.token, row=str(row_index))


def extract_day_of_month(frame):
    return frame.apply(lambda column: column.dt.day)


def make_wide_workspace():
    """Price is 10 per day of the month plus 500 for "big". The 20 other features are negligible."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(40, 20)) / 100).add_prefix("x")
    table["sold"] = pd.date_range("2024-01-01 09:30", periods=40)
    table["size"] = ["small", "big"] * 20
    encoder = make_column_transformer(
        (FunctionTransformer(extract_day_of_month), ["sold"]),
        (OneHotEncoder(), ["size"]),
        remainder="passthrough",
    )
    price = 1000 + 10 * table.sold.dt.day + 500 * (table["size"] == "big") + table.x0 / 100
    model = make_pipeline(encoder, LinearRegression()).fit(table, price)
    rules = (Rule(name="*Past*", frozen=("sold",)),)
    return add_workspace(open_study(model, table, settings=Settings(rules=rules)))


def test_what_if_edits_each_value_type_and_keeps_edits_on_error():
    tab = run_what_if(make_wide_workspace(), row_index=0)
    assert len(tab.number_input) == 14
    tab.date_input[0].set_value(date(2024, 1, 11)).run()
    size_picker = get_widget(tab.selectbox, "size")
    size_picker.set_value(size_picker.options.index("big")).run()
    assert "rises from 1,010 to 1,610" in get_element_text(tab.subheader)
    assert "Breaks “*Past*”" in get_element_text(tab.caption)

    column_picker = tab.selectbox(key="what_if_add_column")
    column = column_picker.options[-1]
    column_picker.set_value(column).run()
    get_widget(tab.number_input, column).set_value(None).run()
    assert column in get_element_text(tab.error)
    assert tab.date_input[0].value == date(2024, 1, 11)

    tab.button(key="what_if_reset").click().run()
    assert (tab.date_input[0].value, len(tab.error)) == (date(2024, 1, 1), 0)
    tab.button(key="compute_coverage").click().run()
    assert "exists for 20 of the 20 rows" in get_element_text(tab.markdown)


def test_what_if_loaded_counterfactual_changes_decision_of_its_row_only(loans):
    row_index = int(np.abs(loans.study.predictions - 0.3).argmin())
    tab = run_what_if(loans, row_index)
    result = counterfactuals(loans.study, row_index, max_plans=1)
    tab.session_state["counterfactual"] = result.plans[0]
    tab.run().button(key="load").click().run()
    assert get_element_text(tab.header) == "Now approved, was declined"
    assert "Breaks" not in get_element_text(tab.caption)
    get_widget(tab.number_input, "card use (%)").set_value(7.0).run()
    assert tab.session_state["what_if_draft"].edits["card_use"] == 0.07
    tab.query_params["row"] = "3"
    assert get_element_text(tab.run().header) == "Approved"
    customer_tab = run_page("customer", loans, row=str(row_index))
    assert "would say “approved” if" in get_element_text(customer_tab.markdown)
