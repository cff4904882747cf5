"""Every page, on a model whose only feature is text."""

import html
import re

import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from components.state.navigation import get_menu_entries
from explainers.io.study_loading import open_study
from tests.support.app_driver import add_workspace, get_element_text, get_error_messages, run_page

MARKUP = '<b>late</b> & <img src=x> $5$ *退款* ![x](y)\n"again"'
TEXTS = pd.Series([MARKUP, "thanks a lot", "where is it", "late again", "thanks", "where"] * 4)


@pytest.fixture(scope="module")
def workspace():
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(TEXTS, TEXTS.index % 3)
    return add_workspace(open_study(model, TEXTS.to_frame("note")))


@pytest.mark.parametrize("page_name", list(get_menu_entries()))
def test_page_renders_text_only_model(page_name, workspace):
    tab = run_page(page_name, workspace, row="0")
    assert get_error_messages(tab) == []
    if page_name in ("effects", "sandbox"):
        assert "leave free text" in get_element_text([*tab.info, *tab.caption])


def test_highlighted_text_escapes_markup(workspace):
    (element,) = run_page("customer", workspace, row="0").get("html")
    highlighted_html = re.search("<p [^>]*>(.*)</p>", element.proto.body, re.DOTALL)[1]
    escaped_text = re.sub("</?mark[^>]*>", "", highlighted_html)
    assert "<" not in escaped_text
    assert html.unescape(escaped_text) == MARKUP
