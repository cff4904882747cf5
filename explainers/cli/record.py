"""`whybench record MODEL DATA --row N`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from explainers.cli import options
from explainers.cli.output import open_output
from explainers.cli.terminal import print_to_stderr, show_progress_bar
from explainers.utils.i18n import translate


def run_record_command(
    model_path: Annotated[Path, options.MODEL],
    data_path: Annotated[Path, options.DATA],
    row_index: Annotated[
        int, Option("--row", metavar="N", help="The row's position in the table, from 0.")
    ],
    common_options: options.CommonOptions,
    include_counterfactual: Annotated[
        bool,
        Option("--counterfactual/--no-counterfactual", help="Search for what would change it."),
    ] = True,
    output_path: Annotated[
        Path | None,
        Option("--out", metavar="FILE", help="The file to write. Default: standard output."),
    ] = None,
) -> None:
    """Write one row's explanation as a JSON record that can be verified."""
    with open_output(output_path, [model_path, data_path, *common_options.input_paths]) as file:
        with show_progress_bar(translate("Explaining")):
            from explainers.export.records import creation
            from explainers.export.records.schema import serialize_record

            study = common_options.open_study(model_path, data_path)
            record = creation.record(study, row_index, include_counterfactual)
        file.write(serialize_record(record))
    print_to_stderr(*study.notes)
