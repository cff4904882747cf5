import pytest
from sklearn.neighbors import KNeighborsRegressor

from explainers.core.filters import CategoryFilter, RangeFilter
from explainers.examples import open_example
from explainers.io.study_loading import open_study
from tests.support.app_driver import add_workspace, get_element_text, run_page
from tests.support.interaction_factories import make_interaction_study, make_mixed_table
from tests.support.linear_factories import make_linear_study


def run_interactions_page(study, segment=None, **query_params):
    tab = run_page("interactions", add_workspace(study, segment=segment), **query_params)
    assert not tab.exception
    return tab


def get_picker_values(tab):
    return [picker.value for picker in tab.selectbox]


def test_interactions_page_flags_only_the_true_pair():
    tab = run_interactions_page(open_example("loans"))
    expected = "One pair interacts strongly The effect of card use depends on late"
    assert expected in get_element_text(tab.subheader)
    assert len(tab.dataframe[0].value) == 14 * 13 / 2


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_interactions_page_renders_each_plot_kind(task):
    tab = run_interactions_page(make_interaction_study(task))
    for kind, expected_prefix in (
        ("interaction_term", "Beyond their separate"),
        ("slices", "Raising"),
    ):
        tab.session_state["pair_plot_kind"] = kind
        assert not tab.run().error
        assert get_element_text(tab.markdown).count(expected_prefix) == 1
        assert len(tab.get("plotly_chart")) == 4


def test_pair_picker_follows_url_and_swaps_features():
    tab = run_interactions_page(make_interaction_study(), first="age", second="town")
    assert get_picker_values(tab) == ["age", "town"]
    tab.selectbox[0].set_value("town").run()
    assert get_picker_values(tab) == ["town", "age"]
    tab = run_interactions_page(make_interaction_study(), first="age", second="unknown")
    assert get_picker_values(tab) == ["use", "plan"]


def test_interactions_page_segment_captions_state_scope():
    tab = run_interactions_page(make_interaction_study(), CategoryFilter("plan", ("pro",)))
    captions = get_element_text(tab.caption)
    assert "with plan “pro”" in captions
    assert "For the whole table, not the segment." in captions


def test_interactions_page_empty_segment_uses_default_row_noun():
    study = make_linear_study({"age": 1, "size": 2})
    tab = run_interactions_page(study, RangeFilter("age", low=1e9))
    assert "No rows are in this segment. Widen it" in get_element_text(tab.error)


def test_interactions_page_model_agnostic_reports_sampling():
    table = make_mixed_table()[["use", "visits"]]
    model = KNeighborsRegressor().fit(table, table.use * table.visits)
    captions = get_element_text(run_interactions_page(open_study(model, table)).caption)
    assert "Estimated from a random 200 of 500" in captions
    assert "H-statistic is about" in captions


@pytest.mark.parametrize("weights", [{"age": 1}, {"age": 1, "size": 2}])
def test_interactions_page_additive_model_reports_no_interactions(weights):
    tab = run_interactions_page(make_linear_study(weights))
    assert "has no interactions" in get_element_text(tab.info)
    assert not tab.error
