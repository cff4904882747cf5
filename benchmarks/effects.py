"""ICE against scikit-learn, and the H-statistic of all pairs against Whybench's own SHAP."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.inspection import partial_dependence

from benchmarks.timing import TimingComparison, reset_study_cache, time_call
from benchmarks.workloads import fit_reference_model, make_reference_table
from explainers import attributions, effect, interactions, open_study


def run_benchmark() -> Iterator[TimingComparison]:
    """Time each analysis on a study that has just been opened."""
    warmup_study = open_study(fit_reference_model(), make_reference_table()[0][:100])
    attributions(warmup_study)
    effect(warmup_study, "x0")
    interactions(warmup_study)
    yield _compare_ice()
    yield _compare_h_statistic()


def _compare_ice() -> TimingComparison:
    model = fit_reference_model()
    table = make_reference_table()[0][:10_000]
    study = open_study(model, table)
    feature = table.columns[model.feature_importances_.argmax()]
    reference_seconds, reference = time_call(
        lambda: partial_dependence(
            model, table, [feature], grid_resolution=50, kind="individual", method="brute"
        )
    )
    seconds, curves = time_call(
        lambda: effect(study, feature, reference.grid_values[0]),
        repeats=5,
        setup=partial(reset_study_cache, study),
    )
    max_error = np.abs(curves.ice - reference.individual[0]).max()
    job = "ICE, 10,000 rows × 50 points"
    remark = f"the most used column, ALE included; equal within {max_error:.0e}"
    return TimingComparison(job, seconds, "scikit-learn, brute", reference_seconds, remark)


def _compare_h_statistic() -> TimingComparison:
    study = open_study(fit_reference_model(), make_reference_table()[0])
    setup = partial(reset_study_cache, study)
    seconds, result = time_call(lambda: interactions(study), repeats=5, setup=setup)
    reference_seconds, _ = time_call(lambda: attributions(study), repeats=5, setup=setup)
    job = f"H for all {len(result.pairs):,} pairs, 100,000 rows"
    remark = "H against the rest included"
    return TimingComparison(job, seconds, "our own contributions", reference_seconds, remark)
