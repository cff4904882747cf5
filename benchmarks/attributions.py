"""Tree SHAP against WOODELF and shap. Whybench's times include `open_study`."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier

from benchmarks.timing import TimingComparison, get_peak_megabytes, time_call
from benchmarks.workloads import (
    TRAINING_ROW_COUNT,
    fit_reference_model,
    load_public_table,
    make_reference_table,
)
from explainers import attributions, open_study
from explainers.backends.attributions import Attributions
from explainers.backends.selection import require_tree_structure
from explainers.core.study import Study
from explainers.trees.shap_sampled import add_traversal_attributions, plan_sampled_traversal
from explainers.utils.array_types import Floats

FOREST_ROW_COUNT = 300
GROUND_TRUTH_ROW_COUNT = 30


def run_benchmark() -> Iterator[TimingComparison]:
    """Time XGBoost, LightGBM, a shallow random forest and a fully grown one."""
    table, labels = make_reference_table()
    attributions(open_study(fit_reference_model(), table[:100]))  # compiles the kernels
    yield _compare_reference_model(table[:10_000])
    yield _compare_reference_model(table)
    for name, model in (
        ("default LightGBM", LGBMClassifier(verbose=-1)),
        ("a forest of depth 8", RandomForestClassifier(max_depth=8, random_state=0)),
    ):
        model.fit(table[:TRAINING_ROW_COUNT], labels[:TRAINING_ROW_COUNT])
        seconds, reference_seconds, _ = _time_against_woodelf(model, table[:10_000])
        job = f"Contributions, {name}, 10,000 rows"
        yield TimingComparison(job, seconds, "WOODELF", reference_seconds)
    yield _compare_deep_forest()


def _time_against_woodelf(model: Any, table: pd.DataFrame) -> tuple[float, float, Attributions]:
    """Return Whybench's seconds, WOODELF's seconds, and Whybench's result."""
    from woodelf.explainer import WoodelfExplainer

    seconds, result = time_call(lambda: attributions(open_study(model, table)), repeats=5)
    reference_seconds, _ = time_call(
        lambda: WoodelfExplainer(model, table).shap_values(table, verbose=False)
    )
    return seconds, reference_seconds, result


def _compare_reference_model(table: pd.DataFrame) -> TimingComparison:
    model = fit_reference_model()
    seconds, reference_seconds, result = _time_against_woodelf(model, table)
    max_error = np.abs(result.output - model.predict(table, output_margin=True)).max()
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as executor:
        peak_megabytes = executor.submit(_measure_peak_megabytes, model, table).result()
    job = f"Contributions, {len(table):,} rows"
    remark = f"adds up to the model within {max_error:.0e}; {peak_megabytes:,.0f} MB at peak"
    return TimingComparison(job, seconds, "WOODELF", reference_seconds, remark)


def _measure_peak_megabytes(model: Any, table: pd.DataFrame) -> float:
    attributions(open_study(model, table))
    return get_peak_megabytes()


def _compare_deep_forest() -> TimingComparison:
    import shap

    table, labels = load_public_table("taiwan_default")
    model = RandomForestClassifier(random_state=0).fit(table, labels)
    background = table.sample(100, random_state=0)
    rows = table[:FOREST_ROW_COUNT]
    attributions(open_study(model, table), [0])  # compiles the kernels

    seconds, result = time_call(
        lambda: attributions(open_study(model, table), range(FOREST_ROW_COUNT))
    )
    reference_seconds, reference_values = time_call(
        lambda: shap.TreeExplainer(model, background).shap_values(rows, check_additivity=False),
        repeats=1,
    )
    ground_truth = _estimate_ground_truth(open_study(model, table))
    rmse, reference_rmse = (
        np.sqrt(np.mean((estimate[:GROUND_TRUTH_ROW_COUNT] - ground_truth) ** 2))
        for estimate in (result.values.to_numpy(), reference_values[:, :, 1])
    )
    return TimingComparison(
        f"Contributions, default random forest, {FOREST_ROW_COUNT} rows",
        seconds,
        "shap, 100 background rows",
        reference_seconds,
        f"RMS error {rmse:.4f}, against {reference_rmse:.4f}",
    )


def _estimate_ground_truth(study: Study) -> Floats:
    """Return the first rows' SHAP values from an independent sample of 2,048 rows per tree."""
    trees = require_tree_structure(study.model_data)
    forest = trees.forests.outputs[0]
    plan = plan_sampled_traversal(
        forest, forest.roots, trees.codes, 2048, forest.player_count, seed=99
    )
    totals = np.zeros((forest.player_count, GROUND_TRUTH_ROW_COUNT))
    add_traversal_attributions(forest, plan, trees.codes[:, :GROUND_TRUTH_ROW_COUNT], totals)
    return totals.T
