"""`whybench crosscheck MODEL DATA`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from rich.cells import cell_len, set_cell_size
from typer import Option

from explainers.cli import options
from explainers.cli.output import open_output
from explainers.cli.terminal import escape_control_characters, print_to_stderr, show_progress_bar
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

EXIT_DISAGREEMENT = 1


def run_crosscheck_command(
    model_path: Annotated[Path, options.MODEL],
    data_path: Annotated[Path, options.DATA],
    common_options: options.CommonOptions,
    columns: Annotated[
        list[str] | None,
        Option(
            "--column",
            metavar="NAME",
            help="A column to check; repeat for more. Default: the top six.",
        ),
    ] = None,
    row_count: Annotated[
        int, Option("--rows", metavar="N", help="How many rows the curves average over.")
    ] = 500,
    shap_only: Annotated[
        bool, Option("--shap-only", help="Check only the contributions. Installs nothing.")
    ] = False,
    output_path: Annotated[
        Path | None,
        Option("--out", metavar="FILE", help="An HTML page to write, with the curves overlaid."),
    ] = None,
) -> None:
    """Check the results against pdpbox, alibi and shap.

    Prints the largest differences, and exits with 1 if one is beyond its tolerance. The first run
    installs pdpbox and alibi in an environment of their own.
    """
    if output_path is not None and output_path.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            translate('The output is a web page. End "{path}" in .html.', path=output_path)
        )
    with (
        nullcontext()
        if output_path is None
        else open_output(output_path, [model_path, data_path, *common_options.input_paths]) as file
    ):
        with show_progress_bar(translate("Crosschecking")):
            from explainers.analysis.crosscheck import runner
            from explainers.analysis.crosscheck import text as crosscheck_text
            from explainers.export.crosscheck_page import build_crosscheck_html

            study = common_options.open_study(model_path, data_path)
            result = runner.run_crosscheck(
                study, columns or (), row_count, shap_only, print_to_stderr
            )
        if file:
            file.write(build_crosscheck_html(study, result).encode())
    print_to_stderr(*study.notes)
    table = [
        crosscheck_text.get_crosscheck_headings(),
        *(
            crosscheck_text.format_comparison_row(study, comparison)
            for comparison in result.comparisons
        ),
    ]
    paragraphs = (
        [crosscheck_text.format_crosscheck_inputs(study, result)],
        _align_columns(table),
        crosscheck_text.format_crosscheck_notes(study, result),
    )
    for paragraph in paragraphs:
        typer.echo(escape_control_characters("\n".join(paragraph)) + "\n")
    typer.echo(crosscheck_text.format_crosscheck_summary(result))
    if result.disagreements:
        raise typer.Exit(EXIT_DISAGREEMENT)


def _align_columns(table: list[list[str]]) -> list[str]:
    """Return the rows of `table` as lines, padded to equal display widths."""
    cells = [[escape_control_characters(cell).replace("\n", " ") for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells]
