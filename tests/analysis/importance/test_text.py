import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

from explainers.analysis.importance.feature_importance import compute_global_importance
from explainers.analysis.importance.text import (
    build_feature_ranking_table,
    format_importance_summary,
    format_importance_title,
)
from explainers.backends.scales import list_units
from explainers.core.filters import CategoryFilter, RangeFilter
from explainers.examples import EXAMPLES, open_example
from explainers.io.study_loading import open_study
from explainers.presentation.captions import format_segment_condition
from explainers.presentation.formatter import StudyFormatter
from tests.support.linear_factories import make_attribution_subset, make_linear_study

# Each column has -1 and 1 equally often, so its mean absolute attribution is |weight|.
SIGNS = np.random.default_rng(0).permuted(np.tile([[-1.0], [1.0]], (50, 5)), axis=0)


def make_sign_study(**weights):
    table = pd.DataFrame(SIGNS[:, : len(weights)], columns=list(weights))
    return make_linear_study(weights, table=table)


def format_summary(study, **options):
    return format_importance_summary(study, make_attribution_subset(study, **options))


def make_tree_study(values, target_function):
    table = pd.DataFrame({"age": values})
    price = target_function(table["age"])
    model = DecisionTreeRegressor(max_depth=6, random_state=0).fit(table, price)
    return open_study(model, table.assign(price=price), target="price")


def test_importance_summary_of_known_model():
    study = make_sign_study(size=50, age=-30, rooms=18, floor=1, door=1)
    low, high = np.sort(study.predictions)[[9, 89]]
    output_sentence, features_sentence, share_sentence = format_summary(study)
    assert output_sentence == (
        "The model puts the predicted price at 100 for a typical row, "
        f"and from {low:.0f} to {high:.0f} for 8 in 10 rows."
    )
    assert (
        features_sentence
        == "Above all, it raises the predicted price for high size, low age and more rooms."
    )
    assert share_sentence == (
        "These three carry 98% of the influence, while 2 of the 5 columns, such as door, "
        "matter little on average."
    )


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({"size": 5}, "That is the only column that it reads."),
        ({"size": 5, "age": 0}, "No other column has any effect."),
        ({"size": 3, "age": 1}, "It reads nothing else, and 75% of the influence is from size."),
        ({"size": 3, "age": 1, "door": 0}, "Nothing else has any effect, and 75%"),
        ({"size": 99, "age": 1}, "That one column carries 99% of the influence, while the column"),
        ({"size": 4, "age": 3, "door": 2, "roof": 1}, "90% of the influence, and the rest comes"),
        ({"size": 6, "age": 5, "door": 4, "roof": 3, "lawn": 2}, "all 5 columns play a part, lawn"),
    ],
)
def test_importance_summary_describes_concentration(weights, expected):
    assert expected in format_summary(make_sign_study(**weights))[2]


def test_importance_summary_of_constant_model():
    study = make_sign_study(size=0, age=0)
    assert format_summary(study)[0] == "The model puts the predicted price at 100 for every row."
    assert (
        format_importance_title(study, make_attribution_subset(study))
        == "No column moves the predicted price"
    )


@pytest.mark.parametrize(
    ("target_function", "phrase", "direction"),
    [
        (lambda age: (age - 50) ** 2, "for age at either extreme", "U-shaped"),
        (lambda age: -abs(age - 50), "for mid-range age", "Hump-shaped"),
        (lambda age: age // 20 % 2, "relies on age, in no single direction", "Mixed"),
    ],
)
def test_importance_summary_describes_non_monotonic_trend(target_function, phrase, direction):
    study = make_tree_study(np.arange(100.0), target_function)
    table = build_feature_ranking_table(
        StudyFormatter(study),
        compute_global_importance(make_attribution_subset(study)),
        "prediction",
    )
    assert phrase in format_summary(study)[1]
    assert table["direction"][0].startswith(direction)


@pytest.mark.parametrize(("sign", "phrase"), [(1, "for missing age"), (-1, "for known age")])
def test_importance_summary_reports_missingness(sign, phrase):
    study = make_tree_study([20.0, 30, 40, np.nan] * 10, lambda age: sign * age.isna())
    assert phrase in format_summary(study)[1]


def test_importance_summary_compares_segment_with_table():
    first, second, _ = format_summary(
        make_sign_study(size=50, age=0), segment=RangeFilter("size", high=0)
    )
    assert first == (
        "For rows with size up to 0, the median predicted price is 50, "
        "against 100 for a typical row in the whole table."
    )
    assert second == "Above all, it lowers the predicted price for a size of −1."


def test_importance_summary_reports_sampling():
    assert "in a sample" in format_summary(make_sign_study(size=5), row_indices=list(range(40)))[0]


def test_importance_title_lists_near_ties():
    dominated = make_sign_study(size=50, age=30)
    tied = make_sign_study(size=50, age=49)
    assert format_importance_title(dominated, make_attribution_subset(dominated)).endswith(
        "most on size: 50 up or down on average"
    )
    assert format_importance_title(tied, make_attribution_subset(tied)).endswith(
        "most on size and age, about equally"
    )


@pytest.mark.parametrize(
    ("segment", "phrase"),
    [
        (CategoryFilter("size", ("S", "M", None)), "with size “S”, “M” or missing"),
        (CategoryFilter("size", (1, 2, 3, 4)), "with one of 4 chosen values of size"),
        (RangeFilter("size", 1, 2.5), "with size from 1 to 2.5"),
        (RangeFilter("size", low=1), "with size from 1 up"),
    ],
)
def test_format_segment_condition_for_each_filter(segment, phrase):
    assert format_segment_condition(StudyFormatter(make_sign_study(size=1)), segment) == phrase


@pytest.mark.parametrize("key", [example.key for example in EXAMPLES])
def test_importance_summary_states_base_value_in_every_unit(key):
    study = open_example(key)
    for unit in list_units(study):
        subset = make_attribution_subset(study, unit)
        formatter = StudyFormatter(study)
        base_value = formatter.format_prediction(subset.attributions.baseline, unit)
        assert (
            f"{formatter.get_output_label(unit)} at {base_value} for"
            in format_importance_summary(study, subset)[0]
        )


@given(
    st.lists(st.sampled_from([0, 0.001, 1, -1, 7, -1e6]), min_size=1, max_size=6),
    st.integers(2, 40),
    st.booleans(),
)
def test_importance_summary_always_has_three_sentences(weights, row_count, use_segment):
    study = make_linear_study(
        {f"c{index}": weight for index, weight in enumerate(weights)}, row_count
    )
    sentences = format_summary(study, segment=RangeFilter("c0", low=0) if use_segment else None)
    assert len(sentences) == 3
    for sentence in sentences:
        assert re.fullmatch(r"[A-Z].*[^.]\.", sentence)
        assert not re.search(r"\bnan\b|None|[{}]|  ", sentence)
