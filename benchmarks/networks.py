"""Integrated Gradients against shap's Kernel explainer, on an MLP in a Pipeline."""

from collections.abc import Iterator

import numpy as np
import shap
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.timing import TimingComparison, time_call
from benchmarks.workloads import make_reference_table
from explainers import attributions, open_study

TRAINING_ROW_COUNT = 5000
EXPLAINED_ROW_COUNT = 20
BACKGROUND_ROW_COUNT = 100


def run_benchmark() -> Iterator[TimingComparison]:
    """Time both on the same rows. Whybench's time includes validating the extracted network."""
    table, labels = (part[:TRAINING_ROW_COUNT] for part in make_reference_table())
    network = MLPClassifier((64, 32), early_stopping=True, random_state=0)
    model = make_pipeline(StandardScaler(), network).fit(table.to_numpy(), labels)
    study = open_study(model, table)
    seconds, result = time_call(lambda: attributions(study, range(EXPLAINED_ROW_COUNT)))

    def compute_kernel_shap() -> np.ndarray:
        background = shap.sample(table.to_numpy(), BACKGROUND_ROW_COUNT)
        explainer = shap.KernelExplainer(lambda rows: model.predict_proba(rows)[:, 1], background)
        explained_rows = table[:EXPLAINED_ROW_COUNT].to_numpy()
        return explainer.shap_values(explained_rows, l1_reg=False, silent=True)

    reference_seconds, reference_values = time_call(compute_kernel_shap, repeats=1)
    values = result.in_unit("prediction").values.to_numpy()
    correlation = np.corrcoef(values.ravel(), reference_values.ravel())[0, 1]
    provenance = result.provenance
    yield TimingComparison(
        f"Integrated Gradients, {EXPLAINED_ROW_COUNT} rows × 50 columns, an MLP of 64 and 32 units",
        seconds,
        f"shap's Kernel explainer, {BACKGROUND_ROW_COUNT} background rows",
        reference_seconds,
        f"up to {provenance.steps} steps, sums within {provenance.gap:.2%}; another method, whose "
        f"values correlate at {correlation:.2f}",
    )
