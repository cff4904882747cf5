"""Decks and notices, read back from the files."""

import html
import io
import itertools
import os
import re
from dataclasses import replace

import joblib
import pytest
from pptx import Presentation

from explainers import InputError, Settings, counterfactuals, open_study, story
from explainers.analysis.recourse.text.counterfactuals import format_instructions
from explainers.cli import main
from explainers.examples import open_example
from explainers.export.chrome import has_chrome
from explainers.export.formats import deck_file
from explainers.export.notice_page import export_notice
from explainers.export.notice_text import build_notice
from explainers.export.qr_codes import build_study_qr_code
from explainers.export.review_deck import review_deck
from explainers.export.slides import Slide, build_deck
from explainers.presentation.formatter import StudyFormatter
from tests.support.hostile_text import HOSTILE_NAMES, make_hostile_model_and_table

needs_chrome = pytest.mark.skipif(
    not has_chrome() and not os.environ.get("CI"), reason="PowerPoint and PDF need Chrome."
)


@pytest.fixture(scope="module")
def study():
    return open_study(*make_hostile_model_and_table())


@pytest.fixture(scope="module")
def deck(study):
    return review_deck(study)


def count_pdf_pages(pdf):
    return len(re.findall(rb"/Type /Page\b", pdf))


def test_review_deck_has_all_sections_and_escapes_html(study, deck):
    titles = [slide.title for slide in deck.slides]
    assert (titles[1], titles[-1]) == ("The model in brief", "How this was worked out")
    assert "One pair interacts strongly" in titles
    sentences = [" ".join(slide.sentences) for slide in deck.slides]
    assert sum("Proven cheapest, to get the predicted" in text for text in sentences) == 2
    assert sum(", against " in text for text in sentences) == 3

    page = deck_file(deck, "html").decode()
    slides = page[page.index("<body>") : page.index("<script>")]
    assert (
        slides.count("<section")
        == slides.count(f"Fingerprint {build_study_qr_code(study).fingerprint[:12]}")
        == len(titles)
    )
    assert "<b>" not in slides
    assert all(name in html.unescape(slides) for name in HOSTILE_NAMES)
    assert "default-src 'none'" in page


@needs_chrome
def test_deck_file_pptx_is_widescreen_editable_and_without_overlap(deck):
    crowded_slide = replace(
        deck.slides[2], title=" ".join(HOSTILE_NAMES * 5), note="Long words. " * 150
    )
    text_slide = Slide("</script> \x07", tuple(HOSTILE_NAMES))
    deck = replace(deck, slides=(*deck.slides[:2], crowded_slide, text_slide))
    presentation = Presentation(io.BytesIO(deck_file(deck, "pptx")))
    assert presentation.slide_width * 9 == presentation.slide_height * 16
    titles = [slide.shapes.title.text.strip() for slide in presentation.slides]
    assert titles == [*(slide.title for slide in deck.slides[:3]), "</script>"]
    for pptx_slide, slide in zip(presentation.slides, deck.slides, strict=True):
        texts = {shape.name: shape.text for shape in pptx_slide.shapes if shape.has_text_frame}
        assert all(texts.values())
        assert texts["footer"] == deck.provenance
        assert texts.get("sentences", "") == "\n".join(slide.sentences)
        boxes = [
            (shape.left, shape.top, shape.left + shape.width, shape.top + shape.height)
            for shape in pptx_slide.shapes
        ]
        assert all(
            box[2] <= presentation.slide_width and box[3] <= presentation.slide_height
            for box in boxes
        )
        for first, second in itertools.combinations(boxes, 2):
            assert (
                first[2] <= second[0]
                or second[2] <= first[0]
                or first[3] <= second[1]
                or second[3] <= first[1]
            )
    (picture,) = [shape for shape in presentation.slides[2].shapes if not shape.has_text_frame]
    assert picture.image.size[0] > 2000


@needs_chrome
def test_pdf_page_counts_of_deck_and_notice(study, deck):
    assert count_pdf_pages(deck_file(replace(deck, slides=deck.slides[:2]), "pdf")) == 2
    assert count_pdf_pages(export_notice(open_example("breast_cancer"), 0, "all", "pdf")) == 1


def test_report_command_without_chrome_writes_only_html(study, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("explainers.export.chrome.has_chrome", lambda: False)
    monkeypatch.chdir(tmp_path)
    model, table = make_hostile_model_and_table()
    joblib.dump(model, "model.joblib")
    table.to_csv("table.csv", index=False)
    for output_name, exit_code, message in [
        ("deck.pptx", 2, "plotly_get_chrome"),
        ("deck.key", 2, ".pptx, .html or .pdf"),
        ("deck.HTML", 0, "slides to"),
    ]:
        with pytest.raises(SystemExit) as exit_info:
            main(["report", "model.joblib", "table.csv", "--out", output_name])
        assert (exit_info.value.code, (tmp_path / output_name).exists()) == (
            exit_code,
            exit_code == 0,
        )
        assert message in capsys.readouterr().err
    with pytest.raises(InputError, match="HTML needs none"):
        deck_file(build_deck(study, "Title", [Slide("Title")]), "pdf")


def test_export_notice_escapes_text_and_lists_all_values():
    wording = {"outcome_is": "bad", "above_cutoff": "<i>declined", "below_cutoff": "approved"}
    study = open_study(
        *make_hostile_model_and_table(), settings=Settings(cutoff=3.5, wording=wording)
    )
    declined = study.predictions.argmax()
    approved = study.predictions.argmin()
    page = export_notice(study, declined, "cutoff", "html").decode()
    assert not re.search("<[bi]>", page)
    plan = counterfactuals(study, declined, max_plans=1).plans[0]
    for text in [
        story(study, declined).sentences[0],
        *format_instructions(StudyFormatter(study), plan),
        *HOSTILE_NAMES,
    ]:
        assert text in html.unescape(page)
    assert "nothing needs to change" in build_notice(study, approved).sections[1].introduction
