"""The `adds_up` check: local accuracy of the attributions, and a spot check against shap."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from explainers.analysis.audit.attribution_sample import (
    compute_sample_attributions,
    compute_ungrouped_shares,
)
from explainers.analysis.audit.findings import Finding, Metric, Severity
from explainers.analysis.crosscheck.plots import plot_reference_comparison
from explainers.analysis.crosscheck.results import (
    CrosscheckResult,
    ReferenceComparison,
    compute_rounding_tolerance,
)
from explainers.analysis.crosscheck.shap_check import compare_with_kernel_shap
from explainers.analysis.crosscheck.text import (
    format_comparison_row,
    format_crosscheck_inputs,
    format_crosscheck_summary,
    get_crosscheck_headings,
)
from explainers.core.model_data import ModelData
from explainers.core.settings import Label
from explainers.core.study import LoadResult, Study
from explainers.presentation import number_formats
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.cache import cached
from explainers.utils.i18n import join_sentences, translate


def check_additivity(study: Study) -> Iterator[Finding]:
    """Check that baseline + attributions equals the prediction, and that Kernel SHAP agrees."""
    sample = compute_sample_attributions(study).in_unit("prediction")
    max_error = float(np.abs(sample.output - study.predictions[sample.values.index]).max())
    ranked_features = tuple(compute_ungrouped_shares(study).index)
    shap_comparison = _run_shap_spot_check(study.model_data, study.outcome, ranked_features)
    params = {
        "error": f"{max_error:.1g}",
        "count": number_formats.format_count(len(sample.values)),
        "rows": StudyFormatter(study).plural_row_noun,
    }
    tolerance = compute_rounding_tolerance(study)
    severity: Severity = "severe"
    if not max_error <= tolerance:  # true for NaN too
        message = translate(
            "The contributions miss the model's own answer by up to {error}.", **params
        )
    elif shap_comparison and not shap_comparison.is_within_tolerance:
        message = translate(
            "The contributions add up, but differ from shap's by up to {error} in a spot check.",
            error=f"{shap_comparison.max_difference:.1g}",
        )
    elif shap_comparison:
        severity = "passed"
        message = translate(
            "The contributions add up to within {error} for {count} {rows}, and a spot check "
            "against shap agrees.",
            **params,
        )
    else:
        severity = "passed"
        message = translate(
            "The contributions add up to within {error} for {count} {rows}. The probabilities are "
            "too close to 0 or 1 for a spot check against shap.",
            **params,
        )
    chart = partial(plot_reference_comparison, study, shap_comparison) if shap_comparison else None
    metrics = {"additivity_error": Metric(max_error, {"severe": tolerance})}
    if shap_comparison:
        metrics["shap_difference"] = Metric(
            shap_comparison.max_difference, {"severe": shap_comparison.tolerance}
        )
    yield Finding("adds_up", severity, message, chart=chart, metrics=metrics)


def build_crosscheck_finding(study: Study, result: CrosscheckResult) -> Finding:
    """Return `result` as a finding, whose chart shows the first disagreement if there is one."""
    table_rows = [format_comparison_row(study, comparison) for comparison in result.comparisons]
    sentences = [format_crosscheck_inputs(study, result), format_crosscheck_summary(result)]
    plotted_comparison = (result.disagreements or result.comparisons)[0]
    return Finding(
        "crosscheck",
        "severe" if result.disagreements else "passed",
        join_sentences(sentences),
        chart=partial(plot_reference_comparison, study, plotted_comparison),
        table=partial(pd.DataFrame, table_rows, columns=get_crosscheck_headings()),
        metrics={"disagreement_count": Metric(len(result.disagreements), {"severe": 1})},
    )


@cached
def _run_shap_spot_check(
    model_data: ModelData, outcome: Label | None, ranked_features: tuple[str, ...]
) -> ReferenceComparison | None:
    """Use a study without settings, so that the cached result survives a change of settings."""
    load_result = LoadResult((), lambda rows: rows)
    study = Study(model_data, model_data.rows, "", "", load_result, outcome=outcome)
    comparison = compare_with_kernel_shap(study, ranked_features)
    return comparison if isinstance(comparison, ReferenceComparison) else None
