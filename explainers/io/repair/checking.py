"""The decision to refuse a table: which findings and repairs prove a mismatch."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from explainers.core.parse_report import TableError
from explainers.core.settings import ParseOptions, Settings
from explainers.core.study import Study
from explainers.io.repair.diagnosis import MIN_ROW_COUNT, Diagnosis, diagnose_study
from explainers.io.repair.errors import InputMismatchError, Repair
from explainers.io.repair.evidence import MAX_CONSISTENT_DISTANCE
from explainers.io.repair.fit import SIGNIFICANT_Z, compute_gain_z, is_degenerate
from explainers.io.repair.proposals import add_metrics, propose_repairs
from explainers.io.repair.search import SearchResult
from explainers.io.repair.trials import EVIDENCE_MARGIN
from explainers.models.model import Model
from explainers.utils.array_types import Floats
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_MIN_SKILL_GAIN = 0.02
_MIN_FIT_ROW_COUNT = 100  # on a smaller segment, one of many candidates fits better by chance
_MIN_UNIT_FACTOR = 50  # a segment of a skewed column can look like a tenth of it, but not this
_MIN_THRESHOLD_EXCESS = 10

StudyOpener = Callable[[ParseOptions], Study]


def open_checked_study(
    open_with_options: StudyOpener, model: Model, data: Any, settings: Settings
) -> Study:
    """Return the study under `settings.table`, or raise `InputMismatchError`.

    A `TableError` becomes one if a repair supplies the codes or columns that the table lacks.
    """
    try:
        study = open_with_options(settings.table)
    except TableError as error:
        if not settings.table.check_inputs:
            raise
        proposal = propose_repairs(model, data, settings)
        if proposal is None or _only_fills_by_convention(proposal.result):
            raise
        raise InputMismatchError([str(error)], proposal.repairs, error.report) from error
    check_study(study, open_with_options)
    return study


def check_study(study: Study, open_with_options: StudyOpener) -> None:
    """Raise `InputMismatchError` if the table of `study` is grossly unlike the training inputs."""
    if not study.settings.table.check_inputs:
        return
    diagnosis = diagnose_study(study)
    if not (diagnosis.suspects or diagnosis.has_absurd_predictions):
        return
    repairs = list(_iter_skip_repairs(study, diagnosis, open_with_options))
    if not repairs and (inputs := study.load_result.inputs):
        settings = study.settings.model_copy(update={"target": study.target or False})
        proposal = propose_repairs(inputs.model, inputs.data, settings, diagnosis.fit)
        if proposal and (diagnosis.is_gross or _is_mismatch_proven(proposal.result, diagnosis)):
            repairs = list(proposal.repairs)
    if repairs or diagnosis.is_gross:
        report = study.load_result.parse_report
        raise InputMismatchError(diagnosis.format_evidence(), repairs, report)


def apply_first_repair(error: InputMismatchError, open_with_options: StudyOpener) -> Study:
    """Return the study under the first repair, with a note. Raises `error` if it is unsupported."""
    if not error.repairs or not (repair := error.repairs[0]).is_supported:
        raise error
    study = open_with_options(repair.options)
    if diagnose_study(study).is_gross:
        raise InputMismatchError(error.evidence, (), error.report) from error
    note = translate(
        "The table was repaired automatically ({effect}). These steps are reconstructed, so "
        "compare the settings' “table” section with the training script.",
        effect=repair.format_effect(),
    )
    load_result = replace(study.load_result, notes=(note, *study.load_result.notes))
    return replace(study, load_result=load_result, notes=(note, *study.notes))


def _only_fills_by_convention(result: SearchResult) -> bool:
    """Return whether blanks are the only problem, and nothing shows how they were filled."""
    layout = result.runner.layout
    is_unchanged = result.best is result.initial and not result.best.plan.codes
    return (
        is_unchanged and not layout.missing_names and not (layout.is_positional and layout.dummies)
    )


def _iter_skip_repairs(
    study: Study, diagnosis: Diagnosis, open_with_options: StudyOpener
) -> Iterator[Repair]:
    """Yield a repair for each separately saved scaler that the model is better without."""
    options = study.settings.table
    inputs = study.load_result.inputs
    if inputs is None or len(study.table) < MIN_ROW_COUNT:
        return
    for name in inputs.model.saved_preprocessing.names:
        if not name.endswith("Scaler") or name in options.skip_preprocessors:
            continue
        skipped = (*options.skip_preprocessors, name)
        repaired = options.model_copy(update={"skip_preprocessors": skipped})
        with suppress(InputError):
            after = diagnose_study(open_with_options(repaired))
            if _is_skip_proven(diagnosis, after):
                summary = translate("do not apply the saved {name}", name=name)
                yield add_metrics(Repair(repaired, summary), diagnosis.fit, after.fit)


def _is_skip_proven(before: Diagnosis, after: Diagnosis) -> bool:
    if after.has_absurd_predictions and after.is_degenerate:
        return False
    if len(after.suspects) > len(after.findings) / 4:
        return False
    if before.fit and after.fit:
        z_score = compute_gain_z(after.fit, before.fit, tests_scale=True)
        return z_score > SIGNIFICANT_Z and after.fit.calibrate().skill > _MIN_SKILL_GAIN
    suspects = before.suspects
    is_confirmed = bool(after.findings) or all(
        _is_unit_scale(finding.stats.observed) for finding in suspects
    )
    return is_confirmed and len(suspects) >= max(2, len(before.findings) / 4)


def _is_unit_scale(values: Floats) -> bool:
    """Return whether `values` could be the output of a scaler."""
    is_standard = abs(np.nanmean(values)) < 3 and 0.3 < np.nanstd(values) < 3
    return bool(is_standard or 0 <= np.nanmin(values) <= np.nanmax(values) <= 1)


def _is_mismatch_proven(result: SearchResult, diagnosis: Diagnosis) -> bool:
    """Return whether the repair shows another form of the table, and not a segment or drift."""
    before, after = result.initial, result.best
    changed_names = [name for name in after.plan.list_columns() if name in after.comparisons]
    z_score = compute_gain_z(after.fit, before.fit, tests_scale=True)
    fits_better = bool(
        after.fit
        and before.fit
        and len(after.fit.y_true) >= _MIN_FIT_ROW_COUNT
        and z_score > SIGNIFICANT_Z
        and after.fit.skill > before.fit.skill + _MIN_SKILL_GAIN
    )
    if not result.runner.records:
        return _is_proven_by_predictions(result, changed_names, fits_better)
    suspect_names = {finding.name for finding in diagnosis.suspects}
    repaired_names = [
        name
        for name in changed_names
        if (name in suspect_names or None in suspect_names)  # None is behind stated transforms
        and after.comparisons[name].distance < 2 * MAX_CONSISTENT_DISTANCE
        and after.comparisons[name].cost < before.comparisons[name].cost - EVIDENCE_MARGIN
    ]
    if z_score < -SIGNIFICANT_Z:
        return False
    return any(_is_column_proven(result, name, fits_better) for name in repaired_names)


def _is_column_proven(result: SearchResult, name: str, fits_better: bool) -> bool:
    before, after = result.initial.comparisons[name], result.best.comparisons[name]
    plan = result.best.plan
    original, repaired = (
        result.runner.evaluator.compute_input(trial.plan, name).to_numpy(float)
        for trial in (result.initial, result.best)
    )
    is_scaled = bool(plan.scalings.get(name))
    if is_scaled and _is_unit_scale(original) and np.nanstd(original) > 0.3:
        return False  # rescaling a drifted standard column matches its record by construction
    if fits_better:
        return True
    if plan.fills.get(name) is not None and not is_scaled:
        return after.is_exact or after.match_rate > before.match_rate
    records = result.runner.records[name]
    has_thresholds = all(record.kind == "thresholds" for record in records)
    spread_ratio = np.nanstd(repaired) / (np.nanstd(original) or 1)
    is_unit_change = not 1 / _MIN_UNIT_FACTOR < spread_ratio < _MIN_UNIT_FACTOR
    if before.excess > (_MIN_THRESHOLD_EXCESS if has_thresholds else 1):
        # The upper tail of a skewed column lies far above a tree's splits and an imputer's mean.
        has_spread = any(record.kind not in ("thresholds", "center") for record in records)
        if has_spread or is_scaled or is_unit_change:
            return True
    if is_scaled:  # only reproduced values are evidence, because any column can be standardized
        return after.is_exact and after.match_rate >= 0.5 and before.match_rate < 0.1
    return after.is_exact and is_unit_change


def _is_proven_by_predictions(
    result: SearchResult, changed_names: list[str], fits_better: bool
) -> bool:
    """Decide for a model without training records, such as a linear model or a network."""
    before, after = result.initial, result.best
    evaluator = result.runner.evaluator
    if all(
        _is_unit_scale(evaluator.compute_input(before.plan, name).to_numpy(float))
        for name in changed_names
    ):
        return False
    assert before.predictions is not None
    assert after.predictions is not None
    is_classifier = after.predictions.shape[1] > 1
    is_desaturated = (
        is_classifier
        and is_degenerate(before.predictions)
        and not is_degenerate(after.predictions)
        and after.predictions.std(axis=0).max() > 0.05
    )
    if after.fit is None:
        return bool(is_desaturated and before.predictions.std(axis=0).max() < 0.1)
    return fits_better and (after.fit.skill > _MIN_SKILL_GAIN or is_desaturated)
