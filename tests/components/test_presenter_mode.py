from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from components.state.pins import edit_pin
from explainers.analysis.local.plots.waterfall import plot_waterfall
from explainers.analysis.local.text.narrative import story
from explainers.core.settings import Settings
from explainers.export.slide_redaction import SlideRedaction, build_slide_redaction
from explainers.export.slides import Slide, build_chart_slide
from explainers.io.study_loading import open_study
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.study_redaction import drop_identifier_notes, redact_ids
from explainers.presentation.theme import LIGHT_THEME
from explainers.utils.i18n import use_locale
from explainers.utils.quoting import quote_value
from tests.support.app_driver import (
    add_workspace,
    get_element_text,
    get_widget,
    run_page,
    run_script,
)

ROW_PAGES = ["customer", "sandbox", "grandma"]


def make_house_study(ids, features):
    table = pd.DataFrame({"house_id": ids, "area": np.arange(30.0) % 7})
    model = LinearRegression().fit(table[features], table["area"] + np.arange(30))
    return open_study(model, table, settings=Settings(target=False))


def make_waterfall(study, row_index):
    return plot_waterfall(study, story(study, row_index).explanation, LIGHT_THEME)


def make_slide(study, row_index):
    return build_chart_slide(make_waterfall(study, row_index), *story(study, row_index).sentences)


def make_redacted_slide(study, row_index):
    slide = make_slide(study, row_index)
    return build_slide_redaction(study, slide, make_waterfall(study, row_index)).apply(slide)


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("ids", [range(1, 31), [f"<a> & ${index}" for index in range(30)]])
def test_slide_redaction_equals_slide_of_redacted_study(ids, language):
    study = make_house_study(ids, ["area"])
    with use_locale(language):
        slide = make_slide(study, 11)
        expected = make_slide(redact_ids(study), 11)
        redacted_slide = make_redacted_slide(study, 11)
    assert slide != expected
    assert redacted_slide == expected


def test_slide_redaction_hides_slide_with_id_feature():
    study = make_house_study(range(700, 730), ["house_id", "area"])
    redacted_slide = make_slide(redact_ids(study), 29)
    assert "729" in repr(make_slide(study, 29).sentences)
    assert make_redacted_slide(study, 29).title == "Hidden while presenting"
    assert "house_id = <b>•••</b>" in redacted_slide.figure["layout"]["yaxis"]["ticktext"]
    assert make_redacted_slide(redact_ids(study), 29) == redacted_slide


@pytest.mark.parametrize("page_name", ROW_PAGES)
def test_presenter_mode_hides_id_feature(page_name):
    workspace = add_workspace(make_house_study(range(700, 730), ["house_id", "area"]))
    tab = run_page(page_name, workspace, present="1", row="29")
    assert not tab.error
    assert "row 29" in get_element_text([*tab.markdown, *tab.subheader]).lower()
    assert "729" not in get_element_text([*tab.markdown, *tab.caption, *tab.subheader])
    assert not [widget for widget in tab.number_input if "id" in widget.label]


def test_deck_page_redacts_earlier_pin_only_in_presenting_tab(loans):
    script = (
        "from components.state.pins import add_pin\n"
        "add_pin('Why applicant L-10018?', 'Applicant L-10018.')"
    )
    run_script(script, study=loans.token)
    presenting_tab = run_page("deck", loans, present="1")
    private_tab = run_page("deck", loans)
    assert presenting_tab.text_input[0].value == "Why the applicant in row 17?"
    assert "The applicant in row 17." in get_element_text(presenting_tab.markdown)
    assert private_tab.text_input[0].value == "Why applicant L-10018?"


@pytest.mark.parametrize(("coefficient", "is_hidden"), [(0, False), (1, True)])
def test_slide_redaction_hides_chart_only_if_it_plots_id_feature(coefficient, is_hidden):
    table = pd.DataFrame({"house_id": np.arange(700, 730), "area": np.arange(30.0) % 7})
    table["rooms"] = np.arange(30.0) % 4
    model = LinearRegression().fit(table, table.area + coefficient * table.house_id)
    study = open_study(model, table, settings=Settings(target=False))
    chart = make_waterfall(study, 29)
    slide = replace(build_chart_slide(chart), title="Title")
    figure = build_slide_redaction(study, slide, chart).apply(slide).figure
    assert (figure is None) == is_hidden
    assert "729" not in repr(figure and figure["layout"]["yaxis"]["ticktext"])


def test_slide_redaction_keeps_slide_without_ids(loans):
    slide = Slide("Income matters most", ("It lowers the chance.",))
    assert build_slide_redaction(loans.study, slide, None).apply(slide) == slide


@pytest.mark.parametrize("id_name", ["account_number", "SK_ID_CURR"])
def test_redact_ids_hides_repeated_identifier_feature(id_name):
    table = pd.DataFrame({id_name: np.repeat(np.arange(700, 730), 2), "area": np.arange(60.0) % 7})
    table["owner"] = [f"Owner {index}" for index in range(60)]
    table["phone"] = [f"555 01{index:02}" for index in range(60)]
    model = LinearRegression().fit(table[[id_name, "area"]], table[id_name] - 700)
    study = open_study(model, table, settings=Settings(target=False))
    assert "729" in " ".join(story(study, 59).sentences)
    assert "729" not in " ".join(story(redact_ids(study), 59).sentences)
    assert StudyFormatter(redact_ids(study)).format_value("phone", "555 0159") == "•••"


@pytest.mark.parametrize("page_name", ROW_PAGES)
def test_presenter_mode_clears_id_from_search_box(loans, page_name):
    tab = run_page(page_name, loans, row="3")
    tab.text_input(key="row_search").set_value("L-10018").run()
    tab.query_params["present"] = "1"
    tab.run()
    assert (tab.text_input(key="row_search").value, len(tab.warning)) == ("", 0)
    tab.text_input(key="row_search").set_value("L-10019").run()
    assert (tab.text_input(key="row_search").value, len(tab.warning)) == ("", 0)
    assert "10019" not in get_element_text(tab.toast)


def test_edit_pin_redacts_typed_id_only_in_presenter_mode(loans):
    loans.pins = {"pin": Slide("Top 3")}
    loans.pin_redactions = {"pin": SlideRedaction()}
    edit_pin(loans, "pin", title="Top 3 of L-10018")
    edit_pin(loans, "pin", note="Ask about l-10020.")
    text_inputs = run_page("deck", loans, present="1").text_input
    assert [widget.value for widget in text_inputs] == ["Top 3 of •••", "Ask about •••."]
    assert all(widget.disabled for widget in text_inputs)
    assert loans.pins["pin"].note == "Ask about l-10020."


def test_slide_redaction_hides_slide_of_id_segment(loans):
    slide = Slide("Income matters most", caption="Only “L-10018”.")
    redaction = build_slide_redaction(loans.study, slide, None, loans.study.id_column)
    assert "L-10018" not in repr(redaction.apply(slide))


def test_what_if_pin_names_row_edit_and_violation(loans):
    tab = run_page("sandbox", loans, row="17")
    tab.number_input(key=f"what_if_17_age_{loans.token}").set_value(77).run()
    tab.session_state["share_what_if_waterfall"] = True
    tab.run()
    tab.session_state["share_what_if_waterfall"] = True
    get_widget(tab.button, "Pin to the deck").click().run()
    ((pin_id, slide),) = loans.pins.items()
    text = " ".join(slide.sentences)
    assert all(phrase in text for phrase in ("L-10018", "to 77", "Not allowed by the rules"))
    assert "L-10018" not in repr(loans.pin_redactions[pin_id].apply(slide))


def test_presenter_mode_redacts_ids_in_free_text():
    texts = [
        f"AC-{7000 + index} was {'late' if index % 2 else 'fine'} again" for index in range(40)
    ]
    table = pd.DataFrame({"text": texts})
    vectorizer = make_column_transformer((CountVectorizer(min_df=2), "text"))
    model = make_pipeline(vectorizer, LinearRegression()).fit(table, np.arange(40) % 2)
    workspace = add_workspace(open_study(model, table))
    assert "AC-7011" in repr(make_slide(workspace.study, 11))
    assert "AC-7011" not in repr(make_redacted_slide(workspace.study, 11))
    (highlighted_text,) = run_page("customer", workspace, present="1", row="11").get("html")
    assert "late" in highlighted_text.proto.body
    assert "7011" not in highlighted_text.proto.body
    (text_area,) = run_page("sandbox", workspace, present="1", row="11").text_area
    assert (text_area.value, text_area.disabled) == ("••••••• was late again", True)


def test_drop_identifier_notes_keeps_other_notes(loans):
    notes = [
        f"{quote_value(loans.study.id_column)} holds L-10018.",
        f"{quote_value('age')} has blanks.",
    ]
    assert drop_identifier_notes(loans.study, notes) == notes[1:]
