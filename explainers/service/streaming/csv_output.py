"""Explanation of one row batch as CSV, in this process or on a Dask worker."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import BinaryIO

from explainers.analysis.local.text.reasons import ReasonBasis
from explainers.backends.attributions import attributions
from explainers.core.parse_report import collect_parse_report
from explainers.core.study import Study
from explainers.export.explanation_table import build_explanation_table
from explainers.export.spreadsheet import write_csv
from explainers.io.new_rows import build_batch_study
from explainers.service.streaming.batches import RowBatch, add_row_range_to_errors
from explainers.utils import progress
from explainers.utils.i18n import use_locale


@dataclass(frozen=True)
class BatchResult:
    """The CSV lines of one batch, and the notes from parsing it."""

    csv: bytes
    notes: list[str]
    fraction_done: float


def explain_batch(study: Study, basis: ReasonBasis, batch: RowBatch) -> BatchResult:
    """Explain `batch` with the study's table as background. The first batch has the header."""
    buffer = io.BytesIO()
    with use_locale(study.settings.language), progress.use_callback(lambda _: None):
        with (
            collect_parse_report(study.settings.table) as collector,
            add_row_range_to_errors(batch.file_name, batch.line_numbers, len(batch.rows)),
        ):
            batch_study = build_batch_study(
                study, batch.rows, batch.ids, batch.file_name, batch.line_numbers
            )
        table = build_explanation_table(batch_study, attributions(batch_study), basis)
        write_csv(table, buffer, has_header=batch.is_first)
    return BatchResult(
        buffer.getvalue(), [*batch.notes, *collector.report.notes], batch.fraction_done
    )


def write_batch_results(results: Iterable[BatchResult], file: BinaryIO) -> list[str]:
    """Write each result as it comes, reporting progress. Return the distinct notes."""
    notes: dict[str, None] = {}
    for result in results:
        file.write(result.csv)
        notes |= dict.fromkeys(result.notes)
        progress.report_fraction(result.fraction_done)
    return list(notes)
