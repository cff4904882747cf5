import pandas as pd
from playwright.sync_api import expect

from tests.support.browser_driver import (
    click_button,
    click_download,
    click_menu_link,
    get_main_area,
    open_example_study,
    wait_until_idle,
)


def take_quiz(page, has_wrong_reason):
    """Answer each question with the option in its sentence, except optionally the second."""
    paragraphs = page.locator(".st-key-simple_sentences p")
    expect(paragraphs).to_have_count(3)
    wait_until_idle(page)
    sentences = paragraphs.all_inner_texts()
    click_button(page, "Hide this and ask")
    questions = page.locator(".st-key-quiz").get_by_role("radiogroup")
    expect(questions).to_have_count(3)
    for hidden_key in ("simple_sentences", "card_simple_explanation", "results_csv"):
        expect(page.locator(f".st-key-{hidden_key}")).to_have_count(0)
    expect(page.get_by_role("button", name="Check the answers")).to_be_disabled()
    for index, sentence in enumerate(sentences):
        options = questions.nth(index).locator("p")
        texts = [text.lower().removeprefix("if ") for text in options.all_inner_texts()]
        is_in_sentence = [text in sentence.lower() for text in texts]
        is_correct = not (has_wrong_reason and index == 1)
        options.nth(is_in_sentence.index(is_correct)).click()
        wait_until_idle(page)
    click_button(page, "Check the answers")


def test_comprehension_page_scores_and_exports_two_participants(page, app_server):
    main_area = get_main_area(page)
    open_example_study(page, app_server.url, "loans")
    click_menu_link(page, "Grandma test")
    take_quiz(page, has_wrong_reason=False)
    expect(main_area).to_contain_text("Listener 1 got 3 of 3 right")

    click_button(page, "Next listener")
    page.get_by_role("textbox", name="Listener").fill("=*Gran*")
    take_quiz(page, has_wrong_reason=True)
    expect(main_area).to_contain_text("=*Gran* got 2 of 3 right")
    previous_url = page.url
    click_button(page, "Next applicant")
    expect(page).not_to_have_url(previous_url)

    page.reload()
    expect(main_area).to_contain_text("Right answers: 5 of 6. Listeners: 2. Applicants: 1.")
    expect(page.locator(".st-key-misunderstood")).to_contain_text("was missed in 1 of")
    download = click_download(page, page.get_by_role("button", name="Download CSV"))
    results = pd.read_csv(download.path())
    (wrong_answer,) = results[~results.is_right].itertuples()
    assert (len(results), wrong_answer.listener, wrong_answer.topic) == (6, "'=*Gran*", "reason")

    page.locator(".st-key-misunderstood").get_by_role("button", name="Reword").click()
    expect(page).to_have_title("Settings · Whybench")
    assert f"column={wrong_answer.right_column}" in page.url
