"""`whybench review MODEL DATA`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from explainers.cli import options
from explainers.cli.findings import EXIT_SEVERE_FINDING, print_findings
from explainers.cli.terminal import print_to_stderr, show_progress_bar
from explainers.utils.i18n import translate


def run_review_command(
    model_path: Annotated[Path, options.MODEL],
    data_path: Annotated[Path, options.DATA],
    common_options: options.CommonOptions,
    as_json: options.AsJson = False,
    refit: Annotated[
        bool, Option("--refit", help="Also train the model on five folds, and compare its curves.")
    ] = False,
    include_metrics: Annotated[
        bool, Option("--metrics", help="Print JSON with each finding's measured values and limits.")
    ] = False,
) -> None:
    """Check a model for leakage, unfairness, poor fit and more.

    Prints the findings, worst first, and exits with 1 if one is severe. It also exits with 1 if
    the fit could not be checked, unless the settings say `target: false`.
    """
    with show_progress_bar(translate("Reviewing")):
        from explainers.analysis.audit import registry

        study = common_options.open_study(model_path, data_path)
        findings = registry.review(study, refit)
    print_to_stderr(*study.notes)
    print_findings(findings, as_json or include_metrics, include_metrics)
    is_fit_checked = any(finding.check == "fit" and finding.metrics for finding in findings)
    if not is_fit_checked and study.settings.target is not False:
        raise Exit(EXIT_SEVERE_FINDING)
