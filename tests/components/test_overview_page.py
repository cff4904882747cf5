from types import SimpleNamespace

import pytest

from explainers.analysis.importance.text import format_importance_summary
from explainers.backends.attributions import attributions
from explainers.core.filters import RangeFilter
from explainers.examples import EXAMPLES, open_example
from explainers.utils.scheduler import JobStatus
from tests.support.app_driver import (
    add_workspace,
    get_chart_spec,
    get_element_text,
    get_error_messages,
    run_page,
)
from tests.support.linear_factories import make_attribution_subset, make_linear_study


def run_overview_page(study, segment=None):
    tab = run_page("overview", add_workspace(study, segment=segment))
    assert get_error_messages(tab) == []
    return tab


@pytest.mark.parametrize("example_key", [example.key for example in EXAMPLES])
def test_overview_page_renders_summary_chart_and_table(example_key):
    study = open_example(example_key)
    tab = run_overview_page(study)
    expected_sentences = format_importance_summary(study, make_attribution_subset(study))
    assert " ".join(expected_sentences) in get_element_text(tab.markdown)
    expected_chart_count = 3 if example_key == "tickets" else 1  # two charts of top words
    assert len(tab.get("plotly_chart")) == expected_chart_count
    assert len(tab.dataframe[0].value) == len(study.features)
    assert tab.dataframe[0].value["share"].sum() == pytest.approx(100)


def test_overview_page_toggle_plots_more_features():
    tab = run_overview_page(open_example("breast_cancer"))
    assert "20 other columns" in get_chart_spec(tab)
    assert "16 other columns" in get_chart_spec(tab.toggle[0].set_value(True).run())


def test_overview_page_describes_selected_feature():
    tab = run_overview_page(make_linear_study({"age": -1, "size": 3}))
    tab.query_params["column"] = "age"
    expected = "Age is number 2 of 2. Strength: moderate. Falls with higher values."
    assert expected in get_element_text(tab.run().markdown)


def test_overview_page_empty_segment_shows_hint():
    tab = run_overview_page(make_linear_study({"age": 1}), RangeFilter("age", low=99))
    assert "Widen it" in get_element_text(tab.info)
    assert not tab.get("plotly_chart")


def test_overview_page_labels_partial_attributions_until_complete(monkeypatch):
    study = make_linear_study({"age": 1}, row_count=300)
    sample = attributions(study, list(range(50)))
    result = SimpleNamespace(attributions=sample, status=JobStatus(is_pending=True))
    monkeypatch.setattr("components.widgets.polling.poll_attributions", lambda *_: result)
    tab = run_overview_page(study)
    assert "50 of 300 rows, and growing" in get_element_text(tab.markdown)
    assert "random sample" in get_element_text(tab.caption)

    result.attributions = attributions(study)
    result.status = JobStatus(is_pending=False)
    assert "sample" not in get_element_text([*tab.run().markdown, *tab.caption])
