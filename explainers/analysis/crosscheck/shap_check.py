"""SHAP values against those of shap's `KernelExplainer`.

shap's `TreeExplainer` is no oracle: it attributes to the encoded columns, and it misreads some
models. `KernelExplainer` needs only predictions, and is exact if it evaluates every coalition
against every background row. So both sides explain a reduced table, in which few features vary.
(`ExactExplainer` gives the same values, but compiles for seconds in each process.)
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from explainers.analysis.crosscheck.rank_encoding import RankEncoding
from explainers.analysis.crosscheck.results import (
    RELATIVE_TOLERANCE,
    ComparisonOutcome,
    ReferenceComparison,
    SkippedComparison,
)
from explainers.backends.attributions import attributions
from explainers.backends.options import ExplainOptions
from explainers.backends.sampling import subsample_indices
from explainers.backends.selection import select_backend
from explainers.core.model_data import ModelData, build_hybrid_rows, get_model_outputs
from explainers.core.study import Study
from explainers.io.matching.fingerprint import compute_fingerprint
from explainers.models.custom_links import AnyLink, CustomLink
from explainers.models.links import Link
from explainers.utils.array_types import Floats, Integers
from explainers.utils.i18n import translate

_MAX_FEATURE_COUNT = 10
_BACKGROUND_SIZE = 16
_EXPLAINED_INDICES = np.arange(4)
_MIN_PROBABILITY = 1e-3  # nearer to 0 or 1, a probability keeps few digits of its log-odds
_MAX_ROUNDING_ERROR = 0.01  # in log-odds; a check with a wider tolerance would prove nothing
_TOLERATED_STANDARD_ERRORS = 3
_OPTIONS = ExplainOptions(method="shapley", use_groups=False)


def compare_with_kernel_shap(study: Study, ranked_features: Sequence[str]) -> ComparisonOutcome:
    """Compare the SHAP values of four rows, varying only the first ten `ranked_features`."""
    features = tuple(ranked_features[:_MAX_FEATURE_COUNT])
    reduced_study = _build_reduced_study(study, features)
    row_indices = _EXPLAINED_INDICES[: len(reduced_study.table)]
    link = select_backend(reduced_study.model_data).link
    expected, outputs = _run_kernel_shap(reduced_study, row_indices, link)
    rounding_error = _estimate_logit_rounding_error(outputs, link)
    if rounding_error > _MAX_ROUNDING_ERROR or not np.isfinite(expected).all():
        reason = translate("The probabilities are too close to 0 or 1 to recover the raw scores.")
        return SkippedComparison("contributions", (), reason)

    result = attributions(reduced_study, row_indices, options=_OPTIONS)
    actual = result.values
    if link is Link.SOFTMAX:
        class_studies = [replace(reduced_study, outcome=label) for label in study.model.classes]
        class_values = [
            attributions(class_study, row_indices, options=_OPTIONS).values
            for class_study in class_studies
        ]
        actual = actual - sum(class_values) / len(class_studies)
    standard_errors = result.standard_errors
    sampling_error = (
        0.0 if standard_errors is None else np.linalg.norm(standard_errors, axis=1).max()
    )
    max_margin = np.abs(_convert_to_margins(outputs, link, study.outcome_index)).max()
    return ReferenceComparison(
        kind="contributions",
        library="shap",
        features=features,
        axes=(pd.Index(study.features),),
        actual=actual.to_numpy(),
        expected=expected,
        tolerance=float(
            RELATIVE_TOLERANCE * max_margin
            + rounding_error
            + _TOLERATED_STANDARD_ERRORS * sampling_error
        ),
        row_count=len(reduced_study.table),
        scale=result.scale,
        is_estimate=not result.provenance.exact,
    )


def _build_reduced_study(study: Study, features: Sequence[str]) -> Study:
    """Return a study of a few rows, in which only `features` differ from the first row."""
    candidates = np.arange(len(study.table))
    if select_backend(study.model_data).link is Link.LOGIT:
        min_probabilities = get_model_outputs(study.model_data).min(axis=1)
        candidate_count = max(
            _BACKGROUND_SIZE, np.count_nonzero(min_probabilities > _MIN_PROBABILITY)
        )
        candidates = np.argsort(-min_probabilities, kind="stable")[:candidate_count]
    row_indices = subsample_indices(candidates, _BACKGROUND_SIZE)
    source_row_indices = np.where(
        study.model_data.rows.columns.isin(features), row_indices[:, None], row_indices[0]
    )
    rows = build_hybrid_rows(study.model_data.rows, source_row_indices)
    model_data = ModelData(study.model, rows, compute_fingerprint(study.model, rows))
    return replace(
        study, model_data=model_data, table=rows, target=None, id_column=None, y_true=None
    )


def _run_kernel_shap(
    reduced_study: Study, row_indices: Integers, link: AnyLink
) -> tuple[Floats, Floats]:
    """Return shap's values, and every model output that was computed for them."""
    import shap

    encoding = RankEncoding(reduced_study.model_data)
    outputs = []

    def predict_margins(codes: Floats) -> Floats:
        outputs.append(encoding.predict(codes))
        return _convert_to_margins(outputs[-1], link, reduced_study.outcome_index)

    table = encoding.encode_rows(np.arange(len(reduced_study.table)))
    exact_options = {"nsamples": 2**_MAX_FEATURE_COUNT, "l1_reg": False}
    with np.errstate(divide="ignore", invalid="ignore"):
        explainer = shap.KernelExplainer(predict_margins, table)
        values = explainer.shap_values(table[row_indices], silent=True, **exact_options)
    return values, np.vstack(outputs)


def _convert_to_margins(outputs: Floats, link: AnyLink, output_index: int) -> Floats:
    """Invert the link. Softmax margins are known only up to a constant, so they are centered."""
    match link:
        case Link.LOGIT:
            return np.asarray(special.logit(outputs[:, 1]) * (1 if output_index else -1))
        case Link.SOFTMAX:
            return np.asarray(np.log(outputs[:, output_index]) - np.log(outputs).mean(axis=1))
        case Link.LOG:
            return np.log(outputs[:, output_index])
        case CustomLink():
            margins = link.to_margins(outputs[:, -1])
            return margins if output_index or outputs.shape[1] == 1 else -margins
        case Link.IDENTITY:
            return outputs[:, output_index]


def _estimate_logit_rounding_error(outputs: Floats, link: AnyLink) -> float:
    """Bound the error in a log-odds difference that comes from rounding a probability near 1."""
    if link is not Link.LOGIT:
        return 0.0
    probabilities = outputs[:, 1]
    is_float32 = (probabilities.astype(np.float32) == probabilities).all()
    epsilon = float(np.finfo("f4" if is_float32 else "f8").eps)
    return 2 * epsilon / max(1 - float(probabilities.max()), epsilon)
