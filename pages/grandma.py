"""The Grandma test page: a comprehension test of the explanation, for lay participants."""

from components.state.workspace import get_current_view, require_workspace
from components.views.comprehension import (
    get_quiz_session,
    render_comprehension_results,
    render_quiz_session,
)
from components.widgets.error_boundary import error_boundary
from components.widgets.page_heading import render_page_heading
from explainers.utils.i18n import translate

view = get_current_view()
workspace = require_workspace()

render_page_heading(
    translate("Does a lay person get it?"),
    translate(
        "Let somebody read this, then hide it and ask three questions: a wrong answer means "
        "that the wording failed, not the listener. "
        "This describes the model, not cause and effect."
    ),
)

session = get_quiz_session(view, workspace)
with error_boundary():
    render_quiz_session(view, workspace, session)
if not session.is_awaiting_answers:
    render_comprehension_results(workspace)
