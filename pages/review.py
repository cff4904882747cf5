"""The Review page: the findings of the model audit."""

from components.state.workspace import get_current_view
from components.views.review import get_check_run, render_check_results, render_optional_checks
from components.widgets.page_heading import render_page_heading
from explainers.utils.i18n import translate

check_run = get_check_run(get_current_view().study)

render_page_heading(
    translate("Can we trust it?"),
    translate(
        "Each line is one point for the meeting, worst first: click it for its evidence. "
        "The checks describe the model on the whole table, not cause and effect."
    ),
)

render_check_results(check_run)
render_optional_checks(check_run)
