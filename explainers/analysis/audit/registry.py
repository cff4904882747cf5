"""The registry of checks, and the functions that run them."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from explainers.analysis.audit.checks.additivity import check_additivity
from explainers.analysis.audit.checks.calibration import check_calibration
from explainers.analysis.audit.checks.correlation import check_correlated_features
from explainers.analysis.audit.checks.directions import check_directions
from explainers.analysis.audit.checks.discontinuities import check_discontinuities
from explainers.analysis.audit.checks.extrapolation import check_extrapolation
from explainers.analysis.audit.checks.fairness import check_fairness
from explainers.analysis.audit.checks.fit import check_fit
from explainers.analysis.audit.checks.forbidden import check_forbidden_features
from explainers.analysis.audit.checks.identifiers import check_identifiers
from explainers.analysis.audit.checks.importances import check_importances
from explainers.analysis.audit.checks.leakage import check_leakage
from explainers.analysis.audit.checks.proxies import check_proxies
from explainers.analysis.audit.checks.refits import check_refits
from explainers.analysis.audit.checks.robustness import check_robustness
from explainers.analysis.audit.checks.training_data import check_training_data
from explainers.analysis.audit.findings import Finding, Severity, sort_by_severity
from explainers.core.study import Study
from explainers.utils import progress
from explainers.utils.errors import InputError
from explainers.utils.i18n import join_sentences, translate

Check = Callable[[Study], Iterable[Finding]]

# The keys are the public check IDs. Findings of equal severity keep this order. The additivity
# check is last because importing shap is slow.
CHECKS: dict[str, Check] = {
    "leakage": check_leakage,
    "identifiers": check_identifiers,
    "forbidden": check_forbidden_features,
    "proxies": check_proxies,
    "fairness": check_fairness,
    "fit": check_fit,
    "training_data": check_training_data,
    "calibration": check_calibration,
    "directions": check_directions,
    "cliffs": check_discontinuities,
    "robustness": check_robustness,
    "correlated": check_correlated_features,
    "importances": check_importances,
    "extrapolation": check_extrapolation,
    "adds_up": check_additivity,
}
OPTIONAL_CHECKS: dict[str, Check] = {"refits": check_refits}
# These resample rows or fit other models, and count each row once in doing so.
_UNWEIGHTED_CHECKS = {
    "leakage", "proxies", "training_data", "robustness", "correlated", "importances",
    "extrapolation", "refits",
}  # fmt: skip

logger = logging.getLogger(__name__)


def review(study: Study, refit: bool = False) -> list[Finding]:
    """Audit the model of `study`, and return the findings of every check.

    The checks are leakage, identifiers, forbidden, proxies, fairness, fit, training_data,
    calibration, directions, cliffs, robustness, correlated, importances, extrapolation and
    adds_up. A check may report several findings, or none if it does not apply. A check that
    raises an exception reports that as a finding, and the other checks still run.

    Parameters
    ----------
    study : Study
        The result of `open_study`. The checks of fit and leakage need its target column.
    refit : bool, default=False
        Whether to run the "refits" check too, which trains the model again on each of five folds
        and compares the partial dependence curves.

    Returns
    -------
    findings : list of Finding
        Ordered by severity: severe, warning, note, passed, skipped.

    Examples
    --------
    >>> [finding.message for finding in review(study) if finding.severity == "severe"]
    """
    check_ids = [*CHECKS, "refits"] if refit else list(CHECKS)
    findings: list[Finding] = []
    for index, check_id in enumerate(check_ids):
        with progress.track_step(index, len(check_ids)):
            findings += run_check(check_id, study)
            progress.report_fraction(1)
    return sort_by_severity(findings)


def _add_unweighted_note(finding: Finding, study: Study) -> Finding:
    is_unweighted = finding.check in _UNWEIGHTED_CHECKS and finding.severity != "skipped"
    if not (is_unweighted and study.weight_column):
        return finding
    note = translate("This check does not fully apply the row weights.")
    return replace(finding, message=join_sentences([finding.message, note]))


def run_check(
    check_id: str, study: Study, on_error: Callable[[Exception], None] | None = None
) -> Iterator[Finding]:
    """Yield the findings of one check. An exception becomes a finding, so other checks run.

    One that is not an `InputError` is also logged and passed to `on_error`.
    """
    check = (CHECKS | OPTIONAL_CHECKS)[check_id]
    try:
        for finding in check(study):
            yield _add_unweighted_note(finding, study)
    except Exception as error:
        reason = str(error)
        if not isinstance(error, InputError):
            logger.exception("The check %s failed", check_id)
            if on_error:
                on_error(error)
            reason = translate("The fault is Whybench's, and the details are in the terminal.")
        message = translate(
            "The check “{name}” could not finish. {reason}", name=check_id, reason=reason
        )
        severity: Severity = "warning" if check_id == "fit" else "skipped"
        yield Finding(check_id, severity, message)
