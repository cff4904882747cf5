"""`whybench compare MODEL DATA --model OTHER --data OTHER`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from explainers.cli import options
from explainers.cli.findings import print_findings
from explainers.cli.terminal import print_to_stderr, show_progress_bar
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


def run_compare_command(
    model_path: Annotated[Path, options.MODEL],
    data_path: Annotated[Path, options.DATA],
    common_options: options.CommonOptions,
    other_model: Annotated[
        Path | None,
        Option("--model", metavar="OTHER", help="The model to compare with."),
    ] = None,
    other_data: Annotated[
        Path | None,
        Option("--data", metavar="OTHER", help="The table to compare with."),
    ] = None,
    other_preprocessor: Annotated[
        list[Path] | None,
        Option(
            "--other-preprocessor", metavar="FILE", help="As --preprocessor, for the other model."
        ),
    ] = None,
    other_is_earlier: Annotated[
        bool, Option("--other-is-earlier", help="Report the change from OTHER, not to it.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Report what changes with another model, another table, or both.

    Exits with 1 if a finding is severe. --trust and --match-versions apply to both models.
    """
    if other_model is None and other_data is None:
        raise InputError(
            translate("There is nothing to compare with. Give --model, --data or both.")
        )
    if other_preprocessor and other_model is None:
        raise InputError(
            translate("--other-preprocessor belongs to another model. Give --model too.")
        )
    with show_progress_bar(translate("Comparing")):
        from explainers.analysis.comparison.checks import run_comparison_checks
        from explainers.analysis.comparison.loading import ComparisonInputs, load_comparison

        study = common_options.open_study(model_path, data_path)
        comparison_inputs = ComparisonInputs(
            other_model,
            other_data,
            other_is_earlier,
            preprocessor=other_preprocessor,
            match_versions=common_options.match_versions,
            trust=common_options.trust,
        )
        comparison = load_comparison(study, comparison_inputs)
        findings = run_comparison_checks(comparison.apply_study_settings(study))
    print_to_stderr(*study.notes, *comparison.notes)
    print_findings(findings, as_json)
