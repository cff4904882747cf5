from tests.support.app_driver import get_error_messages, run_page


def test_comprehension_results_clear_button_deletes_answers(loans):
    tab = run_page("grandma", loans)
    tab.button(key="start_quiz").click().run()
    for question in tab.radio:
        question.set_value(0)
    tab.run().button(key="submit_answers").click().run()
    assert len(loans.comprehension_answers) == 3

    tab.button(key="clear_results").click().run()

    assert loans.comprehension_answers == ()
    assert get_error_messages(tab) == []
