"""The crosscheck runner: it selects features and rows, and starts the reference libraries."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path

import numpy as np

from explainers.analysis.crosscheck.curves import CurveCrosschecker, has_multiple_values
from explainers.analysis.crosscheck.rank_encoding import RankEncoding
from explainers.analysis.crosscheck.results import (
    ComparisonOutcome,
    CrosscheckResult,
    ReferenceComparison,
    SkippedComparison,
)
from explainers.analysis.crosscheck.shap_check import compare_with_kernel_shap
from explainers.backends.attributions import attributions
from explainers.backends.budgets import Workload
from explainers.backends.options import PER_FEATURE
from explainers.backends.sampling import subsample_indices
from explainers.backends.selection import subsample_for_backend
from explainers.backends.validation import validate_tabular_feature
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.io.matching.fingerprint import compute_fingerprint
from explainers.utils import progress
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.isolation.environments import (
    EnvironmentSpec,
    StatusCallback,
    ensure_environment,
)
from explainers.utils.isolation.worker import Worker

DEFAULT_ROW_COUNT = 500
MAX_ROW_COUNT = 50_000

_PACKAGE_DIRECTORY = Path(__file__).parent
_DEFAULT_FEATURE_COUNT = 6
_RANKING_ROW_COUNT = 20


def _read_environment_spec() -> EnvironmentSpec:
    """Return the pinned environment of pdpbox and alibi."""
    pins, excluded_packages = (
        tuple(
            line
            for line in (_PACKAGE_DIRECTORY / name).read_text().splitlines()
            if not line.startswith("#")
        )
        for name in ("requirements.txt", "without.txt")
    )
    return EnvironmentSpec("crosscheck", "3.11", pins, excluded_packages)


def run_crosscheck(
    study: Study,
    columns: Sequence[str] = (),
    row_count: int = DEFAULT_ROW_COUNT,
    shap_only: bool = False,
    on_status: StatusCallback = lambda _: None,
) -> CrosscheckResult:
    """Recompute the explanations of `columns` with the reference libraries, and compare.

    `columns` defaults to the six most important features. Curves average over a seeded sample of
    `row_count` rows. The first use installs pdpbox and alibi, and reports its progress to
    `on_status`. With `shap_only`, only SHAP values are compared and nothing is installed. Row
    weights are ignored on both sides, because the reference libraries take none.
    """
    if not 1 <= row_count <= MAX_ROW_COUNT:
        raise InputError(
            translate(
                "The number of rows must be between 1 and {max_count:,}, but is {count:,}.",
                max_count=MAX_ROW_COUNT,
                count=row_count,
            )
        )
    study = _remove_weights(study)
    requested_features = list(
        dict.fromkeys(validate_tabular_feature(study, column) for column in columns)
    )
    ranked_features = list(dict.fromkeys([*requested_features, *_rank_features(study)]))
    versions = {"shap": metadata.version("shap")}
    if shap_only:
        return _build_result([compare_with_kernel_shap(study, ranked_features)], versions)

    spec = _read_environment_spec()
    tabular_features = [name for name in ranked_features if name in study.tabular_features]
    pinned_versions = dict(pin.split("==") for pin in spec.pins)
    python = ensure_environment(spec, on_status)
    script = _PACKAGE_DIRECTORY / "reference_libraries.py"
    with Worker(python, script, translate("pdpbox and alibi")) as worker:
        row_indices = subsample_indices(np.arange(len(study.table)), row_count)
        row_indices = subsample_for_backend(study.model_data, Workload.CROSSCHECK, row_indices)
        checker = CurveCrosschecker(study, worker, RankEncoding(study.model_data), row_indices)
        features = requested_features or tabular_features[:_DEFAULT_FEATURE_COUNT]
        shap_outcome, *curve_outcomes = _run_jobs(
            [
                # shap runs first, while the worker is still importing its libraries.
                lambda: [compare_with_kernel_shap(study, ranked_features)],
                *(partial(checker.compare_feature, feature) for feature in features),
                lambda: [_compare_top_pair(checker, tabular_features)],
            ]
        )
    versions = {name: pinned_versions[name] for name in ("pdpbox", "alibi")} | versions
    return _build_result([*curve_outcomes, shap_outcome], versions)


def _remove_weights(study: Study) -> Study:
    if study.weight_column is None:
        return study
    rows = study.model_data.rows
    model_data = ModelData(study.model, rows, compute_fingerprint(study.model, rows))
    return replace(study, model_data=model_data, weight_column=None)


def _rank_features(study: Study) -> list[str]:
    row_indices = subsample_indices(np.arange(len(study.table)), _RANKING_ROW_COUNT)
    with progress.use_callback(lambda _: None):
        importances = attributions(study, row_indices, options=PER_FEATURE).values.abs().mean()
    return list(importances.sort_values(ascending=False, kind="stable").index)


def _compare_top_pair(
    checker: CurveCrosschecker, ranked_features: Sequence[str]
) -> ComparisonOutcome:
    pair = [column for column in ranked_features if has_multiple_values(checker.study, column)][:2]
    if len(pair) < 2:
        return SkippedComparison("surface", (), translate("A surface needs two columns that vary."))
    return checker.compare_pair(*pair)


def _run_jobs(jobs: Sequence[Callable[[], Iterable[ComparisonOutcome]]]) -> list[ComparisonOutcome]:
    outcomes: list[ComparisonOutcome] = []
    for completed_count, job in enumerate(jobs, start=1):
        with progress.use_callback(lambda _: None):  # Whybench's part of a job is the short one
            outcomes.extend(job())
        progress.report_fraction(completed_count / len(jobs))
    return outcomes


def _build_result(
    outcomes: Sequence[ComparisonOutcome], versions: dict[str, str]
) -> CrosscheckResult:
    comparisons = tuple(outcome for outcome in outcomes if isinstance(outcome, ReferenceComparison))
    skipped = tuple(outcome for outcome in outcomes if isinstance(outcome, SkippedComparison))
    if not comparisons:
        raise InputError(translate("Nothing could be compared. {reason}", reason=skipped[0].reason))
    return CrosscheckResult(comparisons, skipped, versions)
