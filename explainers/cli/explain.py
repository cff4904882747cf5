"""`whybench explain MODEL DATA`."""

from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal

from typer import Option

from explainers.cli import options
from explainers.cli.output import open_output
from explainers.cli.terminal import print_to_stderr, show_progress_bar
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

if TYPE_CHECKING:
    from explainers.analysis.local.text.reasons import ReasonBasis
    from explainers.core.study import Study

_NON_CSV_SUFFIXES = {".gz", ".json", ".parquet", ".xls", ".xlsx", ".zip"}


def run_explain_command(
    model_path: Annotated[Path, options.MODEL],
    data_path: Annotated[Path, options.DATA],
    common_options: options.CommonOptions,
    output_path: Annotated[
        Path | None,
        Option("--out", metavar="FILE", help="The CSV file to write. Default: standard output."),
    ] = None,
    reasons_against: Annotated[
        Literal["all", "cutoff"],
        Option(
            "--reasons-against",
            help="Measure reasons against all rows, or those that only just pass the cut-off.",
        ),
    ] = "all",
    background_path: Annotated[
        Path | None,
        Option(
            "--background",
            metavar="FILE",
            help="The table to compare with. DATA may then be of any length.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(
            "--scheduler", metavar="ADDRESS", help="Do the work on this Dask scheduler's workers."
        ),
    ] = None,
) -> None:
    """Write every row's explanation as CSV.

    The columns are the ID if there is one, the prediction, the baseline, a contribution for each
    column that the model reads, and the main reasons in words.
    """
    if scheduler is not None:
        options.check_optional_dependency("--scheduler", "distributed", "distributed")
    if output_path is not None and output_path.suffix.lower() in _NON_CSV_SUFFIXES:
        raise InputError(
            translate(
                'The output is CSV, so "{path}" would not open. End the name in .csv.',
                path=output_path,
            )
        )
    notes: list[str] = []
    with open_output(
        output_path, [model_path, data_path, background_path, *common_options.input_paths]
    ) as file:
        with show_progress_bar(translate("Reading the files")):
            from explainers.export.explanation_table import format_explanation_table_note

            study = common_options.open_study(model_path, background_path or data_path)
        with nullcontext() if file.isatty() else show_progress_bar(translate("Explaining")):
            if background_path is None and scheduler is None:
                _write_in_memory(study, reasons_against, file)
            else:
                streamed_path = data_path if background_path else None
                notes = _write_in_batches(study, streamed_path, reasons_against, scheduler, file)
    print_to_stderr(*dict.fromkeys([*study.notes, *notes, format_explanation_table_note(study)]))


def _write_in_memory(study: "Study", basis: "ReasonBasis", file: BinaryIO) -> None:
    from explainers.backends.attributions import attributions
    from explainers.export.explanation_table import build_explanation_table
    from explainers.export.spreadsheet import write_csv
    from explainers.utils import progress

    with progress.track_step(0, 2):
        table = build_explanation_table(study, attributions(study), basis)
    with progress.track_step(1, 2):
        write_csv(table, file)


def _write_in_batches(
    study: "Study",
    data_path: Path | None,
    basis: "ReasonBasis",
    scheduler: str | None,
    file: BinaryIO,
) -> list[str]:
    """Explain the rows at `data_path`, or else the study's table. Return the parsing notes."""
    from explainers.service.streaming.batches import iter_file_batches, iter_table_batches
    from explainers.service.streaming.csv_output import explain_batch, write_batch_results

    batches = iter_file_batches(study, data_path) if data_path else iter_table_batches(study)
    results = (explain_batch(study, basis, batch) for batch in batches)
    if scheduler is not None:
        from explainers.service.streaming.dask_cluster import explain_on_cluster

        results = explain_on_cluster(scheduler, study, basis, batches)
    with closing(results):
        return write_batch_results(results, file)
