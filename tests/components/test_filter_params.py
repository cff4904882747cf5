import dataclasses
from datetime import date

import pandas as pd
import pytest

from explainers.core.filters import CategoryFilter, RangeFilter
from tests.support.app_driver import add_workspace


@pytest.mark.parametrize(
    "segment",
    [
        None,
        CategoryFilter("term_months", (24, 60)),
        CategoryFilter("note", ('a, "b" & 中', None)),
        RangeFilter("card_use", low=0.1 + 0.2),
        RangeFilter("day", high=date(2021, 5, 4)),
    ],
)
def test_filter_params_round_trip_unit_and_segment(open_tab, loans, segment):
    days = pd.date_range("2020", periods=5000)
    table = loans.study.table.assign(day=days, note=['a, "b" & 中', None] * 2500)
    study = dataclasses.replace(loans.study, table=table)
    workspace = add_workspace(study, unit="score", segment=segment)
    link_params = dict(open_tab(study=workspace.token).query_params)
    workspace.unit = "additive"
    workspace.segment = RangeFilter("age", 30)
    open_tab(**link_params)
    assert (workspace.unit, workspace.segment) == ("score", segment)


@pytest.mark.parametrize(
    "params",
    [
        {"unit": "furlongs"},
        {"segment": "shoe size"},
        {"segment": "age", "from": "nan"},
        {"segment": "sex", "among": "[1"},
    ],
)
def test_filter_params_invalid_leave_workspace_unchanged(open_tab, loans, params):
    segment = RangeFilter("age", 30)
    loans.segment = segment
    assert "does not suit" in open_tab(study=loans.token, **params).toast[0].value
    assert (loans.unit, loans.segment) == ("prediction", segment)


def test_filter_params_presenter_mode_drops_id_segment(open_tab, loans):
    loans.segment_column = "application_id"
    loans.segment = CategoryFilter("application_id", ("L-10001",))
    tab = open_tab(study=loans.token, present="1")
    assert loans.segment is None
    assert "application" not in tab.selectbox(key=f"segment_column_{loans.token}").options
    assert loans.study.id_column == "application_id"
