"""Export of a decision notice as a one-page document."""

from explainers.analysis.local.text.reasons import ReasonBasis
from explainers.core.study import Study
from explainers.export.formats import ExportFormat, export_html_page
from explainers.export.html import build_html_page
from explainers.export.notice_text import build_notice
from explainers.export.qr_codes import build_record_qr_code
from explainers.export.slides import format_provenance_footer

NOTICE_FORMATS: tuple[ExportFormat, ...] = ("html", "pdf")


def export_notice(
    study: Study, row_index: int, basis: ReasonBasis, export_format: ExportFormat
) -> bytes:
    """Return the notice for the row at `row_index`, in one of `NOTICE_FORMATS`."""
    notice = build_notice(study, row_index, basis)
    html = build_html_page(
        "notice.html",
        notice.title,
        study.settings.language,
        notice=notice,
        qr_code=build_record_qr_code(study, row_index),
        provenance=format_provenance_footer(study),
    )
    return export_html_page(html, export_format)
