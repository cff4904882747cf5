import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingRegressor

from explainers import Settings, open_study
from explainers.analysis.local import row_comparison
from explainers.analysis.local.plots.comparisons import plot_row_comparison
from explainers.analysis.local.row_comparison import compare_rows, find_nearest_unlike_neighbor
from explainers.analysis.local.row_ranking import rank_rows
from explainers.analysis.local.text.comparisons import (
    format_row_comparison_headlines,
    format_row_comparison_summary,
    select_main_deltas,
)
from explainers.core.filters import CategoryFilter
from explainers.examples import open_example
from explainers.io.study_loading import apply_settings
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import LIGHT_THEME


@pytest.fixture(scope="module")
def small_study():
    return make_boosted_study(seed=5)


def make_boosted_study(seed):
    values = np.random.default_rng(seed).integers(4, size=(150, 5))
    rows = pd.DataFrame(values, columns=list("abcde"))
    target = rows.a * rows.b * rows.c + 3 * rows.d - rows.e
    model = GradientBoostingRegressor(n_estimators=30, random_state=0).fit(rows, target)
    return open_study(model, rows)


@pytest.fixture(scope="module")
def loans():
    return open_example("loans")


def compute_shapley_by_permutation(study, row_index, reference_row_index):
    values = study.table.to_numpy()
    orders = list(permutations(range(5)))
    hybrid_rows = [
        np.where(np.isin(range(5), order[:step]), values[row_index], values[reference_row_index])
        for order in orders
        for step in range(6)
    ]
    steps = np.diff(study.predict(pd.DataFrame(hybrid_rows, columns=study.features)).reshape(-1, 6))
    return {name: steps[np.array(orders) == j].mean() for j, name in enumerate(study.features)}


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 149), st.integers(0, 149))
def test_compare_rows_matches_shapley_enumeration(small_study, row_index, reference_row_index):
    comparison = compare_rows(small_study, row_index, reference_row_index)
    expected = compute_shapley_by_permutation(small_study, row_index, reference_row_index)
    actual = {delta.feature: delta.attribution.exact for delta in comparison.deltas}
    assert actual == pytest.approx({name: expected[name] for name in actual})
    assert comparison.remainder.exact == pytest.approx(
        sum(expected.values()) - sum(actual.values())
    )
    assert all(delta.value != delta.reference_value for delta in comparison.deltas)
    rounded_total = (
        sum(delta.attribution.rounded for delta in comparison.deltas) + comparison.remainder.rounded
    )
    assert comparison.reference_prediction.rounded + rounded_total == comparison.prediction.rounded


def test_compare_rows_estimate_is_accurate_and_labeled(monkeypatch):
    monkeypatch.setattr(row_comparison, "_MAX_EXACT_FEATURES", 0)
    study = make_boosted_study(seed=6)
    row_index = study.predictions.argmax()
    reference_row_index = study.predictions.argmin()
    comparison = compare_rows(study, row_index, reference_row_index)
    expected = compute_shapley_by_permutation(study, row_index, reference_row_index)
    assert 0 < comparison.standard_error < 0.5
    for delta in comparison.deltas:
        assert delta.attribution.exact == pytest.approx(
            expected[delta.feature], abs=4 * comparison.standard_error
        )
    assert "an estimated" in format_row_comparison_summary(StudyFormatter(study), comparison)
    assert "Estimated" in plot_row_comparison(study, comparison, LIGHT_THEME).caption


def test_compare_rows_with_identical_rows(small_study):
    comparison = compare_rows(small_study, 3, 3)
    assert "exactly the same values" in format_row_comparison_summary(
        StudyFormatter(small_study), comparison
    )
    assert plot_row_comparison(small_study, comparison, LIGHT_THEME).figure.data[0].x == (0,)


def test_nearest_unlike_neighbor_matches_brute_force(loans):
    values = loans.model_data.rows
    renting = CategoryFilter("housing", ("renting",))
    numbers = values.select_dtypes("number")
    distances = ((numbers - numbers.iloc[7]).abs() / numbers.std()).fillna(1).sum(axis=1)
    texts = values.drop(columns=numbers.columns)
    distances += (texts != texts.iloc[7]).sum(axis=1)
    distances = distances[(loans.predictions >= 0.2) != (loans.predictions[7] >= 0.2)]
    assert find_nearest_unlike_neighbor(loans, 7) == distances.idxmin()
    assert (
        find_nearest_unlike_neighbor(loans, 7, renting)
        == distances[values["housing"] == "renting"].idxmin()
    )
    assert (
        find_nearest_unlike_neighbor(loans, 7, CategoryFilter("application_id", ("L-10008",)))
        is None
    )


@pytest.mark.parametrize("key", ["loans", "wine", "diabetes"])
def test_row_comparison_summary_matches_plot(key):
    study = open_example(key)
    row = rank_rows(study, "highest").get_row_at_rank(0)
    formatter = StudyFormatter(study)
    comparison = compare_rows(study, row, find_nearest_unlike_neighbor(study, row))
    sentence = format_row_comparison_summary(formatter, comparison)
    chart = plot_row_comparison(study, comparison, LIGHT_THEME)
    main_delta = select_main_deltas(comparison)[0]
    assert f"({chart.figure.data[0].text[comparison.deltas.index(main_delta)]}" in sentence
    assert formatter.format_column_in_sentence(main_delta.feature) in sentence


def test_rank_rows_borderline_selects_twenty_nearest(loans):
    ranking = rank_rows(loans, "borderline")
    closest = np.argsort(np.abs(loans.predictions - 0.2), kind="stable")[:20]
    assert [ranking.get_row_at_rank(rank) for rank in range(len(ranking))] == list(closest)
    assert list(rank_rows(loans, None).select_top(3).row_indices) == [0, 1, 2]  # all tied


@pytest.mark.parametrize("example", ["wine", "breast_cancer"])
def test_format_row_comparison_headlines_show_probability_of_named_class(example):
    study = apply_settings(open_example(example), Settings())
    rows = [int(study.predictions.argmax()), int(study.predictions.argmin())]
    formatter = StudyFormatter(study)
    probabilities = study.model.predict(study.model_data.rows.iloc[rows])

    headlines = format_row_comparison_headlines(formatter, compare_rows(study, *rows))

    for headline, row_probabilities in zip(headlines, probabilities, strict=True):
        assert formatter.format_class(study.model.classes[row_probabilities.argmax()]) in headline
        percent = float(re.search(r"([\d.]+)%\)$", headline)[1])
        assert percent == pytest.approx(100 * row_probabilities.max(), abs=1)
