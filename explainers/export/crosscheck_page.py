"""HTML export of a crosscheck against reference libraries."""

from explainers.analysis.crosscheck import text as crosscheck_text
from explainers.analysis.crosscheck.plots import plot_crosscheck
from explainers.analysis.crosscheck.results import CrosscheckResult
from explainers.core.study import Study
from explainers.export.html import build_html_page
from explainers.utils.i18n import translate


def build_crosscheck_html(study: Study, result: CrosscheckResult) -> str:
    """Return a page with the summary, the charts and the table of differences."""
    legend = translate(
        "Lines and dots are Whybench's. Rings are the reference library's, from the same model."
    )
    return build_html_page(
        "crosscheck.html",
        crosscheck_text.format_crosscheck_summary(result),
        study.settings.language,
        has_disagreements=bool(result.disagreements),
        introduction=[crosscheck_text.format_crosscheck_inputs(study, result), legend],
        charts=plot_crosscheck(study, result),
        table_heading=translate("Largest differences"),
        headings=crosscheck_text.get_crosscheck_headings(),
        rows=[
            (
                crosscheck_text.format_comparison_row(study, comparison),
                comparison.is_within_tolerance,
            )
            for comparison in result.comparisons
        ],
        notes_heading=translate("What was compared"),
        notes=crosscheck_text.format_crosscheck_notes(study, result),
    )
