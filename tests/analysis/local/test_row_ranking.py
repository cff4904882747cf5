import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from explainers.analysis.local.row_ranking import (
    RowRanking,
    find_rows_by_id,
    find_rows_by_id_substring,
    list_sort_orders,
    rank_rows,
)
from explainers.core.filters import CategoryFilter
from explainers.core.model_data import get_model_outputs
from explainers.core.settings import Settings
from explainers.examples import open_example
from explainers.io.study_loading import open_study
from tests.support.narrative_factories import make_study_with_attributions


def make_study_with_ids(ids):
    table = pd.DataFrame({"x": range(len(ids)), "id": ids})
    model = LinearRegression().fit(table[["x"]], table["x"])
    return open_study(model, table, settings=Settings(id_column="id", target=False))


@given(st.lists(st.integers(0, 4), min_size=1, max_size=20))
def test_row_ranking_matches_stable_sort(keys):
    ranking = RowRanking(np.arange(len(keys)) * 2, np.array(keys, dtype=float))
    expected = [2 * n for n in sorted(range(len(keys)), key=keys.__getitem__)]
    assert [ranking.get_row_at_rank(rank) for rank in range(len(keys))] == expected
    assert [ranking.get_rank(row) for row in expected] == list(range(len(keys)))
    assert ranking.get_rank(1) is None


def test_rank_rows_binary_within_segment():
    study = open_example("loans")
    segment = CategoryFilter("housing", ("renting",))
    table = study.table.assign(probability=study.predict(study.table)).query("housing == 'renting'")
    margin = (table["probability"] - 0.2).abs()
    error_margins = margin[(table["probability"] >= 0.2) != table["defaulted"]]
    expected = {
        "highest": table["probability"].idxmax(),
        "lowest": table["probability"].idxmin(),
        "borderline": margin.idxmin(),
        "wrong": error_margins.idxmax(),
    }
    assert {
        sort_order: rank_rows(study, sort_order, segment).get_row_at_rank(0)
        for sort_order in expected
    } == expected
    assert list(rank_rows(study, "wrong", segment).row_indices) == list(error_margins.index)
    first_rows = {rank_rows(study, "random", segment, seed).get_row_at_rank(0) for seed in range(5)}
    assert len(first_rows) > 1
    assert first_rows <= set(table.index)


def test_rank_rows_multiclass_borderline_uses_smallest_margin():
    study = open_example("wine")
    margins = [max(row) - sorted(row)[-2] for row in get_model_outputs(study.model_data)]
    assert rank_rows(study, "borderline").get_row_at_rank(0) == np.argmin(margins)


def test_rank_rows_regression_errors_and_available_orders():
    study = open_example("diabetes")
    errors = (study.table["progression"] - study.predict(study.table)).abs()
    assert rank_rows(study, "wrong").get_row_at_rank(0) == errors.idxmax()
    assert "borderline" not in list_sort_orders(study)
    assert "borderline" in list_sort_orders(make_study_with_attributions({"size": 1}, 5, cutoff=5))
    assert "wrong" not in list_sort_orders(make_study_with_ids(["a", "b"]))


@pytest.mark.parametrize(
    ("ids", "text", "rows"),
    [
        (["A-1", "a-1", "B"], " a-1 ", [1]),
        (["A-1", None, "B"], "a-1", [0]),
        (["A", "B", "A"], "A", [0, 2]),
        (["007", "7", "x"], "007", [0]),
        ([1200, 7, 9], "1,200", [0]),
        ([2**60, 2**60 + 1], str(2**60 + 1), [1]),
        ([1, 2, 3], "abc", []),
        ([1, 2, 3], "9" * 400, []),
    ],
)
def test_find_rows_by_id_for_text_and_numeric_ids(ids, text, rows):
    assert list(find_rows_by_id(make_study_with_ids(ids), text)) == rows


def test_find_rows_by_id_falls_back_to_row_index():
    study = make_study_with_attributions({"size": 1}, 5)
    assert [list(find_rows_by_id(study, text)) for text in ("2", "3", "-1")] == [[2], [], []]


def test_find_rows_by_id_substring_is_not_regex():
    assert list(find_rows_by_id_substring(make_study_with_ids(["xA.(", "xab(", None]), "a.(")) == [
        0
    ]
