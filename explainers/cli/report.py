"""`whybench report MODEL DATA --out FILE`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from explainers.cli import options
from explainers.cli.output import open_output
from explainers.cli.terminal import print_to_stderr, show_progress_bar
from explainers.utils.i18n import translate


def run_report_command(
    model_path: Annotated[Path, options.MODEL],
    data_path: Annotated[Path, options.DATA],
    output_path: Annotated[
        Path, Option("--out", metavar="FILE", help="A .pptx, .html or .pdf file to write.")
    ],
    common_options: options.CommonOptions,
    run_id: Annotated[
        str | None,
        Option(
            "--run-id",
            metavar="ID",
            help="Also log it, the importances and settings to this MLflow run.",
        ),
    ] = None,
) -> None:
    """Write a complete review deck.

    It holds a summary, feature importances, the top effects, the flagged pairs, sample rows with
    their counterfactuals, and the method. PowerPoint and PDF need Chrome.
    """
    from explainers.export import mlflow_tracking
    from explainers.export.formats import deck_file, infer_export_format

    export_format = infer_export_format(output_path)
    if run_id is not None:
        options.check_optional_dependency("--run-id", "mlflow", "mlflow-skinny")
        mlflow_tracking.check_run_exists(run_id)
    with (
        open_output(output_path, [model_path, data_path, *common_options.input_paths]) as file,
        show_progress_bar(translate("Building the deck")),
    ):
        from explainers.export.review_deck import review_deck

        study = common_options.open_study(model_path, data_path)
        deck = review_deck(study)
        content = deck_file(deck, export_format)
        file.write(content)
    print_to_stderr(*study.notes)
    print_to_stderr(
        translate('Wrote {count} slides to "{path}".', count=len(deck.slides), path=output_path)
    )
    if run_id is not None:
        artifact_path = mlflow_tracking.log_to_run(
            study, run_id, f"report.{export_format}", content
        )
        print_to_stderr(translate("Logged to the run, in {directory}.", directory=artifact_path))
